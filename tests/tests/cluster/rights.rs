//! Credentials and rights: the least that is enough, and what is said when they are not.

use headcount_tests::{
    ControlPlane, Daemon, Folder, Output, Site, free_port, headcount, headcount_command, objects,
};
use serde_json::json;

#[test]
fn rights_in_one_namespace_are_enough_with_n() {
    let plane = ControlPlane::shared();
    let mut site = Site::shared();
    site.kubeconfig = plane.kubeconfig_for(&site.shop.token(&objects::reader_rules()));
    site.shop.service_with_backends("web", 2);
    let daemon = site.start(&[]);
    site.wait_for("web", 2);
    site.shop.set_backends("web", 3);
    site.wait_for("web", 3);
    assert!(!daemon.log().contains("forbidden"), "{}", daemon.log());

    let services = headcount(&[
        "services",
        "--kubeconfig",
        &site.kubeconfig,
        "-n",
        site.shop.name(),
        "-o",
        "json",
    ]);
    assert_eq!(services.success().json()["items"][0]["ready"], 3);
    headcount(&["services", "--kubeconfig", &site.kubeconfig, "-A"])
        .failure(3, &["forbidden", "-n "]);
}

#[test]
fn a_missing_right_is_named_and_nothing_is_published() {
    let plane = ControlPlane::shared();
    let mut site = Site::shared();
    let without_slices = json!([objects::reader_rules()[0]]);
    site.kubeconfig = plane.kubeconfig_for(&site.shop.token(&without_slices));
    site.shop.service_with_backends("web", 2);
    let explanation = ["endpointslices", "grant"];
    headcount(&[
        "services",
        "--kubeconfig",
        &site.kubeconfig,
        "-n",
        site.shop.name(),
    ])
    .failure(3, &explanation);

    // Without its slices the Service would count as zero.
    let daemon = site.spawn(&[]);
    daemon.wait_for_log(&explanation);
    assert_eq!(daemon.get("/readyz").status, 503);
    assert_eq!(site.etcd.count(""), 0);
}

#[test]
fn a_refused_credential_is_explained_and_never_printed() {
    let kubeconfig = ControlPlane::shared().kubeconfig_for("expired-s3cr3t");
    let refused = headcount(&["services", "--kubeconfig", &kubeconfig])
        .failure(3, &["credentials", "expired"]);
    assert!(!refused.stderr.contains("s3cr3t"));

    let daemon = Daemon::spawn(&mut headcount_command(&[
        "run",
        "--kubeconfig",
        &kubeconfig,
    ]));
    daemon.wait_for_log(&["credentials", "expired"]);
    assert!(!daemon.log().contains("s3cr3t"));
}

#[test]
fn an_unreachable_server_is_named() {
    let port = free_port();
    let kubeconfig = ControlPlane::shared().kubeconfig_with(port, &json!({"token": "unused"}));
    headcount(&["services", "--kubeconfig", &kubeconfig])
        .failure(3, &[&format!("127.0.0.1:{port}"), "refused"]);
}

#[test]
fn without_a_cluster_the_message_offers_the_alternatives() {
    headcount(&["services"]).failure(3, &["kubeconfig", "-f"]);
}

#[test]
fn a_bad_kubeconfig_or_context_is_bad_usage() {
    let folder = Folder::default();
    for kubeconfig in [
        folder.path("absent"),
        folder.write("garbled", "clusters: ["),
    ] {
        headcount(&["services", "--kubeconfig", &kubeconfig]).failure(2, &[&kubeconfig]);
    }
    let kubeconfig = ControlPlane::shared().kubeconfig();
    headcount(&["services", "--kubeconfig", &kubeconfig, "--context", "tset"])
        .failure(2, &["context", "tset"]);
}

#[test]
fn an_exec_plugin_named_through_the_environment_supplies_the_credential() {
    let plane = ControlPlane::shared();
    let folder = Folder::default();
    let version = "client.authentication.k8s.io/v1";
    let credential = json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": plane.admin_token()}});
    let exec = json!({"apiVersion": version, "command": "cat", "args": [folder.write("credential", credential.to_string())]});
    let kubeconfig = plane.kubeconfig_with(plane.port(), &json!({"exec": exec}));
    let services =
        Output::of(headcount_command(&["services", "-o", "json"]).env("KUBECONFIG", kubeconfig));
    assert_eq!(services.success().json()["items"][0]["name"], "kubernetes");
}

#[test]
fn a_failing_exec_plugin_is_explained_without_its_environment_or_output() {
    let plane = ControlPlane::shared();
    let exec = json!({
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "sh",
        "args": ["-c", "echo $KEY; echo session over >&2; exit 1"],
        "env": [{"name": "KEY", "value": "s3cr3t"}],
    });
    let kubeconfig = plane.kubeconfig_with(plane.port(), &json!({"exec": exec}));
    let refused = headcount(&["services", "--kubeconfig", &kubeconfig])
        .failure(3, &["plugin", "session over", "log in"]);
    assert!(!refused.stderr.contains("s3cr3t"), "{refused:#?}");
}
