//! Holds the engine and the session to the rules of counting, debounce and publishing.

mod corpus;
mod discovery;
mod findings;
mod fleet;
mod folders;
mod following;
mod impact;
mod left_out;
mod naive;
mod near_misses;
mod objects;
mod outbox;
mod overview;
mod parts;
mod pause;
mod properties;
mod registry;
mod report;
mod selecting;
mod simulation;
mod streams;
mod tracing;
mod traps;
mod waiting;

use headcount_api::{Session, ops};
use headcount_core::{Change, Debounce, Time};
use serde_json::{Value, json};

/// The answer to a JSON request that must succeed.
#[track_caller]
fn call(session: &mut Session, request: Value) -> Value {
    let mut answer: Value =
        serde_json::from_slice(&session.call_json(request.to_string().as_bytes())).unwrap();
    assert!(answer.get("ok").is_some(), "{request}: {answer}");
    answer["ok"].take()
}

/// A session with these settings.
fn configured(mut settings: Value) -> Session {
    let mut session = Session::default();
    settings["op"] = json!("configure");
    call(&mut session, settings);
    session
}

/// A session that has loaded these objects as one file.
fn loaded(objects: &[Value]) -> Session {
    let mut session = Session::default();
    call(
        &mut session,
        json!({"op": "load", "text": json!(objects).to_string()}),
    );
    session
}

/// What a recording publishes.
fn replay(rule: Debounce, lines: &[String]) -> Vec<Change> {
    let mut session = configured(json!({"debounce": rule}));
    let stream = call(&mut session, json!({"op": "open", "format": "recording"}))
        .as_u64()
        .unwrap() as u32;
    session
        .feed(Time(0), stream, lines.join("\n").as_bytes())
        .unwrap();
    session.call(ops::Finish { stream }).unwrap();
    session.call(ops::Poll::default()).unwrap().changes
}
