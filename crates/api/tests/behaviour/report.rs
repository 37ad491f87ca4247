//! Silencing, the summary, and findings as text.

use headcount_api::Session;
use headcount_api::answer::Severity;
use headcount_api::ops::{self, Findings, Ignore};
use headcount_api::report::{self, Checkout, Gate, Style, Verdict};
use serde_json::{Value, json};

use crate::objects::{backends, ready_pod, selecting, service, with};
use crate::{call, configured, loaded};

/// `shop/cart`, `shop/web` and `lab/web`, each with a near miss.
fn slips() -> Vec<Value> {
    let slip = |name, app| {
        let selector = format!("app={app}-store");
        [
            selecting(name, &selector),
            ready_pod(name, &format!("{selector}s")),
        ]
    };
    [
        slip("cart", "basket"),
        slip("web", "front"),
        slip("lab/web", "trial"),
    ]
    .concat()
}

fn audit(session: &mut Session, mut request: Value) -> Findings {
    request["op"] = json!("audit");
    serde_json::from_value(call(session, request)).unwrap()
}

/// An answer with one finding for each of these changes to a near miss.
fn answer_with(changes: impl IntoIterator<Item = Value>) -> Findings {
    let mut answer = call(&mut loaded(&slips()[2..4]), json!({"op": "check"}));
    let model = answer["findings"][0].take();
    let changed = |change: Value| {
        let mut finding = model.as_object().unwrap().clone();
        finding.extend(change.as_object().unwrap().clone());
        Value::Object(finding)
    };
    answer["findings"] = changes.into_iter().map(changed).collect();
    serde_json::from_value(answer).unwrap()
}

fn results(answer: &Findings, checkout: &Checkout) -> Vec<Value> {
    serde_json::from_value(report::sarif(answer, checkout)["runs"][0]["results"].take()).unwrap()
}

#[test]
fn an_ignore_with_a_name_silences_that_service_and_code_alone() {
    let mut session = loaded(&slips());
    let ignore = ["shop/web:selector-near-miss", "shop/cart:fqdn-slice"];
    let answer = audit(&mut session, json!({"ignore": ignore}));
    let left = answer
        .findings
        .iter()
        .map(|it| (&*it.namespace, &*it.service));
    assert_eq!(Vec::from_iter(left), [("lab", "web"), ("shop", "cart")]);
    assert_eq!(
        report::tally(&answer),
        "3 Services checked: 2 errors; 1 finding ignored."
    );
    assert_eq!(answer.coverage.unused_ignores, ["shop/cart:fqdn-slice"]);

    let elsewhere = audit(
        &mut session,
        json!({"namespace": "lab", "ignore": ignore.join(",")}),
    );
    assert!(elsewhere.coverage.unused_ignores.is_empty());
}

#[test]
fn a_bad_ignore_says_what_to_write() {
    for (typed, words) in [
        ("scaled-to-zro", "did you mean scaled-to-zero?"),
        ("shop/web:POD_NOT_READY", "did you mean pod-not-ready?"),
        ("near-miss", "did you mean selector-near-miss?"),
        ("all", "the codes are no-matching-pods, "),
        ("shop/web", "the code is missing"),
        ("shop/web:", "the code is missing"),
        ("web:fqdn-slice", "NAMESPACE/NAME:CODE"),
        ("shop/*:fqdn-slice", "one Service"),
    ] {
        let error = typed.parse::<Ignore>().unwrap_err().message;
        assert!(error.contains(words), "{typed}: {error}");
    }
    let request = br#"{"op": "check", "ignore": ["shop/web:fqdn-slice"]}"#;
    let refusal = String::from_utf8(Session::default().call_json(request)).unwrap();
    assert!(refusal.contains("as audit"), "{refusal}");
}

#[test]
fn services_are_counted_as_left_out_whatever_narrowed_the_check() {
    for (settings, request, notice) in [
        (json!({"namespaces": ["lab"]}), json!({}), "2 in shop"),
        (json!({}), json!({"namespace": "shop"}), "1 in lab"),
        (
            json!({"serviceSelector": "a=b"}),
            json!({}),
            "1 in lab and 2 in shop",
        ),
    ] {
        let mut session = configured(settings);
        call(
            &mut session,
            json!({"op": "load", "text": json!(slips()).to_string()}),
        );
        let lines = report::left_out(&audit(&mut session, request));
        assert!(lines[0].ends_with(&format!(": {notice}.")), "{lines:?}");
    }
    assert!(report::left_out(&audit(&mut loaded(&slips()), json!({}))).is_empty());
}

#[test]
fn an_all_clear_claims_only_what_the_input_could_show() {
    let web = selecting("web", "app=web");
    let all_clear = |objects: &[Value]| {
        let why = ops::Why {
            namespace: None,
            name: "web".into(),
        };
        let table = report::table(&loaded(objects).call(why).unwrap(), Style::default());
        table.lines().nth(1).unwrap().to_owned()
    };
    let manifests = all_clear(&[web.clone(), ready_pod("a", "app=web")]);
    let start = "No findings in selectors or target ports. Not checked: the cluster's endpoints,";
    assert!(manifests.starts_with(start), "{manifests}");

    let without_pods = all_clear(&[web, backends("web", 1)]);
    let start = "No findings in the cluster's endpoints. Not checked: selectors, target ports,";
    assert!(without_pods.starts_with(start), "{without_pods}");

    let external = json!({"type": "ExternalName", "externalName": "web.example"});
    let external = all_clear(&[with(service("web"), "spec", external)]);
    assert!(external.starts_with("Not checked: "), "{external}");
}

#[test]
fn the_verdict_follows_the_gravest_finding() {
    let answer = answer_with([json!({"severity": "info"}), json!({"severity": "warning"})]);
    let mut gate = Gate::default();
    gate.fail_on_empty = true;
    assert_eq!(gate.verdict(&answer), Verdict::Passed);
    gate.fail_on = Some(Severity::Warning);
    assert_eq!(gate.verdict(&answer), Verdict::Failed);
    gate.fail_on = None;
    assert_eq!(gate.verdict(&answer), Verdict::Passed);
}

#[test]
fn every_format_points_at_the_line_that_needs_the_change() {
    let answer = answer_with([json!({
        "file": "service.yaml", "line": 1, "fixAt": {"file": "pods.yaml", "line": 12},
    })]);
    let checkout = Checkout::default();
    let table = report::table(&answer, Style::default());
    assert!(table.contains("(service.yaml:1)") && table.contains("At:   pods.yaml:12"));
    assert!(report::github(&answer, &checkout).starts_with("::error file=pods.yaml,line=12,"));
    assert_eq!(
        results(&answer, &checkout)[0]["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "pods.yaml"}, "region": {"startLine": 12}})
    );
}

#[test]
fn annotations_come_gravest_first_and_text_stays_text() {
    let answer = answer_with([
        json!({"severity": "info", "service": "", "object": {"kind": "Ingress", "namespace": "shop", "name": "a"}, "message": "Ingress shop/a m", "fix": "f", "fixAt": null, "file": null}),
        json!({"message": "100%0A\n::stop", "fix": "a, b", "fixAt": {"file": "a,b::c%.yaml", "line": 3}}),
    ]);
    assert_eq!(
        Vec::from_iter(report::github(&answer, &Checkout::default()).lines()),
        [
            "::error file=a%2Cb%3A%3Ac%25.yaml,line=3,title=selector-near-miss::\
             Service shop/web: 100%250A\\n::stop.%0AFix: a, b%0AAt: a,b::c%25.yaml:3",
            "::notice title=selector-near-miss::Ingress shop/a m.%0AFix: f",
        ]
    );
    let answer = answer_with([json!({"message": "[a](1)", "fix": "{0}"})]);
    assert_eq!(
        results(&answer, &Checkout::default())[0]["message"]["text"],
        r"Service shop/web: \[a\](1). {{0}}"
    );
}

#[test]
fn paths_start_at_the_repositorys_root() {
    let checkout = Checkout::new("/repo", "/repo/apps");
    for (file, uri) in [
        ("./web.yaml", "apps/web.yaml"),
        ("../base/web.yaml", "base/web.yaml"),
        ("/repo/web.yaml", "web.yaml"),
        ("/repository/web.yaml", "file:///repository/web.yaml"),
        ("../../web.yaml", "../../web.yaml"),
        ("stdin", "stdin"),
    ] {
        let answer = answer_with([json!({"fixAt": {"file": file, "line": 1}})]);
        let location = &results(&answer, &checkout)[0]["locations"][0];
        assert_eq!(location["physicalLocation"]["artifactLocation"]["uri"], uri);
    }
}

#[test]
fn a_fingerprint_outlasts_moved_lines_and_tells_findings_apart() {
    let fingerprints = |changes: &[Value]| {
        let results = results(&answer_with(changes.to_vec()), &Checkout::default());
        Vec::from_iter(results.iter().map(|it| it["partialFingerprints"].clone()))
    };
    let moved = json!({"message": "other words", "fixAt": {"file": "input", "line": 99}});
    assert_eq!(fingerprints(&[json!({})]), fingerprints(&[moved]));
    for other in [
        json!({}),
        json!({"namespace": "lab"}),
        json!({"code": "pod-no-ip"}),
    ] {
        let both = fingerprints(&[json!({}), other]);
        assert_ne!(both[0], both[1]);
    }
}

#[test]
fn sarif_keeps_the_gravest_findings_that_github_takes() {
    let mut answer = answer_with([json!({"severity": "info"}), json!({})]);
    let remarks = vec![answer.findings[0].clone(); 25_000];
    answer.findings.splice(..1, remarks);
    let run = report::sarif(&answer, &Checkout::default())["runs"][0].take();
    assert_eq!(run["results"].as_array().unwrap().len(), 25_000);
    assert_eq!(run["results"][0]["level"], "error");
    assert!(run["invocations"].to_string().contains("25000 gravest"));
}
