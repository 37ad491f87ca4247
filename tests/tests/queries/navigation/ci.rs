//! `check` as a gate: what it admits to leaving out, its SARIF, and the workflow of the manual.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use headcount_tests::{
    ControlPlane, Folder, Output, corpus, headcount, headcount_command, objects, tool, tool_path,
    workspace,
};
use serde_json::Value;

use super::each;
use super::manifests::{SHOP, check};

#[test]
fn services_that_n_leaves_out_are_named_in_every_format() {
    let file = corpus("field/namespace-flag-hides-services.yaml");
    let run = |format| headcount(&["check", "-f", &file, "-n", "shop", "-o", format]).success();
    let notice = "1 Service left out by -n or a selector: 1 in ops.";
    for format in ["table", "json", "yaml", "sarif"] {
        assert!(run(format).stderr.contains(notice), "{format}");
    }
    assert!(run("github").stdout.contains(notice));
    assert!(run("sarif").stdout.contains(notice));
    assert_eq!(run("json").json()["coverage"]["servicesLeftOut"]["ops"], 1);
}

#[test]
fn a_broken_pipe_fails_only_on_request() {
    check("", &[]).failure(0, &["No Service was checked."]);
    let arguments = ["--fail-on-empty", "--fail-on", "never"];
    check("", &arguments).failure(1, &["No Service was checked.", "--fail-on-empty"]);
    check(SHOP, &arguments).success();
}

#[test]
fn one_services_finding_is_silenced_by_flag_or_variable() {
    let ignore = "default/web:selector-near-miss";
    check(SHOP, &["--ignore", ignore]).failure(0, &["1 finding ignored"]);
    let mut by_variable = headcount_command(&["check", "-f", "-"]);
    Output::with_input(by_variable.env("HEADCOUNT_IGNORE", ignore), SHOP).success();
    check(SHOP, &["--ignore", "default/wbe:selector-near-miss"])
        .failure(1, &["No finding matches the ignored default/wbe"]);
    check(SHOP, &["--ignore", "default/web:selector-nearmiss"])
        .failure(2, &["did you mean selector-near-miss?"]);
}

fn schema_verdict(log: &str) -> Output {
    let script = workspace().join("tests/tools/sarif.mjs");
    Output::with_input(tool("node").arg(script), log)
}

/// The URI of each result, once the log has met the schema and what GitHub's "SARIF support for
/// code scanning" requires.
#[track_caller]
fn accepted_uris(log: &str) -> Vec<String> {
    schema_verdict(log).success();
    let log: Value = serde_json::from_str(log).unwrap();
    let run = &log["runs"][0];
    let (rules, results) = (&run["tool"]["driver"]["rules"], &run["results"]);
    for text in [
        "/shortDescription/text",
        "/fullDescription/text",
        "/help/text",
    ] {
        let texts = each(rules, text);
        assert!(texts.iter().all(|text| (1..=1000).contains(&text.len())));
    }
    for result in results.as_array().unwrap() {
        let index = result["ruleIndex"].as_u64().unwrap() as usize;
        assert_eq!(rules[index]["id"], result["ruleId"]);
        let region = &result["locations"][0]["physicalLocation"]["region"];
        assert!(region["startLine"].as_u64() >= Some(1), "{result}");
    }
    let fingerprints = each(results, "/partialFingerprints/primaryLocationLineHash");
    assert_eq!(BTreeSet::from_iter(&fingerprints).len(), fingerprints.len());
    each(
        results,
        "/locations/0/physicalLocation/artifactLocation/uri",
    )
}

#[test]
fn sarif_of_files_and_stdin_is_fit_for_github() {
    let mut faults = headcount_command(&["check", "-f", &corpus("faults.json"), "-o", "sarif"]);
    let log = Output::of(faults.current_dir(workspace())).stdout;
    let uris = accepted_uris(&log);
    assert!(uris.len() > 20 && uris.iter().all(|uri| uri == "tests/corpus/faults.json"));
    schema_verdict(&log.replace(r#""level": "note""#, r#""level": "info""#)).failure(1, &["level"]);

    assert_eq!(
        accepted_uris(&check(SHOP, &["-o", "sarif"]).stdout),
        ["stdin"]
    );
    assert!(accepted_uris(&check("", &["-o", "sarif"]).stdout).is_empty());

    let folder = Folder::default();
    folder.write("my app/a:b#ü.yaml", SHOP);
    let mut step = headcount_command(&["check", "-f", ".", "-o", "sarif"]);
    step.current_dir(folder.path("my app"))
        .env("GITHUB_WORKSPACE", folder.path(""));
    assert_eq!(
        accepted_uris(&Output::of(&mut step).stdout),
        ["my%20app/a%3Ab%23%C3%BC.yaml"]
    );
}

#[test]
fn sarif_of_a_cluster_is_fit_for_github() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("sarif");
    shop.create(&objects::service("lonely"));
    let kubeconfig = plane.kubeconfig();
    let log = headcount(&[
        "check",
        "--kubeconfig",
        &kubeconfig,
        "-n",
        shop.name(),
        "-o",
        "sarif",
    ]);
    assert_eq!(
        accepted_uris(&log.stdout),
        [format!("cluster/{}/lonely", shop.name())]
    );
}

/// The first YAML of the manual's page, in a repository that has a chart.
struct Workflow {
    text: String,
    repository: Folder,
    programs: Folder,
}

impl Workflow {
    fn of_the_manual() -> Self {
        let page = fs::read_to_string(workspace().join("docs/ci.md")).unwrap();
        let (_, rest) = page.split_once("```yaml\n").unwrap();
        let workflow = Workflow {
            text: rest.split_once("```").unwrap().0.to_owned(),
            repository: Folder::default(),
            programs: Folder::default(),
        };
        let headcount = headcount_command(&[]);
        symlink(headcount.get_program(), workflow.programs.path("headcount")).unwrap();
        symlink(tool_path("helm"), workflow.programs.path("helm")).unwrap();
        workflow.run("helm create chart").success();
        workflow
    }

    /// Runs a script as the runner does by default, which is without `pipefail`.
    fn run(&self, script: &str) -> Output {
        let mut bash = Command::new("/bin/bash");
        bash.args(["--noprofile", "--norc", "-e", "-c", script])
            .env_clear()
            .env("PATH", self.programs.path(""))
            .env("HOME", self.programs.path(""))
            .env("GITHUB_WORKSPACE", self.repository.path(""))
            .current_dir(self.repository.path(""));
        Output::of(&mut bash)
    }

    /// Runs the step whose command has these words.
    fn step(&self, words: &str) -> Output {
        let commands = self
            .text
            .lines()
            .filter_map(|line| line.split_once("run: "));
        let mut commands = commands.map(|(_, command)| command);
        self.run(commands.find(|it| it.contains(words)).expect(words))
    }
}

#[test]
fn the_manuals_workflow_passes_actionlint() {
    let text = Workflow::of_the_manual().text;
    let lint = |text: &str| Output::with_input(tool("actionlint").arg("-"), text);
    lint(&text).success();
    assert_eq!(lint(&text.replace("runs-on", "run-on")).code, Some(1));
}

#[test]
fn the_manuals_workflow_passes_until_something_is_broken() {
    let workflow = Workflow::of_the_manual();
    let repository = &workflow.repository;
    let [annotate, chart, sarif] = ["deploy/ -o github", "helm template", "-o sarif"];

    repository.write("deploy/web.yaml", SHOP.replace("wbe", "web"));
    for step in [annotate, chart, sarif] {
        assert_eq!(workflow.step(step).success().stdout, "");
    }
    assert!(accepted_uris(&repository.read("headcount.sarif")).is_empty());

    repository.write("deploy/web.yaml", SHOP);
    let annotation = workflow.step(annotate).failure(1, &["1 error"]).stdout;
    assert!(annotation.starts_with("::error file=deploy/web.yaml,line="));
    workflow.step(sarif).success();
    let log = repository.read("headcount.sarif");
    assert_eq!(accepted_uris(&log), ["deploy/web.yaml"]);

    let service = "chart/templates/service.yaml";
    let renamed = repository
        .read(service)
        .replace("targetPort: http", "targetPort: web");
    repository.write(service, renamed);
    let annotation = workflow.step(chart).failure(1, &[]).stdout;
    assert!(annotation.starts_with("::error title=named-port-missing::Service shop/"));
    repository.write(service, "{{ fail }}");
    workflow.step(chart).failure(1, &["--fail-on-empty"]);
}
