//! A real Kubernetes control plane: etcd, kube-apiserver and kube-controller-manager. It has no
//! kubelet or scheduler.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use crate::http::client;
use crate::{
    Api, Etcd, Folder, Namespace, Output, Process, Proxy, answers, certificates, eventually,
    free_port, objects, tool, workspace,
};

const CONTROLLERS: &str = "endpointslice-controller,endpointslice-mirroring-controller,endpoints-controller,\
    deployment-controller,replicaset-controller,statefulset-controller,namespace-controller,\
    garbage-collector-controller";

/// A control plane on loopback, with one Node, [`objects::NODE`].
pub struct ControlPlane {
    controllers: Option<Process>,
    server: Process,
    etcd: Etcd,
    api: Api,
    port: u16,
    flags: Vec<String>,
    folder: Folder,
}

impl ControlPlane {
    /// The control plane, with controllers, that all tests in this binary share. Each keeps to its
    /// own namespaces.
    pub fn shared() -> &'static Self {
        static SHARED: OnceLock<ControlPlane> = OnceLock::new();
        SHARED.get_or_init(|| {
            let mut plane = Self::start();
            plane.start_controllers(CONTROLLERS);
            plane
        })
    }

    /// A control plane of the test's own, to restart or to watch as a whole. It starts without
    /// controllers.
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// The same, with more flags for the API server.
    pub fn start_with(flags: &[&str]) -> Self {
        Self::start_on("etcd", flags)
    }

    /// The same, on the installed etcd of this name.
    pub fn start_on(etcd: &'static str, flags: &[&str]) -> Self {
        let folder = Folder::default();
        let serving =
            rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).expect("a certificate");
        folder.write("tls.crt", serving.cert.pem());
        folder.write("tls.key", serving.signing_key.serialize_pem());
        let signing = rcgen::KeyPair::generate().expect("a key");
        folder.write("accounts.key", signing.serialize_pem());
        folder.write("accounts.pub", signing.public_key_pem());
        certificates::write_client_authority(&folder);
        let token = format!("{:032x}", fastrand::u128(..));
        folder.write(
            "tokens.csv",
            format!("{token},admin,admin,system:masters\n{token}-user,user,user\n"),
        );
        Self::launch(etcd, folder, token, flags)
    }

    /// Another, empty cluster that has this one's certificate and static tokens.
    pub fn twin(&self) -> Self {
        let folder = Folder::default();
        for file in [
            "tls.crt",
            "tls.key",
            "accounts.key",
            "accounts.pub",
            "clients.crt",
            "tokens.csv",
        ] {
            folder.write(file, self.folder.read(file));
        }
        Self::launch("etcd", folder, self.api.token.clone(), &[])
    }

    fn launch(etcd: &'static str, folder: Folder, token: String, flags: &[&str]) -> Self {
        let port = free_port();
        let etcd = Etcd::start_program(
            etcd,
            None,
            &["--unsafe-no-fsync", "--quota-backend-bytes=8000000000"],
        );
        let flags = Vec::from_iter(flags.iter().map(ToString::to_string));
        let api = Api {
            client: client(Some(&folder.read("tls.crt"))),
            url: format!("https://127.0.0.1:{port}"),
            token,
        };
        let server = launch_api(&folder, &etcd, port, &flags, &api);
        api.post("/api/v1/nodes", &objects::node(objects::NODE, "zone-a"));
        Self {
            controllers: None,
            server,
            etcd,
            api,
            port,
            flags,
            folder,
        }
    }

    /// Starts kube-controller-manager with these controllers, separated by commas.
    pub fn start_controllers(&mut self, controllers: &str) {
        let mut manager = tool("kube-controller-manager");
        manager.args([
            "--kubeconfig",
            &self.kubeconfig(),
            "--controllers",
            controllers,
        ]);
        manager.args([
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=2000",
            "--kube-api-burst=4000",
        ]);
        self.controllers = Some(Process::spawn(&mut manager));
    }

    /// Kills the API server.
    pub fn stop_api(&mut self) {
        self.server.kill();
    }

    /// Starts the API server again on the same port and data, killing it first if it runs. It
    /// forgets its history, so a watch from before the latest change gets 410 Gone.
    pub fn restart_api(&mut self) {
        self.stop_api();
        self.server = launch_api(&self.folder, &self.etcd, self.port, &self.flags, &self.api);
    }

    /// Waits until the API server says that it is ready.
    pub fn wait_until_ready(&mut self) {
        self.server
            .wait_until(|| answers(self.api.request(Method::GET, "/readyz")));
    }

    /// The API server's process, to pause or to measure.
    pub fn api_process(&mut self) -> &mut Process {
        &mut self.server
    }

    /// The administrator's client.
    pub fn api(&self) -> &Api {
        &self.api
    }

    /// The API server's port, for a [`Proxy`].
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The etcd in which the API server keeps its objects, under `/registry/`.
    pub fn etcd(&self) -> &Etcd {
        &self.etcd
    }

    /// The same, to stop or to restore.
    pub fn etcd_mut(&mut self) -> &mut Etcd {
        &mut self.etcd
    }

    /// The token of `user`, who has no rights until a binding gives some.
    pub fn user_token(&self) -> String {
        format!("{}-user", self.api.token)
    }

    /// The path of the certificate that clients must trust.
    pub fn certificate(&self) -> String {
        self.folder.path("tls.crt")
    }

    /// The administrator's bearer token.
    pub fn admin_token(&self) -> &str {
        &self.api.token
    }

    /// An administrator's new client certificate and its key, in PEM form.
    pub fn client_certificate(&self, life: Duration) -> (String, String) {
        certificates::issue_to_administrator(&self.folder, life)
    }

    /// Creates a namespace called `PREFIX-NUMBER`.
    pub fn namespace(&self, prefix: &str) -> Namespace {
        Namespace::create_in(&self.api, unique(prefix))
    }

    /// Creates a namespace with the name of one in another cluster.
    pub fn namespace_like(&self, other: &Namespace) -> Namespace {
        Namespace::create_in(&self.api, other.name().to_owned())
    }

    /// The token of a new ServiceAccount that has these RBAC rules in the whole cluster.
    pub fn token(&self, rules: &Value) -> String {
        self.namespace("account").grant("ClusterRole", rules)
    }

    /// The path of the administrator's kubeconfig.
    pub fn kubeconfig(&self) -> String {
        self.kubeconfig_for(self.admin_token())
    }

    /// The path of a kubeconfig with this bearer token.
    pub fn kubeconfig_for(&self, token: &str) -> String {
        self.kubeconfig_with(self.port, &json!({"token": token}))
    }

    /// The path of an administrator's kubeconfig that reaches the API server through `proxy`.
    pub fn kubeconfig_through(&self, proxy: &Proxy) -> String {
        self.kubeconfig_with(proxy.port(), &json!({"token": self.admin_token()}))
    }

    /// The path of a kubeconfig for a loopback port and any `user` section. Its context is called
    /// `test`.
    pub fn kubeconfig_with(&self, port: u16, user: &Value) -> String {
        let cluster = json!({"server": format!("https://127.0.0.1:{port}"), "certificate-authority": self.certificate()});
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        });
        self.folder.write(&unique("kubeconfig"), config.to_string())
    }

    /// Applies the chart's definition of `BackendCount`, and waits until the kind is served.
    pub fn define_backend_counts(&self) {
        let definition = workspace().join("host/chart/crds/backendcounts.yaml");
        self.kubectl(&["apply", "-f", &definition.to_string_lossy()])
            .success();
        // `kubectl wait` fails on a definition that has no conditions yet.
        let list = "/apis/headcount.dev/v1alpha1/backendcounts";
        eventually("BackendCounts to be served", || {
            answers(self.api.request(Method::GET, list))
        });
    }

    /// Runs the real kubectl as the administrator.
    pub fn kubectl(&self, arguments: &[&str]) -> Output {
        let mut kubectl = tool("kubectl");
        Output::of(
            kubectl
                .env("HOME", self.folder.path("home"))
                .env("KUBECONFIG", self.kubeconfig())
                .args(arguments),
        )
    }
}

fn launch_api(folder: &Folder, etcd: &Etcd, port: u16, flags: &[String], api: &Api) -> Process {
    let mut server = tool("kube-apiserver");
    server.current_dir(folder.path("")).args([
        &format!("--etcd-servers={}", etcd.url()),
        &format!("--secure-port={port}"),
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--tls-cert-file=tls.crt",
        "--tls-private-key-file=tls.key",
        "--service-cluster-ip-range=10.96.0.0/16,fd00:96::/112",
        "--service-account-issuer=https://cluster.invalid",
        "--service-account-key-file=accounts.pub",
        "--service-account-signing-key-file=accounts.key",
        "--token-auth-file=tokens.csv",
        "--client-ca-file=clients.crt",
        "--authorization-mode=RBAC",
        "--disable-admission-plugins=ServiceAccount",
        "--allow-privileged",
    ]);
    let mut process = Process::spawn(server.args(flags));
    process.wait_until(|| answers(api.request(Method::GET, "/readyz")));
    process
}

/// A name that this process gives out once.
pub(crate) fn unique(prefix: &str) -> String {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    format!("{prefix}-{}", NEXT.fetch_add(1, Ordering::Relaxed))
}
