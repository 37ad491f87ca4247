//! Field selectors for pods.
//!
//! They are read by hand to match the API server's fields and escapes, and to say where a fault is.
//! Kubernetes clients only pass them on as text.

use std::borrow::Cow;
use std::mem::take;
use std::str::FromStr;

use crate::model::{SelectorError, Str, distinct};
use crate::store::PodRow;

type Field = fn(&PodRow) -> Cow<'_, str>;

const FIELDS: [(&str, Field); 10] = [
    ("metadata.name", |pod| pod.name.as_str().into()),
    ("metadata.namespace", |pod| pod.namespace().into()),
    ("spec.nodeName", |pod| pod.placement.node.as_str().into()),
    ("spec.restartPolicy", |pod| {
        pod.spec.restart_policy.as_str().into()
    }),
    ("spec.schedulerName", |pod| {
        pod.spec.scheduler.as_str().into()
    }),
    ("spec.serviceAccountName", |pod| {
        pod.spec.service_account.as_str().into()
    }),
    ("spec.hostNetwork", |pod| {
        if pod.spec.host_network {
            "true"
        } else {
            "false"
        }
        .into()
    }),
    ("status.phase", |pod| pod.phase.name().into()),
    ("status.nominatedNodeName", |pod| {
        pod.trouble
            .as_ref()
            .map_or("", |status| &status.nominated_node)
            .into()
    }),
    ("status.podIP", |pod| {
        pod.ips
            .first()
            .map_or("".into(), |ip| ip.to_string().into())
    }),
];

/// The API server takes these too: an old name, and a field that it never fills in.
const RELICS: [(&str, Field); 2] = [
    ("spec.host", |pod| pod.placement.node.as_str().into()),
    ("status.podIPs", |_| "".into()),
];

/// What all the terms about one field ask. A selector may have thousands.
#[derive(Clone, Debug)]
struct Clause {
    name: &'static str,
    field: Field,
    /// Like `barred`, in order and with none twice.
    wanted: Vec<Str>,
    barred: Vec<Str>,
}

impl Clause {
    fn new((name, field): (&'static str, Field)) -> Self {
        Clause {
            name,
            field,
            wanted: Vec::new(),
            barred: Vec::new(),
        }
    }
}

/// A pod field selector such as `status.phase!=Running,spec.nodeName=`. The default matches every
/// pod.
#[derive(Clone, Debug, Default)]
pub struct FieldSelector {
    clauses: Vec<Clause>,
}

impl FieldSelector {
    pub(crate) fn matches(&self, pod: &PodRow) -> bool {
        self.clauses.iter().all(|clause| {
            let value = (clause.field)(pod);
            let order = |it: &Str| it.as_str().cmp(&value);
            clause.wanted.iter().all(|it| order(it).is_eq())
                && clause.barred.binary_search_by(order).is_err()
        })
    }
}

impl FromStr for FieldSelector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        SelectorError::check_length(text)?;
        let mut clauses = Vec::from_iter(FIELDS.into_iter().chain(RELICS).map(Clause::new));
        let mut start = 0;
        let mut escaped = false;
        let separates = |c: char| {
            let separates = c == ',' && !escaped;
            escaped = c == '\\' && !escaped;
            separates
        };
        for term in text.split(separates) {
            if !term.is_empty() {
                read_term(term, &mut clauses)
                    .map_err(|(at, message)| SelectorError::at(text, start + at, message))?;
            }
            start += term.len() + 1;
        }
        clauses.retain(|it| !it.wanted.is_empty() || !it.barred.is_empty());
        for clause in &mut clauses {
            clause.wanted = distinct(take(&mut clause.wanted));
            clause.barred = distinct(take(&mut clause.barred));
        }
        Ok(FieldSelector { clauses })
    }
}

/// Adds a term to the clause of its field. An error carries its offset in `term`.
fn read_term(term: &str, clauses: &mut [Clause]) -> Result<(), (usize, String)> {
    let operator_at = |at: usize| {
        ["!=", "==", "="]
            .into_iter()
            .find(|operator| term[at..].starts_with(operator))
    };
    let first_operator = term
        .char_indices()
        .find_map(|(at, _)| Some((at, operator_at(at)?)));
    let Some((at, operator)) = first_operator else {
        return Err((term.len(), "expected one of =, == and !=".to_owned()));
    };
    let name = &term[..at];
    let Some(clause) = clauses.iter_mut().find(|it| it.name == name) else {
        let known = FIELDS.map(|(name, _)| name).join(", ");
        let message = format!("pods cannot be selected by {name:?}; use one of {known}");
        return Err((0, message));
    };
    let start = at + operator.len();
    let mut value = String::new();
    let mut rest = term[start..].char_indices();
    while let Some((at, c)) = rest.next() {
        match c {
            '\\' => match rest.next() {
                Some((_, escaped @ ('\\' | ',' | '='))) => value.push(escaped),
                _ => return Err((start + at, r"only \\, \, and \= are escapes".to_owned())),
            },
            '=' => return Err((start + at, r"write \= for '=' in a value".to_owned())),
            c => value.push(c),
        }
    }
    match operator {
        "!=" => clause.barred.push(value.into()),
        _ => clause.wanted.push(value.into()),
    }
    Ok(())
}
