//! Keeps changing one namespace, and knows what the registry should hold for it.

use std::collections::{BTreeMap, VecDeque};

use fastrand::Rng;
use headcount_tests::{Namespace, Site, eventually_eq, objects};
use serde_json::json;

const LASTING: usize = 20;
const PASSING: usize = 5;
const PODS: usize = 30;
/// It flaps between two and five backends within a window of a day, so its entry is written once.
const HELD: &str = "held";

pub struct Churn {
    pub namespace: Namespace,
    pub steps: usize,
    random: Rng,
    /// What each Service must come to show.
    counts: BTreeMap<String, usize>,
    passing: VecDeque<String>,
    pods: VecDeque<String>,
    /// What [`Churn::marks`] gave at first.
    marks: Option<BTreeMap<String, String>>,
}

impl Churn {
    pub fn new(namespace: Namespace, seed: u64) -> Self {
        let names = (0..LASTING)
            .map(|number| format!("lasting-{number}"))
            .chain([HELD.to_owned()]);
        let counts: BTreeMap<_, _> = names.map(|name| (name, 5)).collect();
        for (name, ready) in &counts {
            namespace.service_with_backends(name, *ready);
        }
        namespace.patch(
            "Service",
            HELD,
            &json!({"metadata": {"annotations": {"headcount.dev/window": "24h"}}}),
        );
        Churn {
            namespace,
            steps: 0,
            random: Rng::with_seed(seed),
            counts,
            passing: VecDeque::new(),
            pods: VecDeque::new(),
            marks: None,
        }
    }

    pub fn step(&mut self) {
        self.steps += 1;
        let namespace = &self.namespace;
        let new_name = format!("new-{}", self.steps);
        let ready = self.random.usize(..40);
        match self.random.u8(..10) {
            0 => namespace.set_backends(HELD, self.random.usize(2..=5)),
            1 => {
                namespace.service_with_backends(&new_name, ready);
                self.counts.insert(new_name.clone(), ready);
                if let Some(old) = rotate(&mut self.passing, new_name, PASSING) {
                    namespace.delete("Service", &old);
                    namespace.delete("EndpointSlice", &old);
                    self.counts.remove(&old);
                }
            }
            2..=4 => {
                namespace.run_pod(&objects::pod(&new_name, &new_name), self.random.bool());
                if let Some(old) = rotate(&mut self.pods, new_name, PODS) {
                    namespace.delete("Pod", &old);
                }
            }
            _ => {
                let name = format!("lasting-{}", self.random.usize(..LASTING));
                namespace.set_backends(&name, ready);
                self.counts.insert(name, ready);
            }
        }
    }

    /// Makes changes that the registry must lose again, since a restore is about to undo them.
    pub fn stray(&self) {
        self.namespace.service_with_backends("undone", 1);
        self.namespace.set_backends("lasting-0", 99);
    }

    /// Waits until the registry equals the namespace, and checks that nothing was lost on the way.
    pub fn check(&mut self, site: &Site) {
        let prefix = site.key(&format!("{}/", self.namespace.name()));
        eventually_eq(
            "the registry to equal the cluster",
            self.counts.clone(),
            || {
                let names = site
                    .etcd
                    .list(&prefix)
                    .into_keys()
                    .map(|key| key[prefix.len()..].to_owned());
                names
                    .filter_map(|name| {
                        site.count(&format!("{}/{name}", self.namespace.name()))
                            .map(|n| (name, n))
                    })
                    .collect::<BTreeMap<_, _>>()
            },
        );
        let marks = Self::marks(site, &prefix);
        assert_eq!(
            *self.marks.get_or_insert(marks.clone()),
            marks,
            "an entry was deleted, or a dip was published"
        );
    }

    /// When each lasting entry was created, and when the held one was written.
    fn marks(site: &Site, prefix: &str) -> BTreeMap<String, String> {
        let mut marks = site.etcd.births(&format!("{prefix}lasting-"));
        marks.extend(site.etcd.versions(&format!("{prefix}{HELD}")));
        marks
    }
}

/// Adds a name, and takes out the oldest if there are too many.
fn rotate(names: &mut VecDeque<String>, new: String, most: usize) -> Option<String> {
    names.push_back(new);
    if names.len() > most {
        names.pop_front()
    } else {
        None
    }
}
