//! Decodes and applies recorded watch bytes on one core. `cargo xtask bench` records them and starts this.
//!
//! The file is a protobuf watch of pods from version 0, so it has one event per pod. The first pass adds them all. The
//! second changes nothing, as most status writes do.

use std::error::Error;
use std::time::Instant;

use headcount_api::{Need, Session, StreamId, ops};
use headcount_core::{Kind, Time};

const CHUNK: usize = 64 * 1024;
const ROUNDS: usize = 5;

/// Answers the request that the session asks for next, and leaves its body open.
fn respond(session: &mut Session, content_type: &str) -> Result<StreamId, Box<dyn Error>> {
    let Some(ops::Http::Get { stream, .. }) = session.call(ops::Poll::default())?.http.pop() else {
        return Err("the session asks for nothing".into());
    };
    session.call(ops::Responded { now: Time(0), stream, status: 200, content_type: content_type.to_owned() })?;
    Ok(stream)
}

/// The events a second of each pass.
fn measure(bytes: &[u8]) -> Result<[f64; 2], Box<dyn Error>> {
    let (mut session, mut follow) = (Session::default(), ops::Follow::default());
    follow.need = Need::Pods { label_selector: None, field_selector: None };
    session.call(follow)?;
    let stream = respond(&mut session, "application/json")?;
    session.feed(Time(0), stream, br#"{"kind": "PodList", "metadata": {"resourceVersion": "1"}, "items": []}"#)?;
    session.call(ops::Ended { now: Time(0), stream, fault: None })?;
    let stream = respond(&mut session, "application/vnd.kubernetes.protobuf;stream=watch")?;
    let mut rates = [0.0; 2];
    for rate in &mut rates {
        let start = Instant::now();
        bytes.chunks(CHUNK).try_for_each(|chunk| session.feed(Time(0), stream, chunk))?;
        let (seconds, status) = (start.elapsed().as_secs_f64(), session.call(ops::Status {})?);
        if status.watches[0].failures > 0 {
            return Err("the recording is not a whole protobuf watch".into());
        }
        *rate = status.objects[&Kind::Pod] as f64 / seconds;
    }
    Ok(rates)
}

fn main() -> Result<(), Box<dyn Error>> {
    let bytes = std::fs::read(std::env::args().nth(1).ok_or("give the file of recorded bytes")?)?;
    let rounds = (0..ROUNDS).map(|_| measure(&bytes)).collect::<Result<Vec<_>, _>>()?;
    for (pass, what) in ["new pods", "unchanged pods"].into_iter().enumerate() {
        let mut rates: Vec<_> = rounds.iter().map(|rates| rates[pass]).collect();
        rates.sort_by(f64::total_cmp);
        println!("| Pod events decoded and applied, {what} | {:.0} a second |", rates[ROUNDS / 2]);
    }
    Ok(())
}
