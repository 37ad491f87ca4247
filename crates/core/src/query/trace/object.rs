//! All that one object leads to.

use std::ptr;

use super::gateway::{Door, describe_listener};
use super::{Tracer, describe_rule};
use crate::model::{Arrange, Kind, Name};
use crate::query::attachment::Attachment;
use crate::query::edits::edits_within;
use crate::store::RelatedRow;

impl<'a> Tracer<'a> {
    /// An empty namespace stands for any.
    pub(super) fn follow_object(&mut self, kind: Kind, wanted: &Name) -> Result<(), Vec<Name>> {
        let store = &self.view.cluster.store;
        if kind == Kind::StatefulSet {
            let sets = store.workloads.get(&kind);
            let sets = Vec::from_iter(sets.into_iter().flat_map(|it| it.table.rows()));
            let set = sets[pick(&mut sets.iter().map(|it| &it.name), wanted)?];
            self.hop(0, kind, &set.name, "its serviceName".into());
            if !set.service_name.is_empty() {
                self.reach(Name::new(
                    set.name.namespace.clone(),
                    set.service_name.to_string(),
                ));
            }
            return Ok(());
        }
        if !kind.is_related() {
            return self.follow_workload(kind, wanted);
        }
        let rows = Vec::from_iter(store.related.of_kind(kind));
        let row = rows[pick(&mut rows.iter().map(|it| &it.name), wanted)?];
        match kind {
            Kind::Gateway => self.follow_listeners(row, &self.doors(row, &self.listener_sets())),
            Kind::ListenerSet => {
                self.follow_listeners(
                    row,
                    &Vec::from_iter(row.listeners.iter().map(|it| (row, it))),
                );
            }
            Kind::ServiceMonitor => self.follow_monitor(row),
            Kind::Ingress => self.follow_rules(0, row),
            _ if kind.is_route() => self.follow_route(row),
            _ => {
                for backend in &row.backends {
                    let webhook = row.webhooks.get(backend.part);
                    let detail = webhook.map(|it| format!("webhook {}", it.name));
                    self.hop(0, kind, &row.name, detail.unwrap_or_default());
                    self.follow_backend(1, row, backend, 100);
                }
            }
        }
        if self.trace.path.is_empty() {
            self.hop(0, kind, &row.name, "names no Service".into());
        }
        Ok(())
    }

    fn follow_rules(&mut self, depth: u32, row: &RelatedRow) {
        for index in 0..row.rules.len().max(usize::from(row.kind.is_route())) {
            self.follow_rule(depth, row, index, describe_rule(row, index));
        }
    }

    /// Its rules are given once, after the last of its listeners.
    fn follow_route(&mut self, route: &RelatedRow) {
        for parent in &route.parents {
            if let Attachment::Attached(owner, listeners) = self.view.attachment(route, parent) {
                for listener in listeners {
                    let hop = self.hop(0, owner.kind, &owner.name, describe_listener(listener));
                    hop.port = Some(listener.port);
                }
            }
        }
        self.follow_rules(u32::from(!self.trace.path.is_empty()), route);
    }

    fn follow_listeners(&mut self, gateway: &'a RelatedRow, doors: &[Door<'a>]) {
        let rows = self.view.cluster.store.related.rows();
        let mut attached = Vec::new();
        for route in rows.filter(|row| row.kind.is_route()) {
            for parent in &route.parents {
                match self.view.attachment(route, parent) {
                    Attachment::Attached(_, listeners) => {
                        attached.extend(listeners.into_iter().map(|it| (ptr::from_ref(it), route)));
                    }
                    _ if route.name_of(&parent.target) == gateway.name => {
                        let object = super::ObjectRef::new(route.kind, &route.name);
                        self.trace.detached.push(object);
                    }
                    _ => {}
                }
            }
        }
        attached.arrange_by_key(|(listener, route)| (*listener, route.kind, &route.name));
        attached.dedup_by(|a, b| a.0 == b.0 && ptr::eq(a.1, b.1));
        for &door in doors {
            let depth = self.enter(gateway, door);
            for (_, route) in attached.run(&|(it, _)| it.cmp(&ptr::from_ref(door.1))) {
                self.follow_rules(depth, route);
            }
        }
    }

    fn follow_monitor(&mut self, row: &RelatedRow) {
        let view = self.view;
        self.hop(0, row.kind, &row.name, "its selector".into());
        for service in view.service_rows(None) {
            if view.is_monitored_by(service, row) {
                self.reach(service.name.clone());
            }
        }
    }

    /// Adds a Service that is needed as a whole, and not for one port.
    pub(super) fn reach(&mut self, service: Name) {
        let ready = self.view.tracker.items().get(&service).map(|it| it.ready);
        let detail = ready.map_or("not found".into(), |ready| format!("{ready} ready"));
        self.hop(1, Kind::Service, &service, detail).ready = ready;
        self.trace.services.push(service);
    }
}

pub(super) fn may_be_meant(name: &str, wanted: &Name) -> bool {
    edits_within(name, &wanted.name, 2).is_some()
}

/// The index of the one name that is wanted, or else those that may be meant.
pub(super) fn pick(
    names: &mut dyn Iterator<Item = &Name>,
    wanted: &Name,
) -> Result<usize, Vec<Name>> {
    let mut found = Vec::new();
    let mut index = 0;
    let mut near = Vec::new();
    for (at, name) in names.enumerate() {
        let is_there = wanted.namespace.is_empty() || wanted.namespace == name.namespace;
        if is_there && name.name == wanted.name {
            found.push(name.clone());
            index = at;
        } else if may_be_meant(&name.name, wanted) {
            near.push(name.clone());
        }
    }
    let mut meant = match found.len() {
        0 => near,
        1 => return Ok(index),
        _ => found,
    };
    meant.arrange();
    Err(meant)
}
