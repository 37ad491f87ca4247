//! Tells a fleet that this cluster's daemon runs, for as long as it leads.

use std::convert::Infallible;
use std::time::Duration;

use headcount_api::ops::{Remarked, Status};
use headcount_core::fleet::Heartbeat;
use headcount_registry::{Beat, FleetHeart};
use tokio::time::sleep;

use crate::runtime::clock;
use crate::runtime::fence::Fence;
use crate::runtime::handle::Handle;

/// The wait for a term, for the records, or after a failure.
const PAUSE: Duration = Duration::from_millis(200);

/// The heartbeat of one `fleet://` registry.
pub struct Pacemaker {
    pub heart: FleetHeart,
    /// The registry's name, and its place among the core's.
    pub name: String,
    pub registry: usize,
    pub interval: Duration,
}

impl Pacemaker {
    /// With an election, beats only within a term.
    pub async fn run(mut self, core: Handle, fence: Option<Fence>) -> Infallible {
        let Some(fence) = fence else {
            return self.keep_beating(&core).await;
        };
        loop {
            fence.clone().guard(self.keep_beating(&core)).await;
            self.heart.let_go();
            sleep(PAUSE).await;
        }
    }

    async fn keep_beating(&mut self, core: &Handle) -> Infallible {
        let mut is_failing = false;
        loop {
            // A sandboxed core has no status while it restarts, and its counts stand still.
            let status = core.call(Status {}).await.ok();
            let counting = status.as_ref().filter(|it| it.is_counting());
            let is_whole = counting.is_some_and(|it| !it.stale && it.unread_namespaces.is_empty());
            let registry = counting.and_then(|it| it.registries.get(self.registry));
            let was_started = self.heart.is_started();
            // A cluster that comes back must not get traffic by its old counts.
            if !was_started && !registry.is_some_and(|registry| registry.caught_up) {
                sleep(PAUSE).await;
                continue;
            }
            let beat = self.heart.beat(Heartbeat::new(!is_whole)).await;
            match &beat {
                Ok(Beat::Held) if was_started && !is_failing => {}
                Ok(Beat::Held) => tracing::info!(registry = self.name, "holding the heartbeat"),
                Ok(_) => self.report_loss(core).await,
                Err(_) if is_failing => {}
                Err(error) => tracing::warn!(registry = self.name, "no heartbeat: {error}"),
            }
            is_failing = beat.is_err();
            let is_held = beat == Ok(Beat::Held);
            sleep(if is_held { self.interval } else { PAUSE }).await;
        }
    }

    async fn report_loss(&self, core: &Handle) {
        tracing::warn!(
            registry = self.name,
            "the heartbeat is gone; it starts again once the records are current"
        );
        let mut remarked = Remarked::default();
        remarked.now = clock::now();
        remarked.registry = self.registry;
        remarked.remarks.lost_records = true;
        // A core that has stopped starts again with a reconcile.
        let _ = core.call(remarked).await;
    }
}
