//! The IDs of namespaces and services. Cloud Map takes no names once a resource exists.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use headcount_core::Name;

use crate::mirror::{Fault, Location};

/// How to address one namespace or service, and what is known about it.
#[derive(Clone)]
pub(super) struct Handle {
    pub id: Option<String>,
    pub arn: Option<String>,
    /// Whether it is in DNS, as nothing that we make is.
    pub is_dns: bool,
    pub tags: Tags,
}

/// What a resource's tags said when they were last asked for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tags {
    Unread,
    Ours,
    Foreign,
    Hidden,
}

/// Every handle, by [`Location::name`]. The requests of a batch run side by side and share it.
#[derive(Default)]
pub(super) struct Handles(Mutex<BTreeMap<Name, Handle>>);

impl Handles {
    /// That of a namespace or a service, or of an endpoint's service.
    pub fn get(&self, location: &Location) -> Result<Handle, Fault> {
        self.lock()
            .get(&location.name())
            .cloned()
            .ok_or(Fault::Stale)
    }

    /// Whether `name` is known, and still stands for the resource with this ID.
    pub fn has(&self, name: &Name, id: &Option<String>) -> bool {
        self.lock().get(name).is_some_and(|handle| handle.id == *id)
    }

    pub fn insert(&self, location: &Location, handle: Handle) {
        self.lock().insert(location.name(), handle);
    }

    pub fn remove(&self, location: &Location) {
        self.lock().remove(&location.name());
    }

    pub fn set_tags(&self, location: &Location, tags: Tags) {
        if let Some(handle) = self.lock().get_mut(&location.name()) {
            handle.tags = tags;
        }
    }

    /// Keeps what is known about the tags of a resource that is listed again.
    pub fn remember(&self, found: BTreeMap<Name, Handle>) {
        let mut handles = self.lock();
        for (name, mut handle) in found {
            if let Some(known) = handles.get(&name)
                && known.id == handle.id
            {
                handle.tags = known.tags;
            }
            handles.insert(name, handle);
        }
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<Name, Handle>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
