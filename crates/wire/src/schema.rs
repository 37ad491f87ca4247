//! Which fields of a Kubernetes object are read, under which names and protobuf numbers, and with
//! which defaults.

mod list;
mod pod;
mod service;
mod slice;
mod status;
mod workload;

use headcount_core::object::{Body, Meta, Object, Owner};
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
    /// What the spec of another kind says about pods.
    foreign: workload::Foreign<'a>,
    pub api_version: Text<'a>,
    pub kind_name: Text<'a>,
    pub meta: Meta<'a>,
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
        let mut document = Document {
            assumed,
            body: assumed.map(blank),
            ..Document::default()
        };
        loop {
            let outcome = pass(&mut document);
            match document.kind() {
                // The second pass assumes the right kind from the start, so there is no third.
                kind @ Some(_) if document.misread && kind != document.assumed => {
                    document = Document {
                        assumed: kind,
                        body: kind.map(blank),
                        ..Document::default()
                    };
                }
                _ => return (document, outcome),
            }
        }
    }

    /// Reads the fields.
    pub fn read(&mut self, value: Value<'_, 'a>) {
        value.fields(&mut |key, value| match (key.number, key.name.as_str()) {
            (1, _) | (_, "metadata") => self.meta = meta(value).unwrap_or_default(),
            (_, "apiVersion") if self.api_version.is_empty() => {
                self.api_version = value.text_if_any();
                self.choose_body();
            }
            (_, "kind") if self.kind_name.is_empty() => {
                self.kind_name = value.text_if_any();
                self.choose_body();
            }
            (_, "items")
                if self.body.is_none()
                    && (self.kind_name.is_empty() || self.kind_name.ends_with("List")) =>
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
            self.body = kind.map(blank);
        } else if self.body.is_some() && kind.is_none() {
            self.body = None;
        }
    }

    fn read_body(&mut self, key: &Key<'a>, value: Value<'_, 'a>) {
        self.body_began = true;
        match (&mut self.body, key.number, key.name.as_str()) {
            (Some(Body::Pod(pod)), 2, _) | (Some(Body::Pod(pod)), _, "spec") => {
                pod::spec(value, pod)
            }
            (Some(Body::Pod(pod)), 3, _) | (Some(Body::Pod(pod)), _, "status") => {
                pod.status = pod::status(value)
            }
            (Some(Body::Service(service)), ..) => service::field(key, value, service),
            (Some(Body::EndpointSlice(slice)), ..) => slice::field(key, value, slice),
            (Some(Body::Workload(kind, workload)), _, "spec") => {
                workload::spec(value, *kind, workload)
            }
            (None, _, "spec") => self.foreign.read(value, true),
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
        let workload::Foreign { has_pods, labels } = &self.foreign;
        let is_custom = group.contains('.') && !group.ends_with(".k8s.io");
        let provides = self.kind().is_none()
            && (*has_pods || is_custom || self.kind_name == Provider::ENDPOINTS);
        if !provides {
            return None;
        }
        Some(Provider {
            name: self.name()?,
            kind: self.kind_name.to_str(),
            group: group.into(),
            has_pods: *has_pods,
            template: labels
                .iter()
                .map(|(key, value)| (key.to_str(), value.to_str()))
                .collect(),
        })
    }

    fn namespace(&self) -> Text<'a> {
        match self.kind() {
            Some(kind) if !kind.is_namespaced() => Text::default(),
            _ if self.meta.namespace.is_empty() => "default".into(),
            _ => self.meta.namespace.clone(),
        }
    }

    /// The object, or `None` for an unknown kind, whose problems are not ours.
    ///
    /// # Errors
    /// A message that names the object and the field.
    pub fn finish(self, problem: Option<&Problem>) -> Result<Option<Object<'a>>, String> {
        let Some(kind) = self.kind() else {
            return Ok(None);
        };
        let namespace = self.namespace();
        match (problem, self.meta.name.is_empty()) {
            (Some(problem), true) => Err(format!("{kind}: {problem}")),
            (Some(problem), false) => Err(format!(
                "{kind} {}: {problem}",
                excerpt(&self.name().unwrap_or_default().to_string())
            )),
            (None, true) => Err(format!("this {kind} has no metadata.name; give it one")),
            (None, false) => Ok(self.body.map(|body| Object {
                meta: Meta {
                    namespace,
                    ..self.meta
                },
                body,
            })),
        }
    }
}

fn group(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// Tells our kinds from their namesakes, such as Knative's `Service`. Any version of the right
/// group will do.
fn is_in_group(kind: Kind, api_version: &str) -> bool {
    api_version.is_empty()
        || api_version == kind.api_version()
        || group(api_version) == group(kind.api_version())
        || (group(api_version) == "extensions" && kind.is_workload())
}

fn blank<'a>(kind: Kind) -> Body<'a> {
    match kind {
        Kind::Pod => Body::Pod(pod::blank()),
        Kind::Service => Body::Service(Default::default()),
        Kind::EndpointSlice => Body::EndpointSlice(Default::default()),
        Kind::Namespace => Body::Namespace,
        Kind::Node => Body::Node,
        _ => Body::Workload(kind, workload::blank(kind)),
    }
}

/// Reads `metadata`.
pub(crate) fn meta<'a>(value: Value<'_, 'a>) -> Option<Meta<'a>> {
    let mut meta = Meta::default();
    let mut prefix = Text::default();
    let present = fields!(value {
        "name" / 1 => meta.name = value.text(),
        "generateName" / 2 => prefix = value.text(),
        "namespace" / 3 => meta.namespace = value.text(),
        "uid" / 5 => meta.uid = value.text(),
        "resourceVersion" / 6 => meta.resource_version = value.text(),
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
