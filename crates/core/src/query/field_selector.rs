//! Field selectors for pods.

use std::borrow::Cow;
use std::str::FromStr;

use crate::model::SelectorError;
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

#[derive(Clone, Debug)]
struct Term {
    field: Field,
    equal: bool,
    value: String,
}

/// A pod field selector such as `status.phase!=Running,spec.nodeName=`. The default matches every pod.
#[derive(Clone, Debug, Default)]
pub struct FieldSelector {
    terms: Vec<Term>,
}

impl FieldSelector {
    pub(crate) fn matches(&self, pod: &PodRow) -> bool {
        self.terms
            .iter()
            .all(|term| ((term.field)(pod) == term.value) == term.equal)
    }
}

impl FromStr for FieldSelector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        SelectorError::check_length(text)?;
        let (mut terms, mut start, mut escaped) = (Vec::new(), 0, false);
        let separates = |c: char| {
            let separates = c == ',' && !escaped;
            escaped = c == '\\' && !escaped;
            separates
        };
        for term in text.split(separates) {
            if !term.is_empty() {
                terms.push(
                    read_term(term)
                        .map_err(|(at, message)| SelectorError::at(text, start + at, message))?,
                );
            }
            start += term.len() + 1;
        }
        Ok(FieldSelector { terms })
    }
}

/// An error carries its offset in `term`.
fn read_term(term: &str) -> Result<Term, (usize, String)> {
    let operator_at = |at: usize| {
        ["!=", "==", "="]
            .into_iter()
            .find(|operator| term[at..].starts_with(operator))
    };
    let (at, operator) = (term
        .char_indices()
        .find_map(|(at, _)| Some((at, operator_at(at)?))))
    .ok_or_else(|| (term.len(), "expected one of =, == and !=".to_owned()))?;
    let (_, field) = FIELDS
        .into_iter()
        .chain(RELICS)
        .find(|(name, _)| *name == &term[..at])
        .ok_or_else(|| {
            (
                0,
                format!(
                    "pods cannot be selected by {:?}; use one of {}",
                    &term[..at],
                    FIELDS.map(|(name, _)| name).join(", ")
                ),
            )
        })?;
    let start = at + operator.len();
    let (mut value, mut rest) = (String::new(), term[start..].char_indices());
    while let Some((at, c)) = rest.next() {
        value.push(match c {
            '\\' => (rest.next().map(|(_, c)| c).filter(|c| "\\,=".contains(*c)))
                .ok_or_else(|| (start + at, r"only \\, \, and \= are escapes".to_owned()))?,
            '=' => return Err((start + at, r"write \= for '=' in a value".to_owned())),
            c => c,
        });
    }
    Ok(Term {
        field,
        equal: operator != "!=",
        value,
    })
}
