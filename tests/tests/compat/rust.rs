//! `examples/released.rs` holds our crates to their API. This shows on a small crate what such a
//! program notices.

use std::fs;
use std::process::Command;

use headcount_tests::{Folder, Output, release};

use crate::input;

/// Compiles the sample's program against the sample, after these replacements in it.
fn compile_after(edits: &[(&str, &str)]) -> Output {
    let folder = Folder::default();
    let mut source = fs::read_to_string(input("sample.rs")).unwrap();
    for (from, to) in edits {
        assert!(source.contains(from), "the sample has no {from:?}");
        source = source.replace(from, to);
    }
    let rustc = |arguments: &[&str]| {
        let mut rustc = Command::new("rustc");
        rustc.args([
            "--edition=2024",
            "--crate-type=lib",
            "--emit=metadata",
            "--cap-lints=allow",
        ]);
        Output::of(rustc.args(["--out-dir", &folder.path("")]).args(arguments))
    };
    rustc(&[&folder.write("sample.rs", source)]).success();
    let library = format!("sample={}", folder.path("libsample.rmeta"));
    rustc(&[
        "--crate-name=program",
        "--extern",
        &library,
        &release::path("released/sample.txt"),
    ])
}

#[test]
fn additions_and_moves_pass() {
    let edits = [
        ("first", "second"),
        ("pub name: String,", "pub name: String, pub size: u8,"),
        ("Lost,", "Lost, Late,"),
        ("-> u8;", "-> u8; fn close(&self) {}"),
        (
            "pub fn open(_name: &str) {}",
            "pub mod files { pub fn open(_: &str) {} } pub use files::open;",
        ),
    ];
    compile_after(&edits).success();
}

#[test]
fn a_break_fails_and_is_named() {
    for (from, to, named) in [
        ("pub fn open", "fn open", "open"),
        (
            "pub use first::Point;",
            "pub mod moved { pub use crate::first::Point; }",
            "Point",
        ),
        ("_name: &str", "_name: String", "open"),
        (
            "by: u32) -> u32 {\n            self.x + by",
            "by: u32) -> u64 { 0",
            "shift",
        ),
        ("pub name: String", "pub name: Box<String>", "name"),
        ("pub name: String", "pub title: String", "name"),
        ("pub x: u32,", "pub x: u32, pub y: u32,", "`y`"),
        ("Left,", "Left, Middle,", "Middle"),
        ("Right(u8)", "Right(u16)", "Right"),
        ("Lost,", "Gone,", "Lost"),
        ("pub enum Side", "#[non_exhaustive] pub enum Side", "Side"),
        ("-> u8;", "-> u8; fn close(&self);", "close"),
        ("#[derive(Clone)]", "", "Clone"),
        (
            "pub name: String,",
            "pub name: String, shared: std::rc::Rc<u8>,",
            "Settings",
        ),
    ] {
        compile_after(&[(from, to)]).failure(1, &[named]);
    }
}
