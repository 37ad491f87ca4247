//! Each line is a JSONPath template, and a path of a column. One that is taken can be written, and
//! lets no control character of the cluster's through.
#![no_main]

#[path = "../../../host/src/cli/output/jsonpath.rs"]
mod jsonpath;

use serde_json::json;

use self::jsonpath::{Path, Template};

/// Ranges within ranges multiply, so a long template may rightly take any time.
const LONGEST: usize = 100;
const ESCAPE: u8 = 0x1b;

fn check(text: &str) {
    let item = json!({"name": "a\u{1b}[2J", "labels": {"a.b/c": "d"}, "ports": [{"port": 80}]});
    let answer = json!({"items": [item, {"name": "b", "ready": 1.5, "hold": null}]});
    if let Ok(path) = text.parse::<Path>() {
        path.find(&answer);
    }
    if let Ok(template) = text.parse::<Template>() {
        let mut written = Vec::new();
        template.write(&mut written, &answer, &answer).unwrap();
        let may_spell_one = text.contains(['\\', char::from(ESCAPE)]);
        assert!(may_spell_one || !written.contains(&ESCAPE));
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let lines = text.lines().filter(|line| line.len() <= LONGEST);
    lines.for_each(check);
});
