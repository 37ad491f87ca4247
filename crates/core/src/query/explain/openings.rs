//! The ports that some NetworkPolicies open on a pod, and the rules that miss a Service's. Both may
//! be thousands.

use crate::backends::predict::resolve_port;
use crate::model::object::{Port, Protocol, ServicePort};
use crate::model::traffic::AdmittedPort;
use crate::model::{Arrange, distinct};
use crate::store::{NameIndex, Spec, WorkloadRow};

pub(super) fn ports_of(policy: &WorkloadRow) -> &[AdmittedPort] {
    policy.admission.as_ref().map_or(&[], |it| &it.ports)
}

/// The first and last number that a rule without a name covers.
fn range_of(rule: &AdmittedPort) -> (u16, u16) {
    match rule.number {
        0 => (0, u16::MAX),
        number => (number, rule.end.max(number)),
    }
}

/// Ranges of a pod's ports by their starts, each with the furthest end so far in its protocol.
pub(super) struct Openings(Vec<((Protocol, u16), u16)>);

impl Openings {
    pub fn new(policies: &[&WorkloadRow], spec: &Spec) -> Self {
        let mut ranges = Vec::new();
        let mut named = Vec::new();
        for rule in policies.iter().flat_map(|it| ports_of(it)) {
            if rule.name.is_empty() {
                let (first, last) = range_of(rule);
                ranges.push(((rule.protocol, first), last));
            } else {
                named.push((rule.name.as_str(), rule.protocol));
            }
        }
        if !named.is_empty() {
            named = distinct(named);
            for port in spec.declared() {
                if named.binary_search(&(&port.name, port.protocol)).is_ok() {
                    ranges.push(((port.protocol, port.number), port.number));
                }
            }
        }
        ranges.arrange_by_key(|(start, _)| *start);
        for at in 1..ranges.len() {
            let ((before, _), furthest) = ranges[at - 1];
            let ((protocol, _), last) = &mut ranges[at];
            if *protocol == before {
                *last = furthest.max(*last);
            }
        }
        Openings(ranges)
    }

    pub fn has(&self, number: u16, protocol: Protocol) -> bool {
        let started = self.0.partition_point(|it| it.0 <= (protocol, number));
        let nearest = self.0[..started].last();
        nearest.is_some_and(|((its, _), last)| *its == protocol && number <= *last)
    }
}

/// A rule's policy, and its index there.
type Rule<'a> = (&'a WorkloadRow, usize);

fn port_in((policy, index): Rule<'_>) -> &AdmittedPort {
    &ports_of(policy)[index]
}

/// The rules that no port of a Service needs. Only these can be slips.
pub(super) struct Spares<'a> {
    rules: Vec<Rule<'a>>,
    by_name: NameIndex,
    by_number: Vec<u32>,
}

impl<'a> Spares<'a> {
    pub fn new(policies: &[&'a WorkloadRow], spec: &Spec, ports: &[ServicePort<'_>]) -> Self {
        let target = |port: &ServicePort<'_>| Some((port.protocol, resolve_port(spec, port)?));
        let targets = distinct(ports.iter().filter_map(target));
        let has_target = |protocol, (first, last)| {
            let next = targets.partition_point(|it| *it < (protocol, first));
            targets.get(next).is_some_and(|it| *it <= (protocol, last))
        };
        let is_needed = |rule: &AdmittedPort| {
            if rule.name.is_empty() {
                return has_target(rule.protocol, range_of(rule));
            }
            let fits = |it: &Port<'_>| {
                it.protocol == rule.protocol && has_target(it.protocol, (it.number, it.number))
            };
            spec.port_named(&rule.name, &fits).is_some()
        };
        let mut rules = Vec::new();
        for &policy in policies {
            for (index, rule) in ports_of(policy).iter().enumerate() {
                if !is_needed(rule) {
                    rules.push((policy, index));
                }
            }
        }
        let by_name = NameIndex::new(&mut rules.iter().map(|it| port_in(*it).name.as_str()));
        let mut by_number = Vec::from_iter(0..rules.len() as u32);
        by_number.arrange_by_key(|at| port_in(rules[*at as usize]).number);
        Spares {
            rules,
            by_name,
            by_number,
        }
    }

    /// The first that was probably meant for a port, and what is wrong with it.
    pub fn slip(&self, port: &ServicePort<'_>, target: u16) -> Option<(Rule<'a>, &'static str)> {
        let number_at = |at: &u32| port_in(self.rules[*at as usize]).number;
        let numbered = |number: u16| self.by_number.run(&|at| number_at(at).cmp(&number));
        let named = match port.name.as_str() {
            "" => &[],
            name => self.by_name.find(name, &|at| &port_in(self.rules[at]).name),
        };
        let alike = [numbered(target), numbered(port.number), named];
        let first = alike.into_iter().filter_map(<[_]>::first).min()?;
        let fault = if number_at(first) == target {
            "A rule has that number with another protocol, and TCP is the default. "
        } else {
            "A policy's ports are the pod's, not the Service's. "
        };
        Some((self.rules[*first as usize], fault))
    }
}
