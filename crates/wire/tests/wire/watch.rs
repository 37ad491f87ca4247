//! Watches and every way they fail, on a pretend clock.

use headcount_core::{Kind, Time};

use crate::pretend::*;

fn expired() -> String {
    json_event("ERROR", &json_status(410, "too old resource version"))
}

#[test]
fn a_list_is_followed_by_a_watch_from_its_version_in_any_format_and_chunking() {
    let changes = [
        ("ADDED", "c", 11),
        ("MODIFIED", "a", 12),
        ("DELETED", "b", 13),
        ("BOOKMARK", "", 20),
    ];
    let json = changes
        .map(|(what, name, version)| json_event(what, &json_item(name, version)))
        .concat();
    let protobuf = changes
        .map(|(what, name, version)| protobuf_event(what, &protobuf_item(name, version)))
        .concat();
    for (format, list, events) in [
        (
            JSON,
            json_list("Pod", 10, &["a", "b"]).into_bytes(),
            json.into_bytes(),
        ),
        (
            PROTOBUF,
            protobuf_list(10, &[protobuf_item("a", 1), protobuf_item("b", 1)]),
            protobuf,
        ),
    ] {
        for size in 1..=list.len() {
            let mut pretend = Pretend {
                chunk_size: size,
                ..pods()
            };
            pretend.exchange(200, format, &list);
            assert!(pretend.request().starts_with(
                "/api/v1/pods?watch=true&resourceVersion=10&allowWatchBookmarks=true"
            ));
            pretend.respond(200, format);
            pretend.send(&events);
            assert_eq!(pretend.events(), "started +a +b completed live +c +a -b");
            pretend.wait(7_000);
            pretend.end();
            let ended = pretend.now;
            assert!(pretend.request().contains("resourceVersion=20&"));
            assert_eq!((pretend.events().as_str(), pretend.now), ("", ended));
        }
    }
}

#[test]
fn an_undecodable_object_is_named_and_everything_goes_on() {
    let bad = |version| {
        json_item("bad", version).replacen('{', r#"{"spec":{"containers":"hunter2"},"#, 1)
    };
    let mut pretend = pods();
    pretend.exchange(
        200,
        JSON,
        json_list("Pod", 10, &["a"]).replace("[{", &format!("[{},{{", bad(1))),
    );
    assert!(
        pretend
            .log
            .message
            .starts_with("spec.containers must be a list, not a string")
    );
    pretend.exchange(
        200,
        JSON,
        json_event("DELETED", &bad(11)) + &json_event("ADDED", &bad(12)),
    );
    let damaged = [protobuf_item("worse", 13), field(2, [0xff])].concat();
    assert!(
        pretend
            .exchange(200, PROTOBUF, protobuf_event("MODIFIED", &damaged))
            .contains("resourceVersion=12&")
    );
    assert!(pretend.request().contains("resourceVersion=13&"));
    assert_eq!(
        pretend.events(),
        "started ?bad +a completed live -bad ?bad ?worse"
    );
}

#[test]
fn every_form_of_410_leads_to_a_list_no_older_than_the_view() {
    let in_protobuf = protobuf_event("ERROR", &[vec![6 << 3], varint(410)].concat());
    for (status, format, body) in [
        (200, JSON, expired().into()),
        (200, PROTOBUF, in_protobuf),
        (410, JSON, Vec::new()),
    ] {
        let mut pretend = Pretend::watching();
        pretend.answer(status, format, body);
        let path = pretend.exchange(200, JSON, json_list("Pod", 30, &["b"]));
        assert_eq!(
            path,
            "/api/v1/pods?resourceVersion=10&resourceVersionMatch=NotOlderThan"
        );
        assert_eq!(pretend.events(), "Expired started +b completed live");
    }
}

#[test]
fn a_version_that_the_server_has_not_reached_leads_to_a_fresh_list() {
    let mut pretend = Pretend::watching();
    pretend.answer(
        504,
        JSON,
        json_status(504, "Timeout: Too large resource version: 10, current: 3"),
    );
    assert_eq!(
        pretend.exchange(200, JSON, json_list("Pod", 3, &[])),
        "/api/v1/pods"
    );
    assert!(pretend.request().contains("resourceVersion=3&"));
}

#[test]
fn a_resumed_watch_is_live_after_its_backlog_and_a_grace() {
    let mut pretend = Pretend::watching();
    pretend.answer(429, JSON, "");
    assert!(pretend.request().contains("watch=true&resourceVersion=10&"));
    pretend.respond(200, JSON);
    pretend.wait(450);
    pretend.send(json_event("DELETED", &json_item("a", 11)));
    pretend.wait(99);
    assert_eq!(pretend.events(), "Server -a");
    pretend.wait(1);
    assert_eq!(pretend.events(), "live");
}

#[test]
fn a_resumed_watch_that_has_expired_is_never_live() {
    let mut pretend = Pretend::watching();
    pretend.answer(429, JSON, "");
    pretend.request();
    pretend.respond(200, JSON);
    pretend.wait(400);
    pretend.send(expired());
    pretend.request();
    assert_eq!(pretend.events(), "Server Expired");
}

#[test]
fn after_any_fault_but_a_429_only_a_list_is_trusted() {
    let event = json_event("ADDED", &json_item("b", 11));
    for (status, body, events) in [
        (200, &event[..30], "Unreachable"),
        (200, "{]\n", "Garbled"),
        (200, "{}", "Garbled"),
        (401, "", "Unauthorized"),
        (403, "", "Forbidden"),
        (502, "", "Server"),
    ] {
        let mut pretend = Pretend::watching();
        pretend.answer(status, JSON, body);
        assert!(!pretend.request().contains("watch"), "{status} {body}");
        assert_eq!(pretend.events(), events);
    }
    for status in [200, 429] {
        let mut pretend = Pretend::watching();
        pretend.respond(status, JSON);
        pretend.cut();
        assert!(!pretend.request().contains("watch"), "{status}");
    }
}

#[test]
fn a_frame_past_the_limit_is_refused_before_it_arrives() {
    let mut pretend = Pretend::watching();
    pretend.respond(200, PROTOBUF);
    pretend.send(u32::MAX.to_be_bytes());
    assert_eq!(pretend.events(), "Garbled");
}

#[test]
fn silence_cancels_a_watch_and_its_late_input_is_ignored() {
    let mut pretend = Pretend::watching();
    pretend.respond(200, JSON);
    pretend.wait(9_000);
    pretend.send(json_event("BOOKMARK", &json_item("", 11)));
    let old = pretend.id;
    let heard = pretend.now;
    pretend.tick();
    assert!((10_000..=12_000).contains(&pretend.now.since(heard)));
    pretend.request();
    pretend.id = old;
    pretend.answer(200, JSON, json_event("DELETED", &json_item("a", 12)));
    assert_eq!(
        (pretend.events().as_str(), pretend.cancelled),
        ("Silent", vec![old])
    );
}

#[test]
fn the_view_is_current_within_15_seconds_of_the_end_of_a_black_hole() {
    for (seed, outage) in (0..300).map(|seed| (seed, seed * seed * 7)) {
        let mut pretend = Pretend::new(watch_of(Kind::Pod), seed);
        // Half of the outages begin before the first list, and half in the middle of a watch.
        if seed % 2 == 0 {
            pretend.exchange(200, JSON, json_list("Pod", 10, &[]));
            pretend.request();
            pretend.respond(200, JSON);
        }
        let back = pretend.now + outage;
        loop {
            let path = pretend.request();
            pretend.events();
            if pretend.now >= back {
                pretend.answer(
                    200,
                    JSON,
                    if path.contains("watch") {
                        expired()
                    } else {
                        json_list("Pod", 20, &[])
                    },
                );
            }
            if pretend.events().ends_with("live") {
                break;
            }
        }
        assert!(
            pretend.now.since(back) <= 15_000,
            "seed {seed}: {} ms",
            pretend.now.since(back)
        );
    }
}

#[test]
fn no_answer_makes_a_hot_loop() {
    for (status, body) in [
        (200, String::new()),
        (200, expired()),
        (500, String::new()),
        (403, String::new()),
    ] {
        let mut pretend = Pretend::watching();
        let mut requests = 0;
        let mut path = "watch".to_owned();
        while pretend.now < Time(60_000) {
            match path.contains("watch") {
                true => pretend.answer(status, JSON, &body),
                false => pretend.answer(200, JSON, json_list("Pod", 10, &[])),
            }
            path = pretend.request();
            requests += 1;
        }
        assert!(
            (5..=60).contains(&requests),
            "{requests} requests for {status} {body}"
        );
        assert_ne!(pretend.events(), "");
    }
}

#[test]
fn the_servers_wish_to_wait_is_obeyed_from_the_header_or_the_body() {
    for (header, body, waited) in [
        (0, 2, 2_000),
        (0, 600, 600_000),
        (20_000, 0, 20_000),
        (20_000, 1, 20_000),
    ] {
        let mut pretend = pods();
        pretend.request();
        pretend.reflector.handle_retry_after(pretend.id, header);
        pretend.answer(
            429,
            JSON,
            format!(r#"{{"details":{{"retryAfterSeconds":{body}}}}}"#),
        );
        assert_eq!(pretend.reflector.poll_timeout(), Some(pretend.now + waited));
    }
}
