//! The host's loop around one session, with the simulated world in place of sockets.

use std::collections::BTreeMap;

use headcount_api::ops::{self, Http};
use headcount_api::{Cause, Session, StreamId};
use headcount_core::publish::{Entry, Job, Outcome, Reply, Write};
use headcount_core::{Change, Name, Time};
use serde_json::json;

use super::World;
use super::dice::Fault;
use super::oracle::Oracle;
use super::server::{Connection, Piece};
use crate::{configured, replay};

struct Pending {
    job: Job,
    due: u64,
    /// Whether the leader has changed since it was given.
    is_outdated: bool,
}

pub struct Daemon {
    session: Session,
    oracle: Oracle,
    connections: BTreeMap<StreamId, Connection>,
    pending: Option<Pending>,
    /// Like the real adapters, this one sends only what differs from what it remembers.
    remembered: BTreeMap<Name, Entry>,
    published: BTreeMap<Name, u32>,
    /// Timed from the first sync, as in a recording.
    changes: Vec<Change>,
    recording: Vec<String>,
    synced_at: Option<u64>,
    polled_at: u64,
}

impl Daemon {
    pub fn start(world: &mut World, leads: bool) -> Self {
        let mut session = configured(json!({
            "seed": world.dice.random.u32(..),
            "namespaces": world.settings.namespaces,
            "debounce": world.settings.rule,
            "registries": [{"reconcileIntervalMs": world.settings.reconcile_interval}],
            "record": true,
        }));
        session.call(ops::Follow::default()).unwrap();
        let mut daemon = Daemon {
            session,
            oracle: Oracle::default(),
            connections: BTreeMap::new(),
            pending: None,
            remembered: BTreeMap::new(),
            published: BTreeMap::new(),
            changes: Vec::new(),
            recording: Vec::new(),
            synced_at: None,
            polled_at: world.now,
        };
        daemon.lead(world.now, leads);
        daemon
    }

    pub fn lead(&mut self, now: u64, leads: bool) {
        self.session.call(ops::Standby { now: Time(now), standby: !leads }).unwrap();
        self.oracle.lead(leads);
        self.pending.iter_mut().for_each(|pending| pending.is_outdated = true);
    }

    /// Ends the process. Its job may still arrive, and its recording must publish what it did.
    pub fn stop(self, world: &mut World) {
        world.orphans.extend(self.pending.map(|pending| (pending.due, pending.job)));
        if let Some(synced_at) = self.synced_at.filter(|_| !self.oracle.has_restored) {
            let mut replayed = replay(world.settings.rule, &self.recording);
            replayed.retain(|change| change.at.0 <= self.polled_at - synced_at);
            assert_eq!(replayed, self.changes, "the recording publishes something else");
        }
    }

    /// Lives through one millisecond, and returns the next in which something happens.
    pub fn step(&mut self, world: &mut World) -> u64 {
        self.receive(world);
        if let Some(Pending { job, is_outdated, .. }) = self.pending.take_if(|pending| pending.due <= world.now) {
            let reply = self.perform(&job, world);
            if let (Reply::Found(found), false) = (&reply, is_outdated) {
                self.oracle.hear_registry(found);
            }
            self.session.call(ops::Replied { now: Time(world.now), registry: 0, reply }).unwrap();
        }
        let next = self.poll(world);
        let connections = self.connections.values().map(|connection| connection.due(&world.cluster));
        connections.chain(self.pending.as_ref().map(|pending| pending.due)).fold(next, u64::min)
    }

    fn receive(&mut self, world: &mut World) {
        let (now, session) = (Time(world.now), &mut self.session);
        self.connections.retain(|&stream, connection| {
            while let Some((piece, news)) = connection.poll(world) {
                self.oracle.hear(now.0, &connection.scope, news);
                match piece {
                    Piece::Head(status) => {
                        session.call(ops::Responded { now, stream, status, content_type: "json".into() })
                    }
                    Piece::Bytes(bytes) => session.feed(now, stream, &bytes),
                    Piece::End | Piece::Cut => {
                        let cut = headcount_api::Fault { cause: Cause::Unreachable, message: "reset".into() };
                        session
                            .call(ops::Ended { now, stream, fault: matches!(piece, Piece::Cut).then_some(cut) })
                            .unwrap();
                        return false;
                    }
                }
                .unwrap();
            }
            true
        });
    }

    fn poll(&mut self, world: &mut World) -> u64 {
        let now = world.now;
        let output = self.session.call(ops::Poll { now: Time(now) }).unwrap();
        (self.polled_at, self.synced_at) = (now, self.synced_at.or(output.synced.then_some(now)));
        self.recording.extend(output.recording);
        for request in output.http {
            match request {
                Http::Get { stream, path, .. } => self.connections.insert(stream, Connection::open(&path, world)),
                Http::Cancel { stream } => self.connections.remove(&stream),
            };
        }
        for mut change in output.changes {
            assert_eq!(change.at.0, now, "the session did not ask to be woken for {change:?}");
            let name = Name::new(change.namespace.clone(), change.name.clone());
            match change.published {
                Some(value) => self.published.insert(name, value),
                None => self.published.remove(&name),
            };
            change.at = Time(now - self.synced_at.expect("nothing is published before the first sync"));
            self.changes.push(change);
        }
        let expected = self.oracle.step(now, &world.settings, self.session.call(ops::Status {}).unwrap());
        assert_eq!(self.published, expected, "at {now}, the debounce rule is broken");
        for ops::RegistryJob { job, .. } in output.jobs {
            assert!(self.pending.is_none(), "at {now}, the registry gets a second job");
            if let Job::Write(writes) = &job {
                writes.iter().for_each(|write| self.oracle.check_write(now, &world.settings, write));
            }
            let longest = if world.dice.strikes(Fault::SlowReply) { 10_000 } else { 20 };
            self.pending = Some(Pending { job, due: now + world.dice.random.u64(1..longest), is_outdated: false });
        }
        output.next.expect("a watch always has a deadline").0
    }

    fn perform(&mut self, job: &Job, world: &mut World) -> Reply {
        if world.dice.strikes(Fault::FailedJob) {
            return Reply::Failed("unreachable".into());
        }
        if world.dice.strikes(Fault::LostReply) {
            world.registry.serve(job);
            return Reply::Failed("timed out".into());
        }
        let Job::Write(writes) = job else {
            self.remembered.clone_from(&world.registry.entries);
            return world.registry.serve(job);
        };
        Reply::Outcomes(writes.iter().map(|write| self.write(write, world)).collect())
    }

    fn write(&mut self, write: &Write, world: &mut World) -> Outcome {
        if self.remembered.get(&write.service) == write.entry.as_ref() {
            return Outcome::Unchanged;
        }
        if world.dice.strikes(Fault::FailedWrite) {
            return Outcome::Failed("busy".into());
        }
        let outcome = world.registry.write(write);
        self.remembered.remove(&write.service);
        self.remembered.extend(world.registry.entries.get(&write.service).map(|e| (write.service.clone(), e.clone())));
        outcome
    }
}
