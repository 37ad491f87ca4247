//! The overview in parts. Unlike the other answers, it changes the engine's cache of ratings.

use super::{Derived, Engine};
use crate::query::parts::{Effort, OverviewCursor, OverviewPart};
use crate::query::{Search, View};

impl Engine {
    /// The next step of an [`overview`](Self::overview).
    pub fn overview_part(
        &mut self,
        search: &Search,
        cursor: &mut OverviewCursor,
        effort: &mut Effort,
    ) -> OverviewPart {
        self.recount();
        let Derived { tracker, ratings } = &mut self.derived;
        let (cluster, prediction) = (&self.cluster, &self.prediction);
        let view = View::new(self.now, cluster, prediction, tracker, &self.publisher);
        cursor.advance(view, ratings, search, effort)
    }
}
