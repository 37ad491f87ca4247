//! A packet gets no reply, or a well-formed one that has its ID, fits a datagram and gets no reply
//! in its turn.
#![no_main]
// The host uses the rest of these files.
#![allow(dead_code)]

#[path = "../../../host/src/serve/dns/message.rs"]
mod message;
#[path = "../../../host/src/serve/dns/records.rs"]
mod records;

use std::cell::RefCell;

use headcount_api::Session;
use headcount_api::ops::Resolve;
use headcount_fuzz::loaded;
use hickory_proto::op::Message;
use message::{Question, Request, Transport};
use records::Answer;

thread_local! {
    static CLUSTER: RefCell<Session> =
        loaded(include_str!("../../../examples/cluster.yaml")).unwrap().into();
}

fn answer(Question { name, kind }: Question) -> Answer {
    let op = Resolve {
        name: name.clone(),
        kind,
        zone: Default::default(),
    };
    let resolution = CLUSTER.with_borrow_mut(|session| session.call(op)).unwrap();
    Answer::encode(&name, &resolution, &[], 5).unwrap()
}

libfuzzer_sys::fuzz_target!(|packet: &[u8]| {
    let Some((request, question)) = Request::read(packet) else {
        return;
    };
    let answer = question.map_or_else(Answer::failure, answer);
    let (reply, _) = request.reply(&answer, Transport::Udp).unwrap();
    assert!(reply.len() <= 1232 && Request::read(&reply).is_none());
    let id = Message::from_vec(&reply).unwrap().metadata.id;
    assert_eq!(id.to_be_bytes(), packet[..2]);
});
