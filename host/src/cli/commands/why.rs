//! `headcount why`: the findings of one Service, or of all that a URL or an object leads to.

use clap::Args;
use headcount_api::{Need, ops};
use headcount_core::Start;

use crate::cli::flags::Global;
use crate::cli::output::{Format, findings};
use crate::cli::source::{Question, Source, Subject};
use crate::runtime::failure::Failure;

#[derive(Debug, Args)]
pub struct Options {
    /// A Service as NAME or NAMESPACE/NAME, a URL, a HOST, or KIND/NAME such as ingress/shop
    name: String,
}

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        let start = self.name.parse::<Start>();
        let only_service = |it: &Start| {
            !it.is_request() && it.object(None).is_none() && it.services(None).len() == 1
        };
        match (start, self.name.parse::<Subject>()) {
            (Ok(start), Ok(subject)) if only_service(&start) => why(global, format, subject).await,
            (Ok(start), _) => trace(global, format, self.name, &start).await,
            (Err(_), Err(why)) if self.name.starts_with(['.', '/']) => Err(Failure::usage(why)),
            (Err(why), _) => Err(Failure::usage(why)),
        }
    }
}

async fn why(global: &Global, format: Format, subject: Subject) -> Result<(), Failure> {
    let Subject { namespace, name } = subject;
    let question = Question::about(namespace, Need::Why { name: name.clone() });
    let source = Source::open(global, question).await?;
    let namespace = source.namespace.clone();
    let answer = source.ask(ops::Why { namespace, name }).await?;
    findings::print(format, &answer)
}

async fn trace(
    global: &Global,
    format: Format,
    target: String,
    start: &Start,
) -> Result<(), Failure> {
    let need = Need::Trace {
        target: target.clone(),
        namespace: None,
    };
    let question = Question {
        // A URL does not say in which namespace its route is.
        cluster_wide: start.is_request(),
        ..Question::new(need)
    };
    let source = Source::open(global, question).await?;
    let mut trace = ops::Trace::default();
    trace.target = target;
    trace.namespace = source.namespace.clone();
    let answer = source.ask(trace).await?;
    let printed = findings::print(format, &answer);
    if answer.path.as_ref().is_some_and(Vec::is_empty) {
        // The answer has said why.
        return Err(Failure::negative(
            printed.err().map(Failure::into_message).unwrap_or_default(),
        ));
    }
    printed
}
