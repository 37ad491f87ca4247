//! What every registry promises, checked with the real binary against the real API server.
//!
//! A new registry implements `Subject` and joins the list at the end.

use headcount_tests::{Daemon, Etcd, Output, Proxy, eventually, eventually_eq};
use serde_json::json;

use super::cloud_map::CloudMap;
use super::consul::Consul;
use super::directory::Directory;
use super::fleet::Fleet;
use super::kubernetes::Kubernetes;
use super::skydns::SkyDns;
use super::{Stage, Subject};

fn an_entry_follows_its_service(stage: Stage<impl Subject>) {
    let _daemon = stage.run_unaware().ready();
    stage.expose("web", 2);
    stage.expose("web-admin", 1);
    for ready in [2, 5, 3, 0] {
        stage.shop.set_backends("web", ready);
        stage.wait_for("web", ready);
    }
    stage.set_addresses("web", &["203.0.113.8", "203.0.113.9", "2001:db8::1"]);
    stage.wait_for_endpoints(
        "web",
        0,
        &["203.0.113.8:80", "203.0.113.9:80", "2001:db8::1:80"],
    );
    stage.set_addresses("web", &[]);
    stage.wait_for_endpoints("web", 0, &[]);
    stage.shop.delete("Service", "web");
    eventually_eq("the removal", None, || stage.listing("web"));
    stage.wait_for("web-admin", 1);
    stage.shop.delete("Service", "web-admin");
    eventually("an empty registry", || stage.registry.is_empty(&stage.shop));
    stage.expose("again", 1);
    stage.wait_for("again", 1);
}

fn idling_a_held_fall_and_a_restart_write_nothing<S: Subject>(stage: Stage<S>) {
    stage.expose("web", 5);
    stage.expose("cart", 1);
    stage.shop.service_with_backends("internal", 0);
    let mut daemon = stage.run("1h");
    stage.wait_for("web", 5);
    stage.wait_for("cart", 1);
    stage.wait_for_endpoints("internal", 0, &[]);
    stage.reconcile();
    let mut writes = stage.registry.traffic().writes;
    assert!(writes > 0, "the registry's writes are not being counted");
    stage.shop.set_backends("web", 2);
    eventually_eq("the fall", 2, || {
        daemon.service(stage.shop.name(), "web")["ready"].clone()
    });
    stage.reconcile();
    if S::IS_DNS {
        // The addresses that left, in one transaction.
        writes += 1;
    }
    daemon.kill();
    let _daemon = stage.run("1h").ready();
    stage.reconcile();
    assert_eq!(stage.registry.traffic().writes, writes);
    stage.wait_for("web", 5);
}

fn foreign_entries_survive_a_run_and_a_purge<S: Subject>(stage: Stage<S>) {
    let names = ["web", "theirs"];
    names
        .into_iter()
        .for_each(|name| stage.registry.plant(&stage.shop, name, "prod-us"));
    let theirs = names.map(|name| Some(stage.listing(name).unwrap()));
    stage.expose("web", 3);
    stage.expose("cart", 2);
    let daemon = stage.run("100ms");
    stage.wait_for("cart", 2);
    if S::KEEPS_OWNERS_APART {
        stage.wait_for("web", 3);
    } else {
        daemon.wait_for_log(&["web", "another owner"]);
    }
    drop(daemon);
    stage.purge().success();
    assert_eq!(stage.listing("cart"), None);
    assert_eq!(names.map(|name| stage.listing(name)), theirs);
}

fn a_manual_edit_is_repaired(stage: Stage<impl Subject>) {
    stage.expose("web", 3);
    let _daemon = stage.run("100ms");
    stage.wait_for("web", 3);
    stage.registry.tamper(&stage.shop, "web");
    stage.wait_for("web", 3);
    stage.registry.erase(&stage.shop, "web");
    stage.wait_for("web", 3);
}

fn a_rise_lands_on_an_entry_that_was_edited_since_the_read(stage: Stage<impl Subject>) {
    stage.expose("web", 3);
    let _daemon = stage.run_unaware();
    stage.wait_for("web", 3);
    stage.registry.tamper(&stage.shop, "web");
    stage.shop.set_backends("web", 4);
    stage.wait_for("web", 4);
}

fn an_outage_ends_with_the_newest_values(stage: Stage<impl Subject>) {
    stage.expose("web", 1);
    stage.expose("cart", 1);
    let daemon = stage.run("100ms");
    stage.wait_for("web", 1);
    stage.wait_for("cart", 1);
    stage.proxy.cut();
    stage.shop.set_backends("web", 2);
    stage.shop.set_backends("web", 3);
    stage.shop.delete("Service", "cart");
    daemon.wait_for_log(&["cannot reach"]);
    stage.wait_for("web", 1);
    stage.proxy.resume();
    stage.wait_for("web", 3);
    eventually_eq("the removal", None, || stage.listing("cart"));
}

fn a_dry_run_prints_each_change_once_and_writes_nothing<S: Subject>(stage: Stage<S>) {
    let records = 1 + usize::from(S::IS_DNS);
    stage.expose("web", 3);
    let writes = stage.registry.traffic().writes;
    let mut daemon = Daemon::spawn(stage.run_command("100ms", "1s").arg("--dry-run"));
    let mut puts = |count| {
        daemon
            .process()
            .stdout()
            .lines()
            .filter(|l| l.contains("put ") && l.contains(count))
            .count()
    };
    eventually_eq("the first value", records, || puts("count=3"));
    stage.shop.set_backends("web", 4);
    eventually_eq("the rise", records, || puts("count=4"));
    stage.reconcile();
    assert_eq!(
        [
            puts("count=3"),
            puts("count=4"),
            stage.registry.traffic().writes
        ],
        [records, records, writes]
    );
    assert!(stage.registry.is_empty(&stage.shop));
}

fn a_purge_leaves_no_trace(stage: Stage<impl Subject>) {
    let names = ["a", "b", "c"];
    names.into_iter().for_each(|name| stage.expose(name, 1));
    let mut daemon = stage.run_unaware();
    names.into_iter().for_each(|name| stage.wait_for(name, 1));
    assert!(daemon.terminate().success() && !stage.registry.is_empty(&stage.shop));
    stage.purge().success();
    assert!(stage.registry.is_empty(&stage.shop));
}

fn another_owners_entries_are_taken_over_in_place(stage: Stage<impl Subject>) {
    let former = format!("former-{}", stage.shop.name());
    stage.expose("web", 3);
    stage.set_addresses("web", &["203.0.113.7", "203.0.113.8"]);
    stage.expose("left", 1);
    let mut daemon = Daemon::spawn(&mut stage.command_as(&former, &["run"]));
    eventually("the former owner's entries", || {
        stage.listing("web").is_some() && stage.listing("left").is_some()
    });
    eventually_eq("its last write", Some(2.0), || {
        daemon.metric("headcount_registry_writes_total", &[])
    });
    daemon.kill();
    let birth = stage.registry.birth(&stage.shop, "web");
    let left = stage.listing("left");
    stage.shop.patch(
        "Service",
        "left",
        &json!({"metadata": {"annotations": {"headcount.dev/publish": "false"}}}),
    );
    stage.set_addresses("web", &["203.0.113.7"]);

    let daemon = Daemon::spawn(
        stage
            .run_command("100ms", "1s")
            .args(["--adopt-from", &former]),
    );
    stage.wait_for("web", 3);
    stage.reconcile();
    drop(daemon);
    assert_eq!(stage.registry.birth(&stage.shop, "web"), birth);
    assert_eq!(stage.listing("left"), left);

    Output::of(&mut stage.command_as(&former, &["purge", "--yes"])).success();
    stage.wait_for("web", 3);
    stage.purge().success();
    assert!(stage.registry.is_empty(&stage.shop));
}

fn a_write_that_finds_its_entry_gone_brings_the_others_back(stage: Stage<impl Subject>) {
    let names = ["web", "cart"];
    names.into_iter().for_each(|name| stage.expose(name, 1));
    let daemon = stage.run_unaware();
    eventually_eq("both writes", Some(2.0), || {
        daemon.metric("headcount_registry_writes_total", &[])
    });
    names
        .into_iter()
        .for_each(|name| stage.registry.erase(&stage.shop, name));
    stage.shop.set_backends("web", 2);
    stage.wait_for("cart", 1);
    stage.wait_for("web", 2);

    names
        .into_iter()
        .for_each(|name| stage.registry.erase(&stage.shop, name));
    stage.shop.service_with_backends("new", 0);
    stage.wait_for("cart", 1);
}

#[test]
fn a_silent_registry_holds_up_no_other() {
    let stage = Stage::<Etcd>::new();
    let consul = Consul::start();
    let directory = Directory::start();
    let to_consul = Proxy::start(consul.port());
    let to_directory = Proxy::start(directory.port());
    let mut command = stage.run_command("100ms", "1h");
    consul.connect(&mut command, &to_consul);
    directory.connect(&mut command, &to_directory);
    to_consul.silence();
    stage.expose("web", 3);
    let _daemon = Daemon::spawn(&mut command);
    stage.wait_for("web", 3);
    eventually_eq("Service Directory", stage.listing("web"), || {
        directory.listing(&stage.shop, "web")
    });
    assert_eq!(consul.listing(&stage.shop, "web"), None);
    to_consul.resume();
    eventually_eq("Consul", stage.listing("web"), || {
        consul.listing(&stage.shop, "web")
    });
}

macro_rules! contract {
    ($($module:ident: $subject:ident),*) => {$(
        mod $module {
            contract!(@cases $subject:
                an_entry_follows_its_service
                idling_a_held_fall_and_a_restart_write_nothing
                foreign_entries_survive_a_run_and_a_purge
                a_manual_edit_is_repaired
                a_rise_lands_on_an_entry_that_was_edited_since_the_read
                an_outage_ends_with_the_newest_values
                a_dry_run_prints_each_change_once_and_writes_nothing
                a_purge_leaves_no_trace
                another_owners_entries_are_taken_over_in_place
                a_write_that_finds_its_entry_gone_brings_the_others_back
            );
        }
    )*};
    (@cases $subject:ident: $($case:ident)*) => {$(
        #[test]
        fn $case() {
            super::$case(super::Stage::<super::$subject>::new());
        }
    )*};
}

contract!(etcd: Etcd, skydns: SkyDns, fleet: Fleet, consul: Consul, kubernetes: Kubernetes, cloud_map: CloudMap, service_directory: Directory);
