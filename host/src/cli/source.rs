//! Where a command's answers come from: the current cluster, files, or a running daemon.

mod named;
mod remote;

use std::collections::BTreeSet;
use std::sync::Arc;

use headcount_api::ops::Follow;
use headcount_api::{Need, Op};
pub use headcount_console::several::unite;
pub use headcount_console::subject::Subject;
use headcount_core::Name;

pub use self::named::{Found, Lookup, ask_about};
pub use self::remote::{Remote, Routed};
use crate::cli::flags::Global;
use crate::cli::progress;
use crate::runtime::driver::{self, Wiring};
use crate::runtime::failure::Failure;
use crate::runtime::feed::{Event, Feed, Followed};
use crate::runtime::files;
use crate::runtime::handle::Handle;

/// What a command will ask of its source.
pub struct Question {
    pub need: Need,
    /// Whether it goes on following after the first answer.
    pub watch: bool,
    /// The namespace of a `NAMESPACE/NAME` argument.
    pub namespace: Option<String>,
    /// Whether it covers the whole cluster, and not the context's namespace, when no namespace is
    /// named.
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

    /// About one object, whose name may bring its namespace.
    pub fn about(namespace: Option<String>, need: Need) -> Self {
        Question {
            namespace,
            ..Question::new(need)
        }
    }

    /// One that is followed after its first answer.
    pub fn followed(need: Need) -> Self {
        Question {
            watch: true,
            ..Question::new(need)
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

impl Source {
    /// Opens the source, and waits until it can answer.
    pub async fn open(global: &Global, question: Question) -> Result<Source, Failure> {
        let mut global = global.clone();
        if let Some(namespace) = &question.namespace {
            global.namespaces = vec![namespace.clone()];
        }
        let backend = if let Some(url) = &global.daemon {
            Backend::Remote(Remote::new(url, &global)?)
        } else if global.files.is_empty() {
            Backend::Local(follow_cluster(&mut global, &question).await?)
        } else if question.watch {
            return Err(Failure::usage(
                "files do not change, so -w needs a cluster or --daemon URL",
            ));
        } else {
            let mut core = global.open_core()?;
            global.load_files(&mut core)?;
            // Findings come with their own account of it.
            if !matches!(
                question.need,
                Need::Check | Need::Why { .. } | Need::Trace { .. }
            ) {
                files::warn_of_left_out(&mut core)?;
            }
            Backend::Local(driver::spawn(core, Wiring::default()))
        };
        let namespace = match &global.namespaces[..] {
            [only] => Some(only.clone()),
            _ => None,
        };
        Ok(Source { backend, namespace })
    }

    /// Opens the source for a watch of these objects, or without any as [`open`](Self::open) does.
    pub async fn watching(global: &Global, need: Need, names: &[Name]) -> Result<Source, Failure> {
        let mut global = global.clone();
        if !names.is_empty() {
            let namespaces = BTreeSet::from_iter(names.iter().map(|it| it.namespace.to_string()));
            global.namespaces = namespaces.into_iter().collect();
            // A daemon is asked for one namespace, or for all.
            if global.daemon.is_some() && global.namespaces.len() > 1 {
                global.namespaces.clear();
            }
        }
        Source::open(&global, Question::followed(need)).await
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
                    for (_, event) in feed.next().await? {
                        each(event)?;
                    }
                    feed.changed().await?;
                }
            }
        }
    }
}

/// Follows the current cluster. Where no namespace is named, the context's is added to `global`.
pub async fn follow_cluster(global: &mut Global, question: &Question) -> Result<Handle, Failure> {
    let mut follow = Follow::default();
    follow.need = question.need.clone();
    follow.once = !question.watch;
    // Check what was typed before looking for a cluster, so that a mistake in it is the error
    // shown.
    let mut core = global.open_core()?;
    core.call(follow.clone())?;

    let cluster = global.open_cluster().await?;
    let is_wide =
        question.cluster_wide || global.all_namespaces || global.namespace_selector.is_some();
    if global.namespaces.is_empty() && !is_wide {
        global
            .namespaces
            .push(cluster.client.default_namespace().to_owned());
    }
    let mut settings = global.settings();
    // A route may lead into other namespaces, whose Services must be counted too.
    if let (Need::Trace { namespace, .. }, [only]) = (&mut follow.need, &global.namespaces[..]) {
        *namespace = Some(only.clone());
        settings.namespaces.clear();
    }
    core.call(settings)?;
    core.call(follow)?;
    let wiring = Wiring {
        server: Some(Arc::new(cluster)),
        gives_up: true,
        ..Wiring::default()
    };
    synced(driver::spawn(core, wiring)).await
}

/// Waits for the first lists. A command does not retry: whoever typed it is waiting.
async fn synced(mut core: Handle) -> Result<Handle, Failure> {
    let progress = progress::show(core.clone());
    let state = tokio::select! {
        state = core.wait_for(|state| state.synced || state.fault.is_some()) => state?,
        never = progress => match never {},
    };
    if !state.synced
        && let Some(fault) = state.fault
    {
        return Err(Failure::unavailable(fault.message));
    }
    Ok(core)
}
