//! Manifests in several files: alternatives, patches, and the line that needs the change.

use headcount_api::answer::Finding;
use headcount_api::{Session, ops};
use serde_json::{Value, json};

use super::manifests::{deployment, serving, targeting, verdicts};
use crate::call;
use crate::objects::{selecting, service, with};

fn check_files(files: &[(&str, Vec<Value>)]) -> Vec<Finding> {
    let mut session = Session::default();
    for (name, objects) in files {
        let text = serde_json::to_string_pretty(objects).unwrap();
        call(
            &mut session,
            json!({"op": "load", "name": name, "text": text}),
        );
    }
    session.call(ops::Check::default()).unwrap().body.findings
}

#[test]
fn examples_in_other_folders_are_no_error_for_each_other() {
    let first = vec![targeting(json!("http")), serving("web", "app=web")];
    for (second, expected) in [
        (serving("web", "app=other"), "info no-matching-pods"),
        (
            deployment("web", "app=web", json!({})),
            "info named-port-missing",
        ),
        (
            deployment("batch", "app=web", json!({})),
            "info selects-several-workloads, info named-port-missing",
        ),
    ] {
        let found = check_files(&[("a/all.json", first.clone()), ("b/all.json", vec![second])]);
        assert_eq!(verdicts(&found), expected);
    }
    let by_kind = [
        ("services/web.json", vec![selecting("web", "app=wbe")]),
        ("deployments/web.json", vec![serving("web", "app=web")]),
    ];
    assert_eq!(verdicts(&check_files(&by_kind)), "error selector-near-miss");
}

#[test]
fn each_copy_of_a_service_is_checked_with_the_workload_beside_it() {
    let sound = vec![targeting(json!("http")), serving("web", "app=web")];
    let probed = json!({"ports": [{"name": "http", "containerPort": 80}], "readinessProbe": {"tcpSocket": {"port": "x"}}});
    for (faulty, expected) in [
        (sound.clone(), ""),
        (
            vec![selecting("web", "app=wbe"), sound[1].clone()],
            "error selector-near-miss",
        ),
        (
            vec![targeting(json!("x")), sound[1].clone()],
            "error named-port-missing",
        ),
        (
            vec![sound[0].clone(), deployment("web", "app=web", probed)],
            "error probe-port-missing",
        ),
    ] {
        let files = [("faulty.json", faulty), ("sound.json", sound.clone())];
        let reversed = [files[1].clone(), files[0].clone()];
        for files in [files, reversed] {
            let found = check_files(&files);
            assert_eq!(verdicts(&found), expected);
            assert!(
                found
                    .iter()
                    .all(|it| it.file.as_deref() == Some("faulty.json"))
            );
        }
    }
}

#[test]
fn a_patch_replaces_nothing() {
    let patch = with(serving("web", ""), "spec", json!({"replicas": 0}));
    let base = vec![selecting("web", "app=web"), serving("web", "app=web")];
    assert_eq!(
        check_files(&[
            ("base.json", base),
            ("patch.json", vec![patch, service("web")])
        ]),
        []
    );
}

#[test]
fn pods_in_another_namespace_are_an_error_only_if_both_namespaces_are_stated() {
    let with_service = |service| {
        verdicts(&check_files(&[(
            "all.json",
            vec![service, serving("web", "app=web")],
        )]))
    };
    let stated = selecting("edge/web", "app=web");
    let unstated = with(stated.clone(), "metadata", json!({"name": "web"}));
    assert_eq!(with_service(stated), "error pods-in-other-namespace");
    assert_eq!(with_service(unstated), "warning pods-in-other-namespace");
}

#[test]
fn a_finding_points_at_the_line_that_needs_the_change() {
    let probed = deployment(
        "web",
        "app=web",
        json!({"readinessProbe": {"tcpSocket": {"port": "nowhere"}}}),
    );
    for (objects, expected) in [
        (
            vec![selecting("web", "app=wbe"), serving("web", "app=web")],
            r#""app": "wbe""#,
        ),
        (
            vec![targeting(json!("htp")), serving("web", "app=web")],
            r#""targetPort": "htp""#,
        ),
        (
            vec![selecting("web", "app=web"), probed],
            r#""port": "nowhere""#,
        ),
    ] {
        let text = serde_json::to_string_pretty(&objects).unwrap();
        let place = check_files(&[("all.json", objects)])[0]
            .fix_at
            .clone()
            .unwrap();
        assert_eq!(
            text.lines().nth(place.line as usize - 1).unwrap().trim(),
            expected
        );
    }
}
