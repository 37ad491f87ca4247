//! `cargo xtask bench`: the release daemon beside its peers, on a real control plane.

use std::env;
use std::fs::{self, File};
use std::path::PathBuf;

use crate::shell::{Run, cargo, command, root, target};
use crate::tools::Tools;
use crate::{Result, dist};

pub fn run(arguments: &[String]) -> Result {
    if arguments.first().is_some_and(|name| name == "navigation") {
        return cargo("bench --locked --package headcount-core --bench navigation --")
            .args(&arguments[1..])
            .run();
    }
    let tools = Tools::install()?;
    if arguments.first().is_some_and(|name| name == "events") {
        return events(&tools, &arguments[1..]);
    }
    if arguments
        .first()
        .is_some_and(|name| name == "wasm" || name == "helm")
    {
        dist::build(&tools)?;
    }
    if arguments.first().is_none_or(|first| first.starts_with('-')) {
        add_peers(&tools, arguments)?;
    }
    with_release_binary("headcount-bench", arguments)
}

/// Installs and compiles what this run of the first sync needs, and no more.
fn add_peers(tools: &Tools, arguments: &[String]) -> Result {
    let words = Vec::from_iter(arguments.iter().flat_map(|word| word.splitn(2, '=')));
    let value = |flag| Some(words.windows(2).rfind(|pair| pair[0] == flag)?[1]);
    let chosen = |peer| {
        !words.contains(&"--no-peers") && value("--peers").is_none_or(|list| list.contains(peer))
    };
    if value("--etcd") == Some("3.5") {
        Tools::add_etcd_3_5()?;
    }
    if chosen("client-go") {
        tools.add_informers()?;
    }
    if chosen("kube-rs") {
        tools.add_reflectors()?;
    }
    Ok(())
}

/// Pod events through the decoder and the engine, with no server.
fn events(tools: &Tools, arguments: &[String]) -> Result {
    cargo("build --release --locked --package headcount-api --example pod_events").run()?;
    // From a file, so that the generator does not compete for the cores.
    let recorded = target().join("pod-events.pb");
    tools
        .command("python", "tests/tools/events.py")
        .args(arguments)
        .stdout(File::create(&recorded)?)
        // `run` would send the output to the terminal instead.
        .read()?;
    let measured = command(target().join("release/examples/pod_events"))
        .stdin(File::open(&recorded)?)
        .run();
    fs::remove_file(recorded)?;
    measured
}

/// `HEADCOUNT_BIN`, or else a release build.
pub fn release_binary() -> Result<PathBuf> {
    if let Some(binary) = env::var_os("HEADCOUNT_BIN").filter(|path| !path.is_empty()) {
        return Ok(root().join(binary));
    }
    cargo("build --release --locked --package headcount").run()?;
    Ok(target().join("release/headcount"))
}

/// Runs a program of the test harness against a release build, or against `HEADCOUNT_BIN`.
pub fn with_release_binary(program: &str, arguments: &[String]) -> Result {
    let binary = release_binary()?;
    cargo("build --workspace --locked --bin")
        .arg(program)
        .run()?;
    command(target().join("debug").join(program))
        .env("HEADCOUNT_BIN", binary)
        .args(arguments)
        .run()
}
