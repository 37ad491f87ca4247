//! The way from a URL or an object to Services, by the Ingress and Gateway API specifications.

mod gateway;
mod ingress;
mod near_misses;
mod object;
mod start;
mod workload;

use std::cmp::Reverse;

use self::start::Request;
pub use self::start::Start;
use super::View;
use super::answer::{Finding, Hop, ObjectRef, Trace};
use super::dependents::{backends_of, port_of};
use crate::model::object::ServiceType;
use crate::model::related::{BackendRef, Match, PortRef};
use crate::model::{Kind, Name, Str, distinct};
use crate::store::RelatedRow;

/// A trace under way.
struct Tracer<'a> {
    view: View<'a>,
    /// Narrows the Ingresses and routes that may take a request.
    namespace: Option<&'a str>,
    trace: Trace,
}

impl View<'_> {
    /// The Service that `start` names, if one exists. That reading goes before any other.
    pub fn service_at(self, start: &Start, namespace: Option<&str>) -> Option<Name> {
        start.services(namespace).iter().find_map(|name| {
            let namespace = Some(&*name.namespace).filter(|it| !it.is_empty());
            let mut found = self.find(Kind::Service, namespace, &name.name);
            if found.len() == 1 { found.pop() } else { None }
        })
    }

    /// Where a URL, a host or an object leads.
    ///
    /// # Errors
    /// If no object, or several, have the name: those that may be meant.
    pub fn trace(self, start: &Start, namespace: Option<&str>) -> Result<Trace, Vec<Name>> {
        let mut tracer = Tracer {
            view: self,
            namespace,
            trace: Trace::default(),
        };
        if let Some(request) = &start.request {
            tracer.follow_request(request);
        } else if let Some((kind, name)) = start.object(namespace) {
            tracer.follow_object(kind, &name)?;
        }
        let mut trace = tracer.trace;
        trace.services = distinct(trace.services);
        Ok(trace)
    }

    /// The findings about the objects on the way, and then about the Services that get traffic. What an
    /// object's other rules lead to is left out, and so are those Services' other dependents.
    pub fn findings_along(self, trace: &Trace) -> Vec<Finding> {
        let on_path = trace.path.iter().map(|hop| &hop.object);
        let objects = distinct(on_path.chain(&trace.detached));
        let reached = distinct(trace.services.clone());
        let mut findings = self.findings_about_each(&objects);
        findings.retain(|it| {
            let service = Name::new(it.namespace.clone(), it.service.clone());
            it.service.is_empty() || reached.binary_search(&service).is_ok()
        });
        let with_traffic = trace.path.iter().filter(|hop| hop.percent != Some(0));
        let services = with_traffic.filter(|hop| hop.object.kind == Kind::Service.name());
        let own = self.why_each(services.map(|hop| hop.object.full_name()).collect());
        findings.extend(own.into_iter().filter(|it| it.object.is_none()));
        findings
    }
}

impl<'a> Tracer<'a> {
    fn follow_request(&mut self, request: &Request) {
        self.follow_ingresses(request);
        self.follow_gateways(request);
        let path = self.trace.path.iter();
        let entries = path.filter(|hop| hop.depth == 0).count();
        if entries == 0 {
            self.add_near_misses(request);
        } else {
            self.trace.near_misses.clear();
            self.trace.detached.clear();
        }
        if let Some(path) = &request.path {
            if entries > 1 {
                self.note("Several Ingress classes, Gateways or listeners answer. The address and port that the client connects to decide which one gets the request.".into());
            }
            if path.contains('%') || path.contains("//") {
                self.note("The path is matched as it is written. A controller may decode it or merge its slashes first.".into());
            }
        }
        if let Some(namespace) = self.namespace {
            self.note(format!(
                "Only the Ingresses and routes in namespace {namespace} were considered."
            ));
        }
    }

    /// The Ingresses or routes of one kind that may take a request, in no useful order.
    fn rows(&self, kind: Kind) -> impl Iterator<Item = &'a RelatedRow> + use<'a> {
        let namespace = self.namespace;
        let rows = self.view.cluster.store.related.of_kind(kind);
        rows.filter(move |row| namespace.is_none_or(|it| row.name.namespace == it))
    }

    fn note(&mut self, note: String) {
        const MOST: usize = 20;
        if self.trace.notes.len() < MOST && !self.trace.notes.contains(&note) {
            self.trace.notes.push(note);
        }
    }

    fn hop(&mut self, depth: u32, kind: Kind, name: &Name, detail: String) -> &mut Hop {
        let index = self.trace.path.len();
        self.trace.path.push(Hop {
            object: ObjectRef::new(kind, name),
            depth,
            detail,
            port: None,
            percent: None,
            ready: None,
        });
        &mut self.trace.path[index]
    }

    /// Adds one rule of an Ingress or a route, and its backends.
    fn follow_rule(&mut self, depth: u32, row: &RelatedRow, index: usize, mut detail: String) {
        let filters = row.rules.get(index).map_or(&[][..], |rule| &rule.filters);
        let has = |filter: &str| filters.iter().any(|it| it == filter);
        let backends = backends_of(row, index);
        let total: u64 = backends.iter().map(|it| u64::from(it.weight)).sum();
        let is_redirect = has("RequestRedirect");
        if is_redirect {
            detail += "; answers with a redirect";
        } else if total == 0 && row.kind.is_route() {
            detail += "; no backend takes its requests, so they fail";
        } else if total == 0 {
            detail += "; its backend is not a Service";
        }
        if has("ExtensionRef") {
            self.note(format!(
                "{} has a filter of its controller's own, which may answer or send the request elsewhere.",
                row.title()
            ));
        }
        self.hop(depth, row.kind, &row.name, detail);
        if is_redirect {
            return;
        }
        for backend in backends {
            let percent = (u64::from(backend.weight) * 100 + total / 2) / total.max(1);
            let percent = percent.max(u64::from(backend.weight > 0));
            self.follow_backend(depth + 1, row, backend, percent as u32);
        }
    }

    fn follow_backend(&mut self, depth: u32, row: &RelatedRow, backend: &BackendRef, percent: u32) {
        let name = row.name_of(&backend.target);
        let (port, ready, mut detail) = self.standing(row, backend, &name);
        if backend.is_mirror {
            detail += "; gets a copy of each request";
        } else if percent != 100 {
            detail += &format!("; {percent}% of the requests");
        }
        let hop = self.hop(depth, Kind::Service, &name, detail);
        hop.object.kind = backend.target.kind.clone();
        hop.port = port;
        hop.ready = ready;
        hop.percent = Some(percent);
        if backend.target.is_service() {
            self.trace.services.push(name);
        }
    }

    /// A backend's port, its ready count, and both in words.
    fn standing(
        &self,
        row: &RelatedRow,
        backend: &BackendRef,
        name: &Name,
    ) -> (Option<u16>, Option<u32>, String) {
        let cluster = self.view.cluster;
        let (mut number, wanted) = match &backend.port {
            PortRef::Number(number) => (Some(*number), format!("port {number}")),
            PortRef::Name(name) => (None, format!("port {name}")),
            PortRef::Unset => (None, "no port is named".to_owned()),
        };
        let mut ready = None;
        let state = match cluster.store.services.get(name) {
            _ if !backend.target.is_service() => "not a Service, so it is not followed".into(),
            _ if !self.view.is_permitted(row, backend) => "no ReferenceGrant allows it".into(),
            None if cluster.knows(Kind::Service, &name.namespace) => "no such Service".into(),
            None => "not read".into(),
            Some(service) if service.service_type == ServiceType::ExternalName => {
                format!("an ExternalName for {}", service.external_name)
            }
            Some(service) => match port_of(service, row.kind, backend) {
                None => "no such port".into(),
                Some((index, port)) => {
                    number = Some(port.number);
                    let item = self.view.tracker.items().get(name);
                    ready = item.and_then(|it| Some(it.ports.get(index)?.ready));
                    ready.map_or("not counted".into(), |ready| format!("{ready} ready"))
                }
            },
        };
        (number, ready, format!("{wanted}: {state}"))
    }
}

/// Of two objects that are otherwise equal, the greater wins: the older, and then the first by
/// `NAMESPACE/NAME`. One that is not created yet is the youngest.
fn seniority(row: &RelatedRow) -> Reverse<(bool, &Str, String)> {
    Reverse((row.created.is_empty(), &row.created, row.name.to_string()))
}

/// Whether `prefix` starts `path`, element by element. Its last slash does not count.
fn has_prefix(path: &str, prefix: &str) -> bool {
    let rest = path.strip_prefix(prefix.trim_end_matches('/'));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// `PathPrefix /cart, method POST, header x-beta`.
fn describe(wanted: &Match) -> String {
    let mut words = format!("{} {}", wanted.path_type, wanted.path);
    if !wanted.method.is_empty() {
        words += &format!(", method {}", wanted.method);
    }
    for header in &wanted.headers {
        words += &format!(", header {header}");
    }
    for parameter in &wanted.query {
        words += &format!(", query {}={}", parameter.name, parameter.value);
    }
    words
}

/// A whole rule: its host, if it is an Ingress's, and all its matches.
fn describe_rule(row: &RelatedRow, index: usize) -> String {
    let rule = row.rules.get(index);
    let matches = rule.iter().flat_map(|rule| &rule.matches).map(describe);
    let matches = Vec::from_iter(matches).join(" or ");
    match rule {
        Some(rule) if rule.is_default => "default backend".into(),
        Some(rule) if !rule.host.is_empty() => format!("{}, {matches}", rule.host),
        _ if row.kind == Kind::Ingress => format!("any host, {matches}"),
        _ if matches.is_empty() => format!("rule {}, every request", index + 1),
        _ => format!("rule {}, {matches}", index + 1),
    }
}
