//! Headcount's developer commands, run as `cargo xtask COMMAND`.
//!
//! This crate has no dependencies, so that the first command on a fresh machine starts at once.

mod bench;
mod compat;
mod dist;
mod image;
mod install;
mod lint;
mod package;
mod release;
mod shell;
mod simulate;
mod site;
mod soak;
mod test;
mod tools;
mod wasm;
mod web;

use std::process::ExitCode;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

struct Task {
    name: &'static str,
    about: &'static str,
    run: fn(&[String]) -> Result,
}

const TASKS: &[Task] = &[
    Task {
        name: "tools",
        about: "install the pinned servers and toolchains into the cache: [--lock]",
        run: tools::run,
    },
    Task {
        name: "test",
        about: "install the tools and run every test; arguments go to cargo test",
        run: test::run,
    },
    Task {
        name: "lint",
        about: "check formatting, lints, types and layers",
        run: lint::run,
    },
    Task {
        name: "compat",
        about: "check that what the last release offered and stored still works: [--record]",
        run: compat::run,
    },
    Task {
        name: "bench",
        about: "measure beside peers: [consul|dns|events|fleet|growth|helm|idle|impact|navigation|page|readers|targets|wasm|why] [--pods N]",
        run: bench::run,
    },
    Task {
        name: "dist",
        about: "build the modules, the Helm plugin and the npm package into target/dist: [--release]",
        run: dist::run,
    },
    Task {
        name: "simulate",
        about: "simulate faults: [--seeds N] [--first N] [--plant]",
        run: simulate::run,
    },
    Task {
        name: "image",
        about: "build the container image into target/headcount-image.tar",
        run: image::run,
    },
    Task {
        name: "soak",
        about: "kill and pause real servers and the daemon under churn: [--minutes N]",
        run: soak::run,
    },
    Task {
        name: "package",
        about: "check that the crates to publish are whole and build",
        run: package::run,
    },
    Task {
        name: "install",
        about: "install from the packaged crates and from git, and try both; arguments go to cargo install",
        run: install::run,
    },
];

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let Some(task) = TASKS
        .iter()
        .find(|task| arguments.first().is_some_and(|name| name == task.name))
    else {
        eprintln!("Usage: cargo xtask COMMAND\n");
        for task in TASKS {
            eprintln!("  {:<9}{}", task.name, task.about);
        }
        return ExitCode::from(2);
    };
    match (task.run)(&arguments[1..]) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
