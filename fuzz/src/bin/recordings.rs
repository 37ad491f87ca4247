//! Any recording is played to its end or refused.
#![no_main]

use headcount_api::{Session, ops};
use headcount_core::Time;
use headcount_fuzz::ask_everything;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut session, mut open) = (Session::default(), ops::Open::default());
    session.call_json(br#"{"op":"configure","debounce":{}}"#);
    open.format = ops::Format::Recording;
    let stream = session.call(open).unwrap();
    let _ = session
        .feed(Time(0), stream, bytes)
        .and_then(|()| session.call(ops::Finish { stream }));
    ask_everything(&mut session);
});
