//! Replacing the CN-WAN operator: its settings, its labels, and the entries that it left in etcd.

use headcount_tests::{
    ControlPlane, Daemon, Folder, Output, Site, eventually, eventually_eq, headcount_command,
    objects,
};
use serde_json::{Value, json};

const WATCH: &str = "operator.cnwan.io/watch";

/// Starts the daemon with these settings, and the site's etcd as their registry under `/wan/`.
fn start(site: &Site, settings: &str, more: &[&str]) -> Daemon {
    let etcd =
        json!({"prefix": "wan", "endpoints": [{"host": "127.0.0.1", "port": site.etcd.port()}]});
    let folder = Folder::default();
    let file = folder.write(
        "settings.yaml",
        format!("{settings}\nserviceRegistry:\n  etcd: {etcd}\n"),
    );
    let common = [
        "--kubeconfig",
        &site.kubeconfig,
        "-n",
        site.shop.name(),
        "--min-interval",
        "10ms",
    ];
    Daemon::start(
        &[
            &common[..],
            &["--owner", Site::OWNER, "--cnwan-settings", &file],
            more,
        ]
        .concat(),
    )
}

/// Creates a Service with three backends, these annotations and these external addresses.
fn create(site: &Site, name: &str, annotations: Value, addresses: &[&str]) {
    let mut service = objects::service_without_selector(name);
    service["metadata"]["annotations"] = annotations;
    service["spec"]["externalIPs"] = json!(addresses);
    site.shop.create(&objects::slice(name, name, 3));
    site.shop.create(&service);
}

fn create_qualified(site: &Site, name: &str) {
    create(
        site,
        name,
        json!({"cnwan.io/profile": "video"}),
        &["203.0.113.7"],
    );
}

fn key(site: &Site, rest: &str) -> String {
    format!("/wan/namespaces/{}/services/{rest}", site.shop.name())
}

#[track_caller]
fn wait_for_services(site: &Site, expected: &[&str]) {
    let prefix = key(site, "");
    eventually_eq("the registered Services", expected.to_vec(), || {
        let names = site
            .etcd
            .list(&prefix)
            .into_keys()
            .map(|key| key[prefix.len()..].to_owned());
        names.filter(|name| !name.contains('/')).collect::<Vec<_>>()
    });
}

#[test]
fn a_service_needs_an_allowed_annotation_and_an_address_and_is_written_as_the_operator_wrote_it() {
    let site = Site::shared();
    site.shop.label(&json!({WATCH: "enabled"}));
    let annotations =
        json!({"cnwan.io/profile": "video", "a.io/tier": "1", "tier": "2", "a.io/other": "3"});
    create(&site, "web", annotations, &["203.0.113.7"]);
    create(&site, "internal", json!({"cnwan.io/profile": "video"}), &[]);
    create(
        &site,
        "plain",
        json!({"a.io/other": "3", "headcount.dev/window": "1s"}),
        &["203.0.113.8"],
    );
    let settings = "serviceAnnotations: [cnwan.io/*, '*/tier']\ncloudMetadata: {network: vpc, subNetwork: east}";
    let daemon = start(&site, settings, &[]);
    wait_for_services(&site, &["web"]);
    let expected = format!(
        "name: web\nnamespaceName: {}\nmetadata:\n    a.io/tier: \"1\"\n    cnwan.io/network: vpc\n    \
         cnwan.io/profile: video\n    cnwan.io/sub-network: east\n    owner: prod-eu\n",
        site.shop.name()
    );
    assert_eq!(site.etcd.get(&key(&site, "web")), Some(expected));
    assert!(
        site.etcd
            .get(&key(&site, "web/endpoints/web-970cde8619"))
            .is_some()
    );
    assert_eq!(
        daemon.service(site.shop.name(), "plain")["ready"],
        3,
        "it is still counted"
    );

    site.shop.patch(
        "Service",
        "internal",
        &json!({"spec": {"externalIPs": ["203.0.113.9"]}}),
    );
    site.shop.patch(
        "Service",
        "web",
        &json!({"metadata": {"annotations": null}}),
    );
    wait_for_services(&site, &["internal"]);
}

#[test]
fn namespace_labels_take_effect_live_in_every_spelling() {
    for (policy, is_on_at_first, label, value) in [
        ("", false, WATCH, "Enabled"),
        ("watchNamespacesByDefault: true", true, WATCH, "disabled"),
        (
            "namespace: {listPolicy: allowlist}",
            false,
            "operator.cnwan.io/allowed",
            "",
        ),
        (
            "namespace: {listPolicy: blocklist}",
            true,
            "operator.cnwan.io/blocked",
            "yes",
        ),
    ] {
        let site = Site::shared();
        create_qualified(&site, "web");
        let daemon = start(
            &site,
            &format!("{policy}\nservice: {{annotations: ['*/*']}}"),
            &[],
        );
        let expect = |is_on: bool| {
            eventually_eq(policy, is_on, || {
                daemon.service(site.shop.name(), "web")["published"] == 3
            });
            wait_for_services(&site, if is_on { &["web"] } else { &[] });
        };
        expect(is_on_at_first);
        site.shop.label(&json!({label: value}));
        expect(!is_on_at_first);
        site.shop.label(&json!({label: null}));
        expect(is_on_at_first);
    }
}

#[test]
fn only_a_service_with_the_label_has_a_count() {
    let site = Site::shared();
    create_qualified(&site, "web");
    let settings = "watchNamespacesByDefault: true\nserviceAnnotations: [cnwan.io/*]\n\
        service: {registerPodsCount: {annotationKey: pods}}";
    let _daemon = start(&site, settings, &[]);
    wait_for_services(&site, &["web"]);
    let entry = || site.etcd.get(&key(&site, "web")).expect("the entry");
    let without = entry();
    assert!(
        !without.contains("pods") && !without.contains("count"),
        "{without}"
    );

    let label =
        |value: Value| json!({"metadata": {"labels": {"operator.cnwan.io/pods-count": value}}});
    site.shop.patch("Service", "web", &label(json!("ENABLED")));
    eventually("the count", || entry().contains("    pods: \"3\"\n"));
    site.shop.set_backends("web", 5);
    eventually("the rise", || entry().contains("    pods: \"5\"\n"));
    site.shop.patch("Service", "web", &label(Value::Null));
    eventually_eq("the count to go", without, entry);
}

#[test]
fn the_operators_entries_are_taken_over_in_place_and_none_is_deleted() {
    let site = Site::shared();
    create_qualified(&site, "web");
    let namespace = site.shop.name();
    let owner = "metadata:\n    owner: cnwan-operator\n";
    site.etcd.put(
        &format!("/wan/namespaces/{namespace}"),
        &format!("name: {namespace}\n{owner}"),
    );
    for name in ["web", "elsewhere"] {
        site.etcd.put(
            &key(&site, name),
            &format!("name: {name}\nnamespaceName: {namespace}\n{owner}"),
        );
    }
    let endpoint = format!(
        "name: web-970cde8619\nserviceName: web\nnamespaceName: {namespace}\n{owner}address: 203.0.113.7\nport: 80\n"
    );
    site.etcd
        .put(&key(&site, "web/endpoints/web-970cde8619"), &endpoint);
    let before = site.etcd.list("");
    let start_revision = site.etcd.revision();

    let _daemon = start(
        &site,
        "watchNamespacesByDefault: true\nserviceAnnotations: [cnwan.io/*]",
        &[],
    );
    eventually_eq("the takeover", [key(&site, "elsewhere")], || {
        let theirs = site
            .etcd
            .list("")
            .into_iter()
            .filter(|(_, entry)| entry.contains("cnwan-operator"));
        theirs.map(|(key, _)| key).collect::<Vec<_>>()
    });
    for revision in start_revision..=site.etcd.revision() {
        assert!(
            before
                .keys()
                .all(|key| site.etcd.get_at(key, revision).is_some()),
            "a gap at revision {revision}"
        );
    }
    site.shop.delete("Service", "web");
    wait_for_services(&site, &["elsewhere"]);
}

#[test]
fn the_operators_count_is_held_as_after_a_restart() {
    let site = Site::shared();
    create_qualified(&site, "web");
    site.shop.patch(
        "Service",
        "web",
        &json!({"metadata": {"labels": {"operator.cnwan.io/pods-count": "enabled"}}}),
    );
    site.etcd.put(
        &key(&site, "web"),
        "name: web\nmetadata:\n    owner: cnwan-operator\n    pods: \"9\"\n",
    );
    let settings = "watchNamespacesByDefault: true\nserviceAnnotations: [cnwan.io/*]\n\
        service: {registerPodsCount: {annotationKey: pods}}";
    let _daemon = start(&site, settings, &["--window", "1h"]);
    let entry = || site.etcd.get(&key(&site, "web")).expect("the entry");
    eventually("the takeover", || entry().contains(Site::OWNER));
    assert!(entry().contains("    pods: \"9\"\n"), "{}", entry());
}

#[test]
fn a_registry_on_the_command_line_replaces_that_of_the_settings() {
    let site = Site::shared();
    create_qualified(&site, "web");
    let settings = "watchNamespacesByDefault: true\nserviceAnnotations: [cnwan.io/*]";
    let _daemon = start(&site, settings, &["--registry", &site.etcd.registry()]);
    eventually("the entry", || site.etcd.get(&site.key("web")).is_some());
    assert_eq!(site.etcd.count("/wan/"), 0);
}

#[test]
fn without_the_right_to_list_namespaces_nothing_is_decided() {
    let plane = ControlPlane::shared();
    let site = Site::shared();
    let folder = Folder::default();
    let site = Site {
        kubeconfig: plane.kubeconfig_for(&site.shop.token(&objects::reader_rules())),
        ..site
    };
    create_qualified(&site, "web");
    let file = folder.write(
        "settings.yaml",
        "watchNamespacesByDefault: true\nserviceAnnotations: [cnwan.io/*]",
    );
    let daemon = site.spawn(&["--cnwan-settings", &file]);
    daemon.wait_for_log(&["namespaces", "forbidden"]);
    assert_eq!(
        (daemon.get("/readyz").status, site.etcd.count("")),
        (503, 0)
    );
}

#[test]
fn settings_that_cannot_be_honoured_stop_the_daemon_before_it_starts() {
    let folder = Folder::default();
    let etcd = "serviceRegistry: {etcd: {endpoints: [{host: 127.0.0.1, port: 1}]";
    for (settings, words) in [
        (
            format!("{etcd}}}}}\ncloudMetadata: {{network: auto}}"),
            &["cloudMetadata.network", "metadata server"][..],
        ),
        (
            format!("{etcd}, authentication: WithUsernameAndPassword}}}}"),
            &["--etcd-password-file"],
        ),
        (
            "serviceAnnotations: [a]".to_owned(),
            &["no registry", "--registry"],
        ),
        (
            "serviceAnnotations: [a".to_owned(),
            &["settings.yaml", "line 1"],
        ),
    ] {
        let file = folder.write("settings.yaml", settings);
        Output::of(&mut headcount_command(&[
            "run",
            "--owner",
            "a",
            "--cnwan-settings",
            &file,
        ]))
        .failure(2, words);
    }
}
