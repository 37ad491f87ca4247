//! The namespaces, Services and pods to offer, from the source that the command line names.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::time::Duration;

use clap::{Command, FromArgMatches};
use clap_complete::CompletionCandidate;
use headcount_api::{Need, ops};
use k8s_openapi::List;
use k8s_openapi::api::core::v1::Namespace;

use crate::cli::flags::Global;
use crate::cli::settings;
use crate::cli::source::{Question, Source};
use crate::runtime::executor;
use crate::runtime::failure::Failure;

/// The shell stands still meanwhile.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy)]
pub enum Names {
    Namespaces,
    Services,
    Pods,
}

impl Names {
    /// A source that fails offers nothing: a message would land in the middle of the line.
    pub fn candidates(self, command: &Command, words: &[OsString]) -> Vec<CompletionCandidate> {
        let names = source_flags(command, words).and_then(|global| {
            let ask = async { Ok(tokio::time::timeout(PATIENCE, self.read(global)).await) };
            executor::block_on(ask).ok()?.ok()?.ok()
        });
        // A file's names may hold anything, and the shell would take it for its own syntax.
        let is_plain = |name: &String| {
            let is_safe = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
            name.chars().all(is_safe)
        };
        let names = names.into_iter().flatten().filter(is_plain);
        names.map(CompletionCandidate::new).collect()
    }

    async fn read(self, mut global: Global) -> Result<BTreeSet<String>, Failure> {
        if let Names::Namespaces = self {
            if global.files.is_empty() && global.daemon.is_none() {
                return namespaces_of_cluster(&global).await;
            }
            global.namespaces.clear();
        }
        if let Names::Pods = self {
            let need = Need::Pods {
                label_selector: None,
                field_selector: None,
            };
            let source = Source::open(&global, Question::new(need)).await?;
            let mut op = ops::Pods::default();
            op.namespace.clone_from(&source.namespace);
            let pods = source.ask(op).await?.body.items;
            return Ok(pods.iter().map(|pod| pod.name.to_string()).collect());
        }
        let source = Source::open(&global, Question::new(Need::Services)).await?;
        let mut op = ops::Services::default();
        op.namespace.clone_from(&source.namespace);
        let services = source.ask(op).await?.body.items;
        let names = services.iter().map(|service| match self {
            Names::Namespaces => service.namespace.to_string(),
            _ => service.name.to_string(),
        });
        Ok(names.collect())
    }
}

/// `None` for `-f -`, since stdin is the terminal.
fn source_flags(command: &Command, words: &[OsString]) -> Option<Global> {
    let mut words = words.to_vec();
    // The word under the cursor may be empty, which no flag takes.
    words.retain(|word| !word.is_empty());
    let words = settings::complete(command.clone(), words, std::env::vars_os()).ok()?;
    let matches = command
        .clone()
        .ignore_errors(true)
        .try_get_matches_from(words);
    let global = Global::from_arg_matches(&matches.ok()?).ok()?;
    let reads_stdin = global.files.iter().any(|file| file.as_os_str() == "-");
    (!reads_stdin).then_some(global)
}

async fn namespaces_of_cluster(global: &Global) -> Result<BTreeSet<String>, Failure> {
    let request = http::Request::get("/api/v1/namespaces?resourceVersion=0").body(Vec::new());
    let request = request.map_err(Failure::usage)?;
    let list = global.open_cluster().await?.client.request(request).await;
    let List::<Namespace> { items, .. } = list.map_err(Failure::unavailable)?;
    let names = items.into_iter().filter_map(|item| item.metadata.name);
    Ok(names.collect())
}
