//! What happens in the demo's cluster, second by second.

use headcount_api::Error;

use super::control_plane::{ControlPlane, Health};

/// How many seconds a pod takes to become ready, and to go once it is deleted.
const STARTUP: u64 = 2;
const GRACE: u64 = 2;

/// What a Deployment wants at a given second: its replicas and its version.
type Desired = fn(u64) -> (usize, u64);

/// Namespace, Service, the pods' `app` label, and what its Deployment wants.
const APPS: [(&str, &str, &str, Desired); 6] = [
    // Scaled by its load.
    ("shop", "search", "search", |second| {
        let is_busy = second % 40 < 3 || second % 40 >= 22;
        if is_busy { (8, 1) } else { (3, 1) }
    }),
    // Rolled out again and again.
    ("shop", "storefront", "storefront", |second| {
        (6, 1 + (second + 40) / 45)
    }),
    ("shop", CRASHING, CRASHING, |_| (3, 1)),
    // Its pods' label has a typo.
    ("shop", "checkout", "chekout", |_| (2, 1)),
    ("data", "ledger", "ledger", |_| (3, 1)),
    ("data", "cache", "cache", |_| (4, 1)),
];

/// One pod of this app crashes, and is up for a few seconds now and then.
const CRASHING: &str = "payments";

struct Replica {
    name: String,
    version: u64,
    ready_at: u64,
    gone_at: Option<u64>,
}

pub struct Script {
    second: u64,
    /// The pods of each of [`APPS`], oldest first.
    replicas: [Vec<Replica>; APPS.len()],
}

impl Script {
    pub fn begin(plane: &mut ControlPlane) -> Result<Self, Error> {
        let mut script = Script {
            second: 0,
            replicas: Default::default(),
        };
        for ((namespace, service, app, desired), pods) in APPS.into_iter().zip(&mut script.replicas)
        {
            plane.create_service(namespace, service)?;
            let (count, version) = desired(0);
            for _ in 0..count {
                pods.push(Replica {
                    name: plane.create_pod(namespace, app, version, Health::Ready)?,
                    version,
                    ready_at: 0,
                    gone_at: None,
                });
            }
        }
        plane.reconcile()?;
        Ok(script)
    }

    pub fn next_second(&mut self, plane: &mut ControlPlane) -> Result<(), Error> {
        self.second += 1;
        let now = self.second;
        for ((namespace, _, app, desired), pods) in APPS.into_iter().zip(&mut self.replicas) {
            let (count, version) = desired(now);
            for pod in pods.extract_if(.., |pod| pod.gone_at == Some(now)) {
                plane.delete(&pod.name)?;
            }
            // A rollout replaces one pod at a time, and waits for it.
            let is_settled = pods.iter().all(|pod| pod.ready_at < now);
            for pod in pods.iter() {
                if pod.ready_at == now {
                    plane.set_health(&pod.name, Health::Ready)?;
                }
            }
            let mut live: Vec<_> = pods
                .iter_mut()
                .filter(|pod| pod.gone_at.is_none())
                .collect();
            let outdated = is_settled && live.first().is_some_and(|pod| pod.version != version);
            let mut surplus = live.len().saturating_sub(count);
            if outdated {
                surplus = surplus.max(1);
            }
            for pod in live.drain(..surplus) {
                pod.gone_at = Some(now + GRACE);
                plane.terminate(&pod.name)?;
            }
            for _ in live.len()..count {
                let name = plane.create_pod(namespace, app, version, Health::Starting)?;
                pods.push(Replica {
                    name,
                    version,
                    ready_at: now + STARTUP,
                    gone_at: None,
                });
            }
            if app == CRASHING {
                let health = if now % 30 < 4 {
                    Health::Ready
                } else {
                    Health::CrashLoop {
                        restarts: 7 + now / 30,
                    }
                };
                plane.set_health(&pods[0].name, health)?;
            }
        }
        plane.reconcile()
    }
}
