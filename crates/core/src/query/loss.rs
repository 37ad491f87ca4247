//! What may be lost, from the name that a person typed to the backends that it stands for.

use std::net::IpAddr;
use std::str::FromStr;

use super::View;
use crate::backends::Listing;
use crate::model::{Arrange, Kind, Str};
use crate::store::PodRow;

/// The kinds that can be lost.
const KINDS: [Kind; 8] = [
    Kind::Node,
    Kind::Pod,
    Kind::Deployment,
    Kind::StatefulSet,
    Kind::DaemonSet,
    Kind::ReplicaSet,
    Kind::ReplicationController,
    Kind::Job,
];

/// A Node, a zone, a workload or a pod, read from `KIND/NAME` or `KIND/NAMESPACE/NAME`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loss {
    /// `None` for a zone.
    pub kind: Option<Kind>,
    /// The namespace of a workload or a pod, if it was given.
    pub namespace: Option<Str>,
    /// The name.
    pub name: Str,
}

impl Loss {
    /// Whether it is a Node or a zone, which holds pods of every namespace.
    pub fn is_place(&self) -> bool {
        matches!(self.kind, None | Some(Kind::Node))
    }
}

impl FromStr for Loss {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let refusal = || {
            format!(
                "{text:?} is not a target; write node/NAME, zone/NAME, or [NAMESPACE/]NAME after \
                 deployment/, statefulset/, daemonset/, replicaset/, job/ or pod/"
            )
        };
        let (word, rest) = text.split_once('/').ok_or_else(refusal)?;
        let kind = match word.to_ascii_lowercase().as_str() {
            "zone" | "zones" => None,
            word => {
                let kind = Kind::from_kubectl(word).filter(|kind| KINDS.contains(kind));
                Some(kind.ok_or_else(refusal)?)
            }
        };
        let (namespace, name) = match rest.split_once('/') {
            Some((namespace, name)) if kind.is_some_and(Kind::is_namespaced) => {
                (Some(namespace), name)
            }
            _ => (None, rest),
        };
        let is_label = |text: &str| {
            !text.is_empty() && text.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'-')
        };
        if name.is_empty() || name.contains(['/', ',']) || !namespace.is_none_or(is_label) {
            return Err(refusal());
        }
        Ok(Loss {
            kind,
            namespace: namespace.map(Str::from),
            name: name.into(),
        })
    }
}

/// A [`Loss`] that does not name exactly one thing. Passing over it would give a false all-clear.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct UnknownLoss {
    /// Whether several namespaces have the name.
    pub is_ambiguous: bool,
    /// The cause and the next step.
    pub message: String,
}

/// All that is lost. Pods and their addresses are sorted.
#[derive(Default)]
pub(super) struct Lost<'a> {
    pub nodes: Vec<&'a str>,
    pub zones: Vec<&'a str>,
    pub pods: Vec<(&'a str, &'a str)>,
    addresses: Vec<IpAddr>,
}

impl<'a> View<'a> {
    pub(super) fn resolve_losses(
        self,
        losses: &'a [Loss],
        namespace: Option<&'a str>,
    ) -> Result<Lost<'a>, UnknownLoss> {
        let mut lost = Lost::default();
        for loss in losses {
            match loss.kind {
                None => lost.zones.push(self.find_place(loss)?),
                Some(Kind::Node) => lost.nodes.push(self.find_place(loss)?),
                Some(kind) => {
                    for pod in self.find_pods(kind, loss, namespace)? {
                        lost.pods.push((pod.namespace(), &pod.name));
                        if !pod.phase.is_finished() {
                            lost.addresses.extend(pod.ips.iter());
                        }
                    }
                }
            }
        }
        lost.pods.arrange();
        lost.addresses.arrange();
        Ok(lost)
    }

    pub(super) fn is_lost(self, lost: &Lost<'_>, listing: Listing<'a>) -> bool {
        let (node, zone) = self.place_of(listing);
        if lost.nodes.contains(&node) || lost.zones.contains(&zone) {
            return true;
        }
        let endpoint = listing.endpoint;
        if endpoint.targets_a_pod() && !endpoint.name.is_empty() {
            let namespace = endpoint.target_namespace(&listing.slice.name.namespace);
            let pod = (namespace, endpoint.name.as_str());
            return lost.pods.binary_search(&pod).is_ok();
        }
        endpoint
            .ip
            .is_some_and(|ip| lost.addresses.binary_search(&ip).is_ok())
    }

    /// A listing's Node and zone, each empty if it is not known.
    pub(super) fn place_of(self, listing: Listing<'a>) -> (&'a str, &'a str) {
        let details = &listing.endpoint.details;
        let (node, zone) = (details.node.as_str(), details.zone.as_str());
        if !zone.is_empty() {
            return (node, zone);
        }
        // A mirrored slice has no zones.
        let nodes = &self.cluster.store.nodes;
        (node, nodes.get("", node).map_or("", Str::as_str))
    }

    /// The name of a Node or a zone, if a slice, a pod or a Node has it.
    fn find_place(self, loss: &'a Loss) -> Result<&'a str, UnknownLoss> {
        let store = &self.cluster.store;
        let is_node = loss.kind.is_some();
        let name = loss.name.as_str();
        let mut known = Vec::new();
        let services = store.services.table.rows();
        let slices = services.flat_map(|service| store.slices.of(&service.name));
        let listed = slices
            .flat_map(|slice| slice.endpoints.iter())
            .map(|endpoint| {
                let details = &endpoint.details;
                (details.node.as_str(), details.zone.as_str())
            });
        let nodes = store.nodes.entries();
        let nodes = nodes.map(|(node, zone)| (node.as_str(), zone.as_str()));
        let pods = store.pods.table.rows();
        let pods = pods.map(|pod| (pod.placement.node.as_str(), ""));
        for (node, zone) in nodes.chain(listed).chain(pods) {
            let candidate = if is_node { node } else { zone };
            if candidate == name {
                return Ok(name);
            }
            known.push(("", candidate));
        }
        let noun = if is_node { "Node" } else { "zone" };
        let cause = if self.cluster.knows_nodes() {
            format!("there is no {noun} named {name:?}")
        } else {
            format!(
                "no backend is known to be in a {noun} named {name:?}, and without the Nodes an \
                 idle one cannot be told from a mistyped one"
            )
        };
        Err(unknown(cause, name, known))
    }

    /// The pods of a workload, or the one pod.
    fn find_pods(
        self,
        kind: Kind,
        loss: &'a Loss,
        namespace: Option<&'a str>,
    ) -> Result<Vec<&'a PodRow>, UnknownLoss> {
        let store = &self.cluster.store;
        let name = loss.name.as_str();
        if let (Some(its), Some(asked)) = (&loss.namespace, namespace)
            && its != asked
        {
            let cause =
                format!("{kind} {its}/{name} is outside namespace {asked:?}; ask about all");
            return Err(unknown(cause, name, Vec::new()));
        }
        let namespace = loss.namespace.as_deref().or(namespace);
        let is_meant = |(its_namespace, its_name): (&str, &str)| {
            its_name == name
                && namespace.is_none_or(|namespace| namespace == its_namespace)
                && self.cluster.shows_namespace(its_namespace)
        };
        let mut known = Vec::new();
        let mut pods = Vec::new();
        for pod in store.pods.table.rows() {
            if let Some(its_name) = self.name_as(kind, pod) {
                known.push((pod.namespace(), its_name));
                if is_meant((pod.namespace(), its_name)) {
                    pods.push(pod);
                }
            }
        }
        let mut lacks_pods = false;
        for workload in store
            .workloads
            .get(&kind)
            .iter()
            .flat_map(|it| it.table.rows())
        {
            let full = (&*workload.name.namespace, &*workload.name.name);
            known.push(full);
            // Files may hold a workload and its Service's slices without its pods.
            let existing = workload
                .status
                .as_ref()
                .map_or(0, |it| it.existing as usize);
            lacks_pods |= is_meant(full) && workload.replicas > 0 && pods.len() < existing.max(1);
        }
        known.arrange();
        known.dedup();
        let found: Vec<_> = known.iter().filter(|it| is_meant(**it)).collect();
        match found[..] {
            [_] if lacks_pods && !self.cluster.scopes.has_listed(Kind::Pod) => {
                let cause = format!("the input lacks pods of {kind} {name:?}; add its pods");
                Err(unknown(cause, name, Vec::new()))
            }
            [_] => Ok(pods),
            [] => {
                let place = namespace.map(|namespace| format!(" in namespace {namespace:?}"));
                let place = place.unwrap_or_default();
                let cause = format!("no {kind} named {name:?} is known{place}");
                Err(unknown(cause, name, known))
            }
            [(first, _), ..] => Err(UnknownLoss {
                is_ambiguous: true,
                message: format!(
                    "{} namespaces have a {kind} named {name:?}; name one, as in {}/{first}/{name}",
                    found.len(),
                    kind.name().to_ascii_lowercase()
                ),
            }),
        }
    }

    /// The name of the object of this kind that a pod is, or belongs to.
    fn name_as(self, kind: Kind, pod: &'a PodRow) -> Option<&'a str> {
        if kind == Kind::Pod {
            return Some(&pod.name);
        }
        let owner = pod.origin.owner.as_ref()?;
        if owner.kind == kind.name() {
            return Some(&owner.name);
        }
        if let Some((its_kind, name)) = pod.workload()
            && its_kind == kind.name()
        {
            return Some(name);
        }
        let store = &self.cluster.store;
        let parent = store.workload(Kind::from_name(&owner.kind)?, pod.namespace(), &owner.name)?;
        let above = parent.owner.as_ref()?;
        (above.kind == kind.name()).then_some(&*above.name)
    }
}

/// The error for a name, with the nearest of the known namespaces and names.
fn unknown(mut message: String, typed: &str, mut known: Vec<(&str, &str)>) -> UnknownLoss {
    const LONGEST_NAME: usize = 253;
    const MOST_EDITS: usize = 3;
    known.arrange();
    known.dedup();
    known.retain(|(_, name)| !name.is_empty() && typed.len() <= LONGEST_NAME);
    let ranked = known.iter().filter_map(|&(namespace, name)| {
        let edits = strsim::osa_distance(typed, name);
        (edits <= MOST_EDITS || name.starts_with(typed)).then_some((edits, namespace, name))
    });
    if let Some((_, namespace, name)) = ranked.min() {
        let slash = if namespace.is_empty() { "" } else { "/" };
        message += &format!("; did you mean {namespace}{slash}{name}?");
    }
    UnknownLoss {
        is_ambiguous: false,
        message,
    }
}
