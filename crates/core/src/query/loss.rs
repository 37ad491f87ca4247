//! What may be lost, from the name that a person typed to the backends that it stands for.

use std::net::IpAddr;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::View;
use super::edits::edits_within;
use crate::backends::Listing;
use crate::model::{Arrange, Kind, Name, Str, distinct};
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

/// All that is lost, each list in order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Lost {
    pub nodes: Vec<Str>,
    pub zones: Vec<Str>,
    pub pods: Vec<Name>,
    addresses: Vec<IpAddr>,
}

impl<'a> View<'a> {
    pub(super) fn resolve_losses(
        self,
        losses: &'a [Loss],
        namespace: Option<&'a str>,
    ) -> Result<Lost, UnknownLoss> {
        let mut lost = Lost::default();
        for loss in losses {
            match loss.kind {
                None => lost.zones.push(self.find_place(loss)?),
                Some(Kind::Node) => lost.nodes.push(self.find_place(loss)?),
                Some(kind) => {
                    for pod in self.find_pods(kind, loss, namespace)? {
                        lost.pods.push(pod.full_name());
                        if !pod.phase.is_finished() {
                            lost.addresses.extend(pod.ips.iter());
                        }
                    }
                }
            }
        }
        lost.nodes.arrange();
        lost.zones.arrange();
        lost.pods.arrange();
        lost.addresses.arrange();
        Ok(lost)
    }

    pub(super) fn is_lost(self, lost: &Lost, listing: Listing<'a>) -> bool {
        let (node, zone) = self.place_of(listing);
        let has = |places: &[Str], name: &str| {
            places.binary_search_by(|it| it.as_str().cmp(name)).is_ok()
        };
        if has(&lost.nodes, node) || has(&lost.zones, zone) {
            return true;
        }
        let endpoint = listing.endpoint;
        if endpoint.targets_a_pod() && !endpoint.name.is_empty() {
            let namespace = endpoint.target_namespace(&listing.slice.name.namespace);
            let pod = (namespace, endpoint.name.as_str());
            let order = |it: &Name| (it.namespace.as_str(), it.name.as_str()).cmp(&pod);
            return lost.pods.binary_search_by(order).is_ok();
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
    fn find_place(self, loss: &Loss) -> Result<Str, UnknownLoss> {
        let store = &self.cluster.store;
        let is_node = loss.kind.is_some();
        let name = loss.name.as_str();
        let known = || {
            let nodes = store.nodes.entries();
            let nodes = nodes.map(|(node, zone)| (node.as_str(), zone.as_str()));
            let services = store.services.table.rows();
            let slices = services.flat_map(|service| store.slices.of(&service.name));
            let endpoints = slices.flat_map(|slice| slice.endpoints.iter());
            let listed = endpoints.map(|it| (it.details.node.as_str(), it.details.zone.as_str()));
            let pods = store.pods.table.rows();
            let pods = pods.map(|pod| (pod.placement.node.as_str(), ""));
            let all = nodes.chain(listed).chain(pods);
            all.map(|(node, zone)| ("", if is_node { node } else { zone }))
        };
        if (is_node && store.nodes.get("", name).is_some()) || known().any(|it| it.1 == name) {
            return Ok(loss.name.clone());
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
        Err(mistyped(cause, name, &mut known()))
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
            return Err(unknown(cause));
        }
        let namespace = loss.namespace.as_deref().or(namespace);
        let is_asked = |home: &str| {
            namespace.is_none_or(|namespace| namespace == home)
                && self.cluster.shows_namespace(home)
        };
        let table = &store.pods.table;
        let mut pods = Vec::new();
        for home in table.namespaces().filter(|home| is_asked(home)) {
            if kind == Kind::Pod {
                pods.extend(table.get(home, name));
            } else {
                let is_its = |pod: &&'a PodRow| self.name_as(kind, pod) == Some(name);
                pods.extend(table.in_namespace(home, None).filter(is_its));
            }
        }
        let workloads = || {
            let of_kind = store.workloads.get(&kind).into_iter();
            of_kind.flat_map(|it| it.table.rows())
        };
        let mut homes = Vec::from_iter(pods.iter().map(|pod| pod.namespace()));
        let mut lacks_pods = false;
        for workload in workloads().filter(|it| it.name.name == name) {
            if is_asked(&workload.name.namespace) {
                homes.push(&workload.name.namespace);
                // Files may hold a workload and its Service's slices without its pods.
                let existing = workload.status.as_ref().map_or(0, |it| it.existing);
                lacks_pods |= workload.replicas > 0 && pods.len() < (existing as usize).max(1);
            }
        }
        let found = distinct(homes);
        match found[..] {
            [_] if lacks_pods && !self.cluster.scopes.has_listed(Kind::Pod) => Err(unknown(
                format!("the input lacks pods of {kind} {name:?}; add its pods"),
            )),
            [_] => Ok(pods),
            [] => {
                let place = namespace.map(|namespace| format!(" in namespace {namespace:?}"));
                let place = place.unwrap_or_default();
                let cause = format!("no {kind} named {name:?} is known{place}");
                let of_pod = |pod: &'a PodRow| Some((pod.namespace(), self.name_as(kind, pod)?));
                let named = workloads().map(|it| (&*it.name.namespace, &*it.name.name));
                let mut known = table.rows().filter_map(of_pod).chain(named);
                Err(mistyped(cause, name, &mut known))
            }
            [first, ..] => Err(UnknownLoss {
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

fn unknown(message: String) -> UnknownLoss {
    UnknownLoss {
        is_ambiguous: false,
        message,
    }
}

/// The error for a name, with the nearest of the known namespaces and names.
fn mistyped(
    mut message: String,
    typed: &str,
    known: &mut dyn Iterator<Item = (&str, &str)>,
) -> UnknownLoss {
    const LONGEST_NAME: usize = 253;
    const MOST_EDITS: usize = 3;
    let known = known.filter(|(_, name)| !name.is_empty() && typed.len() <= LONGEST_NAME);
    let ranked = known.filter_map(|(namespace, name)| {
        let rest = name.strip_prefix(typed).map(str::len);
        let edits = rest.or_else(|| edits_within(typed, name, MOST_EDITS))?;
        Some((edits, namespace, name))
    });
    if let Some((_, namespace, name)) = ranked.min() {
        let slash = if namespace.is_empty() { "" } else { "/" };
        message += &format!("; did you mean {namespace}{slash}{name}?");
    }
    unknown(message)
}
