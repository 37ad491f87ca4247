//! The faults. Each leaves the scene whole again, and returns how long the daemons took over what
//! it is about.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use serde_json::json;

use super::{LEASE, Ordeal, SERVICES, bind, create_namespaces};
use crate::{eventually, eventually_eq, never, objects};

/// What strikes, and what is timed.
pub type Fault = (&'static str, fn(&mut Ordeal) -> Duration);

/// Every fault.
pub const FAULTS: [Fault; 7] = [
    (
        "Another, empty cluster at the same address: until the guard has spared all",
        swap_the_cluster,
    ),
    (
        "The control plane's etcd restored: from the API server's return until the registries are right",
        restore_the_cluster,
    ),
    (
        "A link of 10 kB/s under more churn than that: until a zero is published",
        throttle_the_link,
    ),
    (
        "Both registries back empty: from the next change until they are whole",
        empty_the_registries,
    ),
    (
        "A namespace forbidden and both daemons replaced: from the next change until it is published",
        forbid_a_namespace,
    ),
    (
        "etcd silent for the leader alone: until the standby has written",
        cut_the_leader_off,
    ),
    (
        "Nobody reads the leader's log: from the next change until it is published",
        stall_the_log,
    ),
];

fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// The address leads to a rebuilt cluster whose revision is a little higher. The standby takes over
/// meanwhile.
pub fn swap_the_cluster(ordeal: &mut Ordeal) -> Duration {
    let rebuilt = ordeal.plane.twin();
    let [its_shop, _] = create_namespaces(&rebuilt);
    rebuilt.etcd().run_past(ordeal.plane.etcd().revision());
    its_shop.service_with_backends("stranger", 1);
    let spared = 2 * ordeal.counts.len();
    ordeal.front.redirect(rebuilt.port());
    let took = timed(|| ordeal.wait_for_metric("headcount_registry_spared", spared));
    ordeal.counts.insert("stranger-shop".to_owned(), 1);
    ordeal.check();
    ordeal.replace(ordeal.leader());
    ordeal.wait_for_metric("headcount_registry_spared", spared);
    let answer = ordeal.replicas[ordeal.leader()]
        .daemon
        .get("/api/v1/services/shop/live1");
    assert!(
        answer.status == 404 && answer.body.contains("spared"),
        "{answer:?}"
    );
    ordeal.check();

    ordeal.front.redirect(ordeal.plane.port());
    ordeal.counts.remove("stranger-shop");
    ordeal.check();
    ordeal.wait_for_metric("headcount_registry_spared", 0);
    took
}

/// The control plane goes back to a snapshot, and its revision past the one that the daemons hold.
pub fn restore_the_cluster(ordeal: &mut Ordeal) -> Duration {
    ordeal.plane.etcd().save();
    let saved = ordeal.counts.clone();
    ordeal.raise();
    ordeal.shop.service_with_backends("late", 2);
    ordeal.shop.create(&objects::pod("late", "late"));
    ordeal.counts.insert("late-shop".to_owned(), 2);
    ordeal.check();
    let revision = ordeal.plane.etcd().revision();
    ordeal.front.cut();
    ordeal.plane.stop_api();
    ordeal.plane.etcd_mut().restore();
    ordeal.plane.restart_api();
    // Only now, or the API server would answer a resumed watch with 410.
    ordeal.plane.etcd().run_past(revision);
    ordeal.front.resume();
    ordeal.counts = saved;
    let took = timed(|| ordeal.check());
    for replica in &ordeal.replicas {
        eventually_eq("the restored pods", json!([]), || {
            replica.daemon.json("/api/v1/pods")["items"].take()
        });
    }
    took
}

/// The slices change many times faster than the link carries them.
pub fn throttle_the_link(ordeal: &mut Ordeal) -> Duration {
    ordeal.wait_until_current();
    ordeal.shop.create(&objects::slice("noise", "nobody", 1));
    ordeal.front.throttle(Some(10_000));
    let shop = ordeal.shop.clone();
    let is_over = AtomicBool::new(false);
    let took = thread::scope(|scope| {
        scope.spawn(|| {
            // The bound ends the scope if the other thread has panicked.
            for ready in (300..400).cycle().take(4_000) {
                if is_over.load(Ordering::Relaxed) {
                    break;
                }
                shop.set_backends("noise", ready);
                sleep(Duration::from_millis(30));
            }
        });
        sleep(Duration::from_secs(10));
        ordeal.scale("live1", 0);
        let took = timed(|| ordeal.check());
        // On a busy machine the noise takes longer to build up a backlog.
        eventually("word of the backlog", || {
            let log = ordeal.replicas[ordeal.leader()].shipper.stdout();
            log.contains("changes arrive more than 10 s late")
        });
        is_over.store(true, Ordering::Relaxed);
        took
    });
    ordeal.front.throttle(None);
    ordeal.shop.delete("EndpointSlice", "noise");
    ordeal.scale("live1", 3);
    ordeal.check();
    took
}

/// etcd and Consul come back without their data.
pub fn empty_the_registries(ordeal: &mut Ordeal) -> Duration {
    ordeal.etcd.restart_empty();
    ordeal.consul.restart_empty();
    ordeal.births = None;
    ordeal.raise();
    timed(|| ordeal.check())
}

/// One namespace loses its RoleBinding, and both daemons start afresh.
pub fn forbid_a_namespace(ordeal: &mut Ordeal) -> Duration {
    ordeal.lab.delete("RoleBinding", "headcount");
    let arguments = [
        "auth", "can-i", "list", "services", "-n", "lab", "--as", "user",
    ];
    eventually("the right to go", || {
        ordeal.plane.kubectl(&arguments).code == Some(1)
    });
    // By age, since the first fresh daemon may win the Lease before the old standby does.
    ordeal.replace(0);
    ordeal.replace(0);
    let daemon = &ordeal.replicas[ordeal.leader()].daemon;
    assert_eq!(
        daemon.metric("headcount_namespace_synced", &[("namespace", "lab")]),
        Some(0.0)
    );
    assert_eq!(daemon.get("/api/v1/services/lab/live0").status, 503);
    ordeal.raise();
    let took = timed(|| ordeal.check());

    bind(&ordeal.plane, "lab");
    ordeal.lab.set_backends("live0", 7);
    ordeal.counts.insert("live0-lab".to_owned(), 7);
    ordeal.check();
    took
}

/// etcd falls silent for the leader, and then for both daemons.
pub fn cut_the_leader_off(ordeal: &mut Ordeal) -> Duration {
    let first = ordeal.leader();
    ordeal.replicas[first].etcd_proxy.silence();
    ordeal.raise();
    let took = timed(|| ordeal.check());
    let second = ordeal.leader();
    assert_ne!(second, first);

    for replica in &ordeal.replicas {
        replica.etcd_proxy.cut();
    }
    ordeal.raise();
    let api = ordeal.plane.api().clone();
    let holder = api.get(LEASE)["spec"]["holderIdentity"].take();
    eventually("the leader's plea", || {
        api.get(LEASE)["metadata"]["annotations"].is_object()
    });
    never("a pointless handover", Duration::from_secs(20), || {
        api.get(LEASE)["spec"]["holderIdentity"] != holder
    });
    let answer = ordeal.replicas[second].daemon.service("shop", "live0");
    assert_eq!(
        [
            &answer["registries"][0]["state"],
            &answer["registries"][1]["state"]
        ],
        ["failing", "written"]
    );

    ordeal.replicas[first].etcd_proxy.resume();
    ordeal.check();
    ordeal.replicas[second].etcd_proxy.resume();
    took
}

/// The log shipper stops until more is logged than the pipe and the daemon hold.
pub fn stall_the_log(ordeal: &mut Ordeal) -> Duration {
    let leader = ordeal.leader();
    ordeal.replicas[leader].shipper.signal("STOP");
    let mut ready = 3;
    eventually("dropped lines", || {
        ready += 1;
        for number in 0..SERVICES {
            ordeal.scale(&format!("live{number}"), ready);
        }
        ordeal.replicas[leader]
            .daemon
            .metric("headcount_log_lines_dropped_total", &[])
            > Some(0.0)
    });
    ordeal.raise();
    let took = timed(|| ordeal.check());
    assert_eq!(
        (
            ordeal.leader(),
            ordeal.replicas[leader].daemon.get("/healthz").status
        ),
        (leader, 200)
    );
    ordeal.replicas[leader].shipper.signal("CONT");
    took
}
