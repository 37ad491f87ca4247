//! What `services` and `pods` share: a list or the named objects, printed once or followed.

use headcount_api::Need;
use serde::Serialize;

use crate::cli::flags::Global;
use crate::cli::output::rows::{self, Row};
use crate::cli::output::{Format, Sorting};
use crate::cli::source::{Found, Question, Routed, Source};
use crate::runtime::failure::Failure;
use crate::runtime::feed::Followed;
use crate::runtime::pages::Listed;

pub struct List<'a, W> {
    pub need: Need,
    /// The request with its filters. The source gives it its namespace.
    pub op: W,
    pub watch: bool,
    pub sorting: &'a Sorting,
}

impl<W> List<'_, W>
where
    W: Followed<Item: Row> + Routed,
    W::List: Listed<Item = <W as Followed>::Item> + Routed,
{
    /// `named` narrows the list, if any name was given. `row` takes an answer's item.
    pub async fn print<D: Serialize>(
        mut self,
        global: &Global,
        format: Format,
        named: Found<D>,
        row: impl Fn(&D) -> W::Item,
    ) -> Result<(), Failure> {
        if self.watch {
            let names = Vec::from_iter(named.all()?.iter().map(|it| row(it).full_name()));
            let source = Source::watching(global, self.need, &names).await?;
            self.op.namespace().clone_from(&source.namespace);
            let each = rows::follower(format, source.namespace.as_deref(), &names, self.sorting);
            return source.watch(self.op, each).await;
        }
        if !named.is_empty() {
            return named.finish(|found| {
                rows::named(format, global.all_namespaces, self.sorting, found, row)
            });
        }
        let source = Source::open(global, Question::new(self.need)).await?;
        self.op.namespace().clone_from(&source.namespace);
        let list = source.ask(self.op.list()).await?;
        rows::list(format, source.namespace.as_deref(), self.sorting, list)
    }
}
