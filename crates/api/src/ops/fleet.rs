//! The fleet's merge, for a host that follows the store itself.

use headcount_core::fleet::{Fleet as Merge, FleetSummary};
use headcount_core::{Millis, Name, Time, parse_duration};
use serde::{Deserialize, Serialize};

use crate::{Error, ErrorCode, Op, Session};

const DEFAULT_GRACE: Millis = 60_000;

/// News of the fleet's store. Keys are without the fleet's prefix.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FleetEvent {
    /// All keys are about to be given again.
    ListStarted,
    /// A key and its value, in a list or after a change.
    Put(String, String),
    /// A key is gone.
    Deleted(String),
    /// All keys have been given.
    ListCompleted,
    /// The store cannot be followed.
    Lost,
}

/// Takes news of the fleet's store, and adds up what it then holds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Fleet {
    /// The time of the events and of the answer.
    pub now: Time,
    /// What has happened since the last request.
    pub events: Vec<FleetEvent>,
    /// A duration or `never`, by default `60s`. It starts a new fleet, so give it once.
    pub grace: Option<String>,
    /// Narrows the answer to one namespace.
    pub namespace: Option<String>,
}

impl Op for Fleet {
    /// `None` until a list has been complete.
    type Answer = Option<FleetSummary>;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        match self.grace.as_deref() {
            None => {}
            Some("never") => session.fleet = Some(Merge::new(None)),
            Some(text) => {
                let grace = parse_duration(text).map_err(|error| {
                    Error::new(ErrorCode::BadRequest, format!("grace: {error}"))
                })?;
                session.fleet = Some(Merge::new(Some(grace)));
            }
        }
        let fleet = session
            .fleet
            .get_or_insert_with(|| Merge::new(Some(DEFAULT_GRACE)));
        let now = self.now;
        for event in self.events {
            match event {
                FleetEvent::ListStarted => fleet.handle_list_started(now),
                FleetEvent::Put(key, value) => {
                    crate::fleet::handle_put(fleet, now, &key, value.as_bytes());
                }
                FleetEvent::Deleted(key) => fleet.handle_deleted(now, &key),
                FleetEvent::ListCompleted => fleet.handle_list_completed(now),
                FleetEvent::Lost => fleet.handle_lost(now),
            }
        }
        let passes = |name: &Name| {
            self.namespace
                .as_ref()
                .is_none_or(|it| name.namespace == it.as_str())
        };
        Ok(fleet.is_synced().then(|| fleet.summary(now, &passes)))
    }
}
