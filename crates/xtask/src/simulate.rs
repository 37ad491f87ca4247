//! `cargo xtask simulate`: the simulation with any number of seeds, or against bugs planted in a
//! copy of the sources.

mod bugs;

use std::fs;
use std::process::{Command, Stdio};

use self::bugs::BUGS;
use crate::Result;
use crate::shell::{Run, cargo, command, empty, root, target};

const TEST: &str = "test --locked --package headcount-api --test behaviour";
const FILTER: [&str; 3] = ["--", "simulation::every_seed", "--nocapture"];

pub fn run(arguments: &[String]) -> Result {
    let mut test = cargo(TEST);
    let mut plants = false;
    let mut arguments = arguments.iter();
    while let Some(flag) = arguments.next() {
        let variable = match flag.as_str() {
            "--seeds" => "HEADCOUNT_SEEDS",
            "--first" => "HEADCOUNT_FIRST_SEED",
            "--plant" => {
                plants = true;
                continue;
            }
            _ => {
                return Err(format!(
                    "unknown argument {flag:?}; use --seeds N, --first N or --plant"
                )
                .into());
            }
        };
        let number = arguments
            .next()
            .filter(|number| number.parse::<u32>().is_ok());
        test.env(
            variable,
            number.ok_or(format!("{flag} needs a whole number"))?,
        );
    }
    if plants {
        plant(test)
    } else {
        test.arg("--release").args(FILTER).run()
    }
}

/// Runs the simulation on a copy of the sources: once as they are, and then once with each bug.
fn plant(mut test: Command) -> Result {
    let copy = target().join("planted/sources");
    let build = target().join("planted/build");
    empty(&copy)?;
    let files = command("git")
        .args(["ls-files", "--cached", "--others", "--exclude-standard"])
        .read()?;
    for file in files.lines().filter(|file| root().join(file).is_file()) {
        fs::create_dir_all(copy.join(file).parent().expect("it lies in the copy"))?;
        fs::write(copy.join(file), fs::read(root().join(file))?)?;
    }
    // A build folder of its own, so that no other build can take a planted bug for fresh.
    test.current_dir(&copy)
        .env("CARGO_TARGET_DIR", &build)
        .env("CARGO_BUILD_BUILD_DIR", &build)
        .args(FILTER)
        .run()?;
    let mut missed = 0;
    for bug in BUGS {
        let path = copy.join(bug.file);
        let source = fs::read_to_string(&path)?;
        fs::write(&path, bug.plant(&source)?)?;
        let output = test
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .output()?;
        fs::write(&path, source)?;
        let log = String::from_utf8_lossy(&output.stderr);
        let seed = log
            .lines()
            .find_map(|line| line.strip_prefix("seed ")?.split_once(" failed"));
        let complaint = log
            .lines()
            .skip_while(|line| !line.contains("panicked at"))
            .nth(1)
            .unwrap_or_default();
        match seed {
            Some((seed, _)) => println!(
                "caught at seed {seed:>3}: {}\n    {complaint:.150}",
                bug.what
            ),
            None if output.status.success() => {
                println!("MISSED: {}", bug.what);
                missed += 1;
            }
            None => {
                return Err(format!("cannot build with the bug \"{}\":\n{log}", bug.what).into());
            }
        }
    }
    println!(
        "{} of {} planted bugs were caught",
        BUGS.len() - missed,
        BUGS.len()
    );
    if missed == 0 {
        Ok(())
    } else {
        Err("the simulation missed a planted bug".into())
    }
}
