//! The API server restarts, is cut off or falls silent while the daemon watches it.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::time::Duration;

use headcount_tests::{
    ControlPlane, Daemon, Folder, Proxy, Site, eventually, eventually_eq, headcount,
    headcount_command, never, objects,
};
use serde_json::json;

/// A site with `web` at three backends, whose daemons reach the API server through the proxy.
fn behind_a_proxy(plane: &ControlPlane) -> (Site, Proxy) {
    let mut site = Site::on(plane);
    let proxy = Proxy::start(plane.port());
    site.kubeconfig = plane.kubeconfig_through(&proxy);
    site.shop.service_with_backends("web", 3);
    (site, proxy)
}

fn is_stale(daemon: &Daemon) -> bool {
    daemon.metric("headcount_stale_seconds", &[]) > Some(0.0)
}

fn relists(daemon: &Daemon) -> f64 {
    daemon
        .metric("headcount_relists_total", &[])
        .expect("a metric")
}

#[test]
fn a_delete_during_a_restart_of_the_api_server_is_found_by_the_relist() {
    let mut plane = ControlPlane::start();
    let (site, proxy) = behind_a_proxy(&plane);
    site.shop.service_with_backends("doomed", 2);
    site.shop.service_with_backends("steady", 4);
    let daemon = site.start(&["--window", "100ms"]);
    site.wait_for("doomed", 2);
    site.wait_for("web", 3);
    let relists_before = relists(&daemon);

    // The new server has no history from before its start, so it answers the resumed watches with
    // 410 Gone.
    proxy.cut();
    site.shop.delete("Service", "doomed");
    site.shop.delete("EndpointSlice", "web");
    site.shop.create(&objects::slice("web-new", "web", 5));
    plane.restart_api();
    assert!(is_stale(&daemon));
    assert_eq!(
        daemon.service(site.shop.name(), "doomed")["ready"],
        2,
        "the old view is still served"
    );
    proxy.resume();

    site.wait_for("doomed", None);
    site.wait_for("web", 5);
    eventually("a current view", || !is_stale(&daemon));
    assert!(relists(&daemon) > relists_before);
    site.settle();
    assert_eq!(site.history("web"), [Some(3), Some(5)]);
    assert_eq!(site.history("steady"), [Some(4)]);
}

#[test]
fn a_cut_watch_is_followed_by_a_list() {
    let (site, proxy) = behind_a_proxy(ControlPlane::shared());
    let daemon = site.start(&[]);
    site.wait_for("web", 3);
    proxy.cut();
    eventually("a stale view", || is_stale(&daemon));
    site.shop.set_backends("web", 4);
    proxy.resume();
    site.wait_for("web", 4);
    eventually_eq("a list of each kind", 3.0, || relists(&daemon));
}

#[test]
fn a_list_that_outlasts_the_servers_timeout_on_a_slow_link_comes_in_pages() {
    let plane = ControlPlane::start_with(&["--request-timeout=10s"]);
    let (site, proxy) = behind_a_proxy(&plane);
    let mut pod = objects::pod("", "web");
    pod["metadata"]["annotations"] = json!({"padding": "many pods look much alike. ".repeat(600)});
    for number in 0..600 {
        pod["metadata"]["name"] = json!(format!("web-{number}"));
        site.shop.create(&pod);
    }
    proxy.throttle(Some(250_000));
    let pods = headcount(&[
        "pods",
        "--kubeconfig",
        &site.kubeconfig,
        "-n",
        site.shop.name(),
        "-o",
        "json",
    ]);
    assert_eq!(
        pods.success().json()["items"].as_array().unwrap().len(),
        600
    );
    assert_eq!(
        site.start(&[])
            .metric("headcount_objects", &[("kind", "Pod")]),
        Some(600.0)
    );
}

#[test]
fn a_server_that_asks_for_a_pause_gets_it() {
    let folder = Folder::default();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = json!({
        "clusters": [{"name": "busy", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
        "contexts": [{"name": "busy", "context": {"cluster": "busy"}}],
        "current-context": "busy",
    });
    let _daemon = Daemon::spawn(&mut headcount_command(&[
        "run",
        "--kubeconfig",
        &folder.write("config", config.to_string()),
    ]));
    // A fake, since the real server cannot be made to ask for so long a pause. Each kind asks once.
    for stream in listener.incoming().take(3) {
        let mut stream = stream.unwrap();
        BufReader::new(&stream)
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .for_each(drop);
        stream
            .write_all(b"HTTP/1.1 429 Busy\r\nretry-after: 600\r\nconnection: close\r\ncontent-length: 0\r\n\r\n")
            .unwrap();
    }
    listener.set_nonblocking(true).unwrap();
    never("another request", Duration::from_secs(6), || {
        listener.accept().is_ok()
    });
}

#[test]
fn a_held_fall_stands_still_while_the_view_is_stale() {
    let (site, proxy) = behind_a_proxy(ControlPlane::shared());
    let daemon = site.start(&["--window", "6s"]);
    site.wait_for("web", 3);
    site.shop.set_backends("web", 1);
    eventually_eq("ready backends", 1, || {
        daemon.service(site.shop.name(), "web")["ready"].clone()
    });
    proxy.cut();
    never("a fall from a stale view", Duration::from_secs(7), || {
        site.count("web") != Some(3)
    });
    proxy.resume();
    site.wait_for("web", 1);
}

#[test]
fn a_silent_server_makes_the_view_stale_and_deletes_nothing() {
    let (site, proxy) = behind_a_proxy(ControlPlane::shared());
    let daemon = site.start(&["--reconcile-interval", "200ms"]);
    site.wait_for("web", 3);
    eventually("a current view", || !is_stale(&daemon));
    proxy.silence();
    site.shop.set_backends("web", 4);
    eventually("a stale view", || is_stale(&daemon));
    let services = daemon.json("/api/v1/services");
    assert!(
        services["stale"] == true && services["staleForMs"].as_u64() > Some(0),
        "{services}"
    );

    // The daemon has to give up on the connections it has, since they never speak again.
    proxy.abandon_connections();
    proxy.resume();
    site.wait_for("web", 4);
    eventually("a current view", || !is_stale(&daemon));
    assert_eq!(site.history("web"), [Some(3), Some(4)]);
}

#[test]
fn an_undecodable_object_keeps_its_last_good_state_and_stops_nothing() {
    let plane = ControlPlane::shared();
    let site = Site::on(plane);
    site.shop.service_with_backends("web", 3);
    let daemon = site.start(&[]);
    site.wait_for("web", 3);

    // The API server validates what it is sent, but serves whatever its etcd holds.
    let mut slice = site.shop.get("EndpointSlice", "web");
    slice["metadata"]["resourceVersion"] = json!("");
    slice["addressType"] = json!("IPv9");
    slice["endpoints"] = objects::endpoints(9);
    plane.etcd().put(
        &format!("/registry/endpointslices/{}/web", site.shop.name()),
        &slice.to_string(),
    );
    daemon.wait_for_log(&["WARN", site.shop.name(), "web"]);
    site.settle();
    assert_eq!(site.history("web"), [Some(3)]);
    drop(daemon);

    // Nor does it stop a first list.
    let _daemon = site.start(&[]);
    site.settle();
}
