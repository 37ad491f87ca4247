//! Why a Service lacks backends: each selected pod is walked through the EndpointSlice controller's
//! steps.
//!
//! Counts come from the slices, and pods only explain them. Each step says how much its cause
//! matters to a Service that still has a ready backend; [`Case::raise_causes`] then raises the causes of
//! one that has none.

mod absent;
mod all_but_one;
mod bystanders;
mod candidates;
mod dependents;
mod hints;
mod kinship;
mod kubectl;
mod label_diff;
mod local_traffic;
mod lookups;
mod near_miss;
mod objects;
mod one_pod;
mod openings;
mod own_workload;
mod parts;
mod pods;
mod policies;
mod ports;
mod probes;
mod slices;
mod spellings;
mod templates;
mod trouble;
mod unseen_pods;
mod words;
mod workloads;

use std::cell::OnceCell;
use std::cmp::Reverse;

use candidates::Candidates;
use kinship::Nearest;
use lookups::Lookups;
pub use parts::CheckCursor;
use templates::{Template, Templates};

use super::View;
use super::answer::{Code, Finding, Severity};
use crate::backends::{Backends, Counts};
use crate::model::object::ServiceType;
use crate::model::resource::Field;
use crate::model::{Arrange, Kind, Location, Name, Place};
use crate::store::{PodRow, RelatedRow, ServiceRow, SliceRow};

impl View<'_> {
    /// The findings about one Service, the gravest first. One with no ready backend has at least
    /// one, unless it is an ExternalName.
    pub fn why(self, name: &Name) -> Option<Vec<Finding>> {
        Some(explain(self, &[self.cluster.shown_service(name)?]))
    }

    /// The findings about the Services of one namespace or of all, by Service and then the gravest
    /// first. Those that an annotation silences are left out.
    pub fn check(self, namespace: Option<&str>) -> Vec<Finding> {
        let mut findings = self.check_all(namespace);
        findings.retain(|finding| !self.is_silenced(finding));
        findings
    }

    /// The same with the silenced ones. An object in the namespace is checked with all that it
    /// names, wherever that is.
    pub fn check_all(self, namespace: Option<&str>) -> Vec<Finding> {
        let store = &self.cluster.store;
        let mut findings = explain(self, &Vec::from_iter(self.service_rows(namespace)));
        let lookups = Lookups::default();
        for row in store.related.rows() {
            findings.extend(self.check_related(&lookups, row, namespace, &|_| true));
        }
        let sets = store.workloads.get(&Kind::StatefulSet).into_iter();
        for set in sets.flat_map(|sets| sets.table.rows()) {
            if self.is_checked(&set.name.namespace, namespace) {
                findings.extend(dependents::of_stateful_set(self, &lookups, set));
            }
        }
        sort(&mut findings);
        findings
    }

    fn is_checked(self, home: &str, asked: Option<&str>) -> bool {
        asked.is_none_or(|asked| asked == home) && self.cluster.shows_namespace(home)
    }

    /// What a check says of an object, besides what it says under the Services that it examines.
    /// Only the references to Services that are due are followed.
    fn check_related(
        self,
        lookups: &Lookups,
        row: &RelatedRow,
        namespace: Option<&str>,
        is_due: &dyn Fn(&Name) -> bool,
    ) -> Vec<Finding> {
        let is_asked = |home: &str| self.is_checked(home, namespace);
        let is_examined =
            |name: &Name| is_asked(&name.namespace) && self.cluster.shown_service(name).is_some();
        let is_ours = row.kind.is_namespaced() && is_asked(&row.name.namespace);
        if row.monitor.is_some() && !is_ours {
            return Vec::new();
        }
        let passed_over = |name: &Name| !is_due(name) || is_examined(name);
        let mut findings = dependents::of_object(self, lookups, row, &passed_over);
        findings.retain(|finding| is_ours || is_asked(&finding.namespace));
        findings
    }

    /// Whether the annotation `headcount.dev/ignore` of the finding's Service or object names its
    /// code.
    pub fn is_silenced(self, finding: &Finding) -> bool {
        let store = &self.cluster.store;
        let service = store
            .services
            .table
            .get(&finding.namespace, &finding.service);
        let of_object = finding.object.as_ref().and_then(|object| {
            let kind = Kind::from_name(&object.kind)?;
            match store.workload(kind, &object.namespace, &object.name) {
                Some(workload) => Some(&workload.ignored),
                None => Some(&store.related.get(kind, &object.full_name())?.ignored),
            }
        });
        let lists = service.map(|it| &it.ignored).into_iter().chain(of_object);
        let mut codes = lists.flat_map(|list| list.split(','));
        codes.any(|code| code.trim() == finding.code.name())
    }
}

/// By Service. Of each, the gravest first, and a cause before what it does to other objects.
fn sort(findings: &mut [Finding]) {
    fn key(it: &Finding) -> impl Ord {
        let service = (&it.namespace, &it.service);
        (
            service,
            Reverse(it.severity),
            &it.object,
            Reverse(it.pods.len()),
            it.code,
        )
    }
    findings.arrange_by(|a, b| key(a).cmp(&key(b)));
}

/// `services` are in name order.
pub(crate) fn explain<'a>(view: View<'a>, services: &'a [&'a ServiceRow]) -> Vec<Finding> {
    let store = &view.cluster.store;
    let mut candidates = Candidates::new(store, services);
    let mut findings = Vec::new();
    for services in services.chunk_by(|a, b| a.name.namespace == b.name.namespace) {
        let namespace = &services[0].name.namespace;
        let templates = Templates::new(store, namespace, view.prediction.is_on());
        for service in services {
            findings.extend(explain_one(view, service, &templates, &mut candidates));
        }
    }
    findings
}

/// The findings about a Service and the manifests that it replaced, the gravest first.
fn explain_one<'a>(
    view: View<'a>,
    service: &'a ServiceRow,
    templates: &Templates<'a>,
    candidates: &mut Candidates<'a>,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    if service.service_type != ServiceType::ExternalName {
        findings = Case::new(view, service, templates).findings(candidates);
    }
    if !templates.has_saved {
        for copy in view.cluster.store.aside.services.named(&service.name) {
            for finding in Case::of_replaced(view, copy, templates).faults(candidates) {
                let is_same =
                    |it: &Finding| it.message == finding.message && it.severity >= finding.severity;
                if !findings.iter().any(is_same) {
                    findings.push(finding);
                }
            }
        }
    }
    findings.extend(dependents::of_service(
        view,
        &candidates.lookups,
        service,
        templates,
        &findings,
    ));
    sort(&mut findings);
    findings
}

/// One Service under examination.
struct Case<'t, 'a> {
    view: View<'a>,
    service: &'a ServiceRow,
    /// Whether its namespace is known from manifests alone, so that what is absent may be
    /// installed elsewhere.
    is_manifest: bool,
    /// Whether a later manifest of its name replaced it, so that it has no pods or slices.
    is_replaced: bool,
    /// The pods that it selects, in name order.
    pods: Vec<&'a PodRow>,
    /// Those of its namespace.
    templates: &'t Templates<'a>,
    /// The templates that it selects.
    matching: Vec<&'t Template<'a>>,
    nearest: OnceCell<Nearest>,
    slices: Vec<&'a SliceRow>,
    backends: Backends<'a>,
    counts: Counts,
}

/// What a finding says.
struct Words {
    summary: String,
    message: String,
    fix: String,
}

impl<'t, 'a> Case<'t, 'a> {
    fn new(view: View<'a>, service: &'a ServiceRow, templates: &'t Templates<'a>) -> Self {
        let store = &view.cluster.store;
        let mut case = Case::of_replaced(view, service, templates);
        case.is_replaced = false;
        case.slices = store.slices.of(&service.name);
        // Slices beside a selector are a cluster's, whatever their labels say.
        if !service.selector.is_empty() && case.slices.iter().any(|it| it.is_hand_written) {
            case.is_manifest = false;
        }
        case.backends = Backends::new(&case.slices);
        case.counts = case.backends.count(service);
        case.pods.extend(store.selected_by(service));
        case.pods.sort_by(PodRow::by_name);
        case
    }

    fn of_replaced(view: View<'a>, service: &'a ServiceRow, templates: &'t Templates<'a>) -> Self {
        let backends = Backends::new(&[]);
        let matching = service.pod_selector().map(|it| templates.matching(&it));
        Case {
            view,
            service,
            is_manifest: !templates.has_saved,
            is_replaced: true,
            counts: backends.count(service),
            pods: Vec::new(),
            templates,
            matching: matching.unwrap_or_default(),
            nearest: OnceCell::new(),
            slices: Vec::new(),
            backends,
        }
    }

    /// What the templates alone show to be wrong.
    fn faults(&self, candidates: &mut Candidates<'a>) -> Vec<Finding> {
        let mut faults = self.named_port_findings();
        faults.extend(self.probe_findings());
        if self.matching.is_empty() && self.service.pod_selector().is_some() {
            faults.extend(self.absence_findings(candidates, &[]));
        }
        faults.retain(|fault| fault.severity > Severity::Info);
        faults
    }

    fn findings(&self, candidates: &mut Candidates<'a>) -> Vec<Finding> {
        let mut causes = self.pod_findings();
        causes.extend(self.unsaved_pods());
        causes.extend(self.slice_findings());
        causes.extend(self.named_port_findings());
        let slips = self.slips_beside_jobs(candidates);
        if !slips.is_empty() {
            causes.extend(slips);
        } else if self.is_down() && self.live_pods().next().is_none() {
            causes.extend(self.absence_findings(candidates, &causes));
        }
        if self.is_down() && causes.is_empty() {
            causes.push(self.not_predicted(
                &words::count(self.pods.len(), "pod manifest"),
                self.live_pods(),
            ));
        }
        let mut remarks = self.uncreated_pods();
        remarks.extend(self.probe_findings());
        remarks.extend(self.undeclared_port_findings());
        remarks.extend(self.several_workloads());
        remarks.extend(self.policy_findings(candidates));
        remarks.extend(self.local_traffic_findings());
        remarks.extend(self.withheld_hints());
        self.raise_causes(&mut causes);
        causes.extend(remarks);
        causes
    }

    fn location(&self) -> Option<&'a Location> {
        self.service.location.as_deref()
    }

    /// Where a field of the Service is written.
    fn place_of(&self, field: &Field) -> Option<Place> {
        Some(self.location()?.of(field))
    }

    /// Where a field of another manifest is written, or failing that the Service.
    fn place_in(&self, location: Option<&Location>, field: &Field) -> Option<Place> {
        match location {
            Some(location) => Some(location.of(field)),
            None => Some(self.location()?.start.clone()),
        }
    }

    fn is_down(&self) -> bool {
        self.counts.ready == 0
    }

    /// The selected pods that are, or may yet become, backends.
    fn live_pods(&self) -> impl Iterator<Item = &'a PodRow> {
        self.pods.iter().copied().filter(|pod| pod.is_live())
    }

    fn finding<'p>(
        &self,
        code: Code,
        severity: Severity,
        pods: impl IntoIterator<Item = &'p PodRow>,
        words: Words,
    ) -> Finding {
        let mut pods: Vec<_> = pods.into_iter().map(|pod| pod.name.clone()).collect();
        pods.arrange();
        let place = self.location().map(|location| &location.start);
        Finding {
            namespace: self.service.name.namespace.clone(),
            service: self.service.name.name.clone(),
            object: None,
            reason: None,
            code,
            severity,
            summary: words.summary,
            message: words.message,
            fix: words.fix,
            pods,
            pod_namespace: None,
            wanted: None,
            found: None,
            file: place.map(|place| place.file.clone()),
            line: place.map(|place| place.line),
            fix_at: place.cloned(),
        }
    }

    /// Makes errors of the causes of an outage. Pods that are leaving are its cause only if nothing
    /// else is.
    fn raise_causes(&self, causes: &mut [Finding]) {
        let is_leaving =
            |finding: &Finding| matches!(finding.code, Code::PodTerminating | Code::PodFinished);
        if self.is_down() {
            let only_leaving = causes.iter().all(is_leaving);
            for finding in causes {
                // These weigh themselves: a Service can be without pods on purpose, and manifests
                // do not show everything.
                let is_weighed = matches!(
                    finding.code,
                    Code::ScaledToZero
                        | Code::NoMatchingPods
                        | Code::NoSelectorNoSlices
                        | Code::SelectorNearMiss
                        | Code::PodsInOtherNamespace
                        | Code::NamedPortMissing
                );
                if !is_weighed && (only_leaving || !is_leaving(finding)) {
                    finding.severity = Severity::Error;
                }
            }
        }
    }
}
