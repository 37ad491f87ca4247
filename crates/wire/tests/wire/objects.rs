//! The fields of the model, their defaults, and writing them back.

use headcount_core::object::{Body, Phase};
use headcount_core::{Kind, Name, Time};
use headcount_wire::{
    Change, FileReader, Record, read_object, read_record, read_status_write, to_json, write_record,
};
use serde_json::{Value, json};

use crate::reading::{EVERYTHING, object, objects};

fn everything(index: usize) -> Value {
    serde_json::from_str(&objects(EVERYTHING)[index]).unwrap()
}

#[test]
fn every_object_reads_back_equal_alone_and_in_a_recording() {
    let mut sink = |object: headcount_core::object::Object<'_>, _| {
        let json = to_json(&object);
        assert!(!json.contains('\n') && !json.contains("hunter2"));
        assert_eq!(read_object(json.as_bytes()), Ok(Some(object.clone())));
        let kind = object.kind();
        let namespace = object.meta.namespace.to_str();
        for change in [
            Change::Deleted(kind, Name::new(namespace, object.meta.name.to_str())),
            Change::Applied(object),
            Change::Stale(kind, None),
            Change::Live(kind, Some("shop".into())),
        ] {
            let line = write_record(Time(7), &change, true);
            assert_eq!(
                read_record(line.as_bytes()),
                Ok(Some(Record {
                    at: Time(7),
                    change
                }))
            );
        }
        Ok(())
    };
    let mut reader = FileReader::new();
    reader.feed(EVERYTHING.as_bytes(), &mut sink).unwrap();
    assert_eq!(reader.finish(&mut sink).unwrap().objects, 13);
}

#[test]
fn a_pod_keeps_every_field_of_the_model() {
    let pod = everything(2);
    assert_eq!(
        pod["metadata"]["ownerReferences"],
        json!([{"kind": "ReplicaSet", "name": "web-rs", "uid": "uid-rs"}])
    );
    assert_eq!(
        pod["metadata"]["annotations"]["note"],
        "café \"au\" lait 🍵\n"
    );
    let port = |name, number, protocol| json!({"name": name, "containerPort": number, "protocol": protocol});
    let spec = json!({
        "nodeName": "node-a", "hostname": "one", "subdomain": "web", "hostNetwork": true, "restartPolicy": "OnFailure",
        "schedulerName": "packer", "serviceAccountName": "robot",
        "readinessGates": [{"conditionType": "example.com/registered"}],
        "containers": [
            {"name": "app", "image": "app:3", "ports": [port("http", 8080, "TCP"), port("dns", 53, "UDP")]},
            {"name": "logs", "image": "logs:4"},
        ],
        "initContainers": [
            {"name": "migrate", "image": "migrate:1"},
            {"name": "proxy", "image": "proxy:2", "restartPolicy": "Always", "ports": [port("mesh", 15001, "TCP")]},
        ],
    });
    assert_eq!(pod["spec"], spec);
    let container = |name, ready, count, state| json!({"name": name, "ready": ready, "restartCount": count, "state": state});
    let mut status = json!({
        "phase": "Running", "reason": "Evicted", "message": "low on memory", "hostIP": "192.0.2.1",
        "podIPs": [{"ip": "198.51.100.1"}, {"ip": "2001:db8::1"}],
        "conditions": [
            {"type": "Ready", "status": "False", "reason": "ContainersNotReady", "message": "app is not ready"},
            {"type": "PodScheduled", "status": "True"},
            {"type": "example.com/registered", "status": "Unknown"},
        ],
        "containerStatuses": [
            container("app", false, 7, json!({"waiting": {"reason": "CrashLoopBackOff"}})),
            container("logs", true, 0, json!({"running": {}})),
        ],
        "initContainerStatuses": [container("migrate", false, 1, json!({"terminated": {"exitCode": -1, "reason": "OOMKilled"}}))],
    });
    status["containerStatuses"][0]["lastState"] =
        json!({"terminated": {"exitCode": 1, "reason": "Error"}});
    assert_eq!(pod["status"], status);
    assert_eq!(everything(3)["status"]["nominatedNodeName"], "node-a");
}

#[test]
fn a_service_and_a_slice_keep_every_field_of_the_model() {
    let spec = json!({
        "type": "LoadBalancer", "selector": {"app": "web", "tier": "front"}, "clusterIPs": ["10.96.0.10", "fd00:96::10"],
        "ipFamilies": ["IPv4", "IPv6"], "externalIPs": ["203.0.113.7"], "publishNotReadyAddresses": true,
        "ports": [
            {"name": "http", "port": 80, "targetPort": "http", "protocol": "TCP", "appProtocol": "kubernetes.io/h2c"},
            {"name": "dns", "port": 53, "targetPort": 5353, "protocol": "UDP"},
            {"name": "plain", "port": 9000, "targetPort": 9000, "protocol": "SCTP"},
        ],
    });
    assert_eq!(everything(4)["spec"], spec);
    let ingress = json!([{"ip": "203.0.113.8"}, {"hostname": "lb.example.com"}]);
    assert_eq!(everything(4)["status"]["loadBalancer"]["ingress"], ingress);
    assert_eq!(
        everything(5)["spec"],
        json!({"type": "ClusterIP", "clusterIP": "None"})
    );
    assert_eq!(
        everything(6)["spec"],
        json!({"type": "ExternalName", "externalName": "db.example.com"})
    );
    let slice = everything(7);
    assert_eq!(slice["addressType"], "IPv6");
    let http = json!({"name": "http", "port": 8080, "protocol": "TCP", "appProtocol": "http"});
    assert_eq!(
        slice["ports"],
        json!([http, {"name": "all", "protocol": "UDP"}])
    );
    let endpoints = json!([
        {
            "addresses": ["2001:db8::1"], "conditions": {"ready": false, "serving": true, "terminating": true},
            "hostname": "one", "nodeName": "node-a", "zone": "zone-a",
            "targetRef": {"kind": "Pod", "namespace": "shop", "name": "web-1", "uid": "uid-1"},
        },
        {"addresses": ["2001:db8::3"], "conditions": {}},
    ]);
    assert_eq!(slice["endpoints"], endpoints);
}

#[test]
fn workloads_select_and_count_as_on_the_server() {
    let spec = |index| everything(index)["spec"].clone();
    let expressions = json!([{"key": "tier", "operator": "In", "values": ["front", "edge"]}]);
    assert_eq!(
        spec(8)["selector"],
        json!({"matchLabels": {"app": "web"}, "matchExpressions": expressions})
    );
    assert_eq!(
        (
            &spec(8)["replicas"],
            &spec(9)["replicas"],
            &spec(10)["parallelism"]
        ),
        (&json!(3), &json!(1), &json!(4))
    );
    assert_eq!(spec(9)["selector"], json!({"app": "old"}));
    assert_eq!(
        spec(10)["selector"],
        json!({"matchLabels": {"app": "import"}})
    );
    assert_eq!(
        (spec(11), spec(12)),
        (json!({}), json!({"podSelector": {}}))
    );
    let unlabelled = object("kind: Job\nmetadata: {name: a}\nspec: {template: {spec: {}}}");
    assert_eq!(
        unlabelled["spec"]["selector"],
        Value::Null,
        "it must not select every pod"
    );
    for (kind, replicas) in [
        ("DaemonSet", 1),
        ("StatefulSet", 0),
        ("PodDisruptionBudget", 0),
    ] {
        let json =
            json!({"kind": kind, "metadata": {"name": "a"}, "spec": {"replicas": 0}}).to_string();
        let body = read_object(json.as_bytes()).unwrap().unwrap().body;
        assert!(
            matches!(body, Body::Workload(_, workload) if workload.replicas == replicas),
            "{kind}"
        );
    }
}

#[test]
fn manifests_get_the_servers_defaults_and_nulls_are_absent() {
    let pod = object(
        "kind: Pod\nmetadata: {generateName: a-, labels: ~, deletionTimestamp: ~}\nspec:\nstatus: {podIP: x}",
    );
    assert_eq!(
        pod["metadata"],
        json!({"name": "a-", "namespace": "default"})
    );
    assert_eq!(
        pod["spec"],
        json!({"restartPolicy": "Always", "schedulerName": "default-scheduler"})
    );
    assert_eq!(pod["status"], json!({"podIPs": [{"ip": "x"}]}));
    assert_eq!(
        object("kind: Node\nmetadata: {name: a, namespace: shop}")["metadata"],
        json!({"name": "a"})
    );
    let slice =
        object(r#"{"kind":"EndpointSlice","metadata":{"name":"a"},"endpoints":null,"ports":null}"#);
    assert_eq!(
        (&slice["endpoints"], &slice["ports"]),
        (&Value::Null, &Value::Null)
    );
    let leaving = object("kind: Pod\nmetadata: {name: a, deletionTimestamp: 2026-01-01T00:00:00Z}");
    assert!(leaving["metadata"]["deletionTimestamp"].is_string());
}

#[test]
fn labels_are_sorted_and_the_last_of_a_repeated_key_stays() {
    let json = br#"{"kind":"Node","metadata":{"name":"a","labels":{"b":"1","a":"2","b":"3"}}}"#;
    assert_eq!(
        read_object(json).unwrap().unwrap().meta.labels,
        [("a".into(), "2".into()), ("b".into(), "3".into())]
    );
}

#[test]
fn one_object_means_exactly_one() {
    assert_eq!(read_object(br#"{"kind":"Secret","metadata":7}"#), Ok(None));
    for json in [
        "",
        "7",
        "{}",
        r#"{"kind":"Pod"}"#,
        r#"{"kind":"List","items":[]}"#,
        r#"{"kind":"Secret"} {}"#,
    ] {
        assert!(read_object(json.as_bytes()).is_err(), "{json}");
    }
}

#[test]
fn a_status_write_needs_no_kind_or_name() {
    let (labels, _, status) =
        read_status_write(br#"{"spec":7,"status":{"phase":"Failed"}}"#).unwrap();
    assert_eq!((labels, status.phase), (None, Some(Phase::Failed)));
    let (labels, annotations, _) =
        read_status_write(br#"{"metadata":{"annotations":{"a":"b"}}}"#).unwrap();
    assert_eq!(
        (labels, annotations),
        (Some(vec![]), vec![("a".into(), "b".into())])
    );
    assert!(
        read_status_write(br#"{"status":{"podIPs":"x"}}"#)
            .unwrap_err()
            .starts_with("status.podIPs must be a list")
    );
}

#[test]
fn recordings_skip_what_changes_nothing_and_refuse_what_is_unclear() {
    for line in [
        " \r",
        r#"{"type":"BOOKMARK","object":{}}"#,
        r#"{"at":1,"type":"ADDED","object":{"kind":"Secret"}}"#,
    ] {
        assert_eq!(read_record(line.as_bytes()), Ok(None), "{line}");
    }
    let deleted =
        br#"{"object":{"kind":"Pod","metadata":{"name":"a"},"spec":7},"type":"DELETED","at":1}"#;
    assert_eq!(
        read_record(deleted).unwrap().unwrap().change,
        Change::Deleted(Kind::Pod, Name::new("default", "a"))
    );
    for (line, expected) in [
        (
            r#"{"type":"ADDED","object":{"kind":"Node","metadata":{"name":"a"}}}"#,
            "\"at\"",
        ),
        (r#"{"at":-1,"type":"LIVE","kind":"Pod"}"#, "\"at\""),
        (r#"{"at":1,"type":"ERROR"}"#, "\"type\""),
        (r#"{"at":1,"type":"ADDED"}"#, "no kind"),
        (r#"{"at":1,"type":"ADDED","object":{"#, "cut short"),
    ] {
        assert!(
            read_record(line.as_bytes()).unwrap_err().contains(expected),
            "{line}"
        );
    }
}
