//! The Helm chart on a real control plane. With no kubelet, the test starts each "pod": the daemon
//! with the rendered arguments, the files of its volumes, and the ServiceAccount's token as its
//! only right.

mod image;
mod options;

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use headcount_tests::{
    ControlPlane, Daemon, Etcd, Folder, Namespace, Output, Reply, eventually, eventually_eq,
    free_port, headcount_command, http, objects, tool, workspace,
};
use serde_json::{Value, json};

const NAME: &str = "headcount";
const CHART: &str = "host/chart";
const RELEASED_CHART: &str = "tests/compat/released/chart";
const CLIENT_SIDE: &str = "--server-side=false";
const SERVER_SIDE: &str = "--server-side=true";

/// A release in a namespace of its own, which enforces the strictest Pod Security Standard.
struct Release<'plane> {
    plane: &'plane ControlPlane,
    home: Namespace,
    folder: Folder,
}

impl<'plane> Release<'plane> {
    fn new() -> Self {
        Self::on(ControlPlane::shared())
    }

    fn on(plane: &'plane ControlPlane) -> Self {
        let home = plane.namespace("system");
        home.label(&json!({"pod-security.kubernetes.io/enforce": "restricted"}));
        Release {
            plane,
            home,
            folder: Folder::default(),
        }
    }

    fn helm(&self, verb: &str, values: &Value) -> Output {
        self.helm_with(&[verb, NAME, CHART], values)
    }

    fn helm_with(&self, arguments: &[&str], values: &Value) -> Output {
        // Two installs at once would both try to create the CRD.
        static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let _turn = TURN.lock();
        let mut helm = tool("helm");
        helm.env("HOME", self.folder.path("home"))
            .env("KUBECONFIG", self.plane.kubeconfig())
            .current_dir(workspace());
        let values = self.folder.write("values.json", values.to_string());
        Output::of(
            helm.args(arguments)
                .args(["-n", self.home.name(), "--values", &values]),
        )
    }

    fn switch_dns(&self, chart: &str, method: &str, enabled: bool) {
        let values = json!({"registries": [], "dns": {"enabled": enabled}});
        self.helm_with(&["upgrade", "--install", NAME, chart, method], &values)
            .success();
    }

    /// Each DNS port of the container and of the Services, as `HOLDER:PROTOCOL`.
    fn dns_ports(&self) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        let container =
            self.home.get("Deployment", NAME)["spec"]["template"]["spec"]["containers"][0].take();
        for port in items(&container["ports"]).filter(|port| port["containerPort"] == 8053) {
            found.insert(format!("container:{}", text(&port["protocol"])));
        }
        for service in self.home.list("Service") {
            for port in items(&service["spec"]["ports"]).filter(|port| port["port"] == 53) {
                let target = &port["targetPort"];
                let is_declared =
                    items(&container["ports"]).any(|declared| declared["name"] == *target);
                assert!(*target == 8053 || is_declared, "{port} leads nowhere");
                found.insert(format!(
                    "{}:{}",
                    text(&service["metadata"]["name"]),
                    text(&port["protocol"])
                ));
            }
        }
        found
    }

    fn secret(&self, name: &str, key: &str) -> String {
        let encoded = self.home.get("Secret", name)["data"][key].take();
        String::from_utf8(STANDARD.decode(encoded.as_str().expect("the key")).unwrap()).unwrap()
    }

    /// The content of a file in the container.
    fn mounted(&self, pod: &Value, path: &str) -> String {
        let (folder, key) = path.rsplit_once('/').unwrap();
        let mount = items(&pod["containers"][0]["volumeMounts"])
            .find(|mount| mount["mountPath"] == folder)
            .unwrap();
        let volume = items(&pod["volumes"])
            .find(|volume| volume["name"] == mount["name"])
            .unwrap();
        match volume["secret"]["secretName"].as_str() {
            Some(secret) => self.secret(secret, key),
            None => text(
                &self
                    .home
                    .get("ConfigMap", text(&volume["configMap"]["name"]))["data"][key],
            )
            .to_owned(),
        }
    }

    fn start_pod(&self) -> Daemon {
        self.start_pod_of(NAME)
    }

    /// Only the listening addresses and the root of the files differ from the container's.
    fn start_pod_of(&self, deployment: &str) -> Daemon {
        let pod = self.home.get("Deployment", deployment)["spec"]["template"]["spec"].take();
        let mut command = headcount_command(&[]);
        if let Some(account) = pod["serviceAccountName"].as_str() {
            let token = self.home.token_of(account);
            command.env("KUBECONFIG", self.plane.kubeconfig_for(&token));
        }
        for argument in items(&pod["containers"][0]["args"]).map(text) {
            match argument.split_once('=') {
                Some(("--listen", address)) => assert_eq!(address, "0.0.0.0:8470"),
                Some((flag @ ("--dns-listen" | "--agent-listen"), _)) => {
                    command.arg(format!("{flag}=127.0.0.1:{}", free_port()));
                }
                Some((flag, path)) if path.starts_with('/') => {
                    command.args([
                        flag,
                        &self.folder.write(&path[1..], self.mounted(&pod, path)),
                    ]);
                }
                _ => {
                    command.arg(argument);
                }
            }
        }
        // The probes, which carry no token, are what this waits for.
        Daemon::spawn(&mut command).ready()
    }

    fn get(&self, daemon: &Daemon, path: &str) -> Value {
        Reply::to(
            http()
                .get(daemon.url(path))
                .bearer_auth(self.secret(NAME, "token")),
        )
        .unwrap()
        .success()
        .json()
    }

    /// What the ServiceAccount may do in a namespace beyond what any may, as `resource:verb`.
    fn rights(&self, namespace: &str) -> BTreeSet<String> {
        let of = |account: &str| {
            let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectRulesReview", "spec": {"namespace": namespace}});
            let user = format!("--as=system:serviceaccount:{}:{account}", self.home.name());
            let file = self.folder.write("review.json", review.to_string());
            let review = self
                .plane
                .kubectl(&["create", &user, "--validate=false", "-o=json", "-f", &file])
                .success()
                .json();
            let mut rights = BTreeSet::new();
            for rule in items(&review["status"]["resourceRules"]) {
                for resource in items(&rule["resources"]).map(text) {
                    let only: String = items(&rule["resourceNames"])
                        .map(|name| format!("/{}", text(name)))
                        .collect();
                    rights.extend(
                        items(&rule["verbs"])
                            .map(|verb| format!("{resource}{only}:{}", text(verb))),
                    );
                }
            }
            rights
        };
        &of(NAME) - &of("nobody")
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().expect("a string")
}

fn words(list: &str) -> BTreeSet<String> {
    list.split_whitespace().map(str::to_owned).collect()
}

const READING: &str =
    "pods:list pods:watch services:list services:watch endpointslices:list endpointslices:watch";
const LEADING: &str = "leases/headcount:get leases/headcount:create leases/headcount:update";

#[test]
fn the_default_install_does_the_whole_job_with_its_own_token() {
    let release = Release::new();
    release
        .helm("install", &json!({"owner": "prod-eu"}))
        .success();
    eventually_eq("two pods that pass the restricted standard", 2, || {
        release.home.list("Pod").len()
    });
    let container = release.home.list("Pod")[0]["spec"]["containers"][0].take();
    assert_eq!(container["securityContext"]["readOnlyRootFilesystem"], true);
    let writing =
        "backendcounts:list backendcounts:create backendcounts:delete backendcounts/status:patch";
    assert_eq!(
        release.rights("default"),
        words(&format!("{READING} {writing}"))
    );
    assert_eq!(
        release.rights(release.home.name()),
        words(&format!("{READING} {writing} {LEADING}"))
    );

    let shop = release.plane.namespace("shop");
    shop.service_with_backends("web", 3);
    let published = || {
        shop.list("BackendCount")
            .pop()
            .map(|count| count["status"]["published"].clone())
    };
    let mut leader = release.start_pod();
    eventually_eq("the count", Some(json!(3)), published);
    let standby = release.start_pod();
    let path = format!("/api/v1/services/{}/web", shop.name());
    assert_eq!(standby.get(&path).status, 401);
    assert_eq!(release.get(&standby, &path)["ready"], 3);

    assert!(leader.terminate().success());
    shop.set_backends("web", 5);
    eventually_eq("the standby's count", Some(json!(5)), published);
    shop.patch(
        "Service",
        "web",
        &json!({"metadata": {"annotations": {"headcount.dev/publish": "false"}}}),
    );
    eventually_eq("the withdrawal", None, published);
    for log in [leader.log(), standby.log()] {
        assert!(!log.contains("forbidden"), "{log}");
    }
}

#[test]
fn every_feature_at_once_has_the_rights_and_files_that_it_needs() {
    let release = Release::new();
    let etcd = Etcd::start();
    let shop = release.plane.namespace("shop");
    shop.label(&json!({"team": "a"}));
    let mut service = objects::service("web");
    service["metadata"]["annotations"] = json!({"cnwan.io/profile": "video"});
    service["spec"]["externalIPs"] = json!(["203.0.113.7"]);
    shop.create(&service);
    etcd.ctl(&["user", "add", "root:secret"]);
    etcd.ctl(&["user", "grant-role", "root", "root"]);
    etcd.ctl(&["auth", "enable"]);
    let login = json!({"username": "root", "password": "secret"});
    release.home.create(
        &json!({"kind": "Secret", "metadata": {"name": "etcd-credentials"}, "stringData": login}),
    );
    let settings = json!({
        "watchNamespacesByDefault": true,
        "serviceAnnotations": ["cnwan.io/*"],
        "serviceRegistry": {"etcd": {"authentication": "WithUsernameAndPassword", "endpoints": [{"host": "127.0.0.1", "port": etcd.port()}]}},
    });
    let values = json!({
        "owner": "prod-us",
        "namespaces": [shop.name()],
        "namespaceSelector": "team in (a, b)",
        "serviceSelector": "!hidden",
        "watchRelated": true,
        "dns": {"enabled": true},
        "cnwan": {"settings": settings.to_string()},
        "etcd": {"credentialsSecret": "etcd-credentials"},
        "extraArgs": ["--window=2m"],
    });
    release.helm("install", &values).success();
    // The authoriser reads roles from a cache.
    eventually_eq(
        "the rights",
        words(
            "apiservices:list apiservices:watch \
             customresourcedefinitions:list customresourcedefinitions:watch \
             mutatingwebhookconfigurations:list mutatingwebhookconfigurations:watch \
             namespaces:list namespaces:watch nodes:list nodes:watch \
             validatingwebhookconfigurations:list validatingwebhookconfigurations:watch",
        ),
        || release.rights("default"),
    );

    let daemon = release.start_pod();
    eventually("the entry", || {
        etcd.ctl(&["--user=root:secret", "get", "--prefix", "/"])
            .contains("web-970cde8619")
    });
    let services = release.get(&daemon, "/api/v1/services");
    assert_eq!(services["omitted"], services["unserved"]);
    assert!(!daemon.log().contains("forbidden"), "{}", daemon.log());
}

#[test]
fn without_a_registry_it_only_reads_and_its_token_survives_an_upgrade() {
    let release = Release::new();
    release
        .helm("install", &json!({"registries": []}))
        .success();
    eventually_eq("the rights", words(READING), || {
        release.rights(release.home.name())
    });
    let token = release.secret(NAME, "token");
    assert_eq!(token.len(), 43);
    release
        .helm("upgrade", &json!({"registries": [], "replicas": 3}))
        .success();
    assert_eq!(release.secret(NAME, "token"), token);

    release
        .helm(
            "upgrade",
            &json!({"registries": [], "api": {"allowAnonymous": true}}),
        )
        .success();
    release.start_pod().get("/api/v1/services").success();
}

#[test]
fn steer_has_its_own_pods_and_services_and_no_account() {
    let release = Release::new();
    let etcd = Etcd::start();
    etcd.put(
        "/headcount/services/east/shop/web",
        r#"{"version": 1, "count": 3}"#,
    );
    release
        .helm(
            "template",
            &json!({"registries": [], "steer": {"enabled": true}}),
        )
        .failure(1, &["steer.url"]);
    let url = format!("fleet://127.0.0.1:{}", etcd.port());
    let steer = json!({"enabled": true, "url": url, "agent": true, "dns": true, "replicas": 1});
    release
        .helm("install", &json!({"registries": [], "steer": steer}))
        .success();
    eventually_eq("three pods that pass the restricted standard", 3, || {
        release.home.list("Pod").len()
    });
    let pods = release.home.list("Pod");
    for (service, command) in [("", "run"), ("-steer", "steer"), ("-steer-dns", "steer")] {
        let service = release.home.get("Service", &format!("{NAME}{service}"));
        let selector = service["spec"]["selector"].as_object().unwrap();
        for pod in &pods {
            let labels = &pod["metadata"]["labels"];
            let is_selected = selector.iter().all(|(key, value)| labels[key] == *value);
            let runs = &pod["spec"]["containers"][0]["args"][0];
            assert_eq!(is_selected, runs == command);
            let has_no_token = pod["spec"]["automountServiceAccountToken"] == false;
            assert_eq!(has_no_token, runs == "steer");
        }
    }
    let steer = release.start_pod_of("headcount-steer");
    assert_eq!(steer.get("/api/v1/fleet").status, 401);
    assert_eq!(release.get(&steer, "/api/v1/fleet")["items"][0]["total"], 3);
}

#[test]
fn a_missing_owner_or_a_mistyped_value_is_refused() {
    let release = Release::new();
    release
        .helm("template", &json!({}))
        .failure(1, &["--set owner="]);
    release
        .helm("template", &json!({"owner": "a", "namespace": "shop"}))
        .failure(1, &["'namespace' not allowed"]);
}

const DNS_SERVICE: &str = "headcount-dns:UDP headcount-dns:TCP";
const MAIN_PORTS: &str = "headcount:UDP headcount:TCP container:UDP container:TCP";

#[test]
fn an_upgrade_turns_dns_on_and_off_for_udp_and_tcp_together() {
    for (first_chart, method) in [
        (CHART, CLIENT_SIDE),
        (RELEASED_CHART, CLIENT_SIDE),
        (CHART, SERVER_SIDE),
    ] {
        let release = Release::new();
        release.switch_dns(first_chart, SERVER_SIDE, false);
        for _ in 0..2 {
            release.switch_dns(CHART, method, true);
            assert_eq!(
                release.dns_ports(),
                words(DNS_SERVICE),
                "from {first_chart} with {method}"
            );
        }
        release.switch_dns(CHART, method, false);
        assert_eq!(
            release.dns_ports(),
            words(""),
            "from {first_chart} with {method}"
        );
    }
}

#[test]
fn an_install_with_dns_keeps_it_on_the_main_service_until_it_is_turned_off() {
    for (first_chart, method) in [
        (CHART, CLIENT_SIDE),
        (RELEASED_CHART, CLIENT_SIDE),
        (RELEASED_CHART, SERVER_SIDE),
    ] {
        let release = Release::new();
        release.switch_dns(first_chart, method, true);
        release.switch_dns(CHART, method, true);
        assert_eq!(
            release.dns_ports(),
            &words(DNS_SERVICE) | &words(MAIN_PORTS),
            "from {first_chart} with {method}"
        );
        release.switch_dns(CHART, method, false);
        assert_eq!(
            release.dns_ports(),
            words(""),
            "from {first_chart} with {method}"
        );
    }
}

#[test]
fn a_service_that_lost_tcp_keeps_udp_and_is_mended_by_a_server_side_upgrade() {
    let release = Release::new();
    release.switch_dns(RELEASED_CHART, CLIENT_SIDE, false);
    release.switch_dns(RELEASED_CHART, CLIENT_SIDE, true);
    let only_udp = words("headcount:UDP container:UDP");
    assert_eq!(release.dns_ports(), only_udp);
    release
        .helm_with(
            &["upgrade", NAME, CHART, CLIENT_SIDE, "--reuse-values"],
            &json!({}),
        )
        .success();
    assert_eq!(release.dns_ports(), &words(DNS_SERVICE) | &only_udp);
    release.switch_dns(CHART, SERVER_SIDE, true);
    assert_eq!(
        release.dns_ports(),
        &words(DNS_SERVICE) | &words(MAIN_PORTS)
    );
}

#[test]
fn adopting_passes_the_flag_and_grants_the_right_to_change_an_owner() {
    let release = Release::new();
    let shop = release.plane.namespace("shop");
    release
        .helm(
            "install",
            &json!({"owner": "new", "adoptFrom": "old", "namespaces": [shop.name()]}),
        )
        .success();
    let container =
        release.home.get("Deployment", NAME)["spec"]["template"]["spec"]["containers"][0].take();
    assert!(
        items(&container["args"]).any(|argument| argument == "--adopt-from=old"),
        "{container}"
    );
    eventually("the right", || {
        release.rights(shop.name()).contains("backendcounts:patch")
    });
}
