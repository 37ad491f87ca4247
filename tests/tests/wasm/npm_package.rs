//! The packed tarball, installed into empty projects, and the examples that use it.

use std::fs;

use headcount_tests::modules::counts_of;
use headcount_tests::{
    Browser, ControlPlane, NpmProject, Output, Process, answers, corpus, dist, eventually,
    free_port, headcount, http,
};
use serde_json::Value;

/// Vite 7 and 8, which bundle dependencies in different ways.
const VITES: [&str; 2] = ["vite7", "vite"];

#[test]
fn the_node_example_counts_a_dump() {
    let project = NpmProject::with(&["examples/count.mjs"]);
    let output = Output::of(
        project
            .command("node")
            .args(["count.mjs", &corpus("faults.json")]),
    )
    .success();
    assert_eq!(output.stdout, counts_of("faults"));
}

#[test]
fn the_browser_example_works_as_it_is_and_built_by_vite() {
    let project = NpmProject::with(&["examples/index.html"]);
    assert_eq!(
        project.browse("", Some(&corpus("faults.json"))),
        counts_of("faults")
    );
    for vite in VITES {
        Output::of(project.vite(vite).arg("build")).success();
        assert_eq!(
            project.browse("dist", Some(&corpus("faults.json"))),
            counts_of("faults"),
            "{vite}"
        );
    }
}

#[test]
fn the_browser_example_works_under_vites_dev_server_with_no_configuration() {
    let page = &mut Browser::start();
    for vite in VITES {
        let project = NpmProject::with(&["examples/index.html"]);
        let port = free_port().to_string();
        let flags = ["--host", "127.0.0.1", "--port", &port, "--strictPort"];
        let mut server = Process::spawn(project.vite(vite).args(flags));
        let url = format!("http://127.0.0.1:{port}/");
        server.wait_until(|| answers(http().get(&url)));
        page.act("goto", &[&url]);
        page.act("setInputFiles", &["input:enabled", &corpus("faults.json")]);
        page.wait_for("pre", counts_of("faults").replace('\n', " ").trim());
        page.act("goto", &["about:blank"]);
    }
}

#[test]
fn answers_equal_the_json_of_the_cli() {
    let project = NpmProject::with(&[]);
    let file = corpus("faults.json");
    let script = r#"import { readFileSync } from "node:fs";
        import { Engine } from "@headcount/core";
        const [file, method, argument] = process.argv.slice(2);
        const engine = await Engine.create();
        engine.load(readFileSync(file), { name: file });
        console.log(JSON.stringify(engine[method](argument)));"#;
    let script = project.folder.write("ask.js", script);
    for question in [
        &["services"][..],
        &["service", "shop/big"],
        &["pods"],
        &["why", "cart"],
        &["check"],
        &["graph"],
    ] {
        let answer: Value = Output::of(
            project
                .command("node")
                .args([&script, &file])
                .args(question),
        )
        .success()
        .json();
        assert_eq!(
            answer,
            headcount(&[question, &["-f", &file, "-o", "json"]].concat()).json(),
            "{question:?}"
        );
    }
}

#[test]
fn audit_silences_one_service_as_the_cli_does() {
    let project = NpmProject::with(&[]);
    let (file, ignore) = (corpus("faults.json"), "shop/checkout:selector-near-miss");
    let script = r#"import { readFileSync } from "node:fs";
        import { Engine } from "@headcount/core";
        const [name, ...ignore] = process.argv.slice(2);
        const engine = await Engine.create();
        engine.load(readFileSync(name), { name });
        console.log(JSON.stringify(engine.audit({ ignore })));"#;
    let script = project.folder.write("audit.js", script);
    let answer = Output::of(project.command("node").args([&script, &file, ignore])).json();
    assert_eq!(answer["coverage"]["ignored"], 1);
    let cli = headcount(&["check", "-f", &file, "--ignore", ignore, "-o", "json"]);
    assert_eq!(answer, cli.json());
}

#[test]
fn a_consumer_passes_tsc_strict_and_its_mistakes_do_not() {
    let project = NpmProject::with(&["web/test/consumer.ts"]);
    for resolution in [["nodenext", "nodenext"], ["esnext", "bundler"]] {
        let flags = [
            "--module",
            resolution[0],
            "--moduleResolution",
            resolution[1],
        ];
        project.run_tool(
            "tsc",
            &[&["--strict", "--noEmit", "consumer.ts"], &flags[..]].concat(),
        );
    }
}

#[test]
fn no_type_is_any() {
    let files = ["package/types", "package/generated"]
        .into_iter()
        .flat_map(|folder| fs::read_dir(dist(folder)).unwrap());
    let paths = files
        .map(|file| file.unwrap().path())
        .filter(|path| path.extension().unwrap() == "ts");
    let text: String = paths
        .map(|path| fs::read_to_string(path).unwrap())
        .collect();
    assert!(text.contains("class Engine") && text.contains("type ServiceItem"));
    for line in text
        .lines()
        .filter(|line| !line.trim_start().starts_with(['*', '/']))
    {
        // The even parts lie outside string literals.
        let mut words = line
            .split('"')
            .step_by(2)
            .flat_map(|code| code.split(|c: char| !c.is_alphanumeric()));
        assert!(!words.any(|word| word == "any"), "{line}");
    }
}

#[test]
fn the_node_example_follows_a_real_cluster_through_kubectl_proxy_and_its_restart() {
    let plane = ControlPlane::start();
    let project = NpmProject::with(&["examples/count.mjs"]);
    let shop = plane.namespace("shop");
    let port = free_port().to_string();
    let url = format!("http://127.0.0.1:{port}");
    let start_proxy = || {
        let mut proxy = Process::spawn(project.command("kubectl").args([
            "proxy",
            "--port",
            &port,
            "--kubeconfig",
            &plane.kubeconfig(),
        ]));
        proxy.wait_until(|| answers(http().get(format!("{url}/version"))));
        proxy
    };
    shop.service_with_backends("web", 2);
    let mut proxy = start_proxy();
    let node = Process::spawn(project.command("node").args(["count.mjs", &url]));
    let prefix = format!("{}/web: ", shop.name());
    let expect = |counts: &[&str]| {
        eventually(&format!("the counts {counts:?}"), || {
            node.stdout()
                .lines()
                .filter_map(|line| line.strip_prefix(&prefix))
                .eq(counts.iter().copied())
        })
    };
    expect(&["2"]);
    shop.set_backends("web", 5);
    expect(&["2", "5"]);

    proxy.kill();
    shop.set_backends("web", 1);
    let _proxy = start_proxy();
    expect(&["2", "5", "1"]);
    shop.delete("Service", "web");
    expect(&["2", "5", "1", "gone"]);
}
