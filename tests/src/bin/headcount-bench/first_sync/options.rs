//! The first sync's command line.

use std::num::NonZeroU16;
use std::time::Duration;

use super::peers::{PEERS, Peer, STREAMING, Setting};
use crate::ROUNDS;

type Choice = (&'static Peer, &'static Setting);

pub struct Options {
    /// In the order of [`PEERS`], and never empty.
    pub chosen: Vec<Choice>,
    /// Of the heavy peers.
    pub rounds: usize,
    /// How long a peer may take.
    pub limit: Duration,
    /// The installed program.
    pub etcd: &'static str,
    pub at_work: bool,
    /// The arguments for `populate.py`.
    pub shape: Vec<String>,
}

impl Options {
    pub fn parse(arguments: &[String]) -> Result<Self, String> {
        let mut options = Self {
            chosen: Vec::new(),
            rounds: ROUNDS,
            limit: Duration::from_secs(240),
            etcd: "etcd",
            at_work: true,
            shape: Vec::new(),
        };
        let mut names = None;
        let mut words = arguments.iter().flat_map(|word| word.splitn(2, '='));
        while let Some(word) = words.next() {
            let mut value = || words.next().ok_or(format!("{word} needs a value"));
            let number = |value: &str| {
                (value.parse().map(NonZeroU16::get))
                    .map_err(|_| format!("{word} takes a number from 1 to 65535, not `{value}`"))
            };
            match word {
                "--peers" => names = Some(value()?),
                "--no-peers" => names = Some("curl,headcount"),
                "--rounds" => options.rounds = number(value()?)?.into(),
                "--limit" => options.limit = Duration::from_secs(number(value()?)?.into()),
                "--sync-only" => options.at_work = false,
                "--etcd" => {
                    options.etcd = match value()? {
                        "3.4" => "etcd",
                        "3.5" => "etcd-3.5",
                        other => return Err(format!("--etcd takes 3.4 or 3.5, not `{other}`")),
                    }
                }
                _ => options.shape.push(word.to_owned()),
            }
        }
        options.chosen = choose(names, options.etcd != "etcd")?;
        Ok(options)
    }
}

/// `names` is a list of `PEER` and `PEER:SETTING`. Without it, all are chosen.
fn choose(names: Option<&str>, can_stream: bool) -> Result<Vec<Choice>, String> {
    let mut choices: Vec<Choice> = (PEERS.iter())
        .flat_map(|peer| peer.settings.iter().map(move |setting| (peer, setting)))
        .filter(|(_, setting)| can_stream || setting.key != STREAMING.key)
        .collect();
    let Some(names) = names else {
        return Ok(choices);
    };
    let full_name = |(peer, setting): &Choice| format!("{}:{}", peer.key, setting.key);
    let means = |name: &str, choice: &Choice| name == choice.0.key || name == full_name(choice);
    let unknown = |name: &&str| !choices.iter().any(|choice| means(name, choice));
    if let Some(name) = names.split(',').find(unknown) {
        return Err(format!(
            "there is no peer `{name}` on this etcd; choose among {}, with or without the setting",
            Vec::from_iter(choices.iter().map(full_name)).join(", ")
        ));
    }
    choices.retain(|choice| names.split(',').any(|name| means(name, choice)));
    Ok(choices)
}
