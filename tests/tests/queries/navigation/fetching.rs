//! One-shot commands on a real cluster: their answers, how little they fetch, and what they do
//! without optional rights.

use headcount_tests::{
    ControlPlane, Folder, Kubelet, Namespace, Output, eventually_eq, headcount, objects,
};
use serde_json::json;

use super::each;

fn ask(kubeconfig: &str, shop: &Namespace, command: &str) -> Output {
    let flags = [
        "--kubeconfig",
        kubeconfig,
        "-n",
        shop.name(),
        "-o",
        "json",
        "--log-level",
        "debug",
    ];
    headcount(&Vec::from_iter(command.split(' ').chain(flags)))
}

fn codes(output: &Output) -> Vec<String> {
    each(&output.json()["findings"], "/code")
}

/// The requests in the debug log, each from its resource on, in name order.
fn requests(output: &Output) -> Vec<&str> {
    let paths = output.stderr.lines().filter_map(|line| {
        line.split_once("GET path=")?
            .1
            .trim_matches('"')
            .rsplit('/')
            .next()
    });
    let mut paths: Vec<_> = paths.collect();
    paths.sort_unstable();
    paths
}

#[test]
fn a_healthy_service_and_a_pods_address_cost_only_narrow_lists() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("narrow");
    let admin = plane.kubeconfig();
    shop.create(&objects::service("web"));
    let pod = shop.run_pod(&objects::pod("a", "web"), true);
    eventually_eq("a ready backend", 1, || {
        ask(&admin, &shop, "service web").json()["ready"].take()
    });
    let why = ask(&admin, &shop, "why web").success();
    assert_eq!(why.json()["findings"], json!([]));
    let slices = "endpointslices?labelSelector=kubernetes.io%2Fservice-name%3Dweb";
    let service = "services?fieldSelector=metadata.name%3Dweb";
    // What may depend on it. The routes are not installed, so each of their versions is tried.
    let dependents = "apiservices grpcroutes grpcroutes httproutes httproutes ingresses \
        mutatingwebhookconfigurations referencegrants referencegrants servicemonitors statefulsets \
        tcproutes tcproutes tlsroutes tlsroutes tlsroutes udproutes udproutes \
        validatingwebhookconfigurations";
    let with_dependents = |own: &[&'static str]| {
        let mut all = Vec::from_iter(dependents.split(' ').chain(own.iter().copied()));
        all.sort_unstable();
        all
    };
    assert_eq!(
        requests(&why),
        with_dependents(&[
            slices,
            "networkpolicies",
            "pods?labelSelector=app%3Dweb",
            service
        ]),
        "{}",
        why.stderr
    );
    assert_eq!(
        requests(&ask(&admin, &shop, "service web")),
        with_dependents(&[slices, service])
    );

    let address = pod["status"]["podIP"].as_str().unwrap();
    let ip = ask(&admin, &shop, &format!("ip {address}"));
    assert_eq!(each(&ip.json()["owners"], "/name"), ["a"]);
    assert_eq!(
        requests(&ip),
        [
            &format!("pods?fieldSelector=status.podIP%3D{address}"),
            "services"
        ]
    );
}

#[test]
fn why_and_check_fetch_the_evidence_that_they_need_and_say_what_they_may_not_read() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("broken");
    let admin = plane.kubeconfig();
    let reader = plane.kubeconfig_for(&shop.token(&objects::reader_rules()));
    shop.run_pod(&objects::pod("a", "chekout"), true);
    shop.create(&objects::deployment("drained", 0));
    let mut orphan = objects::pod("b", "orphan");
    orphan["spec"]["nodeName"] = json!("node-gone");
    shop.run_pod(&orphan, true);
    plane
        .namespace("elsewhere")
        .run_pod(&objects::pod("c", "strayed"), true);
    let cases = [
        (
            "checkout",
            "selector-near-miss",
            "selector-near-miss",
            "deployments",
        ),
        (
            "drained",
            "scaled-to-zero",
            "no-matching-pods",
            "deployments",
        ),
        ("orphan", "node-missing", "stale-slice", "nodes"),
        (
            "strayed",
            "pods-in-other-namespace",
            "no-matching-pods",
            "pods in other namespaces",
        ),
    ];
    for (name, with_rights, without, left_out) in cases {
        shop.create(&objects::service(name));
        assert_eq!(
            codes(&ask(&admin, &shop, &format!("why {name}")).success()),
            [with_rights]
        );
        let limited = ask(&reader, &shop, &format!("why {name}")).success();
        assert_eq!(codes(&limited), [without]);
        assert!(
            limited
                .stderr
                .lines()
                .any(|line| line.contains(left_out) && line.contains("left out")),
            "{limited:?}"
        );
    }
    assert_eq!(
        codes(&ask(&admin, &shop, "check").failure(1, &[])),
        cases.map(|case| case.1)
    );
    assert_eq!(
        codes(&ask(&reader, &shop, "check").failure(1, &[])),
        cases.map(|case| case.2)
    );
    ask(&reader, &shop, "why chekout").failure(1, &["did you mean", "/checkout"]);
    ask(&admin, &shop, "why a,b=c").failure(1, &["no Service named"]);
    ask(&admin, &plane.namespace("empty"), "why strayed")
        .failure(1, &[&format!("{}/strayed", shop.name())]);
}

#[test]
fn a_pod_shows_its_owners_and_all_that_selects_it_as_far_as_the_rights_go() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("related");
    let admin = plane.kubeconfig();
    let reader = plane.kubeconfig_for(&shop.token(&objects::reader_rules()));
    let _kubelet = Kubelet::start(&shop);
    shop.create(&objects::service("web"));
    shop.create(&objects::deployment("web", 1));
    shop.create(
        &json!({"kind": "NetworkPolicy", "metadata": {"name": "all"}, "spec": {"podSelector": {}}}),
    );
    shop.create(&json!({"kind": "PodDisruptionBudget", "metadata": {"name": "none"}, "spec": {"maxUnavailable": 1}}));
    eventually_eq("a ready backend", 1, || {
        ask(&admin, &shop, "service web").json()["ready"].take()
    });
    let name = each(
        &ask(&reader, &shop, "pods -l app=web").json()["items"],
        "/name",
    )
    .remove(0);

    let whole = ask(&admin, &shop, &format!("pod {name}")).success().json();
    assert_eq!(
        whole["services"],
        json!([{"name": "web", "selected": true, "listed": true, "ready": true}])
    );
    assert_eq!(
        each(&whole["owners"], "/kind"),
        ["ReplicaSet", "Deployment"]
    );
    assert_eq!(
        each(&whole["selectedBy"], "/kind"),
        ["Service", "ReplicaSet", "Deployment", "NetworkPolicy"]
    );

    let limited = ask(&reader, &shop, &format!("pod {name}")).success().json();
    assert_eq!(
        (&limited["services"], each(&limited["selectedBy"], "/kind")),
        (&whole["services"], vec!["Service".into()])
    );
    assert!(
        limited["omitted"]
            .as_array()
            .unwrap()
            .contains(&json!("NetworkPolicy"))
    );
    ask(&reader, &shop, "pod web").failure(1, &["did you mean", &name]);
    ask(
        &plane.kubeconfig_for(&shop.token(&json!([]))),
        &shop,
        "pod web",
    )
    .failure(3, &["pods"]);
}

#[test]
fn every_kind_of_address_has_its_owner() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("addresses");
    let admin = plane.kubeconfig();
    let mut service = objects::service("web");
    (service["spec"]["type"], service["spec"]["externalIPs"]) =
        (json!("LoadBalancer"), json!(["203.0.113.1"]));
    let cluster_ip = shop.create(&service)["spec"]["clusterIP"].take();
    shop.patch(
        "Service",
        "web/status",
        &json!({"status": {"loadBalancer": {"ingress": [{"ip": "203.0.113.2"}]}}}),
    );
    shop.service_with_backends("legacy", 1);
    for (name, phase, ips) in [
        ("done", "Succeeded", json!([{"ip": "10.201.0.1"}])),
        (
            "new",
            "Running",
            json!([{"ip": "10.201.0.1"}, {"ip": "fd00:201::1"}]),
        ),
    ] {
        shop.create(&objects::pod(name, "none"));
        shop.patch(
            "Pod",
            &format!("{name}/status"),
            &json!({"status": {"phase": phase, "podIPs": ips}}),
        );
    }
    for (address, names, role) in [
        (cluster_ip.as_str().unwrap(), &["web"][..], "cluster"),
        ("203.0.113.1", &["web"], "external"),
        ("203.0.113.2", &["web"], "load-balancer"),
        ("10.201.0.1", &["new", "done"], "pod"),
        ("FD00:201:0::1", &["new"], "pod"),
        ("10.1.0.1", &["legacy"], "endpoint"),
    ] {
        let owners = ask(&admin, &shop, &format!("ip {address}"))
            .success()
            .json()["owners"]
            .take();
        assert_eq!(each(&owners, "/name"), names);
        assert_eq!(owners[0]["role"], role);
    }
    ask(&admin, &shop, "ip 203.0.113.3").failure(1, &["203.0.113.3"]);
}

#[test]
fn admission_that_stops_some_pods_is_quoted_live_and_from_a_dump_without_pods() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("admission");
    let admin = plane.kubeconfig();
    let _kubelet = Kubelet::start(&shop);
    shop.create(&objects::service("web"));
    shop.create(&objects::deployment("web", 1));
    eventually_eq("a ready replica", 1, || {
        shop.get("Deployment", "web")["status"]["readyReplicas"].take()
    });
    shop.label(&json!({"pod-security.kubernetes.io/enforce": "restricted"}));
    // The admission plugin reads Namespaces from a cache.
    let pod = Folder::default();
    let file = pod.write("pod.json", objects::pod("trial", "other").to_string());
    let try_pod = ["create", "--dry-run=server", "-n", shop.name(), "-f", &file];
    eventually_eq("a refusal", true, || {
        plane.kubectl(&try_pod).stderr.contains("PodSecurity")
    });
    shop.scale("web", 3);
    let quotes_admission = |output: &Output| {
        let messages = each(&output.json()["findings"], "/message");
        codes(output) == ["pods-not-created"]
            && messages[0].contains("has 1 of 3 pods")
            && messages[0].contains("violates PodSecurity")
    };
    for question in ["why web", "check"] {
        eventually_eq(question, true, || {
            quotes_admission(&ask(&admin, &shop, question))
        });
    }
    // The dump has no ReplicaSet, whose condition the controller copies.
    eventually_eq("the Deployment's condition", true, || {
        let status = shop.get("Deployment", "web")["status"].to_string();
        status.contains("violates PodSecurity")
    });
    let dump = plane.kubectl(&[
        "get",
        "services,deployments",
        "-n",
        shop.name(),
        "-o",
        "yaml",
    ]);
    let file = pod.write("dump.yaml", dump.success().stdout);
    let saved = headcount(&["why", "web", "-f", &file, "-o", "json"]);
    assert!(quotes_admission(&saved), "{}", saved.stdout);
    assert_eq!(saved.json()["service"]["ready"], 1);
}
