//! A registry's address prints as text that reads back as itself. An etcd value reads the same
//! whatever came before it, and any text that is written into one reads back.
#![no_main]
// The registry crate uses the rest of these files, and has the features that they name.
#![allow(dead_code, unexpected_cfgs)]

#[path = "../../../crates/registry/src/address.rs"]
mod address;
#[path = "../../../crates/registry/src/error.rs"]
mod error;
#[path = "../../../crates/registry/src/limits.rs"]
mod limits;
#[path = "../../../crates/registry/src/mirror/record.rs"]
mod mirror;
#[path = "../../../crates/registry/src/etcd/value.rs"]
mod value;
#[path = "../../../crates/registry/src/etcd/yaml.rs"]
mod yaml;

use address::Address;
use error::Error;
use headcount_core::Name;
use mirror::{Id, Location, Record};
use value::{Reader, encode};

fn reads_back(location: &Location, record: Record) {
    let written = encode(location, &record);
    let read = Reader::default().read(location, written.as_bytes());
    assert_eq!(read, (record, false));
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    for line in text.lines() {
        if let Ok(address) = line.parse::<Address>() {
            assert_eq!(address.to_string().parse(), Ok(address));
        }
        assert_eq!(Id::from_name("web", line).name("web"), line);
    }

    let location = Location::Endpoint(Name::new("shop", "web"), Id::parse("970cde8619"));
    let mut reader = Reader::default();
    for value in bytes.split(|byte| *byte == b'\0') {
        let alone = Reader::default().read(&location, value);
        assert_eq!(reader.read(&location, value), alone);
        reads_back(&location, alone.0);
    }

    let (key, value) = text.split_once('=').unwrap_or(("key", &text));
    let metadata = [(key.into(), value.into())];
    reads_back(&location, Record::new(metadata.into(), None));
});
