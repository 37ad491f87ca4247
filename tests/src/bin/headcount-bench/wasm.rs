//! `cargo xtask bench wasm`: what the WebAssembly builds cost, on a JSON dump from a real API
//! server.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::process::Command;

use headcount_tests::{Folder, Output, Reply, dist, headcount_command, tool, workspace};
use reqwest::Method;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::ROUNDS;
use crate::cluster::{Cluster, LISTS};
use crate::sample::{Sample, Until};

pub fn run(arguments: &[String]) {
    let folder = Folder::default();
    let dump = folder.path("dump.json");
    let empty = folder.write("empty.json", r#"{"kind": "List", "items": []}"#);
    let cluster = Cluster::generate(arguments);
    let subject = cluster.to_string();
    let objects = write_dump(&cluster, &dump);
    // The servers have stopped by the time that anything is measured.
    drop(cluster);
    let mib = fs::metadata(&dump).expect("the dump").len() >> 20;
    println!("{subject}: {mib} MiB of JSON. Medians of {ROUNDS}.\n");

    let [parse, engine] = medians(["parse", "engine"], |reader| {
        in_node(&dump, reader, objects)
    });
    println!("| In Node | Seconds | MiB |\n|---|--:|--:|");
    println!(
        "| `JSON.parse` | {:.2} | {:.1} |",
        parse.seconds, parse.peak_mib
    );
    println!(
        "| `Engine.create`, `load` and a first query | {:.2} | {:.1} |",
        engine.seconds, engine.peak_mib
    );
    println!(
        "| Ratio | {:.2} | {:.2} |\n",
        engine.seconds / parse.seconds,
        engine.peak_mib / parse.peak_mib
    );

    let module = dist("headcount.wasm");
    let cache = folder.path("cache");
    let kept = Run::Cached(&module, &cache);
    services(&empty, kept);
    let runs = [
        (&empty, Run::Native),
        (&dump, Run::Native),
        (&empty, Run::First(&module)),
        (&empty, kept),
        (&dump, kept),
    ];
    let [native_start, native, first_start, wasm_start, wasm] =
        medians(runs, |(file, run)| services(file, run));
    let ingest = [
        native.seconds - native_start.seconds,
        wasm.seconds - wasm_start.seconds,
    ];
    println!(
        "| `headcount services -f` | Seconds to start | Seconds to ingest | Peak MiB |\n|---|--:|--:|--:|"
    );
    println!(
        "| Native | {:.2} | {:.2} | {:.1} |",
        native_start.seconds, ingest[0], native.peak_mib
    );
    println!(
        "| `--wasm-module`, first start | {:.2} | | {:.1} |",
        first_start.seconds, first_start.peak_mib
    );
    println!(
        "| `--wasm-module`, second start | {:.2} | {:.2} | {:.1} |",
        wasm_start.seconds, ingest[1], wasm.peak_mib
    );
    println!("| Ratio | | {:.2} | |\n", ingest[1] / ingest[0]);

    let gzip = Command::new("gzip")
        .args(["-9nc", &dist("package/generated/headcount.wasm")])
        .output();
    println!(
        "The npm package's module is {} KiB after `gzip -9`.",
        gzip.expect("gzip starts").stdout.len() >> 10
    );
}

/// The cases take turns, so that a slow spell of the machine falls on all of them.
fn medians<T: Copy, const N: usize>(cases: [T; N], measure: impl Fn(T) -> Sample) -> [Sample; N] {
    let rounds = [(); ROUNDS].map(|()| cases.map(&measure));
    std::array::from_fn(|case| Sample::median(&rounds.map(|round| round[case])))
}

/// Joins the lists as `kubectl get -o json` does, without its indentation, and returns how many
/// objects there are.
fn write_dump(cluster: &Cluster, path: &str) -> u64 {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct List<'a> {
        api_version: &'a str,
        kind: &'a str,
        #[serde(borrow)]
        items: Vec<&'a RawValue>,
    }
    let mut file = BufWriter::new(File::create(path).expect("a writable folder"));
    let mut objects = 0;
    for list in LISTS {
        let request = cluster
            .plane
            .api()
            .request(Method::GET, &format!("{list}?resourceVersion=0"));
        let body = Reply::to(request)
            .expect("the API server answers")
            .success()
            .body;
        let List {
            api_version,
            kind,
            items,
        } = serde_json::from_str(&body).expect("a list");
        for item in items {
            let before = if objects == 0 {
                r#"{"apiVersion":"v1","items":["#
            } else {
                ","
            };
            let kind = kind.trim_end_matches("List");
            let fields = &item.get()[1..];
            write!(
                file,
                r#"{before}{{"apiVersion":"{api_version}","kind":"{kind}",{fields}"#
            )
            .expect("disk space");
            objects += 1;
        }
    }
    write!(file, r#"],"kind":"List"}}"#).expect("disk space");
    file.flush().expect("disk space");
    objects
}

fn in_node(dump: &str, reader: &str, objects: u64) -> Sample {
    let mut node = tool("node");
    node.arg("--expose-gc")
        .arg(workspace().join("tests/tools/ingest.mjs"));
    let report = Output::of(node.args([&dist("package/src/node.js"), dump, reader]))
        .success()
        .json();
    assert_eq!(report["objects"], objects, "{reader}");
    let figure = |name: &str| report[name].as_f64().expect("a number");
    Sample {
        seconds: figure("seconds"),
        cpu_seconds: f64::NAN,
        peak_mib: figure("mib"),
    }
}

#[derive(Clone, Copy)]
enum Run<'a> {
    Native,
    /// A module, with an empty cache.
    First(&'a str),
    /// A module, and a cache folder that is kept.
    Cached(&'a str, &'a str),
}

fn services(file: &str, run: Run) -> Sample {
    let empty = Folder::default();
    let mut command = headcount_command(&["services", "-f", file]);
    let sandbox = match run {
        Run::Native => None,
        Run::First(module) => Some((module, empty.path(""))),
        Run::Cached(module, cache) => Some((module, cache.to_owned())),
    };
    if let Some((module, cache)) = sandbox {
        command
            .args(["--wasm-module", module])
            .env("XDG_CACHE_HOME", cache);
    }
    let (sample, mut process) = Sample::measure(&mut command, Until::Exit);
    assert!(process.wait().success(), "{}", process.stderr());
    sample
}
