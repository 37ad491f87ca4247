//! What the fuzz targets share.

use headcount_api::{Session, ops};
use headcount_core::{Config, Engine, Kind, Time};
use headcount_wire::{Action, Event, Reflector, Watch};
use serde_json::Value;

pub const JSON: &str = "application/json";
pub const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";

/// The kinds that come as protobuf.
pub const KINDS: [Kind; 5] = [
    Kind::Pod,
    Kind::Service,
    Kind::EndpointSlice,
    Kind::Namespace,
    Kind::Node,
];

/// Answers a reflector's requests in turn, each with a content type and a body, and returns its
/// events. Their objects go on to an engine.
pub fn follow(kind: Kind, answers: &[(&str, &[u8])], chunk_size: usize) -> Vec<String> {
    let watch = Watch {
        kind,
        namespace: None,
        label_selector: None,
        field_selector: None,
        once: false,
        protobuf: true,
    };
    let mut reflector = Reflector::new(watch, 0);
    let mut engine = Engine::new(Config::default());
    let now = Time(0);
    let mut events = Vec::new();
    let sink = &mut |event: Event<'_>| {
        // How a failure is worded may depend on how much of the body had arrived.
        events.push(if matches!(event, Event::Lost(_)) {
            "lost".to_owned()
        } else {
            format!("{event:?}")
        });
        if let Event::Applied(object) = event {
            let _ = engine.apply(now, object);
        }
    };
    for (content_type, body) in answers {
        let Some(Action::Get { id, .. }) = reflector.poll_action(now) else {
            break;
        };
        reflector.handle_response(now, id, 200, content_type, sink);
        for chunk in body.chunks(chunk_size) {
            reflector.handle_bytes(now, id, chunk, sink);
        }
        reflector.handle_end(now, id, None, sink);
    }
    events
}

/// Asks every question that needs no name.
pub fn ask_everything(session: &mut Session) {
    for op in [
        "poll", "services", "pods", "check", "graph", "status", "targets", "overview",
    ] {
        session.call_json(format!(r#"{{"op":"{op}"}}"#).as_bytes());
    }
}

/// A session that has read these manifests, unless they are refused.
pub fn loaded(text: &str) -> Option<Session> {
    let mut session = Session::default();
    let load = ops::Load {
        text: text.to_owned(),
        name: None,
    };
    session.call(load).ok().map(|_| session)
}

/// The answer to a request, unless it is refused.
pub fn ask(session: &mut Session, request: Value) -> Option<Value> {
    let reply = session.call_json(request.to_string().as_bytes());
    let mut reply: Value = serde_json::from_slice(&reply).unwrap();
    reply.get_mut("ok").map(Value::take)
}
