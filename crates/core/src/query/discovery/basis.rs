//! What a DNS answer rests on, so that a host can keep it until that changes.

use super::{Zone, reverse};
use crate::model::Name;
use crate::model::dns::{canonical, within};
use crate::query::View;

impl Zone {
    /// The Service whose changes alone can affect a name's records, apart from the SOA's serial. An
    /// empty name or namespace stands for any. `None` if no Service can.
    pub fn basis_of(&self, name: &str) -> Option<Name> {
        let name = canonical(name);
        let Some(relative) = within(&name, self.name.as_str()) else {
            // Any Service may come to have the address.
            return reverse::read(&name).map(|_| Name::default());
        };
        match Vec::from_iter(relative.rsplit('.'))[..] {
            ["svc", namespace, name, ..] if !name.starts_with('_') => {
                Some(Name::new(namespace, name))
            }
            ["svc", namespace, ..] => Some(Name::new(namespace, "")),
            ["_udp", "_dns-sd", _] => Some(Name::default()),
            _ => None,
        }
    }
}

impl View<'_> {
    /// The Services whose DNS records may have changed since a [pulse](crate::Engine::pulse), in
    /// order. `None` if that is too long ago, or before
    /// [`keep_changes`](crate::Engine::keep_changes).
    pub fn touched_since(self, pulse: u64) -> Option<Vec<Name>> {
        // A pulse is twice the tracker's generation, and a bit for staleness.
        let generation = Some(pulse / 2).filter(|it| *it <= self.tracker.generation())?;
        let touched = self.tracker.journal().touched_after(generation)?;
        Some(touched.into_iter().cloned().collect())
    }
}
