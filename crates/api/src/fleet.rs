//! The keys and values of the fleet's store, as a list and a watch bring them.

use headcount_core::Time;
use headcount_core::fleet::{Fleet, Heartbeat, Key, Record};

/// Gives `fleet` a key, without the prefix, and its value. Returns why it was skipped, if it was.
/// A key of no known shape is passed over in silence, since a later version may add some.
pub fn handle_put(fleet: &mut Fleet, now: Time, key: &str, value: &[u8]) -> Option<String> {
    match Key::parse(key)? {
        Key::Record(owner, service) => match serde_json::from_slice::<Record>(value) {
            Ok(record) => {
                let flaw = record.flaw();
                fleet.handle_record(now, &owner, &service, record);
                flaw
            }
            Err(error) => {
                let reason = format!("it is no record: {error}");
                fleet.handle_unreadable(key, &reason);
                Some(reason)
            }
        },
        // Whatever it holds, its lease is alive.
        Key::Heartbeat(owner) => {
            let heartbeat = serde_json::from_slice(value);
            fleet.handle_heartbeat(now, &owner, heartbeat.unwrap_or(Heartbeat::new(false)));
            None
        }
        _ => None,
    }
}
