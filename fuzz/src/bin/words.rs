//! Each line is what a person may type: a URL, a search, a loss, a weight, a duration, an address,
//! a zone or a finding to ignore. What prints reads back, and a URL's fragment and password count
//! for nothing.
#![no_main]

use std::cell::RefCell;
use std::fmt::{Debug, Display};
use std::str::FromStr;

use headcount_api::Session;
use headcount_api::ops::Ignore;
use headcount_core::discovery::Domain;
use headcount_core::fleet::parse_weight;
use headcount_core::{Loss, Start, parse_duration, parse_ip};
use headcount_fuzz::{ask, loaded};
use serde_json::json;

thread_local! {
    static CLUSTER: RefCell<Session> =
        loaded(include_str!("../../seeds/related.yaml")).unwrap().into();
}

fn reads_back<T: FromStr + Display + Debug + PartialEq>(text: &str) {
    if let Ok(value) = text.parse::<T>() {
        assert_eq!(value.to_string().parse().ok(), Some(value));
    }
}

fn check(text: &str) {
    reads_back::<Domain>(text);
    reads_back::<Ignore>(text);
    let _ = text.parse::<Loss>();
    if let Some(weight) = parse_weight(text) {
        assert!((0.0..=1e6).contains(&weight));
    }
    if let Ok(millis) = parse_duration(text) {
        assert_eq!(parse_duration(&format!("{millis}ms")).ok(), Some(millis));
    }
    if let Some(ip) = parse_ip(text) {
        assert_eq!(parse_ip(&ip.to_string()), Some(ip));
    }
    assert_eq!(
        format!("https://{text}").parse::<Start>(),
        format!("https://user:secret@{text}#part").parse()
    );
    CLUSTER.with_borrow_mut(|session| {
        let traced = ask(session, json!({"op": "trace", "target": text}));
        assert!(traced.is_none() || text.parse::<Start>().is_ok());
        ask(session, json!({"op": "overview", "search": text}));
    });
}

libfuzzer_sys::fuzz_target!(|text: &str| text.lines().for_each(check));
