//! When a wait is over.

use serde_json::{Value, json};

use crate::objects::{backends, ready_pod, service, with};
use crate::{call, loaded};

fn wait(objects: &[Value], mut request: Value) -> Value {
    request["op"] = json!("wait");
    if request["webhooks"].is_null() {
        request["services"] = json!(["shop/web"]);
    }
    call(&mut loaded(objects), request)
}

#[test]
fn a_wait_holds_by_count_port_and_pods() {
    let objects = [service("web"), backends("web", 2), ready_pod("p1", "v=2")];
    for (request, unmet) in [
        (json!({}), None),
        (json!({"ready": 2, "port": "http"}), None),
        (
            json!({"ready": 3, "port": "80"}),
            Some("has 2 ready on port 80"),
        ),
        (json!({"ready": 0}), Some("has 2 ready")),
        (json!({"ready": 0, "port": "8080"}), Some("has no port")),
        (json!({"labelSelector": "v=2"}), None),
        (
            json!({"labelSelector": "v=2", "ready": 2}),
            Some("has 1 ready among"),
        ),
        (json!({"labelSelector": "v=1", "ready": 0}), None),
    ] {
        let answer = wait(&objects, request.clone());
        assert_eq!(answer["done"], unmet.is_none(), "{request}");
        let message = answer["unmet"][0]["message"].as_str().unwrap_or_default();
        assert!(message.starts_with(unmet.unwrap_or_default()), "{message}");
    }
    let absent = wait(&[service("wbe")], json!({"ready": 0}));
    assert_eq!(absent["unmet"][0]["message"], "does not exist");
}

#[test]
fn steadiness_counts_from_the_last_break() {
    let at = |ready, now: u64, since: Option<u64>| {
        let request = json!({"stableForMs": 100, "now": now, "since": since});
        let answer = wait(&[service("web"), backends("web", ready)], request);
        json!([answer["done"], answer["since"], answer["wakeAt"]])
    };
    assert_eq!(at(1, 10, None), json!([false, 10, 110]));
    assert_eq!(at(1, 109, Some(10)), json!([false, 10, 110]));
    assert_eq!(at(1, 110, Some(10)), json!([true, 10, null]));
    assert_eq!(at(0, 110, Some(10)), json!([false, null, null]));
}

#[test]
fn a_webhook_is_waited_for_on_its_own_port() {
    let hook = json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": "hook"},
        "webhooks": [{"name": "a.example", "clientConfig": {"service": {"namespace": "shop", "name": "web"}}}],
    });
    let on = |port: u16| {
        let service = with(
            service("web"),
            "spec.ports",
            json!([{"name": "http", "port": port}]),
        );
        wait(
            &[hook.clone(), service, backends("web", 1)],
            json!({"webhooks": true}),
        )
    };
    assert_eq!(on(443)["done"], true);
    assert_eq!(on(80)["unmet"][0]["message"], "has no port \"443\"");
}
