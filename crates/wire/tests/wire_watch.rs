//! Lists, watches and every way they fail, on a pretend clock.

mod common;

use common::pretend::*;
use headcount_core::{Kind, Time};
use headcount_wire::{Action, Reflector, Watch};

fn pods() -> Pretend {
    Pretend::new(watch_of(Kind::Pod), 1)
}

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
fn requests_name_the_scope_and_ask_for_what_can_be_read() {
    let first = |watch| match Reflector::new(watch, 0).poll_action(Time(0)) {
        Some(Action::Get { path, accept, .. }) => (path, accept.contains("protobuf")),
        other => panic!("{other:?}"),
    };
    let shop = |kind| Watch {
        namespace: Some("shop".into()),
        ..watch_of(kind)
    };
    assert_eq!(
        first(shop(Kind::Node)),
        ("/api/v1/nodes?resourceVersion=0".into(), true)
    );
    assert_eq!(
        first(shop(Kind::Job)),
        (
            "/apis/batch/v1/namespaces/shop/jobs?resourceVersion=0".into(),
            false
        )
    );
    assert_eq!(
        first(watch_of(Kind::EndpointSlice)),
        ("/apis/discovery.k8s.io/v1/endpointslices".into(), true)
    );
    assert_eq!(
        first(Watch {
            once: true,
            protobuf: false,
            ..watch_of(Kind::Pod)
        }),
        ("/api/v1/pods".into(), false)
    );
    let narrowed = Watch {
        label_selector: Some("a in (b),c".into()),
        field_selector: Some("d=&".into()),
        ..shop(Kind::Service)
    };
    let path =
        "/api/v1/namespaces/shop/services?labelSelector=a%20in%20%28b%29%2Cc&fieldSelector=d%3D%26";
    assert_eq!(first(narrowed).0, path);
}

#[test]
fn once_lists_and_stops() {
    let mut pretend = Pretend::new(
        Watch {
            once: true,
            ..watch_of(Kind::Pod)
        },
        1,
    );
    pretend.exchange(200, JSON, r#"{"items":null,"kind":"PodList"}"#);
    assert_eq!(pretend.events(), "started completed live");
    assert_eq!(
        (
            pretend.reflector.poll_action(Time(u64::MAX)),
            pretend.reflector.poll_timeout()
        ),
        (None, None)
    );
}

#[test]
fn a_list_that_is_cut_anywhere_never_completes() {
    for (format, list) in [
        (JSON, json_list("Pod", 10, &["a"]).into_bytes()),
        (PROTOBUF, protobuf_list(10, &[protobuf_item("a", 1)])),
    ] {
        for end in 0..list.len() {
            let mut pretend = pods();
            pretend.exchange(200, format, &list[..end]);
            assert_eq!(
                pretend.events().replace(" +a", ""),
                "started Unreachable",
                "{end} bytes of {format}"
            );
            assert!(!pretend.request().contains("watch"));
        }
    }
}

#[test]
fn what_is_not_a_list_is_never_an_empty_list() {
    let good = json_list("Pod", 10, &[]);
    for (format, body) in [
        ("text/html", b"<html>Sign in</html>".to_vec()),
        (JSON, b"<html>Sign in</html>".to_vec()),
        (JSON, b"{}".to_vec()),
        (JSON, b"[]".to_vec()),
        (JSON, json_status(500, "etcd is down").into()),
        (JSON, json_list("Service", 10, &["a"]).into()),
        (JSON, good.replace("[]", "{}").into()),
        (JSON, good.replace(r#","items":[]"#, "").into()),
        (
            JSON,
            good.replace("[]", r#"[{"metadata":{"name":7}}]"#).into(),
        ),
        (
            JSON,
            good.replace("[]", r#"[{"metadata":{"name":"a","namespace":7}}]"#)
                .into(),
        ),
        (JSON, good.replace("10", "").into()),
        (JSON, format!("{good}{good}").into()),
        (PROTOBUF, good.clone().into()),
        (PROTOBUF, envelope("Status", &field(3, "etcd is down"))),
        (PROTOBUF, protobuf_list(10, &[vec![0xff]])),
    ] {
        let mut pretend = pods();
        pretend.exchange(200, format, &body);
        assert_eq!(
            pretend.events().replace("started ", ""),
            "Garbled",
            "{}",
            String::from_utf8_lossy(&body)
        );
    }
}

#[test]
fn pages_make_one_list_and_an_expired_page_starts_it_over() {
    let first = json_list("Pod", 10, &["a"]).replace(r#""10""#, r#""10","continue":"to/ken""#);
    let mut pretend = pods();
    pretend.exchange(200, JSON, &first);
    assert_eq!(
        pretend.exchange(410, JSON, json_status(410, "too old")),
        "/api/v1/pods?continue=to%2Fken"
    );
    assert_eq!(pretend.exchange(200, JSON, &first), "/api/v1/pods");
    pretend.exchange(200, JSON, json_list("Pod", 10, &["b"]));
    assert_eq!(
        pretend.events(),
        "started +a Expired started +a +b completed live"
    );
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
    let (old, heard) = (pretend.id, pretend.now);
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
fn a_list_that_takes_a_minute_to_begin_is_waited_for_in_the_end() {
    let mut pretend = pods();
    for _ in 0..8 {
        let is_small = pretend.request().contains("limit=1");
        if !is_small {
            pretend.wait(60_000.min(pretend.reflector.poll_timeout().unwrap().since(pretend.now)));
        }
        pretend.answer(200, JSON, json_list("Pod", 10, &["a"]));
        if pretend.events() == "started +a completed live" {
            return assert!(!is_small);
        }
    }
    panic!("it never synced");
}

#[test]
fn no_answer_makes_a_hot_loop() {
    for (status, body) in [
        (200, String::new()),
        (200, expired()),
        (500, String::new()),
        (403, String::new()),
    ] {
        let (mut pretend, mut requests) = (Pretend::watching(), 0);
        let mut path = "watch".to_owned();
        while pretend.now < Time(60_000) {
            match path.contains("watch") {
                true => pretend.answer(status, JSON, &body),
                false => pretend.answer(200, JSON, json_list("Pod", 10, &[])),
            }
            (path, requests) = (pretend.request(), requests + 1);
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

#[test]
fn a_list_that_outlasts_the_servers_timeout_goes_over_to_ever_smaller_pages() {
    let mut pretend = Pretend::new(
        Watch {
            once: true,
            ..watch_of(Kind::Pod)
        },
        1,
    );
    let mut paths = Vec::new();
    for status in [200, 504, 200, 200] {
        paths.push((
            pretend.request(),
            pretend.reflector.wants_compression(pretend.id),
        ));
        pretend.wait(2_000);
        pretend.respond(status, JSON);
        pretend.cut();
    }
    let asked = |query, is_compressed| (format!("/api/v1/pods{query}"), is_compressed);
    assert_eq!(
        paths,
        [
            asked("", false),
            asked("?limit=500", true),
            asked("?limit=100", true),
            asked("?limit=20", true)
        ]
    );
    assert_eq!(
        pretend.events(),
        "started started started Unreachable",
        "only the last is a fault"
    );
}

#[test]
fn a_list_that_crawls_goes_over_to_pages_and_a_quick_one_does_not() {
    for (bytes_a_second, is_paged) in [(250_000, true), (1_000_000, false)] {
        let mut pretend = pods();
        pretend.request();
        pretend.respond(200, JSON);
        for _ in 0..4 {
            pretend.wait(1_000);
            pretend.send(vec![b' '; bytes_a_second]);
        }
        pretend.send(json_list("Pod", 10, &["a"]));
        pretend.end();
        assert_eq!(pretend.request() == "/api/v1/pods?limit=500", is_paged);
        assert_eq!(
            pretend.events(),
            if is_paged {
                "started"
            } else {
                "started +a completed live"
            }
        );
    }
}

#[test]
fn a_refusal_says_what_is_missing_and_what_to_do() {
    for (namespace, status, cause, words) in [
        (
            None,
            403,
            "Forbidden",
            [
                "cannot list pods in all namespaces",
                "-n NAMESPACE",
                "User bob",
            ],
        ),
        (
            Some("shop"),
            403,
            "Forbidden",
            [
                "cannot list pods in namespace shop",
                "list and watch",
                "with a Role",
            ],
        ),
        (
            None,
            401,
            "Unauthorized",
            ["credentials", "expired", "log in again"],
        ),
        (
            None,
            404,
            "NotFound",
            ["does not serve v1", "address", "version"],
        ),
        (
            None,
            503,
            "Server",
            ["cannot list pods", "status 503", "User bob"],
        ),
    ] {
        let mut pretend = Pretend::new(
            Watch {
                namespace: namespace.map(Into::into),
                ..watch_of(Kind::Pod)
            },
            1,
        );
        pretend.exchange(status, JSON, json_status(status, "User bob"));
        assert_eq!(pretend.events(), cause);
        assert!(
            words.iter().all(|word| pretend.log.message.contains(word)),
            "{}",
            pretend.log.message
        );
    }
}
