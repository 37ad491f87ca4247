//! For random Ingresses, HTTPRoutes and URLs, we name the Service that a real Traefik routes to.
//!
//! Traefik runs with `strictPrefixMatching`. Where it still departs from the specifications, the
//! shape is left out here and tested on files:
//! - It ranks an Ingress's rules by the length of their text, so an Ingress host has only `Exact`
//!   or only `Prefix` paths.
//! - It lets a longer path beat a closer host, so no two host names overlap.
//! - It does not break ties by age, so no host has the same match twice.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use fastrand::Rng;
use headcount_tests::{
    ControlPlane, Daemon, Namespace, Process, Reply, eventually_eq, free_port, headcount, http,
    objects, tool,
};
use serde_json::{Value, json};

use super::{GROUP, create, define, names};

const SERVICES: usize = 8;
const HOSTS: usize = 12;
const URLS: usize = 600;

/// A Service whose one backend is a loopback server that answers with the Service's name.
fn serve(shop: &Namespace, name: String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut slice = objects::slice(&name, &name, 0);
    // Only a slice of this type may hold a loopback address.
    slice["addressType"] = json!("FQDN");
    slice["endpoints"] = json!([{"addresses": ["127.0.0.1"], "conditions": {"ready": true}}]);
    slice["ports"][0]["port"] = json!(listener.local_addr().unwrap().port());
    shop.create(&slice);
    shop.create(&objects::service_without_selector(&name));
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            lines.take_while(|line| !line.is_empty()).for_each(drop);
            let _ = write!(stream, "HTTP/1.0 200 OK\r\n\r\n{name}");
        }
    });
}

fn path(random: &mut Rng, most: usize) -> String {
    let elements =
        (0..random.usize(..=most)).map(|_| random.choice(["a", "a", "ab", "A"]).unwrap());
    format!("/{}", Vec::from_iter(elements).join("/"))
}

fn paths(random: &mut Rng) -> Vec<String> {
    let mut paths = Vec::from_iter((0..5).map(|_| path(random, 2)));
    paths.sort();
    paths.dedup();
    random.shuffle(&mut paths);
    paths
}

fn service(random: &mut Rng) -> String {
    format!("app-{}", random.usize(..SERVICES))
}

fn add_ingresses(
    plane: &ControlPlane,
    shop: &Namespace,
    random: &mut Rng,
    number: usize,
    host: &str,
) {
    let path_type = random.choice(["Exact", "Prefix", "Prefix"]).unwrap();
    for (index, paths) in paths(random).chunks(2).enumerate() {
        let paths = Vec::from_iter(paths.iter().map(|path| {
            let backend = json!({"service": {"name": service(random), "port": {"number": 80}}});
            json!({"path": path, "pathType": path_type, "backend": backend})
        }));
        let spec = json!({"rules": [{"host": host, "http": {"paths": paths}}]});
        create(
            plane,
            shop,
            "v1/Ingress",
            &format!("in-{number}-{index}"),
            &spec,
        );
    }
}

fn add_routes(plane: &ControlPlane, shop: &Namespace, random: &mut Rng, number: usize, host: &str) {
    let conditions = [
        ("PathPrefix", json!({})),
        ("Exact", json!({})),
        (
            "PathPrefix",
            json!({"queryParams": [{"type": "Exact", "name": "v", "value": "2"}]}),
        ),
        (
            "PathPrefix",
            json!({"headers": [{"type": "Exact", "name": "x-beta", "value": "1"}]}),
        ),
        ("PathPrefix", json!({"method": "POST"})),
    ];
    for (index, (path_type, condition)) in conditions.into_iter().enumerate() {
        let rules = Vec::from_iter(paths(random).iter().take(3).map(|path| {
            let mut wanted = condition.clone();
            wanted["path"] = json!({"type": path_type, "value": path});
            let backend = json!({"group": "", "kind": "Service", "name": service(random), "port": 80, "weight": 1});
            json!({"matches": [wanted], "backendRefs": [backend]})
        }));
        let section = if random.u8(..6) == 0 { "absent" } else { "web" };
        let parent =
            json!({"group": GROUP, "kind": "Gateway", "name": "public", "sectionName": section});
        let spec = json!({"parentRefs": [parent], "hostnames": [host], "rules": rules});
        create(
            plane,
            shop,
            "v1/HTTPRoute",
            &format!("route-{number}-{index}"),
            &spec,
        );
    }
}

fn add_gateway(plane: &ControlPlane, shop: &Namespace, port: u16) {
    for kind in [
        "GatewayClass",
        "Gateway",
        "HTTPRoute",
        "GRPCRoute",
        "TLSRoute",
        "BackendTLSPolicy",
    ] {
        define(plane, kind, &["v1"]);
    }
    define(plane, "ReferenceGrant", &["v1", "v1beta1"]);
    let class = json!({
        "apiVersion": format!("{GROUP}/v1"),
        "kind": "GatewayClass",
        "metadata": {"name": "traefik"},
        "spec": {"controllerName": "traefik.io/gateway-controller"},
    });
    plane
        .api()
        .post(&format!("/apis/{GROUP}/v1/gatewayclasses"), &class);
    let listener = json!({"name": "web", "port": port, "protocol": "HTTP", "allowedRoutes": {"namespaces": {"from": "Same"}}});
    let spec = json!({"gatewayClassName": "traefik", "listeners": [listener]});
    create(plane, shop, "v1/Gateway", "public", &spec);
}

/// An Ingress and a route that show when each of Traefik's providers has loaded.
fn add_sentinels(plane: &ControlPlane, shop: &Namespace) {
    let backend = json!({"service": {"name": "app-0", "port": {"number": 80}}});
    let paths = json!([{"path": "/", "pathType": "Prefix", "backend": backend}]);
    let spec = json!({"rules": [{"host": "ingress.example", "http": {"paths": paths}}]});
    create(plane, shop, "v1/Ingress", "sentinel", &spec);
    let spec = json!({
        "parentRefs": [{"group": GROUP, "kind": "Gateway", "name": "public"}],
        "hostnames": ["route.example"],
        "rules": [{
            "matches": [{"path": {"type": "PathPrefix", "value": "/"}}],
            "backendRefs": [{"group": "", "kind": "Service", "name": "app-0", "port": 80, "weight": 1}],
        }],
    });
    create(plane, shop, "v1/HTTPRoute", "sentinel", &spec);
}

/// The Service at the end of an answer's path, or `404`.
fn reached(answer: &Value) -> String {
    names(answer).pop().unwrap_or("404".into())
}

#[test]
fn we_name_the_service_that_traefik_routes_to() {
    let plane = ControlPlane::start();
    let shop = plane.namespace("shop");
    let port = free_port();
    let mut random = Rng::with_seed(14);
    (0..SERVICES).for_each(|number| serve(&shop, format!("app-{number}")));
    add_gateway(&plane, &shop, port);
    for number in 0..HOSTS {
        let wildcard = if number % 3 == 0 { "*" } else { "www" };
        let add = if number % 2 == 0 {
            add_ingresses
        } else {
            add_routes
        };
        add(
            &plane,
            &shop,
            &mut random,
            number,
            &format!("{wildcard}.site-{number}.example"),
        );
    }
    add_sentinels(&plane, &shop);
    let kubeconfig = plane.kubeconfig();
    let mut traefik = tool("traefik");
    traefik.env("KUBECONFIG", &kubeconfig).args([
        "--global.checkNewVersion=false",
        "--global.sendAnonymousUsage=false",
        &format!("--entryPoints.web.address=127.0.0.1:{port}"),
        "--providers.kubernetesIngress.strictPrefixMatching=true",
        "--providers.kubernetesGateway=true",
    ]);
    let _traefik = Process::spawn(&mut traefik);
    let daemon = Daemon::start(&["--kubeconfig", &kubeconfig, "--watch-related"]);

    let route = |host: &str, rest: &str| {
        let request = http().get(format!("http://127.0.0.1:{port}{rest}"));
        match Reply::to(request.header("host", host)) {
            Ok(reply) if reply.status == 200 => reply.body,
            Ok(reply) => reply.status.to_string(),
            Err(error) => error.to_string(),
        }
    };
    for host in ["ingress.example", "route.example"] {
        eventually_eq("Traefik to read its configuration", "app-0", || {
            route(host, "/")
        });
    }
    let mut routed = 0;
    for round in 0..URLS {
        let label = random
            .choice(["www.", "www.", "www.", "WWW.", "api.", "a.b.", ""])
            .unwrap();
        let host = format!("{label}site-{}.example:{port}", random.usize(..HOSTS));
        let mut rest = path(&mut random, 3);
        if rest != "/" && random.u8(..5) == 0 {
            rest += "/";
        }
        rest += random.choice(["", "", "?v=2", "?v=3"]).unwrap();
        let url = format!("http://{host}{rest}");
        let answer = daemon.json(&format!("/api/v1/why?target={url}"));
        let ours = reached(&answer);
        assert_eq!(ours, route(&host, &rest), "{url}: {answer}");
        if round % 60 == 0 {
            let once = headcount(&["why", &url, "--kubeconfig", &kubeconfig, "-o", "json"]);
            assert_eq!(once.json()["path"], answer["path"]);
        }
        routed += usize::from(ours != "404");
    }
    assert!(
        (URLS / 4..URLS * 3 / 4).contains(&routed),
        "{routed} were routed"
    );
}
