//! Credentials that change under a running daemon. Its Lease shows whether its requests are
//! accepted.

use std::time::Duration;

use headcount_tests::{
    ControlPlane, Daemon, Folder, Namespace, eventually, eventually_eq, headcount_command, never,
    objects,
};
use serde_json::{Value, json};

use super::{exec_credential, plugin};

const HOUR: Duration = Duration::from_secs(3600);
/// A daemon must have synced within this, on a busy machine too.
const SHORT_LIFE: Duration = Duration::from_secs(20);

struct Scene {
    shop: Namespace,
    folder: Folder,
}

impl Scene {
    fn new() -> Self {
        let scene = Scene {
            shop: ControlPlane::shared().namespace("shop"),
            folder: Folder::default(),
        };
        scene.shop.service_with_backends("web", 1);
        scene.folder.write("runs", "");
        scene
    }

    /// A token that lasts until [`Scene::revoke_tokens`].
    fn token(&self) -> String {
        let mut rules = objects::reader_rules();
        let leases =
            json!({"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["*"]});
        rules.as_array_mut().unwrap().push(leases);
        self.shop.token(&rules)
    }

    fn revoke_tokens(&self) {
        ControlPlane::shared()
            .api()
            .delete(&self.shop.path("ServiceAccount"));
    }

    /// A plugin that counts its runs, and then follows this script in the folder.
    fn plugin(&self, script: &str) -> Value {
        plugin(
            "sh",
            &[
                "-c",
                &format!("cd \"$0\"; echo >> runs; {script}"),
                &self.folder.path(""),
            ],
        )
    }

    fn runs(&self) -> usize {
        self.folder.read("runs").len()
    }

    /// Replaces a file in one step.
    fn put(&self, name: &str, content: String) -> String {
        std::fs::rename(self.folder.write("next", content), self.folder.path(name)).unwrap();
        self.folder.path(name)
    }

    fn answer(&self, status: Value) {
        self.put("answer", exec_credential(status));
    }

    fn spawn(&self, user: &Value) -> Daemon {
        let plane = ControlPlane::shared();
        let kubeconfig = plane.kubeconfig_with(plane.port(), user);
        let mut run = headcount_command(&[
            "run",
            "--kubeconfig",
            &kubeconfig,
            "-n",
            self.shop.name(),
            "--leader-elect",
        ]);
        Daemon::spawn(run.args(["--owner=me", "--lease-namespace", self.shop.name()]))
    }

    #[track_caller]
    fn assert_working(&self, daemon: &Daemon) {
        let leases = format!(
            "/apis/coordination.k8s.io/v1/namespaces/{}/leases",
            self.shop.name()
        );
        let renewed =
            || ControlPlane::shared().api().get(&leases)["items"][0]["spec"]["renewTime"].clone();
        let before = renewed();
        eventually("a renewal of the Lease", || renewed() != before);
        self.shop.set_backends("web", 2);
        eventually_eq("ready backends", 2, || {
            daemon.service(self.shop.name(), "web")["ready"].clone()
        });
    }
}

#[test]
fn a_slow_plugin_runs_once_more_when_its_token_is_refused_and_holds_nothing_else_up() {
    let scene = Scene::new();
    scene.answer(json!({"token": scene.token()}));
    let daemon = scene
        .spawn(&scene.plugin("while test -e wait; do sleep 0.1; done; cat answer"))
        .ready();
    assert_eq!(scene.runs(), 1);

    let wait = scene.folder.write("wait", "");
    scene.revoke_tokens();
    eventually_eq("runs", 2, || scene.runs());
    // Requests give up in this time, and others follow them.
    never("a third run", Duration::from_secs(12), || {
        scene.runs() > 2 || daemon.get("/healthz").status != 200
    });
    scene.answer(json!({"token": ControlPlane::shared().admin_token()}));
    std::fs::remove_file(wait).unwrap();
    scene.assert_working(&daemon);
    assert_eq!(scene.runs(), 2);
}

#[test]
fn a_plugin_runs_again_when_its_token_expires() {
    let scene = Scene::new();
    scene.answer(
        json!({"token": ControlPlane::shared().admin_token(), "expirationTimestamp": "SOON"}),
    );
    let daemon = scene
        .spawn(&scene.plugin("sed s/SOON/$(date -u -d 4sec +%FT%TZ)/ answer"))
        .ready();
    eventually("a third run", || scene.runs() >= 3);
    scene.assert_working(&daemon);
}

#[test]
fn a_plugin_that_keeps_failing_runs_ever_more_seldom_until_it_works() {
    let scene = Scene::new();
    scene.answer(json!({"token": "s3cr3t"}));
    let daemon = scene.spawn(&scene.plugin("cat answer"));
    daemon.wait_for_log(&["refused the credentials"]);
    scene.put("answer", "s3cr3t".to_owned());
    daemon.wait_for_log(&["printed no usable ExecCredential"]);
    let runs = scene.runs();
    never("a tight loop", Duration::from_secs(5), || {
        scene.runs() > runs + 2
    });
    scene.answer(json!({"token": ControlPlane::shared().admin_token()}));
    let daemon = daemon.ready();
    scene.assert_working(&daemon);
    assert!(!daemon.log().contains("s3cr3t"));
}

#[test]
fn a_plugins_next_certificate_is_presented_when_the_last_is_refused() {
    let scene = Scene::new();
    let issue = |life| {
        let (certificate, key) = ControlPlane::shared().client_certificate(life);
        scene.answer(json!({"clientCertificateData": certificate, "clientKeyData": key}));
    };
    issue(SHORT_LIFE);
    let daemon = scene.spawn(&scene.plugin("cat answer")).ready();
    issue(HOUR);
    eventually_eq("runs", 2, || scene.runs());
    scene.assert_working(&daemon);
    assert_eq!(scene.runs(), 2);
}

#[test]
fn rotated_certificate_files_are_read_again() {
    let scene = Scene::new();
    let issue = |life| {
        let (certificate, key) = ControlPlane::shared().client_certificate(life);
        json!({"client-certificate": scene.put("crt", certificate), "client-key": scene.put("key", key)})
    };
    let daemon = scene.spawn(&issue(SHORT_LIFE)).ready();
    daemon.wait_for_log(&["Unauthorized"]);
    issue(HOUR);
    scene.assert_working(&daemon);
}

#[test]
fn a_token_file_is_read_again_when_rotated_and_may_be_removed() {
    let scene = Scene::new();
    let file = scene.put("token", scene.token() + "\n");
    let daemon = scene.spawn(&json!({"tokenFile": file})).ready();
    std::fs::remove_file(&file).unwrap();
    scene.revoke_tokens();
    daemon.wait_for_log(&["Unauthorized"]);
    assert!(!daemon.log().contains("cannot read"), "{}", daemon.log());
    scene.put(
        "token",
        format!("{}\n", ControlPlane::shared().admin_token()),
    );
    scene.assert_working(&daemon);
}
