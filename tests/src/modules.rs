//! WebAssembly modules that misbehave, and what the examples should print.

use std::path::PathBuf;

use serde_json::Value;

use crate::tool::home;
use crate::{Folder, Output, corpus, dist, tool};

/// The cache of compiled modules that the tests share with the binary that they start.
pub fn shared_cache() -> PathBuf {
    home().join(".cache/headcount")
}

/// Assembles the fields of a module, and returns its path.
pub fn assemble(folder: &Folder, fields: &str) -> String {
    let source = folder.write("module.wat", format!("(module {fields})"));
    let module = folder.path("module.wasm");
    Output::of(tool("wasm-as").args([&source, "-o", &module])).success();
    module
}

/// A module with the right exports, whose calls all run `body`.
pub fn impostor(folder: &Folder, version: i32, body: &str) -> String {
    let fields = format!(
        r#"(memory (export "memory") 1)
        (func (export "headcount_abi_version") (result i32) (i32.const {version}))
        (func (export "headcount_alloc") (param i32) (result i32) (i32.const 8))
        (func (export "headcount_free") (param i32 i32))
        (func (export "headcount_call") (param i32 i32) (result i64) {body})
        (func (export "headcount_feed") (param i64 i32 i32 i32) (result i64) {body})"#
    );
    assemble(folder, &fields)
}

/// The real module, except that it loops for ever when asked for the address `loop`, and traps for
/// `trap`.
pub fn sabotaged(folder: &Folder) -> String {
    let ends_with = |word: &str| {
        let tail = i64::from_le_bytes(
            format!(":\"{word}\"}}")
                .into_bytes()
                .try_into()
                .expect("eight bytes"),
        );
        format!(
            "(i64.eq (i64.const {tail}) (i64.load (i32.sub (i32.add (local.get 0) (local.get 1)) (i32.const 8))))"
        )
    };
    let steps = format!(
        "(loop $again (br_if $again {})) (if {} (then (unreachable)))",
        ends_with("loop"),
        ends_with("trap"),
    );
    wrapped(folder, &steps)
}

/// The real module, except that it does not know the request `probe`, as an earlier one does not.
pub fn without_probes(folder: &Folder) -> String {
    // The bytes that follow `{"op"`.
    let [known, unknown] = [*b":\"probe\"", *b":\"later\""].map(i64::from_le_bytes);
    let steps = format!(
        "(if (i64.eq (i64.const {known}) (i64.load offset=5 (local.get 0)))
            (then (i64.store offset=5 (local.get 0) (i64.const {unknown}))))"
    );
    wrapped(folder, &steps)
}

/// The real module, with steps before each call. Local 0 points to the request, and 1 is its length.
fn wrapped(folder: &Folder, steps: &str) -> String {
    let fields = format!(
        r#"(import "real" "memory" (memory 1))
        (import "real" "headcount_call" (func $call (param i32 i32) (result i64)))
        (func (export "headcount_call") (param i32 i32) (result i64)
            {steps}
            (call $call (local.get 0) (local.get 1)))"#,
    );
    let wrapper = assemble(folder, &fields);
    let merged = folder.path("wrapped.wasm");
    let mut merge = tool("wasm-merge");
    merge.args([
        &wrapper,
        "wrapper",
        &dist("headcount.wasm"),
        "real",
        "--rename-export-conflicts",
        "--all-features",
    ]);
    Output::of(merge.args(["--disable-gc", "-o", &merged])).success();
    merged
}

/// A line `NAMESPACE/NAME: N ready` for each Service of a dump in the corpus, from its expected
/// counts.
pub fn counts_of(dump: &str) -> String {
    let expected =
        std::fs::read(corpus(&format!("{dump}.expected.json"))).expect("a file of the corpus");
    let expected: std::collections::BTreeMap<String, Value> =
        serde_json::from_slice(&expected).expect("an object");
    expected
        .iter()
        .map(|(name, counts)| format!("{name}: {} ready\n", counts["ready"]))
        .collect()
}
