//! One search box: tells what kind of thing was typed, and finds its Services and pods.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::str::FromStr;

use super::answer::SearchKind;
use super::{PodFilter, View};
use crate::backends::predict::zone_of;
use crate::model::{Kind, Name, Selector, SelectorError, Str, parse_ip};
use crate::store::PodRow;

/// What someone typed: words of a name, a label selector, an IP address, `Node/NAME`, `Zone/NAME`
/// or `KIND/NAMESPACE/NAME`. The empty one finds every Service and no pod.
#[derive(Clone, Debug)]
pub struct Search(Terms);

#[derive(Clone, Debug)]
enum Terms {
    Everything,
    /// In lower case, and separated by spaces.
    Words(String),
    Labels(Selector),
    Address(IpAddr),
    Node(Str),
    Zone(Str),
    /// An owner of pods, or a policy that selects them, by kind and name.
    Object(Str, Name),
}

impl FromStr for Search {
    type Err = SelectorError;

    fn from_str(typed: &str) -> Result<Self, SelectorError> {
        let text = typed.trim();
        // Addresses are pasted from logs, where they have ports.
        let without_port = || parse_ip(text.rsplit_once(':')?.0.trim_matches(['[', ']']));
        if let Some(ip) = parse_ip(text).or_else(without_port) {
            return Ok(Search(Terms::Address(ip)));
        }
        if text.contains(['=', '!', '(', '<', '>', ',']) {
            // Untrimmed, so that a fault's position is in what was typed.
            return Ok(Search(Terms::Labels(typed.parse()?)));
        }
        let terms = match Vec::from_iter(text.splitn(3, '/'))[..] {
            [""] => Terms::Everything,
            ["Node", name] => Terms::Node(name.into()),
            ["Zone", name] => Terms::Zone(name.into()),
            [kind, namespace, name] => Terms::object(kind, namespace, name),
            _ => Terms::words(text),
        };
        Ok(Search(terms))
    }
}

impl Terms {
    fn object(kind: &str, namespace: &str, name: &str) -> Terms {
        let known = Kind::ALL
            .iter()
            .find(|known| known.name().eq_ignore_ascii_case(kind));
        match known {
            Some(Kind::Service | Kind::Pod) => Terms::Words(format!("{namespace}/{name}")),
            Some(known) => Terms::Object(known.name().into(), Name::new(namespace, name)),
            None => Terms::Object(kind.into(), Name::new(namespace, name)),
        }
    }

    /// A host name such as `web.shop.svc` stands for its Service.
    fn words(text: &str) -> Terms {
        match Vec::from_iter(text.splitn(4, '.'))[..] {
            [name, namespace, "svc", ..] => Terms::Words(format!("{namespace}/{name}")),
            _ => Terms::Words(text.to_ascii_lowercase()),
        }
    }
}

impl Search {
    pub(crate) fn kind(&self) -> Option<SearchKind> {
        match self.0 {
            Terms::Everything => None,
            Terms::Words(_) => Some(SearchKind::Name),
            Terms::Labels(_) => Some(SearchKind::Selector),
            Terms::Address(_) => Some(SearchKind::Ip),
            Terms::Node(_) | Terms::Zone(_) | Terms::Object(..) => Some(SearchKind::Object),
        }
    }
}

/// A word is part of the name or of the namespace. Before a slash, it is the whole namespace.
fn has_words(words: &str, namespace: &str, name: &str) -> bool {
    words
        .split_ascii_whitespace()
        .all(|word| match word.split_once('/') {
            Some((wanted, part)) => namespace == wanted && name.contains(part),
            None => name.contains(word) || namespace.contains(word),
        })
}

impl<'a> View<'a> {
    /// The pods that a search finds, in name order.
    pub(crate) fn search_pods(self, Search(terms): &Search) -> Vec<&'a PodRow> {
        let store = &self.cluster.store;
        let mut filter = PodFilter::default();
        let mut selector = None;
        match terms {
            Terms::Everything => return Vec::new(),
            Terms::Address(ip) => {
                let owners = self
                    .ip_owners(*ip)
                    .into_iter()
                    .filter(|owner| owner.kind == Kind::Pod);
                return owners
                    .filter_map(|owner| store.pods.table.get(&owner.namespace, &owner.name))
                    .collect();
            }
            Terms::Labels(labels) => filter.labels = labels.clone(),
            Terms::Object(kind, Name { namespace, name }) => {
                filter.namespace = Some(namespace.clone());
                selector = Kind::from_name(kind)
                    .and_then(|kind| store.workload(kind, namespace, name)?.selector.as_ref());
            }
            Terms::Words(_) | Terms::Node(_) | Terms::Zone(_) => {}
        }
        let is_wanted = |pod: &&PodRow| match terms {
            Terms::Words(words) => {
                has_words(words, pod.namespace(), &pod.name) || pod.placement.node == **words
            }
            Terms::Node(node) => pod.placement.node == *node,
            Terms::Zone(zone) => *zone == zone_of(store, pod),
            Terms::Object(kind, Name { name, .. }) => {
                let is_it =
                    |(its_kind, its_name): (&str, &str)| *kind == its_kind && *name == its_name;
                selector.is_some_and(|selector| selector.matches(&pod.labels))
                    || pod
                        .origin
                        .owner
                        .as_ref()
                        .is_some_and(|owner| is_it((&owner.kind, &owner.name)))
                    || pod.workload().is_some_and(is_it)
            }
            Terms::Everything | Terms::Address(_) | Terms::Labels(_) => true,
        };
        self.pod_rows(&filter, None).filter(is_wanted).collect()
    }

    /// Tells whether a search finds a Service. Unless it is by name, it also finds the Services in
    /// front of its pods.
    pub(crate) fn search_services(
        self,
        Search(terms): &Search,
        pods: &[&'a PodRow],
    ) -> impl Fn(&Name) -> bool {
        let store = &self.cluster.store;
        let mut found = BTreeSet::new();
        if let Terms::Address(ip) = terms {
            for service in store.services.with_ip(*ip) {
                found.insert(service.name.clone());
            }
            for slice in store.slices.with_ip(*ip) {
                found.extend(slice.service_name());
            }
        }
        if !matches!(terms, Terms::Words(_)) {
            // Replicas are neighbours in name order, and the same Services select them.
            for replicas in
                pods.chunk_by(|a, b| a.labels == b.labels && a.namespace() == b.namespace())
            {
                for service in store.services.selecting(replicas[0]) {
                    found.insert(service.name.clone());
                }
            }
        }
        move |name| match terms {
            Terms::Everything => true,
            Terms::Words(words) => has_words(words, &name.namespace, &name.name),
            // A Service whose pods are missing must still be found by the label that they should
            // have.
            Terms::Labels(labels)
                if labels
                    .requirements()
                    .iter()
                    .any(|requirement| requirement.needs_key()) =>
            {
                let service = store.services.get(name);
                found.contains(name)
                    || service
                        .is_some_and(|s| labels.matches(&s.selector) || labels.matches(&s.labels))
            }
            _ => found.contains(name),
        }
    }
}
