//! Writes what the watches bring as lines, and plays such lines back.

use headcount_core::resource::Resource;
use headcount_core::{Effect, Engine, InvalidObject, Kind, Scope, Str, SyncEvent, Time};
use headcount_wire::{Change, write_record};

use crate::Session;

/// The lines of `run --record`, until the host takes them.
///
/// Time counts from the end of the first lists, and those are all at 0. So a replay, which starts
/// synced, sees them in one millisecond and publishes what the daemon did.
#[derive(Default)]
pub(crate) struct Recorder {
    pub lines: Vec<String>,
    synced_at: Option<Time>,
    /// The namespaces that the recording has as not read yet.
    unread: Vec<Str>,
}

impl Recorder {
    /// Starts the clock if the first lists are complete, and keeps a replay from publishing the
    /// unread namespaces.
    pub fn observe(&mut self, engine: &Engine) {
        if self.synced_at.is_none() && engine.is_synced() {
            self.synced_at = Some(engine.now());
        }
        let unread: Vec<_> = engine.unread_namespaces().cloned().collect();
        let before = std::mem::replace(&mut self.unread, unread.clone());
        for namespace in unread
            .iter()
            .filter(|namespace| !before.contains(namespace))
        {
            self.record(
                engine.now(),
                &Change::Stale(Kind::Namespace, Some(namespace.clone())),
                false,
            );
        }
        for namespace in before
            .into_iter()
            .filter(|namespace| !unread.contains(namespace))
        {
            self.record(
                engine.now(),
                &Change::Live(Kind::Namespace, Some(namespace)),
                false,
            );
        }
    }

    pub fn record(&mut self, now: Time, change: &Change<'_>, added: bool) {
        let at = Time(self.synced_at.map_or(0, |start| now.since(start)));
        self.lines.push(write_record(at, change, added));
    }

    /// Applies an object, and records it if that changed anything.
    pub fn apply(&mut self, engine: &mut Engine, now: Time, resource: Resource<'_>) {
        if let Ok(effect @ (Effect::Added | Effect::Modified)) =
            engine.apply_resource(now, resource.clone())
            && let Some(mut object) = resource.into_object()
        {
            engine.config().trim(&mut object);
            self.record(
                engine.now(),
                &Change::Applied(object),
                effect == Effect::Added,
            );
        }
    }
}

pub(crate) fn apply_change(
    engine: &mut Engine,
    at: Time,
    change: Change<'_>,
) -> Result<(), InvalidObject> {
    match change {
        Change::Applied(object) => {
            engine.apply(at, object)?;
        }
        Change::Deleted(kind, name) => {
            engine.delete(at, kind, &name);
        }
        Change::Stale(kind, namespace) => {
            engine.handle_sync(at, &Scope { kind, namespace }, SyncEvent::Lost);
        }
        Change::Live(kind, namespace) => {
            engine.handle_sync(at, &Scope { kind, namespace }, SyncEvent::Live);
        }
    }
    Ok(())
}

/// Meets every deadline before `end` one by one, so that no change hides behind a later one.
pub(crate) fn run_until(session: &mut Session, end: Time) {
    let mut last = None;
    // A deadline that stays is a registry's, which a replay does not serve.
    while let Some(due) = session.engine.poll_timeout()
        && due < end
        && Some(due) != last
    {
        session.engine.handle_timeout(due);
        session.replayed.extend(session.engine.poll_changes());
        last = Some(due);
    }
}
