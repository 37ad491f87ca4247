//! A process that was stopped for a while has not been watching, whatever it hears first when it
//! goes on.

use headcount_api::{Session, StreamId, ops};
use headcount_core::Time;
use serde_json::{Value, json};

use crate::objects::{backends, service};
use crate::{call, configured};

/// Answers the head of both requests: for Services, and for slices.
fn respond(session: &mut Session) -> [StreamId; 2] {
    let http = call(session, json!({"op": "poll"}))["http"].take();
    [0, 1].map(|at| {
        let stream = http[at]["stream"].as_u64().unwrap() as StreamId;
        session
            .call(ops::Responded {
                now: Time(0),
                stream,
                status: 200,
                content_type: String::new(),
            })
            .unwrap();
        stream
    })
}

fn event(event_type: &str, object: Value) -> Vec<u8> {
    format!("{}\n", json!({"type": event_type, "object": object})).into_bytes()
}

#[test]
fn a_hold_does_not_run_out_during_a_pause() {
    let mut session = configured(json!({"debounce": {}}));
    call(
        &mut session,
        json!({"op": "follow", "need": {"for": "services"}}),
    );
    for (stream, item) in respond(&mut session)
        .into_iter()
        .zip([service("web"), backends("web", 10)])
    {
        let kind = format!("{}List", item["kind"].as_str().unwrap());
        let list = json!({"kind": kind, "metadata": {"resourceVersion": "1"}, "items": [item]});
        session
            .feed(Time(0), stream, list.to_string().as_bytes())
            .unwrap();
        session
            .call(ops::Ended {
                now: Time(0),
                stream,
                fault: None,
            })
            .unwrap();
    }
    let watches = respond(&mut session);
    session
        .feed(Time(1), watches[1], &event("MODIFIED", backends("web", 4)))
        .unwrap();

    // The recovery is further on in the socket than this first read reaches.
    for stream in watches {
        session
            .feed(Time(600_000), stream, &event("BOOKMARK", json!({})))
            .unwrap();
    }
    assert_eq!(
        session
            .call(ops::Poll { now: Time(600_000) })
            .unwrap()
            .changes,
        []
    );
    let list = session.call(ops::Services::default()).unwrap();
    assert_eq!(
        (list.items[0].published, list.caveats.stale),
        (Some(10), true)
    );
}
