//! A check in parts. An object's findings are listed under the Services that it names, so the
//! objects are looked at first, to learn where each one's belong.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::lookups::Lookups;
use super::{dependents, explain, sort};
use crate::model::{Kind, Name};
use crate::query::View;
use crate::query::answer::Finding;
use crate::query::parts::{Effort, ITEM, explaining, rows_after};

/// How far a check has come.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CheckCursor {
    /// For how many kinds every object has been looked at.
    kinds: usize,
    /// The last object that was looked at, and then the last Service that was listed.
    after: Option<Name>,
    /// Each Service that is yet to be listed, with an object that has a finding under it.
    faults: BTreeSet<(Name, Kind, Name)>,
    checked: u32,
    is_done: bool,
}

impl CheckCursor {
    /// How many Services were examined, once nothing follows.
    pub fn checked(&self) -> Option<u32> {
        self.is_done.then_some(self.checked)
    }

    /// The next findings of [`View::check_all`], which may be none.
    pub fn advance(
        &mut self,
        view: View<'_>,
        namespace: Option<&str>,
        effort: &mut Effort,
    ) -> Vec<Finding> {
        let Some(&kind) = Kind::ALL.get(self.kinds) else {
            return self.list(view, namespace, effort);
        };
        let store = &view.cluster.store;
        let after = self.after.take();
        let related = store.related.table(kind).into_iter();
        let related = related.flat_map(|it| rows_after(it, after.as_ref()));
        let sets = store.workloads.get(&kind);
        let sets = sets.filter(|_| kind == Kind::StatefulSet).into_iter();
        let sets = sets.flat_map(|it| rows_after(&it.table, after.as_ref()));
        let names = related.map(|it| &it.name).chain(sets.map(|it| &it.name));
        let (names, is_all) = effort.take(names.map(|name| (name, ITEM)));
        let lookups = Lookups::default();
        for &name in &names {
            for finding in of_object(view, &lookups, (kind, name), namespace, &|_| true) {
                self.faults.insert((place(&finding), kind, name.clone()));
            }
        }
        if is_all {
            self.kinds += 1;
        } else {
            self.after = names.last().copied().cloned();
        }
        Vec::new()
    }

    fn list(
        &mut self,
        view: View<'_>,
        namespace: Option<&str>,
        effort: &mut Effort,
    ) -> Vec<Finding> {
        let after = self.after.take();
        let furthest = self.faults.iter().nth(effort.items());
        let furthest = furthest.map(|(service, ..)| service.clone());
        let services = view
            .sized_services(namespace, after.as_ref())
            .take_while(|(it, _)| furthest.as_ref().is_none_or(|last| it.name <= *last));
        let (services, is_all) = effort.take(services.map(|(it, size)| (it, explaining(size))));
        let last = if is_all {
            furthest
        } else {
            services.last().map(|it| it.name.clone())
        };
        let is_due = |name: &Name| last.as_ref().is_none_or(|last| name <= last);

        let mut objects = BTreeSet::new();
        while self.faults.first().is_some_and(|(it, ..)| is_due(it)) {
            objects.extend(self.faults.pop_first().map(|(_, kind, name)| (kind, name)));
            effort.spend(ITEM);
        }
        let mut findings = explain(view, &services);
        let lookups = Lookups::default();
        let is_in_part = |name: &Name| is_due(name) && Some(name) > after.as_ref();
        for (kind, name) in objects {
            let mut its = of_object(view, &lookups, (kind, &name), namespace, &is_in_part);
            its.retain(|it| is_in_part(&place(it)));
            findings.extend(its);
        }
        sort(&mut findings);
        self.checked = self.checked.saturating_add(services.len() as u32);
        self.is_done = last.is_none();
        self.after = last;
        findings
    }
}

/// The Service under which a finding is listed.
fn place(finding: &Finding) -> Name {
    Name::new(finding.namespace.clone(), finding.service.clone())
}

fn of_object(
    view: View<'_>,
    lookups: &Lookups,
    (kind, name): (Kind, &Name),
    namespace: Option<&str>,
    is_due: &dyn Fn(&Name) -> bool,
) -> Vec<Finding> {
    let store = &view.cluster.store;
    if let Some(row) = store.related.get(kind, name) {
        return view.check_related(lookups, row, namespace, is_due);
    }
    let set = store.workload(kind, &name.namespace, &name.name);
    let set = set.filter(|_| view.is_checked(&name.namespace, namespace));
    Vec::from_iter(set.and_then(|set| dependents::of_stateful_set(view, lookups, set)))
}
