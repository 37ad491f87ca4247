//! `headcount fleet` on a real etcd whose keys the tests write, and the demo's fleet.

use headcount_registry::{EtcdOptions, FleetUpdate, follow_fleet};
use headcount_tests::{
    Certificates, Daemon, Etcd, Output, Process, Proxy, eventually, eventually_eq, free_port,
    headcount, headcount_command,
};
use serde_json::{Value, json};

fn url(port: u16) -> String {
    format!("fleet://127.0.0.1:{port}")
}

fn publish(etcd: &Etcd, owner: &str, service: &str, count: u32) {
    let record = json!({"version": 1, "count": count});
    etcd.put(
        &format!("/headcount/heartbeats/{owner}"),
        r#"{"version": 1}"#,
    );
    etcd.put(
        &format!("/headcount/services/{owner}/{service}"),
        &record.to_string(),
    );
}

fn two_clusters() -> Etcd {
    let etcd = Etcd::start();
    publish(&etcd, "east", "shop/web", 30);
    publish(&etcd, "west", "shop/web", 10);
    etcd
}

fn rows(table: &str) -> Vec<String> {
    let row = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ");
    table.lines().map(row).collect()
}

/// `headcount fleet -w -o json`.
struct Follower(Process);

impl Follower {
    fn start(url: &str) -> Self {
        let arguments = ["fleet", url, "-w", "-o", "json"];
        let follower = Follower(Process::spawn(&mut headcount_command(&arguments)));
        follower.wait_for(40, false);
        follower
    }

    #[track_caller]
    fn wait_for(&self, total: u64, is_stale: bool) {
        eventually_eq("the total, and staleness", Some((total, is_stale)), || {
            let fleet: Value = serde_json::from_str(self.0.stdout().lines().last()?).ok()?;
            Some((fleet["items"][0]["total"].as_u64()?, fleet["stale"] == true))
        });
    }
}

#[test]
fn it_prints_totals_and_shares_and_reports_what_it_skips() {
    let etcd = two_clusters();
    publish(&etcd, "west", "bank/ledger", 2);
    etcd.put("/headcount/services/north/shop/web", "{");
    etcd.put(
        "/headcount2/services/south/shop/web",
        r#"{"version": 1, "count": 9}"#,
    );
    let url = url(etcd.port());
    let table = headcount(&["fleet", &url, "-n", "shop"]).success();
    assert_eq!(
        rows(&table.stdout),
        [
            "NAMESPACE NAME TOTAL CLUSTER STATE PUBLISHED WEIGHT SHARE",
            "shop web 40 east live 30 30 75%",
            "shop web 40 west live 10 10 25%",
        ]
    );
    assert!(table.stderr.contains("skipped services/north/shop/web"));
    let fleet = headcount(&["fleet", &url, "-o", "json"]).success().json();
    assert_eq!(
        fleet["owners"][1],
        json!({"owner": "west", "state": "live"})
    );
    assert_eq!(fleet["items"][0]["name"], "ledger");
    assert_eq!(fleet["items"][1]["clusters"][0]["share"], 0.75);
    assert_eq!(fleet["unreadable"][0]["key"], "services/north/shop/web");
}

#[test]
fn a_bad_address_exits_2_and_an_absent_etcd_3() {
    let absent = url(free_port());
    let failed = headcount(&["fleet", &absent, "-w"]).failure(3, &["cannot reach etcd"]);
    assert_eq!(failed.stderr.lines().count(), 1, "{failed:?}");
    headcount(&["fleet", &absent.replace("fleet", "etcd")]).failure(2, &["fleet://"]);
    headcount(&["fleet", &absent, "--grace", "soon"]).failure(2, &["never"]);
}

#[test]
fn a_followed_table_shows_the_end_of_a_grace_and_a_removal() {
    let etcd = two_clusters();
    let arguments = ["fleet", &url(etcd.port()), "-w", "--grace", "1s"];
    let follower = Process::spawn(&mut headcount_command(&arguments));
    let wait_for = |row: &str| eventually(row, || rows(&follower.stdout()).contains(&row.into()));
    wait_for("shop web 40 west live 10 10 25%");
    etcd.delete("/headcount/heartbeats/west");
    wait_for("shop web 30 west silent 10 0 0%");
    etcd.delete("/headcount/services/east/shop/web");
    etcd.delete("/headcount/services/west/shop/web");
    wait_for("shop web 0 (removed)");
}

#[test]
fn the_weights_stand_through_a_restart_and_a_pause_and_a_skip_is_logged_once() {
    let mut etcd = two_clusters();
    etcd.put("/headcount/services/north/shop/web", "{");
    let follower = Follower::start(&url(etcd.port()));
    etcd.stop();
    follower.wait_for(40, true);
    etcd.restart();
    publish(&etcd, "west", "shop/web", 20);
    follower.wait_for(50, false);
    etcd.pause();
    follower.wait_for(50, true);
    etcd.resume();
    publish(&etcd, "west", "shop/web", 30);
    follower.wait_for(60, false);
    assert_eq!(follower.0.stderr().matches("skipped").count(), 1);
}

#[test]
fn it_moves_on_from_a_member_that_is_gone_or_says_nothing() {
    let etcd = two_clusters();
    let members = [(); 3].map(|()| Proxy::start(etcd.port()));
    let hosts = members
        .each_ref()
        .map(|it| format!("127.0.0.1:{}", it.port()));
    let follower = Follower::start(&format!("fleet://{}", hosts.join(",")));
    members[0].cut();
    publish(&etcd, "west", "shop/web", 20);
    follower.wait_for(50, false);
    members[1].silence();
    publish(&etcd, "west", "shop/web", 30);
    follower.wait_for(60, false);
}

#[test]
fn a_member_without_a_leader_is_a_loss() {
    let etcd = two_clusters();
    let follower = Follower::start(&url(etcd.port()));
    // The second member never starts, so the first is no quorum.
    let peer = format!("--peer-urls=http://127.0.0.1:{}", free_port());
    etcd.ctl(&["member", "add", "absent", &peer]);
    follower.wait_for(40, true);
}

#[test]
fn a_list_is_of_one_revision_and_a_compaction_starts_another() {
    let etcd = Etcd::start_with(None, &["--max-txn-ops=6000"]);
    let pair = |number| (format!("/headcount/{number:04}"), String::new());
    etcd.put_all(&Vec::from_iter((0..5001).map(pair)));
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let address = url(etcd.port()).parse().unwrap();
    let mut reader = follow_fleet(&address, &EtcdOptions::default()).unwrap();
    let mut expect = |updates: &[&str]| {
        for expected in updates {
            let update = match runtime.block_on(reader.read()) {
                FleetUpdate::Keys(keys) => keys.len().to_string(),
                other => format!("{other:?}"),
            };
            assert!(update.starts_with(expected), "{update} for {expected}");
        }
    };
    expect(&["ListStarted", "5000"]);
    etcd.put("/headcount/late", "");
    etcd.put("/headcount/later", "");
    expect(&["1"]);
    etcd.ctl(&["compact", &etcd.revision().to_string()]);
    expect(&[
        "ListCompleted",
        "Lost",
        "ListStarted",
        "5000",
        "3",
        "ListCompleted",
    ]);
    etcd.delete("/headcount/late");
    expect(&["1"]);
}

#[test]
fn it_reads_over_tls_as_a_user_who_may_only_read() {
    let ours = Certificates::issue("127.0.0.1");
    let port = free_port();
    let flags = [
        "--bcrypt-cost=4",
        "--cert-file",
        &ours.cert,
        "--key-file",
        &ours.key,
    ];
    let etcd = Etcd::start_with(Some(port), &flags);
    publish(&etcd, "east", "shop/web", 30);
    for command in [
        "user add root:root-password",
        "user add reader:hunter2",
        "role add reader",
        "role grant-permission reader --prefix read /headcount/",
        "user grant-role reader reader",
        "auth enable",
    ] {
        etcd.ctl(&Vec::from_iter(command.split(' ')));
    }
    let command = |password: &str| {
        let url = format!("fleets://127.0.0.1:{port}");
        let mut command = headcount_command(&["fleet", &url, "-w", "--etcd-ca-file", &ours.ca]);
        command.env("HEADCOUNT_ETCD_USER", "reader");
        command.env("HEADCOUNT_ETCD_PASSWORD", password);
        command
    };
    Output::of(&mut command("wrong")).failure(3, &["password"]);
    let mut follower = Process::spawn(&mut command("hunter2"));
    eventually("the list", || follower.stdout().contains("100%"));
    let (key, value) = (
        "/headcount/services/east/shop/web",
        r#"{"version": 1, "count": 77}"#,
    );
    etcd.ctl(&["--user=root:root-password", "put", key, value]);
    eventually("the change", || follower.stdout().contains("77"));
    follower.kill();
    assert_eq!(follower.stderr(), "");
}

#[test]
fn in_the_demo_one_cluster_scales_one_is_drained_and_one_falls_silent() {
    let mut demo = Daemon::spawn(&mut headcount_command(&["demo", "--fleet"])).ready();
    assert_eq!(demo.json("/api/v1/fleet")["owners"][2]["owner"], "west");
    for row in [
        "east live 30 30 50%",
        "west live 20 0 0%",
        "north silent 10 0 0%",
    ] {
        eventually(row, || {
            rows(&demo.process().stdout())
                .iter()
                .any(|it| it.ends_with(row))
        });
    }
}
