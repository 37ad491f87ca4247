//! The objects that depend on Services, indexed by the Services that they name.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::sync::Arc;

use super::ids::Id;
use super::selector_index::SelectorIndex;
use super::table::{Mark, Put, Table};
use super::{NameIndex, ServiceRow};
use crate::model::object::Meta;
use crate::model::related::{BackendRef, Namespaces, Related, Target};
use crate::model::{Kind, Location, Name, Selector, Str};

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct RelatedRow {
    pub kind: Kind,
    pub name: Name,
    pub fields: Related,
    /// Its backends by their names, since one Ingress may have those of a whole cluster.
    by_name: NameIndex,
    /// The keys of its annotations, by which a controller may be told to route otherwise.
    pub annotation_keys: Box<[Str]>,
    /// The codes that its annotation silences.
    pub ignored: Str,
    pub location: Option<Arc<Location>>,
}

impl Deref for RelatedRow {
    type Target = Related;

    fn deref(&self) -> &Related {
        &self.fields
    }
}

impl RelatedRow {
    pub fn new(
        kind: Kind,
        meta: &Meta<'_>,
        mut fields: Related,
        ignored: Str,
        location: Option<Arc<Location>>,
    ) -> Self {
        // The older way to name an Ingress's class, which controllers still put first.
        let mut annotations = meta.annotations.iter();
        if let Some((_, class)) = annotations.find(|(key, _)| *key == "kubernetes.io/ingress.class")
        {
            fields.class = class.to_str();
        }
        RelatedRow {
            kind,
            name: Name::new(meta.namespace.to_str(), meta.name.to_str()),
            by_name: NameIndex::new(&mut fields.backends.iter().map(|it| it.target.name.as_str())),
            fields,
            annotation_keys: meta
                .annotations
                .iter()
                .map(|(key, _)| key.to_str())
                .collect(),
            ignored,
            location,
        }
    }

    /// The full name of something that it refers to.
    pub fn name_of(&self, target: &Target) -> Name {
        let namespace = if target.namespace.is_empty() {
            &self.name.namespace
        } else {
            &target.namespace
        };
        Name::new(namespace.clone(), target.name.clone())
    }

    /// Its backends of this name, in whatever namespace and of whatever kind, with their indexes.
    pub fn backends_named<'a>(
        &'a self,
        name: &str,
    ) -> impl Iterator<Item = (usize, &'a BackendRef)> + use<'a> {
        let name_at = |at: usize| self.backends[at].target.name.as_str();
        let indexes = self.by_name.find(name, &name_at).iter();
        indexes.map(|&at| (at as usize, &self.backends[at as usize]))
    }

    /// `HTTPRoute shop/web`.
    pub fn title(&self) -> String {
        format!("{} {}", self.kind, self.name)
    }

    fn links(&self) -> impl Iterator<Item = Link> {
        let services = self.backends.iter().filter(|it| it.target.is_service());
        services.map(|it| (self.name_of(&it.target), self.kind, self.name.clone()))
    }

    fn grant_links(&self) -> impl Iterator<Item = Link> {
        self.grant_from.iter().map(|from| {
            let between = Name::new(self.name.namespace.clone(), from.namespace.clone());
            (between, self.kind, self.name.clone())
        })
    }

    fn granted_links(&self) -> impl Iterator<Item = Link> {
        self.grant_to.iter().map(|to| {
            let granted = Name::new(self.name.namespace.clone(), to.name.clone());
            (granted, self.kind, self.name.clone())
        })
    }
}

/// A Service, and the kind and name of an object that names it.
type Link = (Name, Kind, Name);

#[derive(Debug, Default)]
pub(crate) struct RelatedRows {
    tables: BTreeMap<Kind, Table<RelatedRow>>,
    links: BTreeSet<Link>,
    /// The ReferenceGrants. In place of a Service, each has its namespace and one that it lets in.
    grants: BTreeSet<Link>,
    /// The same under each backend that they grant, where an empty name stands for all.
    granted: BTreeSet<Link>,
    /// The ServiceMonitors' selectors, under each namespace that they name or else the empty one.
    monitors: SelectorIndex,
}

/// Files a ServiceMonitor's selector, or with `None` takes it out.
fn file_monitor(index: &mut SelectorIndex, id: Id, row: &RelatedRow, selector: Option<&Selector>) {
    let anywhere = [Str::default()];
    let homes = match row.monitor.as_ref().map(|it| &it.namespaces) {
        None => &[][..],
        Some(Namespaces::Same) => std::slice::from_ref(&row.name.namespace),
        Some(Namespaces::Named(names)) if !names.contains(&anywhere[0]) => names,
        Some(_) => &anywhere,
    };
    for home in homes {
        index.set(home, id, selector.cloned());
    }
}

impl RelatedRows {
    /// Stores a row, and tells whether that changed anything.
    pub fn put(&mut self, row: RelatedRow, mark: Mark) -> bool {
        let kind = row.kind;
        let table = self.tables.entry(kind).or_default();
        let Put::Changed(id, old) = table.put(row.name.clone(), row, mark) else {
            return false;
        };
        if let Some(old) = &old {
            self.unfile(id, old);
        }
        let new = &self.tables[&kind][id];
        self.links.extend(new.links());
        self.grants.extend(new.grant_links());
        self.granted.extend(new.granted_links());
        let selector = new.monitor.as_ref().map(|it| &it.selector);
        file_monitor(&mut self.monitors, id, new, selector);
        true
    }

    pub fn remove(&mut self, kind: Kind, name: &Name) -> bool {
        let Some((id, old)) = self.tables.get_mut(&kind).and_then(|it| it.remove(name)) else {
            return false;
        };
        self.unfile(id, &old);
        true
    }

    fn unfile(&mut self, id: Id, old: &RelatedRow) {
        for link in old.links() {
            self.links.remove(&link);
        }
        for link in old.grant_links() {
            self.grants.remove(&link);
        }
        for link in old.granted_links() {
            self.granted.remove(&link);
        }
        file_monitor(&mut self.monitors, id, old, None);
    }

    pub fn table(&self, kind: Kind) -> Option<&Table<RelatedRow>> {
        self.tables.get(&kind)
    }

    pub fn get(&self, kind: Kind, name: &Name) -> Option<&RelatedRow> {
        self.table(kind)?.get(&name.namespace, &name.name)
    }

    /// The rows of one kind, in no useful order.
    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &RelatedRow> {
        self.table(kind).into_iter().flat_map(Table::rows)
    }

    /// Every row, in no useful order.
    pub fn rows(&self) -> impl Iterator<Item = &RelatedRow> {
        self.tables.values().flat_map(Table::rows)
    }

    /// The ServiceMonitors whose selectors match a Service, and that may look in its namespace.
    pub fn potential_monitors(&self, service: &ServiceRow) -> Vec<&RelatedRow> {
        let mut rows = Vec::new();
        if let Some(table) = self.table(Kind::ServiceMonitor) {
            for home in [service.name.namespace.as_str(), ""] {
                for id in self.monitors.matching(home, &service.labels) {
                    rows.push(&table[id]);
                }
            }
        }
        rows
    }

    /// The rows that name a Service, by kind and name.
    pub fn naming<'a>(&'a self, service: &Name) -> impl Iterator<Item = &'a RelatedRow> + use<'a> {
        self.linked(&self.links, service.clone())
    }

    /// At least the ReferenceGrants that let something in from a namespace to a backend.
    pub fn potential_grants(
        &self,
        backend: &Name,
        from: &Str,
    ) -> impl Iterator<Item = &RelatedRow> + use<'_> {
        let beside = |name: Str| Name::new(backend.namespace.clone(), name);
        let by_origin = self.linked(&self.grants, beside(from.clone()));
        let by_name = self.linked(&self.granted, backend.clone());
        let for_all = self.linked(&self.granted, beside(Str::default()));
        // Such a grant is in both lists, so the search may end with the shorter.
        by_origin
            .zip(by_name.chain(for_all))
            .flat_map(<[_; 2]>::from)
    }

    fn linked<'a>(
        &'a self,
        links: &'a BTreeSet<Link>,
        to: Name,
    ) -> impl Iterator<Item = &'a RelatedRow> {
        links
            .range((to.clone(), Kind::Pod, Name::default())..)
            .take_while(move |(its, ..)| *its == to)
            .filter_map(|(_, kind, name)| self.get(*kind, name))
    }
}
