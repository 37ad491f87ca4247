//! The truth: a few objects that keep changing, and their history.

use std::collections::{BTreeMap, BTreeSet};

use headcount_core::{Kind, Name, Str};

use super::dice::{Dice, Fault};
use crate::objects::{address, name};
use crate::properties::pick;

/// Another owner holds the first name in the registry.
pub const SERVICES: [&str; 5] = [
    "shop/taken",
    "shop/web",
    "shop/web-admin",
    "shop/db",
    "lab/web",
];

#[derive(Clone)]
pub enum State {
    Service {
        uid: usize,
        window: Option<u64>,
        publish: bool,
    },
    /// Each backend's number, and whether it is ready.
    Slice {
        service: Str,
        backends: Vec<(u32, bool)>,
    },
    Pod,
}

pub type Key = (Kind, Name);

/// An object as the server has it.
#[derive(Clone)]
pub struct Stored {
    pub state: State,
    pub is_readable: bool,
}

#[derive(Default)]
pub struct Cluster {
    pub objects: BTreeMap<Key, Stored>,
    /// Version `n` is the cluster after `n` of these, each with whether it is a deletion.
    pub history: Vec<(Key, Stored, bool)>,
    /// No watch can go on from a version before this one.
    pub compacted: usize,
    /// When each version was first seen by the world.
    pub times: Vec<u64>,
    /// Tells it from the clusters that had its address before.
    pub incarnation: usize,
}

/// Services that never change: few in each namespace, and together enough for the guard against
/// mass deletion.
pub fn steady_services() -> impl Iterator<Item = Name> {
    ["shop", "lab"]
        .into_iter()
        .flat_map(|namespace| (0..7).map(move |n| Name::new(namespace, format!("steady{n}"))))
}

impl Cluster {
    pub fn add_steady_services(&mut self) {
        for name in steady_services() {
            let state = State::Service {
                uid: self.new_uid(),
                window: None,
                publish: true,
            };
            self.put(
                (Kind::Service, name),
                Stored {
                    state,
                    is_readable: true,
                },
            );
        }
    }

    /// The cluster that has this one's first versions, and then a history of its own that runs a
    /// little further.
    pub fn diverge(&self, shared: usize, has_steady_services: bool, dice: &mut Dice) -> Cluster {
        let mut next = Cluster {
            incarnation: self.incarnation + 1,
            ..Cluster::default()
        };
        for (key, stored, is_deletion) in self.history[..shared].iter().cloned() {
            next.put(key.clone(), stored);
            if is_deletion {
                next.objects.remove(&key);
                next.history.last_mut().unwrap().2 = true;
            }
        }
        if has_steady_services {
            next.add_steady_services();
        }
        while next.history.len() <= self.history.len() {
            next.churn(dice);
        }
        next
    }

    /// Changes one object.
    pub fn churn(&mut self, dice: &mut Dice) {
        let service = name(pick(&mut dice.random, &SERVICES));
        let kind = [[Kind::Service, Kind::Pod], [Kind::EndpointSlice; 2]]
            [usize::from(dice.random.u8(..3) > 0)];
        let kind = pick(&mut dice.random, &kind);
        let suffix = if kind == Kind::Service {
            ""
        } else {
            pick(&mut dice.random, &["-a", "-b"])
        };
        let key = (
            kind,
            Name::new(
                service.namespace.clone(),
                format!("{}{suffix}", service.name),
            ),
        );
        if dice.random.u8(..6) == 0 {
            return self
                .history
                .extend(self.objects.remove(&key).map(|last| (key, last, true)));
        }
        let state = match (kind, self.objects.get(&key).map(|stored| &stored.state)) {
            (_, Some(&State::Service { uid, window, .. })) if !dice.strikes(Fault::Recreation) => {
                State::Service {
                    uid,
                    window,
                    publish: dice.random.u8(..5) > 0,
                }
            }
            (Kind::Service, _) => {
                let window = pick(&mut dice.random, &[None, None, Some(2_000)]);
                State::Service {
                    uid: self.new_uid(),
                    window,
                    publish: true,
                }
            }
            (Kind::EndpointSlice, _) => State::Slice {
                service: if dice.random.u8(..10) == 0 {
                    "web".into()
                } else {
                    service.name
                },
                backends: (0..dice.random.u8(..6))
                    .map(|_| (dice.random.u32(..9), dice.random.u8(..4) > 0))
                    .collect(),
            },
            _ => State::Pod,
        };
        self.put(
            key,
            Stored {
                state,
                is_readable: !dice.strikes(Fault::Undecodable),
            },
        );
    }

    /// Makes every object readable.
    pub fn repair(&mut self) {
        for (key, stored) in self
            .objects
            .clone()
            .into_iter()
            .filter(|(_, stored)| !stored.is_readable)
        {
            self.put(
                key,
                Stored {
                    is_readable: true,
                    ..stored
                },
            );
        }
    }

    fn new_uid(&self) -> usize {
        self.incarnation * 1_000_000 + self.history.len()
    }

    fn put(&mut self, key: Key, stored: Stored) {
        self.objects.insert(key.clone(), stored.clone());
        self.history.push((key, stored, false));
    }

    pub fn states(&self) -> BTreeMap<Key, State> {
        self.objects
            .iter()
            .map(|(key, stored)| (key.clone(), stored.state.clone()))
            .collect()
    }
}

impl Stored {
    /// An unreadable Service fails in the decoder, and an unreadable slice or pod in the engine.
    pub fn json(&self, Name { namespace, name }: &Name, version: usize) -> String {
        let ip = |number| {
            if self.is_readable {
                address(number)
            } else {
                "nowhere".to_owned()
            }
        };
        let (metadata, body) = match &self.state {
            State::Service {
                uid,
                window,
                publish,
            } => {
                let window = window
                    .map(|window| format!(r#","headcount.dev/window":"{window}ms""#))
                    .unwrap_or_default();
                let port = if self.is_readable { "80" } else { "true" };
                (
                    format!(
                        r#""uid":"u{uid}","annotations":{{"headcount.dev/publish":"{publish}"{window}}}"#
                    ),
                    format!(r#""spec":{{"ports":[{{"port":{port}}}]}}"#),
                )
            }
            State::Slice { service, backends } => {
                let endpoint = |&(number, ready): &(u32, bool)| {
                    format!(
                        r#"{{"addresses":["{}"],"conditions":{{"ready":{ready}}}}}"#,
                        ip(number)
                    )
                };
                let endpoints =
                    Vec::from_iter(backends.iter().chain(&[(9, false)]).map(endpoint)).join(",");
                (
                    format!(r#""labels":{{"kubernetes.io/service-name":"{service}"}}"#),
                    format!(
                        r#""addressType":"IPv4","ports":[{{"port":80}}],"endpoints":[{endpoints}]"#
                    ),
                )
            }
            State::Pod => (
                r#""labels":{}"#.to_owned(),
                format!(r#""status":{{"podIP":"{}"}}"#, ip(version as u32)),
            ),
        };
        let identity =
            format!(r#""namespace":"{namespace}","name":"{name}","resourceVersion":"{version}""#);
        format!(r#"{{"metadata":{{{identity},{metadata}}},{body}}}"#)
    }
}

/// A Service that belongs in a registry.
pub struct Publishable {
    pub uid: usize,
    pub window: Option<u64>,
    pub ready: u32,
}

pub fn publishable(objects: &BTreeMap<Key, State>) -> BTreeMap<Name, Publishable> {
    let ready = |name: &Name| {
        let listings = objects.iter().flat_map(|((_, slice), state)| match state {
            State::Slice { service, backends }
                if *service == name.name && slice.namespace == name.namespace =>
            {
                &backends[..]
            }
            _ => &[],
        });
        BTreeSet::from_iter(listings.filter(|(_, ready)| *ready)).len() as u32
    };
    let services = objects
        .iter()
        .filter_map(|((_, name), state)| match *state {
            State::Service {
                uid,
                window,
                publish: true,
            } => Some((
                name.clone(),
                Publishable {
                    uid,
                    window,
                    ready: ready(name),
                },
            )),
            _ => None,
        });
    services.collect()
}
