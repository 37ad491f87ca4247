//! The ports that some NetworkPolicies open on a pod, and the rules that miss a Service's. Both may
//! be thousands.

use super::ports::targets;
use crate::model::object::{Port, Protocol, ServicePort};
use crate::model::traffic::AdmittedPort;
use crate::model::{Arrange, distinct};
use crate::store::{PortIndex, Spec, WorkloadRow};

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

fn name_and_number((policy, index): Rule<'_>) -> (&str, u16) {
    let rule = &ports_of(policy)[index];
    (&rule.name, rule.number)
}

/// The rules that no port of a Service needs. Only these can be slips.
pub(super) struct Spares<'a> {
    rules: Vec<Rule<'a>>,
    index: PortIndex,
}

impl<'a> Spares<'a> {
    pub fn new(policies: &[&'a WorkloadRow], spec: &Spec, ports: &[ServicePort<'static>]) -> Self {
        let targets = targets(spec, &mut ports.iter());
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
        let index = PortIndex::new(rules.len(), &|at| name_and_number(rules[at]));
        Spares { rules, index }
    }

    /// The first that was probably meant for a port, and what is wrong with it.
    pub fn slip(&self, port: &ServicePort<'_>, target: u16) -> Option<(Rule<'a>, &'static str)> {
        let rule_at = |at: usize| name_and_number(self.rules[at]);
        let first = self
            .index
            .first_like(&rule_at, &port.name, &[target, port.number])?;
        let fault = if rule_at(first).1 == target {
            "A rule has that number with another protocol, and TCP is the default. "
        } else {
            "A policy's ports are the pod's, not the Service's. "
        };
        Some((self.rules[first], fault))
    }
}
