//! What is wrong with an engine, as its [`Status`] shows.

use super::Status;
use crate::publish::RegistryStatus;

impl Status {
    /// Each reason not to trust the counts or what the registries hold, with the next step. A
    /// healthy engine has none.
    pub fn troubles(&self) -> Vec<String> {
        let mut troubles = Vec::new();
        if !self.synced {
            troubles.push("the first lists are not complete; the daemon's log says why".into());
        } else if self.stale {
            troubles.push("the view is stale and stands still; check the API server".into());
        }
        for namespace in &self.unread_namespaces {
            troubles.push(format!(
                "the namespace {namespace} cannot be read; check the daemon's rights there"
            ));
        }
        if self.unreadable > 0 {
            troubles.push(format!(
                "objects that cannot be decoded: {}; the daemon's log names them",
                self.unreadable
            ));
        }
        // A standby writes nothing, and nobody does before the first lists.
        if self.synced && !self.standby {
            troubles.extend(self.registries.iter().flat_map(of_registry));
        }
        troubles
    }
}

fn of_registry(registry: &RegistryStatus) -> Vec<String> {
    let name = &registry.name;
    let mut troubles = match &registry.error {
        Some(error) => vec![format!("{name} is failing: {error}")],
        None if !registry.healthy => vec![format!("{name} has not been reconciled yet")],
        None => Vec::new(),
    };
    let services = [
        (
            registry.spared,
            "that the guard has spared; if that is not wanted, run with --allow-mass-delete",
        ),
        (
            registry.conflicts,
            "whose name another owner holds; the daemon's log says more",
        ),
        (
            registry.rejected,
            "that it cannot hold; the daemon's log says more",
        ),
    ];
    for (count, what) in services.into_iter().filter(|(count, _)| *count > 0) {
        let noun = if count == 1 { "Service" } else { "Services" };
        troubles.push(format!("{name} has {count} {noun} {what}"));
    }
    troubles
}
