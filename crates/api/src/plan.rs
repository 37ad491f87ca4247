//! Which lists and watches a question needs, so that a command fetches no more of a large cluster than that.

use headcount_core::object::SERVICE_NAME_LABEL;
use headcount_core::{Config, FieldSelector, Kind, Selector, Str};
use headcount_wire::Watch;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::selector;

/// What will be asked of a cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "for", deny_unknown_fields, rename_all = "kebab-case", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Need {
    /// Anything about Pods, Services and EndpointSlices.
    #[default]
    Backends,
    /// That, and where the rights allow also Nodes, workloads and policies.
    Everything,
    /// The Services' counts.
    Services,
    /// The counts and backends of the Services with this name.
    Service {
        /// The name.
        name: String,
    },
    /// A list of pods.
    Pods {
        /// Narrows them by labels.
        label_selector: Option<String>,
        /// Narrows them by fields.
        field_selector: Option<String>,
    },
}

/// One kind to list in every namespace of the session.
#[derive(Clone)]
struct Part {
    kind: Kind,
    labels: Option<String>,
    fields: Option<String>,
    optional: bool,
}

fn all(kind: Kind) -> Part {
    Part { kind, labels: None, fields: None, optional: false }
}

/// The watches for `need`, each with whether it may fail.
pub(crate) fn watches(need: &Need, config: &Config, once: bool, protobuf: bool) -> Result<Vec<(Watch, bool)>, Error> {
    let backends = [Kind::Service, Kind::EndpointSlice, Kind::Pod].map(all);
    let mut parts = match need {
        Need::Backends => backends.into(),
        Need::Everything => {
            let related = Kind::ALL.iter().filter(|kind| kind.is_workload() || **kind == Kind::Node);
            backends.into_iter().chain(related.map(|kind| Part { optional: true, ..all(*kind) })).collect()
        }
        Need::Services => backends[..2].into(),
        Need::Service { name } => match format!("{SERVICE_NAME_LABEL}={name}").parse::<Selector>() {
            Ok(slices) if !name.contains(',') => {
                vec![all(Kind::Service), Part { labels: Some(slices.to_string()), ..all(Kind::EndpointSlice) }]
            }
            // No slice can carry such a name, and the Services give the nearest ones.
            _ => vec![all(Kind::Service)],
        },
        Need::Pods { label_selector, field_selector } => {
            let labels: Selector = selector("label selector", label_selector.as_deref())?;
            selector::<FieldSelector>("field selector", field_selector.as_deref())?;
            vec![Part {
                labels: label_selector.clone().filter(|_| !labels.is_empty()),
                fields: field_selector.clone(),
                ..all(Kind::Pod)
            }]
        }
    };
    if config.needs_namespaces() {
        parts.push(all(Kind::Namespace));
    }
    let mut watches = Vec::new();
    for Part { kind, labels, fields, optional } in parts {
        let watch = |namespace: Option<&Str>| {
            let (label_selector, field_selector) = (labels.clone(), fields.clone());
            (Watch { kind, namespace: namespace.cloned(), label_selector, field_selector, once, protobuf }, optional)
        };
        if kind.is_namespaced() && !config.namespaces.is_empty() {
            watches.extend(config.namespaces.iter().map(Some).map(watch));
        } else {
            watches.push(watch(None));
        }
    }
    Ok(watches)
}
