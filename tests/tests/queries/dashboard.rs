//! The Grafana dashboard's queries, which promtool evaluates on a running daemon's metrics.

use headcount_tests::{Daemon, Folder, Output, Site, eventually_eq, tool};
use serde_json::{Value, json};

const DASHBOARD: &str = include_str!("../../../host/chart/files/dashboard.json");

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Each sample as five minutes of a series, with the labels that a scrape adds.
fn scrape(daemon: &Daemon) -> Vec<Value> {
    let page = daemon.get("/metrics").success().body;
    let series = |line: &str| {
        let (series, value) = line.rsplit_once(' ').unwrap();
        let (name, labels) = series.split_once('{').unwrap_or((series, "}"));
        let series = format!(r#"{name}{{job="headcount",instance="a",{labels}"#);
        json!({"series": series, "values": format!("{value}+0x5")})
    };
    let samples = page.lines().filter(|line| !line.starts_with('#'));
    samples.map(series).collect()
}

/// The query, and for each label that is shown, its results that have the label.
fn with_labels<'a>(query: &str, labels: impl Iterator<Item = &'a str>) -> Vec<String> {
    let labelled = labels.map(|label| format!("({query}) unless on ({label}) vector(1)"));
    labelled.chain([query.to_owned()]).collect()
}

/// What must have a result, for the panels and the variables' menus to show something.
fn queries(dashboard: &Value) -> Vec<String> {
    let mut queries = Vec::new();
    for panel in items(&dashboard["panels"]).filter(|panel| panel["type"] != "row") {
        assert!(panel["targets"][0].is_object(), "{panel}");
        for target in items(&panel["targets"]) {
            let legend = target["legendFormat"].as_str().unwrap().split("{{").skip(1);
            let labels = legend.map(|rest| rest.split_once("}}").unwrap().0);
            queries.extend(with_labels(target["expr"].as_str().unwrap(), labels));
        }
    }
    for variable in items(&dashboard["templating"]["list"]).filter(|it| it["type"] == "query") {
        let call = variable["query"].as_str().unwrap();
        let arguments = call.strip_prefix("label_values(").unwrap();
        let (query, label) = arguments.trim_end_matches(')').rsplit_once(", ").unwrap();
        queries.extend(with_labels(query, [label].into_iter()));
    }
    queries
}

fn evaluate(dashboard: &str, series: &[Value]) -> Output {
    let filled = dashboard
        .replace("$job", "headcount")
        .replace("$namespace", ".*")
        .replace("$service", ".*")
        .replace("$__rate_interval", "5m");
    let has_a_result = |query: &String| json!({"expr": format!("count({query}) > bool 0"), "eval_time": "5m", "exp_samples": [{"labels": "{}", "value": 1}]});
    let queries = queries(&serde_json::from_str(&filled).unwrap());
    let cases: Vec<_> = queries.iter().map(has_a_result).collect();
    let tests =
        json!({"tests": [{"interval": "1m", "input_series": series, "promql_expr_test": cases}]});
    let folder = Folder::default();
    let file = folder.write("tests.yml", tests.to_string());
    Output::of(tool("promtool").args(["test", "rules", &file]))
}

#[test]
fn every_query_has_a_result_with_the_labels_that_its_legend_shows() {
    let site = Site::shared();
    site.shop.service_with_backends("web", 2);
    let daemon = site.start(&[]);
    eventually_eq("the registry", Some(1.0), || {
        daemon.metric("headcount_registry_up", &[])
    });
    let series = scrape(&daemon);
    evaluate(DASHBOARD, &series).success();

    for (right, wrong) in [
        ("headcount_held_falls", "headcount_held"),
        (r#"state=\"total\""#, r#"state=\"all\""#),
        ("{{kind}}", "{{resource}}"),
    ] {
        let outcome = evaluate(&DASHBOARD.replace(right, wrong), &series);
        assert_eq!(outcome.code, Some(1), "{wrong} passes");
    }
}
