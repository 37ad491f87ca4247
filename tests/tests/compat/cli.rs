//! Commands, flags and environment variables.

use headcount_tests::{Output, headcount, headcount_command};

use crate::{Break, Facts, Texts, assert_kept};

/// Those that stand for no flag. Other tests show what they do; here the binary must still have
/// their names.
const OTHER_VARIABLES: &str = "HEADCOUNT_TOKEN HEADCOUNT_ETCD_USER HEADCOUNT_ETCD_PASSWORD KUBECONFIG NO_COLOR \
    CONSUL_CACERT CONSUL_CAPATH CONSUL_CLIENT_CERT CONSUL_CLIENT_KEY CONSUL_HTTP_AUTH CONSUL_HTTP_SSL_VERIFY \
    CONSUL_HTTP_TOKEN_FILE CONSUL_TLS_SERVER_NAME AWS_ENDPOINT_URL GOOGLE_APPLICATION_CREDENTIALS \
    CLOUDSDK_AUTH_ACCESS_TOKEN CLOUDSDK_API_ENDPOINT_OVERRIDES_SERVICEDIRECTORY";

/// The short help of the program, and of each command.
fn helps() -> Texts {
    let top = headcount(&["-h"]).success().stdout;
    let mut helps = Texts::new();
    for entry in entries(&top) {
        let command = first_word(&entry);
        if !command.starts_with('-') && command != "help" {
            helps.push((
                command.to_owned(),
                headcount(&[command, "-h"]).success().stdout,
            ));
        }
    }
    helps.push(("headcount".to_owned(), top));
    helps
}

/// Each command, argument and flag of a help, with its description unwrapped onto one line.
fn entries(help: &str) -> Vec<String> {
    let mut entries: Vec<String> = Vec::new();
    for line in help.lines() {
        let text = line.trim_start();
        match line.len() - text.len() {
            0 => {}
            1..=6 => entries.push(text.to_owned()),
            _ => *entries.last_mut().expect("an entry to continue") += &format!(" {text}"),
        }
    }
    entries
}

fn first_word(text: &str) -> &str {
    text.split(' ').next().unwrap_or_default()
}

/// What follows `opening` in a description, up to the closing bracket.
fn note<'a>(entry: &'a str, opening: &str) -> Option<&'a str> {
    Some(entry.split_once(opening)?.1.split_once(']')?.0)
}

fn describe_helps(helps: &Texts) -> Facts {
    let mut facts = Facts::new();
    for (command, help) in helps {
        let usage = help
            .lines()
            .find(|line| line.starts_with("Usage:"))
            .expect("a usage");
        let required = usage.matches('<').count();
        let optional = usage.replace("[OPTIONS]", "").matches('[').count();
        for count in required..=required + optional {
            facts.insert(format!("{command} works with {count} arguments"));
        }
        for entry in entries(help) {
            describe_entry(command, &entry, &mut facts);
        }
    }
    facts
}

fn describe_entry(command: &str, entry: &str, facts: &mut Facts) {
    let mut words = entry.split(' ');
    let mut name = words.next().unwrap_or_default();
    if let Some(short) = name.strip_suffix(',') {
        name = words.next().unwrap_or_default();
        facts.insert(format!("{command} {name} is also {short}"));
    }
    if name.starts_with("--") {
        let value = words
            .next()
            .and_then(|word| word.strip_prefix('<')?.split('>').next());
        facts.insert(format!(
            "{command} {name} takes {}",
            value.unwrap_or("nothing")
        ));
    } else if name.starts_with(['<', '[']) {
        name = "argument";
    }
    if entry.contains("repeatable") {
        facts.insert(format!("{command} {name} repeats"));
    }
    // A default with a space in it is prose.
    if let Some(default) = note(entry, "[default: ")
        && !default.contains(' ')
    {
        facts.insert(format!("{command} {name} defaults to {default}"));
    }
    for (opening, verb) in [
        ("[possible values: ", "may be"),
        ("[alias: ", "is also"),
        ("[aliases: ", "is also"),
    ] {
        for word in note(entry, opening)
            .into_iter()
            .flat_map(|list| list.split(", "))
        {
            facts.insert(format!("{command} {name} {verb} {word}"));
        }
    }
}

#[test]
fn commands_and_flags_are_kept() {
    let breaks = [
        Break {
            from: "--hold-zero",
            to: "--keep-zero",
            loses: "run --hold-zero takes nothing",
        },
        Break {
            from: "--window <DURATION>",
            to: "--window <SECONDS>",
            loses: "run --window takes DURATION",
        },
        Break {
            from: "-A, ",
            to: "    ",
            loses: "pods --all-namespaces is also -A",
        },
        Break {
            from: "svc]",
            to: "s]",
            loses: "headcount services is also svc",
        },
        Break {
            from: "mermaid",
            to: "svg",
            loses: "graph --output may be mermaid",
        },
        Break {
            from: "8470]",
            to: "80]",
            loses: "run --listen defaults to 127.0.0.1:8470",
        },
        Break {
            from: "check [OPTIONS]",
            to: "check [OPTIONS] <FILE>",
            loses: "check works with 0 arguments",
        },
    ];
    assert_kept("flags.txt", &helps(), describe_helps, &breaks);
}

/// The binary shows that it knows a flag's variable by suggesting it for a misspelt one.
#[test]
fn variables_are_kept() {
    let flags = describe_helps(&helps());
    let flags: Facts = flags
        .iter()
        .filter_map(|fact| Some(first_word(fact.split_once(" --")?.1).to_owned()))
        .collect();
    let mut texts = Texts::new();
    for flag in flags {
        let name = format!("HEADCOUNT_{}", flag.to_uppercase().replace('-', "_"));
        let misspelt = format!("{name}X");
        let output = Output::of(headcount_command(&["completions", "bash"]).env(&misspelt, "1"));
        texts.push((name, output.stderr.replace(&misspelt, "")));
    }
    let mut grep = std::process::Command::new("grep");
    grep.env("LC_ALL", "C")
        .args(["-a", "-o", "-F", "-e", &OTHER_VARIABLES.replace(' ', "\n")]);
    let found = Output::of(grep.arg(headcount_command(&[]).get_program()))
        .success()
        .stdout;
    texts.extend(
        OTHER_VARIABLES
            .split(' ')
            .map(|name| (name.to_owned(), found.clone())),
    );

    let known = |texts: &Texts| {
        texts
            .iter()
            .filter(|(name, text)| text.contains(name))
            .map(|(name, _)| name.clone())
            .collect()
    };
    let breaks = [
        Break {
            from: "HEADCOUNT_WINDOW",
            to: "HEADCOUNT_HOLD",
            loses: "HEADCOUNT_WINDOW",
        },
        Break {
            from: "CONSUL_CACERT",
            to: "CONSUL_CA",
            loses: "CONSUL_CACERT",
        },
    ];
    assert_kept("variables.txt", &texts, known, &breaks);
}
