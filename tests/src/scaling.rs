//! The main job from end to end, as a function, since it must hold however the daemon runs its
//! core.

use std::time::{Duration, Instant};

use crate::{Kubelet, Site, eventually_eq, objects};

/// Scales a Deployment under the real controllers, and checks that etcd follows: up at once, down
/// after the window.
pub fn the_count_follows_a_deployment(daemon_arguments: &[&str]) {
    let site = Site::shared();
    let shop = &site.shop;
    let _kubelet = Kubelet::start(shop);
    shop.create(&objects::service("web"));
    shop.create(&objects::deployment("web", 2));

    // No test outlasts this window, so a rise that arrives has not waited for it, and a fall cannot
    // arrive.
    let mut daemon = site.start(&[daemon_arguments, &["--window", "1h"]].concat());
    site.wait_for("web", 2);
    shop.scale("web", 5);
    site.wait_for("web", 5);
    shop.scale("web", 4);
    eventually_eq("ready backends", 4, || {
        daemon.service(shop.name(), "web")["ready"].clone()
    });
    site.settle();
    assert_eq!(site.count("web"), Some(5));
    assert_eq!(daemon.service(shop.name(), "web")["published"], 5);
    assert!(daemon.terminate().success());

    let _daemon = site.start(&[daemon_arguments, &["--window", "2s"]].concat());
    site.wait_for("web", 4);
    let scaled = Instant::now();
    shop.scale("web", 1);
    eventually_eq("a fall", true, || site.count("web") < Some(4));
    assert!(
        scaled.elapsed() >= Duration::from_secs(2),
        "the fall took only {:?}",
        scaled.elapsed()
    );
    site.wait_for("web", 1);

    shop.scale("web", 0);
    site.wait_for("web", 0);
    shop.delete("Service", "web");
    site.wait_for("web", None);
}
