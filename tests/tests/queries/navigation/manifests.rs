//! `check` before anything is applied.

use headcount_tests::{Folder, Output, headcount_command, tool};
use serde_json::json;

use super::each;

pub const SHOP: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: {app: wbe}
  template:
    metadata:
      labels: {app: wbe}
    spec:
      containers: [{name: app, image: app}]
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
  ports: [{port: 80}]
";

pub fn check(input: impl AsRef<[u8]>, arguments: &[&str]) -> Output {
    Output::with_input(
        headcount_command(&["check", "-f", "-"]).args(arguments),
        input,
    )
}

#[test]
fn the_chart_that_helm_creates_raises_no_alarm_until_it_is_broken() {
    let folder = Folder::default();
    let helm = |arguments: &[&str]| {
        Output::of(
            tool("helm")
                .env("HOME", folder.path(""))
                .current_dir(folder.path(""))
                .args(arguments),
        )
        .success()
        .stdout
    };
    helm(&["create", "shop"]);
    for settings in [
        "replicaCount=1",
        "autoscaling.enabled=true,ingress.enabled=true,service.type=LoadBalancer",
    ] {
        let manifests = helm(&["template", "demo", "shop", "-n", "prod", "--set", settings]);
        let answer = check(
            &manifests,
            &["-n", "prod", "--fail-on", "info", "-o", "json"],
        )
        .success()
        .json();
        assert_eq!(
            json!([answer["findings"], answer["checked"], answer["predicted"]]),
            json!([[], 1, true])
        );
    }
    // The chart's test pod has the Service's labels, and must not hide this.
    let drained = check(
        helm(&["template", "shop", "--set", "replicaCount=0"]),
        &["-o", "json"],
    )
    .success()
    .json();
    assert_eq!(each(&drained["findings"], "/code"), ["scaled-to-zero"]);
    let renamed = check(
        helm(&["template", "shop"]).replace("targetPort: http", "targetPort: web"),
        &["-o", "json"],
    );
    assert_eq!(
        (renamed.code, each(&renamed.json()["findings"], "/code")),
        (Some(1), vec!["named-port-missing".into()])
    );
}

#[test]
fn a_manifest_as_people_save_it_gives_the_same_findings_at_the_same_lines() {
    let clean = check(SHOP, &["-o", "json"]).json();
    assert_eq!(clean["findings"][0]["line"], 15);
    assert!(
        clean["findings"][0]["fix"]
            .as_str()
            .unwrap()
            .contains("Deployment web (stdin:1)")
    );
    let utf16: Vec<u8> = format!("\u{feff}{SHOP}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let variants = [
        SHOP.replace('\n', "\r\n"),
        SHOP.replace('\n', "\r"),
        format!("\u{feff}{SHOP}"),
        SHOP.replace('\n', "  # größe\n"),
        SHOP.replace("matchLabels: {", "matchLabels: &labels {")
            .replace(" labels: {app: wbe}", " labels: {<<: *labels}"),
        SHOP.replace(
            "metadata:\n  name: web",
            "metadata:\n  {name: web, annotations: {owner: \"Zoë Müller\"}}",
        ),
        format!("{SHOP}---\n# Source: empty.yaml\n---\n"),
        SHOP.trim_end().to_owned(),
    ];
    for variant in variants.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(
            check(&variant, &["-o", "json"]).json(),
            clean,
            "{}",
            String::from_utf8_lossy(&variant)
        );
    }
    check(SHOP.replace("{app: web}", "{app: web, version: 1.0}"), &[])
        .failure(2, &["stdin:20", "quotes"]);
}

#[test]
fn a_manifest_without_a_namespace_goes_where_n_says() {
    let fixed =
        SHOP.replace("wbe", "web")
            .replacen("  name: web\n", "  name: web\n  namespace: prod\n", 1);
    assert_eq!(
        check(&fixed, &["-n", "prod", "-o", "json"])
            .success()
            .json()["checked"],
        1
    );
    assert_eq!(
        each(&check(&fixed, &["-o", "json"]).json()["findings"], "/code"),
        ["pods-in-other-namespace"]
    );
}

#[test]
fn the_exit_status_follows_fail_on_and_ignore() {
    let drained = SHOP
        .replace("wbe", "web")
        .replace("replicas: 2", "replicas: 0");
    for (input, arguments, code) in [
        (SHOP, &[][..], 1),
        (SHOP, &["--fail-on", "never"], 0),
        (
            SHOP,
            &["--ignore", "fqdn-slice", "--ignore", "selector-near-miss"],
            0,
        ),
        (&drained, &[], 0),
        (&drained, &["--fail-on", "warning"], 1),
        (&drained, &["--fail-on", "info"], 1),
    ] {
        assert_eq!(check(input, arguments).code, Some(code), "{arguments:?}");
    }
    check(SHOP, &["--ignore", "scaled-to-zro"]).failure(2, &["scaled-to-zero"]);
}
