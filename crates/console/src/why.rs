//! The arguments of `why`.

use clap::Args;
use headcount_api::ops::{self, Findings, Viewed};
use headcount_core::{Kind, Start};

use crate::subject::Subject;

/// What is asked about.
#[derive(Debug, Args)]
pub struct Names {
    /// A Service as NAME or NAMESPACE/NAME, a URL, a HOST, or KIND/NAME such as ingress/shop or
    /// deployment/web
    #[arg(value_name = "NAME", required = true)]
    names: Vec<String>,
}

impl Names {
    /// What each one means, or the first that is malformed.
    pub fn targets(self) -> Result<Vec<Target>, String> {
        self.names.into_iter().map(Target::read).collect()
    }
}

/// What one argument asks about.
pub enum Target {
    /// One Service.
    Service(Subject),
    /// All that a request or an object leads to.
    Other {
        /// As it was typed.
        text: String,
        /// What that means.
        start: Start,
    },
}

impl Target {
    fn read(text: String) -> Result<Self, String> {
        let only_service = |it: &Start| {
            !it.is_request() && it.object(None).is_none() && it.services(None).len() == 1
        };
        match (text.parse::<Start>(), text.parse::<Subject>()) {
            (Ok(start), Ok(subject)) if only_service(&start) => Ok(Target::Service(subject)),
            (Ok(start), _) => Ok(Target::Other { text, start }),
            (Err(_), Err(why)) if text.starts_with(['.', '/']) => Err(why.to_string()),
            (Err(why), _) => Err(why.to_string()),
        }
    }

    /// The namespaces that must be in view, where `None` is the usual one. `jobs/db` may be a
    /// Service in `jobs`, whatever -n says.
    pub fn namespaces(&self) -> Vec<Option<String>> {
        let start = match self {
            Target::Service(subject) => return vec![subject.namespace.clone()],
            Target::Other { start, .. } => start,
        };
        let mut namespaces = vec![None];
        let object = start.object(None);
        if object.is_some_and(|(kind, _)| kind == Kind::Pod || kind.is_workload()) {
            let services = start.services(None);
            namespaces.extend(services.iter().map(|it| Some(it.namespace.to_string())));
        }
        namespaces
    }
}

/// The request for a [`Target::Other`].
pub fn trace(target: String, namespace: Option<String>) -> ops::Trace {
    let mut trace = ops::Trace::default();
    trace.target = target;
    trace.namespace = namespace;
    trace
}

/// Whether nothing takes one of the requests, which fails the command.
pub fn is_unrouted(answers: &[Viewed<Findings>]) -> bool {
    answers.iter().flat_map(|it| &it.path).any(Vec::is_empty)
}
