//! The host's loop around one session, with the simulated world in place of sockets.

use std::collections::{BTreeMap, BTreeSet};

use headcount_api::ops::{self, Http};
use headcount_api::{Cause, Session, StreamId};
use headcount_core::publish::{Job, Outcome, Reply};
use headcount_core::{Change, Name, Scope, Status, Time};
use headcount_registry::Registry;
use serde_json::json;

use super::World;
use super::dice::Fault;
use super::oracle::Oracle;
use super::server::{Connection, News, Piece};
use crate::{call, configured, replay};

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
    /// The scopes whose next request meets a connection to a server that has gone.
    severed: BTreeSet<Scope>,
    adapter: Box<dyn Registry>,
    pending: Option<Pending>,
    /// What the last read found, and has not been removed since.
    known: BTreeSet<Name>,
    /// Those of them that the registry has lost.
    lost: BTreeSet<Name>,
    /// Whether a write has shown that loss.
    must_read: bool,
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
            "registries": [{"reconcileIntervalMs": world.settings.reconcile_interval, "addresses": world.settings.addresses}],
            "record": true,
        }));
        session.call(ops::Follow::default()).unwrap();
        let mut daemon = Daemon {
            session,
            oracle: Oracle::default(),
            connections: BTreeMap::new(),
            pending: None,
            severed: BTreeSet::new(),
            adapter: world.registry.adapter(world.settings.namespaces),
            known: BTreeSet::new(),
            lost: BTreeSet::new(),
            must_read: false,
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
        self.session
            .call(ops::Standby {
                now: Time(now),
                standby: !leads,
            })
            .unwrap();
        self.oracle.lead(leads);
        if let Some(pending) = &mut self.pending {
            pending.is_outdated = true;
        }
    }

    pub fn status(&mut self) -> Status {
        self.session.call(ops::Status {}).unwrap()
    }

    /// Ends the connections that these scopes have, to a server that is going away.
    pub fn disconnect(&mut self, world: &mut World, is_hit: impl Fn(&Scope) -> bool) {
        let scopes = self.status().watches.into_iter().map(|watch| Scope {
            kind: watch.kind,
            namespace: watch.namespace,
        });
        self.severed.extend(scopes.filter(&is_hit));
        for connection in self
            .connections
            .values_mut()
            .filter(|connection| is_hit(&connection.scope))
        {
            connection.close(world.now, world.dice.random.bool());
            if !connection.is_probe {
                self.severed.remove(&connection.scope);
            }
        }
    }

    pub fn lose_entries(&mut self, lost: &BTreeMap<Name, u32>) {
        self.lost.extend(
            self.known
                .iter()
                .filter(|name| lost.contains_key(name))
                .cloned(),
        );
    }

    /// Ends the process. Its job may still arrive, and its recording must publish what it did.
    pub fn stop(self, world: &mut World) {
        world.orphans.extend(
            self.pending
                .map(|pending| (pending.due, pending.job, self.adapter)),
        );
        if let Some(synced_at) = self.synced_at
            && !self.oracle.has_restored
        {
            let mut replayed = replay(world.settings.rule, &self.recording);
            replayed.retain(|change| change.at.0 <= self.polled_at - synced_at);
            assert_eq!(
                replayed, self.changes,
                "the recording publishes something else"
            );
        }
    }

    /// Lives through one millisecond, and returns the next in which something happens.
    pub fn step(&mut self, world: &mut World) -> u64 {
        self.receive(world);
        if let Some(Pending {
            job, is_outdated, ..
        }) = self.pending.take_if(|pending| pending.due <= world.now)
        {
            let reply = self.perform(&job, world);
            if let (Reply::Found(found), false) = (&reply, is_outdated) {
                self.oracle.hear_registry(found);
            }
            let remarks = self.adapter.take_remarks();
            call(
                &mut self.session,
                json!({"op": "remarked", "now": world.now, "remarks": remarks}),
            );
            self.session
                .call(ops::Replied {
                    now: Time(world.now),
                    registry: 0,
                    reply,
                })
                .unwrap();
        }
        let next = self.poll(world);
        let connections = self
            .connections
            .values()
            .map(|connection| connection.due(&world.cluster));
        connections
            .chain(self.pending.as_ref().map(|pending| pending.due))
            .fold(next, u64::min)
    }

    fn receive(&mut self, world: &mut World) {
        let now = Time(world.now);
        let session = &mut self.session;
        // After a failure or a list the session may drop other requests. The oracle must not hear
        // more of them than it does.
        let mut may_drop = false;
        self.connections.retain(|&stream, connection| {
            while !may_drop && let Some((piece, news)) = connection.poll(world) {
                may_drop = matches!(news, News::Failure | News::ListCompleted);
                if !connection.is_probe {
                    self.oracle.hear(&connection.scope, news);
                }
                match piece {
                    Piece::Head(status) => {
                        call(
                            session,
                            json!({"op": "transport", "stream": stream, "pinged": true}),
                        );
                        session.call(ops::Responded {
                            now,
                            stream,
                            status,
                            content_type: "json".into(),
                        })
                    }
                    Piece::Bytes(bytes) => session.feed(now, stream, &bytes),
                    Piece::End | Piece::Cut => {
                        let cut = headcount_api::Fault {
                            cause: Cause::Unreachable,
                            message: "reset".into(),
                        };
                        session
                            .call(ops::Ended {
                                now,
                                stream,
                                fault: matches!(piece, Piece::Cut).then_some(cut),
                            })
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
        self.polled_at = now;
        if output.synced && self.synced_at.is_none() {
            self.synced_at = Some(now);
        }
        self.recording.extend(output.recording);
        for request in output.http {
            match request {
                Http::Get { stream, path, .. } => {
                    let mut connection = Connection::open(&path, world);
                    if !connection.is_probe && self.severed.remove(&connection.scope) {
                        connection.close(now + 1, false);
                    }
                    self.connections.insert(stream, connection)
                }
                Http::Cancel { stream } => self.connections.remove(&stream),
            };
        }
        for mut change in output.changes {
            assert_eq!(
                change.at.0, now,
                "the session did not ask to be woken for {change:?}"
            );
            let name = Name::new(change.namespace.clone(), change.name.clone());
            match change.published {
                Some(value) => self.published.insert(name, value),
                None => self.published.remove(&name),
            };
            change.at = Time(
                now - self
                    .synced_at
                    .expect("nothing is published before the first sync"),
            );
            self.changes.push(change);
        }
        let lags = Vec::from_iter(
            self.connections
                .values()
                .map(|open| (open.scope.clone(), open.lag(world))),
        );
        let status = self.status();
        let expected = self.oracle.step(now, &world.settings, status, &lags);
        assert_eq!(
            self.published, expected,
            "at {now}, the debounce rule is broken"
        );
        for ops::RegistryJob { job, .. } in output.jobs {
            assert!(
                self.pending.is_none(),
                "at {now}, the registry gets a second job"
            );
            if let Job::Write(writes) = &job {
                assert!(
                    !self.must_read,
                    "at {now}, a registry that came back empty is not read at once"
                );
                for write in writes.iter() {
                    self.oracle.check_write(now, &world.settings, write);
                }
            }
            if world.dice.strikes(Fault::LostJob) {
                continue;
            }
            let longest = if world.dice.strikes(Fault::SlowReply) {
                10_000
            } else {
                20
            };
            self.pending = Some(Pending {
                job,
                due: now + world.dice.random.u64(1..longest),
                is_outdated: false,
            });
        }
        output.next.expect("a watch always has a deadline").0
    }

    fn perform(&mut self, job: &Job, world: &mut World) -> Reply {
        // Someone else may have put an entry back since.
        let held = world.registry.counts();
        self.lost.retain(|name| !held.contains_key(name));
        let reply = world
            .registry
            .serve(&mut *self.adapter, job, &mut world.dice);
        match (job, &reply) {
            (_, Reply::Found(found)) => {
                self.known = found.iter().map(|found| found.service.clone()).collect();
                self.lost.clear();
                self.must_read = false;
            }
            (Job::Write(writes), Reply::Outcomes(outcomes)) => {
                for (write, outcome) in writes.iter().zip(outcomes) {
                    self.must_read |=
                        *outcome == Outcome::Written && self.lost.contains(&write.service);
                    if write.entry.is_none() {
                        self.known.remove(&write.service);
                    }
                }
            }
            _ => {}
        }
        reply
    }
}
