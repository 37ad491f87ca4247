//! A fleet that one task keeps current and many read.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use headcount_api::fleet::handle_put;
use headcount_core::fleet::Fleet;
use headcount_core::{Millis, Time};
use headcount_registry::{Address, EtcdOptions, FleetReader, FleetUpdate, follow_fleet};
use tokio::sync::watch;

use crate::runtime::clock;
use crate::runtime::failure::Failure;
use crate::runtime::terminal::printable;

/// A handle on the fleet. Each clone waits for changes by itself.
#[derive(Clone)]
pub struct SharedFleet {
    fleet: Arc<Mutex<Fleet>>,
    /// Why the store is lost, while it is. It is sent after every change.
    trouble: watch::Sender<Option<Failure>>,
    seen: watch::Receiver<Option<Failure>>,
}

impl SharedFleet {
    /// An empty fleet, to be fed through [`update`](Self::update).
    pub fn new(grace: Option<Millis>) -> Self {
        let (trouble, seen) = watch::channel(None);
        SharedFleet {
            fleet: Arc::new(Mutex::new(Fleet::new(grace))),
            trouble,
            seen,
        }
    }

    /// The fleet at `address`, which a task follows from now on.
    pub fn follow(
        address: &Address,
        options: &EtcdOptions,
        grace: Option<Millis>,
    ) -> Result<Self, Failure> {
        let reader = follow_fleet(address, options)?;
        let shared = SharedFleet::new(grace);
        tokio::spawn(shared.clone().feed(reader));
        Ok(shared)
    }

    pub fn read<T>(&self, ask: impl FnOnce(&Fleet, Time) -> T) -> T {
        let fleet = self.fleet.lock().unwrap_or_else(PoisonError::into_inner);
        ask(&fleet, clock::now())
    }

    pub fn update(&self, change: impl FnOnce(&mut Fleet, Time)) {
        let mut fleet = self.fleet.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut fleet, clock::now());
        drop(fleet);
        self.trouble.send_modify(|_| {});
    }

    /// Waits for an update that this handle has not waited for. The end of a grace is none.
    pub async fn changed(&mut self) {
        // It cannot fail, since this handle holds a sender.
        let _ = self.seen.changed().await;
    }

    /// Waits for the first list, for however long.
    pub async fn wait_until_synced(&mut self) {
        while !self.read(|fleet, _| fleet.is_synced()) {
            self.changed().await;
        }
    }

    /// Why the store cannot be followed, until a list is complete again.
    pub fn trouble(&self) -> Option<Failure> {
        self.trouble.borrow().clone()
    }

    async fn feed(self, mut reader: FleetReader) {
        let mut skipped = Skipped::default();
        loop {
            match reader.read().await {
                FleetUpdate::ListStarted => self.update(Fleet::handle_list_started),
                FleetUpdate::Keys(keys) => self.update(|fleet, now| {
                    for (key, value) in keys {
                        let reason = if let Some(value) = value {
                            handle_put(fleet, now, &key, &value)
                        } else {
                            fleet.handle_deleted(now, &key);
                            None
                        };
                        skipped.note(key, reason);
                    }
                }),
                FleetUpdate::ListCompleted => {
                    self.update(Fleet::handle_list_completed);
                    if self.trouble.send_replace(None).is_some() {
                        tracing::info!("following the fleet again");
                    }
                }
                FleetUpdate::Lost(error) => {
                    self.update(Fleet::handle_lost);
                    let before = self.trouble.send_replace(Some(error.clone().into()));
                    // A command that cannot wait ends here, with the same words as its error.
                    tokio::task::yield_now().await;
                    if before.is_none() {
                        tracing::warn!("{error}");
                    }
                }
                _ => {}
            }
            // A long list must not keep answers waiting.
            tokio::task::yield_now().await;
        }
    }
}

/// Why each key was skipped, so that a new list does not log it again.
#[derive(Default)]
struct Skipped(HashMap<String, String>);

impl Skipped {
    fn note(&mut self, key: String, reason: Option<String>) {
        let Some(reason) = reason else {
            self.0.remove(&key);
            return;
        };
        if self.0.get(&key) != Some(&reason) {
            tracing::warn!("skipped {}: {}", printable(&key), printable(&reason));
            self.0.insert(key, reason);
        }
    }
}
