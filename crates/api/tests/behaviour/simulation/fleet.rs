//! A reader of the fleet, while daemons scale, drain, die and write rubbish, and the store is lost,
//! listed in part, and emptied. The daemons are models that write keys.

use std::collections::BTreeMap;

use fastrand::Rng;
use headcount_api::fleet::handle_put;
use headcount_core::fleet::{Fleet, FleetService, Key};
use headcount_core::{Name, Time};
use serde_json::json;

const GRACE: u64 = 60_000;
const OWNERS: [&str; 3] = ["east", "west", "far/north"];
const SERVICES: [&str; 2] = ["api", "web"];

struct World {
    random: Rng,
    now: Time,
    store: BTreeMap<String, String>,
    /// The weight in each record of the store that can be read.
    weights: BTreeMap<(&'static str, &'static str), f64>,
    reader: Fleet,
    is_connected: bool,
    /// For how long the connected reader has known each owner to be silent.
    silences: BTreeMap<&'static str, u64>,
    /// The owners that it has heard within the grace, and has had a record of ever since.
    in_grace: Vec<&'static str>,
}

fn name(service: &str) -> Name {
    Name::new("shop", service)
}

fn record_key(owner: &str, service: &str) -> String {
    Key::Record(owner.into(), name(service)).to_string()
}

fn heartbeat_key(owner: &str) -> String {
    Key::Heartbeat(owner.into()).to_string()
}

fn weight_of(service: &Option<FleetService>, owner: &str) -> Option<f64> {
    let mut clusters = service.iter().flat_map(|it| &it.clusters);
    clusters.find(|it| it.owner == owner).map(|it| it.weight)
}

impl World {
    fn put(&mut self, key: String, value: String) {
        if self.is_connected {
            handle_put(&mut self.reader, self.now, &key, value.as_bytes());
        }
        self.store.insert(key, value);
    }

    fn delete(&mut self, key: &str) {
        if self.store.remove(key).is_some() && self.is_connected {
            self.reader.handle_deleted(self.now, key);
        }
    }

    fn beats(&self, owner: &str) -> bool {
        self.store.contains_key(&heartbeat_key(owner))
    }

    fn answers(&self) -> [Option<FleetService>; 2] {
        SERVICES.map(|service| self.reader.service(self.now, &name(service)))
    }

    fn list(&mut self, most: usize) {
        self.reader.handle_list_started(self.now);
        for (key, value) in self.store.iter().take(most) {
            handle_put(&mut self.reader, self.now, key, value.as_bytes());
        }
        self.is_connected = most >= self.store.len();
        if self.is_connected {
            self.reader.handle_list_completed(self.now);
            self.check_sweep();
        }
    }

    fn check_sweep(&self) {
        for (service, answer) in SERVICES.into_iter().zip(self.answers()) {
            for &(owner, _) in self.weights.keys() {
                let is_stored = self.store.contains_key(&record_key(owner, service));
                assert!(
                    is_stored || weight_of(&answer, owner).is_none(),
                    "{owner} deleted {service}"
                );
            }
        }
    }

    fn pass_time(&mut self) {
        let before = self.answers();
        let elapsed = self
            .random
            .choice([1, GRACE / 2, GRACE - 1, GRACE])
            .unwrap();
        self.now = self.now + elapsed;
        if !self.is_connected {
            assert_eq!(
                self.answers(),
                before,
                "without the store, the weights stand"
            );
            return;
        }
        if !OWNERS.iter().any(|owner| self.beats(owner)) {
            assert_eq!(
                self.answers(),
                before,
                "with every owner silent, the weights stand"
            );
        }
        for silence in self.silences.values_mut() {
            *silence += elapsed;
        }
    }

    fn empty_the_store(&mut self) {
        let is_served = |it: &Option<FleetService>| {
            it.iter()
                .flat_map(|it| &it.clusters)
                .any(|it| it.weight > 0.0)
        };
        let before = self.answers().each_ref().map(is_served);
        self.reader.handle_lost(self.now);
        self.store.clear();
        self.weights.clear();
        self.list(0);
        for (was_served, after) in before.into_iter().zip(self.answers()) {
            assert!(
                is_served(&after) || !was_served,
                "an emptied store takes no traffic away"
            );
        }
    }

    fn step(&mut self) {
        let owner = self.random.choice(OWNERS).unwrap();
        let service = self.random.choice(SERVICES).unwrap();
        let key = record_key(owner, service);
        match self.random.u8(..40) {
            0..10 => {
                let count = self.random.choice([0, 1, 10, 30]).unwrap();
                let weight = self.random.choice([0.0, 0.5, 1.0, 1.0]).unwrap();
                self.weights
                    .insert((owner, service), f64::from(count) * weight);
                // To write a first record is to be heard.
                if self.is_connected && !self.reader.owners().iter().any(|it| it.owner == owner) {
                    self.silences.remove(owner);
                }
                self.put(
                    key,
                    json!({"version": 1, "count": count, "weight": weight}).to_string(),
                );
            }
            10 => {
                self.weights.remove(&(owner, service));
                self.delete(&key);
            }
            11 => {
                let rubbish = self
                    .random
                    .choice(["{", r#"{"version": 2, "count": 7}"#])
                    .unwrap();
                let before = self.answers();
                self.weights.remove(&(owner, service));
                self.put(key, rubbish.into());
                assert_eq!(
                    self.answers(),
                    before,
                    "a record that cannot be read is skipped"
                );
            }
            12..18 => {
                let stale = self.random.bool();
                self.put(
                    heartbeat_key(owner),
                    json!({"version": 1, "stale": stale}).to_string(),
                );
            }
            18..22 => self.delete(&heartbeat_key(owner)),
            22..24 => {
                self.reader.handle_lost(self.now);
                self.is_connected = false;
            }
            24 => self.list(2),
            25..29 => self.list(usize::MAX),
            29 if self.random.u8(..4) == 0 => self.empty_the_store(),
            _ => self.pass_time(),
        }
    }

    fn check(&mut self) {
        for owner in OWNERS {
            if self.beats(owner) {
                self.silences.remove(owner);
            } else {
                self.silences.entry(owner).or_insert(0);
            }
            let has_record = self.weights.keys().any(|(its, _)| *its == owner);
            let is_recent =
                self.in_grace.contains(&owner) && self.silences.get(owner) < Some(&GRACE);
            self.in_grace.retain(|other| *other != owner);
            if has_record && (self.beats(owner) || is_recent) {
                self.in_grace.push(owner);
            }
        }
        for (service, answer) in SERVICES.into_iter().zip(self.answers()) {
            let stored = |owner| self.weights.get(&(owner, service)).copied();
            let can_serve = |owner| stored(owner).is_some_and(|weight| weight > 0.0);
            let is_heard = OWNERS.into_iter().any(|it| self.beats(it) && can_serve(it));
            let shares: f64 = answer
                .iter()
                .flat_map(|it| &it.clusters)
                .map(|it| it.share)
                .sum();
            if OWNERS.into_iter().any(can_serve) {
                assert!(
                    (shares - 1.0).abs() < 1e-9,
                    "all traffic goes somewhere: {answer:?}"
                );
            }
            for owner in OWNERS {
                let given = weight_of(&answer, owner);
                match (stored(owner), self.silences.get(owner)) {
                    (Some(weight), None) => assert_eq!(given, Some(weight), "{owner} is heard"),
                    (Some(_), Some(GRACE..)) if is_heard => {
                        assert_eq!(given, Some(0.0), "{owner}'s grace is over");
                    }
                    (Some(weight), Some(_)) if self.in_grace.contains(&owner) => {
                        assert_eq!(given, Some(weight), "{owner} is within its grace");
                    }
                    _ => {}
                }
            }
        }
    }
}

pub fn simulate(seed: u64) {
    let mut world = World {
        random: Rng::with_seed(seed),
        now: Time(0),
        store: BTreeMap::new(),
        weights: BTreeMap::new(),
        reader: Fleet::new(Some(GRACE)),
        is_connected: false,
        silences: BTreeMap::new(),
        in_grace: Vec::new(),
    };
    for _ in 0..300 {
        world.step();
        if world.is_connected {
            world.check();
        } else {
            // Part of a list may show the reader a heartbeat that is gone again by the next, or not.
            for owner in OWNERS {
                if world.beats(owner) && world.silences.remove(owner).is_some() {
                    world.in_grace.retain(|other| *other != owner);
                }
            }
        }
    }
}
