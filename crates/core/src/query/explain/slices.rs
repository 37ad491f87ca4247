//! What the slices show by themselves, and where they disagree with the pods.

use super::kubectl;
use super::ports::{port_label, service_port_label};
use super::words::{IS, count, list, subject};
use super::{Case, Words};
use crate::backends::predict::resolve_port;
use crate::backends::{Backend, Listing};
use crate::model::distinct;
use crate::model::resource::Field;
use crate::query::answer::{Code, Finding, Severity};
use crate::store::{EndpointsRow, SliceRow};

const WAIT_FOR_CONTROLLER: &str = "This is usual for a moment after a change. If it lasts, check \
                                   that kube-controller-manager runs.";

impl<'a> Case<'_, 'a> {
    pub(super) fn slice_findings(&self) -> Vec<Finding> {
        let mut listed = vec![None; self.pods.len()];
        // The controller's endpoints for pods that are gone, and those that no selected pod
        // explains.
        let mut ghosts = Vec::new();
        let mut others = Vec::new();
        let expects_pods = !self.service.selector.is_empty() && self.view.cluster.knows_pods();
        let mut next = 0;
        for backend in self.backends.iter() {
            match self.selected_pod(backend.main(), next) {
                Some(index) => {
                    listed[index] = Some(backend);
                    next = index + 1;
                }
                None if expects_pods
                    && backend.0.iter().all(|listing| is_managed(listing.slice)) =>
                {
                    ghosts.push(backend)
                }
                None => others.push(backend),
            }
        }
        let mut findings = self.lagging(&listed);
        findings.extend(self.ghosts(&ghosts));
        findings.extend(self.leftovers());
        for terminating in [false, true] {
            findings.extend(self.unready(&others, terminating));
        }
        // Different backends may serve different ports, so it takes a port without backends or a
        // backend without ports.
        others.retain(|backend| backend.conditions().ready && !self.service.headless);
        let mut portless = others.clone();
        portless.retain(|backend| !backend.takes_traffic(self.service));
        for (index, &ready) in self.counts.ports.iter().enumerate() {
            let missing = if ready == 0 { &others } else { &portless };
            findings.extend(self.port_mismatch(missing, index));
        }
        findings.extend(self.host_names());
        findings.extend(self.overwritten());
        findings
    }

    /// The index in `pods` of the pod that is listed. Backends without a UID come in the pods' order,
    /// so `next` is tried first.
    fn selected_pod(&self, listing: Listing<'_>, next: usize) -> Option<usize> {
        let endpoint = listing.endpoint;
        let name = &endpoint.name;
        let index = match self.pods.get(next) {
            Some(pod) if pod.name == *name => next,
            _ => self
                .pods
                .binary_search_by_key(&name, |pod| &pod.name)
                .ok()?,
        };
        endpoint
            .is_pod(&listing.slice.name.namespace, self.pods[index])
            .then_some(index)
    }

    /// The selected pods that the controller would list otherwise than the slices do.
    fn lagging(&self, listed: &[Option<Backend<'_, '_>>]) -> Vec<Finding> {
        let mut unlisted = Vec::new();
        let mut behind = Vec::new();
        let mut ahead = Vec::new();
        // Then a backend that has one port has all, which spares a look at each.
        let are_ports_even = self.counts.ports.iter().all(|it| *it == self.counts.ready);
        for (&pod, backend) in self.pods.iter().zip(listed) {
            if pod.basis.is_assumed() {
                continue;
            }
            let is_due = self.exclusion(pod).is_none()
                && (self.service.publish_not_ready || (pod.is_ready() && !pod.terminating));
            let has_its_ports = |backend: &Backend<'_, '_>| {
                let mut ports = self
                    .service
                    .ports
                    .iter()
                    .filter(|port| resolve_port(&pod.spec, port).is_some());
                self.service.headless
                    || (are_ports_even && backend.takes_traffic(self.service))
                    || ports.all(|port| backend.is_listed_under(port))
            };
            match backend {
                None if is_due => unlisted.push(pod),
                Some(backend)
                    if is_due && !(backend.conditions().ready && has_its_ports(backend)) =>
                {
                    behind.push(pod)
                }
                Some(backend) if !is_due && backend.conditions().ready => ahead.push(pod),
                _ => {}
            }
        }
        let doubt = if self.view.cluster.knows_nodes() {
            ""
        } else {
            "; a missing Node would explain it, and Nodes were not read"
        };
        let groups = [
            (unlisted, "ready and in no slice", doubt),
            (
                behind,
                "ready, and listed as not ready or without a port",
                "",
            ),
            (
                ahead,
                "no longer fit for traffic, and still listed as ready",
                "",
            ),
        ];
        let mut findings = Vec::new();
        for (pods, state, detail) in groups {
            if pods.is_empty() {
                continue;
            }
            let words = Words {
                summary: "slices lag behind the pods".into(),
                message: format!("{} {state}{detail}", subject(pods.len(), "pod", IS)),
                fix: WAIT_FOR_CONTROLLER.into(),
            };
            findings.push(self.finding(Code::StaleSlice, Severity::Warning, pods, words));
        }
        findings
    }

    fn ghosts(&self, ghosts: &[Backend<'_, '_>]) -> Option<Finding> {
        if ghosts.is_empty() {
            return None;
        }
        // A pod that has just gone is listed as terminating for a moment, and takes no traffic.
        let severity = if ghosts.iter().any(|ghost| ghost.conditions().ready) {
            Severity::Warning
        } else {
            Severity::Info
        };
        let words = Words {
            summary: "slices list pods that are gone".into(),
            message: format!(
                "{} listed for a pod that is gone or no longer selected: {}",
                subject(ghosts.len(), "endpoint", IS),
                labels(ghosts)
            ),
            fix: WAIT_FOR_CONTROLLER.into(),
        };
        Some(self.about_endpoints(Code::StaleSlice, severity, ghosts, words))
    }

    /// The controller's slices that it no longer keeps for this Service.
    fn leftovers(&self) -> Option<Finding> {
        let has_selector = !self.service.selector.is_empty();
        let is_left = |slice: &&&SliceRow| {
            is_managed(slice)
                && !slice.endpoints.is_empty()
                && (!has_selector || slice.owner.differs_from(&self.service.uid))
        };
        let names: Vec<_> = self
            .slices
            .iter()
            .filter(is_left)
            .map(|slice| &slice.name.name)
            .collect();
        let first = names.first()?;
        let namespace = &self.service.name.namespace;
        let origin = if has_selector {
            "an earlier Service of this name"
        } else {
            "when the Service had a selector"
        };
        let words = Words {
            summary: format!("{} left over", count(names.len(), "slice")),
            message: format!(
                "{} left over from {origin}: {}",
                subject(names.len(), "slice", IS),
                list(&names)
            ),
            fix: format!(
                "Nothing keeps it up to date, so delete it: {}",
                kubectl::on("delete", "endpointslice", namespace, first)
            ),
        };
        Some(self.finding(Code::StaleSlice, Severity::Warning, [], words))
    }

    fn unready(&self, others: &[Backend<'_, '_>], terminating: bool) -> Option<Finding> {
        let is_it = |backend: &Backend<'_, '_>| {
            !backend.conditions().ready && backend.conditions().terminating == terminating
        };
        let unready: Vec<_> = others.iter().copied().filter(is_it).collect();
        let slice = unready.first()?.main().slice;
        let (state, severity) = if terminating {
            ("terminating", Severity::Info)
        } else {
            ("not ready", Severity::Warning)
        };
        let words = Words {
            summary: format!("{} {state}", count(unready.len(), "endpoint")),
            message: format!(
                "{} {state}: {}",
                subject(unready.len(), "endpoint", IS),
                labels(&unready)
            ),
            fix: match &*slice.managed_by {
                SliceRow::CONTROLLER => "Add the pods to the input to see why.".into(),
                SliceRow::MIRROR => {
                    "Check the backend, and notReadyAddresses in the Service's Endpoints object."
                        .into()
                }
                _ => format!(
                    "Check the backend, and whatever sets the conditions in slice {}.",
                    slice.name.name
                ),
            },
        };
        Some(self.about_endpoints(Code::EndpointNotReady, severity, &unready, words))
    }

    /// These ready backends are not listed under the port.
    fn port_mismatch(&self, missing: &[Backend<'_, '_>], index: usize) -> Option<Finding> {
        let port = &self.service.ports[index];
        let ready = self.counts.ports[index];
        let slice = missing.first()?.main().slice;
        let found = slice
            .ports
            .iter()
            .map(|port| port_label(&port.name, port.number, port.protocol));
        let found = if slice.ports.is_empty() {
            "no ports".to_owned()
        } else {
            list(found)
        };
        let wanted = if port.name.is_empty() {
            "without a name".to_owned()
        } else {
            format!("named {}", port.name)
        };
        let endpoints = self.endpoints();
        let mirrored = endpoints.filter(|it| it.slices.iter().any(|it| it.name == slice.name));
        let (holder, what) = match mirrored {
            Some(_) => ("its Endpoints object".to_owned(), "Endpoints"),
            None => (format!("slice {}", slice.name.name), "slice"),
        };
        let words = Words {
            summary: format!("no {what} port {wanted}"),
            message: format!(
                "port {} needs a {} {what} port {wanted}; {holder} has {found}",
                service_port_label(port),
                port.protocol,
            ),
            fix: format!(
                "Give the {what} port the name and protocol of the Service's. The numbers need \
                 not agree."
            ),
        };
        let severity = if ready == 0 {
            Severity::Error
        } else {
            Severity::Warning
        };
        let fix_at = match mirrored {
            Some(endpoints) => self.place_in(endpoints.location.as_deref(), &Field::SubsetPorts),
            None => self.place_of(&Field::Port(index)),
        };
        Some(Finding {
            fix_at,
            ..self.about_endpoints(Code::SlicePortMismatch, severity, missing, words)
        })
    }

    /// The Endpoints object of the Service's name.
    pub(super) fn endpoints(&self) -> Option<&'a EndpointsRow> {
        let name = &self.service.name;
        self.view
            .cluster
            .store
            .endpoints
            .get(&name.namespace, &name.name)
    }

    fn overwritten(&self) -> Option<Finding> {
        self.service.pod_selector()?;
        let endpoints = self.endpoints()?;
        if !endpoints.is_manifest
            || endpoints.slices.is_empty()
            || !self.is_in_same_folder(endpoints.location.as_deref())
        {
            return None;
        }
        let words = Words {
            summary: "hand-written Endpoints are overwritten".into(),
            message: format!(
                "the Service has the selector {}, so the controller replaces the addresses of its \
                 hand-written Endpoints object",
                self.service.selector
            ),
            fix: "Remove the selector to use those addresses, or else the Endpoints object.".into(),
        };
        Some(Finding {
            fix_at: self.place_of(&Field::Selector),
            ..self.finding(Code::EndpointsOverwritten, Severity::Warning, [], words)
        })
    }

    fn host_names(&self) -> Option<Finding> {
        let hosts = distinct(self.slices.iter().flat_map(|slice| slice.host_names()));
        if hosts.is_empty() {
            return None;
        }
        let words = Words {
            summary: "host names instead of addresses".into(),
            message: format!(
                "{} listed in an FQDN slice, which kube-proxy ignores: {}",
                subject(hosts.len(), "host name", IS),
                list(&hosts)
            ),
            fix: "List IP addresses in the slice, or make the Service an ExternalName.".into(),
        };
        Some(self.finding(Code::FqdnSlice, Severity::Info, [], words))
    }

    /// A finding whose pods are those that the endpoints refer to.
    fn about_endpoints(
        &self,
        code: Code,
        severity: Severity,
        backends: &[Backend<'_, '_>],
        words: Words,
    ) -> Finding {
        let endpoints = backends.iter().map(|backend| backend.main().endpoint);
        let pods = distinct(
            endpoints
                .filter(|e| e.targets_a_pod() && !e.name.is_empty())
                .map(|e| &e.name),
        );
        Finding {
            pods: pods.into_iter().cloned().collect(),
            ..self.finding(code, severity, [], words)
        }
    }
}

fn is_managed(slice: &SliceRow) -> bool {
    slice.managed_by == SliceRow::CONTROLLER
}

fn labels(backends: &[Backend<'_, '_>]) -> String {
    list(distinct(
        backends
            .iter()
            .map(|backend| backend.main().endpoint.label()),
    ))
}
