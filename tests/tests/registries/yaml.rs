//! The values in etcd, as PyYAML reads them.

use std::process::Command;

use headcount_core::publish::Outcome;
use headcount_tests::{Etcd, Output, tool_path};
use serde_json::json;

use super::adapter::{Adapter, options, put, with_metadata};

const MISREAD: &str = "
import json, sys, yaml
for text, record in json.load(sys.stdin):
    try:
        if yaml.safe_load(record)['metadata'].get(text) != text:
            print(repr(text))
    except Exception:
        print(repr(text))
";

#[test]
fn pyyaml_reads_every_key_and_value_as_the_text_that_it_was() {
    let starts = [
        "",
        "-",
        "+",
        "0",
        "0x",
        "0b",
        "1.0e+",
        "1:",
        "2024-13-",
        "0000-00-00 ",
        "? ",
        "<",
    ];
    let ends = [
        "",
        "=",
        "<",
        "_",
        "._",
        ".",
        "1",
        "45",
        "999",
        "1:2:03",
        "1:02:03 -5",
        "~",
        "No",
        ".inf",
        "!",
        "\na",
    ];
    let mut texts: Vec<_> = starts
        .iter()
        .flat_map(|start| ends.map(|end| format!("{start}{end}")))
        .collect();
    texts.push("9".repeat(400));

    let etcd = Etcd::start();
    let write = |(number, text): (usize, &String)| {
        with_metadata(put(&format!("s{number}"), 1, 0), text, text)
    };
    let writes: Vec<_> = texts.iter().enumerate().map(write).collect();
    assert_eq!(
        Adapter::open(&etcd.registry(), &options()).write(&writes),
        vec![Outcome::Written; texts.len()]
    );
    let records = etcd.list("");
    let record =
        |number| &records[&format!("/service-registry/namespaces/shop/services/s{number}")];
    let cases: Vec<_> = texts
        .iter()
        .enumerate()
        .map(|(number, text)| (text, record(number)))
        .collect();
    // moto depends on PyYAML, so the Python that it is installed in has it.
    let mut python =
        Command::new(tool_path("moto_server").with_file_name("../tools/moto/bin/python"));
    let misread = Output::with_input(python.args(["-I", "-c", MISREAD]), json!(cases).to_string())
        .success()
        .stdout;
    assert_eq!(misread, "");
}
