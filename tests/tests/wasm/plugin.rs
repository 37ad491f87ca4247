//! The plugin module under wasmtime: bad input, limits, and hosts in two languages.

use std::fs;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use headcount_api::{ErrorCode, REQUEST_LIMIT};
use headcount_embed::{Error, Instance, Limits, LoadError, Module, Stop, Time, ops};
use headcount_tests::modules::{assemble, counts_of, impostor, shared_cache};
use headcount_tests::{Folder, Output, corpus, dist, target, tool, workspace};
use serde_json::{Value, json};

static MODULE: LazyLock<Module> = LazyLock::new(|| {
    Module::cached(&fs::read(dist("headcount.wasm")).unwrap(), shared_cache()).unwrap()
});

fn compile(path: &str) -> Result<Module, LoadError> {
    Module::new(&fs::read(path).unwrap())
}

fn limits(mib: usize, deadline: Duration) -> Limits {
    let mut limits = Limits::default();
    (limits.memory, limits.deadline) = (mib << 20, deadline);
    limits
}

fn loaded(mib: usize) -> Instance {
    let mut instance = MODULE
        .instantiate(limits(mib, Duration::from_secs(600)))
        .unwrap();
    instance
        .call(ops::Load {
            text: fs::read_to_string(corpus("faults.json")).unwrap(),
            name: None,
        })
        .unwrap();
    instance
}

fn ask(instance: &mut Instance, request: impl AsRef<[u8]>) -> Value {
    serde_json::from_slice(&instance.call_json(request.as_ref()).unwrap()).unwrap()
}

fn state(instance: &mut Instance) -> [Value; 3] {
    ["services", "pods", "status"].map(|op| ask(instance, json!({"op": op}).to_string()))
}

#[test]
fn a_bad_request_gets_an_error_and_changes_nothing() {
    let mut instance = loaded(2048);
    let before = state(&mut instance);
    let load = |text: String| json!({"op": "load", "text": text}).to_string().into_bytes();
    let service = "apiVersion: v1\nkind: Service\nmetadata: {name: new}\n---\n";
    let aliases: String = (1..30)
        .map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1))
        .collect();
    let requests = [
        Vec::new(),
        b"\xff\xfe".to_vec(),
        br#"{"op": "services""#.to_vec(),
        br#"{"op": "nonsense"}"#.to_vec(),
        br#"{"op": "services", "limit": 1e99}"#.to_vec(),
        br#"{"op": "configure", "serviceSelector": "("}"#.to_vec(),
        br#"{"op": "finish", "stream": 99}"#.to_vec(),
        format!(r#"{{"op": "apply", "object": {}"#, "[".repeat(100_000)).into_bytes(),
        format!(
            r#"{{"op": "apply", "object": [{}0]}}"#,
            "0,".repeat(8_000_000)
        )
        .into_bytes(),
        format!(
            r#"{{"op": "apply", "object": [{}0]}}"#,
            "0,".repeat(50_000_000)
        )
        .into_bytes(),
        load(format!("{service}a: [")),
        load(format!("{service}a: {}", "[".repeat(100_000))),
        load(format!("{service}{}", "- ".repeat(100_000))),
        load(format!(
            "{service}kind: List\na0: &a0 [{{}}]\n{aliases}items: *a29"
        )),
        load(r#"{"items": ["#.repeat(100_000)),
        vec![0; REQUEST_LIMIT + 1],
    ];
    for request in requests {
        let shown = String::from_utf8_lossy(&request[..request.len().min(60)]).into_owned();
        let answer = ask(&mut instance, request);
        assert!(
            answer["error"]["code"].is_string() && answer["error"]["message"].is_string(),
            "{shown}: {answer}"
        );
        assert!(state(&mut instance) == before, "{shown}");
    }
}

#[test]
fn a_load_may_be_larger_than_other_requests() {
    let text = format!(
        "{}{}",
        " ".repeat(20 << 20),
        r#"{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}}"#
    );
    assert_eq!(
        ask(
            &mut loaded(2048),
            json!({"op": "load", "text": text}).to_string()
        )["ok"]["objects"],
        1
    );
    // The typed call feeds chunks, so it needs less memory than the text has.
    assert_eq!(
        loaded(16)
            .call(ops::Load { text, name: None })
            .unwrap()
            .objects,
        1
    );
}

#[test]
fn memory_is_flat_over_100_000_calls() {
    let mut instance = loaded(2048);
    let mut calls = |rounds: std::ops::Range<u32>| {
        for round in rounds {
            let pod = format!(
                r#"{{"apiVersion":"v1","kind":"Pod","metadata":{{"name":"p{round}","labels":{{"n":"{round}"}}}}}}"#
            );
            for (request, outcome) in [
                (format!(r#"{{"op":"apply","object":{pod}}}"#), "{\"ok"),
                (format!(r#"{{"op":"pod","name":"p{round}"}}"#), "{\"ok"),
                (
                    format!(r#"{{"op":"apply","type":"DELETED","object":{pod}}}"#),
                    "{\"ok",
                ),
                (r#"{"op":"load","text":"a: ["}"#.to_owned(), "{\"error"),
            ] {
                assert!(
                    instance
                        .call_json(request.as_bytes())
                        .unwrap()
                        .starts_with(outcome.as_bytes()),
                    "{request}"
                );
            }
        }
        instance.memory_size()
    };
    assert_eq!(calls(0..1_000), calls(1_000..26_000));
}

#[test]
fn the_memory_limit_refuses_a_request_or_stops_the_instance_and_a_fresh_one_works() {
    let mut instance = loaded(8);
    let Err(Error::Refused(error)) = instance.call(ops::Ip {
        address: "x".repeat(10 << 20),
    }) else {
        panic!()
    };
    assert_eq!(
        (error.code, error.message.contains("no room")),
        (ErrorCode::BadRequest, true)
    );

    let stream = instance.call(ops::Open::default()).unwrap();
    let stopped = Error::Stopped(Stop::Memory(8 << 20));
    assert_eq!(
        instance.feed(Time(0), stream, "- a\n".repeat(5 << 20).as_bytes()),
        Err(stopped.clone())
    );
    assert_eq!(instance.call(ops::Status {}), Err(stopped));
    assert_eq!(
        loaded(8)
            .call(ops::Services::default())
            .unwrap()
            .items
            .len(),
        35
    );
}

#[test]
fn a_module_that_loops_traps_or_lies_is_stopped() {
    let folder = Folder::default();
    let deadline = Duration::from_secs(2);
    let stop = |body| {
        let mut instance = compile(&impostor(&folder, 1, body))
            .unwrap()
            .instantiate(limits(8, deadline))
            .unwrap();
        let Err(Error::Stopped(stop)) = instance.call(ops::Status {}) else {
            panic!("{body} was not stopped")
        };
        stop
    };
    assert_eq!(stop("(loop $again (br $again))"), Stop::Deadline(deadline));
    assert!(matches!(stop("(unreachable)"), Stop::Trap(_)));
    assert!(matches!(stop("(i64.const -1)"), Stop::Garbled(_)));
    assert!(matches!(stop("(i64.const 4)"), Stop::Garbled(_)));

    let looping_start = assemble(
        &folder,
        "(func $start (loop $again (br $again))) (start $start)",
    );
    let started = compile(&looping_start)
        .unwrap()
        .instantiate(limits(8, deadline));
    assert_eq!(
        started.err(),
        Some(LoadError::Stopped(Stop::Deadline(deadline)))
    );
}

#[test]
fn a_wrong_pointer_gets_an_error_and_a_second_free_does_no_harm() {
    let script = r#"
import sys
from host import Headcount
headcount = Headcount(sys.argv[1])
def run(name, *arguments): return headcount.exports["headcount_" + name](headcount.store, *arguments)
buffer = run("alloc", 4)
for pointer, length in [(buffer, 5), (buffer + 1, 1), (-1, -1), (run("alloc", -1), -1)]:
    packed = run("call", pointer, length)
    print(headcount.exports["memory"].read(headcount.store, packed >> 32, (packed >> 32) + 30).decode())
    run("free", packed >> 32, 0), run("free", packed >> 32, 0)
print(headcount.call(op="services")["items"])"#;
    let mut python = tool("python");
    python.current_dir(workspace().join("examples")).args([
        "-B",
        "-c",
        script,
        &dist("headcount.wasm"),
    ]);
    assert_eq!(
        Output::of(&mut python).success().stdout,
        "{\"error\":{\"code\":\"bad-request\"\n".repeat(4) + "[]\n"
    );
}

#[test]
fn the_python_and_rust_examples_count_a_dump() {
    let mut python = tool("python");
    python.arg(workspace().join("examples/host.py"));
    let rust = target().join("debug/examples/host");
    assert!(
        rust.is_file(),
        "{} is missing: run `cargo build --workspace --example host`",
        rust.display()
    );
    for mut host in [python, Command::new(rust)] {
        let output =
            Output::of(host.args([dist("headcount.wasm"), corpus("faults.json")])).success();
        assert_eq!(output.stdout, counts_of("faults"));
    }
}
