//! From the names of losses to places and pods, in one pass over the cluster however many they are.

use super::{Loss, Lost, UnknownLoss};
use crate::model::{Arrange, Kind, Name, distinct};
use crate::query::View;
use crate::query::edits::edits_within;
use crate::store::{PodRow, WorkloadRow};

/// A loss, and what the pass has found of it.
struct Sought<'a> {
    loss: &'a Loss,
    /// Where it was first named.
    position: usize,
    /// Of a place: whether a slice, a pod or a Node has it.
    is_seen: bool,
    pods: Vec<&'a PodRow>,
    /// Those of its kind and name.
    workloads: Vec<&'a WorkloadRow>,
}

/// A loss's kind, name and namespace.
type Key<'a> = (Option<Kind>, &'a str, Option<&'a str>);

impl<'a> Sought<'a> {
    fn key(&self) -> Key<'a> {
        let loss = self.loss;
        (loss.kind, &loss.name, loss.namespace.as_deref())
    }
}

/// Finds one among those that are in order.
fn find<'s, 'a>(sought: &'s mut [Sought<'a>], key: Key<'_>) -> Option<&'s mut Sought<'a>> {
    let at = sought.binary_search_by(|it| it.key().cmp(&key)).ok()?;
    Some(&mut sought[at])
}

impl<'a> View<'a> {
    pub(in crate::query) fn resolve_losses(
        self,
        losses: &'a [Loss],
        namespace: Option<&'a str>,
    ) -> Result<Lost, UnknownLoss> {
        let mut sought = Vec::new();
        for (position, loss) in losses.iter().enumerate() {
            sought.push(Sought {
                loss,
                position,
                is_seen: false,
                pods: Vec::new(),
                workloads: Vec::new(),
            });
        }
        sought.arrange_by_key(Sought::key);
        sought.dedup_by_key(|it| it.key());
        self.seek_places(&mut sought);
        for of_kind in sought.chunk_by_mut(|a, b| a.loss.kind == b.loss.kind) {
            if let Some(kind) = of_kind[0].loss.kind.filter(|kind| *kind != Kind::Node) {
                self.seek_objects(kind, of_kind, namespace);
            }
        }
        sought.arrange_by_key(|it| it.position);

        let mut lost = Lost::default();
        for it in &sought {
            let loss = it.loss;
            match loss.kind {
                None | Some(Kind::Node) if !it.is_seen => return Err(self.unknown_place(loss)),
                None => lost.zones.push(loss.name.clone()),
                Some(Kind::Node) => lost.nodes.push(loss.name.clone()),
                Some(kind) => self.confirm(kind, it, namespace)?,
            }
            for pod in &it.pods {
                lost.pods.push(pod.full_name());
                if !pod.phase.is_finished() {
                    lost.addresses.extend(pod.ips.iter());
                }
            }
        }
        lost.nodes.arrange();
        lost.zones.arrange();
        lost.pods.arrange();
        lost.addresses.arrange();
        Ok(lost)
    }

    /// Every Node and zone that a Node, a slice or a pod has, many times over.
    fn places(self) -> impl Iterator<Item = Key<'a>> {
        let store = &self.cluster.store;
        let nodes = store.nodes.entries();
        let nodes = nodes.map(|(node, zone)| (node.as_str(), zone.as_str()));
        let services = store.services.table.rows();
        let slices = services.flat_map(|service| store.slices.of(&service.name));
        let endpoints = slices.flat_map(|slice| slice.endpoints.iter());
        let listed = endpoints.map(|it| (it.details.node.as_str(), it.details.zone.as_str()));
        let pods = store.pods.table.rows();
        let pods = pods.map(|pod| (pod.placement.node.as_str(), ""));
        let all = nodes.chain(listed).chain(pods);
        all.flat_map(|(node, zone)| [(Some(Kind::Node), node, None), (None, zone, None)])
    }

    fn seek_places(self, sought: &mut [Sought<'a>]) {
        let mut unseen = sought.iter().filter(|it| it.loss.is_place()).count();
        let mut places = self.places();
        while unseen > 0
            && let Some(place) = places.next()
        {
            if let Some(it) = find(sought, place) {
                unseen -= usize::from(!it.is_seen);
                it.is_seen = true;
            }
        }
    }

    /// Finds the pods and workloads of losses of one kind, which may each name their namespace.
    fn seek_objects(self, kind: Kind, sought: &mut [Sought<'a>], namespace: Option<&str>) {
        let store = &self.cluster.store;
        let is_asked = |home: &str| {
            namespace.is_none_or(|it| it == home) && self.cluster.shows_namespace(home)
        };
        let mut note = |home: &str, name: &str, add: &dyn Fn(&mut Sought<'a>)| {
            for namespace in [Some(home), None] {
                if let Some(it) = find(sought, (Some(kind), name, namespace))
                    && is_asked(home)
                {
                    add(it);
                }
            }
        };
        for pod in store.pods.table.rows() {
            if let Some(name) = self.name_as(kind, pod) {
                note(pod.namespace(), name, &|it| it.pods.push(pod));
            }
        }
        for workload in self.workloads_of(kind) {
            let Name { namespace, name } = &workload.name;
            note(namespace, name, &|it| it.workloads.push(workload));
        }
    }

    fn workloads_of(self, kind: Kind) -> impl Iterator<Item = &'a WorkloadRow> {
        let of_kind = self.cluster.store.workloads.get(&kind).into_iter();
        of_kind.flat_map(|it| it.table.rows())
    }

    fn unknown_place(self, loss: &Loss) -> UnknownLoss {
        let name = loss.name.as_str();
        let noun = if loss.kind.is_some() { "Node" } else { "zone" };
        let cause = if self.cluster.knows_nodes() {
            format!("there is no {noun} named {name:?}")
        } else {
            format!(
                "no backend is known to be in a {noun} named {name:?}, and without the Nodes an \
                 idle one cannot be told from a mistyped one"
            )
        };
        let known = self.places().filter(|(kind, ..)| *kind == loss.kind);
        mistyped(cause, name, &mut known.map(|(_, name, _)| ("", name)))
    }

    /// Refuses a loss unless it names exactly one thing, and the pods that were found are all of it.
    fn confirm(
        self,
        kind: Kind,
        sought: &Sought<'a>,
        namespace: Option<&str>,
    ) -> Result<(), UnknownLoss> {
        let Sought { loss, pods, .. } = sought;
        let store = &self.cluster.store;
        let name = loss.name.as_str();
        if let (Some(its), Some(asked)) = (&loss.namespace, namespace)
            && its != asked
        {
            let cause =
                format!("{kind} {its}/{name} is outside namespace {asked:?}; ask about all");
            return Err(unknown(cause));
        }
        let mut homes = Vec::from_iter(pods.iter().map(|pod| pod.namespace()));
        let mut lacks_pods = false;
        for workload in &sought.workloads {
            homes.push(&workload.name.namespace);
            // Files may hold a workload and its Service's slices without its pods.
            let existing = workload.status.as_ref().map_or(0, |it| it.existing);
            lacks_pods |= workload.replicas > 0 && pods.len() < (existing as usize).max(1);
        }
        let found = distinct(homes);
        match found[..] {
            [_] if lacks_pods && !self.cluster.scopes.has_listed(Kind::Pod) => Err(unknown(
                format!("the input lacks pods of {kind} {name:?}; add its pods"),
            )),
            [_] => Ok(()),
            [] => {
                let namespace = loss.namespace.as_deref().or(namespace);
                let place = namespace.map(|namespace| format!(" in namespace {namespace:?}"));
                let place = place.unwrap_or_default();
                let cause = format!("no {kind} named {name:?} is known{place}");
                let of_pod = |pod: &'a PodRow| Some((pod.namespace(), self.name_as(kind, pod)?));
                let named = self.workloads_of(kind);
                let named = named.map(|it| (&*it.name.namespace, &*it.name.name));
                let mut known = store.pods.table.rows().filter_map(of_pod).chain(named);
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
