//! Any bytes, as the one item of a well-formed protobuf list, are an object or a reported failure.
#![no_main]

use headcount_fuzz::{KINDS, PROTOBUF, follow};

/// A length-delimited protobuf field. Its length is always a varint of four bytes.
fn field(number: u8, bytes: &[u8]) -> Vec<u8> {
    let length =
        [0, 7, 14, 21].map(|shift| (bytes.len() >> shift) as u8 & 0x7f | u8::from(shift < 21) << 7);
    [&[number << 3 | 2], &length[..], bytes].concat()
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let item = [
        &field(1, &[field(1, b"web"), field(3, b"shop")].concat()),
        data,
    ]
    .concat();
    for kind in KINDS {
        let envelope = [
            field(1, &field(2, format!("{kind}List").as_bytes())),
            field(2, &field(2, &item)),
        ];
        let events = follow(
            kind,
            &[(PROTOBUF, &[b"k8s\0", &envelope.concat()[..]].concat())],
            usize::MAX,
        );
        assert!(events.len() >= 2, "the item vanished: {events:?}");
    }
});
