//! Any recording is played to its end or refused.
#![no_main]

use headcount_api::{Session, ops};
use headcount_core::Time;
use headcount_fuzz::ask_everything;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut session = Session::default();
    let mut open = ops::Open::default();
    session.call_json(br#"{"op":"configure","debounce":{}}"#);
    open.format = ops::Format::Recording;
    let stream = session.call(open).unwrap();
    if session.feed(Time(0), stream, bytes).is_ok() {
        let _ = session.call(ops::Finish { stream });
    }
    ask_everything(&mut session);
});
