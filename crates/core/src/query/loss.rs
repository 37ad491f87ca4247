//! What may be lost, as a person types it, and which backends go with it.

mod resolve;

use std::net::IpAddr;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::View;
use crate::backends::Listing;
use crate::model::{Kind, Name, Str};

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
}
