//! Joins the view to the outboxes: what each registry should hold, and what it held before we started.

use std::mem::take;

use crate::answer::AddressRole;
use crate::count::{Backend, Backends};
use crate::discovery::Roster;
use crate::object::{Protocol, ServiceType};
use crate::order::{Order, map_of};
use crate::publish::{
    Addresses, Entry, Evidence, Job, Outbox, Policy, Receipt, Remarks, Reply, Socket, Wanted,
};
use crate::store::ServiceRow;
use crate::{Engine, Kind, Name, Str, Time};

impl Engine {
    /// Gives a registry an outbox, and returns its number.
    pub fn add_registry(&mut self, policy: Policy) -> usize {
        self.outboxes.all.push(Outbox::new(policy));
        self.outboxes.all.len() - 1
    }

    /// A standby counts and steadies, and writes nothing. On taking over, it starts from what the registries hold.
    pub fn set_standby(&mut self, now: Time, standby: bool) {
        self.advance(now);
        if std::mem::replace(&mut self.outboxes.is_standby, standby) != standby {
            self.outboxes.all.iter_mut().for_each(Outbox::start_over);
        }
    }

    /// The next job of each registry that has none, with the registry's number. Call it after
    /// [`handle_timeout`](Self::handle_timeout).
    pub fn poll_jobs(&mut self) -> Vec<(usize, Job)> {
        if self.outboxes.is_standby || !self.is_synced() {
            return Vec::new();
        }
        let mut outboxes = take(&mut self.outboxes.all);
        let mut notices = take(&mut self.notices);
        let mut jobs = Vec::new();
        for (number, outbox) in outboxes.iter_mut().enumerate() {
            // Not before a host asks for jobs: until then it may still be setting up, on a clock that has not started.
            if outbox.took_over.is_none() && self.has_current_namespace() {
                outbox.took_over = Some(self.now);
            }
            if let Some(job) = outbox.poll_job(
                self.now,
                |name, policy| self.wanted(name, policy),
                &mut notices,
            ) {
                jobs.push((number, job));
            }
        }
        self.outboxes.all = outboxes;
        self.notices = notices;
        jobs
    }

    fn has_current_namespace(&self) -> bool {
        !self.scopes.is_frozen(None)
            || self
                .config
                .namespaces
                .iter()
                .any(|name| !self.scopes.is_frozen(Some(name)))
    }

    /// Takes what a registry learned during its job, before the [reply](Self::handle_reply).
    pub fn handle_remarks(&mut self, now: Time, registry: usize, remarks: Remarks) {
        self.advance(now);
        if let Some(outbox) = self.outboxes.all.get_mut(registry) {
            outbox.handle_remarks(self.now, remarks, &mut self.notices);
        }
    }

    /// Takes a registry's answer to its job. Call [`handle_timeout`](Self::handle_timeout) afterwards.
    pub fn handle_reply(&mut self, now: Time, registry: usize, reply: Reply) {
        self.advance(now);
        if let Some(outbox) = self.outboxes.all.get_mut(registry) {
            outbox.handle_reply(self.now, reply, &mut self.notices);
        }
    }

    /// Takes the counts that registries have taken, the newest for each registry and Service.
    pub fn poll_receipts(&mut self) -> Vec<Receipt> {
        self.outboxes
            .all
            .iter_mut()
            .flat_map(Outbox::take_receipts)
            .collect()
    }

    /// Compares what was read with a settled view.
    pub(super) fn reconcile_when_ready(&mut self) {
        let has_thawed = take(&mut self.tracker.has_thawed);
        for number in 0..self.outboxes.all.len() {
            let outbox = &mut self.outboxes.all[number];
            if has_thawed && outbox.reconciled {
                self.restore_counts(number, self.now);
            }
            let outbox = &mut self.outboxes.all[number];
            let Some(mut found) = outbox.take_found() else {
                continue;
            };
            found.retain(|found| self.config.covers(&found.service.namespace));
            if !outbox.reconciled {
                outbox.unrestored.extend(
                    found
                        .iter()
                        .filter_map(|found| Some((found.service.clone(), found.count?))),
                );
                let took_over = *outbox.took_over.get_or_insert(self.now);
                self.restore_counts(number, took_over);
            }
            let published = &self.tracker.publications;
            let cluster = Evidence {
                standing: &|namespace| self.scopes.standing(namespace),
                is_published: &|name| published.contains_key(name),
            };
            self.outboxes.all[number].reconcile(
                self.now,
                published.keys(),
                &found,
                &cluster,
                &mut self.notices,
            );
        }
    }

    /// Takes up the counts that a registry held in the namespaces that are current.
    fn restore_counts(&mut self, registry: usize, ended: Time) {
        let unrestored = &mut self.outboxes.all[registry].unrestored;
        let counts: Vec<_> = unrestored
            .extract_if(.., |name, _| !self.scopes.is_frozen(Some(&name.namespace)))
            .collect();
        for (name, count) in counts {
            self.restore(&name, count, ended);
        }
    }

    fn restore(&mut self, name: &Name, count: u32, ended: Time) {
        if let Some(mut publication) = self.unpublish(name) {
            let was = publication.steady.published();
            publication
                .steady
                .restore(self.now, count, ended, publication.rule);
            self.publish(name.clone(), Some(was), Some(publication));
        }
    }

    fn wanted(&self, name: &Name, policy: &Policy) -> Wanted {
        if self.scopes.is_frozen(Some(&name.namespace)) {
            return Wanted::Later;
        }
        // A pending Service is queued again when it settles, and an unreadable one when it is read or deleted.
        if self.tracker.is_pending(name) {
            return Wanted::Undecided;
        }
        let Some((publication, service)) = self
            .tracker
            .publications
            .get(name)
            .zip(self.store.services.get(name))
        else {
            let unreadable = [
                (Kind::Service, name.clone()),
                (Kind::Namespace, Name::new("", name.namespace.clone())),
            ];
            let is_unknown = unreadable
                .iter()
                .any(|object| self.unreadable.contains_key(object));
            return if is_unknown || !self.config.covers(&name.namespace) {
                Wanted::Undecided
            } else {
                Wanted::Absent
            };
        };
        let annotations = service
            .annotations
            .iter()
            .filter(|(key, _)| self.config.service_annotations.allows(key));
        let mut endpoints = match policy.addresses {
            Addresses::External => external_sockets(service),
            Addresses::Pods => self.backend_sockets(service),
            Addresses::None | Addresses::Dns => Vec::new(),
        };
        endpoints.order();
        endpoints.dedup();
        let is_dns = policy.addresses == Addresses::Dns;
        let has_hosts = is_dns && service.service_type != ServiceType::ExternalName;
        Wanted::Entry(Entry {
            uid: service.uid.to_string().into(),
            count: self
                .config
                .cnwan
                .is_none_or(|cnwan| cnwan.counts(service))
                .then(|| publication.steady.published()),
            metadata: map_of(annotations.cloned().chain(policy.metadata.clone())),
            endpoints,
            hosts: if has_hosts {
                Roster::new(&self.store, service).hosts()
            } else {
                Vec::new()
            },
            alias: is_dns.then(|| service.alias()).flatten(),
        })
    }

    fn backend_sockets(&self, service: &ServiceRow) -> Vec<Socket> {
        let backends = Backends::new(&self.store.slices.of(&service.name));
        let mut sockets = Vec::new();
        for listing in backends
            .iter()
            .filter(|backend| backend.takes_traffic(service))
            .flat_map(Backend::current)
        {
            let Some(address) = listing.endpoint.ip else {
                continue;
            };
            let socket = |port, protocol, port_name| Socket {
                address,
                port,
                protocol,
                port_name,
            };
            let ports = service
                .ports
                .iter()
                .filter_map(|port| listing.slice.port_for(port));
            sockets
                .extend(ports.map(|port| socket(port.number, port.protocol, port.name.to_str())));
            sockets.extend(
                service
                    .ports
                    .is_empty()
                    .then(|| socket(0, Protocol::Tcp, Str::default())),
            );
        }
        sockets
    }
}

fn external_sockets(service: &ServiceRow) -> Vec<Socket> {
    let addresses = service
        .addresses
        .iter()
        .filter(|(role, _)| *role != AddressRole::Cluster);
    let sockets = addresses.flat_map(|&(_, address)| {
        let ports = service.ports.iter();
        ports.map(move |port| Socket {
            address,
            port: port.number,
            protocol: port.protocol,
            port_name: port.name.to_str(),
        })
    });
    sockets.collect()
}
