//! One suite gets equal answers natively, under wasmtime, in Node, in Chromium and through Extism.

mod extism;
mod scenarios;
mod script;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use headcount_api::{Request, answer_json};
use headcount_embed::{Error, Limits, Module, Time};
use headcount_tests::{NpmProject, Output, dist};
use serde_json::Value;

use self::script::{Step, Suite};

static SUITE: LazyLock<Suite> = LazyLock::new(|| scenarios::all(true));
static NPM_SUITE: LazyLock<Suite> = LazyLock::new(|| scenarios::all(false));

/// Each request that succeeded, with its answer.
fn successes(suite: &Suite) -> impl Iterator<Item = (&str, &Value, &Value)> {
    suite.steps.iter().filter_map(|(step, answer)| match step {
        Step::Call(request) => Some((request["op"].as_str()?, request, answer.get("ok")?)),
        Step::Feed { .. } => None,
    })
}

#[test]
fn the_suite_has_a_success_of_every_request() {
    let message = Request::from_json(br#"{"op": ""}"#).unwrap_err().message;
    let all: BTreeSet<_> = message.split('`').skip(3).step_by(2).collect();
    assert_eq!(
        successes(&SUITE)
            .map(|(op, ..)| op)
            .collect::<BTreeSet<_>>(),
        all
    );
}

#[test]
fn wasmtime_answers_as_native_code_does() {
    let module = Module::cached(
        &std::fs::read(dist("headcount.wasm")).unwrap(),
        headcount_tests::modules::shared_cache(),
    )
    .unwrap();
    let mut instance = module.instantiate(Limits::default()).unwrap();
    SUITE.assert_answered(SUITE.steps.iter().map(|(step, _)| {
        let answer = match step {
            Step::Call(request) => instance.call_json(request.to_string().as_bytes()).unwrap(),
            Step::Feed { now, stream, bytes } => {
                answer_json(instance.feed(Time(*now), *stream, bytes).map_err(
                    |error| match error {
                        Error::Refused(error) => error,
                        Error::Stopped(stop) => panic!("{stop}"),
                    },
                ))
            }
        };
        serde_json::from_slice(&answer).unwrap()
    }));
}

/// A project that has the package, the steps and what plays them.
fn player() -> NpmProject {
    let project = NpmProject::with(&["tests/tools/play.mjs"]);
    let steps = Value::from_iter(NPM_SUITE.steps.iter().map(|(step, _)| step.to_json()));
    project.folder.write(
        "steps.js",
        format!(
            "export default JSON.parse({});",
            Value::from(steps.to_string())
        ),
    );
    project
}

const PLAY: &str = r#"import { play } from "./play.mjs";
    import steps from "./steps.js";
    const answers = play(await Engine.create(), steps);"#;

fn lines(text: &str) -> impl Iterator<Item = Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap())
}

#[test]
fn node_answers_as_native_code_does() {
    let project = player();
    let script = format!(
        r#"import {{ Engine }} from "@headcount/core"; {PLAY} process.stdout.write(answers);"#
    );
    let output = Output::of(
        project
            .command("node")
            .arg(project.folder.write("main.js", script)),
    )
    .success();
    NPM_SUITE.assert_answered(lines(&output.stdout));
}

#[test]
fn chromium_answers_as_native_code_does() {
    let project = player();
    let page = format!(
        r#"<!doctype html><meta charset="utf-8"><pre hidden></pre><script type="module">
        import {{ Engine }} from "./node_modules/@headcount/core/src/index.js"; {PLAY}
        document.querySelector("pre").textContent = answers;
        </script>"#
    );
    project.folder.write("index.html", page);
    NPM_SUITE.assert_answered(lines(&project.browse("", None)));
}

#[test]
fn real_requests_and_answers_have_their_typescript_types() {
    let mut checks = vec![r#"import type { Answer, Input } from "@headcount/core";"#.to_owned()];
    let mut shapes = BTreeMap::new();
    for (op, request, answer) in successes(&NPM_SUITE) {
        // One example is enough for each set of field names.
        let names: BTreeSet<_> = format!("{request}{answer}")
            .split("\":")
            .filter_map(|text| Some(text.rsplit_once('"')?.1.to_owned()))
            .collect();
        let seen: &mut BTreeSet<String> = shapes.entry(op).or_default();
        if !names.is_subset(seen) {
            seen.extend(names);
            checks.push(format!(
                "({request}) satisfies {{ op: {op:?} }} & Input<{op:?}>;"
            ));
            checks.push(format!("({answer}) satisfies Answer<{op:?}>;"));
        }
    }
    let project = NpmProject::with(&[]);
    let file = project.folder.write("answers.ts", checks.join("\n"));
    project.run_tool(
        "tsc",
        &["--strict", "--noEmit", "--module", "nodenext", &file],
    );
}
