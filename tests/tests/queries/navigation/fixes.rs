//! The commands that fixes suggest, as a real shell reads them.

use std::process::Command;

use headcount_tests::{Output, corpus, headcount_command, objects};
use serde_json::{Value, json};

use super::each;

/// The arguments that kubectl would get from each fix about these objects.
fn suggested(objects: &str) -> Vec<Vec<String>> {
    let findings = Output::with_input(
        &mut headcount_command(&["check", "-f", "-", "-o", "json"]),
        objects,
    )
    .json();
    let commands = each(&findings["findings"], "/fix")
        .into_iter()
        .filter_map(|fix| {
            let (_, arguments) = fix.split_once(": kubectl ")?;
            let printed =
                Output::of(Command::new("sh").args(["-c", &format!("printf '%s\\0' {arguments}")]))
                    .success();
            Some(
                printed
                    .stdout
                    .split_terminator('\0')
                    .map(str::to_owned)
                    .collect(),
            )
        });
    commands.collect()
}

#[test]
fn a_workloads_name_is_one_word() {
    for name in [
        "idle; echo x #",
        "$(echo x)`echo x`",
        "it's \\ \"so\"\\",
        "--all",
        "*",
        "a\nb",
    ] {
        let mut deployment = objects::deployment("idle", 0);
        deployment["metadata"]["name"] = json!(name);
        let commands = suggested(&format!("{}{deployment}", objects::service("idle")));
        assert_eq!(
            commands,
            [[
                "scale",
                "-n",
                "default",
                &format!("deployments/{name}"),
                "--replicas=1"
            ]]
        );
    }
}

/// Renames every pod, slice, container and namespace, and whatever refers to them.
fn rename(value: &mut Value, prefix: &str) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| rename(item, prefix)),
        Value::Object(fields) => {
            for (key, field) in fields {
                match field {
                    Value::String(name)
                        if [
                            "name",
                            "namespace",
                            "nodeName",
                            "kubernetes.io/service-name",
                        ]
                        .contains(&&**key) =>
                    {
                        name.insert_str(0, prefix);
                    }
                    _ => rename(field, prefix),
                }
            }
        }
        _ => {}
    }
}

#[test]
fn no_name_becomes_a_flag_or_a_second_command() {
    const PREFIX: &str = "-x; echo '";
    let mut dump: Value =
        serde_json::from_slice(&std::fs::read(corpus("faults.json")).unwrap()).unwrap();
    rename(&mut dump, PREFIX);
    let commands = suggested(&dump.to_string());
    for verb in ["describe", "logs", "delete", "get"] {
        assert!(
            commands.iter().any(|words| words[0] == verb),
            "no {verb} in {commands:#?}"
        );
    }
    for words in commands {
        for (before, word) in words
            .iter()
            .zip(&words[1..])
            .filter(|(_, word)| word.contains("-x"))
        {
            let is_value = ["-n", "-c"].contains(&before.as_str());
            assert!(
                word.contains(PREFIX) && (is_value || !word.starts_with('-')),
                "{words:?}"
            );
        }
    }
}
