//! What an adapter tells beside its outcomes: records that vanished, records to take over, and
//! those that linger.

use std::time::Duration;

use headcount_core::Name;
use headcount_core::publish::Outcome::{Unchanged, Written};
use headcount_core::publish::Write;
use headcount_registry::Options;
use headcount_tests::{ConsulAgent, Etcd, Process, Proxy, eventually};
use serde_json::json;

use super::adapter::{Adapter, options, put, remove, with_metadata};
use super::{Stage, items};

const SHOP: &str = "/service-registry/namespaces/shop";
const WEB: &str = "/service-registry/namespaces/shop/services/web";

fn every_kind_of_write_shows_a_loss(address: &str, wipe: impl Fn()) {
    let elsewhere = Write {
        service: Name::new("other", "new"),
        ..put("new", 1, 1)
    };
    for write in [
        put("web", 2, 1),
        put("web", 1, 2),
        remove("web"),
        put("new", 1, 1),
        elsewhere,
    ] {
        for is_wiped in [false, true] {
            wipe();
            let mut adapter = Adapter::open(address, &options());
            adapter.write(&[put("cart", 1, 1), put("web", 1, 1)]);
            if is_wiped {
                wipe();
            }
            let outcomes = adapter.write(std::slice::from_ref(&write));
            assert!(
                matches!(outcomes[..], [Written | Unchanged]),
                "{outcomes:?}"
            );
            assert_eq!(
                adapter.registry.take_remarks().lost_records,
                is_wiped,
                "{address}: {write:?}"
            );
            assert!(!adapter.registry.take_remarks().lost_records);
        }
    }
}

#[test]
fn a_write_shows_that_etcd_came_back_empty() {
    let etcd = Etcd::start();
    for address in [
        etcd.registry(),
        format!("skydns://127.0.0.1:{}", etcd.port()),
    ] {
        every_kind_of_write_shows_a_loss(&address, || drop(etcd.ctl(&["del", "--prefix", "/"])));
    }
}

#[test]
fn a_write_shows_that_consul_came_back_empty() {
    let agent = ConsulAgent::start(json!({}));
    every_kind_of_write_shows_a_loss(&format!("consul://127.0.0.1:{}", agent.port), || {
        for node in items(&agent.get("catalog/nodes")).filter(|node| node["Node"] != "agent") {
            agent.put("catalog/deregister", &json!({"Node": node["Node"]}));
        }
    });
}

#[test]
fn a_read_tells_the_counts_of_the_owner_whose_entries_are_taken_over() {
    let etcd = Etcd::start();
    let agent = ConsulAgent::start(json!({}));
    let others = [
        format!("skydns://127.0.0.1:{}", etcd.port()),
        format!("consul://127.0.0.1:{}", agent.port),
    ];
    for address in others.into_iter().chain([etcd.registry()]) {
        let former = Options {
            owner: "former".into(),
            ..options()
        };
        Adapter::open(&address, &former).write(&[put("cart", 4, 0), put("web", 7, 2)]);
        let mut adapter = Adapter::open(
            &address,
            &Options {
                adopt_owner: Some(former.owner),
                ..options()
            },
        );
        let adoptable = |adapter: &mut Adapter| -> Vec<_> {
            adapter
                .registry
                .take_remarks()
                .adoptable
                .iter()
                .map(|found| found.count.unwrap())
                .collect()
        };
        assert_eq!(adoptable(&mut adapter), [4, 7], "{address}");
        assert_eq!(
            adapter.write(&[put("web", 7, 1), remove("cart")]),
            [Written, Unchanged]
        );
        assert_eq!(adapter.read().unwrap(), ["shop/web=7"]);
        assert_eq!(adoptable(&mut adapter), [4], "{address}");
    }
}

#[test]
fn a_removal_finishes_a_takeover_that_was_cut_short() {
    let etcd = Etcd::start();
    let former = Options {
        owner: "former".into(),
        ..options()
    };
    Adapter::open(&etcd.registry(), &former).write(&[put("web", 7, 2)]);
    for key in [SHOP, WEB] {
        etcd.put(key, &etcd.get(key).unwrap().replace("former", "prod-eu"));
    }
    Adapter::open(
        &etcd.registry(),
        &Options {
            adopt_owner: Some(former.owner),
            ..options()
        },
    )
    .write(&[remove("web")]);
    assert_eq!(etcd.count(""), 0);
}

fn lingering(adapter: &mut Adapter, writes: &[Write]) -> Vec<String> {
    adapter.write(writes);
    adapter
        .registry
        .take_remarks()
        .lingering
        .iter()
        .map(Name::to_string)
        .collect()
}

#[test]
fn a_service_record_in_etcd_lingers_after_its_last_endpoint() {
    let etcd = Etcd::start();
    let names = ["back", "emptied", "plain", "web"];
    let web = with_metadata(put("web", 3, 2), "profile", "video");
    Adapter::open(&etcd.registry(), &options()).write(&[
        put("back", 1, 1),
        put("emptied", 1, 1),
        put("plain", 1, 0),
        web,
    ]);
    let mut adapter = Adapter::open(&etcd.registry(), &options());
    adapter.registry.linger();
    let before = etcd.get(WEB).unwrap();
    adapter.write(&[put("emptied", 1, 0)]);
    assert_eq!(
        lingering(&mut adapter, &names.map(remove)),
        ["shop/back", "shop/emptied", "shop/web"]
    );
    assert_eq!(
        etcd.list(WEB),
        [(WEB.to_owned(), before.replace("\"3\"", "\"0\""))].into()
    );
    assert_eq!(
        adapter.read().unwrap(),
        ["shop/back=0", "shop/emptied=0", "shop/web=0"]
    );
    assert!(etcd.get(SHOP).is_some());

    assert_eq!(lingering(&mut adapter, &[put("back", 2, 1)]), [""; 0]);
    eventually("the end", || {
        lingering(&mut adapter, &[remove("emptied"), remove("web")]).is_empty()
    });
    assert_eq!(adapter.read().unwrap(), ["shop/back=2"]);
}

#[test]
fn a_removal_that_was_dropped_before_its_answer_still_lingers() {
    let etcd = Etcd::start();
    let proxy = Proxy::start(etcd.port());
    let mut adapter = Adapter::open(&format!("etcd://127.0.0.1:{}", proxy.port()), &options());
    adapter.registry.linger();
    adapter.write(&[put("web", 3, 1)]);
    proxy.silence();
    let removal = [remove("web")];
    let cut_short = async {
        tokio::time::timeout(Duration::from_millis(300), adapter.registry.write(&removal)).await
    };
    assert!(adapter.runtime.block_on(cut_short).is_err());
    proxy.resume();
    eventually("the late deletion", || etcd.count(&format!("{WEB}/")) == 0);
    assert_eq!(adapter.read().unwrap(), ["shop/web=0"]);
    assert_eq!(lingering(&mut adapter, &removal), ["shop/web"]);
}

#[test]
fn a_purge_gives_readers_time_to_look_the_service_up() {
    let stage = Stage::<Etcd>::new();
    stage.expose("web", 3);
    let daemon = stage.run_unaware();
    stage.wait_for("web", 3);
    drop(daemon);
    let mut purge = Process::spawn(&mut stage.command(&["purge", "--yes"]));
    stage.wait_for_endpoints("web", 0, &[]);
    assert!(purge.wait().success());
    assert_eq!(stage.registry.count(""), 0);
}
