//! Measures the first sync of a large cluster on a real control plane, for Headcount and its peers
//! in one run.
//!
//! `cargo xtask bench` starts this. The arguments describe the cluster and go to
//! `tests/tools/populate.py`.

mod chart;
mod cluster;
mod consul;
mod discovery;
mod first_sync;
mod fleet;
mod growth;
mod helm;
mod idle;
mod impact;
mod load;
mod page;
mod readers;
mod sample;
mod wasm;
mod why;

const ROUNDS: usize = 3;

fn main() {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    match arguments.first().map(String::as_str) {
        Some("consul") => consul::run(),
        Some("dns") => discovery::dns(&arguments[1..]),
        Some("targets") => discovery::targets(&arguments[1..]),
        Some("fleet") => fleet::run(&arguments[1..]),
        Some("growth") => growth::run(&arguments[1..]),
        Some("helm") => helm::run(),
        Some("idle") => idle::run(),
        Some("impact") => impact::run(),
        Some("page") => page::run(&arguments[1..]),
        Some("readers") => readers::run(&arguments[1..]),
        Some("wasm") => wasm::run(&arguments[1..]),
        Some("why") => why::run(&arguments[1..]),
        _ => first_sync::run(&arguments),
    }
}
