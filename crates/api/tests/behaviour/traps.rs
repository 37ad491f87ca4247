//! Ways in which other tools have miscounted. Those that need only one input are in the corpus.

use headcount_api::Session;
use serde_json::{Value, json};

use crate::call;
use crate::objects::{address, endpoint, object, service, slice, with};

struct Shop(Session);

impl Shop {
    /// The Service `web`, and these objects.
    fn with(objects: impl IntoIterator<Item = Value>) -> Self {
        let mut shop = Shop(Session::default());
        for object in [service("web")].into_iter().chain(objects) {
            shop.event("ADDED", object);
        }
        shop
    }

    fn event(&mut self, event_type: &str, object: Value) {
        call(
            &mut self.0,
            json!({"op": "apply", "type": event_type, "object": object}),
        );
    }

    fn get(&mut self, name: &str) -> Value {
        call(
            &mut self.0,
            json!({"op": "service", "namespace": "shop", "name": name}),
        )
    }

    /// Ready, serving, terminating and total of `web`.
    fn counts(&mut self) -> [u64; 4] {
        let web = self.get("web");
        ["ready", "serving", "terminating", "total"].map(|key| web[key].as_u64().unwrap())
    }
}

fn bare(address: &str) -> Value {
    json!({"addresses": [address]})
}

fn on_port(slice: Value, name: &str, port: u16) -> Value {
    with(slice, "ports", json!([{"name": name, "port": port}]))
}

fn ipv6(slice: Value) -> Value {
    with(slice, "addressType", json!("IPv6"))
}

fn pod(name: &str, phase: &str) -> Value {
    let status = json!({"phase": phase, "podIP": address(1), "conditions": [{"type": "Ready", "status": "True"}]});
    object(
        "Pod",
        name,
        json!({"metadata": {"labels": {"app": "web"}}, "status": status}),
    )
}

#[test]
fn one_address_in_two_slices_and_two_spellings_is_one_backend() {
    let slices = [("a", "2001:db8::1"), ("b", "2001:DB8:0::01")]
        .map(|(name, ip)| ipv6(slice(name, "web", [bare(ip)])));
    assert_eq!(Shop::with(slices).counts(), [1, 1, 0, 1]);
}

#[test]
fn only_an_endpoints_first_address_means_anything() {
    let two = json!({"addresses": [address(1), address(2)]});
    assert_eq!(
        Shop::with([slice("a", "web", [two, bare(&address(2))])]).counts(),
        [2, 2, 0, 2]
    );
}

#[test]
fn of_bare_addresses_the_larger_family_counts() {
    let v4 = slice(
        "a",
        "web",
        [bare(&address(1)), bare(&address(2)), endpoint(3)],
    );
    assert_eq!(
        Shop::with([v4, ipv6(slice("b", "web", [bare("2001:db8::1")]))]).counts(),
        [3, 3, 0, 3]
    );
}

#[test]
fn deleting_one_slice_leaves_the_other() {
    let mut shop = Shop::with([
        slice("a", "web", [endpoint(1)]),
        slice("b", "web", [endpoint(2), endpoint(3)]),
    ]);
    shop.event("DELETED", slice("a", "web", []));
    assert_eq!(shop.counts(), [2, 2, 0, 2]);
}

#[test]
fn a_published_unready_pod_is_ready_and_not_serving() {
    let unready = with(
        endpoint(1),
        "conditions",
        json!({"ready": true, "serving": false}),
    );
    assert_eq!(
        Shop::with([slice("a", "web", [unready])]).counts(),
        [1, 0, 0, 1]
    );
}

#[test]
fn each_backend_keeps_its_own_number_for_a_named_port() {
    let mut shop = Shop::with([
        slice("a", "web", [endpoint(1)]),
        on_port(slice("b", "web", [endpoint(2)]), "http", 9090),
    ]);
    let web = shop.get("web");
    assert_eq!(web["ports"][0]["ready"], 2);
    assert_eq!(
        [0, 1].map(|at| web["backends"][at]["ports"][0]["port"].clone()),
        [8080, 9090]
    );
}

#[test]
fn a_pod_without_the_named_port_does_not_back_it() {
    for ports in [
        json!([]),
        json!([{"name": "http"}]),
        json!([{"name": "http", "port": 8080, "protocol": "UDP"}]),
    ] {
        let lacking = with(slice("b", "web", [endpoint(2)]), "ports", ports);
        assert_eq!(
            Shop::with([slice("a", "web", [endpoint(1)]), lacking]).counts(),
            [1, 2, 0, 2]
        );
    }
}

#[test]
fn a_named_slice_port_does_not_back_an_unnamed_service_port() {
    let unnamed = with(service("web"), "spec.ports", json!([{"port": 8080}]));
    let mut shop = Shop::with([unnamed.clone(), slice("a", "web", [endpoint(1)])]);
    assert_eq!(shop.counts(), [0, 1, 0, 1]);
    shop.event("MODIFIED", with(unnamed, "spec.clusterIP", json!("None")));
    assert_eq!(
        (shop.counts(), &shop.get("web")["ports"][0]["ready"]),
        ([1, 1, 0, 1], &json!(0))
    );
}

#[test]
fn two_host_network_pods_on_one_address_are_two_backends() {
    let neighbour = with(endpoint(2), "addresses", json!([address(1)]));
    let slices = [
        slice("a", "web", [endpoint(1)]),
        on_port(slice("b", "web", [neighbour]), "http", 9090),
    ];
    assert_eq!(Shop::with(slices).counts(), [2, 2, 0, 2]);
}

#[test]
fn an_address_that_is_both_ready_and_terminating_is_ready() {
    let terminating = with(
        bare(&address(1)),
        "conditions",
        json!({"ready": false, "terminating": true}),
    );
    for listings in [
        [bare(&address(1)), terminating.clone()],
        [terminating, bare(&address(1))],
    ] {
        assert_eq!(
            Shop::with([slice("a", "web", listings)]).counts(),
            [1, 1, 0, 1]
        );
    }
}

#[test]
fn an_address_belongs_to_the_running_pod_before_the_finished_one() {
    let mut shop = Shop::with([pod("done", "Succeeded"), pod("running", "Running")]);
    let owners = call(&mut shop.0, json!({"op": "ip", "address": address(1)}))["owners"].take();
    assert_eq!(
        [&owners[0]["name"], &owners[1]["name"]],
        ["running", "done"]
    );
}

#[test]
fn a_leftover_slice_merges_with_the_mirrored_one() {
    let mirrored = slice("mirror", "web", [bare(&address(1)), bare(&address(3))]);
    assert_eq!(
        Shop::with([slice("old", "web", [endpoint(1), endpoint(2)]), mirrored]).counts(),
        [3, 3, 0, 3]
    );
}

#[test]
fn a_service_beyond_a_thousand_pods_is_counted_and_scales_down() {
    let part = |number: u32| {
        slice(
            &format!("s{number}"),
            "web",
            (number * 100..number * 100 + 100).map(endpoint),
        )
    };
    let mut shop = Shop::with((0..12).map(part));
    assert_eq!(shop.counts()[0], 1200);
    shop.event("DELETED", part(11));
    assert_eq!(shop.counts()[0], 1100);
}

#[test]
fn a_slice_that_changes_its_service_leaves_the_old_one() {
    let mut shop = Shop::with([service("api"), slice("a", "web", [endpoint(1)])]);
    assert_eq!(shop.counts()[0], 1);
    shop.event("MODIFIED", slice("a", "api", [endpoint(1)]));
    assert_eq!(
        (shop.counts()[0], &shop.get("api")["ready"]),
        (0, &json!(1))
    );
}

#[test]
fn the_late_deletion_of_an_old_slice_leaves_a_recreated_service_its_backends() {
    let mut shop = Shop::with([slice("old", "web", [endpoint(1)])]);
    shop.event("DELETED", service("web"));
    shop.event("ADDED", service("web"));
    shop.event("ADDED", slice("new", "web", [endpoint(1), endpoint(2)]));
    shop.event("DELETED", slice("old", "web", [endpoint(1)]));
    assert_eq!(shop.counts(), [2, 2, 0, 2]);
}

#[test]
fn slices_decide_the_count_whichever_pods_are_known() {
    let mut shop = Shop::with([pod("unlisted", "Running")]);
    assert_eq!(shop.counts(), [0; 4]);
    shop.event("ADDED", slice("a", "web", [endpoint(7), endpoint(8)]));
    assert_eq!(shop.counts(), [2, 2, 0, 2]);
}

#[test]
fn a_prediction_takes_only_the_pods_that_a_selector_matches_in_its_own_namespace() {
    let selecting = with(service("web"), "spec.selector", json!({"app": "web"}));
    let objects = json!([
        selecting,
        service("manual"),
        pod("here", "Running"),
        pod("other/there", "Running")
    ]);
    let mut shop = Shop(Session::default());
    call(
        &mut shop.0,
        json!({"op": "load", "text": objects.to_string()}),
    );
    assert_eq!(
        (shop.counts(), &shop.get("manual")["total"]),
        ([1, 1, 0, 1], &json!(0))
    );
}
