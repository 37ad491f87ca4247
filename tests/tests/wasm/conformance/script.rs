//! Steps, and what a native session answers to them. They are written against that session, since a
//! step may need a stream's number or a revision from an earlier answer.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use headcount_api::{Session, answer_json};
use headcount_core::Time;
use serde_json::{Value, json};

pub enum Step {
    Call(Value),
    Feed {
        now: u64,
        stream: u32,
        bytes: Vec<u8>,
    },
}

impl Step {
    /// As `tests/tools/play.mjs` takes it.
    pub fn to_json(&self) -> Value {
        match self {
            Step::Call(request) => json!({"call": request}),
            Step::Feed { now, stream, bytes } => {
                json!({"feed": {"now": now, "stream": stream, "base64": STANDARD.encode(bytes)}})
            }
        }
    }
}

pub struct Script {
    /// Whether the requests that only a daemon needs are kept.
    pub daemon: bool,
    session: Session,
    pub suite: Suite,
}

/// Each step with its native answer.
#[derive(Default)]
pub struct Suite {
    pub steps: Vec<(Step, Value)>,
}

impl Script {
    pub fn new(daemon: bool) -> Self {
        Script {
            daemon,
            session: Session::default(),
            suite: Suite::default(),
        }
    }

    /// Adds a request, and returns its answer, or null if it was refused.
    pub fn call(&mut self, request: Value) -> Value {
        if !self.daemon
            && matches!(
                request["op"].as_str(),
                Some("standby" | "targets" | "resolve" | "touched" | "probe" | "part")
            )
        {
            return Value::Null;
        }
        let answer = self.session.call_json(request.to_string().as_bytes());
        self.push(Step::Call(request), &answer)
    }

    pub fn feed(&mut self, now: u64, stream: &Value, bytes: &[u8]) {
        let stream = stream.as_u64().expect("a stream") as u32;
        let answer = answer_json(self.session.feed(Time(now), stream, bytes));
        self.push(
            Step::Feed {
                now,
                stream,
                bytes: bytes.to_vec(),
            },
            &answer,
        );
    }

    fn push(&mut self, step: Step, answer: &[u8]) -> Value {
        let answer: Value = serde_json::from_slice(answer).unwrap();
        let ok = answer["ok"].clone();
        self.suite.steps.push((step, answer));
        ok
    }
}

impl Suite {
    #[track_caller]
    pub fn assert_answered(&self, answers: impl IntoIterator<Item = Value>) {
        let answers: Vec<_> = answers.into_iter().collect();
        for (number, ((step, expected), answer)) in self.steps.iter().zip(&answers).enumerate() {
            assert!(
                answer == expected,
                "step {number}: {:.300}\nnative: {expected}\nwasm: {answer}",
                step.to_json().to_string()
            );
        }
        assert_eq!(answers.len(), self.steps.len());
    }
}
