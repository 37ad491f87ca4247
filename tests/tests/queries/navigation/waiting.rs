//! `wait` on the real control plane.

use std::time::{Duration, Instant};

use headcount_tests::{
    ControlPlane, Folder, Namespace, Output, Process, headcount_command, never, objects,
};
use serde_json::json;

const A_WHILE: Duration = Duration::from_secs(1);

fn command(plane: &ControlPlane, shop: &Namespace, words: &[&str]) -> std::process::Command {
    let source = [
        "wait",
        "--kubeconfig",
        &plane.kubeconfig(),
        "-n",
        shop.name(),
    ];
    headcount_command(&[&source, words].concat())
}

#[track_caller]
fn goes_on(wait: &mut Process, period: Duration) {
    never("the wait's end", period, || wait.status().is_some());
}

#[track_caller]
fn ends_well(wait: &mut Process) {
    assert!(wait.wait().success(), "{}", wait.stderr());
}

#[test]
fn it_waits_for_services_that_do_not_exist_yet_and_for_a_drain() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("wait");
    let folder = Folder::default();
    let file = folder.write("db.json", objects::service("db").to_string());
    let words = ["web", "-f", &file, "--ready", "2", "--port", "http"];
    let mut wait = Process::spawn(&mut command(plane, &shop, &words));
    goes_on(&mut wait, A_WHILE);
    shop.service_with_backends("web", 2);
    shop.service_with_backends("db", 1);
    goes_on(&mut wait, A_WHILE);
    shop.set_backends("db", 3);
    ends_well(&mut wait);

    let mut wait = Process::spawn(&mut command(plane, &shop, &["web", "--ready", "0"]));
    goes_on(&mut wait, A_WHILE);
    shop.set_backends("web", 0);
    ends_well(&mut wait);
}

#[test]
fn old_pods_do_not_satisfy_a_selector_and_a_timeout_says_why() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("wait");
    shop.create(&objects::service("web"));
    shop.run_pod(&objects::pod("old", "web"), true);
    let mut new = objects::pod("new", "web");
    new["metadata"]["labels"]["version"] = json!("2");
    shop.run_pod(&new, false);
    let words = ["web", "-l", "version=2", "--timeout", "10s"];
    let output = Output::of(&mut command(plane, &shop, &words));
    let output = output.failure(
        1,
        &["timed out", "has 0 ready among the pods with version=2"],
    );
    assert!(output.stdout.contains("pod-not-ready"), "{output:?}");

    let mut wait = Process::spawn(&mut command(plane, &shop, &words[..3]));
    goes_on(&mut wait, A_WHILE);
    shop.set_ready("new", true);
    ends_well(&mut wait);
}

#[test]
fn a_dip_starts_the_steady_time_again() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("wait");
    shop.service_with_backends("web", 1);
    let mut wait = Process::spawn(&mut command(plane, &shop, &["web", "--stable-for", "10s"]));
    goes_on(&mut wait, A_WHILE);
    shop.set_backends("web", 0);
    goes_on(&mut wait, 4 * A_WHILE);
    let recovered = Instant::now();
    shop.set_backends("web", 1);
    ends_well(&mut wait);
    assert!(recovered.elapsed() >= Duration::from_millis(9900));
}

#[test]
fn a_stale_view_satisfies_nothing_and_a_restart_is_outlived() {
    let mut plane = ControlPlane::start();
    let shop = plane.namespace("wait");
    shop.service_with_backends("web", 1);
    let mut wait = Process::spawn(&mut command(&plane, &shop, &["web", "--stable-for", "14s"]));
    goes_on(&mut wait, 7 * A_WHILE);
    plane.stop_api();
    goes_on(&mut wait, 10 * A_WHILE);
    plane.restart_api();
    ends_well(&mut wait);

    // It matches no request, so the API server never calls it.
    let service = json!({"namespace": shop.name(), "name": "absent", "port": 80});
    let hook = json!({"name": "a.example.com", "clientConfig": {"service": service}, "sideEffects": "None", "admissionReviewVersions": ["v1"]});
    let hooks = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
    plane.api().post(
        hooks,
        &json!({"metadata": {"name": "hook"}, "webhooks": [hook]}),
    );
    let mut wait = Process::spawn(&mut command(&plane, &shop, &["--webhooks"]));
    goes_on(&mut wait, 2 * A_WHILE);
    plane.api().delete(&format!("{hooks}/hook"));
    ends_well(&mut wait);
}
