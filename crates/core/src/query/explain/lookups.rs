//! What findings about many objects would each search the whole cluster for. It is worked out on
//! first use, and lasts for one question.

use std::cell::OnceCell;

use super::label_diff::is_misspelling;
use super::spellings::Spellings;
use crate::model::{Arrange, Kind, Name};
use crate::query::View;
use crate::query::dependents::port_named;
use crate::store::{NameIndex, RelatedRow, Store};

/// The most objects or ports that are compared with one, where no index can tell which was meant.
pub(super) const MOST_COMPARED: usize = 2000;

#[derive(Default)]
pub(super) struct Lookups {
    services: OnceCell<Names>,
    gateways: OnceCell<Names>,
    listener_sets: OnceCell<Names>,
    /// In name order.
    selections: OnceCell<Vec<Selection>>,
    /// The positions of the store's rivals, in their order.
    rivals: OnceCell<Vec<u32>>,
    has_foreign_policies: OnceCell<bool>,
}

impl Lookups {
    /// The names of the Services, the Gateways or the ListenerSets.
    pub fn names(&self, store: &Store, kind: Kind) -> &Names {
        let cell = match kind {
            Kind::Service => &self.services,
            Kind::ListenerSet => &self.listener_sets,
            _ => &self.gateways,
        };
        cell.get_or_init(|| {
            let mut names = Vec::new();
            if kind == Kind::Service {
                names.extend(store.services.table.entries().map(|it| it.1.name.clone()));
            }
            names.extend(in_order(store, kind).map(|it| it.name.clone()));
            Names::new(names)
        })
    }

    /// `None` if the ServiceMonitor selects no Service.
    pub fn selection(&self, view: View<'_>, monitor: &RelatedRow) -> Option<&Selection> {
        let all = self.selections.get_or_init(|| selections(view));
        let selection = &all[position(all, monitor)?];
        selection.first.is_some().then_some(selection)
    }

    /// Whether an object replaced one of its name from another file.
    pub fn has_rival(&self, store: &Store, row: &RelatedRow) -> bool {
        let rival = |at: &u32| &store.aside.rivals[*at as usize];
        let positions = self.rivals.get_or_init(|| {
            let mut positions = Vec::from_iter(0..store.aside.rivals.len() as u32);
            positions.arrange_by_key(rival);
            positions
        });
        let wanted = (row.kind, row.name.clone());
        !positions.run(&|at| rival(at).cmp(&wanted)).is_empty()
    }

    /// Whether the input has a network plugin's own policies.
    pub fn has_foreign_policies(&self, store: &Store) -> bool {
        *self.has_foreign_policies.get_or_init(|| {
            let mut others = store.providers.iter();
            others.any(|it| it.kind.ends_with("NetworkPolicy"))
        })
    }
}

fn in_order(store: &Store, kind: Kind) -> impl Iterator<Item = &RelatedRow> {
    let table = store.related.table(kind).into_iter();
    table.flat_map(|table| table.entries().map(|(_, row)| row))
}

/// The names of one kind, to find which of them was meant by one that is missing.
pub(super) struct Names {
    /// In order.
    all: Vec<Name>,
    by_name: NameIndex,
    spellings: Spellings,
}

impl Names {
    fn new(all: Vec<Name>) -> Self {
        Names {
            by_name: NameIndex::new(&mut all.iter().map(|it| it.name.as_str())),
            spellings: Spellings::of(&mut all.iter().map(|it| (&it.namespace, &it.name))),
            all,
        }
    }

    /// The first in its namespace of which it is a misspelling.
    pub fn misspelled(&self, wanted: &Name) -> Option<Name> {
        let alike = self.spellings.like(&wanted.namespace, &wanted.name);
        let (namespace, name) = alike.into_iter().find(|(namespace, name)| {
            *namespace == wanted.namespace && is_misspelling(name, &wanted.name)
        })?;
        Some(Name::new(namespace.clone(), name.clone()))
    }

    /// The first of its name in any namespace.
    pub fn namesake(&self, wanted: &Name) -> Option<&Name> {
        let found = self.by_name.find(&wanted.name, &|at| &self.all[at].name);
        Some(&self.all[*found.first()? as usize])
    }
}

/// What a ServiceMonitor's Services have.
pub(super) struct Selection {
    monitor: Name,
    /// The first of them by name.
    pub first: Option<Name>,
    /// For each of its endpoints, whether one of them has the port, or none is named.
    pub served: Vec<bool>,
}

fn position(selections: &[Selection], monitor: &RelatedRow) -> Option<usize> {
    let found = selections.binary_search_by(|it| it.monitor.cmp(&monitor.name));
    found.ok()
}

/// It starts from the Services, since the store indexes the monitors' selectors.
fn selections(view: View<'_>) -> Vec<Selection> {
    let store = &view.cluster.store;
    let mut all = Vec::new();
    for row in in_order(store, Kind::ServiceMonitor) {
        let ports = row.monitor.iter().flat_map(|it| &it.ports);
        all.push(Selection {
            monitor: row.name.clone(),
            first: None,
            served: ports.map(|name| name.is_empty()).collect(),
        });
    }
    for (_, service) in store.services.table.entries() {
        for row in view.monitors_of(service) {
            let (Some(at), Some(monitor)) = (position(&all, row), &row.monitor) else {
                continue;
            };
            let Selection { first, served, .. } = &mut all[at];
            first.get_or_insert_with(|| service.name.clone());
            for (is_served, name) in served.iter_mut().zip(&monitor.ports) {
                *is_served = *is_served || port_named(service, name).is_some();
            }
        }
    }
    all
}
