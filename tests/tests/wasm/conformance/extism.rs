//! The Extism module, through the Python and JavaScript SDKs, neither of which is given WASI.

use std::fs;
use std::os::unix::fs::symlink;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use headcount_tests::modules::counts_of;
use headcount_tests::{Folder, Output, corpus, dist, tool, workspace};

use super::script::Step;
use super::{SUITE, lines};

const MODULE: &str = "headcount-extism.wasm";

/// Each player reads lines of a function and its input, and prints each output.
const PYTHON: &str = r#"
import base64, extism, sys
plugin = extism.Plugin({"wasm": [{"path": sys.argv[1]}]}, wasi=False)
for line in sys.stdin:
    function, data = line.split(" ")
    sys.stdout.buffer.write(plugin.call(function, base64.b64decode(data)) + b"\n")
"#;

const JAVASCRIPT: &str = r#"
import { createInterface } from "node:readline";
import createPlugin from "@extism/extism";
const plugin = await createPlugin({ wasm: [{ path: process.argv[2] }] }, { useWasi: false });
for await (const line of createInterface({ input: process.stdin })) {
  const [name, data] = line.split(" ");
  console.log((await plugin.call(name, new Uint8Array(Buffer.from(data, "base64")))).text());
}
"#;

/// Runs a script on the module, beside its SDK.
fn run(name: &str, script: impl AsRef<[u8]>, arguments: &[&str], input: &str) -> String {
    let folder = Folder::default();
    symlink(
        workspace().join("web/node_modules"),
        folder.path("node_modules"),
    )
    .unwrap();
    let mut host = tool(if name.ends_with(".py") {
        "extism-python"
    } else {
        "node"
    });
    host.args([folder.write(name, script), dist(MODULE)])
        .args(arguments);
    Output::with_input(&mut host, input).success().stdout
}

fn line(function: &str, input: impl AsRef<[u8]>) -> String {
    format!("headcount_{function} {}\n", STANDARD.encode(input))
}

fn play(name: &str, player: &str) {
    let mistakes = [
        line("feed", [0; 11]),
        line("call", ""),
        line("call", [0xff]),
    ];
    let mut input = line("abi_version", "") + &mistakes.concat();
    input.extend(SUITE.steps.iter().map(|(step, _)| match step {
        Step::Call(request) => line("call", request.to_string()),
        Step::Feed { now, stream, bytes } => line(
            "feed",
            [&now.to_le_bytes()[..], &stream.to_le_bytes(), bytes].concat(),
        ),
    }));
    let output = run(name, player, &[], &input);
    let mut answers = lines(&output);
    assert_eq!(answers.next().unwrap(), headcount_api::ABI_VERSION);
    for answer in answers.by_ref().take(mistakes.len()) {
        assert_eq!(answer["error"]["code"], "bad-request", "{answer}");
    }
    SUITE.assert_answered(answers);
}

#[test]
fn the_python_sdk_answers_as_native_code_does() {
    play("play.py", PYTHON);
}

#[test]
fn the_javascript_sdk_answers_as_native_code_does() {
    play("play.mjs", JAVASCRIPT);
}

#[test]
fn both_examples_count_a_dump() {
    for name in ["extism_host.py", "extism-host.mjs"] {
        let script = fs::read(workspace().join("examples").join(name)).unwrap();
        assert_eq!(
            run(name, script, &[&corpus("faults.json")], ""),
            counts_of("faults")
        );
    }
}
