//! A list or a watch, in JSON or protobuf, gives the same events however its bytes are cut into
//! chunks.
#![no_main]

use headcount_core::Kind;
use headcount_fuzz::{JSON, PROTOBUF, follow};

const EMPTY_LIST: &[u8] = br#"{"kind":"PodList","metadata":{"resourceVersion":"1"},"items":[]}"#;

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    for content_type in [JSON, PROTOBUF] {
        let answers = [(JSON, EMPTY_LIST), (content_type, body)];
        for answers in [&answers[1..], &answers] {
            assert_eq!(
                follow(Kind::Pod, answers, usize::MAX),
                follow(Kind::Pod, answers, 1 + body.len() % 7)
            );
        }
    }
});
