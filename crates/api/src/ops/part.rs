//! The JSON of a large answer, a piece at a time. The reader holds the progress, so the session
//! keeps nothing for one that stalls or goes.

mod writer;

use headcount_core::Kind;
use headcount_core::answer::{self, Caveats};
use headcount_core::parts::{
    CheckCursor, Effort, GraphCursor, ImpactCursor, OverviewCursor, OverviewPart,
};
use serde::{Deserialize, Serialize};

use self::writer::Writer;
use super::explaining::Tally;
use super::overview::USUAL_LIMIT;
use super::{Audit, Graph, Impact, Overview, Viewed, impact};
use crate::error::selector;
use crate::lookup::{one_namespace, resolve};
use crate::{Error, ErrorCode, Op, Session};

/// Some five hundred items, which hold the engine for a few milliseconds.
const USUAL_EFFORT: u32 = 8192;

/// Gets the next piece of an answer. The pieces' texts, joined, are its JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Part {
    /// The same for every piece.
    #[cfg_attr(feature = "typescript", ts(type = "unknown"))]
    pub of: Question,
    /// About the most rows to look at. The default is 8,192.
    pub effort: Option<u32>,
    /// From the piece before.
    #[serde(rename = "continue")]
    #[cfg_attr(feature = "typescript", ts(type = "unknown"))]
    pub next: Option<Progress>,
}

/// A request whose answer can be had in pieces. In JSON it is as that request is.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is the request that it holds")]
pub enum Question {
    Audit(Audit),
    Graph(Graph),
    Impact(Impact),
    Overview(Overview),
}

/// A piece of an answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Piece {
    /// It can be empty without being the last.
    pub text: String,
    /// Gets the next piece, if there is one.
    #[serde(rename = "continue", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(type = "unknown"))]
    pub next: Option<Progress>,
}

/// How far an answer has come. Callers pass it on as it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Progress(Box<State>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct State {
    caveats: Caveats,
    writer: Writer,
    cursor: Cursor,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Cursor {
    Audit(CheckCursor, Tally),
    Graph(GraphCursor),
    /// With whether any Service is emptied.
    Impact(ImpactCursor, bool),
    /// With the frame once it is known, and whether the list of pods has begun.
    Overview(Box<OverviewCursor>, Option<answer::Overview>, bool),
}

/// What the steps of one piece share. Each tells whether it has ended the answer.
struct Step<'a> {
    session: &'a mut Session,
    caveats: &'a Caveats,
    out: &'a mut Writer,
    effort: Effort,
}

impl Part {
    /// Asks for the first piece.
    pub fn new(of: Question) -> Self {
        Part {
            of,
            effort: None,
            next: None,
        }
    }
}

impl State {
    fn new(question: &Question, caveats: Caveats) -> Self {
        let (start, cursor) = match question {
            Question::Audit(_) => (
                r#"{"findings":["#,
                Cursor::Audit(CheckCursor::default(), Tally::default()),
            ),
            Question::Graph(_) => (r#"{"nodes":["#, Cursor::Graph(GraphCursor::default())),
            Question::Impact(_) => (
                r#"{"items":["#,
                Cursor::Impact(ImpactCursor::default(), false),
            ),
            Question::Overview(op) => {
                let limit = op.limit.unwrap_or(USUAL_LIMIT);
                let pod_limit = op.pod_limit.unwrap_or(USUAL_LIMIT);
                let cursor = OverviewCursor::new(op.only, op.offset, limit, pod_limit);
                ("", Cursor::Overview(cursor.into(), None, false))
            }
        };
        let mut writer = Writer::default();
        writer.text(start);
        State {
            caveats,
            writer,
            cursor,
        }
    }
}

impl Op for Part {
    type Answer = Piece;

    fn run(self, session: &mut Session) -> Result<Piece, Error> {
        let caveats = session.engine.view().caveats();
        let mut state = match self.next {
            Some(Progress(state)) => state,
            None => Box::new(State::new(&self.of, caveats.clone())),
        };
        state.caveats.include(&caveats);
        let mut step = Step {
            session,
            caveats: &state.caveats,
            out: &mut state.writer,
            effort: Effort::new(self.effort.unwrap_or(USUAL_EFFORT) as usize),
        };
        let is_done = loop {
            let is_done = step.take(&self.of, &mut state.cursor)?;
            if is_done || step.effort.is_spent() {
                break is_done;
            }
        };
        Ok(Piece {
            text: state.writer.take(),
            next: (!is_done).then_some(Progress(state)),
        })
    }
}

fn foreign_progress() -> Error {
    let message = "invalid `continue`: pass it as the last piece of the same question gave it";
    Error::new(ErrorCode::BadRequest, message)
}

impl Step<'_> {
    fn take(&mut self, question: &Question, cursor: &mut Cursor) -> Result<bool, Error> {
        match (question, cursor) {
            (Question::Audit(op), Cursor::Audit(cursor, tally)) => self.audit(op, cursor, tally),
            (Question::Graph(op), Cursor::Graph(cursor)) => self.graph(op, cursor),
            (Question::Impact(op), Cursor::Impact(cursor, is_any_emptied)) => {
                self.impact(op, cursor, is_any_emptied)
            }
            (Question::Overview(op), Cursor::Overview(cursor, frame, is_at_pods)) => {
                self.overview(op, cursor, frame, is_at_pods)
            }
            _ => Err(foreign_progress()),
        }
    }

    fn viewed<T>(&self, body: T) -> Viewed<T> {
        let caveats = self.caveats.clone();
        Viewed { body, caveats }
    }

    fn audit(
        &mut self,
        op: &Audit,
        cursor: &mut CheckCursor,
        tally: &mut Tally,
    ) -> Result<bool, Error> {
        let namespace = one_namespace(&op.namespace);
        let view = self.session.view_of(namespace)?;
        let findings = cursor.advance(view, namespace, &mut self.effort);
        self.out.items(&op.sift(view, findings, tally));
        let Some(checked) = cursor.checked() else {
            return Ok(false);
        };
        let frame = op.conclude(self.session, tally, checked, self.caveats.clone())?;
        self.out.frame(&frame, Some("findings"), None);
        Ok(true)
    }

    fn graph(&mut self, op: &Graph, cursor: &mut GraphCursor) -> Result<bool, Error> {
        let namespace = one_namespace(&op.namespace);
        let view = self.session.view_of(namespace)?;
        let had_all_nodes = cursor.has_all_nodes();
        let mut graph = match &op.service {
            Some(name) => {
                let name = resolve(view, Kind::Service, namespace, name)?;
                let part = cursor.advance_in_service(view, &name, &mut self.effort);
                part.expect("it was just found")
            }
            None => cursor.advance(view, namespace, &mut self.effort),
        };
        self.out.items(&std::mem::take(&mut graph.nodes));
        self.out.items(&std::mem::take(&mut graph.edges));
        let frame = self.viewed(graph);
        if cursor.has_all_nodes() && !had_all_nodes {
            self.out.frame(&frame, Some("nodes"), Some("edges"));
        }
        if cursor.is_done() {
            self.out.frame(&frame, Some("edges"), None);
        }
        Ok(cursor.is_done())
    }

    fn impact(
        &mut self,
        op: &Impact,
        cursor: &mut ImpactCursor,
        is_any_emptied: &mut bool,
    ) -> Result<bool, Error> {
        let losses = impact::losses(&op.targets)?;
        let namespace = one_namespace(&op.namespace);
        let view = self.session.view_of(namespace)?;
        let items = cursor
            .advance(view, &losses, namespace, &mut self.effort)
            .map_err(impact::refusal)?;
        *is_any_emptied |= items.iter().any(|item| item.emptied);
        self.out.items(&items);
        let Some(rest) = cursor.rest(view, namespace) else {
            return Ok(false);
        };
        let unwatched = impact::unwatched(self.session, *is_any_emptied);
        let frame = self.viewed(rest).without(unwatched);
        self.out.frame(&frame, Some("items"), None);
        Ok(true)
    }

    fn overview(
        &mut self,
        op: &Overview,
        cursor: &mut OverviewCursor,
        frame: &mut Option<answer::Overview>,
        is_at_pods: &mut bool,
    ) -> Result<bool, Error> {
        let search = selector("label selector", op.search.as_deref())?;
        self.session.view()?;
        let engine = &mut self.session.engine;
        match engine.overview_part(&search, cursor, &mut self.effort) {
            OverviewPart::Ranking => {}
            OverviewPart::Frame(made) => self.out.frame(frame.insert(made), None, Some("items")),
            OverviewPart::Services(items) => self.out.items(&items),
            OverviewPart::Pods(pods, is_last) => {
                let frame = frame.as_ref().ok_or_else(foreign_progress)?;
                if !std::mem::replace(is_at_pods, true) {
                    self.out.frame(frame, Some("items"), Some("pods"));
                }
                self.out.items(&pods);
                if is_last {
                    let frame = self.viewed(frame);
                    self.out.frame(&frame, Some("pods"), None);
                }
                return Ok(is_last);
            }
        }
        Ok(false)
    }
}
