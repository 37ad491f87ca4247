//! Lists, their pages and every way they fail, on a pretend clock.

use headcount_core::{Kind, Time};
use headcount_wire::{Action, Reflector, Watch};

use crate::pretend::*;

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
    let mut pretend = pods_once();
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
fn a_list_that_takes_a_minute_to_begin_is_waited_for_in_the_end() {
    let mut pretend = pods();
    for _ in 0..8 {
        let is_small = pretend.request().contains("limit=1");
        if !is_small {
            pretend.wait(60_000.min(pretend.reflector.poll_timeout().unwrap().since(pretend.now)));
        }
        pretend.answer(200, JSON, json_list("Pod", 10, &["a"]));
        if pretend.events() == "started +a completed live" {
            assert!(!is_small);
            return;
        }
    }
    panic!("it never synced");
}

#[test]
fn a_list_that_outlasts_the_servers_timeout_goes_over_to_ever_smaller_pages() {
    let mut pretend = pods_once();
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
fn a_one_shot_list_that_falls_silent_midway_gets_one_more_try_in_pages() {
    let mut pretend = pods_once();
    for (path, events) in [
        ("/api/v1/pods", "started"),
        ("/api/v1/pods?limit=500", "started Silent"),
    ] {
        assert_eq!(pretend.request(), path);
        pretend.respond(200, JSON);
        pretend.send(r#"{"kind":"PodList","items":["#);
        pretend.tick();
        assert_eq!(pretend.events(), events);
    }
    assert_eq!(pretend.cancelled, [1]);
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
