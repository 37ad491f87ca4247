//! Answers a shell that asks how a command line could go on.

mod bash;
mod names;

use std::ffi::OsString;
use std::io::Write;

use clap::Command;
use clap_complete::env::{self, Shells};
use clap_complete::{ArgValueCandidates, CompleteEnv, engine};

use self::names::Names;

/// Set by the script of `headcount completions`, to the shell's name.
pub const VARIABLE: &str = "_HEADCOUNT_COMPLETE";
pub const SHELLS: Shells<'static> = Shells(&[
    &bash::Bash,
    &env::Elvish,
    &env::Fish,
    &env::Powershell,
    &env::Zsh,
]);
/// What kubectl runs to complete `kubectl headcount`.
pub const KUBECTL_HELPER: &str = "kubectl_complete-headcount";

/// Answers and exits if a shell is asking.
pub fn answer_shell(command: fn() -> Command) {
    let definition = || {
        let words = std::env::args_os().skip_while(|word| word != "--").skip(1);
        with_names(command(), &bash::rejoined(words))
    };
    CompleteEnv::with_factory(definition)
        .var(VARIABLE)
        .shells(SHELLS)
        .complete();
}

/// kubectl passes the words so far, and reads a candidate from each line.
pub fn answer_kubectl(command: Command) -> ! {
    let words = Vec::from_iter(std::env::args_os());
    let last = words.len() - 1;
    let folder = std::env::current_dir().ok();
    let mut command = with_names(command, &words);
    let candidates = engine::complete(&mut command, words, last, folder.as_deref());
    for candidate in candidates.unwrap_or_default() {
        let _ = writeln!(std::io::stdout(), "{}", candidate.get_value().display());
    }
    std::process::exit(0)
}

/// The definition, with the names that the source in `words` has.
fn with_names(mut command: Command, words: &[OsString]) -> Command {
    let plain = command.clone();
    let offer = |names: Names| {
        let (plain, words) = (plain.clone(), words.to_vec());
        ArgValueCandidates::new(move || names.candidates(&plain, &words))
    };
    let subjects = [
        ("services", Names::Services),
        ("service", Names::Services),
        ("why", Names::Services),
        ("wait", Names::Services),
        ("graph", Names::Services),
        ("pods", Names::Pods),
        ("pod", Names::Pods),
    ];
    for (name, names) in subjects {
        command = command.mut_subcommand(name, |command| {
            command.mut_args(|arg| match arg.is_positional() {
                true => arg.add(offer(names)),
                false => arg,
            })
        });
    }
    command.mut_arg("namespaces", |arg| arg.add(offer(Names::Namespaces)))
}
