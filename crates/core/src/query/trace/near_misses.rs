//! What nearly takes a request that nothing does.

use super::gateway::{ROUTES, describe_listener, has_host};
use super::ingress::host_rank;
use super::{Request, Tracer, describe_rule};
use crate::model::{Arrange, Kind};
use crate::query::attachment::Attachment;
use crate::query::edits::edits_within;
use crate::store::RelatedRow;

const MOST: usize = 5;
/// So many edits of a host name may be a slip.
const MOST_EDITS: usize = 2;

impl Tracer<'_> {
    pub(super) fn add_near_misses(&mut self, request: &Request) {
        let host = request.host.as_str();
        // The least come first.
        let mut misses = Vec::new();
        for row in ROUTES
            .into_iter()
            .chain([Kind::Ingress])
            .flat_map(|it| self.rows(it))
        {
            let has_route_host = row.kind.is_route() && has_host(row, host);
            for (index, rule) in row.rules.iter().enumerate() {
                let has_rule_host = !row.kind.is_route() && host_rank(&rule.host, host).is_some();
                if (has_route_host && row.kind != Kind::TCPRoute) || has_rule_host {
                    let paths = rule.matches.iter().map(|it| distance(&it.path, request));
                    misses.push((paths.min().unwrap_or_default(), row, Ok(index)));
                }
            }
            let hosts = row.rules.iter().map(|it| &it.host).chain(&row.hostnames);
            for other in hosts.filter(|_| !has_route_host) {
                if host_rank(other, host).is_none() && is_near(other, host) {
                    misses.push(((usize::MAX, 0), row, Err(other)));
                }
            }
        }
        misses.arrange_by_key(|(distance, row, what)| (*distance, row.kind, &row.name, *what));
        misses.dedup_by(|a, b| std::ptr::eq(a.1, b.1) && a.2 == b.2);
        self.trace.near_misses.truncate(MOST);
        for (_, row, what) in misses.into_iter().take(MOST) {
            let words = match what {
                Ok(index) => format!("has {}{}", describe_rule(row, index), self.placement(row)),
                Err(other) => format!("has the host {other}"),
            };
            self.trace
                .near_misses
                .push(format!("{} {words}.", row.title()));
        }
    }

    /// Where a route listens, after a comma.
    fn placement(&self, row: &RelatedRow) -> String {
        let mut places = Vec::new();
        for parent in &row.parents {
            match self.view.attachment(row, parent) {
                Attachment::Attached(owner, listeners) => places.extend(
                    listeners
                        .iter()
                        .map(|it| format!("{} of {}", describe_listener(it), owner.title())),
                ),
                Attachment::Unknown => return String::new(),
                _ => {}
            }
        }
        match (row.kind.is_route(), places.is_empty()) {
            (false, _) => String::new(),
            (true, true) => ", and is attached to no listener".into(),
            (true, false) => format!(", on {}", places.join(" and ")),
        }
    }
}

/// How many characters of the request's path, and then of a rule's, are left after the start that
/// they share, whatever its case.
fn distance(path: &str, request: &Request) -> (usize, usize) {
    let asked = request.path.as_deref().unwrap_or_default();
    let pairs = path.bytes().zip(asked.bytes());
    let shared = pairs.take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
    (asked.len() - shared, path.len() - shared)
}

/// A slip, a label more or less, or a wildcard that does not reach.
fn is_near(other: &str, host: &str) -> bool {
    let is_below = |long: &str, short: &str| long.split_once('.').is_some_and(|it| it.1 == short);
    is_below(other, host)
        || is_below(host, other)
        || other
            .strip_prefix('*')
            .is_some_and(|suffix| host.ends_with(suffix))
        || edits_within(other, host, MOST_EDITS).is_some()
}
