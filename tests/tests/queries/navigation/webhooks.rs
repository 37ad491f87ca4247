//! A real API server refuses a write exactly when `check` says that a webhook blocks it.
//!
//! No Service here has an endpoint, and the API server resolves endpoints itself, so it dials
//! nothing.

use fastrand::Rng;
use headcount_tests::{ControlPlane, Folder, eventually_eq, headcount, objects};
use serde_json::{Value, json};

fn pick(random: &mut Rng, choices: Value) -> Value {
    random.choice(choices.as_array().unwrap()).unwrap().clone()
}

fn webhook(name: &str, namespace: &str, service: &str, rule: &Value) -> Value {
    json!({
        "name": format!("{name}.example.com"),
        "clientConfig": {"service": {"namespace": namespace, "name": service, "port": 80}},
        "rules": [rule],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    })
}

#[test]
fn a_webhook_blocks_its_own_pods_exactly_when_we_say_so() {
    let plane = ControlPlane::start_with(&["--enable-aggregator-routing"]);
    let shop = plane.namespace("hooked");
    shop.label(&json!({"team": "shop"}));
    shop.create(&objects::service("web"));
    let kubeconfig = plane.kubeconfig();
    let folder = Folder::default();
    let kubectl = |verb: &[&str], object: &Value| {
        let file = folder.write("object.json", object.to_string());
        plane.kubectl(&[verb, &["-n", shop.name(), "-f", &file]].concat())
    };
    let is_refused = |object: &Value| {
        let output = kubectl(&["create", "--dry-run=server"], object);
        let is_refused = output.stderr.contains("failed calling webhook");
        assert!(is_refused || output.code == Some(0), "{}", output.stderr);
        is_refused
    };
    let mut random = Rng::with_seed(14);
    let mut refusals = 0;
    const ROUNDS: u32 = 16;
    for round in 0..ROUNDS {
        let rule = json!({
            "operations": pick(&mut random, json!([["CREATE"], ["*"], ["CREATE", "UPDATE"], ["DELETE"]])),
            "apiGroups": pick(&mut random, json!([[""], [""], ["", "apps"], ["batch"]])),
            "apiVersions": ["v1"],
            "resources": pick(&mut random, json!([["pods"], ["pods", "secrets"], ["pods/*"], ["pods/status"]])),
        });
        let mut tried = webhook("tried", shop.name(), "web", &rule);
        tried["failurePolicy"] = pick(&mut random, json!([null, "Fail", "Fail", "Ignore"]));
        let others = json!([{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": [shop.name()]}]);
        tried["namespaceSelector"] = pick(
            &mut random,
            json!([{}, {}, {"matchLabels": {"team": "shop"}}, {"matchLabels": {"team": "x"}}, {"matchExpressions": others}]),
        );
        tried["objectSelector"] = pick(
            &mut random,
            json!([{}, {}, {"matchLabels": {"app": "web"}}, {"matchLabels": {"app": "x"}}]),
        );
        // A second webhook shows when the API server has taken up this round's configuration.
        let rule = json!({"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]});
        let labels = json!({"round": round.to_string()});
        let mut sentinel = webhook("sentinel", shop.name(), "absent", &rule);
        sentinel["objectSelector"] = json!({"matchLabels": labels});
        let configuration = json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": "trial"},
            "webhooks": [tried, sentinel],
        });
        let verb: &[&str] = if round == 0 {
            &["create"]
        } else {
            &["replace"]
        };
        kubectl(verb, &configuration).success();
        let marker = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "labels": labels}});
        eventually_eq("the sentinel's refusal", true, || is_refused(&marker));

        let answer = headcount(&[
            "check",
            "--kubeconfig",
            &kubeconfig,
            "-n",
            shop.name(),
            "-o",
            "json",
        ])
        .json();
        let says = |service: &str, words: &str| {
            answer["findings"].as_array().unwrap().iter().any(|it| {
                it["code"] == "webhook-blocks-writes"
                    && it["service"] == service
                    && it["message"].as_str().unwrap().contains(words)
            })
        };
        assert!(says("absent", "refuses CREATE of configmaps"), "{answer}");
        let refuses_pods = is_refused(&objects::pod("a", "web"));
        assert_eq!(
            says("web", "it blocks its own pods"),
            refuses_pods,
            "{tried}\n{answer}"
        );
        refusals += u32::from(refuses_pods);
    }
    assert!((1..ROUNDS).contains(&refusals), "{refusals} refusals");
}
