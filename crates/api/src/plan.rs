//! Which lists and watches a question needs, so that a command fetches no more of a large cluster
//! than that.

mod impact;
mod inquiry;
mod related;
mod trace;
mod waiting;

use headcount_core::object::SERVICE_NAME_LABEL;
use headcount_core::{Engine, FieldSelector, Kind, Selector, Str};
use headcount_wire::Watch;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::selector;

/// The kinds that make pods.
pub(crate) const CONTROLLERS: [Kind; 6] = [
    Kind::ReplicationController,
    Kind::ReplicaSet,
    Kind::Deployment,
    Kind::StatefulSet,
    Kind::DaemonSet,
    Kind::Job,
];

/// What will be asked of a cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(
    tag = "for",
    deny_unknown_fields,
    rename_all = "kebab-case",
    rename_all_fields = "camelCase"
)]
#[non_exhaustive]
pub enum Need {
    /// Anything about Pods, Services and EndpointSlices.
    #[default]
    Backends,
    /// That, and where the rights allow also Nodes, Namespaces, workloads, policies, and all that
    /// depends on Services.
    Everything,
    /// The Services' counts.
    Services,
    /// The counts and backends of the Services with this name.
    Service {
        /// The name.
        name: String,
    },
    /// Why the Service with this name lacks backends.
    Why {
        /// The name.
        name: String,
    },
    /// The findings about every Service.
    Check,
    /// The graph.
    Graph {
        /// Narrows it to the Service with this name.
        service: Option<String>,
    },
    /// The pod with this name, and what it is related to.
    Pod {
        /// The name.
        name: String,
    },
    /// The owners of an address.
    Ip {
        /// The address.
        address: String,
    },
    /// A list of pods.
    Pods {
        /// Narrows them by labels.
        label_selector: Option<String>,
        /// Narrows them by fields.
        field_selector: Option<String>,
    },
    /// What the loss of these would do.
    Impact {
        /// As in [`Impact`](crate::ops::Impact).
        targets: Vec<String>,
    },
    /// Where a URL, a host or an object leads.
    Trace {
        /// As in [`Trace`](crate::ops::Trace).
        target: String,
        /// Where to look for the object, or for the Ingresses and routes. The session's own
        /// namespaces also bound which Services can be counted, so it is best left with all.
        namespace: Option<String>,
    },
    /// The counts that a [`Wait`](crate::ops::Wait) with these fields is about.
    Wait {
        /// Each `NAMESPACE/NAME`.
        services: Vec<String>,
        /// Whether the webhooks' Services are waited for.
        webhooks: bool,
        /// The pods that count.
        label_selector: Option<String>,
    },
}

/// Where to list.
#[derive(Clone)]
enum Reach {
    /// In each namespace of the session.
    Session,
    Namespace(Str),
    /// Also in the namespaces that the session does not show.
    Cluster,
}

/// One kind to list.
#[derive(Clone)]
struct Part {
    kind: Kind,
    reach: Reach,
    labels: Option<String>,
    fields: Option<String>,
    optional: bool,
    is_guess: bool,
}

/// A list or watch to start.
#[derive(Clone)]
pub(crate) struct Wanted {
    pub watch: Watch,
    /// Whether it may fail.
    pub optional: bool,
    /// Whether it only tries one reading of a word, so that its failure leaves nothing out.
    pub is_guess: bool,
}

impl Wanted {
    pub fn is_whole(&self) -> bool {
        self.watch.label_selector.is_none() && self.watch.field_selector.is_none()
    }

    /// Whether `other` could bring nothing more.
    fn covers(&self, other: &Watch) -> bool {
        let Watch {
            kind, namespace, ..
        } = &self.watch;
        let is_around = namespace.is_none() || *namespace == other.namespace;
        *kind == other.kind && is_around && self.is_whole()
    }
}

impl Part {
    fn optional(self) -> Part {
        Part {
            optional: true,
            ..self
        }
    }

    fn within(self, namespace: &Str) -> Part {
        Part {
            reach: Reach::Namespace(namespace.clone()),
            ..self
        }
    }
}

fn all(kind: Kind) -> Part {
    Part {
        kind,
        reach: Reach::Session,
        labels: None,
        fields: None,
        optional: false,
        is_guess: false,
    }
}

fn backends() -> Vec<Part> {
    [Kind::Service, Kind::EndpointSlice, Kind::Pod]
        .map(all)
        .into()
}

fn named(kind: Kind, name: &str) -> Part {
    let escaped = name
        .replace('\\', r"\\")
        .replace(',', r"\,")
        .replace('=', r"\=");
    Part {
        fields: Some(format!("metadata.name={escaped}")),
        ..all(kind)
    }
}

/// The slices of a Service, unless no slice can carry such a name.
fn slices_of(service: &str) -> Option<Part> {
    // A comma would parse, as the start of a second requirement.
    if service.contains(',') {
        return None;
    }
    let labels: Selector = format!("{SERVICE_NAME_LABEL}={service}").parse().ok()?;
    Some(Part {
        labels: Some(labels.to_string()),
        ..all(Kind::EndpointSlice)
    })
}

/// All that `need` could come to, for a session that watches and so cannot choose as it goes.
fn whole(need: &Need) -> Vec<Part> {
    match need {
        Need::Backends | Need::Graph { .. } | Need::Ip { .. } => backends(),
        Need::Everything
        | Need::Why { .. }
        | Need::Check
        | Need::Pod { .. }
        | Need::Trace { .. } => {
            let mut parts = backends();
            for &kind in Kind::ALL.iter() {
                let is_related = kind.is_related() || kind == Kind::Namespace;
                if kind.is_workload()
                    || kind == Kind::Node
                    || (is_related && !matches!(need, Need::Pod { .. }))
                {
                    parts.push(all(kind).optional());
                }
            }
            parts
        }
        Need::Impact { .. } => whole(&Need::Everything),
        Need::Wait {
            services,
            webhooks,
            label_selector,
        } => waiting::parts(services, *webhooks, label_selector),
        Need::Services => vec![all(Kind::Service), all(Kind::EndpointSlice)],
        Need::Service { name } => [all(Kind::Service)]
            .into_iter()
            .chain(slices_of(name))
            .collect(),
        Need::Pods {
            label_selector,
            field_selector,
        } => {
            let labels = label_selector
                .clone()
                .filter(|labels| !labels.trim().is_empty());
            vec![Part {
                labels,
                fields: field_selector.clone(),
                ..all(Kind::Pod)
            }]
        }
    }
}

/// Hands out the lists and watches for a [`Need`], a round at a time.
pub(crate) struct Plan {
    need: Need,
    once: bool,
    protobuf: bool,
    round: u32,
    /// What the rounds so far have asked for.
    asked: Vec<Wanted>,
}

impl Plan {
    pub fn new(need: Need, once: bool, protobuf: bool) -> Result<Self, Error> {
        if let Need::Pods {
            label_selector,
            field_selector,
        } = &need
        {
            selector::<Selector>("label selector", label_selector.as_deref())?;
            selector::<FieldSelector>("field selector", field_selector.as_deref())?;
        }
        if let Need::Trace { target, .. } = &need {
            crate::ops::read_target(target)?;
        }
        waiting::check(&need)?;
        Ok(Plan {
            need,
            once,
            protobuf,
            round: 0,
            asked: Vec::new(),
        })
    }

    /// Whether there may be more than one round.
    pub fn is_inquiry(&self) -> bool {
        self.once
            && !matches!(
                self.need,
                Need::Backends
                    | Need::Everything
                    | Need::Services
                    | Need::Pods { .. }
                    | Need::Wait { .. }
            )
    }

    /// The next round's watches, or `None` after the last. Ask once
    /// the round before has been listed.
    pub fn next_round(&mut self, engine: &mut Engine) -> Option<Vec<Wanted>> {
        let namespaces = engine.config().namespaces.clone();
        let mut parts = if self.is_inquiry() {
            let view = engine.view();
            let sees_all = namespaces.is_empty();
            let own = inquiry::parts(&self.need, self.round, view, sees_all);
            match (own, related::parts(&self.need, self.round, view, sees_all)) {
                (None, None) => return None,
                (own, related) => own.into_iter().chain(related).flatten().collect(),
            }
        } else {
            whole(&self.need)
        };
        if self.round == 0 && engine.config().needs_namespaces() {
            // It is required, so it goes before an optional list of the same.
            parts.insert(0, all(Kind::Namespace));
        }
        self.round += 1;
        let mut watches = Vec::new();
        for part in parts {
            let namespaces = match part.reach {
                Reach::Session if part.kind.is_namespaced() && !namespaces.is_empty() => {
                    namespaces.iter().cloned().map(Some).collect()
                }
                Reach::Namespace(namespace) => vec![Some(namespace)],
                Reach::Session | Reach::Cluster => vec![None],
            };
            for namespace in namespaces {
                let watch = Watch {
                    kind: part.kind,
                    namespace,
                    label_selector: part.labels.clone(),
                    field_selector: part.fields.clone(),
                    once: self.once,
                    protobuf: self.protobuf,
                };
                if self.asked.iter().any(|earlier| earlier.covers(&watch)) {
                    continue;
                }
                let wanted = Wanted {
                    watch,
                    optional: part.optional,
                    is_guess: part.is_guess,
                };
                self.asked.push(wanted.clone());
                watches.push(wanted);
            }
        }
        Some(watches)
    }
}
