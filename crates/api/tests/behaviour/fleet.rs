//! The fleet's weights, as consumers get them.

use headcount_api::Session;
use headcount_core::fleet::{fit, parse_weight, stretch};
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
