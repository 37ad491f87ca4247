//! Whole sessions against a simulated API server and registry, under seeded faults.
//!
//! A run is a storm and then a calm. At every step the [`oracle`] checks what each daemon publishes
//! and writes. After the calm, the registry must equal the cluster and then stay as it is.

mod cluster;
mod daemon;
mod dice;
mod fleet;
mod oracle;
mod registry;
mod server;

use std::collections::BTreeMap;
use std::panic::catch_unwind;

use headcount_core::publish::Job;
use headcount_core::{Debounce, Kind, Name};
use headcount_registry::Registry;

use self::cluster::{Cluster, SERVICES, publishable, steady_services};
use self::daemon::Daemon;
use self::dice::{Dice, Fault};
use self::registry::Store;
use crate::objects::name;
use crate::properties::pick;

const STORM: u64 = 40_000;
/// Long enough for the longest pause after a slow read of the registry or for a lost job's
/// deadline, and then for every window to end.
const CALM: u64 = 150_000;
/// Enough entries from another cluster to set off the guard against mass deletion.
const MANY_GHOSTS: usize = 14;

struct Settings {
    rule: Debounce,
    namespaces: &'static [&'static str],
    reconcile_interval: u64,
    /// How many entries of this owner the registry starts with, for Services that the cluster never
    /// has.
    ghosts: usize,
    /// Whether the cluster and the registry start with the [`steady_services`].
    has_steady_services: bool,
    addresses: &'static str,
}

impl Settings {
    fn covers(&self, service: &Name) -> bool {
        self.namespaces.is_empty() || self.namespaces.contains(&service.namespace.as_str())
    }
}

/// Everything outside the daemons.
struct World {
    now: u64,
    settings: Settings,
    dice: Dice,
    cluster: Cluster,
    /// The kinds that may not be read in `lab`.
    forbidden: &'static [Kind],
    registry: Store,
    /// The jobs of crashed daemons, and when each reaches the registry.
    orphans: Vec<(u64, Job, Box<dyn Registry>)>,
}

impl World {
    fn new(seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let random = &mut dice.random;
        let ghosts = pick(random, &[0, 3, MANY_GHOSTS]);
        let settings = Settings {
            rule: Debounce {
                window_ms: pick(random, &[0, 700, 4_000, 9_000]),
                min_interval_ms: pick(random, &[0, 100, 1_000]),
                hold_zero: random.u8(..4) == 0,
            },
            namespaces: pick::<&[&str]>(
                random,
                &[&[], &["shop"], &["lab", "shop"], &["lab", "shop"]],
            ),
            reconcile_interval: random.u64(3_000..10_000),
            ghosts,
            has_steady_services: ghosts < MANY_GHOSTS && random.bool(),
            addresses: pick(random, &["none", "pods"]),
        };
        let registry = Store::default();
        registry
            .memory
            .put(&name(SERVICES[0]), &[("owner", "them")]);
        for number in 0..settings.ghosts {
            registry.seed(&name(&format!("ghost{number}")), 1);
        }
        if random.bool() {
            for service in SERVICES[1..].iter() {
                registry.seed(&name(service), random.u32(..8));
            }
        }
        let mut cluster = Cluster::default();
        if settings.has_steady_services {
            for service in steady_services() {
                registry.seed(&service, 0);
            }
            cluster.add_steady_services();
        }
        for _ in 0..30 {
            cluster.churn(&mut dice);
        }
        World {
            now: 0,
            settings,
            dice,
            cluster,
            forbidden: &[],
            registry,
            orphans: Vec::new(),
        }
    }

    fn storm(&mut self, daemons: &mut [Daemon], leader: &mut usize) {
        for _ in 0..self.dice.random.u8(..4) {
            self.cluster.churn(&mut self.dice);
        }
        let is_swap = self.dice.strikes(Fault::Swap);
        if is_swap || self.dice.strikes(Fault::Restore) {
            // A snapshot has all of the steady Services or none.
            let shared = if is_swap {
                0
            } else {
                let length = self.cluster.history.len();
                self.dice.random.usize(20..length.max(21)).min(length)
            };
            let is_back = is_swap && self.settings.has_steady_services && self.dice.random.bool();
            self.cluster = self.cluster.diverge(shared, is_back, &mut self.dice);
            for daemon in daemons.iter_mut() {
                daemon.disconnect(self, |_| true);
            }
        }
        if self.settings.namespaces.len() > 1 && self.dice.strikes(Fault::Forbidden) {
            self.forbidden =
                pick::<&[Kind]>(&mut self.dice.random, &[&[], &[Kind::Pod], Kind::ALL]);
            for daemon in daemons.iter_mut() {
                daemon.disconnect(self, |scope| scope.namespace.as_deref() == Some("lab"));
            }
        }
        if self.dice.strikes(Fault::Tampering) {
            let service = name(pick(&mut self.dice.random, &SERVICES[1..]));
            if self.settings.covers(&service) {
                self.registry.seed(&service, self.dice.random.u32(..8));
            }
        }
        if self.dice.strikes(Fault::Emptied) {
            for daemon in daemons.iter_mut() {
                daemon.lose_entries(&self.registry.counts());
            }
            self.registry.memory.empty();
            self.registry
                .memory
                .put(&name(SERVICES[0]), &[("owner", "them")]);
        }
        if self.dice.strikes(Fault::Crash) {
            let victim = self.dice.random.usize(..daemons.len());
            let restarted = Daemon::start(self, victim == *leader);
            std::mem::replace(&mut daemons[victim], restarted).stop(self);
        }
        if self.dice.strikes(Fault::Failover) {
            daemons[*leader].lead(self.now, false);
            *leader = (*leader + 1) % daemons.len();
            daemons[*leader].lead(self.now, true);
        }
    }

    /// No watch ever reports a ghost or a steady Service as deleted, so only a list can take one
    /// out of the registry.
    fn check_deletions(&mut self) {
        // Otherwise few enough of them may be within reach to be deleted.
        let are_all_weighed = self.settings.covers(&name("lab/any"))
            && !self
                .dice
                .struck
                .iter()
                .any(|fault| matches!(fault, Fault::Forbidden | Fault::Emptied));
        for deletion in self.registry.memory.take_deletions() {
            let is_guarded = deletion.service.name.starts_with("steady") && are_all_weighed
                || deletion.service.name.starts_with("ghost")
                    && self.settings.ghosts == MANY_GHOSTS;
            assert!(
                !is_guarded && deletion.owner != "them",
                "{deletion:?} is past the guard"
            );
        }
    }

    /// The registry must equal the cluster, but for what the guard has spared and what is out of
    /// the daemons' reach.
    fn check_truth(&self, spared: u64) {
        let is_reached = |name: &Name| {
            self.settings.covers(name)
                && (self.forbidden.is_empty() || name.namespace != "lab")
                && *name != self::name(SERVICES[0])
        };
        let live = publishable(&self.cluster.states())
            .into_iter()
            .map(|(name, service)| (name, service.ready));
        let truth = BTreeMap::from_iter(live.filter(|(name, _)| is_reached(name)));
        let mut found = self.registry.counts();
        found.retain(|name, _| is_reached(name));
        let left = Vec::from_iter(found.extract_if(.., |name, _| !truth.contains_key(name)));
        assert_eq!(found, truth, "the registry is not the truth");
        assert!(
            left.len() as u64 <= spared,
            "the registry still has {left:?}"
        );
        let may_trip = self.settings.ghosts == MANY_GHOSTS || self.settings.has_steady_services;
        assert!(may_trip || spared == 0, "the guard spares {left:?}");
    }
}

fn simulate(seed: u64) -> World {
    let mut world = World::new(seed);
    let mut daemons =
        Vec::from_iter((0..1 + seed % 2).map(|number| Daemon::start(&mut world, number == 0)));
    let mut leader = 0;
    let mut next_gust = 0;
    let mut changes_when_calm = 0;
    while world.now < STORM + CALM + 2 * world.settings.reconcile_interval {
        world.registry.memory.set_time(world.now);
        if world.now == next_gust && world.now < STORM {
            world.storm(&mut daemons, &mut leader);
            // Round times make inputs meet deadlines in the same millisecond.
            next_gust += pick(&mut world.dice.random, &[1, 99, 100, 300, 700, 1_000]);
        } else if world.now == next_gust {
            world.dice.is_calm = true;
            world.cluster.repair();
            next_gust = u64::MAX;
        }
        world
            .cluster
            .times
            .resize(world.cluster.history.len(), world.now);
        for (_, job, mut adapter) in world.orphans.extract_if(.., |(due, ..)| *due <= world.now) {
            world.registry.serve(&mut *adapter, &job, &mut world.dice);
        }
        let next = daemons
            .iter_mut()
            .map(|daemon| daemon.step(&mut world))
            .fold(next_gust, u64::min);
        world.check_deletions();
        if world.now < STORM + CALM {
            changes_when_calm = world.registry.log.len();
        }
        world.now = next.max(world.now + 1);
    }
    assert_eq!(
        world.registry.log.len(),
        changes_when_calm,
        "an idle cluster is still written"
    );
    world.check_truth(daemons[leader].status().registries[0].spared);
    for daemon in daemons.into_iter() {
        daemon.stop(&mut world);
    }
    world
}

/// Runs each seed, and names the first that fails. `HEADCOUNT_SEEDS` and `HEADCOUNT_FIRST_SEED`
/// choose other seeds. `cargo xtask simulate` sets them.
fn each_seed<T>(simulate: fn(u64) -> T) -> impl Iterator<Item = T> {
    let setting =
        |name, default| std::env::var(name).map_or(default, |text| text.parse().expect(name));
    let first = setting("HEADCOUNT_FIRST_SEED", 0);
    (first..first + setting("HEADCOUNT_SEEDS", 150)).map(move |seed| {
        catch_unwind(|| simulate(seed)).unwrap_or_else(|_| {
            panic!(
                "seed {seed} failed; repeat it with `cargo xtask simulate --first {seed} --seeds 1`"
            )
        })
    })
}

#[test]
fn every_seed_keeps_a_fleets_traffic_where_it_can_be_served() {
    println!("{} fleets passed", each_seed(fleet::simulate).count());
}

#[test]
fn every_seed_keeps_the_invariants_and_ends_at_the_truth() {
    let mut seeds = 0;
    let mut struck = BTreeMap::<Fault, u64>::new();
    for world in each_seed(simulate) {
        seeds += 1;
        for fault in world.dice.struck.iter() {
            *struck.entry(*fault).or_default() += 1;
        }
    }
    println!("{seeds} seeds passed, under these faults: {struck:#?}");
    assert!(
        seeds < 100 || struck.len() == Fault::ODDS.len(),
        "a fault never struck"
    );
}

#[test]
fn a_refused_probe_does_not_hide_a_lagging_watch() {
    simulate(10_751);
    simulate(10_985);
}

#[test]
fn an_emptied_registry_is_noticed_by_a_job_that_names_every_known_service() {
    simulate(58_128);
    simulate(59_555);
}

#[test]
fn a_seed_always_gives_the_same_run() {
    let [first, second] = [7, 7].map(simulate);
    assert_eq!(
        (first.registry.log, first.dice.struck),
        (second.registry.log, second.dice.struck)
    );
}
