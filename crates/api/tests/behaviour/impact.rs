//! What a loss would empty, held to a recount and to the rule against a false all-clear.

use fastrand::Rng;
use headcount_api::{Error, ErrorCode, Session, ops};
use serde_json::{Value, json};

use crate::objects::{address, endpoint, object, ready_pod, selecting, service, slice, with};
use crate::{call, loaded};

fn impact(session: &mut Session, targets: &[&str]) -> Value {
    call(session, json!({"op": "impact", "targets": targets}))
}

fn refusal(session: &mut Session, target: &str) -> Error {
    let mut request = ops::Impact::default();
    request.targets = vec![target.to_owned()];
    session.call(request).unwrap_err()
}

/// Two Nodes share each zone.
fn placed(number: u32, node: u32) -> Value {
    let endpoint = with(endpoint(number), "nodeName", json!(format!("n{node}")));
    with(endpoint, "zone", json!(format!("z{}", node / 2)))
}

fn two_ports() -> Value {
    let ports = json!([{"name": "http", "port": 80}, {"name": "admin", "port": 90}]);
    with(service("web"), "spec.ports", ports)
}

fn on_ports(slice: Value, names: &[&str]) -> Value {
    let ports = names.iter().map(|name| json!({"name": name, "port": 8080}));
    with(slice, "ports", ports.collect())
}

/// Slices that overlap, in both families, with bare addresses among the pods.
fn random_slices(random: &mut Rng) -> Vec<Value> {
    let pods: Vec<_> = (0..6)
        .map(|_| (random.u32(..4), random.u8(..4) == 0))
        .collect();
    let mut slices = Vec::new();
    for index in 0..random.u32(1..5) {
        let is_v6 = random.bool();
        let mut endpoints = Vec::new();
        for (number, &(node, is_bare)) in (1..).zip(&pods) {
            let ip = if is_v6 {
                format!("fd00::{number}")
            } else {
                address(number)
            };
            let mut endpoint = with(placed(number, node), "addresses", json!([ip]));
            endpoint["conditions"] =
                json!({"ready": random.u8(..4) > 0, "terminating": random.u8(..8) == 0});
            if is_bare {
                endpoint["targetRef"].take();
            }
            endpoints.extend(random.bool().then_some(endpoint));
        }
        let names = [&["http"][..], &["admin"], &["http", "admin"], &[]][random.usize(..4)];
        let slice = on_ports(slice(&format!("web-{index}"), "web", endpoints), names);
        slices.push(with(
            slice,
            "addressType",
            json!(if is_v6 { "IPv6" } else { "IPv4" }),
        ));
    }
    slices
}

/// The counts in all and by port, after deleting the endpoints in these places from the input.
fn recount(service: &Value, slices: &[Value], targets: &[&str]) -> Vec<u64> {
    let mut objects = slices.to_vec();
    for slice in &mut objects {
        slice["endpoints"].as_array_mut().unwrap().retain(|it| {
            let node = format!("node/{}", it["nodeName"].as_str().unwrap());
            let zone = format!("zone/{}", it["zone"].as_str().unwrap());
            !targets.contains(&&*node) && !targets.contains(&&*zone)
        });
    }
    objects.push(service.clone());
    figures(
        &call(&mut loaded(&objects), json!({"op": "services"}))["items"][0],
        "ready",
    )
}

fn figures(item: &Value, field: &str) -> Vec<u64> {
    let all = [item].into_iter().chain(item["ports"].as_array().unwrap());
    all.map(|it| it[field].as_u64().unwrap()).collect()
}

#[test]
fn a_loss_counts_as_deleting_its_endpoints_does() {
    const PLACES: [&str; 6] = [
        "node/n0", "node/n1", "node/n2", "node/n3", "zone/z0", "zone/z1",
    ];
    let mut emptied = 0;
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        let slices = random_slices(&mut random);
        let service = match random.u8(..4) {
            0 => with(service("web"), "spec", json!({"clusterIP": "None"})),
            _ => two_ports(),
        };
        let nodes = (0..4).map(|node| {
            let labels = json!({"topology.kubernetes.io/zone": format!("z{}", node / 2)});
            json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": format!("n{node}"), "labels": labels}})
        });
        let objects: Vec<_> = nodes
            .chain(slices.clone())
            .chain([service.clone()])
            .collect();
        let mut session = loaded(&objects);
        let before = recount(&service, &slices, &[]);
        let empties = |after: &[u64]| {
            before
                .iter()
                .zip(after)
                .any(|(was, is)| *was > 0 && *is == 0)
        };

        let targets = [PLACES[random.usize(..6)], PLACES[random.usize(..4)]];
        let after = recount(&service, &slices, &targets);
        let item = impact(&mut session, &targets)["items"][0].clone();
        assert_eq!(item.is_null(), after == before, "seed {seed}");
        if !item.is_null() {
            assert_eq!(figures(&item, "remaining"), after, "seed {seed}");
            assert_eq!(item["emptied"], empties(&after), "seed {seed}");
            emptied += u32::from(empties(&after));
        }

        let mut alone = PLACES.to_vec();
        alone.retain(|place| empties(&recount(&service, &slices, &[place])));
        let expected = json!((!alone.is_empty()).then_some(alone));
        assert_eq!(
            impact(&mut session, &[])["items"][0]["emptiedBy"],
            expected,
            "seed {seed}"
        );
    }
    assert!(emptied > 20, "{emptied}");
}

#[test]
fn a_dependent_goes_down_only_with_its_own_port() {
    let ingress = |name, port: u16| {
        let backend = json!({"service": {"name": "web", "port": {"number": port}}});
        let ingress = object(
            "Ingress",
            name,
            json!({"spec": {"defaultBackend": backend}}),
        );
        with(ingress, "apiVersion", json!("networking.k8s.io/v1"))
    };
    let mut session = loaded(&[
        two_ports(),
        on_ports(slice("a", "web", [placed(1, 0)]), &["http", "admin"]),
        slice("b", "web", [placed(2, 2)]),
        service("api"),
        slice("c", "api", [placed(3, 0), placed(4, 2)]),
        ingress("public", 80),
        ingress("private", 90),
    ]);
    let items = impact(&mut session, &["no/n0"])["items"].take();
    assert_eq!([&items[0]["name"], &items[1]["name"]], ["web", "api"]);
    assert_eq!(figures(&items[0], "remaining"), [1, 1, 0]);
    let private = json!({"kind": "Ingress", "namespace": "shop", "name": "private", "port": 90});
    assert_eq!(items[0]["dependents"], json!([private]));
    assert_eq!(items[1]["emptied"], false);
}

#[test]
fn an_unknown_zone_is_not_shared_and_is_said() {
    let zoneless = |number| with(placed(number, number), "zone", Value::Null);
    let mut session = loaded(&[
        service("web"),
        slice("a", "web", [zoneless(1), zoneless(2)]),
    ]);
    let answer = impact(&mut session, &[]);
    assert_eq!(answer["items"], json!([]));
    assert_eq!(answer["unplaced"], json!(["shop/web"]));
    assert_eq!(impact(&mut session, &["node/n1"])["unplaced"], json!([]));
}

#[test]
fn a_target_that_names_nothing_or_several_things_is_refused() {
    let pod = |name| {
        let owner = json!([{"kind": "ReplicaSet", "name": "web-abc", "controller": true}]);
        with(
            ready_pod(name, "app=web,pod-template-hash=abc"),
            "metadata.ownerReferences",
            owner,
        )
    };
    let mut session = loaded(&[
        selecting("web", "app=web"),
        slice(
            "a",
            "web",
            [with(placed(1, 0), "targetRef.namespace", json!("shop"))],
        ),
        pod("p1"),
        pod("other/p1"),
    ]);
    for (target, code, words) in [
        ("node/n00", ErrorCode::NotFound, "did you mean n0?"),
        ("zone/zz0", ErrorCode::NotFound, "did you mean z0?"),
        ("deploy/shop/wbe", ErrorCode::NotFound, "/web?"),
        ("sts/web", ErrorCode::NotFound, "no StatefulSet"),
        ("deploy/web", ErrorCode::BadRequest, "deployment/other/web"),
        ("web", ErrorCode::BadRequest, "not a target"),
        ("node/", ErrorCode::BadRequest, "not a target"),
    ] {
        let error = refusal(&mut session, target);
        assert!(
            error.code == code && error.message.contains(words),
            "{target}: {error}"
        );
    }
    for target in ["deployment.apps/shop/web", "rs/shop/web-abc", "po/shop/p1"] {
        assert_eq!(impact(&mut session, &[target])["items"][0]["emptied"], true);
    }
    assert_eq!(
        impact(&mut session, &["deploy/other/web"])["items"],
        json!([])
    );
}

#[test]
fn many_targets_are_each_found_whatever_their_order_and_repeats() {
    let mut objects = Vec::new();
    for namespace in ["a", "b"] {
        objects.push(selecting(&format!("{namespace}/web"), "app=web"));
        let owners = [
            ("Job", "x"),
            ("StatefulSet", "x"),
            ("Job", "y"),
            ("Job", "z"),
        ];
        for (number, (kind, name)) in owners.into_iter().enumerate() {
            let pod = ready_pod(&format!("{namespace}/p{number}"), "app=web");
            let pod = with(pod, "spec.nodeName", json!(format!("{namespace}{number}")));
            let owner = json!([{"kind": kind, "name": name, "controller": true}]);
            objects.push(with(pod, "metadata.ownerReferences", owner));
        }
    }
    let mut session = loaded(&objects);
    let mut targets = [
        "job/a/x", "sts/a/x", "job/a/x", "pod/a/p2", "job/b/x", "node/b3", "node/b3",
    ];
    for seed in 0..20 {
        Rng::with_seed(seed).shuffle(&mut targets);
        let answer = impact(&mut session, &targets);
        let items = answer["items"].as_array().unwrap();
        assert_eq!(
            Vec::from_iter(items.iter().map(|it| &it["remaining"])),
            [1, 2]
        );
    }
    let mut request = ops::Impact::default();
    request.targets = ["job/a/x", "pod/a/zzz", "node/aaa"]
        .map(String::from)
        .into();
    let error = session.call(request).unwrap_err();
    assert!(error.message.contains("zzz"), "{error}");
}

#[test]
fn manifests_know_workloads_and_no_nodes() {
    let template =
        json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "app"}]}});
    let spec =
        json!({"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "template": template});
    let deployment = object("Deployment", "web", json!({"spec": spec}));
    let deployment = with(deployment, "apiVersion", json!("apps/v1"));
    let mut session = loaded(&[selecting("web", "app=web"), deployment]);
    let answer = impact(&mut session, &["deploy/web"]);
    assert_eq!(figures(&answer["items"][0], "ready"), [2, 2]);
    assert_eq!(
        [&answer["items"][0]["emptied"], &answer["predicted"]],
        [true, true]
    );
    assert_eq!(impact(&mut session, &[])["unplaced"], json!(["shop/web"]));
    assert!(
        refusal(&mut session, "node/a")
            .message
            .contains("without the Nodes")
    );
}
