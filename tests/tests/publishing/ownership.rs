//! Only this owner's entries are changed or deleted, and never by mistake.

use headcount_tests::{
    ControlPlane, Daemon, Output, Site, eventually, eventually_eq, headcount, headcount_command,
};
use serde_json::json;

/// Leaves an entry as a daemon of `owner` would have written it, and returns its value.
fn plant(site: &Site, service: &str, owner: &str) -> String {
    let (namespace, name) = service
        .split_once('/')
        .unwrap_or((site.shop.name(), service));
    let entry = format!(
        "name: {name}\nnamespaceName: {namespace}\nmetadata:\n    count: \"7\"\n    owner: {owner}\n"
    );
    site.etcd.put(&site.key(service), &entry);
    entry
}

/// Twelve entries of our own for Services that this cluster does not have.
fn plant_another_cluster(site: &Site) {
    for number in 0..12 {
        plant(site, &format!("old-{number}"), Site::OWNER);
    }
}

fn purge(site: &Site, arguments: &[&str], input: &str) -> Output {
    let mut purge = headcount_command(&[
        "purge",
        "--registry",
        &site.etcd.registry(),
        "--owner",
        Site::OWNER,
    ]);
    Output::with_input(purge.args(arguments), input)
}

#[test]
fn another_owners_entry_is_a_reported_conflict_and_is_never_touched() {
    let site = Site::shared();
    plant(&site, "web", "prod-us");
    let before = site.etcd.versions(&site.key("web"));
    site.shop.service_with_backends("web", 2);
    let daemon = site.start(&[]);
    daemon.wait_for_log(&["WARN", "web", "owner"]);
    assert!(daemon.metric("headcount_registry_conflicts", &[]) >= Some(1.0));
    site.shop.set_backends("web", 3);
    site.settle();
    site.shop.delete("Service", "web");
    site.settle();
    assert_eq!(site.etcd.versions(&site.key("web")), before);
}

#[test]
fn a_name_that_the_other_owner_gives_up_is_published() {
    let site = Site::shared();
    plant(&site, "web", "prod-us");
    site.shop.service_with_backends("web", 2);
    let _daemon = site.start(&["--reconcile-interval", "200ms"]);
    site.settle();
    site.etcd.delete(&site.key("web"));
    site.wait_for("web", 2);
}

#[test]
fn a_renamed_owner_adopts_its_entries_in_place_and_holds_their_counts() {
    let site = Site::shared();
    plant(&site, "web", "former");
    plant(&site, "api", "prod-us");
    let births = site.etcd.births(&site.key("web"));
    ["web", "api"]
        .iter()
        .for_each(|name| site.shop.service_with_backends(name, 2));
    let daemon = site.start(&["--adopt-from", "former", "--window", "1h"]);
    daemon.wait_for_log(&["published", "service=web", "count=7"]);
    assert!(
        site.etcd
            .get(&site.key("web"))
            .unwrap()
            .contains("owner: prod-eu")
    );
    assert_eq!(
        (site.history("web"), site.etcd.births(&site.key("web"))),
        (vec![Some(7)], births)
    );

    site.settle();
    assert!(!daemon.log().contains("service=api"), "{}", daemon.log());
    let shown = |name| {
        headcount(&[
            "service",
            name,
            "-n",
            site.shop.name(),
            "--daemon",
            &daemon.url(""),
        ])
        .success()
        .stdout
    };
    assert!(
        shown("web").contains("written") && shown("api").contains("conflict"),
        "{}",
        shown("api")
    );
    Output::of(&mut site.command("same", &["--adopt-from", "same"])).failure(2, &["--adopt-from"]);
}

#[test]
fn two_owners_in_one_namespace_leave_each_others_entries() {
    let site = Site::shared();
    for (service, region) in [("web", "eu"), ("api", "us")] {
        site.shop.service_with_backends(service, 1);
        site.shop.patch(
            "Service",
            service,
            &json!({"metadata": {"labels": {"region": region}}}),
        );
    }
    let often = ["--reconcile-interval", "100ms"];
    let _europe = site.start(&[&often[..], &["--service-selector", "region!=us"]].concat());
    site.wait_for("web", 1);
    let mut america = site.command(
        "prod-us",
        &["-n", site.shop.name(), "--service-selector", "region=us"],
    );
    let _america = Daemon::spawn(america.args(often));
    site.wait_for("api", 1);

    // A repair shows that the first daemon has reconciled since the second one wrote.
    site.etcd.delete(&site.key("web"));
    site.wait_for("web", 1);
    assert_eq!(site.history("api"), [Some(1)]);
    assert_eq!(site.history("web"), [Some(1), None, Some(1)]);
}

#[test]
fn removing_web_leaves_web_admin() {
    let site = Site::shared();
    site.shop.service_with_backends("web", 1);
    site.shop.service_with_backends("web-admin", 2);
    let _daemon = site.start(&["--addresses", "pods"]);
    eventually_eq("two entries and three endpoints", 5, || {
        site.etcd.count(&site.key("web"))
    });
    let admin = site.etcd.versions(&site.key("web-admin"));
    site.shop.delete("Service", "web");
    site.wait_for("web", None);
    assert_eq!(site.etcd.versions(&site.key("web")), admin);
}

#[test]
fn the_wrong_cluster_does_not_wipe_the_registry() {
    let site = Site::shared();
    plant_another_cluster(&site);
    site.shop.service_with_backends("web", 1);
    let daemon = site.start(&["--reconcile-interval", "100ms"]);
    daemon.wait_for_log(&["--allow-mass-delete"]);
    site.wait_for("web", 1);
    // Nor does a later reconcile, which shows itself by a repair.
    site.etcd.delete(&site.key("web"));
    site.wait_for("web", 1);
    site.settle();
    assert_eq!(site.etcd.count(&site.key("old-")), 12);
    drop(daemon);

    let _daemon = site.start(&["--allow-mass-delete"]);
    eventually_eq("old entries", 0, || site.etcd.count(&site.key("old-")));
    assert_eq!(site.count("web"), Some(1));
}

#[test]
fn nor_does_a_second_start_on_the_wrong_cluster() {
    let site = Site::shared();
    plant_another_cluster(&site);
    (0..15).for_each(|number| site.shop.service_with_backends(&format!("new-{number}"), 1));
    for _ in 0..2 {
        let daemon = site.start(&[]);
        daemon.wait_for_log(&["--allow-mass-delete"]);
        site.settle();
        assert_eq!(
            (
                site.etcd.count(&site.key("old-")),
                site.etcd.count(&site.key("new-"))
            ),
            (12, 15)
        );
    }
}

#[test]
fn a_mistyped_selector_does_not_wipe_the_registry() {
    let site = Site::shared();
    plant_another_cluster(&site);
    for number in 0..12 {
        site.shop.service_with_backends(&format!("old-{number}"), 7);
    }
    let mut daemon = site.start(&["--service-selector", "teir=edge"]);
    daemon.wait_for_log(&["--allow-mass-delete"]);
    assert!(daemon.terminate().success());
    assert_eq!(site.etcd.count(&site.key("old-")), 12);
}

#[test]
fn leftovers_are_deleted_only_in_the_watched_namespaces() {
    let site = Site::shared();
    let elsewhere = format!(
        "{}/gone",
        ControlPlane::shared().namespace("elsewhere").name()
    );
    plant(&site, "gone", Site::OWNER);
    plant(&site, &elsewhere, Site::OWNER);
    let _daemon = site.start(&[]);
    site.wait_for("gone", None);
    site.settle();
    assert_eq!(site.count(&elsewhere), Some(7));
}

#[test]
fn a_manual_edit_of_our_entry_is_repaired() {
    let site = Site::shared();
    site.shop.service_with_backends("web", 2);
    let _daemon = site.start(&["--reconcile-interval", "200ms"]);
    site.wait_for("web", 2);
    plant(&site, "web", Site::OWNER);
    site.wait_for("web", 2);
}

#[test]
fn purge_needs_a_confirmation_and_removes_only_this_owners_entries() {
    let site = Site::shared();
    plant(&site, "theirs/web", "prod-us");
    site.etcd.put("/unrelated", "kept");
    let others = site.etcd.versions("");
    site.shop.service_with_backends("web", 2);
    let daemon = site.start(&["--addresses", "pods"]);
    eventually("an entry and its endpoints", || {
        site.etcd.count(&site.key("web")) == 3
    });
    drop(daemon);

    let revision = site.etcd.revision();
    for answer in ["", "n\n"] {
        assert_ne!(purge(&site, &[], answer).code, Some(0));
    }
    assert!(
        purge(&site, &["--dry-run"], "")
            .success()
            .stdout
            .contains(&format!("delete {}\n", site.key("web")))
    );
    assert_eq!(site.etcd.revision(), revision);

    purge(&site, &[], "y\n").success();
    assert_eq!(site.etcd.versions(""), others);
    purge(&site, &["--yes"], "").success();
}
