//! Why backends are missing, and how Services and pods hang together.

use std::sync::Arc;

use headcount_core::Kind;
use headcount_core::answer::{self, Code, Finding, ServiceItem};
use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer, Serialize};

use super::Viewed;
use crate::lookup::{one_namespace, resolve};
use crate::plan::CONTROLLERS;
use crate::{Error, Op, Session};

/// What is wrong with some Services.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
                service,
            },
        );
        Ok(note_unwatched(answer, session))
    }
}

/// Notes the kinds that are not watched, and that might have given a better reason than one of
/// these.
fn note_unwatched(answer: Viewed<Findings>, session: &Session) -> Viewed<Findings> {
    let has = |code| answer.findings.iter().any(|finding| finding.code == code);
    let mut kinds = Vec::new();
    if has(Code::NoMatchingPods) {
        kinds.push(Kind::Pod);
        kinds.extend(CONTROLLERS);
    }
    if has(Code::StaleSlice) {
        kinds.push(Kind::Node);
    }
    answer.without(session.follower.unwatched(kinds.into_iter()))
}

/// Asks [`Why`] of every Service.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(default, deny_unknown_fields)]
pub struct Check {
    /// One namespace, or all.
    pub namespace: Option<String>,
    /// The codes to leave out: a list, or as in a URL one string with commas.
    #[serde(deserialize_with = "codes")]
    pub ignore: Vec<Code>,
}

fn codes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Code>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a list of finding codes")]
    enum Names {
        Joined(String),
        Listed(Vec<String>),
    }
    let names = match Names::deserialize(deserializer)? {
        Names::Joined(names) => names,
        Names::Listed(names) => names.join(","),
    };
    names
        .split_terminator(',')
        .map(|name| Code::deserialize(name.into_deserializer()))
        .collect()
}

impl Op for Check {
    type Answer = Viewed<Findings>;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        let namespace = one_namespace(&self.namespace);
        let view = session.view_of(namespace)?;
        let mut findings = view.check(namespace);
        findings.retain(|finding| !self.ignore.contains(&finding.code));
        let checked = view.services(namespace, None).count() as u32;
        let answer = Viewed::new(
            view,
            Findings {
                findings,
                checked,
                service: None,
            },
        );
        Ok(note_unwatched(answer, session))
    }
}

/// Gets Services, their backends and the backends' workloads as a graph.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
            None => view.graph(namespace),
        };
        Ok(Viewed::new(view, graph))
    }
}
