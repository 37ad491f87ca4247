//! Ranks the Services that a search finds, and cuts out the part of the list that is on a screen.

use serde::{Deserialize, Serialize};

use super::pods::pod_item;
use super::{Search, Verdicts};
use crate::query::View;
use crate::query::answer::{Health, HealthTally, Overview};

/// Narrows an overview to one [`Health`], or to the Services whose published value waits to change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

impl View<'_> {
    /// See [`Engine::overview`](crate::Engine::overview).
    pub(crate) fn overview(
        self,
        verdicts: &mut Verdicts,
        search: &Search,
        only: Option<Only>,
        offset: u32,
        limit: u32,
        pod_limit: u32,
    ) -> Overview {
        let pods = self.search_pods(search);
        let is_found = self.search_services(search, &pods);
        let (mut tally, mut ranks) = (HealthTally::default(), [const { Vec::new() }; 4]);
        for ((name, service), verdict) in self.tracker.items().iter().zip(verdicts.judge(self)) {
            if !is_found(name) {
                continue;
            }
            let (count, its) = match verdict.health {
                Health::Down => (&mut tally.down, Only::Down),
                Health::Degraded => (&mut tally.degraded, Only::Degraded),
                Health::Idle => (&mut tally.idle, Only::Idle),
                Health::Ok => (&mut tally.ok, Only::Ok),
            };
            *count += 1;
            tally.held += u32::from(service.hold.is_some());
            if only.is_none_or(|only| only == its || (only == Only::Held && service.hold.is_some()))
            {
                ranks[verdict.health as usize].push((service, verdict));
            }
        }
        let matched = ranks.iter().map(|rank| rank.len() as u32).sum::<u32>();
        let offset = if offset < matched {
            offset
        } else {
            matched.saturating_sub(limit)
        };
        let items = ranks
            .iter()
            .flatten()
            .skip(offset as usize)
            .take(limit as usize);
        Overview {
            now: self.now,
            searched_by: search.kind(),
            tally,
            matched,
            offset,
            items: items
                .map(|(service, verdict)| verdict.rate(service))
                .collect(),
            pods_matched: pods.len() as u32,
            pods: pods
                .iter()
                .take(pod_limit as usize)
                .map(|pod| pod_item(pod))
                .collect(),
        }
    }
}
