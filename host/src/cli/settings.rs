//! Flags from `HEADCOUNT_*` variables and from `--config`: a flag wins over a variable, and a
//! variable over the file.
//!
//! Both are turned into more arguments, guided by clap's own definition, so every flag has them and
//! one parser checks all.

mod file;
mod setting;
mod variables;

use std::error::Error;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, Command};

use self::variables::Variables;

const CONFIG: &str = "config";
/// The command whose flags a file may hold, whichever command reads it.
const DAEMON: &str = "run";
/// Consent to a deletion is given each time. `HEADCOUNT_TOKEN` is the daemon's token, which must not
/// go to an API server.
const NEVER_STORED: [&str; 2] = ["yes", "token"];

/// Pairs of flags that answer one question, so that the stronger source settles both.
const RIVALS: [[&str; 2]; 4] = [
    ["namespace", "all-namespaces"],
    ["daemon", "filename"],
    ["daemon", "kubeconfig"],
    ["daemon", "context"],
];

/// The command line, with the arguments that the variables and the file stand for.
pub fn complete(
    mut command: Command,
    mut arguments: Vec<OsString>,
    environment: impl IntoIterator<Item = (OsString, OsString)>,
) -> Result<Vec<OsString>, String> {
    // A required flag may be yet to come. What is really wrong with the command line, the final
    // parse reports.
    let Ok(matches) = command
        .clone()
        .ignore_errors(true)
        .try_get_matches_from(&arguments)
    else {
        return Ok(arguments);
    };
    let Some((name, given)) = matches.subcommand() else {
        return Ok(arguments);
    };
    command.build();
    let Some(chosen) = command.find_subcommand(name) else {
        return Ok(arguments);
    };
    let is_given = |flag: &&Arg| {
        given
            .value_source(flag.get_id().as_str())
            .is_some_and(|s| s != ValueSource::DefaultValue)
    };
    // Each flag that is settled, and whether it is there, as opposed to switched off.
    let mut decided: Vec<_> = settable(chosen)
        .filter(is_given)
        .map(|flag| (flag, true))
        .collect();

    let variables = Variables::new(environment, command.get_subcommands().flat_map(settable))?;
    let path = given.try_get_one::<PathBuf>(CONFIG).ok().flatten().cloned();
    let keys = settable(chosen).chain(
        command
            .find_subcommand(DAEMON)
            .into_iter()
            .flat_map(settable),
    );
    let keys: Vec<_> = keys
        .filter_map(Arg::get_long)
        .filter(|key| *key != CONFIG)
        .collect();
    let path = path.or_else(|| variables.get(CONFIG).map(PathBuf::from));
    let file = match path {
        Some(path) => file::read(&path, &keys)?,
        None => Vec::new(),
    };

    let mut added = Vec::new();
    for layer in [variables.settings(settable(chosen)), file] {
        // Only a stronger source overrides. A conflict within one is left for clap to report.
        let above = decided.clone();
        for setting in layer {
            let Some(flag) = settable(chosen).find(|flag| flag.get_long() == Some(&setting.flag))
            else {
                continue;
            };
            // A file that is shared with `run` may name its source, which `purge` would refuse.
            if name == "purge" && ["filename", "daemon"].contains(&&*setting.flag) {
                continue;
            }
            // The variable selects pods, and `services -l` goes by the Services' own labels.
            if name == "services" && setting.origin == "HEADCOUNT_SELECTOR" {
                continue;
            }
            let is_overridden = above.iter().any(|&(other, is_on)| {
                other == flag || is_on && exclude_each_other(chosen, flag, other)
            });
            if is_overridden {
                continue;
            }
            let spelled = spell(flag, &setting.values)
                .map_err(|problem| format!("{}: {problem}", setting.origin))?;
            decided.push((flag, !spelled.is_empty()));
            added.extend(spelled);
        }
    }
    // After `--`, a flag would be read as a name.
    let end = arguments
        .iter()
        .position(|argument| argument == "--")
        .unwrap_or(arguments.len());
    arguments.splice(end..end, added);
    Ok(arguments)
}

fn settable(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|flag| {
        matches!(
            flag.get_action(),
            ArgAction::Set | ArgAction::Append | ArgAction::SetTrue | ArgAction::Count
        ) && flag
            .get_long()
            .is_some_and(|long| !NEVER_STORED.contains(&long))
    })
}

fn exclude_each_other(command: &Command, a: &Arg, b: &Arg) -> bool {
    [[a, b], [b, a]].into_iter().any(|pair| {
        RIVALS.contains(&pair.map(|flag| flag.get_long().unwrap_or_default()))
            || command.get_arg_conflicts_with(pair[0]).contains(&pair[1])
    })
}

/// The arguments that give a flag these values.
fn spell(flag: &Arg, values: &[OsString]) -> Result<Vec<OsString>, String> {
    let name = OsString::from(format!("--{}", flag.get_long().unwrap_or_default()));
    let times = match (flag.get_action(), values) {
        (ArgAction::SetTrue, [value]) => match value.to_string_lossy().to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => 1,
            "false" | "no" | "off" | "0" => 0,
            _ => return Err("write true or false".into()),
        },
        (ArgAction::Count, [value]) => value
            .to_string_lossy()
            .parse::<u8>()
            .or(Err("write a small number"))?,
        (ArgAction::Append, _) | (_, [_]) => {
            let mut arguments = Vec::new();
            for value in values {
                let argument = [name.as_os_str(), value].join("=".as_ref());
                check(flag, &argument)?;
                arguments.push(argument);
            }
            return Ok(arguments);
        }
        _ => return Err("write one value, not a list".into()),
    };
    Ok(vec![name; times.into()])
}

/// Parses one value by itself, so that a fault is blamed on its source and not on a flag that
/// nobody typed.
fn check(flag: &Arg, argument: &OsString) -> Result<(), String> {
    let alone = Arg::new("alone")
        .long(flag.get_long().unwrap_or_default().to_owned())
        .value_parser(flag.get_value_parser().clone())
        .value_delimiter(flag.get_value_delimiter())
        .ignore_case(flag.is_ignore_case_set());
    let Err(error) = Command::new("")
        .no_binary_name(true)
        .arg(alone)
        .try_get_matches_from([argument])
    else {
        return Ok(());
    };
    // Clap's own message repeats the value, which may hold a password.
    let choices: Vec<_> = flag
        .get_possible_values()
        .iter()
        .map(|value| value.get_name().to_owned())
        .collect();
    Err(match error.source() {
        Some(cause) => cause.to_string(),
        None if choices.is_empty() => "the value is empty or is not text".into(),
        None => format!("write one of {}", choices.join(", ")),
    })
}
