//! Prometheus' scrape targets, a page at a time.

use std::net::{IpAddr, SocketAddr};

use serde::{Deserialize, Serialize};

use super::labels::Meta;
use crate::backends::roster::Roster;
use crate::backends::{Backend, Listing};
use crate::model::object::{self, AddressType, Phase, Port, ServiceType};
use crate::model::{Labels, Name, Selector, Str, family};
use crate::query::View;
use crate::store::{PodRow, ServiceRow};

/// What the targets stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Role {
    /// The backends of Services, once for each of the Service's ports.
    #[default]
    Endpointslice,
    /// The running pods that no Service selects, once for each port that they declare.
    Pod,
    /// The same for every running pod.
    AllPods,
}

/// Which targets to list. The default is every ready backend. An empty list narrows nothing.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TargetFilter {
    /// What the targets stand for.
    pub role: Role,
    /// By namespace.
    pub namespaces: Vec<Str>,
    /// By the Service's name, or its `NAMESPACE/NAME`.
    pub services: Vec<Str>,
    /// By the port's name, or its number on the Service or on the backend.
    pub ports: Vec<Str>,
    /// By the pod's labels. A backend that is no pod has none.
    pub pod_labels: Selector,
    /// By the Service's labels.
    pub service_labels: Selector,
    /// Whether to list those that are not ready too.
    pub include_not_ready: bool,
    /// Only addresses of this family. Otherwise each backend has its first family's if it can, and
    /// else the other's.
    pub family: Option<AddressType>,
}

/// An element of the list that Prometheus' `http_sd_configs` reads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct TargetGroup {
    /// One address, since labels belong to the group. It has no port for a container that declares
    /// none.
    pub targets: [String; 1],
    /// Its `__meta_kubernetes_*` labels.
    pub labels: Labels,
}

/// Where a page ended. It names what was last listed and not a position, so changes between two
/// pages neither lose nor repeat the targets that they do not touch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Cursor {
    namespace: Str,
    /// The last Service or pod.
    name: Str,
    /// The key of that Service's last backend, unless all of them are done.
    backend: Option<Str>,
}

struct Page<'a> {
    view: View<'a>,
    filter: &'a TargetFilter,
    groups: Vec<TargetGroup>,
    /// How many more objects may be looked at and targets be made.
    budget: usize,
}

impl View<'_> {
    /// The targets that follow `after`, and where to go on if there may be more.
    ///
    /// `effort` bounds the targets made and the objects looked at, so a page can be empty without
    /// being the last.
    pub fn targets(
        self,
        filter: &TargetFilter,
        after: Option<&Cursor>,
        effort: usize,
    ) -> (Vec<TargetGroup>, Option<Cursor>) {
        let mut page = Page {
            view: self,
            filter,
            groups: Vec::new(),
            budget: effort,
        };
        let next = page.fill(after.unwrap_or(&Cursor::default()));
        (page.groups, next)
    }
}

impl Page<'_> {
    /// Adds the targets that follow `after`. If the page fills up, returns where it ended.
    fn fill(&mut self, after: &Cursor) -> Option<Cursor> {
        let cluster = self.view.cluster;
        let filter = self.filter;
        let services = &cluster.store.services.table;
        let pods = &cluster.store.pods.table;
        let of_services = filter.role == Role::Endpointslice;
        let namespaces: Vec<_> = if of_services {
            services.namespaces().collect()
        } else {
            pods.namespaces().collect()
        };
        for namespace in namespaces {
            if *namespace < after.namespace
                || !cluster.shows_namespace(namespace)
                || !admits(&filter.namespaces, |wanted| namespace == wanted)
            {
                continue;
            }
            let last = (*namespace == after.namespace).then_some(after.name.as_str());
            let cursor = |name: &Str, backend| {
                Some(Cursor {
                    namespace: namespace.clone(),
                    name: name.clone(),
                    backend,
                })
            };
            if !of_services {
                for pod in pods.in_namespace(namespace, last) {
                    self.pod(pod);
                    if self.spend() {
                        return cursor(&pod.name, None);
                    }
                }
                continue;
            }
            // The last page may have ended within a Service, which may since have gone.
            let mut unfinished = None;
            let mut done = None;
            if let Some(name) = last
                && let Some(backend) = &after.backend
                && let Some(service) = services.get(namespace, name)
            {
                unfinished = Some(service);
                done = Some(backend.as_str());
            }
            for service in unfinished
                .into_iter()
                .chain(services.in_namespace(namespace, last))
            {
                let stopped_at = self.service(service, done.take());
                if stopped_at.is_some() || self.spend() {
                    return cursor(&service.name.name, stopped_at);
                }
            }
        }
        None
    }

    /// Counts one step, and tells whether the page is full.
    fn spend(&mut self) -> bool {
        self.budget = self.budget.saturating_sub(1);
        self.budget == 0
    }

    /// Adds the backends that follow `done`. If the page fills up, returns the key of the last.
    fn service(&mut self, service: &ServiceRow, done: Option<&str>) -> Option<Str> {
        let view = self.view;
        let filter = self.filter;
        let Name { namespace, name } = &service.name;
        let is_named = |wanted: &str| {
            wanted.split_once('/').unwrap_or((namespace, wanted)) == (namespace, name)
        };
        if service.service_type == ServiceType::ExternalName
            || !admits(&filter.services, is_named)
            || !filter.service_labels.matches(&service.labels)
            || !view.cluster.shows_service(service)
        {
            return None;
        }
        let roster = Roster::new(&view.cluster.store, service);
        let choices: Vec<_> = service
            .ports
            .iter()
            .map(|port| roster.choice(port, filter.family, filter.include_not_ready))
            .collect();
        let no_labels = Labels::default();
        let mut common = Meta::namespace(namespace);
        common.service(service);
        for backend in roster.backends.after(done) {
            let pod = pod_behind(view, backend);
            let labels = pod.map_or(&no_labels, |pod| &pod.labels);
            if filter.pod_labels.matches(labels) {
                for (choice, offered) in choices.iter().zip(&service.ports) {
                    let Some(endpoint) = choice
                        .endpoint(backend)
                        .filter(|endpoint| self.wants(endpoint.port, offered.number))
                    else {
                        continue;
                    };
                    let mut meta = common.clone();
                    meta.endpoint(endpoint);
                    if let Some(pod) = pod {
                        describe(pod, endpoint.port, &mut meta);
                    }
                    self.add(endpoint.address, Some(endpoint.port), meta);
                }
            }
            if self.spend() {
                return Some(backend.key().into());
            }
        }
        None
    }

    fn pod(&mut self, pod: &PodRow) {
        let cluster = self.view.cluster;
        let filter = self.filter;
        let is_ready = pod.is_ready() && !pod.terminating;
        if pod.phase != Phase::Running
            || !(is_ready || filter.include_not_ready)
            || !filter.pod_labels.matches(&pod.labels)
        {
            return;
        }
        if filter.role == Role::Pod {
            let mut selecting = cluster.store.services.selecting(pod);
            if selecting.any(|service| cluster.shows_service(service)) {
                return;
            }
        }
        let Some(&address) = pod
            .ips
            .iter()
            .find(|ip| filter.family.is_none_or(|only| family(**ip) == only))
        else {
            return;
        };
        let mut common = Meta::namespace(pod.namespace());
        common.pod(pod);
        for container in &pod.spec.containers {
            // An ordinary init container has ended by the time that its pod runs.
            if container.role == object::Role::Init {
                continue;
            }
            if container.ports.is_empty() && filter.ports.is_empty() {
                let mut meta = common.clone();
                meta.container(container, None);
                self.add(address, None, meta);
            }
            for port in &container.ports {
                if self.wants(port, port.number) {
                    let mut meta = common.clone();
                    meta.container(container, Some(port));
                    self.add(address, Some(port), meta);
                }
            }
        }
    }

    fn wants(&self, port: &Port<'_>, offered_as: u16) -> bool {
        let is_number = |wanted: &str| {
            wanted
                .parse()
                .is_ok_and(|number| [port.number, offered_as].contains(&number))
        };
        admits(&self.filter.ports, |wanted| {
            port.name == wanted || is_number(wanted)
        })
    }

    fn add(&mut self, address: IpAddr, port: Option<&Port<'_>>, meta: Meta) {
        let target = match (address, port) {
            (_, Some(port)) => SocketAddr::new(address, port.number).to_string(),
            (IpAddr::V4(_), None) => address.to_string(),
            (IpAddr::V6(_), None) => format!("[{address}]"),
        };
        self.groups.push(TargetGroup {
            targets: [target],
            labels: meta.finish(),
        });
        self.spend();
    }
}

fn admits(wanted: &[Str], matches: impl Fn(&str) -> bool) -> bool {
    wanted.is_empty() || wanted.iter().any(|wanted| matches(wanted))
}

/// A newer pod of the same name is not the one that a slice lists.
fn pod_behind<'a>(view: View<'a>, backend: Backend<'_, '_>) -> Option<&'a PodRow> {
    let Listing {
        slice, endpoint, ..
    } = backend.main();
    let pod = view.cluster.store.pods.table.get(
        endpoint.target_namespace(&slice.name.namespace),
        &endpoint.name,
    )?;
    (endpoint.is_pod(&slice.name.namespace, pod) && view.cluster.shows_namespace(pod.namespace()))
        .then_some(pod)
}

/// Adds a backend's pod, and the container that declares the port if there is one.
fn describe(pod: &PodRow, port: &Port<'_>, meta: &mut Meta) {
    meta.pod(pod);
    for container in &pod.spec.containers {
        for declared in &container.ports {
            if declared.number == port.number && declared.protocol == port.protocol {
                meta.container(container, Some(declared));
                return;
            }
        }
    }
}
