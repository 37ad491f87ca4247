//! Pod environment values and credentials never reach a log, an error, a recording, a registry or
//! the API.

use headcount_tests::{
    ControlPlane, Daemon, Folder, Output, Site, eventually, headcount, headcount_command, objects,
};
use serde_json::{Value, json};

const SECRET: &str = "s3cr3t-canary";

#[track_caller]
fn assert_clean(what: &str, text: &str) {
    assert!(!text.contains(SECRET), "{what} leaks: {text}");
}

#[track_caller]
fn assert_clean_output(output: &Output) {
    assert_clean("the output", &format!("{}{}", output.stdout, output.stderr));
}

/// A pod as `kubectl apply` leaves it, with its manifest in an annotation.
fn pod_with_secrets() -> Value {
    let mut pod = objects::pod("web-1", "web");
    pod["spec"]["containers"][0]["env"] = json!([{"name": "PASSWORD", "value": SECRET}]);
    pod["spec"]["containers"][0]["args"] = json!([format!("--password={SECRET}")]);
    pod["metadata"]["annotations"] =
        json!({"kubectl.kubernetes.io/last-applied-configuration": pod.to_string()});
    pod
}

#[test]
fn a_daemon_shows_neither_an_environment_nor_its_token() {
    let site = Site::shared();
    let folder = Folder::default();
    site.shop.create(&objects::service("web"));
    site.shop.run_pod(&pod_with_secrets(), true);
    let mut daemon = site.start(&[
        "--log-level=trace",
        "--pod-annotation=*/*",
        "--service-annotation=*/*",
        "--addresses=pods",
        "--record",
        &folder.path("recording"),
    ]);
    site.wait_for("web", 1);
    site.shop.set_ready("web-1", false);
    site.wait_for("web", 0);

    let shop = site.shop.name();
    let service = format!("services/{shop}/web");
    let pod = format!("pods/{shop}/web-1");
    let [why, map] = ["why", "map"].map(|view| format!("{service}/{view}"));
    let api = [
        "services", "pods", "status", "check", "graph", "overview", &service, &pod, &why, &map,
    ];
    let others = [
        "/metrics",
        "/sd/prometheus?role=all-pods&includeNotReady=true",
    ]
    .map(str::to_owned);
    let paths = api
        .map(|path| format!("/api/v1/{path}"))
        .into_iter()
        .chain(others);
    let mut seen = Vec::from_iter(paths.map(|path| daemon.get(&path).success().body));
    daemon.terminate();
    assert!(folder.read("recording").contains("web-1"));
    seen.extend([
        daemon.log(),
        folder.read("recording"),
        format!("{:?}", site.etcd.list("/")),
    ]);
    for text in seen {
        assert_clean("the daemon", &text);
        assert!(
            !text.contains(ControlPlane::shared().admin_token()),
            "the token leaks: {text}"
        );
    }
}

#[test]
fn files_leak_no_environment_whether_they_are_good_or_malformed() {
    let folder = Folder::default();
    let pod = pod_with_secrets().to_string();
    let yaml = |value: &str| {
        format!(
            "kind: Pod\napiVersion: v1\nmetadata: {{name: web-1}}\nspec:\n  containers:\n  - env:\n    - value: {value}\n"
        )
    };
    let good = folder.write("good.json", &pod);
    for command in [
        &["pods", "-o", "json"][..],
        &["pod", "web-1", "-o", "yaml"],
        &["pod", "web-1"],
    ] {
        assert_clean_output(&Output::of(headcount_command(command).args(["-f", &good])).success());
    }
    for malformed in [
        pod[..pod.rfind(SECRET).unwrap() + SECRET.len()].to_owned(),
        pod.replace(&format!("\"{SECRET}\""), &format!("@{SECRET}")),
        pod.replace("8080", &format!("\"{SECRET}\"")),
        yaml(&format!("\"{SECRET}")),
        yaml(&format!("*{SECRET}")),
        yaml(&format!("{SECRET}: x: y")),
        yaml(&format!("!{SECRET}!x y")),
    ] {
        let file = folder.write("bad", &malformed);
        assert_clean_output(&headcount(&["pods", "-f", &file]).failure(2, &["bad"]));
        let recording = folder.write(
            "bad",
            format!(r#"{{"at":0,"type":"ADDED","object":{malformed}}}"#),
        );
        assert_clean_output(&headcount(&["replay", &recording]).failure(2, &["bad"]));
    }
}

#[test]
fn a_refused_or_malformed_cluster_credential_is_not_quoted() {
    let plane = ControlPlane::shared();
    let plugin = |script: String| {
        let version = "client.authentication.k8s.io/v1";
        json!({"exec": {"apiVersion": version, "command": "sh", "args": ["-c", script], "interactiveMode": "Never"}})
    };
    for user in [
        json!({"token": SECRET}),
        json!({"token": format!("{SECRET}\n")}),
        json!({"username": "admin", "password": SECRET}),
        json!({"client-key-data": SECRET, "client-certificate-data": SECRET}),
        json!(SECRET),
        json!({"exec": SECRET}),
        plugin(format!("echo {SECRET}; exit 1")),
        plugin(format!(r#"echo '{{"status": "{SECRET}"}}'"#)),
    ] {
        let kubeconfig = plane.kubeconfig_with(plane.port(), &user);
        let output = headcount(&["services", "--log-level=trace", "--kubeconfig", &kubeconfig]);
        assert!(matches!(output.code, Some(2 | 3)), "{output:?}");
        assert_clean_output(&output);
    }
}

#[test]
fn a_proxys_password_is_not_quoted() {
    let mut services = headcount_command(&[
        "services",
        "--kubeconfig",
        &ControlPlane::shared().kubeconfig(),
    ]);
    services.env(
        "HTTPS_PROXY",
        format!(
            "socks4://user:{SECRET}@127.0.0.1:{}",
            headcount_tests::free_port()
        ),
    );
    assert_clean_output(&Output::of(&mut services).failure(3, &["socks4://", "HTTPS_PROXY"]));
}

#[test]
fn a_refused_registry_password_is_not_quoted() {
    let site = Site::shared();
    for command in ["user add root:root-password", "auth enable"] {
        site.etcd.ctl(&Vec::from_iter(command.split(' ')));
    }
    let mut run = site.command(Site::OWNER, &["--log-level=trace", "-n", site.shop.name()]);
    let daemon = Daemon::spawn(
        run.env("HEADCOUNT_ETCD_USER", "root")
            .env("HEADCOUNT_ETCD_PASSWORD", SECRET),
    )
    .ready();
    eventually("a refusal", || {
        daemon.metric("headcount_registry_errors_total", &[]) > Some(0.0)
    });
    daemon.wait_for_log(&["password"]);
    assert_clean(
        "the daemon",
        &(daemon.log() + &daemon.get("/api/v1/status").body),
    );

    let address = format!("etcd://root:{SECRET}@127.0.0.1:{}", site.etcd.port());
    assert_clean_output(
        &headcount(&["purge", "--yes", "--owner=me", "--registry", &address]).failure(2, &[]),
    );
}
