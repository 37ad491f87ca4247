//! Any series of requests, one a line, gets an answer or an error for each.
#![no_main]

use headcount_api::Session;
use headcount_fuzz::ask_everything;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut session = Session::default();
    for request in bytes.split(|byte| *byte == b'\n') {
        let answer = session.call_json(request);
        assert!(answer.starts_with(br#"{"ok":"#) || answer.starts_with(br#"{"error":{"code":"#));
    }
    ask_everything(&mut session);
});
