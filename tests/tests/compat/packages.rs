//! The npm package's types, and the interface of the plugin module.

use std::fs;

use headcount_tests::{Folder, Output, release, target, tool, workspace};
use serde_json::Value;

use crate::json::describe_value;
use crate::{Break, Facts, Texts, assert_kept, input};

fn describe_package(files: &Texts) -> Facts {
    let package = Folder::default();
    for (name, text) in files {
        package.write(name, text);
    }
    let output =
        Output::of(tool("node").args([release::path("tools/typescript.mjs"), package.path("")]))
            .success();
    output.stdout.lines().map(str::to_owned).collect()
}

#[test]
fn the_types_of_the_npm_package_are_kept() {
    let web = workspace().join("web");
    let mut names = ["package.json", "index.d.ts", "generated/api.d.ts"]
        .map(str::to_owned)
        .to_vec();
    for file in fs::read_dir(web.join("types")).expect("the types that `cargo xtask compat` writes")
    {
        names.push(format!("types/{}", file.unwrap().file_name().display()));
    }
    let files = names
        .into_iter()
        .map(|name| (name.clone(), fs::read_to_string(web.join(name)).unwrap()))
        .collect();
    let breaks = [
        Break {
            from: "parseSelector(",
            to: "parse(",
            loses: "Engine.parseSelector() needs 1 arguments",
        },
        Break {
            from: "podNamespace?",
            to: "podsIn?",
            loses: "Finding.podNamespace?: string",
        },
        Break {
            from: "skipped: number",
            to: "skipped: number | null",
            loses: "Loaded.skipped: number",
        },
        Break {
            from: "\"pod-no-ip\"",
            to: "\"no-ip\"",
            loses: "Code may be \"pod-no-ip\"",
        },
        Break {
            from: "text: string",
            to: "text: string, size: number",
            loses: "Operations.load.input requires only {text}",
        },
    ];
    assert_kept("npm.txt", &files, describe_package, &breaks);
}

fn describe_module(texts: &Texts) -> Facts {
    let offered: Value = serde_json::from_str(&texts[0].1).unwrap();
    let mut facts: Facts = serde_json::from_value(offered["signatures"].clone()).unwrap();
    for pair in offered["answers"].as_array().unwrap() {
        describe_value(
            &format!("{}: $", pair[0].as_str().unwrap()),
            &pair[1],
            &mut facts,
        );
    }
    facts
}

#[test]
fn the_plugin_interface_is_kept() {
    let module = target().join("compat.wasm");
    assert!(
        module.is_file(),
        "{} is missing: run `cargo xtask compat`",
        module.display()
    );
    let mut host = tool("python");
    host.env("PYTHONPATH", workspace().join("examples"))
        .arg(release::path("tools/plugin.py"));
    let offered = Output::of(host.arg(module).arg(input("cluster.yaml")))
        .success()
        .stdout;
    let breaks = [
        Break {
            from: "headcount_free",
            to: "headcount_drop",
            loses: "headcount_free(i32, i32) -> ()",
        },
        Break {
            from: "feed(i64",
            to: "feed(f64",
            loses: "headcount_feed(i64, i32, i32, i32) -> (i64)",
        },
        Break {
            from: "\"next\"",
            to: "\"wake\"",
            loses: "poll: $.next is there",
        },
        Break {
            from: "\"pulse\"",
            to: "\"generation\"",
            loses: "poll: $.pulse is a number",
        },
    ];
    assert_kept(
        "plugin.txt",
        &vec![("module".to_owned(), offered)],
        describe_module,
        &breaks,
    );
}
