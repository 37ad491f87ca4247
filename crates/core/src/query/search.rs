//! One search box: tells what kind of thing was typed, and finds its Services and pods.

mod pasted;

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
///
/// If that finds nothing, the text is read as something pasted: `KIND/NAME` as kubectl writes it, a
/// Service's host name or URL, or labels from a manifest.
#[derive(Clone, Debug)]
pub struct Search {
    /// At least one. The first that finds anything counts.
    readings: Vec<Terms>,
}

/// One way to read a search.
#[derive(Clone, Debug)]
pub(super) enum Terms {
    Everything,
    /// In lower case, and separated by spaces.
    Words(String),
    Labels(Selector),
    Address(IpAddr),
    Node(Str),
    Zone(Str),
    /// An owner of pods, or a policy that selects them, by kind and name. Here and below, an empty
    /// namespace is any.
    Object(Str, Name),
    /// A Service or a pod, by its whole name.
    Named(Kind, Name),
}

impl FromStr for Search {
    type Err = SelectorError;

    fn from_str(typed: &str) -> Result<Self, SelectorError> {
        let text = typed.trim();
        // Addresses are pasted from logs, where they have ports.
        let without_port = || parse_ip(text.rsplit_once(':')?.0.trim_matches(['[', ']']));
        if let Some(ip) = parse_ip(text).or_else(without_port) {
            let readings = vec![Terms::Address(ip)];
            return Ok(Search { readings });
        }
        let mut readings = pasted::readings(text);
        if text.contains("://") && !readings.is_empty() {
            return Ok(Search { readings });
        }
        if text.contains(['=', '!', '(', '<', '>', ',']) {
            // Untrimmed, so that a fault's position is in what was typed.
            match typed.parse() {
                Ok(labels) => readings.insert(0, Terms::Labels(labels)),
                Err(error) if readings.is_empty() => return Err(error),
                Err(_) => {}
            }
            return Ok(Search { readings });
        }
        let terms = match Vec::from_iter(text.splitn(3, '/'))[..] {
            [""] => Terms::Everything,
            ["Node", name] => Terms::Node(name.into()),
            ["Zone", name] => Terms::Zone(name.into()),
            [kind, namespace, name] => Terms::object(kind, namespace, name),
            _ => Terms::words(text),
        };
        readings.insert(0, terms);
        Ok(Search { readings })
    }
}

impl Terms {
    fn object(kind: &str, namespace: &str, name: &str) -> Terms {
        match Kind::from_kubectl(kind) {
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

    pub(super) fn kind(&self) -> Option<SearchKind> {
        match self {
            Terms::Everything => None,
            Terms::Words(_) | Terms::Named(..) => Some(SearchKind::Name),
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

fn is_named(wanted: &Name, namespace: &str, name: &str) -> bool {
    wanted.name == name && (wanted.namespace.is_empty() || wanted.namespace == namespace)
}

impl<'a> View<'a> {
    /// The reading of a search that counts, and its pods. If none finds anything, it is the first.
    pub(super) fn search(self, search: &Search) -> (&Terms, Vec<&'a PodRow>) {
        for terms in &search.readings {
            let pods = self.search_pods(terms);
            let mut services = self.tracker.items().keys();
            if !pods.is_empty() || services.any(self.search_services(terms, &[])) {
                return (terms, pods);
            }
        }
        (&search.readings[0], Vec::new())
    }

    /// The pods that a search finds, in name order.
    fn search_pods(self, terms: &Terms) -> Vec<&'a PodRow> {
        let store = &self.cluster.store;
        let mut filter = PodFilter::default();
        let mut workloads = Vec::new();
        match terms {
            Terms::Everything | Terms::Named(Kind::Service, _) => return Vec::new(),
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
            Terms::Object(kind, wanted) => {
                filter.namespace = Some(wanted.namespace.clone()).filter(|it| !it.is_empty());
                let of_kind = Kind::from_name(kind).and_then(|kind| store.workloads.get(&kind));
                for workload in of_kind.into_iter().flat_map(|it| it.table.rows()) {
                    if is_named(wanted, &workload.name.namespace, &workload.name.name) {
                        workloads.push(workload);
                    }
                }
            }
            Terms::Words(_) | Terms::Named(..) | Terms::Node(_) | Terms::Zone(_) => {}
        }
        let is_wanted = |pod: &&PodRow| match terms {
            Terms::Words(words) => {
                has_words(words, pod.namespace(), &pod.name) || pod.placement.node == **words
            }
            Terms::Named(_, wanted) => is_named(wanted, pod.namespace(), &pod.name),
            Terms::Node(node) => pod.placement.node == *node,
            Terms::Zone(zone) => *zone == zone_of(store, pod),
            Terms::Object(kind, Name { name, .. }) => {
                let is_it =
                    |(its_kind, its_name): (&str, &str)| *kind == its_kind && *name == its_name;
                let workload = workloads
                    .iter()
                    .find(|it| it.name.namespace == pod.namespace());
                let selector = workload.and_then(|it| it.selector.as_ref());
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
    pub(super) fn search_services(
        self,
        terms: &Terms,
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
        if !matches!(terms, Terms::Words(_) | Terms::Named(..)) {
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
            Terms::Named(Kind::Service, wanted) => is_named(wanted, &name.namespace, &name.name),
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
