//! Ranks the Services that a search finds, and cuts out the part of the list that is on a screen.

mod parts;

pub use parts::{OverviewCursor, OverviewPart};
use serde::{Deserialize, Serialize};

use super::View;
use super::answer::{Health, HealthTally, IpOwner, Overview};
use super::parts::Effort;
use super::search::{Finds, Terms};
use super::{Ratings, Search};
use crate::model::Kind;

/// How many pods a search goes through at a time.
const STRETCH: usize = 8192;

/// Narrows an overview to one [`Health`], or to the Services whose published value waits to change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is a field of `HealthTally`")]
pub enum Only {
    Down,
    Degraded,
    Idle,
    Ok,
    Held,
}

impl Only {
    fn admits(self, health: Health, is_held: bool) -> bool {
        match self {
            Only::Down => health == Health::Down,
            Only::Degraded => health == Health::Degraded,
            Only::Idle => health == Health::Idle,
            Only::Ok => health == Health::Ok,
            Only::Held => is_held,
        }
    }
}

impl HealthTally {
    fn count(&mut self, health: Health, is_held: bool) {
        let count = match health {
            Health::Down => &mut self.down,
            Health::Degraded => &mut self.degraded,
            Health::Idle => &mut self.idle,
            Health::Ok => &mut self.ok,
        };
        *count = count.saturating_add(1);
        self.held = self.held.saturating_add(is_held.into());
    }
}

/// A list that has shrunk under its reader shows its end.
fn offset_within(matched: u32, offset: u32, limit: u32) -> u32 {
    if offset < matched {
        offset
    } else {
        matched.saturating_sub(limit)
    }
}

impl View<'_> {
    fn searched_owners(self, terms: &Terms, pod_limit: u32) -> Vec<IpOwner> {
        let mut owners = match terms {
            Terms::Address(ip) => self.ip_owners(*ip),
            _ => Vec::new(),
        };
        let mut pods_seen = 0;
        owners.retain(|owner| {
            pods_seen += u32::from(owner.kind == Kind::Pod);
            owner.kind != Kind::Pod || pods_seen <= pod_limit
        });
        owners
    }

    /// See [`Engine::overview`](crate::Engine::overview).
    pub(crate) fn overview(
        self,
        ratings: &mut Ratings,
        search: &Search,
        only: Option<Only>,
        offset: u32,
        limit: u32,
        pod_limit: u32,
    ) -> Overview {
        let mut finds = Finds::default();
        // In stretches, so that the listing can start at the first one with a pod.
        while !finds.count(self, search, &mut Effort::new(STRETCH)) {}
        let terms = finds.terms(search);
        let mut pods = Vec::new();
        let effort = &mut Effort::new(usize::MAX);
        finds.list(self, terms, pod_limit, effort, &mut pods);
        let is_found = finds.services(self, terms);
        let mut tally = HealthTally::default();
        // One list for each health, the worst first. Each stays in name order.
        let mut ranks = [const { Vec::new() }; 4];
        for ((name, service), rating) in self.tracker.items().iter().zip(ratings.judge(self)) {
            if !is_found(name) {
                continue;
            }
            let is_held = service.hold.is_some();
            tally.count(rating.health, is_held);
            if only.is_none_or(|only| only.admits(rating.health, is_held)) {
                ranks[rating.health as usize].push((service, rating));
            }
        }
        let matched = ranks.iter().map(|rank| rank.len() as u32).sum::<u32>();
        let offset = offset_within(matched, offset, limit);
        let items = ranks
            .iter()
            .flatten()
            .skip(offset as usize)
            .take(limit as usize);
        Overview {
            owners: self.searched_owners(terms, pod_limit),
            now: self.now,
            searched_by: terms.kind(),
            tally,
            matched,
            offset,
            items: items
                .map(|(service, rating)| rating.rate(service))
                .collect(),
            pods_matched: finds.pods,
            pods,
        }
    }
}
