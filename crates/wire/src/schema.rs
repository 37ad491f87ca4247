//! Which fields of a Kubernetes object are read, under which names and protobuf numbers, and with
//! which defaults.

mod endpoints;
mod list;
mod pod;
mod policy;
mod related;
mod service;
mod slice;
mod status;
mod workload;

use headcount_core::object::{Body, Meta, Owner};
use headcount_core::resource::{Details, Field, ForeignTemplate, Resource};
use headcount_core::{Kind, Name, Provider, Text};

pub(crate) use self::list::ListHead;
pub(crate) use self::pod::status as pod_status;
pub(crate) use self::status::Status;
use crate::source::{Key, Problem, Value, excerpt, fields, sort};

/// A map that may turn out to be a Kubernetes object.
#[derive(Default)]
pub(crate) struct Document<'a> {
    /// The kind of an object that names none, as in a typed list.
    assumed: Option<Kind>,
    /// Whether a field that depends on the kind has gone by.
    body_began: bool,
    /// Whether the kind changed after that.
    misread: bool,
    body: Option<Body<'a>>,
    details: Details<'a>,
    /// The places of fields, in the format's own measure.
    pub marks: Vec<(Field, usize)>,
    /// What the spec of another kind says about pods.
    foreign: workload::Foreign<'a>,
    pub api_version: Text<'a>,
    pub kind_name: Text<'a>,
    pub meta: Meta<'a>,
    /// `metadata.creationTimestamp`, in a format that spells it as text.
    created: Text<'a>,
    /// What a `Status` says.
    pub message: Text<'a>,
    /// Whether it has `items` of its own. Reading stops there, since those may be gigabytes.
    pub is_list: bool,
    /// Whether it has a `type`, as a watch event does.
    pub has_type: bool,
    /// Whether it has an `object`, as a watch event does.
    pub has_object: bool,
}

impl<'a> Document<'a> {
    /// Runs `pass`, which should call [`Document::read`]. It runs again in the rare case that
    /// `kind` came too late.
    pub fn decode<T>(assumed: Option<Kind>, mut pass: impl FnMut(&mut Self) -> T) -> (Self, T) {
        let mut document = Document::assuming(assumed);
        loop {
            let outcome = pass(&mut document);
            match document.kind() {
                // The second pass assumes the right kind from the start, so there is no third.
                kind @ Some(_) if document.misread && kind != document.assumed => {
                    document = Document::assuming(kind);
                }
                _ => return (document, outcome),
            }
        }
    }

    fn assuming(kind: Option<Kind>) -> Self {
        Document {
            assumed: kind,
            body: kind.and_then(blank_body),
            details: blank_details(kind),
            ..Document::default()
        }
    }

    /// Reads the fields, and notes the places of those that a fix may change.
    pub fn read_with_marks(&mut self, value: Value<'_, 'a>) {
        value.notes().marks = Some(Vec::new());
        self.read(value);
        self.marks = value.notes().marks.take().unwrap_or_default();
    }

    /// Reads the fields.
    pub fn read(&mut self, value: Value<'_, 'a>) {
        value.fields(&mut |key, value| match (key.number, key.name.as_str()) {
            (1, _) | (_, "metadata") => {
                self.meta = dated_meta(value, &mut self.created).unwrap_or_default();
            }
            (_, "apiVersion") if self.api_version.is_empty() => {
                self.api_version = value.text_if_any();
                self.choose_body();
            }
            (_, "kind") if self.kind_name.is_empty() => {
                self.kind_name = value.text_if_any();
                self.choose_body();
            }
            (_, "items")
                if self.kind().is_none()
                    && (self.kind_name.is_empty()
                        || self.kind_name.ends_with("List")
                        || self.api_version == "v1") =>
            {
                self.is_list = true;
                value.halt();
            }
            (_, "message") => self.message = value.text_if_any(),
            (_, "type") => self.has_type = true,
            (_, "object") => self.has_object = true,
            _ => self.read_body(key, value),
        });
    }

    /// Follows news of the kind. Fields that have gone by cannot be read again in this pass.
    fn choose_body(&mut self) {
        let kind = self.kind();
        self.misread |= self.body_began && kind != self.assumed;
        if !self.body_began {
            self.body = kind.and_then(blank_body);
            self.details = blank_details(kind);
        } else if kind.is_none() {
            self.body = None;
            self.details = Details::None;
        }
    }

    fn read_body(&mut self, key: &Key<'a>, value: Value<'_, 'a>) {
        self.body_began = true;
        let field = (key.number, key.name.as_str());
        let is_related = matches!(self.details, Details::Related(_));
        let kind = is_related.then(|| self.kind()).flatten();
        match (&mut self.body, &mut self.details) {
            (Some(Body::Pod(pod)), Details::Pod(probes)) => match field {
                (2, _) | (_, "spec") => pod::spec(value, pod, probes),
                (3, _) | (_, "status") => pod.status = pod::status(value),
                _ => {}
            },
            (Some(Body::Service(service)), Details::Service(traffic)) => {
                service::field(key, value, service, traffic)
            }
            (Some(Body::EndpointSlice(slice)), Details::Slice(hints)) => {
                slice::field(key, value, slice, hints)
            }
            (Some(Body::Workload(kind, workload)), Details::Workload(details)) => match field {
                (_, "spec") => workload::spec(value, *kind, workload, details),
                (_, "status") => details.status = workload::status(value, *kind),
                _ => {}
            },
            (None, Details::Endpoints(subsets)) => endpoints::field(key, value, subsets),
            (None, Details::Related(fields)) => {
                if let Some(kind) = kind {
                    related::field(key, value, kind, fields);
                }
            }
            (None, Details::None) if key.name == "spec" => self.foreign.read(value, true),
            _ => {}
        }
    }

    /// The kind, if it is one that Headcount reads.
    pub fn kind(&self) -> Option<Kind> {
        let kind = if self.kind_name.is_empty() {
            self.assumed
        } else {
            Kind::from_name(&self.kind_name)
        };
        kind.filter(|kind| is_in_group(*kind, &self.api_version))
    }

    /// The name, if one could be read.
    pub fn name(&self) -> Option<Name> {
        (!self.meta.name.is_empty())
            .then(|| Name::new(self.namespace().to_str(), self.meta.name.to_str()))
    }

    /// What it is, if it is of another kind and may give a Service backends.
    pub fn provider(&self) -> Option<Provider> {
        let group = group(&self.api_version);
        let has_pods = self.foreign.has_pods;
        let labels = self.foreign.template.iter().flat_map(|it| &it.labels);
        let is_custom = group.contains('.') && !group.ends_with(".k8s.io");
        let provides = match self.kind() {
            Some(kind) => kind == Kind::Endpoints,
            None => has_pods || is_custom,
        };
        if !provides {
            return None;
        }
        Some(Provider {
            name: self.name()?,
            kind: self.kind_name.to_str(),
            group: group.into(),
            has_pods,
            template: labels
                .map(|(key, value)| (key.to_str(), value.to_str()))
                .collect(),
        })
    }

    /// The pod template of that provider, if it has one.
    pub fn foreign_template(&self, provider: &Provider) -> Option<ForeignTemplate> {
        let template = self.foreign.template.as_ref()?;
        Some(ForeignTemplate::new(
            provider,
            template,
            &self.foreign.details,
        ))
    }

    fn namespace(&self) -> Text<'a> {
        match self.kind() {
            Some(kind) if !kind.is_namespaced() => Text::default(),
            _ if self.meta.namespace.is_empty() => "default".into(),
            _ => self.meta.namespace.clone(),
        }
    }

    /// The object, or `None` for an unknown kind, whose problems are not ours. An object without a
    /// body carries its problem, since one malformed route must not refuse a whole file.
    ///
    /// # Errors
    /// A message that names the object and the field.
    pub fn finish(self, problem: Option<&Problem>) -> Result<Option<Resource<'a>>, String> {
        let Some(kind) = self.kind() else {
            return Ok(None);
        };
        let namespace = self.namespace();
        let details = match (problem, self.meta.name.is_empty()) {
            (None, false) => self.details,
            (Some(problem), _) if !kind.has_body() => Details::Malformed(problem.to_string()),
            (None, true) if !kind.has_body() => Details::Malformed("it has no name".into()),
            (Some(problem), true) => return Err(format!("{kind}: {problem}")),
            (Some(problem), false) => {
                let name = self.name().unwrap_or_default();
                return Err(format!("{kind} {}: {problem}", excerpt(&name.to_string())));
            }
            (None, true) => return Err(format!("this {kind} has no metadata.name; give it one")),
        };
        let mut resource = Resource::new(kind, self.meta);
        resource.meta.namespace = namespace;
        resource.body = self.body;
        resource.details = details;
        if let Details::Related(related) = &mut resource.details {
            related.created = self.created.to_str();
        }
        Ok(Some(resource))
    }
}

pub(crate) fn group(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// Tells our kinds from their namesakes, such as Knative's `Service`. Any version of the right
/// group will do.
fn is_in_group(kind: Kind, api_version: &str) -> bool {
    api_version.is_empty()
        || api_version == kind.api_version()
        || group(api_version) == group(kind.api_version())
        || (group(api_version) == "extensions" && (kind.is_workload() || kind == Kind::Ingress))
}

fn blank_body<'a>(kind: Kind) -> Option<Body<'a>> {
    Some(match kind {
        Kind::Pod => Body::Pod(pod::blank()),
        Kind::Service => Body::Service(Default::default()),
        Kind::EndpointSlice => Body::EndpointSlice(Default::default()),
        Kind::Namespace => Body::Namespace,
        Kind::Node => Body::Node,
        _ if kind.is_workload() => Body::Workload(kind, workload::blank(kind)),
        _ => return None,
    })
}

fn blank_details<'a>(kind: Option<Kind>) -> Details<'a> {
    match kind {
        Some(Kind::Pod) => Details::Pod(Vec::new()),
        Some(Kind::Service) => Details::Service(Default::default()),
        Some(Kind::EndpointSlice) => Details::Slice(Default::default()),
        Some(Kind::NetworkPolicy) => Details::Workload(policy::blank()),
        Some(Kind::Endpoints) => Details::Endpoints(Vec::new()),
        Some(kind) if kind.is_related() => Details::Related(Box::default()),
        Some(kind) if kind.is_workload() => Details::Workload(Default::default()),
        _ => Details::None,
    }
}

/// Reads `metadata`.
pub(crate) fn meta<'a>(value: Value<'_, 'a>) -> Option<Meta<'a>> {
    dated_meta(value, &mut Text::default())
}

fn dated_meta<'a>(value: Value<'_, 'a>, created: &mut Text<'a>) -> Option<Meta<'a>> {
    let mut meta = Meta::default();
    let mut prefix = Text::default();
    let present = fields!(value {
        "name" / 1 => meta.name = value.text(),
        "generateName" / 2 => prefix = value.text(),
        "namespace" / 3 => {
            value.mark(Field::Namespace);
            meta.namespace = value.text();
        },
        "uid" / 5 => meta.uid = value.text(),
        "resourceVersion" / 6 => meta.resource_version = value.text(),
        "creationTimestamp" => *created = value.text_if_any(),
        "deletionTimestamp" / 9 => meta.terminating = value.has_time(),
        "labels" / 11 => value.pairs(&mut meta.labels),
        "annotations" / 12 => value.pairs(&mut meta.annotations),
        "ownerReferences" / 13 => value.items(&mut |value| owner(value, &mut meta.owner)),
    });
    // A manifest may leave the rest of the name to the server.
    if meta.name.is_empty() {
        meta.name = prefix;
    }
    sort(&mut meta.labels);
    sort(&mut meta.annotations);
    present.then_some(meta)
}

/// Keeps the controlling owner, or failing that the first.
fn owner<'a>(value: Value<'_, 'a>, best: &mut Option<Owner<'a>>) {
    let mut owner = Owner::default();
    let mut controls = None;
    let present = fields!(value {
        "kind" / 1 => owner.kind = value.text(),
        "name" / 3 => owner.name = value.text(),
        "uid" / 4 => owner.uid = value.text(),
        "controller" / 6 => controls = value.flag(),
    });
    if present && (best.is_none() || controls == Some(true)) {
        *best = Some(owner);
    }
}
