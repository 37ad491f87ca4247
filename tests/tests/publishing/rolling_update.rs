//! What a rolling update of 100 pods costs a registry. `examples/record_rollouts.rs` made the
//! recording.

use headcount_tests::{Folder, Output, corpus, headcount, tool};
use serde_json::Value;

/// The values that each of the two Services publishes after its first.
fn writes(recording: &str, flags: &[&str]) -> [Vec<Value>; 2] {
    let lines = headcount(&[&["replay", recording], flags].concat())
        .success()
        .stdout;
    let changes: Vec<Value> = lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    ["quick", "slow"].map(|name| {
        changes
            .iter()
            .filter(|change| change["name"] == name)
            .skip(1)
            .map(|c| c["published"].clone())
            .collect()
    })
}

#[test]
fn a_rolling_update_takes_at_most_a_tenth_of_the_writes_of_publishing_every_change() {
    let folder = Folder::default();
    let recording = folder.path("rollouts.jsonl");
    let unpack = "import lzma, shutil, sys; shutil.copyfileobj(lzma.open(sys.argv[1]), open(sys.argv[2], 'wb'))";
    Output::of(tool("python").args(["-c", unpack, &corpus("rollouts.jsonl.xz"), &recording]))
        .success();

    let every_change = writes(&recording, &["--window", "0", "--min-interval", "0"]);
    let steadied = writes(&recording, &[]);
    for (steadied, every_change) in steadied.iter().zip(&every_change) {
        assert!(
            steadied.len() * 10 <= every_change.len(),
            "{} of {}",
            steadied.len(),
            every_change.len()
        );
        assert_eq!(steadied.last(), Some(&100.into()));
    }
    // The table in docs/deployment.md.
    let longer_window = writes(&recording, &["--window", "2m"]);
    let table =
        [every_change, steadied, longer_window].map(|services| services.map(|values| values.len()));
    assert_eq!(table, [[123, 144], [2, 14], [0, 0]]);
}
