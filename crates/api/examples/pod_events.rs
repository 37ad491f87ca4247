//! Feeds a session a protobuf watch of pods from stdin, as a host would, and times only the
//! session.
//!
//! `cargo xtask bench events` runs it on a stream with four events for each pod, the last of which
//! deletes it.

use std::io::Read;
use std::time::{Duration, Instant};

use headcount_api::{Error, Need, Session, StreamId, ops};
use headcount_core::{Kind, Time};

const EVENTS_PER_POD: u64 = 4;
const CHUNK: u64 = 64 << 10;

/// Answers the head of the one request that is due.
fn respond(session: &mut Session, content_type: &str) -> Result<StreamId, Error> {
    let [ops::Http::Get { stream, .. }] = session.call(ops::Poll::default())?.http[..] else {
        panic!("no request")
    };
    session.call(ops::Responded {
        now: Time(0),
        stream,
        status: 200,
        content_type: content_type.into(),
    })?;
    Ok(stream)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut session = Session::default();
    let mut follow = ops::Follow::default();
    follow.need = Need::Pods {
        label_selector: None,
        field_selector: None,
    };
    session.call(follow)?;
    let stream = respond(&mut session, "application/json")?;
    session.feed(
        Time(0),
        stream,
        br#"{"kind":"PodList","metadata":{"resourceVersion":"1"},"items":[]}"#,
    )?;
    session.call(ops::Ended {
        now: Time(0),
        stream,
        fault: None,
    })?;
    // With a reader, every change is also kept in the journal.
    session.call(ops::WatchPods::default())?;
    let stream = respond(&mut session, "application/vnd.kubernetes.protobuf")?;

    let mut chunk = Vec::new();
    let mut now = Time(0);
    let mut spent = Duration::ZERO;
    let mut pods = 0;
    let mut most = 0;
    while std::io::stdin().take(CHUNK).read_to_end(&mut chunk)? > 0 {
        let start = Instant::now();
        session.feed(now, stream, &chunk)?;
        let notices = session.call(ops::Poll { now })?.notices;
        spent += start.elapsed();
        assert_eq!(notices, []);
        pods = session.call(ops::Status {})?.objects[&Kind::Pod];
        now = now + 1;
        most = most.max(pods);
        chunk.clear();
    }
    assert!(
        most > 0 && pods == 0,
        "the stream must add pods and delete them all"
    );
    let events = most * EVENTS_PER_POD;
    println!(
        "{events} events of {most} pods in {spent:.2?}: {:.0} a second",
        events as f64 / spent.as_secs_f64()
    );
    Ok(())
}
