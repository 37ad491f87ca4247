//! `headcount pods`: the list of pods, once or followed.

use clap::Args;
use headcount_api::{Need, ops};

use crate::cli::flags::Global;
use crate::cli::output::{Format, rows};
use crate::cli::source::{Question, Source};
use crate::runtime::failure::Failure;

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
        let source = Source::open(global, Question::list(need, self.watch)).await?;
        let namespace = source.namespace.as_deref();
        if self.watch {
            let mut op = ops::WatchPods::default();
            op.namespace.clone_from(&source.namespace);
            op.label_selector = self.selector;
            op.field_selector = self.field_selector;
            return source.watch(op, rows::follower(format, namespace)).await;
        }
        let mut op = ops::Pods::default();
        op.namespace.clone_from(&source.namespace);
        op.label_selector = self.selector;
        op.field_selector = self.field_selector;
        rows::list(format, namespace, &source.ask(op).await?)
    }
}
