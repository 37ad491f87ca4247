//! The overview in parts: the pods are searched, the Services ranked, and then both are listed.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::{Only, offset_within};
use crate::model::{Arrange, Name};
use crate::query::answer::{HealthTally, Overview, PodItem, RatedService};
use crate::query::parts::{Effort, explaining};
use crate::query::search::Finds;
use crate::query::{Ratings, Search, View};

/// What an overview is to show, and how far it has come.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OverviewCursor {
    only: Option<Only>,
    offset: u32,
    limit: u32,
    pod_limit: u32,
    finds: Finds,
    /// The last Service that was ranked.
    after: Option<Name>,
    tally: HealthTally,
    matched: u32,
    /// For each health, as many as may be shown.
    ranks: [Vec<Name>; 4],
    /// Once all are ranked, those that are yet to be listed.
    due: Option<VecDeque<Name>>,
}

/// One step of an overview. They come in this order, and only `Frame` comes exactly once.
#[derive(Debug)]
pub enum OverviewPart {
    /// There is nothing to show yet.
    Ranking,
    /// The answer without its `items` and `pods`.
    Frame(Overview),
    /// The next `items`.
    Services(Vec<RatedService>),
    /// The next `pods`, and whether they end the answer.
    Pods(Vec<PodItem>, bool),
}

impl OverviewCursor {
    /// The start of what [`Engine::overview`](crate::Engine::overview) gives for these.
    pub fn new(only: Option<Only>, offset: u32, limit: u32, pod_limit: u32) -> Self {
        OverviewCursor {
            only,
            offset,
            limit,
            pod_limit,
            ..OverviewCursor::default()
        }
    }

    pub(crate) fn advance(
        &mut self,
        view: View<'_>,
        ratings: &mut Ratings,
        search: &Search,
        effort: &mut Effort,
    ) -> OverviewPart {
        if !self.finds.count(view, search, effort) {
            return OverviewPart::Ranking;
        }
        ratings.forget_outdated(view);
        match &mut self.due {
            None => self.rank(view, search, ratings, effort),
            Some(due) if due.is_empty() => self.list_pods(view, search, effort),
            Some(due) => OverviewPart::Services(list_services(view, ratings, due, effort)),
        }
    }

    fn rank(
        &mut self,
        view: View<'_>,
        search: &Search,
        ratings: &mut Ratings,
        effort: &mut Effort,
    ) -> OverviewPart {
        let terms = self.finds.terms(search);
        let is_found = self.finds.services(view, terms);
        let after = self.after.take();
        let services = view.services(None, after.as_ref());
        let services = services.map(|it| (Name::new(it.namespace.clone(), it.name.clone()), it));
        let found = services.filter(|(name, _)| is_found(name));
        let (services, is_all) = effort.take(found.map(|(name, item)| {
            let cost = match ratings.get(&name) {
                Some(_) => 1,
                None => explaining(item.total as usize),
            };
            ((name, item.hold.is_some()), cost)
        }));
        ratings.complete(view, &mut services.iter().map(|(name, _)| name));
        for (name, is_held) in &services {
            let Some(health) = ratings.get(name).map(|rating| rating.health) else {
                continue;
            };
            self.tally.count(health, *is_held);
            if self.only.is_none_or(|only| only.admits(health, *is_held)) {
                self.matched = self.matched.saturating_add(1);
                let rank = &mut self.ranks[health as usize];
                if rank.len() < self.offset.saturating_add(self.limit) as usize {
                    rank.push(name.clone());
                }
            }
        }
        if !is_all {
            self.after = services.last().map(|(name, _)| name.clone());
            return OverviewPart::Ranking;
        }
        let offset = offset_within(self.matched, self.offset, self.limit);
        let ranked = std::mem::take(&mut self.ranks).into_iter().flatten();
        let shown = ranked.skip(offset as usize).take(self.limit as usize);
        self.due = Some(shown.collect());
        let owners = view.searched_owners(terms, self.pod_limit);
        OverviewPart::Frame(Overview {
            now: view.now,
            searched_by: terms.kind(),
            tally: self.tally,
            matched: self.matched,
            offset,
            items: Vec::new(),
            pods_matched: self.finds.pods,
            pods: Vec::new(),
            owners,
        })
    }

    fn list_pods(&mut self, view: View<'_>, search: &Search, effort: &mut Effort) -> OverviewPart {
        let terms = self.finds.terms(search);
        let mut pods = Vec::new();
        let is_all = self
            .finds
            .list(view, terms, self.pod_limit, effort, &mut pods);
        OverviewPart::Pods(pods, is_all)
    }
}

/// The first of these as they are now, unless they have gone.
fn list_services(
    view: View<'_>,
    ratings: &mut Ratings,
    due: &mut VecDeque<Name>,
    effort: &mut Effort,
) -> Vec<RatedService> {
    let items = view.tracker.items();
    let (taken, _) = effort.take(due.iter().map(|name| {
        let item = items.get_key_value(name);
        let size = item.map_or(0, |(_, item)| item.total as usize);
        (item, explaining(size))
    }));
    due.drain(..taken.len());
    let mut names = Vec::from_iter(taken.iter().flatten().map(|(name, _)| *name));
    names.arrange();
    ratings.complete(view, &mut names.into_iter());
    let rate = |(name, item)| Some(ratings.get(name)?.rate(item));
    taken.into_iter().flatten().filter_map(rate).collect()
}
