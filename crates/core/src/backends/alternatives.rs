//! Two manifests of one name. As with kubectl the later one counts, unless it is a patch.

use crate::model::{Level, Notices};
use crate::store::{Row, Store};

/// Whether to store this row. What it replaces from another file is kept aside, to be checked
/// with the manifests beside it.
pub(super) fn admit(store: &mut Store, row: &Row, notices: &mut Notices) -> bool {
    let (old, new, is_patch) = match row {
        Row::Service(new) if new.uid.is_none() => {
            let Some(old) = store.services.get(&new.name) else {
                return true;
            };
            let is_patch =
                new.selector.is_empty() && !old.selector.is_empty() && new.external_name.is_empty();
            (old.location.clone(), &new.location, is_patch)
        }
        Row::Workload(new) if new.uid.is_none() => {
            let Some(old) = store.workload(new.kind, &new.name.namespace, &new.name.name) else {
                return true;
            };
            let is_patch = old.is_whole() && !new.is_whole();
            (old.location.clone(), &new.location, is_patch)
        }
        Row::Related(new) => {
            let old = store.related.get(new.kind, &new.name);
            if let Some(old) = old.and_then(|old| old.location.as_ref())
                && new
                    .location
                    .as_ref()
                    .is_some_and(|new| new.file() != old.file())
            {
                store.aside.rivals.push(row.identity());
            }
            return true;
        }
        _ => return true,
    };
    let (Some(old), Some(new)) = (old, new) else {
        return true;
    };
    // The same file was loaded again, perhaps after an edit.
    if old.start == new.start {
        return true;
    }
    let (kind, name) = row.identity();
    let this = format!("{kind} {name} at {}:{}", new.start.file, new.start.line);
    let that = format!("the one at {}:{}", old.start.file, old.start.line);
    if is_patch && old.file() != new.file() {
        let message = format!(
            "{this} looks like a patch of {that}, and is left out; give the output of kustomize build to check it"
        );
        notices.push(Level::Warning, message);
        return false;
    }
    let message =
        format!("{this} replaces {that}; if it is a patch, give the output of kustomize build");
    notices.push(Level::Warning, message);
    if old.file() == new.file() {
        return true;
    }
    if let Some(replaced) = store.workload(kind, &name.namespace, &name.name).cloned() {
        let shelf = &mut store.aside.workloads;
        shelf.put(&name, kind.name(), old.file(), replaced);
        shelf.remove(&name, kind.name(), new.file());
    } else if let Some(replaced) = store.services.get(&name).cloned() {
        let shelf = &mut store.aside.services;
        shelf.put(&name, kind.name(), old.file(), replaced);
        shelf.remove(&name, kind.name(), new.file());
    }
    true
}
