//! What each consumer is told of a real etcd whose keys the tests write.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};

use headcount_tests::{Dig, Etcd, Folder, Reply, eventually, eventually_eq, headcount, http};
use serde_json::{Value, json};

use super::Steer;
use super::consumers::{Balancer, EAST, WEST, from_guide, start_clusters};

fn url(etcd: &Etcd) -> String {
    format!("fleet://127.0.0.1:{}", etcd.port())
}

/// A live owner's `shop/web`, whose port `http`, 80, is taken at `port` of these hosts.
fn publish(etcd: &Etcd, owner: &str, count: u32, hosts: &[&str], port: u16) {
    let (names, ips): (Vec<&str>, Vec<_>) = hosts.iter().partition(|it| it.ends_with(".example"));
    let endpoint = |ip| json!({"address": ip, "port": port, "protocol": "TCP", "portName": "http"});
    let record = json!({
        "version": 1,
        "count": count,
        "endpoints": Vec::from_iter(ips.iter().map(endpoint)),
        "hostnames": names,
        "ports": [{"name": "http", "port": 80}],
    });
    etcd.put(
        &format!("/headcount/heartbeats/{owner}"),
        r#"{"version": 1}"#,
    );
    etcd.put(
        &format!("/headcount/services/{owner}/shop/web"),
        &record.to_string(),
    );
}

/// East has two addresses, west one of each family, north only a host name and south no pods.
fn four_clusters() -> Etcd {
    let etcd = Etcd::start();
    publish(&etcd, "east", 3000, &["192.0.2.1", "192.0.2.2"], 8080);
    publish(&etcd, "west", 1, &["192.0.2.3", "2001:db8::3"], 8080);
    publish(&etcd, "north", 1000, &["lb.example"], 0);
    publish(&etcd, "south", 0, &["192.0.2.4"], 8080);
    etcd
}

fn agent(steer: &Steer, line: &str) -> String {
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, steer.agent_port)).unwrap();
    stream.write_all(format!("{line}\n").as_bytes()).unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    reply
}

fn discover(steer: &Steer, request: &Value) -> Reply {
    let post = http().post(steer.daemon.url("/v3/discovery:endpoints"));
    Reply::to(post.json(request)).unwrap()
}

/// Each locality of a resource, with its weight and those of its endpoints.
fn localities(steer: &Steer, resource: &str) -> Option<Value> {
    let answer = discover(steer, &json!({"resource_names": [resource]}))
        .success()
        .json();
    let localities = answer["resources"].get(0)?["endpoints"].as_array()?.iter();
    Some(Value::from_iter(localities.map(|it| {
        let endpoints = it["lb_endpoints"].as_array().unwrap().iter();
        let weights = Vec::from_iter(endpoints.map(|it| &it["load_balancing_weight"]));
        json!([
            it["locality"]["region"],
            it["load_balancing_weight"],
            weights
        ])
    })))
}

#[test]
fn the_agent_fits_weights_to_haproxy_and_says_nothing_of_what_it_does_not_know() {
    let etcd = four_clusters();
    etcd.put("/headcount/heartbeats/idle", r#"{"version": 1}"#);
    let steer = Steer::start(&url(&etcd), &[]);
    for (line, reply) in [
        ("shop/web east", "up 256%\n"),
        ("shop/web north\r", "up 85%\n"),
        ("shop/web west", "up 1%\n"),
        ("shop/web south", "up 0%\n"),
        ("shop/web idle", "up 0%\n"),
        ("shop/web eats", ""),
        ("shop/wbe east", ""),
        ("shop/web", ""),
        ("", ""),
    ] {
        assert_eq!(agent(&steer, line), reply, "{line}");
    }
}

#[test]
fn envoy_is_told_only_what_it_accepts_under_a_version_that_replicas_share() {
    let etcd = four_clusters();
    let [steer, replica] = [(); 2].map(|()| Steer::start(&url(&etcd), &["--grace=0s"]));
    let both = json!([
        ["east", 3000, [1_000_000, 1_000_000]],
        ["west", 1, [333, 333]]
    ]);
    for resource in ["shop/web:http", "shop/web:80"] {
        assert_eq!(localities(&steer, resource).as_ref(), Some(&both));
    }
    for unknown in ["shop/web:8080", "shop/web", "shop/wbe:80", ""] {
        assert_eq!(localities(&steer, unknown), None, "{unknown}");
    }
    let mut request = json!({"resource_names": ["shop/web:80"], "node": "x".repeat(200_000)});
    request["version_info"] = discover(&steer, &request).json()["version_info"].take();
    assert_eq!(discover(&replica, &request).status, 304);
    assert_eq!(discover(&steer, &json!({"resource_names": 1})).status, 400);

    // North is heard, but Envoy cannot reach it, so the silent clusters go on.
    etcd.delete("/headcount/heartbeats/east");
    etcd.delete("/headcount/heartbeats/west");
    eventually_eq("west", "up 0%\n", || agent(&replica, "shop/web west"));
    assert_eq!(discover(&replica, &request).status, 304);
    publish(&etcd, "south", 2, &["192.0.2.4"], 8080);
    let south = Some(json!([["south", 2, [2]]]));
    eventually_eq("localities", south, || localities(&replica, "shop/web:80"));
    assert_eq!(discover(&replica, &request).status, 200);
}

#[test]
fn dns_gives_one_cluster_for_each_query_and_all_of_them_as_srv() {
    let etcd = four_clusters();
    let steer = Steer::start(&url(&etcd), &[]);
    let dig = |question: &str| Dig::ask(steer.dns_port, question);
    let mut seen = BTreeSet::new();
    eventually("both large clusters", || {
        let answer = dig("A web.shop.fleet.@").data().join(" ");
        assert!(["192.0.2.1 192.0.2.2", "lb.example.", "192.0.2.3"].contains(&&*answer));
        seen.insert(answer);
        seen.contains("lb.example.") && seen.contains("192.0.2.1 192.0.2.2")
    });
    for name in ["web", "_http._tcp.web", "_80._tcp.web"] {
        let reply = dig(&format!("SRV {name}.shop.fleet.@"));
        let records = [
            "0 22 8080 192-0-2-3.web.shop.fleet.@",
            "0 22 8080 2001-db8--3.web.shop.fleet.@",
            "0 43690 80 lb.example.",
            "0 65535 8080 192-0-2-1.web.shop.fleet.@",
            "0 65535 8080 192-0-2-2.web.shop.fleet.@",
        ];
        assert_eq!(reply.data(), records);
        assert_eq!(reply.additional.len(), 4);
    }
    assert_eq!(dig("A 192-0-2-4.web.shop.fleet.@").data(), ["192.0.2.4"]);
    for (question, status) in [
        ("TXT web.shop.fleet.@", "NOERROR"),
        ("A _tcp.web.shop.fleet.@", "NOERROR"),
        ("A shop.fleet.@", "NOERROR"),
        ("A wbe.shop.fleet.@", "NXDOMAIN"),
        ("SRV _http._udp.web.shop.fleet.@", "NXDOMAIN"),
        ("A 192-0-2-9.web.shop.fleet.@", "NXDOMAIN"),
        ("A example.com", "REFUSED"),
    ] {
        let reply = dig(question);
        assert_eq!(
            (&*reply.status, reply.answer.len()),
            (status, 0),
            "{question}"
        );
    }
    etcd.delete("/headcount/services/north/shop/web");
    eventually_eq("north", "up 0%\n", || agent(&steer, "shop/web north"));
    assert_eq!(dig("AAAA web.shop.fleet.@").data(), ["2001:db8::3"]);
}

#[test]
fn neither_a_missing_store_nor_an_empty_one_is_taken_for_zero() {
    let mut etcd = Etcd::start();
    etcd.stop();
    let steer = Steer::spawn(&url(&etcd), &[]);
    for path in ["/readyz", "/api/v1/fleet"] {
        assert_eq!(steer.daemon.get(path).status, 503);
    }
    assert_eq!(discover(&steer, &json!({})).status, 503);
    assert_eq!(agent(&steer, "shop/web east"), "");
    assert_eq!(
        steer.daemon.metric("headcount_fleet_synced", &[]),
        Some(0.0)
    );

    etcd.restart();
    assert_eq!(steer.daemon.get("/healthz").status, 200);
    steer.daemon.wait_for_log(&["synced"]);
    assert_eq!(
        steer.daemon.json("/api/v1/fleet"),
        json!({"owners": [], "items": []})
    );
    assert_eq!(localities(&steer, "shop/web:80"), None);
    assert_eq!(
        Dig::ask(steer.dns_port, "A web.shop.fleet.@").status,
        "SERVFAIL"
    );
}

#[test]
fn the_list_the_metrics_and_the_page_show_the_fleet() {
    let etcd = four_clusters();
    publish(&etcd, r#"a"[]\"#, 7, &[], 0);
    let record = |n| {
        (
            format!("/headcount/services/east/bank/s{n}"),
            r#"{"version":1,"count":1}"#.into(),
        )
    };
    etcd.put_all(&Vec::from_iter((0..40).map(record)));
    let daemon = Steer::start(&url(&etcd), &[]).daemon;
    let printed = headcount(&["fleet", &url(&etcd), "-o", "json"])
        .success()
        .stdout;
    assert_eq!(
        daemon.json("/api/v1/fleet"),
        printed.parse::<Value>().unwrap()
    );
    for filter in ["namespace=shop", "name=web"] {
        assert_eq!(
            daemon.json(&format!("/api/v1/fleet?{filter}"))["items"][0]["total"],
            4008
        );
    }
    let web = [("service", "web")];
    assert_eq!(
        daemon.metric("headcount_fleet_service_backends", &web),
        Some(4008.0)
    );
    let odd = [("owner", r#"a\"[]\\"#)];
    assert_eq!(
        daemon.metric("headcount_fleet_cluster_weight", &odd),
        Some(7.0)
    );
    assert_eq!(
        daemon.metric("headcount_fleet_owner_state", &[("state", "live")]),
        Some(5.0)
    );
    assert!(daemon.get("/").success().body.contains("page/fleet.js"));
    daemon.get("/page/fleet.js").success();
}

#[test]
fn the_rules_of_run_guard_it_and_envoy_can_send_the_token() {
    let (etcd, folder, port) = (Etcd::start(), Folder::default(), start_clusters());
    publish(&etcd, "east", 30, &[&EAST.to_string()], port);
    publish(&etcd, "west", 10, &[&WEST.to_string()], port);
    let tokens = folder.write("tokens", "a-token-for-envoy\n");
    let steer = Steer::start(&url(&etcd), &["--token-file", &tokens]);
    for path in ["/api/v1/fleet", "/metrics"] {
        assert_eq!(steer.daemon.get(path).status, 401);
    }
    assert_eq!(discover(&steer, &json!({})).status, 401);
    let stranger = http()
        .get(steer.daemon.url("/"))
        .header("Host", "evil.example");
    assert_eq!(Reply::to(stranger).unwrap().status, 403);
    for flag in ["--listen", "--dns-listen", "--agent-listen"] {
        let url = url(&etcd);
        let mut arguments = vec!["steer", &url, flag, "0.0.0.0:0"];
        if flag != "--listen" {
            arguments.push("--listen=127.0.0.1:0");
        }
        let refusal = headcount(&arguments).stderr;
        assert!(refusal.contains("--allow-anonymous"), "{refusal}");
    }

    // Without localities too, the endpoints' own weights give the split.
    let token = from_guide("The token", &[("TOKEN", "a-token-for-envoy".into())]);
    let envoy = Balancer::envoy(&steer, "shop/web", |text| {
        assert!(text.contains("locality_weighted_lb_config: {}"));
        text.replace("locality_weighted_lb_config: {}", "") + &token
    });
    assert!(envoy.gives_east(75));
}
