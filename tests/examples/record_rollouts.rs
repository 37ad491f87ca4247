//! Records the rolling updates that `tests/publishing/rolling_update.rs` replays, from the real
//! controllers, and prints them.
//!
//! Two Deployments of 100 pods get a new image, with the default strategy. No container runs: a new
//! pod is reported ready after a seeded delay, and a terminating one is removed after two seconds.

use std::collections::BTreeMap;
use std::ops::Range;
use std::thread::sleep;
use std::time::{Duration, Instant};

use headcount_tests::{ControlPlane, Daemon, Folder, Kubelet, Namespace, eventually_eq, objects};
use serde_json::json;

const PODS: usize = 100;
/// Each Deployment, and the milliseconds that its pods take to become ready.
const APPS: [(&str, Range<u64>); 2] = [("quick", 2_000..10_000), ("slow", 10_000..40_000)];
const SHUTDOWN_MS: u64 = 2_000;

fn main() {
    let plane = ControlPlane::shared();
    let folder = Folder::default();
    let shop = plane.namespace("shop");
    let kubelet = Kubelet::start(&shop);
    for (app, _) in APPS {
        shop.create(&objects::service(app));
        shop.create(&objects::deployment(app, PODS));
        eventually_eq("the first pods", PODS, || {
            shop.get("Deployment", app)["status"]["availableReplicas"].clone()
        });
    }
    drop(kubelet);
    // The slices follow the pods a moment later.
    sleep(Duration::from_secs(5));

    let recording = folder.path("recording");
    let mut daemon = Daemon::start(&[
        "--kubeconfig",
        &plane.kubeconfig(),
        "-n",
        shop.name(),
        "--record",
        &recording,
    ]);
    sleep(Duration::from_secs(2));
    for (app, _) in APPS {
        let mut pods = objects::deployment(app, PODS)["spec"]["template"].take();
        pods["spec"]["containers"][0]["image"] = json!("app.invalid/app:2");
        shop.patch("Deployment", app, &json!({"spec": {"template": pods}}));
    }
    tend_until_rolled_out(&shop);
    for (app, _) in APPS {
        eventually_eq("the new pods", PODS, || {
            daemon.service(shop.name(), app)["ready"].clone()
        });
    }
    daemon.terminate();
    print!("{}", folder.read("recording"));
}

fn tend_until_rolled_out(shop: &Namespace) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut due = BTreeMap::new();
    loop {
        let pods = shop.list("Pod");
        let mut updated = 0;
        for pod in &pods {
            let name = pod["metadata"]["name"].as_str().expect("a name");
            let is_terminating = pod["metadata"]["deletionTimestamp"].is_string();
            if !is_terminating && pod["status"]["conditions"][0]["status"] == "True" {
                updated +=
                    usize::from(pod["spec"]["containers"][0]["image"] == "app.invalid/app:2");
                continue;
            }
            let (_, startup) = APPS
                .into_iter()
                .find(|(app, _)| name.starts_with(app))
                .expect("one of ours");
            let due = *due
                .entry((name.to_owned(), is_terminating))
                .or_insert_with(|| {
                    Instant::now()
                        + Duration::from_millis(if is_terminating {
                            SHUTDOWN_MS
                        } else {
                            random.u64(startup)
                        })
                });
            match (is_terminating, due <= Instant::now()) {
                (true, true) => shop.delete("Pod", name),
                (false, _) if pod["status"]["podIP"].is_null() => {
                    drop(shop.report_running(name, false))
                }
                (false, true) => shop.set_ready(name, true),
                (_, false) => {}
            }
        }
        if updated == pods.len() {
            return;
        }
        sleep(Duration::from_millis(200));
    }
}
