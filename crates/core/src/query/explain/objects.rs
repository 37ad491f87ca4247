//! The findings about some of the objects that depend on Services.

use super::lookups::Lookups;
use super::{dependents, explain, sort};
use crate::model::{Arrange, Kind, Name, distinct};
use crate::query::View;
use crate::query::answer::{Finding, ObjectRef};

impl View<'_> {
    /// The findings about one object that depends on Services, by Service.
    pub fn findings_about(self, kind: Kind, name: &Name) -> Vec<Finding> {
        self.findings_about_each(&[&ObjectRef::new(kind, name)])
    }

    /// The same for one object after another, which are in order. A Service is examined once,
    /// however many of them name it.
    pub(in crate::query) fn findings_about_each(self, objects: &[&ObjectRef]) -> Vec<Finding> {
        let store = &self.cluster.store;
        let lookups = Lookups::default();
        let is_examined = |name: &Name| self.cluster.shown_service(name).is_some();
        let mut services = Vec::new();
        let mut own = Vec::new();
        for object in objects {
            let Some(kind) = Kind::from_name(&object.kind) else {
                continue;
            };
            if let Some(set) = store.workload(kind, &object.namespace, &object.name) {
                own.extend(dependents::of_stateful_set(self, &lookups, set));
            }
            let Some(row) = store.related.get(kind, &object.full_name()) else {
                continue;
            };
            services.extend(row.backends.iter().map(|it| row.name_of(&it.target)));
            if kind == Kind::ServiceMonitor {
                let its = self
                    .service_rows(None)
                    .filter(|it| self.is_monitored_by(it, row));
                services.extend(its.map(|it| it.name.clone()));
            }
            own.extend(dependents::of_object(self, &lookups, row, &is_examined));
        }
        let is_asked = |object: &ObjectRef| objects.binary_search(&object).is_ok();
        let mut findings = self.why_each(services);
        findings.retain(|finding| finding.object.as_ref().is_some_and(is_asked));
        findings.extend(own);
        sort(&mut findings);
        findings.arrange_by(|a, b| a.object.cmp(&b.object));
        findings
    }

    /// [`why`](Self::why) for each of these Services that is shown, in name order.
    pub(in crate::query) fn why_each(self, names: Vec<Name>) -> Vec<Finding> {
        let names = distinct(names);
        let services = names.iter().filter_map(|it| self.cluster.shown_service(it));
        explain(self, &Vec::from_iter(services))
    }
}
