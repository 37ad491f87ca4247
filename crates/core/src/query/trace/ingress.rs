//! Which rule of which Ingress takes a request. Each class is a controller of its own.

use std::cmp::Reverse;

use super::{Request, Tracer, describe_rule, has_prefix, seniority};
use crate::model::related::Match;
use crate::model::{Arrange, Kind};
use crate::store::RelatedRow;

/// Parts of the keys of the annotations by which controllers are told to route otherwise.
const STEERING: [&str; 12] = [
    "regex",
    "rewrite",
    "canary",
    "snippet",
    "redirect",
    "alias",
    "app-root",
    "default-backend",
    "/router.",
    "/actions.",
    "/conditions.",
    "/group.order",
];

/// A rule whose host fits, or a default backend.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    row: &'a RelatedRow,
    index: usize,
    /// As [`host_rank`] gives it, or 0 for a default backend.
    host: u8,
}

impl Candidate<'_> {
    /// The greatest wins. `None` if it does not take the path.
    fn rank(self, request: &Request) -> Option<(u8, usize, bool)> {
        let Some(wanted) = self.row.rules[self.index].matches.first() else {
            // The default of an Ingress that has the host, then of one that has nothing else.
            let mut rules = self.row.rules.iter().filter(|it| !it.is_default);
            let has_host = rules.any(|it| host_rank(&it.host, &request.host).is_some());
            return Some((0, usize::from(has_host), self.row.rules.len() == 1));
        };
        let path = request.path.as_deref()?;
        let is_exact = wanted.path_type == "Exact";
        let prefix = prefix_of(wanted);
        let fits = if is_exact {
            wanted.path == path
        } else {
            has_prefix(path, prefix)
        };
        fits.then_some((self.host, prefix.trim_end_matches('/').len(), is_exact))
    }
}

/// The cloud providers' controllers write a prefix as `/cart/*`.
fn prefix_of(wanted: &Match) -> &str {
    match wanted.path.strip_suffix("/*") {
        Some(prefix) if is_own(wanted) => prefix,
        _ => &wanted.path,
    }
}

fn is_own(wanted: &Match) -> bool {
    wanted.path_type != "Exact" && wanted.path_type != "Prefix"
}

/// How closely a rule's host fits. An Ingress's wildcard is exactly one label.
pub(super) fn host_rank(pattern: &str, host: &str) -> Option<u8> {
    match pattern.strip_prefix("*.") {
        Some(suffix) => (host.split_once('.')?.1 == suffix).then_some(2),
        None if pattern.is_empty() => Some(1),
        None => (pattern == host).then_some(3),
    }
}

impl Tracer<'_> {
    pub(super) fn follow_ingresses(&mut self, request: &Request) {
        let mut candidates = Vec::new();
        for row in self.rows(Kind::Ingress) {
            for (index, rule) in row.rules.iter().enumerate() {
                if let Some(rank) = host_rank(&rule.host, &request.host) {
                    let host = if rule.is_default { 0 } else { rank };
                    candidates.push(Candidate { row, index, host });
                }
            }
        }
        candidates.arrange_by_key(|it| (&it.row.class, &it.row.name, it.index));
        let mut classes = candidates.iter().map(|it| &it.row.class);
        if classes.next().is_some_and(|first| first.is_empty()) && classes.any(|it| !it.is_empty())
        {
            self.note(
                "An Ingress without a class joins the default class, which is not read. There the longest path wins.".into(),
            );
        }
        for class in candidates.chunk_by(|a, b| a.row.class == b.row.class) {
            self.follow_class(request, class);
        }
    }

    fn follow_class(&mut self, request: &Request, class: &[Candidate<'_>]) {
        let closest = class.iter().map(|it| it.host).max().unwrap_or(0);
        let ranked = class.iter().filter_map(|it| Some((it.rank(request)?, *it)));
        let best = ranked.max_by_key(|(rank, it)| (*rank, seniority(it.row), Reverse(it.index)));
        for candidate in class.iter().filter(|it| it.host == closest) {
            self.note_controller(request, *candidate);
            if request.path.is_none() && closest > 0 {
                self.follow_candidate(request, *candidate);
            }
        }
        let Some((rank, winner)) = best else { return };
        self.follow_candidate(request, winner);
        self.note_controller(request, winner);
        let title = winner.row.title();
        if winner.host == 0 && rank.1 == 0 && !rank.2 {
            self.note(format!(
                "{title} has no rule for this host. Some controllers use its default backend only for its own hosts."
            ));
        } else if 0 < winner.host && winner.host < closest {
            self.note(format!(
                "Other rules name this host more closely, and none has the path. Some controllers stop there, and never come to {title}."
            ));
        }
        for rival in class {
            if rival.row.name != winner.row.name && rival.rank(request) == Some(rank) {
                self.note(format!(
                    "{} fits just as well as {title}. The specification leaves that open; most controllers take the older.",
                    rival.row.title()
                ));
            }
        }
    }

    fn follow_candidate(&mut self, request: &Request, Candidate { row, index, .. }: Candidate<'_>) {
        let mut detail = describe_rule(row, index);
        if !row.class.is_empty() {
            detail = format!("class {}, {detail}", row.class);
        }
        self.follow_rule(0, row, index, detail);
        if let Some(port) = request.port.filter(|port| ![80, 443].contains(port)) {
            self.note(format!(
                "An Ingress names no port. This holds if port {port} leads to its controller."
            ));
        }
    }

    /// Notes what the controller may read in its own way.
    fn note_controller(&mut self, request: &Request, Candidate { row, index, .. }: Candidate<'_>) {
        for key in &row.annotation_keys {
            if STEERING.iter().any(|it| key.contains(it)) && !key.ends_with("ssl-redirect") {
                self.note(format!(
                    "{} has the annotation {key}, by which its controller may route otherwise.",
                    row.title()
                ));
            }
        }
        for wanted in row.rules[index].matches.iter().filter(|it| is_own(it)) {
            // As a pattern or as a plain prefix, it can only match what starts like this.
            let mut literal = wanted
                .path
                .split(['*', '(', '[', '.', '?', '+', '^', '$', '{', '\\']);
            let literal = literal.next().unwrap_or_default().trim_end_matches('/');
            let may_fit = request
                .path
                .as_ref()
                .is_none_or(|it| it.starts_with(literal));
            if may_fit && wanted.path.len() > 1 {
                self.note(format!(
                    "The path {} of {} is ImplementationSpecific. It is read as a Prefix here, and its controller may read it otherwise.",
                    wanted.path,
                    row.title()
                ));
            }
        }
    }
}
