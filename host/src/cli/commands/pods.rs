//! `headcount pods`: the list of pods, once or followed.

use clap::Args;
use headcount_api::{Need, ops};

use super::list::List;
use super::pod;
use crate::cli::flags::Global;
use crate::cli::output::{Format, Sorting};
use crate::cli::source::Subject;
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
        let named = pod::find(global, &self.names).await?;
        let mut op = ops::WatchPods::default();
        op.label_selector.clone_from(&self.selector);
        op.field_selector.clone_from(&self.field_selector);
        let list = List {
            need: Need::Pods {
                label_selector: self.selector,
                field_selector: self.field_selector,
            },
            op,
            watch: self.watch,
            sorting: &self.sorting,
        };
        list.print(global, format, named, |it| it.pod.clone()).await
    }
}
