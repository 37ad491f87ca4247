//! `headcount pods`: the list of pods, once or followed.

use clap::Args;
use headcount_api::{Need, ops};

use super::pod;
use crate::cli::flags::Global;
use crate::cli::output::rows::{self, Row};
use crate::cli::output::{Format, Sorting};
use crate::cli::source::{Question, Source, Subject};
use crate::runtime::failure::Failure;

#[derive(Debug, Args)]
pub struct Options {
    /// Only these: NAME, NAMESPACE/NAME or pod/NAME
    #[arg(value_name = "NAME", value_parser = Subject::pod, conflicts_with_all = ["selector", "field_selector"])]
    names: Vec<Subject>,
    /// Only the pods with these labels, such as 'app=web,tier notin (cache)'
    #[arg(short = 'l', long, value_name = "SELECTOR", allow_hyphen_values = true)]
    selector: Option<String>,
    /// Only the pods with these fields, such as status.phase!=Running
    #[arg(long, value_name = "SELECTOR")]
    field_selector: Option<String>,
    /// Go on printing each pod that changes
    #[arg(short, long)]
    watch: bool,
    #[command(flatten)]
    sorting: Sorting,
}

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        let mut names = Vec::new();
        if !self.names.is_empty() {
            let found = pod::find(global, &self.names).await?;
            if !self.watch {
                return found.finish(|found| {
                    rows::named(format, global.all_namespaces, &self.sorting, found, |it| {
                        it.pod.clone()
                    })
                });
            }
            names.extend(found.all()?.iter().map(|it| it.pod.full_name()));
        }
        let need = Need::Pods {
            label_selector: self.selector.clone(),
            field_selector: self.field_selector.clone(),
        };
        if self.watch {
            let source = Source::watching(global, need, &names).await?;
            let mut op = ops::WatchPods::default();
            op.namespace.clone_from(&source.namespace);
            op.label_selector = self.selector;
            op.field_selector = self.field_selector;
            let each = rows::follower(format, source.namespace.as_deref(), &names, &self.sorting);
            return source.watch(op, each).await;
        }
        let source = Source::open(global, Question::new(need)).await?;
        let mut op = ops::Pods::default();
        op.namespace.clone_from(&source.namespace);
        op.label_selector = self.selector;
        op.field_selector = self.field_selector;
        let list = source.ask(op).await?;
        rows::list(format, source.namespace.as_deref(), &self.sorting, list)
    }
}
