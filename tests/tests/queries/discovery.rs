//! From a pod on the real API server to the real Prometheus' list of targets, by each route.

use std::collections::BTreeSet;
use std::fs;

use headcount_tests::{
    ControlPlane, CoreDns, Daemon, Dig, Etcd, Folder, Output, Proxy, Reply, eventually,
    eventually_eq, free_port, headcount, headcount_command, http, objects, tool, tool_path,
    workspace,
};
use serde_json::{Value, json};

fn example(name: &str) -> String {
    workspace()
        .join("examples/prometheus")
        .join(name)
        .to_str()
        .unwrap()
        .to_owned()
}

fn shop() -> String {
    workspace()
        .join("tests/data/discovery.yaml")
        .to_str()
        .unwrap()
        .to_owned()
}

fn core_dns(etcd: &Etcd) -> CoreDns {
    CoreDns::start(&format!("etcd {{\nendpoint {}\n}}", etcd.url()))
}

/// The example configuration, pointed at one daemon and one namespace. It discovers and never
/// scrapes.
struct Prometheus(Folder);

impl Prometheus {
    fn new(daemon: &Daemon, namespace: &str) -> Self {
        let folder = Folder::default();
        let text = fs::read_to_string(example("prometheus.yml")).unwrap();
        let text = text
            .replace(":8470", &format!(":{}", daemon.port()))
            .replace(".shop.", &format!(".{namespace}."));
        folder.write("prometheus.yml", text);
        folder.write("token", "sesame");
        fs::copy(example("alerts.yml"), folder.path("alerts.yml")).unwrap();
        Self(folder)
    }

    /// The labels of a job's targets after relabelling. DNS questions go to the loopback port
    /// `name_server`.
    fn discover(&self, job: &str, name_server: Option<u16>) -> Vec<Value> {
        let mut command = tool(if name_server.is_some() {
            "python"
        } else {
            "promtool"
        });
        if let Some(port) = name_server {
            command
                .arg(workspace().join("tests/tools/resolver.py"))
                .arg(port.to_string())
                .arg(tool_path("promtool"));
        }
        command.args([
            "check",
            "service-discovery",
            "--timeout=2s",
            &self.0.path("prometheus.yml"),
            job,
        ]);
        let results = Output::of(&mut command).success().json();
        let labels = results
            .as_array()
            .into_iter()
            .flatten()
            .map(|result| result["labels"].clone());
        labels
            .filter(|labels| labels["__address__"].is_string())
            .collect()
    }

    /// A job's targets as `IP:PORT`, with each host name resolved by the same server.
    fn addresses(&self, job: &str, name_server: Option<u16>) -> BTreeSet<String> {
        let resolve = |labels: Value| {
            let (host, port) = labels["__address__"]
                .as_str()
                .unwrap()
                .split_once(':')
                .unwrap();
            let resolved =
                name_server.map(|server| Dig::ask(server, &format!("A {host}")).answer.concat());
            format!(
                "{}:{port}",
                resolved
                    .as_deref()
                    .unwrap_or(host)
                    .rsplit(' ')
                    .next()
                    .unwrap()
            )
        };
        self.discover(job, name_server)
            .into_iter()
            .map(resolve)
            .collect()
    }
}

#[test]
fn a_pod_enters_all_three_routes_when_it_turns_ready_and_leaves_when_it_terminates() {
    let plane = ControlPlane::shared();
    let etcd = Etcd::start();
    let dns = free_port();
    let folder = Folder::default();
    let shop = plane.namespace("shop");
    let core_dns = core_dns(&etcd);
    let mut service = objects::service("web");
    service["spec"]["ports"] = json!([{"name": "metrics", "port": 80, "targetPort": "http"}]);
    shop.create(&service);
    // One pod stays throughout, so that a discovery that merely ran out of time never looks right.
    let [stays, moves] =
        [("stays", 8080, true), ("moves", 9090, false)].map(|(name, port, ready)| {
            let mut pod = objects::pod(name, "web");
            pod["spec"]["containers"][0]["ports"][0]["containerPort"] = json!(port);
            format!(
                "{}:{port}",
                shop.run_pod(&pod, ready)["status"]["podIP"]
                    .as_str()
                    .unwrap()
            )
        });
    let mut run = headcount_command(&[
        "run",
        "--kubeconfig",
        &plane.kubeconfig(),
        "-n",
        shop.name(),
    ]);
    run.args([
        "--window",
        "1h",
        "--owner",
        "prod-eu",
        "--registry",
        &format!("skydns://127.0.0.1:{}", etcd.port()),
    ]);
    run.args([
        "--dns-listen",
        &format!("127.0.0.1:{dns}"),
        "--token-file",
        &folder.write("token", "sesame"),
    ]);
    let daemon = Daemon::spawn(&mut run).ready();
    let prometheus = Prometheus::new(&daemon, shop.name());
    let everywhere = |targets: &[&String], count: &str| {
        for (job, server) in [
            ("services", None),
            ("web-by-dns", Some(dns)),
            ("web-by-dns", Some(core_dns.port())),
        ] {
            let expected = BTreeSet::from_iter(targets.iter().map(ToString::to_string));
            eventually_eq(&format!("{job} at {server:?}"), expected, || {
                prometheus.addresses(job, server)
            });
            let txt = |server| Dig::ask(server, &format!("TXT web.{}.svc.@", shop.name())).data();
            server
                .into_iter()
                .for_each(|server| eventually_eq("the count", [count], || txt(server)));
        }
    };
    everywhere(&[&stays], "\"count=1\"");
    shop.set_ready("moves", true);
    everywhere(&[&stays, &moves], "\"count=2\"");
    shop.terminate("moves");
    // The count is still held, and the target has gone.
    everywhere(&[&stays], "\"count=2\"");
    let labels = prometheus.discover("services", None);
    assert!(
        labels
            .iter()
            .all(|labels| labels["pod"] == "stays" && labels["service"] == "web"),
        "{labels:?}"
    );
}

#[test]
fn the_example_finds_an_annotated_pod_that_no_service_selects() {
    let plane = ControlPlane::shared();
    let mut pod = objects::pod("batch", "batch");
    let shop = plane.namespace("shop");
    pod["metadata"]["annotations"] =
        json!({"prometheus.io/scrape": "true", "prometheus.io/port": "9102"});
    let address = format!(
        "{}:9102",
        shop.run_pod(&pod, false)["status"]["podIP"]
            .as_str()
            .unwrap()
    );
    shop.run_pod(&objects::pod("quiet", "quiet"), true);
    let daemon = Daemon::start(&["--kubeconfig", &plane.kubeconfig(), "-n", shop.name()]);
    let prometheus = Prometheus::new(&daemon, shop.name());
    eventually_eq("the target", BTreeSet::from([address]), || {
        prometheus.addresses("annotated-pods", None)
    });
}

#[test]
fn the_example_is_valid_and_its_alerts_read_metrics_that_exist() {
    let etcd = Etcd::start();
    let plane = ControlPlane::shared();
    let shop = plane.namespace("shop");
    shop.service_with_backends("web", 1);
    let mut run = headcount_command(&[
        "run",
        "--kubeconfig",
        &plane.kubeconfig(),
        "-n",
        shop.name(),
    ]);
    let daemon =
        Daemon::spawn(run.args(["--owner", "prod-eu", "--registry", &etcd.registry()])).ready();
    let prometheus = Prometheus::new(&daemon, "shop");
    Output::of(tool("promtool").args(["check", "config", &prometheus.0.path("prometheus.yml")]))
        .success();
    Output::of(tool("promtool").args(["test", "rules", &example("alerts_test.yml")])).success();
    let rules = fs::read_to_string(example("alerts.yml")).unwrap();
    for name in rules
        .split(|c: char| !c.is_ascii_lowercase() && c != '_')
        .filter(|w| w.starts_with("headcount_"))
    {
        assert!(daemon.metric(name, &[]).is_some(), "{name}");
    }
    assert_eq!(daemon.metric("headcount_leader", &[]), Some(1.0));
}

#[test]
fn an_unknown_view_is_an_error_and_a_stale_one_is_served() {
    let plane = ControlPlane::shared();
    let dns = free_port();
    let shop = plane.namespace("shop");
    let proxy = Proxy::start(plane.port());
    shop.service_with_backends("web", 1);
    proxy.cut();
    let mut run = headcount_command(&[
        "run",
        "--kubeconfig",
        &plane.kubeconfig_through(&proxy),
        "-n",
        shop.name(),
    ]);
    let daemon = Daemon::spawn(run.args(["--dns-listen", &format!("127.0.0.1:{dns}")]));
    let web = || Dig::ask(dns, &format!("A web.{}.svc.@", shop.name()));
    assert_eq!(daemon.get("/sd/prometheus").status, 503);
    assert_eq!(
        [web().status, Dig::ask(dns, "-x 10.1.0.1").status],
        ["SERVFAIL"; 2]
    );
    assert_eq!(Dig::ask(dns, "A example.com").status, "REFUSED");

    proxy.resume();
    let daemon = daemon.ready();
    assert_eq!(web().data(), ["10.1.0.1"]);
    // No count changes with this, and the answer above is in the cache.
    shop.patch(
        "EndpointSlice",
        "web",
        &json!({"endpoints": [{"addresses": ["10.1.0.9"]}]}),
    );
    eventually_eq("the new address", ["10.1.0.9"], || web().data());

    proxy.cut();
    eventually("the mark", || {
        daemon
            .get("/sd/prometheus")
            .headers
            .contains_key("headcount-stale-for-ms")
    });
    assert_eq!(
        daemon.json("/sd/prometheus")[0]["targets"],
        json!(["10.1.0.9:8080"])
    );
    assert_eq!(web().data(), ["10.1.0.9"]);
}

#[test]
fn a_long_list_is_streamed_whole_and_compressed_on_request() {
    let folder = Folder::default();
    let text = format!(
        "{}\n{}",
        objects::service_without_selector("web"),
        objects::slice("web", "web", 3000)
    );
    let daemon = Daemon::start(&["-f", &folder.write("web.json", text)]);
    let plain = daemon.get("/sd/prometheus").success();
    assert_eq!(
        [
            &plain.headers["content-type"],
            &plain.headers["transfer-encoding"]
        ],
        ["application/json", "chunked"]
    );
    let groups = plain.json();
    let targets: BTreeSet<_> = groups
        .as_array()
        .unwrap()
        .iter()
        .map(|group| group["targets"].to_string())
        .collect();
    assert_eq!([targets.len(), groups.as_array().unwrap().len()], [3000; 2]);

    let packed = Reply::to(
        http()
            .get(daemon.url("/sd/prometheus"))
            .header("accept-encoding", "gzip"),
    )
    .unwrap();
    assert_eq!(packed.headers["content-encoding"], "gzip");
    let unpacked =
        Output::of(tool("curl").args(["--silent", "--compressed", &daemon.url("/sd/prometheus")]));
    assert!(unpacked.success().stdout == plain.body);
    assert_eq!(
        daemon
            .get("/sd/prometheus?namespace=nowhere")
            .success()
            .body,
        "[]"
    );

    for query in [
        "namspace=a",
        "role=node",
        "family=5",
        "labelSelector=a%20b",
        "limit=1",
        "continue=a",
        "port=a&port=b",
    ] {
        let reply = daemon.get(&format!("/sd/prometheus?{query}"));
        assert!(
            reply.status == 400 && reply.json()["error"]["message"].is_string(),
            "{query}: {reply:?}"
        );
    }
}

#[test]
fn core_dns_serves_the_same_names_from_etcd_and_leaves_out_what_is_not_ours() {
    let etcd = Etcd::start();
    let core_dns = core_dns(&etcd);
    let registry = format!("skydns://127.0.0.1:{}", etcd.port());
    let dig = |question: &str| Dig::ask(core_dns.port(), question).data();
    let theirs = "/skydns/internal/headcount/svc/shop/www/x1";
    etcd.put(theirs, r#"{"host": "203.0.113.1"}"#);
    let owner = ["--owner", "prod-eu", "--registry", &registry];
    let daemon = Daemon::start(&[&["-f", &shop(), "--addresses", "none"], &owner[..]].concat());
    daemon.wait_for_log(&["shop/www", "another owner"]);
    // CoreDNS gives priorities and weights of its own.
    let srv = |name: &str| {
        Vec::from_iter(
            dig(name)
                .iter()
                .map(|srv| srv.splitn(3, ' ').last().unwrap().to_owned()),
        )
    };
    let web = [
        "8080 web-0._http._tcp.web.shop.svc.@",
        "8081 10-0-0-2._http._tcp.web.shop.svc.@",
    ];
    assert_eq!(
        [
            srv("SRV _http._tcp.web.shop.svc.@"),
            srv("SRV web.shop.svc.@")
        ],
        [web; 2]
    );
    assert_eq!(
        srv("SRV _53._udp.resolver.shop.svc.@"),
        ["5353 198-51-100-7._53._udp.resolver.shop.svc.@"]
    );
    let cases: [(&str, &[&str]); 9] = [
        ("A web.shop.svc.@", &["10.0.0.1", "10.0.0.2"]),
        ("AAAA web.shop.svc.@", &["fd00::1"]),
        ("AAAA web-0.web.shop.svc.@", &["fd00::1"]),
        ("A 10-0-0-2.web.shop.svc.@", &["10.0.0.2"]),
        ("TXT web.shop.svc.@", &["\"count=2\""]),
        ("TXT empty.shop.svc.@", &["\"count=0\""]),
        ("A empty.shop.svc.@", &[]),
        ("CNAME payments.shop.svc.@", &["pay.example.com."]),
        ("A www.shop.svc.@", &["203.0.113.1"]),
    ];
    cases
        .into_iter()
        .for_each(|(question, data)| assert_eq!(dig(question), data, "{question}"));
    drop(daemon);
    headcount(&[&["purge", "--yes"], &owner[..]].concat()).success();
    assert_eq!(Vec::from_iter(etcd.list("").into_keys()), [theirs]);
}
