//! Where a command's answers come from: the current cluster, files, or a running daemon.

pub mod files;
mod remote;

use std::sync::Arc;

use headcount_api::ops::{Configure, Follow};
use headcount_api::{Need, Op};
use remote::Remote;
pub use remote::Routed;

use crate::cli::Global;
use crate::cluster::Cluster;
use crate::driver::{self, Handle, Wiring};
use crate::failure::Failure;
use crate::http::events::{Event, Feed, Followed};
use crate::progress;
use crate::sandbox::Core;

/// What a command will ask of its source.
pub struct Question {
    pub need: Need,
    /// Whether it goes on following after the first answer.
    pub watch: bool,
    /// The namespace of a `NAMESPACE/NAME` argument.
    pub namespace: Option<String>,
    /// Whether it covers the whole cluster, and not the context's namespace, when no namespace is named.
    pub cluster_wide: bool,
}

impl Question {
    pub fn new(need: Need) -> Self {
        Question {
            need,
            watch: false,
            namespace: None,
            cluster_wide: false,
        }
    }
}

/// A name as it is typed: `NAME` or `NAMESPACE/NAME`.
#[derive(Clone, Debug)]
pub struct Subject {
    pub namespace: Option<String>,
    pub name: String,
}

impl std::str::FromStr for Subject {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split('/').collect::<Vec<_>>()[..] {
            ["." | "..", ..] | [.., "." | ".."] => {
                Err("write NAME or NAMESPACE/NAME, and not a path")
            }
            [name] if !name.is_empty() => Ok(Subject {
                namespace: None,
                name: name.to_owned(),
            }),
            [namespace, name] if !namespace.is_empty() && !name.is_empty() => Ok(Subject {
                namespace: Some(namespace.to_owned()),
                name: name.to_owned(),
            }),
            _ => Err("write NAME or NAMESPACE/NAME"),
        }
    }
}

pub struct Source {
    backend: Backend,
    /// The one namespace that the command is about, if it is one.
    pub namespace: Option<String>,
}

enum Backend {
    Local(Handle),
    Remote(Remote),
}

impl Global {
    /// The core's settings as far as these flags give them.
    pub fn settings(&self) -> Configure {
        let mut settings = Configure::default();
        settings.seed = fastrand::u32(..);
        settings.namespaces = self
            .namespaces
            .iter()
            .map(|namespace| namespace.as_str().into())
            .collect();
        settings.namespace_selector = self.namespace_selector.clone();
        settings.service_selector = self.service_selector.clone();
        settings
    }
}

impl Source {
    /// Opens the source, and waits until it can answer.
    pub async fn open(global: &Global, question: Question) -> Result<Source, Failure> {
        let mut global = global.clone();
        if let Some(namespace) = question.namespace {
            global.namespaces = vec![namespace];
        }
        let backend = if let Some(url) = &global.daemon {
            Backend::Remote(Remote::new(url, &global)?)
        } else if global.files.is_empty() {
            // Check what was typed before looking for a cluster, so that a mistake in it is the error shown.
            let mut follow = Follow::default();
            (follow.need, follow.once) = (question.need, !question.watch);
            let mut core = Core::open(&global.wasm)?;
            core.call(global.settings())?;
            core.call(follow.clone())?;
            let cluster = Cluster::open(&global).await?;
            let is_wide = question.cluster_wide
                || global.all_namespaces
                || global.namespace_selector.is_some();
            if global.namespaces.is_empty() && !is_wide {
                global
                    .namespaces
                    .push(cluster.client.default_namespace().to_owned());
            }
            core.call(global.settings())?;
            core.call(follow)?;
            let wiring = Wiring {
                server: Some(Arc::new(cluster)),
                gives_up: true,
                ..Wiring::default()
            };
            Backend::Local(synced(driver::spawn(core, wiring)).await?)
        } else if question.watch {
            return Err(Failure::usage(
                "files do not change, so -w needs a cluster or --daemon URL",
            ));
        } else {
            let mut core = Core::open(&global.wasm)?;
            core.call(global.settings())?;
            files::load(&mut core, &global)?;
            Backend::Local(driver::spawn(core, Wiring::default()))
        };
        Ok(Source {
            backend,
            namespace: Some(global.namespaces)
                .filter(|all| all.len() == 1)
                .and_then(|mut all| all.pop()),
        })
    }

    pub async fn ask<O: Op<Answer: Send> + Routed + Send + 'static>(
        &self,
        op: O,
    ) -> Result<O::Answer, Failure> {
        match &self.backend {
            Backend::Local(core) => Ok(core.call(op).await?),
            Backend::Remote(daemon) => daemon.ask(&op).await,
        }
    }

    /// Follows a list until `each` fails.
    pub async fn watch<W: Followed + Routed>(
        &self,
        op: W,
        mut each: impl FnMut(Event<W::Item>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        match &self.backend {
            Backend::Remote(daemon) => daemon.watch(op, each).await,
            Backend::Local(core) => {
                let mut feed = Feed::new(core.clone(), op);
                loop {
                    feed.next()
                        .await?
                        .into_iter()
                        .try_for_each(|(_, event)| each(event))?;
                    feed.changed().await?;
                }
            }
        }
    }
}

/// Waits for the first lists. A command does not retry: whoever typed it is waiting.
async fn synced(mut core: Handle) -> Result<Handle, Failure> {
    let progress = progress::show(core.clone());
    let state = tokio::select! {
        state = core.wait_for(|state| state.synced || state.fault.is_some()) => state?,
        never = progress => match never {},
    };
    state
        .fault
        .filter(|_| !state.synced)
        .map_or(Ok(core), |fault| Err(Failure::unavailable(fault.message)))
}
