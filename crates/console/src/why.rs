//! The arguments of `why`.

use clap::Args;
use headcount_api::ops::{self, Findings, Viewed};
use headcount_core::Start;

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
        /// Whether it is a URL or a host.
        is_request: bool,
    },
}

impl Target {
    fn read(text: String) -> Result<Self, String> {
        let only_service = |it: &Start| {
            !it.is_request() && it.object(None).is_none() && it.services(None).len() == 1
        };
        match (text.parse::<Start>(), text.parse::<Subject>()) {
            (Ok(start), Ok(subject)) if only_service(&start) => Ok(Target::Service(subject)),
            (Ok(start), _) => Ok(Target::Other {
                text,
                is_request: start.is_request(),
            }),
            (Err(_), Err(why)) if text.starts_with(['.', '/']) => Err(why.to_string()),
            (Err(why), _) => Err(why.to_string()),
        }
    }

    /// The namespace that its name brings.
    pub fn namespace(&self) -> Option<String> {
        match self {
            Target::Service(subject) => subject.namespace.clone(),
            Target::Other { .. } => None,
        }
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
