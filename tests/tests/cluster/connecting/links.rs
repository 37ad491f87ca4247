//! Connections that are slow, dead, many, or without HTTP/2.

use headcount_tests::{
    ControlPlane, Daemon, Folder, Namespace, Output, Process, eventually, eventually_eq, free_port,
    headcount, headcount_command, objects, tool,
};
use reqwest::Method;
use serde_json::json;

use super::relay::{LOGIN, Relay};
use super::{admin, cluster, config, has_listed, with};

/// A namespace whose list of slices has 100 kB.
fn crowded() -> Namespace {
    let shop = ControlPlane::shared().namespace("crowded");
    shop.create(&objects::service_without_selector("web"));
    for number in 0..5 {
        shop.create(&objects::slice(&format!("web-{number}"), "web", 1000));
    }
    shop
}

fn services_through(relay: Relay, shop: &Namespace) -> Output {
    let kubeconfig = ControlPlane::shared().kubeconfig_with(relay.start(), &admin());
    headcount(&[
        "services",
        "--kubeconfig",
        &kubeconfig,
        "-n",
        shop.name(),
        "-o",
        "json",
    ])
}

#[test]
fn pings_end_a_connection_that_has_died_in_silence() {
    services_through(Relay::DiesAfter(3_000), &crowded()).failure(3, &["no longer answers"]);
}

#[test]
fn a_list_that_takes_longer_than_the_pings_wait_is_not_taken_for_dead() {
    assert_eq!(
        services_through(Relay::Slow(4_000), &crowded())
            .success()
            .json()["items"][0]["ready"],
        1000
    );
}

#[test]
fn only_a_whole_list_of_pods_goes_without_http_2() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("shop");
    shop.create(&objects::pod("web-0", "web"));
    let kubeconfig = plane.kubeconfig_with(Relay::OnlyHttp1.start(), &admin());
    let ask = |words: &[&str]| {
        headcount(&[words, &["--kubeconfig", &kubeconfig, "-n", shop.name()]].concat())
    };
    assert!(ask(&["pods"]).success().stdout.contains("web-0"));
    ask(&["pods", "-l", "app=web"]).failure(3, &[]);
    ask(&["services"]).failure(3, &[]);
}

#[test]
fn the_pods_are_listed_through_a_proxy_that_takes_only_http_2() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("shop");
    shop.create(&objects::pod("web-0", "web"));
    let kubeconfig = plane.kubeconfig_with(Relay::OnlyHttp2.start(), &admin());
    let pods = headcount(&["pods", "--kubeconfig", &kubeconfig, "-n", shop.name()]);
    assert!(pods.success().stdout.contains("web-0"));
}

#[test]
fn more_watches_are_held_than_the_server_allows_on_one_connection() {
    const NAMESPACES: usize = 120;
    let plane = ControlPlane::shared();
    let mut run = headcount_command(&["run", "--kubeconfig", &plane.kubeconfig()]);
    let _daemon =
        Daemon::spawn(run.args((0..NAMESPACES).map(|number| format!("--namespace=n{number}"))))
            .ready();
    eventually("a watch of Services in each namespace", || {
        let metrics = plane
            .api()
            .request(Method::GET, "/metrics")
            .send()
            .unwrap()
            .text()
            .unwrap();
        let labels = [
            "apiserver_longrunning_requests{",
            "resource=\"services\"",
            "scope=\"namespace\"",
            "\"WATCH\"",
        ];
        let sample = metrics
            .lines()
            .find(|line| labels.iter().all(|label| line.contains(label)));
        sample.and_then(|line| line.rsplit(' ').next()?.parse().ok()) >= Some(NAMESPACES)
    });
}

#[test]
fn a_cluster_is_followed_over_http_1_with_tls_and_without() {
    let plane = ControlPlane::shared();
    let folder = Folder::default();
    let port = free_port();
    let proxy = Process::spawn(tool("kubectl").args([
        "proxy",
        &format!("--port={port}"),
        "--kubeconfig",
        &plane.kubeconfig(),
    ]));
    eventually("kubectl proxy", || {
        proxy.stdout().contains("Starting to serve")
    });
    let plain = folder.write(
        "plain",
        config(
            json!({"server": format!("http://127.0.0.1:{port}")}),
            json!({}),
        )
        .to_string(),
    );
    for kubeconfig in [plain, plane.kubeconfig()] {
        let shop = plane.namespace("shop");
        shop.service_with_backends("web", 1);
        let mut run = headcount_command(&["run", "--kubeconfig", &kubeconfig, "-n", shop.name()]);
        let daemon = Daemon::spawn(run.env("DISABLE_HTTP2", "1")).ready();
        shop.set_backends("web", 2);
        eventually_eq("ready backends", 2, || {
            daemon.service(shop.name(), "web")["ready"].clone()
        });
    }
}

#[test]
fn the_environments_proxy_leads_to_a_server_that_is_not_here() {
    let folder = Folder::default();
    let far = with(
        cluster(),
        json!({"server": format!("https://127.0.0.1:{}", free_port())}),
    );
    let kubeconfig = folder.write("config", config(far, admin()).to_string());
    let services = |variables: &[(&str, &str)]| {
        Output::of(
            headcount_command(&["services", "--kubeconfig", &kubeconfig])
                .envs(variables.iter().copied()),
        )
    };
    let bare = format!("{LOGIN}@127.0.0.1:{}", Relay::Connect.start());
    let socks = format!("socks5h://{LOGIN}@127.0.0.1:{}", Relay::Socks.start());
    for proxy in [&format!("http://{bare}"), &bare, &socks] {
        for name in ["HTTPS_PROXY", "https_proxy"] {
            let output = services(&[(name, proxy), ("NO_PROXY", ",example.test,")]);
            assert!(has_listed(&output), "{proxy}: {output:#?}");
        }
        services(&[("HTTPS_PROXY", proxy), ("no_proxy", "127.0.0.0/8")]).failure(3, &["refused"]);
    }
}
