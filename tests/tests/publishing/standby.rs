//! Two daemons and one Lease: only one writes, and a change of leader shows no dip and no deletion.

use std::process::Command;
use std::time::Duration;

use headcount_tests::{
    ControlPlane, Daemon, Output, Proxy, Site, eventually, eventually_eq, eventually_some,
    headcount, never,
};
use serde_json::{Value, json};

const LEASE: &str = "headcount-prod-eu";

fn candidate(site: &Site, lease_duration: &str, more: &[&str]) -> Daemon {
    let election = [
        "--leader-elect",
        "--lease-namespace",
        site.shop.name(),
        "--lease-duration",
        lease_duration,
    ];
    site.start(&[&election, more].concat())
}

fn leads(daemon: &Daemon) -> bool {
    daemon.metric("headcount_leader", &[]).expect("the metric") == 1.0
}

fn lease(site: &Site) -> Value {
    site.shop.get("Lease", LEASE)["spec"].take()
}

fn wait_until_seen(daemon: &Daemon, site: &Site, ready: usize) {
    eventually_eq("the daemon's count", ready, || {
        daemon.service(site.shop.name(), "web")["ready"].clone()
    });
}

#[test]
fn after_kill_9_the_standby_publishes_with_no_dip_and_no_deletion() {
    let site = Site::shared();
    site.shop.service_with_backends("web", 10);
    let mut leader = candidate(&site, "6s", &["--window", "1h"]);
    site.wait_for("web", 10);
    site.shop.set_backends("web", 4);
    wait_until_seen(&leader, &site, 4);

    // It never saw the ten, so only the registry can tell it.
    let standby = candidate(&site, "6s", &["--window", "1h"]);
    wait_until_seen(&standby, &site, 4);
    leader.kill();
    site.settle();
    assert!(leads(&standby));
    site.shop.set_backends("web", 12);
    site.wait_for("web", 12);
    assert_eq!(site.history("web"), [Some(10), Some(12)]);
}

#[test]
fn a_standby_serves_reads_and_writes_nothing_until_the_lease_is_free() {
    let site = Site::shared();
    site.shop.service_with_backends("web", 3);
    let held = json!({"holderIdentity": "other", "leaseDurationSeconds": 3600, "renewTime": "2001-01-01T00:00:00.000000Z"});
    site.shop
        .create(&json!({"kind": "Lease", "metadata": {"name": LEASE}, "spec": held}));
    let standby = candidate(&site, "6s", &[]);
    standby.wait_for_log(&["standing by", "other"]);
    wait_until_seen(&standby, &site, 3);
    // The holder's clock is far behind ours, which must not matter.
    never("a write by a standby", Duration::from_secs(2), || {
        site.etcd.count("") > 0 || leads(&standby)
    });

    site.shop
        .patch("Lease", LEASE, &json!({"spec": {"holderIdentity": null}}));
    site.wait_for("web", 3);
}

#[test]
fn sigterm_releases_the_lease() {
    let site = Site::shared();
    site.shop.service_with_backends("web", 3);
    let mut leader = candidate(&site, "1h", &[]);
    site.wait_for("web", 3);
    let holder = lease(&site)["holderIdentity"].take();

    assert!(candidate(&site, "6s", &[]).terminate().success());
    assert_eq!(
        lease(&site)["holderIdentity"],
        holder,
        "a standby has nothing to release"
    );

    let _standby = candidate(&site, "6s", &[]);
    assert!(leader.terminate().success());
    site.settle();
    assert_eq!(lease(&site)["leaseTransitions"], 1);
    assert_eq!(site.history("web"), [Some(3)]);
}

#[test]
fn sighup_releases_the_lease_too_unless_the_daemon_runs_under_nohup() {
    let site = Site::shared();
    let run = site.command(
        Site::OWNER,
        &[
            "-n",
            site.shop.name(),
            "--leader-elect",
            "--lease-namespace",
            site.shop.name(),
        ],
    );
    // The tests themselves may run under nohup, which a child would inherit.
    let start = |wrapper: &str| {
        Daemon::spawn(
            Command::new("env")
                .args(["-i", wrapper])
                .arg(run.get_program())
                .args(run.get_args()),
        )
        .ready()
    };
    let mut leader = start("--default-signal=HUP");
    site.settle();
    leader.process().signal("HUP");
    assert!(leader.process().wait().success());
    assert_eq!(lease(&site)["holderIdentity"], Value::Null);

    let mut daemon = start("--ignore-signal=HUP");
    daemon.process().signal("HUP");
    site.settle();
}

#[test]
fn a_leader_that_cannot_renew_stands_down_and_comes_back() {
    let plane = ControlPlane::shared();
    let mut site = Site::shared();
    let proxy = Proxy::start(plane.port());
    site.kubeconfig = plane.kubeconfig_through(&proxy);
    site.shop.service_with_backends("web", 3);
    let leader = candidate(&site, "6s", &[]);
    site.wait_for("web", 3);

    proxy.silence();
    eventually("the leader to stand down", || !leads(&leader));
    site.shop.set_backends("web", 5);
    proxy.cut();
    proxy.resume();
    site.wait_for("web", 5);
    assert_eq!(site.history("web"), [Some(3), Some(5)]);
}

#[test]
fn a_paused_leader_drops_the_writes_that_it_had_queued() {
    let site = Site::shared();
    // Enough for several transactions in one job, which the rate limit spreads over many seconds.
    site.shop.service_with_backends("web", 1000);
    let mut leader = candidate(&site, "6s", &["--addresses", "pods", "--rate-limit", "0.2"]);
    let written = eventually_some("the first transaction", || {
        Some(site.etcd.count("")).filter(|keys| *keys > 0)
    });
    // Stopped within the step that follows etcd's reply, the job would be past its check of the
    // term. The daemon has one thread, so when it answers, that step is over and the job waits for
    // the rate limit.
    std::thread::sleep(Duration::from_secs(1));
    leader.get("/healthz");
    leader.process().signal("STOP");
    assert!(written < 500, "the job must still be under way");

    let usurper = json!({"spec": {"holderIdentity": "other", "leaseDurationSeconds": 3600}});
    std::thread::sleep(Duration::from_secs(6));
    site.shop.patch("Lease", LEASE, &usurper);
    let revision = site.etcd.revision();
    leader.process().signal("CONT");
    leader.wait_for_log(&["standing by", "other"]);
    never("a write after the pause", Duration::from_secs(6), || {
        site.etcd.revision() != revision
    });
    assert!(!leads(&leader));
}

#[test]
fn a_deleted_lease_is_made_again() {
    let site = Site::shared();
    let _leader = candidate(&site, "6s", &[]);
    site.settle();
    site.shop.delete("Lease", LEASE);
    eventually("a new Lease", || !site.shop.list("Lease").is_empty());
    site.settle();
}

#[test]
fn without_the_right_to_the_lease_nothing_is_written_and_the_log_says_why() {
    let plane = ControlPlane::shared();
    let mut site = Site::shared();
    site.kubeconfig =
        plane.kubeconfig_for(&site.shop.token(&headcount_tests::objects::reader_rules()));
    site.shop.service_with_backends("web", 3);
    let daemon = candidate(&site, "6s", &[]);
    daemon.wait_for_log(&["forbidden", "grant get, create and update"]);
    assert_eq!(site.etcd.count(""), 0);
}

#[test]
fn a_dry_run_leaves_the_lease_to_daemons_that_write() {
    let site = Site::shared();
    site.shop.service_with_backends("web", 3);
    let mut daemon = candidate(&site, "6s", &["--dry-run"]);
    eventually("the plan", || daemon.process().stdout().contains("count=3"));
    assert!(site.shop.list("Lease").is_empty());
}

#[test]
fn an_election_that_cannot_work_is_bad_usage() {
    let file = headcount_tests::corpus("faults.json");
    headcount(&["run", "-f", &file, "--leader-elect"]).failure(2, &["--leader-elect"]);
    headcount(&["run", "--leader-elect", "--lease-duration", "10ms"]).failure(2, &["at least"]);
    Output::of(&mut Site::shared().command("Prod EU", &["--leader-elect"]))
        .failure(2, &["--lease-name"]);
    headcount(&["run", "--lease-name", "a"]).failure(2, &["--leader-elect"]);
}
