//! Whole sessions against a simulated API server and registry, under seeded faults.
//!
//! A run is a storm and then a calm. At every step the [`oracle`] checks what each daemon publishes and writes. After
//! the calm, the registry must equal the cluster and then stay as it is.

mod cluster;
mod daemon;
mod dice;
mod oracle;
mod server;

use std::collections::BTreeMap;
use std::panic::catch_unwind;

use headcount_core::publish::Job;
use headcount_core::{Debounce, Name};

use self::cluster::{Cluster, SERVICES, publishable};
use self::daemon::Daemon;
use self::dice::{Dice, Fault};
use crate::objects::name;
use crate::properties::pick;
use crate::registry::Registry;

const STORM: u64 = 40_000;
/// Long enough for the longest pause after a slow read of the registry, and for every window to end.
const CALM: u64 = 125_000;
/// Enough entries from another cluster to set off the guard against mass deletion.
const MANY_GHOSTS: usize = 14;

struct Settings {
    rule: Debounce,
    namespaces: &'static [&'static str],
    reconcile_interval: u64,
    /// How many entries of this owner the registry starts with, for Services that the cluster never has.
    ghosts: usize,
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
    registry: Registry,
    /// The jobs of crashed daemons, and when each reaches the registry.
    orphans: Vec<(u64, Job)>,
}

impl World {
    fn new(seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let random = &mut dice.random;
        let settings = Settings {
            rule: Debounce {
                window_ms: pick(random, &[0, 700, 4_000, 9_000]),
                min_interval_ms: pick(random, &[0, 100, 1_000]),
                hold_zero: random.u8(..4) == 0,
            },
            namespaces: pick::<&[&str]>(random, &[&[], &[], &["shop"], &["lab", "shop"]]),
            reconcile_interval: random.u64(3_000..10_000),
            ghosts: pick(random, &[0, 3, MANY_GHOSTS]),
        };
        let mut registry = Registry::default();
        registry.foreign.insert(name(SERVICES[0]));
        (0..settings.ghosts).for_each(|number| registry.seed(&format!("ghost{number}"), 1));
        if random.bool() {
            SERVICES[1..].iter().for_each(|service| registry.seed(service, random.u32(..8)));
        }
        let mut cluster = Cluster::default();
        (0..30).for_each(|_| cluster.churn(&mut dice));
        World { now: 0, settings, dice, cluster, registry, orphans: Vec::new() }
    }

    fn storm(&mut self, daemons: &mut [Daemon], leader: &mut usize) {
        (0..self.dice.random.u8(..4)).for_each(|_| self.cluster.churn(&mut self.dice));
        if self.dice.strikes(Fault::Tampering) {
            let service = pick(&mut self.dice.random, &SERVICES[1..]);
            if self.settings.covers(&name(service)) {
                self.registry.seed(service, self.dice.random.u32(..8));
            }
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

    fn counts(&self) -> BTreeMap<Name, u32> {
        self.registry.entries.iter().map(|(name, entry)| (name.clone(), entry.count.unwrap())).collect()
    }
}

fn simulate(seed: u64) -> World {
    let mut world = World::new(seed);
    let at_start = world.counts();
    let mut daemons = Vec::from_iter((0..1 + seed % 2).map(|number| Daemon::start(&mut world, number == 0)));
    let (mut leader, mut next_gust, mut changes_when_calm) = (0, 0, 0);
    while world.now < STORM + CALM + 2 * world.settings.reconcile_interval {
        if world.now == next_gust && world.now < STORM {
            world.storm(&mut daemons, &mut leader);
            // Round times make inputs meet deadlines in the same millisecond.
            next_gust += pick(&mut world.dice.random, &[1, 99, 100, 300, 700, 1_000]);
        } else if world.now == next_gust {
            world.dice.is_calm = true;
            world.cluster.repair();
            next_gust = u64::MAX;
        }
        for (_, job) in world.orphans.extract_if(.., |(due, _)| *due <= world.now) {
            world.registry.serve(&job);
        }
        let next = daemons.iter_mut().map(|daemon| daemon.step(&mut world)).fold(next_gust, u64::min);
        if world.now < STORM + CALM {
            changes_when_calm = world.registry.log.len();
        }
        world.now = next.max(world.now + 1);
    }
    assert_eq!(world.registry.log.len(), changes_when_calm, "an idle cluster is still written");
    daemons.into_iter().for_each(|daemon| daemon.stop(&mut world));

    let mut truth = at_start;
    truth.retain(|service, _| !world.settings.covers(service));
    let live = publishable(&world.cluster.states()).into_iter().map(|(name, service)| (name, service.ready));
    truth.extend(live.filter(|(name, _)| world.settings.covers(name) && !world.registry.foreign.contains(name)));
    let mut found = world.counts();
    if world.settings.ghosts == MANY_GHOSTS {
        found.retain(|service, _| truth.contains_key(service));
    }
    assert_eq!(found, truth, "the registry is not the truth");
    world
}

/// `HEADCOUNT_SEEDS` and `HEADCOUNT_FIRST_SEED` choose other seeds. `cargo xtask simulate` sets them.
#[test]
fn every_seed_keeps_the_invariants_and_ends_at_the_truth() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().expect(name));
    let (first, seeds) = (setting("HEADCOUNT_FIRST_SEED", 0), setting("HEADCOUNT_SEEDS", 300));
    let mut struck = BTreeMap::<Fault, u64>::new();
    for seed in first..first + seeds {
        let Ok(world) = catch_unwind(|| simulate(seed)) else {
            panic!("seed {seed} failed; repeat it with `cargo xtask simulate --first {seed} --seeds 1`");
        };
        world.dice.struck.iter().for_each(|fault| *struck.entry(*fault).or_default() += 1);
    }
    println!("{seeds} seeds passed, under these faults: {struck:#?}");
    assert!(seeds < 100 || struck.len() == Fault::ODDS.len(), "a fault never struck");
}

#[test]
fn a_seed_always_gives_the_same_run() {
    let [first, second] = [7, 7].map(simulate);
    assert_eq!((first.registry.log, first.dice.struck), (second.registry.log, second.dice.struck));
}
