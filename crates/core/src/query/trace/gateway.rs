//! Which listener of each Gateway takes a request, and then which rule of which route.

use std::cmp::Reverse;
use std::ptr;

use super::{Request, Tracer, describe, describe_rule, has_prefix, seniority};
use crate::model::related::{Listener, Match};
use crate::model::{Arrange, Kind, Name, distinct, grouped};
use crate::query::answer::ObjectRef;
use crate::query::attachment::{Attachment, covers};
use crate::store::RelatedRow;

/// The routes that can carry a URL's request.
pub(super) const ROUTES: [Kind; 4] = [
    Kind::HTTPRoute,
    Kind::GRPCRoute,
    Kind::TLSRoute,
    Kind::TCPRoute,
];

/// A listener, and the Gateway or ListenerSet that has it.
pub(super) type Door<'a> = (&'a RelatedRow, &'a Listener);

/// A match that the URL does not rule out.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    route: &'a RelatedRow,
    index: usize,
    /// `None` for a rule that takes everything.
    wanted: Option<&'a Match>,
}

impl Candidate<'_> {
    /// Whether a GET without special headers is known to meet it.
    fn is_certain(self) -> bool {
        self.wanted.is_none_or(|it| {
            (it.method.is_empty() || it.method == "GET")
                && it.headers.is_empty()
                && !is_pattern(it)
                && !it.query.iter().any(|parameter| parameter.is_pattern)
        })
    }

    /// The specification's order of precedence, where the greatest wins.
    fn rank(self, request: &Request, listener: &str) -> [usize; 7] {
        let hostnames = self.route.hostnames.iter().map(|it| it.as_str());
        let hostnames = hostnames.filter(|it| covers(it, &request.host));
        let host = hostnames.chain([listener]).map(closeness).max();
        let host = host.unwrap_or(0);
        let Some(wanted) = self.wanted else {
            return [host, 0, 1, 0, 0, 0, 0];
        };
        // Where a pattern stands is left to the controller, so it may be first.
        let exactness =
            usize::from(wanted.path_type == "Exact") + 2 * usize::from(is_pattern(wanted));
        let (length, grpc_method) = match grpc_parts(self.route, wanted) {
            Some((service, method)) => (service.len() + 1, method.len()),
            None => (wanted.path.len(), 0),
        };
        let method = usize::from(!wanted.method.is_empty());
        let (headers, query) = (wanted.headers.len(), wanted.query.len());
        [host, exactness, length, grpc_method, method, headers, query]
    }

    fn describe(self) -> String {
        match self.wanted {
            Some(wanted) => format!("rule {}, {}", self.index + 1, describe(wanted)),
            None => describe_rule(self.route, self.index),
        }
    }
}

fn is_pattern(wanted: &Match) -> bool {
    wanted.path_type != "Exact" && wanted.path_type != "PathPrefix"
}

/// Of the host names that cover one host, the greatest is the most specific.
fn closeness(hostname: &str) -> usize {
    if hostname.is_empty() || hostname.starts_with('*') {
        hostname.len()
    } else {
        usize::MAX
    }
}

fn grpc_parts<'m>(route: &RelatedRow, wanted: &'m Match) -> Option<(&'m str, &'m str)> {
    let is_method = route.kind == Kind::GRPCRoute && wanted.path_type == "Exact";
    if !is_method {
        return None;
    }
    wanted.path.strip_prefix('/')?.split_once('/')
}

fn may_meet(request: &Request, route: &RelatedRow, wanted: &Match) -> bool {
    let Some(path) = &request.path else {
        return true;
    };
    let has_path = match (grpc_parts(route, wanted), wanted.path_type.as_str()) {
        (Some((service, method)), _) => path[1..].split_once('/').is_some_and(|its| {
            (service.is_empty() || service == its.0) && (method.is_empty() || method == its.1)
        }),
        (None, "Exact") => wanted.path == path.as_str(),
        (None, "PathPrefix") => has_prefix(path, &wanted.path),
        (None, _) => true,
    };
    has_path
        && wanted.query.iter().all(|it| {
            let value = request.parameter(&it.name);
            value.is_some_and(|value| it.is_pattern || value == it.value.as_bytes())
        })
}

pub(super) fn has_host(route: &RelatedRow, host: &str) -> bool {
    route.hostnames.is_empty() || route.hostnames.iter().any(|it| covers(it, host))
}

fn hears(listener: &Listener, request: &Request) -> bool {
    let speaks = match listener.protocol.as_str() {
        "HTTP" => request.is_secure != Some(true),
        "HTTPS" | "TLS" => request.is_secure != Some(false),
        // It knows no host, so only its port can single it out.
        "TCP" => request.port.is_some(),
        _ => false,
    };
    speaks
        && request.port.is_none_or(|port| port == listener.port)
        && covers(&listener.hostname, &request.host)
}

/// On each port, only the listener with the most specific host name gets the request.
fn doors_for<'a>(request: &Request, doors: Vec<Door<'a>>) -> Vec<Door<'a>> {
    let mut heard = Vec::from_iter(0..doors.len());
    heard.retain(|at| hears(doors[*at].1, request));
    let port = |at: &usize| doors[*at].1.port;
    heard.arrange_by_key(port);
    let mut ports = Vec::from_iter(heard.chunk_by(|a, b| port(a) == port(b)));
    ports.arrange_by_key(|rivals| rivals[0]);
    let best = ports.into_iter().filter_map(|rivals| {
        let rivals = rivals.iter().map(|at| doors[*at]);
        rivals.min_by_key(|(_, it)| Reverse(closeness(&it.hostname)))
    });
    best.collect()
}

/// `listener https (HTTPS, port 443, *.example)`.
pub(super) fn describe_listener(listener: &Listener) -> String {
    let Listener {
        name,
        protocol,
        port,
        hostname,
        ..
    } = listener;
    let host = if hostname.is_empty() {
        "any host"
    } else {
        hostname
    };
    format!("listener {name} ({protocol}, port {port}, {host})")
}

impl<'a> Tracer<'a> {
    pub(super) fn follow_gateways(&mut self, request: &Request) {
        let candidates = self.candidates(request);
        let related = &self.view.cluster.store.related;
        // Each candidate with each listener that it is attached to, or each parent that is unknown.
        let mut attached = Vec::new();
        let mut unplaced = Vec::new();
        let mut gateways = Vec::new();
        for &candidate in &candidates {
            let route = candidate.route;
            for parent in route.parents.iter().filter(|it| !it.target.is_service()) {
                let is_unknown = match self.view.attachment(route, parent) {
                    Attachment::Attached(owner, listeners) => {
                        attached.extend(
                            listeners
                                .into_iter()
                                .map(|it| (ptr::from_ref(it), candidate)),
                        );
                        gateways.push(match owner.parents.first() {
                            Some(gateway) => owner.name_of(&gateway.target),
                            None => owner.name.clone(),
                        });
                        continue;
                    }
                    Attachment::Unknown => true,
                    // Another chart may install it.
                    Attachment::NoParent => self.view.cluster.scopes.is_empty(),
                    _ => false,
                };
                if is_unknown && route.kind != Kind::TCPRoute {
                    unplaced.push((route.name_of(&parent.target), candidate));
                } else {
                    let object = ObjectRef::new(route.kind, &route.name);
                    self.trace.detached.push(object);
                }
            }
        }
        gateways = distinct(gateways);
        attached.arrange_by_key(|(listener, _)| *listener);
        let sets = self.listener_sets();
        for gateway in gateways
            .iter()
            .filter_map(|it| related.get(Kind::Gateway, it))
        {
            for (owner, listener) in doors_for(request, self.doors(gateway, &sets)) {
                let here = attached
                    .run(&|(it, _)| it.cmp(&ptr::from_ref(listener)))
                    .iter();
                let here = Vec::from_iter(here.map(|(_, candidate)| *candidate));
                let chosen = self.choose(request, &listener.hostname, &here);
                if chosen.is_empty() {
                    self.trace.near_misses.push(format!(
                        "The request comes to {} of {}, where no route takes it.",
                        describe_listener(listener),
                        owner.title()
                    ));
                    continue;
                }
                let depth = self.enter(gateway, (owner, listener));
                self.follow_chosen(depth, &chosen);
            }
        }
        self.follow_unplaced(request, unplaced);
    }

    /// The matches that the URL does not rule out, in name order.
    fn candidates(&self, request: &Request) -> Vec<Candidate<'a>> {
        let mut candidates = Vec::new();
        let routes = ROUTES.into_iter().flat_map(|kind| self.rows(kind));
        for route in routes.filter(|route| has_host(route, &request.host)) {
            // The API server gives a route without rules one that takes everything.
            for index in 0..route.rules.len().max(1) {
                let matches = route.rules.get(index).map_or(&[][..], |it| &it.matches);
                let met = matches.iter().filter(|it| may_meet(request, route, it));
                let all = matches.is_empty().then_some(None);
                let wanted = met.map(Some).chain(all);
                candidates.extend(wanted.map(|wanted| Candidate {
                    route,
                    index,
                    wanted,
                }));
            }
        }
        candidates.arrange_by_key(|it| {
            (
                it.route.kind,
                &it.route.name,
                it.index,
                it.wanted.map(ptr::from_ref),
            )
        });
        candidates
    }

    /// Each ListenerSet under the name of each of its parents, and there the oldest first.
    pub(super) fn listener_sets(&self) -> Vec<(Name, &'a RelatedRow)> {
        let mut sets = Vec::new();
        for set in self.view.cluster.store.related.of_kind(Kind::ListenerSet) {
            for parent in distinct(set.parents.iter().map(|it| set.name_of(&it.target))) {
                sets.push((parent, set));
            }
        }
        sets.arrange_by(|a, b| {
            a.0.cmp(&b.0)
                .then_with(|| seniority(b.1).cmp(&seniority(a.1)))
        });
        sets
    }

    /// A Gateway's own listeners, and then those of the ListenerSets that it takes.
    pub(super) fn doors(
        &self,
        gateway: &'a RelatedRow,
        sets: &[(Name, &'a RelatedRow)],
    ) -> Vec<Door<'a>> {
        let sets = sets.run(&|(parent, _)| parent.cmp(&gateway.name));
        let taken = sets.iter().map(|(_, set)| *set).filter(|set| {
            let mut choice = gateway.listener_sets.iter();
            choice.any(|it| self.view.admits(it, gateway, &set.name.namespace))
        });
        let owners = [gateway].into_iter().chain(taken);
        owners
            .flat_map(|owner| owner.listeners.iter().map(move |it| (owner, it)))
            .collect()
    }

    /// Adds the hops up to a listener, and returns the depth of its routes.
    pub(super) fn enter(&mut self, gateway: &RelatedRow, (owner, listener): Door<'_>) -> u32 {
        let depth = u32::from(!ptr::eq(owner, gateway));
        if depth > 0 {
            self.hop(
                0,
                gateway.kind,
                &gateway.name,
                format!("class {}", gateway.class),
            );
        }
        let hop = self.hop(depth, owner.kind, &owner.name, describe_listener(listener));
        hop.port = Some(listener.port);
        depth + 1
    }

    /// The match that wins, with notes of those that might. Without a path, every rule.
    fn choose(
        &mut self,
        request: &Request,
        listener: &str,
        candidates: &[Candidate<'a>],
    ) -> Vec<Candidate<'a>> {
        if request.path.is_none() {
            let whole = |it: &Candidate<'a>| Candidate {
                wanted: None,
                ..*it
            };
            let mut rules = Vec::from_iter(candidates.iter().map(whole));
            rules.dedup_by(|a, b| ptr::eq(a.route, b.route) && a.index == b.index);
            return rules;
        }
        let order = |it: &Candidate<'a>| {
            (
                it.rank(request, listener),
                seniority(it.route),
                Reverse(it.index),
            )
        };
        let certain = candidates.iter().copied().filter(|it| it.is_certain());
        let winner = certain.max_by_key(order);
        let best = winner.as_ref().map(order);
        for rival in candidates {
            if !rival.is_certain() && Some(order(rival)) > best {
                self.note(format!(
                    "{} takes the request instead if it meets {}. This answer is for a GET without special headers, and evaluates no regular expression.",
                    rival.route.title(),
                    rival.describe()
                ));
            } else if let Some(winner) = winner
                && !ptr::eq(rival.route, winner.route)
                && rival.route.created.is_empty()
                && rival.rank(request, listener) == winner.rank(request, listener)
            {
                self.note(format!(
                    "{} fits just as well as {}. Whichever is created first wins.",
                    rival.route.title(),
                    winner.route.title()
                ));
            }
        }
        Vec::from_iter(winner)
    }

    fn follow_chosen(&mut self, depth: u32, chosen: &[Candidate<'_>]) {
        for it in chosen {
            self.follow_rule(depth, it.route, it.index, it.describe());
        }
    }

    /// The routes of parents that were not read are taken to be attached.
    fn follow_unplaced(&mut self, request: &Request, unplaced: Vec<(Name, Candidate<'a>)>) {
        for (parent, here) in grouped(unplaced) {
            let chosen = self.choose(request, "", &here);
            if !chosen.is_empty() {
                self.note(format!(
                    "The parent {parent} was not read. This holds if it has a listener for the request that takes the route."
                ));
            }
            self.follow_chosen(0, &chosen);
        }
    }
}
