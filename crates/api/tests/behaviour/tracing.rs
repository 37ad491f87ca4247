//! `why URL` on manifests, held to the specifications' own examples and rules of precedence.

use headcount_api::report::{self, Style};
use headcount_api::{Session, ops};
use serde_json::{Value, json};

use crate::{call, loaded};

fn object(kind: &str, name: &str, spec: Value) -> Value {
    let version = match kind {
        "Service" => "v1",
        "Ingress" => "networking.k8s.io/v1",
        _ => "gateway.networking.k8s.io/v1",
    };
    let (namespace, name) = name.split_once('/').unwrap_or(("shop", name));
    json!({"apiVersion": version, "kind": kind, "metadata": {"namespace": namespace, "name": name}, "spec": spec})
}

fn backend(name: &str) -> Value {
    json!({"service": {"name": name, "port": {"number": 80}}})
}

/// It leads to the Service of its own name.
fn ingress(name: &str, host: &str, path_type: &str, path: &str) -> Value {
    let paths = json!([{"path": path, "pathType": path_type, "backend": backend(name)}]);
    object(
        "Ingress",
        name,
        json!({"rules": [{"host": host, "http": {"paths": paths}}]}),
    )
}

fn listener(name: &str, hostname: &str) -> Value {
    json!({"name": name, "hostname": hostname, "port": 80, "protocol": "HTTP"})
}

fn gateway(listeners: &[Value]) -> Value {
    object("Gateway", "edge", json!({"listeners": listeners}))
}

/// It leads to the Service of its own name.
fn route(name: &str, hostnames: &[&str], wanted: Value) -> Value {
    let rule = json!({"matches": [wanted], "backendRefs": [{"name": name, "port": 80}]});
    object(
        "HTTPRoute",
        name,
        json!({"parentRefs": [{"name": "edge"}], "hostnames": hostnames, "rules": [rule]}),
    )
}

fn prefix(path: &str) -> Value {
    json!({"path": {"value": path}})
}

fn trace(session: &mut Session, target: &str) -> Value {
    call(session, json!({"op": "trace", "target": target}))
}

/// Each target with the names of the Services on its path.
#[track_caller]
fn assert_reaches(objects: &[Value], cases: &[(&str, &str)]) {
    let mut session = loaded(objects);
    for (target, expected) in cases {
        let answer = trace(&mut session, target);
        let hops = answer["path"].as_array().unwrap().iter();
        let services = hops.filter(|hop| hop["kind"] == "Service");
        let names = Vec::from_iter(services.map(|hop| hop["name"].as_str().unwrap()));
        assert_eq!(names.join(" "), *expected, "{target}: {answer}");
    }
}

#[track_caller]
fn assert_says(objects: &[Value], target: &str, words: &[&str]) {
    let mut request = ops::Trace::default();
    request.target = target.into();
    let text = report::table(&loaded(objects).call(request).unwrap(), Style::default());
    for word in words {
        assert!(text.contains(word), "no {word:?} in:\n{text}");
    }
}

#[test]
fn an_ingress_path_matches_by_element() {
    for (path_type, path, request, fits) in [
        ("Prefix", "/", "/any", true),
        ("Exact", "/foo", "/foo", true),
        ("Exact", "/foo", "/foo/", false),
        ("Exact", "/foo/", "/foo", false),
        ("Prefix", "/foo", "/foo/", true),
        ("Prefix", "/foo/", "/foo", true),
        ("Prefix", "/aaa/bb", "/aaa/bbb", false),
        ("Prefix", "/aaa/bbb", "/aaa/bbb/ccc?x=1#y", true),
        ("Prefix", "/foo", "/FOO", false),
        ("Prefix", "/foo", "/bar/../foo", true),
        ("ImplementationSpecific", "/foo/*", "/foo/bar", true),
    ] {
        assert_reaches(
            &[ingress("web", "a.example", path_type, path)],
            &[(
                &format!("https://A.example.{request}"),
                if fits { "web" } else { "" },
            )],
        );
    }
}

#[test]
fn among_ingresses_the_closest_host_and_longest_path_win_and_the_default_comes_last() {
    let objects = [
        ingress("short", "a.example", "Prefix", "/a"),
        ingress("long", "a.example", "Prefix", "/a/b/"),
        ingress("whole", "a.example", "Exact", "/a/b"),
        ingress("wild", "*.example", "Prefix", "/a/b/c"),
        ingress("any", "", "Prefix", "/z"),
        object(
            "Ingress",
            "rest",
            json!({"defaultBackend": backend("rest")}),
        ),
    ];
    let cases = [
        ("http://a.example/a/x", "short"),
        ("http://a.example/a/b", "whole"),
        ("a.example/a/b/c", "long"),
        ("http://b.example/a/b/c", "wild"),
        ("http://c.b.example/a/b/c", "rest"),
        ("http://example/a/b/c", "rest"),
        ("http://[::1]:8080/z", "any"),
        ("a.example", "long short whole rest"),
        ("ing/wild", "wild"),
        ("ingresses.networking.k8s.io/shop/any", "any"),
    ];
    assert_reaches(&objects, &cases);
    assert_says(
        &objects,
        "http://a.example/z",
        &["Some controllers stop there"],
    );
}

#[test]
fn what_a_controller_may_read_otherwise_is_said() {
    let mut other = ingress("other", "a.example", "ImplementationSpecific", "/a");
    other["metadata"]["annotations"] = json!({"kubernetes.io/ingress.class": "nginx", "nginx.ingress.kubernetes.io/use-regex": "true"});
    let objects = [ingress("web", "a.example", "Prefix", "/"), other];
    assert_reaches(&objects, &[("http://a.example/a", "web other")]);
    let words = [
        "class nginx",
        "use-regex",
        "is ImplementationSpecific",
        "Several Ingress classes",
    ];
    assert_says(&objects, "http://a.example/a", &words);
}

#[test]
fn routes_take_precedence_by_host_then_path_then_conditions_then_age_and_name() {
    let aged = |name, year: u32| {
        let mut route = route(name, &[], prefix("/tie"));
        route["metadata"]["creationTimestamp"] = json!(format!("{year}-01-01T00:00:00Z"));
        route
    };
    let objects = [
        gateway(&[listener("http", "")]),
        route("host", &["a.example"], prefix("/")),
        route("wild", &["*.example"], prefix("/a")),
        route("long", &["*.example"], prefix("/a/b")),
        route(
            "exact",
            &["*.example"],
            json!({"path": {"type": "Exact", "value": "/a"}}),
        ),
        route(
            "query",
            &["*.example"],
            json!({"path": {"value": "/a"}, "queryParams": [{"name": "v", "value": "a b"}]}),
        ),
        route(
            "header",
            &["*.example"],
            json!({"path": {"value": "/a"}, "headers": [{"name": "x-beta", "value": "1"}]}),
        ),
        aged("a-young", 2025),
        aged("c-old", 2020),
        aged("b-old", 2020),
    ];
    let cases = [
        ("http://a.example/a/b", "host"),
        ("http://c.b.example/a/b/", "long"),
        ("http://b.example/a", "exact"),
        ("http://b.example/a/bc", "wild"),
        ("http://b.example/a/c?v=a%20b&v=2", "query"),
        ("http://b.example/a/c?v=2&v=a+b", "wild"),
        ("http://b.example/tie", "b-old"),
        ("https://a.example/", ""),
        ("http://a.example:8080/", ""),
    ];
    assert_reaches(&objects, &cases);
    assert_says(
        &objects,
        "http://b.example/a/c",
        &["HTTPRoute shop/header takes the request instead", "x-beta"],
    );
    assert_says(
        &objects,
        "https://a.example/",
        &["Near miss: HTTPRoute shop/host", "HTTP, port 80"],
    );
}

#[test]
fn only_the_closest_listener_gets_a_request_also_among_the_listener_sets_that_are_let_in() {
    let mut open = route("open", &[], prefix("/"));
    open["spec"]["parentRefs"][0]["sectionName"] = json!("any");
    let mut team = route("team", &[], prefix("/team"));
    team["spec"]["parentRefs"] = json!([{"kind": "ListenerSet", "name": "more"}]);
    let set = json!({"parentRef": {"name": "edge"}, "listeners": [listener("b", "b.example")]});
    let mut objects = [
        gateway(&[listener("any", ""), listener("a", "a.example")]),
        object("ListenerSet", "more", set),
        open,
        team,
    ];
    assert_reaches(
        &objects,
        &[("http://a.example", ""), ("http://b.example/team", "open")],
    );
    assert_says(&objects, "http://a.example", &["comes to listener a "]);
    objects[0]["spec"]["allowedListeners"] = json!({"namespaces": {"from": "Same"}});
    let cases = [
        ("http://b.example/team", "team"),
        ("http://b.example/", ""),
        ("gateway/edge", "open team"),
    ];
    assert_reaches(&objects, &cases);
}

#[test]
fn weights_redirects_grpc_methods_and_unread_gateways_are_shown() {
    let mut split = route("split", &[], prefix("/"));
    split["spec"]["rules"][0]["backendRefs"] =
        json!([{"name": "old", "port": 80, "weight": 3}, {"name": "new", "port": 80}]);
    let mut moved = route("moved", &[], prefix("/moved"));
    moved["spec"]["rules"][0]["filters"] = json!([{"type": "RequestRedirect"}]);
    let mut grpc = route(
        "grpc",
        &["rpc.example"],
        json!({"method": {"service": "shop.Cart"}}),
    );
    grpc["kind"] = json!("GRPCRoute");
    let objects = [split, moved, grpc];
    let cases = [
        ("a.example/moved", ""),
        ("rpc.example/shop.Cart/Add", "grpc"),
        ("rpc.example/shop.Carts/Add", "old new"),
    ];
    assert_reaches(&objects, &cases);
    assert_says(
        &objects,
        "a.example/",
        &[
            "75% of",
            "25% of",
            "shop/edge was not read",
            "service-not-found",
        ],
    );
    assert_says(&objects, "a.example/moved", &["answers with a redirect"]);
}

#[test]
fn a_service_that_exists_wins_the_word_and_bad_targets_are_refused() {
    let service = |name| object("Service", name, json!({"ports": [{"port": 80}]}));
    let objects = [
        service("web"),
        service("ingress/site"),
        ingress("site", "web.shop", "Prefix", "/"),
    ];
    let mut session = loaded(&objects);
    for word in [
        "web",
        "shop/web",
        "web.shop",
        "web.shop.svc.cluster.local",
        "svc/web",
        "ingress/site",
    ] {
        let answer = trace(&mut session, word);
        assert!(
            answer["path"].is_null() && answer["service"].is_object(),
            "{word}: {answer}"
        );
    }
    assert_reaches(
        &objects,
        &[("http://web.shop", "site"), ("ing/site", "site")],
    );
    assert_says(&objects, "http://web.shp", &["has the host web.shop"]);
    for (target, words) in [
        ("", "write a URL"),
        ("ftp://a.example", "http://"),
        ("http://user:secret@a.example:99999", "a port"),
        ("http://", "host name"),
        ("http://é.example", "ASCII"),
        ("a/b/c", "KIND/NAME"),
        ("ing/sit", "did you mean shop/site"),
        ("svc/wbe", "did you mean shop/web"),
    ] {
        let mut request = ops::Trace::default();
        request.target = target.into();
        let error = session.call(request).unwrap_err().to_string();
        assert!(
            error.contains(words) && !error.contains("secret"),
            "{target}: {error}"
        );
    }
}
