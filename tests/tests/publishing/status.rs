//! `headcount status` passes a daemon that is well, and fails one that is not with the cause.

use headcount_tests::{
    ControlPlane, Daemon, Output, Proxy, Site, eventually, eventually_some, free_port, headcount,
};

fn status(daemon: &Daemon, more: &[&str]) -> Output {
    headcount(&[&["status", "--daemon", &daemon.url("")], more].concat())
}

/// The first status that has this exit code and these words.
fn comes_to(daemon: &Daemon, code: i32, words: &str) -> Output {
    eventually_some(words, || {
        let output = status(daemon, &[]);
        let says = output.stdout.contains(words) || output.stderr.contains(words);
        (output.code == Some(code) && says).then_some(output)
    })
}

#[test]
fn a_failing_registry_makes_a_daemon_unwell_until_it_is_back() {
    let mut site = Site::shared();
    site.shop.service_with_backends("web", 2);
    let daemon = site.start(&["-n", site.shop.name()]);
    let well = comes_to(&daemon, 0, "healthy").stdout;
    assert!(
        well.contains("current") && well.contains("1 service"),
        "{well}"
    );
    site.etcd.stop();
    site.shop.set_backends("web", 3);
    comes_to(&daemon, 1, "is failing");
    let report = status(&daemon, &["-o", "json"]).json();
    assert_eq!(report["troubles"].as_array().unwrap().len(), 1, "{report}");
    assert_eq!(report["synced"], true);
    site.etcd.restart();
    comes_to(&daemon, 0, "healthy");
}

#[test]
fn a_daemon_without_its_api_server_is_unwell() {
    let plane = ControlPlane::shared();
    let (shop, proxy) = (plane.namespace("status"), Proxy::start(plane.port()));
    proxy.cut();
    let kubeconfig = plane.kubeconfig_through(&proxy);
    let run = ["run", "--kubeconfig", &kubeconfig, "-n", shop.name()];
    let daemon = Daemon::spawn(&mut headcount_tests::headcount_command(&run));
    comes_to(&daemon, 1, "not synced");
    proxy.resume();
    comes_to(&daemon, 0, "current");
    proxy.cut();
    assert!(
        comes_to(&daemon, 1, "stale for")
            .stdout
            .contains("lost for")
    );
}

#[test]
fn a_standby_is_well_and_names_the_leader() {
    let site = Site::shared();
    let shop = site.shop.name();
    let election = ["-n", shop, "--leader-elect", "--lease-namespace", shop];
    let leader = site.start(&election);
    comes_to(&leader, 0, "(this daemon)");
    let standby = site.start(&election);
    let holder = site.shop.list("Lease")[0]["spec"]["holderIdentity"].clone();
    eventually("the holder", || {
        standby.json("/api/v1/status")["leader"]["holder"] == holder
    });
    let shown = comes_to(&standby, 0, "stands by").stdout;
    assert!(shown.contains(holder.as_str().unwrap()), "{shown}");
}

#[test]
fn status_needs_a_daemon() {
    headcount(&["status"]).failure(2, &["--daemon URL"]);
    let nobody = format!("127.0.0.1:{}", free_port());
    headcount(&["status", "--daemon", &nobody]).failure(3, &[&nobody]);
}
