//! Command lines and inputs that would delete more than was meant are refused before any registry
//! is touched.

use headcount_tests::{Daemon, Etcd, Folder, Output, eventually, headcount, objects, tool};
use serde_json::json;

#[test]
fn a_slip_gets_status_2_and_changes_nothing() {
    let etcd = Etcd::start();
    let folder = Folder::default();
    let key = "/service-registry/namespaces/default/services/web";
    etcd.put(
        key,
        "name: web\nnamespaceName: default\nmetadata:\n    count: \"5\"\n    owner: me\n",
    );
    let empty = folder.write("empty.yaml", "");
    let api = folder.write("api.json", objects::service("api").to_string());
    let registry = etcd.registry();
    let revision = etcd.revision();
    for (arguments, cause) in [
        (
            &["run", "--listen=127.0.0.1:0", "-f", &empty][..],
            "no Service",
        ),
        (
            &[
                "run",
                "--listen=127.0.0.1:0",
                "-f",
                &api,
                "--namespace-selector",
                "a=b",
            ],
            "no Namespace",
        ),
        (&["run", "-f", &api, "-n", "a,b"], "repeat -n"),
        (&["run", "-f", &api, "-n", "a", "-A"], "only one"),
        (&["purge", "--yes", "-n", "a", "-A"], "only one"),
        (&["purge", "--yes", "-f", &api], "no -f"),
    ] {
        let refused = headcount(&[arguments, &["--registry", &registry, "--owner", "me"]].concat());
        assert!(
            refused.code == Some(2) && refused.stderr.contains(cause),
            "{arguments:?}: {refused:#?}"
        );
    }
    assert_eq!(etcd.revision(), revision);
}

#[test]
fn files_are_published_under_the_same_rules_with_metrics_that_promtool_accepts() {
    let etcd = Etcd::start();
    let folder = Folder::default();
    let key = "/service-registry/namespaces/default/services/web";
    etcd.put(
        key,
        "name: web\nnamespaceName: default\nmetadata:\n    count: \"5\"\n    owner: me\n",
    );
    let file = folder.write(
        "web.json",
        json!([objects::service("web"), objects::deployment("web", 2)]).to_string(),
    );
    let daemon = Daemon::start(&[
        "-f",
        &file,
        "--registry",
        &etcd.registry(),
        "--owner",
        "me",
        "--window",
        "1h",
    ]);
    daemon.wait_for_log(&["WARN", "predicted"]);
    eventually("the first reconcile", || {
        daemon.metric("headcount_registry_up", &[]) == Some(1.0)
    });
    let web = daemon.service("default", "web");
    assert_eq!((&web["ready"], &web["published"]), (&json!(2), &json!(5)));
    let checked = Output::with_input(
        tool("promtool").args(["check", "metrics"]),
        daemon.get("/metrics").body,
    );
    assert_eq!(checked.code, Some(0), "{checked:#?}");
}

#[test]
fn a_json_log_ends_with_its_error_as_json() {
    let refused = headcount(&[
        "run",
        "--log-format",
        "json",
        "--registry",
        "etcd://127.0.0.1:1",
    ]);
    let line: serde_json::Value = serde_json::from_str(&refused.stderr).unwrap();
    assert!(
        line["level"] == "ERROR" && line["message"].as_str().unwrap().contains("--owner"),
        "{line}"
    );
}
