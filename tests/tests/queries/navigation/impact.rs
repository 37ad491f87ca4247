//! `impact`, compared with what the real EndpointSlice controller makes of the same loss.

use headcount_tests::{ControlPlane, Daemon, eventually_eq, headcount, objects};
use serde_json::{Value, json};

#[test]
fn impact_equals_the_controllers_counts_after_the_loss() {
    let mut plane = ControlPlane::start();
    plane.start_controllers("endpointslice-controller");
    for (node, zone) in [("left", "west"), ("right", "west"), ("idle", "north")] {
        plane
            .api()
            .post("/api/v1/nodes", &objects::node(node, zone));
    }
    let shop = plane.namespace("impact");
    let pods = [
        ("web-0", "web", "left"),
        ("web-1", "web", "right"),
        ("web-2", "web", objects::NODE),
        ("db-0", "db", "left"),
        ("db-1", "db", "right"),
        ("cache-0", "cache", "left"),
    ];
    for (name, app, node) in pods {
        let mut pod = objects::pod(name, app);
        pod["spec"]["nodeName"] = json!(node);
        shop.run_pod(&pod, true);
    }
    let mut headless = objects::service("db");
    headless["spec"]["clusterIP"] = json!("None");
    for service in [objects::service("web"), objects::service("cache"), headless] {
        shop.create(&service);
    }
    let backend = json!({"service": {"name": "cache", "port": {"name": "http"}}});
    plane.api().post(
        &format!(
            "/apis/networking.k8s.io/v1/namespaces/{}/ingresses",
            shop.name()
        ),
        &json!({"metadata": {"name": "front"}, "spec": {"defaultBackend": backend}}),
    );

    let kubeconfig = plane.kubeconfig();
    let run = |words: &[&str]| headcount(&[words, &["--kubeconfig", &kubeconfig]].concat());
    let counts = || {
        let list = run(&["services", "-n", shop.name(), "-o", "json"]).json();
        let items = list["items"].as_array().unwrap().iter();
        Value::from_iter(items.map(|it| (it["name"].as_str().unwrap(), it["ready"].clone())))
    };
    let whole = json!({"cache": 1, "db": 2, "web": 3});
    let one_pod = format!("pod/{}/web-2", shop.name());
    for (target, lost, status) in [
        ("node/left", &["web-0", "db-0", "cache-0"][..], 1),
        ("node/right", &["web-1", "db-1"], 0),
        (
            "zone/west",
            &["web-0", "web-1", "db-0", "db-1", "cache-0"],
            1,
        ),
        (&one_pod, &["web-2"], 0),
        ("node/idle", &[], 0),
    ] {
        eventually_eq("the whole counts", whole.clone(), counts);
        let answer = run(&["impact", target, "-o", "json"]);
        assert_eq!(answer.code, Some(status), "{target}: {answer:?}");
        let mut predicted = whole.clone();
        for item in answer.json()["items"].as_array().unwrap() {
            predicted[item["name"].as_str().unwrap()] = item["remaining"].clone();
        }
        assert_eq!(predicted == whole, lost.is_empty(), "{target}");
        lost.iter().for_each(|pod| shop.set_ready(pod, false));
        eventually_eq(target, predicted, counts);
        lost.iter().for_each(|pod| shop.set_ready(pod, true));
    }

    eventually_eq("the whole counts", whole, counts);
    let table = run(&["impact"]).failure(1, &["2 of 4 Services"]).stdout;
    assert!(
        table.contains("node/left,zone/west") && table.contains("/front"),
        "{table}"
    );
    run(&["impact", "node/lefft"]).failure(1, &["there is no Node", "did you mean left?"]);
    let narrowed = run(&["impact", "node/left", "-n", "default"]).success();
    assert!(
        narrowed.stderr.contains("Only these namespaces"),
        "{narrowed:?}"
    );

    let daemon = Daemon::start(&["--kubeconfig", &kubeconfig]);
    let served = daemon.json("/api/v1/impact?target=node/left,node/right");
    assert_eq!(
        super::each(&served["items"], "/name"),
        ["cache", "db", "web"]
    );
    let ask =
        |words: &[&str]| headcount(&[&["impact", "--daemon", &daemon.url("")], words].concat());
    assert_eq!(
        ask(&["node/left", "node/right", "-o", "json"]).json(),
        served
    );
    ask(&[]).failure(1, &["2 of 4 Services"]);
    ask(&["node/right"]).success();
    plane.stop_api();
    eventually_eq("no all-clear from a stale view", Some(3), || {
        ask(&["node/right"]).code
    });
}
