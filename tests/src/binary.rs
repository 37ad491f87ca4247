//! Finds the `headcount` binary, and runs commands to their end.

use std::fs::File;
use std::process::Command;

use serde_json::Value;

use crate::tool::{isolated, path_variable, target};
use crate::{Folder, Process};

/// `headcount` in a clean environment, where the user's own kubeconfig is out of reach.
pub fn headcount_command(arguments: &[&str]) -> Command {
    let binary = path_variable("HEADCOUNT_BIN").unwrap_or_else(|| target().join("debug/headcount"));
    assert!(
        binary.is_file(),
        "{} is missing: run `cargo build --workspace --bin headcount`",
        binary.display()
    );
    let mut command = isolated(&binary);
    command.args(arguments);
    command
}

/// Runs `headcount` to its end.
pub fn headcount(arguments: &[&str]) -> Output {
    Output::of(&mut headcount_command(arguments))
}

/// What a finished command left behind.
#[derive(Debug)]
pub struct Output {
    /// The exit status, or `None` after a signal.
    pub code: Option<i32>,
    /// The standard output.
    pub stdout: String,
    /// The standard error.
    pub stderr: String,
}

impl Output {
    /// Runs a command with empty input.
    pub fn of(command: &mut Command) -> Self {
        Self::with_input(command, "")
    }

    /// Runs a command with this standard input.
    pub fn with_input(command: &mut Command, input: impl AsRef<[u8]>) -> Self {
        let folder = Folder::default();
        let input = File::open(folder.write("stdin", input)).expect("the file just written");
        let mut process = Process::spawn_with_input(command, input.into());
        Self {
            code: process.wait().code(),
            stdout: process.stdout(),
            stderr: process.stderr(),
        }
    }

    /// Fails unless the exit status is 0.
    #[track_caller]
    pub fn success(self) -> Self {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self
    }

    /// Fails unless the exit status is `code` and the standard error has all these words, in any
    /// letter case.
    #[track_caller]
    pub fn failure(self, code: i32, words: &[&str]) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        for word in words {
            assert!(
                self.stderr.to_lowercase().contains(&word.to_lowercase()),
                "no {word:?} in {self:#?}"
            );
        }
        self
    }

    /// The standard output as JSON, whatever the exit status.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("not JSON ({error}): {self:#?}"))
    }
}
