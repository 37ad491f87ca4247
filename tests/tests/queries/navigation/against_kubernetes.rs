//! Selectors, predictions and status writes, each compared with what the real control plane does.

use fastrand::Rng;
use headcount_api::{Session, ops};
use headcount_tests::{
    ControlPlane, Daemon, Output, Reply, corpus, eventually_eq, headcount, headcount_command, http,
    objects,
};
use reqwest::Method;
use serde_json::{Value, json};

use super::each;

#[test]
fn label_and_field_selectors_match_and_are_refused_as_on_the_api_server() {
    let plane = ControlPlane::shared();
    let corpus = std::fs::read(corpus("selectors.json")).unwrap();
    let shop = plane.namespace("selectors");
    let corpus = serde_json::from_slice::<Value>(&corpus).unwrap();
    let mut address = Value::Null;
    for (index, (name, labels)) in corpus["labels"].as_object().unwrap().iter().enumerate() {
        let mut pod = objects::pod(name, "");
        pod["metadata"]["labels"] = labels.clone();
        pod["spec"]["restartPolicy"] = json!(["Always", "Never"][index % 2]);
        match index % 4 {
            0 => pod["spec"]["nodeName"] = Value::Null,
            1 => pod["spec"]["hostNetwork"] = json!(true),
            2 => pod["spec"]["serviceAccountName"] = json!("robot"),
            _ => address = shop.run_pod(&pod, true)["status"]["podIP"].take(),
        }
        (index % 4 < 3).then(|| shop.create(&pod));
    }
    shop.wait_for_cached_pods();
    let daemon = Daemon::start(&["--kubeconfig", &plane.kubeconfig(), "-n", shop.name()]);
    let by_address = format!("status.podIP={}", address.as_str().unwrap());
    let fields = [
        "metadata.name=p01",
        "metadata.name==p01,",
        ",metadata.name!=p01",
        "metadata.name= p01",
        "metadata.name=a\\,b",
        "metadata.name=a=b",
        "metadata.name=a\\b",
        "metadata.name",
        "metadata.namespace!=",
        "spec.nodeName=",
        "spec.nodeName!=,spec.restartPolicy=Never",
        "spec.schedulerName=default-scheduler",
        "spec.hostNetwork=true",
        "spec.hostNetwork=false",
        "spec.serviceAccountName=robot",
        "status.phase=Running",
        "status.phase in (Running)",
        "status.nominatedNodeName=",
        "status.podIP=",
        &by_address,
        "spec.hostname=a",
    ];
    let labels = each(&corpus["cases"], "/selector");
    let sample = labels
        .iter()
        .step_by(8)
        .map(|selector| ("labelSelector", selector.as_str()));
    for query in fields
        .map(|selector| ("fieldSelector", selector))
        .into_iter()
        .chain(sample)
    {
        let theirs = Reply::to(
            plane
                .api()
                .request(Method::GET, &shop.path("Pod"))
                .query(&[query]),
        )
        .unwrap();
        let names = |reply: Reply, field| {
            (
                reply.status,
                (reply.status == 200).then(|| each(&reply.json()["items"], field)),
            )
        };
        let ours = Reply::to(http().get(daemon.url("/api/v1/pods")).query(&[query])).unwrap();
        assert_eq!(
            names(ours, "/name"),
            names(theirs, "/metadata/name"),
            "{query:?}"
        );
    }
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn random_pod(random: &mut Rng, number: u8) -> (Value, Value) {
    let mut pod = objects::pod(&format!("pod-{number}"), pick(random, &["a", "b"]));
    pod["metadata"]["labels"]["tier"] = json!(pick(random, &["x", "y"]));
    pod["spec"]["nodeName"] = json!(if random.u8(..8) == 0 {
        "node-gone"
    } else {
        objects::NODE
    });
    let port = json!({"name": pick(random, &["http", "grpc"]), "containerPort": random.u16(80..82), "protocol": pick(random, &["TCP", "TCP", "UDP"])});
    pod["spec"]["containers"][0]["ports"] = json!([port]);
    let helper = json!({"name": "helper", "image": "app.invalid/app", "restartPolicy": random.bool().then_some("Always"), "ports": [{"name": "admin", "containerPort": 90}]});
    pod["spec"]["initContainers"] = json!([helper]);
    let v4 = json!({"ip": format!("10.200.0.{number}")});
    let v6 = json!({"ip": format!("fd00:200::{number}")});
    let status = json!({"status": {
        "phase": pick(random, &["Running", "Running", "Running", "Pending", "Succeeded"]),
        "podIPs": pick(random, &[&[&v4][..], &[&v4], &[&v4, &v6], &[&v6], &[]]),
        "conditions": [{"type": "Ready", "status": pick(random, &["True", "True", "False"])}],
    }});
    (pod, status)
}

fn random_service(random: &mut Rng, number: u8) -> Value {
    let mut service = objects::service(&format!("service-{number}"));
    let ports = (0..random.u16(1..3)).map(|index| {
        let target = pick(random, &[&json!("http"), &json!("grpc"), &json!("admin"), &json!(80)]).clone();
        json!({"name": format!("p{index}"), "port": 80 + index, "targetPort": target, "protocol": pick(random, &["TCP", "TCP", "UDP"])})
    });
    let (ports, families): (Value, _) = (
        ports.collect(),
        pick(random, &[&["IPv4"][..], &["IPv6"], &["IPv6", "IPv4"]]),
    );
    service["spec"] = json!({
        "selector": pick(random, &[&json!({"app": "a"}), &json!({"tier": "x"}), &json!({"app": "b", "tier": "y"})]),
        "ports": ports,
        "ipFamilies": families,
        "ipFamilyPolicy": if families.len() == 2 { "RequireDualStack" } else { "SingleStack" },
        "clusterIP": (random.u8(..4) == 0).then_some("None"),
        "publishNotReadyAddresses": random.u8(..4) == 0,
    });
    service
}

#[test]
fn a_random_cluster_is_predicted_as_the_real_controller_slices_it() {
    let plane = ControlPlane::shared();
    let mut random = Rng::with_seed(3);
    let shop = plane.namespace("random");
    for number in 1..=40 {
        let (pod, status) = random_pod(&mut random, number);
        shop.create(&pod);
        shop.patch("Pod", &format!("pod-{number}/status"), &status);
        (random.u8(..6) == 0).then(|| shop.terminate(&format!("pod-{number}")));
    }
    (1..=20).for_each(|number| drop(shop.create(&random_service(&mut random, number))));
    let dump = plane
        .kubectl(&[
            "get",
            "pods,services,nodes",
            "-n",
            shop.name(),
            "-o",
            "json",
        ])
        .success()
        .stdout;
    let predicted = Output::with_input(
        &mut headcount_command(&["services", "-f", "-", "-o", "json"]),
        dump,
    )
    .json();
    assert_eq!(predicted["predicted"], true);
    assert!(
        predicted["items"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|service| service["ready"] != 0)
            .count()
            > 10
    );
    let live = [
        "services",
        "--kubeconfig",
        &plane.kubeconfig(),
        "-n",
        shop.name(),
        "-o",
        "json",
    ];
    eventually_eq("the real counts", predicted["items"].clone(), || {
        headcount(&live).success().json()["items"].take()
    });
}

#[test]
fn a_status_write_takes_and_ignores_what_the_api_server_does() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("status");
    let services = ["web", "other"].map(|name| shop.create(&objects::service(name)));
    let mut pod = shop.run_pod(&objects::pod("a", "web"), true);
    let session_of = |pod: &Value| {
        let mut session = Session::default();
        session
            .call(ops::Load {
                text: json!([services[0], services[1], pod]).to_string(),
                name: None,
            })
            .unwrap();
        session
    };
    let mut session = session_of(&pod);
    let writes: [fn(&mut Value); 5] = [
        |pod| pod["status"]["conditions"] = json!([{"type": "Ready", "status": "False"}]),
        |pod| {
            (pod["metadata"]["labels"], pod["spec"]["nodeName"]) =
                (json!({"app": "other"}), json!("node-2"))
        },
        |pod| {
            pod["metadata"]["ownerReferences"] =
                json!([{"apiVersion": "v1", "kind": "Node", "name": "n", "uid": "1"}])
        },
        |pod| pod["metadata"]["labels"] = Value::Null,
        |pod| pod["status"] = json!({"phase": "Failed"}),
    ];
    for write in writes {
        write(&mut pod);
        let op = ops::WriteStatus {
            at: Default::default(),
            namespace: None,
            name: "a".into(),
            pod: pod.clone(),
        };
        let ours = session.call(op).unwrap();
        let request = plane
            .api()
            .request(Method::PUT, &format!("{}/a/status", shop.path("Pod")))
            .json(&pod);
        pod = Reply::to(request).unwrap().success().json();
        assert_eq!(
            ours,
            session_of(&pod)
                .call(ops::Pod {
                    namespace: None,
                    name: "a".into()
                })
                .unwrap()
        );
        assert_eq!(ours.pod.node.as_deref(), Some(objects::NODE));
    }
}
