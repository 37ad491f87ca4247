//! `headcount pods`

use clap::Args;
use headcount_api::{Need, ops};

use crate::cli::Global;
use crate::failure::Failure;
use crate::output::{Format, rows};
use crate::source::{Question, Source};

#[derive(Debug, Args)]
pub struct Options {
    /// Only the pods with these labels, such as 'app=web,tier notin (cache)'
    #[arg(short = 'l', long, value_name = "SELECTOR", allow_hyphen_values = true)]
    selector: Option<String>,
    /// Only the pods with these fields, such as status.phase!=Running
    #[arg(long, value_name = "SELECTOR")]
    field_selector: Option<String>,
    /// Go on printing each pod that changes
    #[arg(short, long)]
    watch: bool,
}

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        let need = Need::Pods {
            label_selector: self.selector.clone(),
            field_selector: self.field_selector.clone(),
        };
        let source = Source::open(
            global,
            Question {
                watch: self.watch,
                ..Question::new(need)
            },
        )
        .await?;
        let (namespace, filter) = (
            source.namespace.as_deref(),
            (source.namespace.clone(), self.selector, self.field_selector),
        );
        if self.watch {
            let mut op = ops::WatchPods::default();
            (op.namespace, op.label_selector, op.field_selector) = filter;
            return source.watch(op, rows::follower(format, namespace)).await;
        }
        let mut op = ops::Pods::default();
        (op.namespace, op.label_selector, op.field_selector) = filter;
        rows::list(format, namespace, &source.ask(op).await?)
    }
}
