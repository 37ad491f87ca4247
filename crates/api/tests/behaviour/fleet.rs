//! The fleet's weights, as consumers get them.

use headcount_api::Session;
use headcount_api::fleet::handle_put;
use headcount_core::discovery::{RecordType, Zone};
use headcount_core::fleet::{Fleet, Heartbeat, fit, parse_weight, stretch};
use headcount_core::{Name, Time};
use serde_json::{Value, json};

use crate::call;

fn record(owner: &str, count: u32) -> Value {
    let endpoints =
        json!([{"address": "192.0.2.1", "port": 80, "protocol": "TCP", "portName": "http"}]);
    let value = json!({"version": 1, "count": count, "endpoints": endpoints, "later": true});
    json!({"put": [format!("services/{owner}/shop/web"), value.to_string()]})
}

#[test]
fn an_owner_that_is_silent_at_the_first_list_has_no_grace_unless_that_is_never_over() {
    for (grace, weight, total) in [("60s", 0, 10), ("never", 30, 40)] {
        let beat = json!({"put": ["heartbeats/b", r#"{"version": 1, "stale": true}"#]});
        let rubbish = json!({"put": ["services/c/shop/web", "{"]});
        let events = json!([
            "list-started",
            record("a", 30),
            record("b", 10),
            beat,
            rubbish,
            "list-completed"
        ]);
        let fleet = call(
            &mut Session::default(),
            json!({"op": "fleet", "grace": grace, "events": events}),
        );
        assert_eq!(
            fleet["owners"],
            json!([{"owner": "a", "state": "silent"}, {"owner": "b", "state": "stale"}])
        );
        let service = &fleet["items"][0];
        assert_eq!(
            [&service["clusters"][0]["weight"], &service["total"]],
            [weight, total]
        );
        assert_eq!(service["clusters"][0]["addresses"], json!(["192.0.2.1"]));
        assert_eq!(fleet["unreadable"][0]["key"], "services/c/shop/web");
    }
}

#[test]
fn weights_are_scaled_alike_and_none_rounds_to_zero() {
    assert_eq!(fit(&[30.0, 10.0, 0.0], 256), [30, 10, 0]);
    assert_eq!(fit(&[3000.0, 1000.0, 1.0, 0.0], 256), [256, 85, 1, 0]);
    assert_eq!(fit(&[1.5, 0.5], 256), [256, 85]);
    assert_eq!(stretch(&[3.0, 1.0], 65_535), [65_535, 21_845]);
    assert_eq!(stretch(&[0.0], 10), [0]);
}

#[test]
fn a_weight_is_a_plain_decimal() {
    assert_eq!(
        ["0", " 2 ", "0.25"].map(parse_weight),
        [0.0, 2.0, 0.25].map(Some)
    );
    assert_eq!(
        ["", "-1", "1e3", "NaN", "50%", "1000001"].map(parse_weight),
        [None; 6]
    );
}

const HOUR: Time = Time(3_600_000);

fn put(fleet: &mut Fleet, now: Time, owner: &str, mut value: Value) {
    value["version"] = 1.into();
    let key = format!("services/{owner}/shop/web");
    handle_put(fleet, now, &key, value.to_string().as_bytes());
}

/// East has 30 backends behind an IPv4 address, and west 10 behind a host name.
fn two_clusters() -> Fleet {
    let mut fleet = Fleet::new(Some(60_000));
    let endpoints =
        json!([{"address": "192.0.2.1", "port": 80, "protocol": "TCP", "portName": ""}]);
    let east = json!({"count": 30, "endpoints": endpoints});
    let west = json!({"count": 10, "hostnames": ["lb.example"]});
    for (owner, record) in [("east", east), ("west", west)] {
        fleet.handle_heartbeat(Time(0), owner, Heartbeat::new(false));
        put(&mut fleet, Time(0), owner, record);
    }
    fleet.handle_list_completed(Time(0));
    fleet
}

#[test]
fn a_host_name_gets_only_its_share_of_the_questions_for_another_family() {
    let (fleet, zone) = (two_clusters(), Zone::default());
    let name = format!("web.shop.fleet.{}", zone.name);
    let is_alias = |draw: &u32| {
        let draw = f64::from(*draw) / 100.0;
        let resolved = fleet.resolve(Time(0), &zone, &name, RecordType::Aaaa, draw);
        format!("{resolved:?}").contains("lb.example")
    };
    assert_eq!((0..100).filter(is_alias).count(), 25);
}

#[test]
fn an_owner_that_adopts_has_its_weight_before_its_first_heartbeat() {
    let mut fleet = two_clusters();
    fleet.handle_deleted(HOUR, "services/east/shop/web");
    put(&mut fleet, HOUR, "east-2", json!({"count": 30}));
    assert_eq!(fleet.agent_weight(HOUR, "shop/web east-2"), Some(30));
    let later = HOUR + 60_000;
    assert_eq!(fleet.agent_weight(later, "shop/web east-2"), Some(0));
}

#[test]
fn a_dead_cluster_is_the_last_resort_and_adds_nothing_to_the_total() {
    let mut fleet = two_clusters();
    fleet.handle_deleted(Time(0), "heartbeats/west");
    put(&mut fleet, HOUR, "east", json!({"count": 0}));
    let web = fleet.service(HOUR, &Name::new("shop", "web")).unwrap();
    assert_eq!((web.total, web.clusters[1].share), (0, 1.0));
}

#[test]
fn a_record_that_was_never_written_again_does_not_return_with_silence() {
    let mut fleet = two_clusters();
    fleet.handle_list_started(Time(0));
    fleet.handle_heartbeat(Time(0), "west", Heartbeat::new(false));
    fleet.handle_list_completed(Time(0));
    fleet.handle_deleted(HOUR, "heartbeats/west");
    let web = fleet.service(HOUR, &Name::new("shop", "web")).unwrap();
    assert_eq!((web.total, web.clusters.len()), (30, 1));
}

#[test]
fn a_record_that_was_never_readable_does_not_drain_its_cluster() {
    let mut fleet = two_clusters();
    fleet.handle_heartbeat(Time(0), "north", Heartbeat::new(false));
    assert_eq!(fleet.agent_weight(Time(0), "shop/web north"), Some(0));
    put(&mut fleet, Time(0), "north", json!({"count": "many"}));
    assert_eq!(fleet.agent_weight(Time(0), "shop/web north"), None);
}
