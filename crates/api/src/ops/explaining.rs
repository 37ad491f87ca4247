//! Why backends are missing, and how Services and pods hang together.

use std::sync::Arc;

use headcount_core::answer::{self, Caveats, Code, Finding, Hop, ServiceItem};
use headcount_core::{Kind, Name, View};
use serde::{Deserialize, Serialize};

use super::{Coverage, Ignore, Viewed, ignore};
use crate::lookup::{one_namespace, resolve};
use crate::plan::CONTROLLERS;
use crate::{Error, ErrorCode, Op, Session};

/// The most backends in a graph that is made whole. Each takes some 350 bytes as an edge.
const MOST_GRAPHED: u64 = 2_000_000;

/// What is wrong with some Services.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Findings {
    /// By Service, and then the gravest first.
    pub findings: Vec<Finding>,
    /// How many Services were examined.
    pub checked: u32,
    /// The Service that [`Why`] asked about, with its counts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub service: Option<Arc<ServiceItem>>,
    /// What was checked, and what was left out.
    #[serde(default)]
    pub coverage: Coverage,
    /// For a [`Trace`](super::Trace), each object from the edge to the Services. Empty if nothing
    /// takes the request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub path: Option<Vec<Hop>>,
    /// What could change that path.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub notes: Vec<String>,
    /// Where that path is empty, what nearly takes the request.
    #[serde(default, skip_serializing_if = "Vec::is_empty", rename = "nearMisses")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub near_misses: Vec<String>,
}

/// Asks why a Service lacks backends.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(deny_unknown_fields)]
pub struct Why {
    /// It may be left out if only one namespace has the name.
    pub namespace: Option<String>,
    /// The Service's name.
    pub name: String,
}

impl Op for Why {
    type Answer = Viewed<Findings>;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        let (view, name) = session.find(Kind::Service, &self.namespace, &self.name)?;
        let findings = view.why(&name).expect("it was just found");
        let service = view.service(&name).map(|found| found.service);
        let answer = Viewed::new(
            view,
            Findings {
                findings,
                checked: 1,
                coverage: Coverage::of(view, service.as_deref()),
                service,
                ..Findings::default()
            },
        );
        Ok(note_unread(answer, session))
    }
}

/// Notes the input that was not read, and the kinds that are not watched and might have given a
/// better reason than one of these.
pub(super) fn note_unread(answer: Viewed<Findings>, session: &Session) -> Viewed<Findings> {
    let mut tally = Tally::default();
    tally.note_codes(&answer.findings);
    tally.note_unread(answer, session)
}

/// What the end of an answer says of the findings before it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Tally {
    ignored: u32,
    /// The positions of the ignores that silenced something.
    used: Vec<usize>,
    lacks_pods: bool,
    has_stale_slice: bool,
}

impl Tally {
    fn note_codes(&mut self, findings: &[Finding]) {
        let has = |code| findings.iter().any(|finding| finding.code == code);
        self.lacks_pods |= has(Code::NoMatchingPods);
        self.has_stale_slice |= has(Code::StaleSlice);
    }

    fn note_unread(&self, mut answer: Viewed<Findings>, session: &Session) -> Viewed<Findings> {
        answer.body.coverage.input_left_out = session.left_out.clone();
        let mut kinds = Vec::new();
        if self.lacks_pods {
            kinds.push(Kind::Pod);
            kinds.extend(CONTROLLERS);
        }
        if self.has_stale_slice {
            kinds.push(Kind::Node);
        }
        answer.without(session.follower.unwatched(kinds.into_iter()))
    }
}

/// Asks [`Why`] of every Service.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(default, deny_unknown_fields)]
pub struct Check {
    /// One namespace, or all.
    pub namespace: Option<String>,
    /// The codes to leave out: a list, or as in a URL one string with commas.
    #[serde(deserialize_with = "ignore::codes")]
    pub ignore: Vec<Code>,
}

impl Op for Check {
    type Answer = Viewed<Findings>;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        session.call(Audit {
            namespace: self.namespace,
            ignore: self.ignore.into_iter().map(Ignore::from).collect(),
        })
    }
}

/// A [`Check`] that can also silence a code for one Service alone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Audit {
    /// One namespace, or all.
    pub namespace: Option<String>,
    /// Each `CODE` or `NAMESPACE/NAME:CODE` to leave out: a list, or one string with commas.
    #[serde(deserialize_with = "ignore::list")]
    #[cfg_attr(
        feature = "typescript",
        ts(type = "Array<Code | `${string}/${string}:${Code}`>")
    )]
    pub ignore: Vec<Ignore>,
}

impl Op for Audit {
    type Answer = Viewed<Findings>;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        let namespace = one_namespace(&self.namespace);
        let view = session.view_of(namespace)?;
        let mut tally = Tally::default();
        let findings = self.sift(view, view.check_all(namespace), &mut tally);
        let checked = view.services(namespace, None).count() as u32;
        let caveats = view.caveats();
        let mut answer = self.conclude(session, &tally, checked, caveats)?;
        answer.body.findings = findings;
        Ok(answer)
    }
}

impl Audit {
    /// The findings that are not silenced.
    pub(super) fn sift(
        &self,
        view: View<'_>,
        all: Vec<Finding>,
        tally: &mut Tally,
    ) -> Vec<Finding> {
        let is_ignored = |finding: &Finding| {
            view.is_silenced(finding) || self.ignore.iter().any(|it| it.silences(finding))
        };
        let (ignored, findings): (Vec<_>, Vec<_>) = all.into_iter().partition(is_ignored);
        tally.ignored = tally.ignored.saturating_add(ignored.len() as u32);
        for (at, ignore) in self.ignore.iter().enumerate() {
            if ignored.iter().any(|it| ignore.silences(it)) && !tally.used.contains(&at) {
                tally.used.push(at);
            }
        }
        tally.note_codes(&findings);
        findings
    }

    /// The answer without its findings.
    pub(super) fn conclude(
        &self,
        session: &mut Session,
        tally: &Tally,
        checked: u32,
        caveats: Caveats,
    ) -> Result<Viewed<Findings>, Error> {
        let namespace = one_namespace(&self.namespace);
        let namespaces = match namespace {
            Some(only) => vec![only.into()],
            None => session.engine.config().namespaces.clone(),
        };
        let view = session.view_of(namespace)?;
        let is_in_reach = |it: &Name| namespaces.is_empty() || namespaces.contains(&it.namespace);
        let unused = self.ignore.iter().enumerate().filter(|(at, ignore)| {
            ignore.service().is_some_and(is_in_reach) && !tally.used.contains(at)
        });
        let coverage = Coverage {
            services_left_out: view.services_left_out(namespace),
            ignored: tally.ignored,
            unused_ignores: unused.map(|(_, ignore)| ignore.to_string()).collect(),
            namespaces,
            ..Coverage::of(view, None)
        };
        let body = Findings {
            checked,
            coverage,
            ..Findings::default()
        };
        Ok(tally.note_unread(Viewed { body, caveats }, session))
    }
}

/// Gets Services, their backends and the backends' workloads as a graph.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(default, deny_unknown_fields)]
pub struct Graph {
    /// One namespace, or all.
    pub namespace: Option<String>,
    /// Narrows it to one Service and what that selects or lists.
    pub service: Option<String>,
}

impl Op for Graph {
    type Answer = Viewed<answer::Graph>;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        let namespace = one_namespace(&self.namespace);
        let view = session.view_of(namespace)?;
        let graph = match &self.service {
            Some(name) => view
                .service_graph(&resolve(view, Kind::Service, namespace, name)?)
                .expect("it was just found"),
            None => {
                let backends = view.services(namespace, None).map(|it| u64::from(it.total));
                if backends.sum::<u64>() > MOST_GRAPHED {
                    let message = format!(
                        "the Services have more than {MOST_GRAPHED} backends in all, which is too many for one graph; name a namespace or a Service"
                    );
                    return Err(Error::new(ErrorCode::BadInput, message));
                }
                view.graph(namespace)
            }
        };
        Ok(Viewed::new(view, graph))
    }
}
