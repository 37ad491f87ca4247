//! `headcount why`: the findings of Services, or of all that a URL or an object leads to.

use clap::Args;
use headcount_api::{Need, ops};
use headcount_core::{Kind, Start};

use crate::cli::flags::Global;
use crate::cli::output::{Format, findings};
use crate::cli::source::{Found, Lookup, Question, Subject};
use crate::runtime::failure::Failure;

#[derive(Debug, Args)]
pub struct Options {
    /// A Service as NAME or NAMESPACE/NAME, a URL, a HOST, or KIND/NAME such as ingress/shop or
    /// deployment/web
    #[arg(value_name = "NAME", required = true)]
    names: Vec<String>,
}

/// What one argument asks about.
enum Target {
    Service(Subject),
    Other { text: String, start: Start },
}

impl Target {
    fn read(text: String) -> Result<Self, Failure> {
        let only_service = |it: &Start| {
            !it.is_request() && it.object(None).is_none() && it.services(None).len() == 1
        };
        match (text.parse::<Start>(), text.parse::<Subject>()) {
            (Ok(start), Ok(subject)) if only_service(&start) => Ok(Target::Service(subject)),
            (Ok(start), _) => Ok(Target::Other { text, start }),
            (Err(_), Err(why)) if text.starts_with(['.', '/']) => Err(Failure::usage(why)),
            (Err(why), _) => Err(Failure::usage(why)),
        }
    }

    /// The namespaces that must be in view. `jobs/db` may be a Service in `jobs`, whatever -n says.
    fn namespaces(&self) -> Vec<Option<String>> {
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

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        let targets: Result<Vec<_>, _> = self.names.into_iter().map(Target::read).collect();
        let targets = targets?;
        let mut lookup = Lookup::new(
            global,
            targets.iter().flat_map(Target::namespaces).collect(),
        );
        let mut found = Found::among(targets.len());
        for target in targets {
            found.push(match target {
                Target::Service(Subject { namespace, name }) => {
                    let question = Question::about(namespace, Need::Why { name: name.clone() });
                    lookup
                        .ask(question, |namespace| ops::Why { namespace, name })
                        .await?
                }
                Target::Other { text, start } => {
                    let question = trace_question(text.clone(), start.is_request());
                    lookup
                        .ask(question, |namespace| trace(text, namespace))
                        .await?
                }
            })?;
        }
        found.finish(|found| {
            let printed = findings::print_all(format, found);
            let mut paths = found.answers.iter().flat_map(|it| &it.path);
            if paths.any(Vec::is_empty) {
                // The answer has said why.
                return Err(Failure::negative(
                    printed.err().map(Failure::into_message).unwrap_or_default(),
                ));
            }
            printed
        })
    }
}

fn trace_question(target: String, is_request: bool) -> Question {
    let need = Need::Trace {
        target,
        namespace: None,
    };
    Question {
        // A URL does not say in which namespace its route is.
        cluster_wide: is_request,
        ..Question::new(need)
    }
}

fn trace(target: String, namespace: Option<String>) -> ops::Trace {
    let mut trace = ops::Trace::default();
    trace.target = target;
    trace.namespace = namespace;
    trace
}
