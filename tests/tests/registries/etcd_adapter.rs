//! The etcd adapter against a real etcd: its bytes, its regard for other owners, its limits and its
//! credentials.

use headcount_core::Name;
use headcount_core::object::Protocol;
use headcount_core::publish::Outcome::{Conflict, Failed, Rejected, Unchanged, Written};
use headcount_core::publish::{Socket, Write};
use headcount_registry::{EtcdOptions, Options};
use headcount_tests::{Certificates, Etcd, Proxy, eventually, free_port};

use super::adapter::{Adapter, options, put, remove, with_metadata};

const SHOP: &str = "/service-registry/namespaces/shop";
const WEB: &str = "/service-registry/namespaces/shop/services/web";
const ENDPOINT: &str = "/service-registry/namespaces/shop/services/web/endpoints/web-970cde8619";
const THEIRS: &str = "name: x\nmetadata:\n    owner: prod-us\n";

fn start() -> (Etcd, Adapter) {
    let etcd = Etcd::start();
    let adapter = Adapter::open(&etcd.registry(), &options());
    (etcd, adapter)
}

fn keys(etcd: &Etcd) -> Vec<String> {
    etcd.list("").into_keys().collect()
}

#[test]
fn values_are_the_bytes_that_the_cnwan_operator_writes() {
    let (etcd, mut adapter) = start();
    let mut web = with_metadata(
        with_metadata(put("web", 3, 1), "traffic-profile", "video"),
        "owner",
        "forged",
    );
    let endpoints = &mut web.entry.as_mut().unwrap().endpoints;
    endpoints.push(Socket {
        protocol: Protocol::Udp,
        ..endpoints[0].clone()
    });
    let revision = etcd.revision();
    assert_eq!(adapter.write(&[web.clone()]), [Written]);
    assert_eq!(etcd.revision(), revision + 1, "one transaction");
    let expected = [
        (SHOP, "name: shop\nmetadata:\n    owner: prod-eu\n"),
        (
            WEB,
            "name: web\nnamespaceName: shop\nmetadata:\n    count: \"3\"\n    owner: prod-eu\n    traffic-profile: video\n",
        ),
        (
            ENDPOINT,
            "name: web-970cde8619\nserviceName: web\nnamespaceName: shop\nmetadata:\n    owner: prod-eu\n\
             address: 203.0.113.7\nport: 80\n",
        ),
    ];
    assert_eq!(
        etcd.list(""),
        expected
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .into()
    );

    let mut restarted = Adapter::open(&etcd.registry(), &options());
    assert_eq!(restarted.read().unwrap(), ["shop/web=3"]);
    assert_eq!(restarted.write(&[web]), [Unchanged]);
    assert_eq!(
        restarted.operations(&[put("web", 4, 1)]),
        [format!("put {WEB} count=4 owner=prod-eu")]
    );
}

#[test]
fn a_service_goes_after_its_endpoints_and_leaves_its_neighbour() {
    let (etcd, mut adapter) = start();
    adapter.write(&[put("web", 1, 1), put("web-admin", 1, 1)]);
    let neighbour = etcd.list(&format!("{WEB}-admin"));
    let revision = etcd.revision();
    assert_eq!(
        adapter.write(&[remove("web"), remove("never-there")]),
        [Written, Unchanged]
    );
    assert!(
        etcd.get_at(ENDPOINT, revision + 1).is_none() && etcd.get_at(WEB, revision + 1).is_some()
    );
    assert_eq!((etcd.list(WEB), neighbour.len()), (neighbour, 2));
    assert!(etcd.get(SHOP).is_some());
    adapter.write(&[remove("web-admin")]);
    assert_eq!(keys(&etcd), [""; 0]);
}

#[test]
fn a_foreign_or_unreadable_service_is_a_conflict_and_a_foreign_namespace_is_shared() {
    for theirs in [THEIRS, "", "}{", "name: web\n", "owner: prod-eu\n"] {
        let (etcd, mut adapter) = start();
        etcd.put(SHOP, theirs);
        etcd.put(WEB, theirs);
        let before = etcd.list("");
        // First the keys are a surprise, and then they are known.
        for cart in [Written, Unchanged] {
            let outcomes = adapter.write(&[put("web", 3, 1), put("cart", 1, 0)]);
            assert!(
                matches!(&outcomes[0], Conflict(why) if why.contains(WEB)),
                "{outcomes:?}"
            );
            assert_eq!(outcomes[1], cart);
            assert_eq!(adapter.read().unwrap(), ["shop/cart=1"]);
        }
        adapter.write(&[remove("web"), remove("cart")]);
        assert_eq!(etcd.list(""), before);
    }
}

#[test]
fn a_service_that_changed_hands_since_the_read_is_never_touched() {
    for write in [put("web", 4, 0), put("web", 3, 1), remove("web")] {
        let (etcd, mut adapter) = start();
        adapter.write(&[put("web", 3, 0)]);
        etcd.put(WEB, THEIRS);
        let before = etcd.list("");
        let outcome = adapter.write(std::slice::from_ref(&write)).remove(0);
        assert!(if write.entry.is_some() {
            matches!(outcome, Conflict(_))
        } else {
            outcome == Unchanged
        });
        assert_eq!(etcd.list(""), before);
    }
}

#[test]
fn a_parent_with_a_foreign_child_stays_without_its_count() {
    for child in [
        format!("{WEB}/endpoints/theirs"),
        format!("{WEB}/notes"),
        ENDPOINT.to_owned(),
    ] {
        let (etcd, mut adapter) = start();
        adapter.write(&[put("web", 3, 2)]);
        etcd.put(&child, THEIRS);
        assert_eq!(adapter.write(&[remove("web")]), [Written]);
        assert_eq!(keys(&etcd), [SHOP, WEB, &child]);
        assert_eq!(adapter.read().unwrap(), ["shop/web="]);
        assert_eq!(adapter.write(&[remove("web")]), [Unchanged]);
        etcd.delete(&child);
        adapter.read().unwrap();
        adapter.write(&[remove("web")]);
        assert_eq!(keys(&etcd), [""; 0]);
    }
}

#[test]
fn a_namespace_stays_while_a_stranger_uses_it() {
    let (etcd, mut adapter) = start();
    let theirs = format!("{SHOP}/services/theirs");
    adapter.write(&[put("web", 3, 0)]);
    etcd.put(&theirs, THEIRS);
    assert_eq!(adapter.write(&[remove("web")]), [Written]);
    assert_eq!(keys(&etcd), [SHOP, &theirs]);
    etcd.delete(&theirs);
    adapter.write(&[]);
    assert_eq!(keys(&etcd), [""; 0]);
}

#[test]
fn any_edit_of_our_records_is_repaired() {
    let (etcd, mut adapter) = start();
    adapter.write(&[put("web", 3, 1)]);
    let before = etcd.list("");
    etcd.delete(SHOP);
    etcd.put(WEB, &before[WEB].replace("namespaceName", "namespace"));
    etcd.put(ENDPOINT, &before[ENDPOINT].replace("port: 80", "port: 81"));
    etcd.put(&format!("{WEB}/endpoints/copy"), &before[ENDPOINT]);
    adapter.read().unwrap();
    assert_eq!(adapter.write(&[put("web", 3, 1)]), [Written]);
    assert_eq!(etcd.list(""), before);
}

#[test]
fn the_operators_records_are_taken_over_in_place_and_never_removed() {
    let etcd = Etcd::start();
    let operator = Options {
        owner: "cnwan-operator".into(),
        ..options()
    };
    Adapter::open(&etcd.registry(), &operator).write(&[put("web", 1, 1), put("cart", 1, 1)]);
    let mut adapter = Adapter::open(
        &etcd.registry(),
        &Options {
            adopt_owner: Some(operator.owner),
            ..options()
        },
    );
    assert_eq!(adapter.read().unwrap(), [""; 0]);
    let operations = adapter.operations(&[put("web", 1, 1), remove("cart")]);
    assert!(
        operations.len() == 3 && operations.iter().all(|line| line.starts_with("put ")),
        "{operations:?}"
    );
    assert_eq!(adapter.read().unwrap(), ["shop/web=1"]);
    assert_eq!(keys(&etcd).len(), 5);
}

#[test]
fn large_batches_stay_within_the_servers_limits() {
    for (flags, endpoints) in [(&[][..], 4500), (&["--max-txn-ops=40"], 100)] {
        let etcd = Etcd::start_with(None, flags);
        let mut adapter = Adapter::open(&etcd.registry(), &options());
        let mut writes: Vec<_> = (0..300).map(|n| put(&format!("s{n}"), n, 1)).collect();
        writes.extend(
            (0..9)
                .map(|n| with_metadata(put(&format!("wide{n}"), 1, 0), "k", &"x".repeat(200_000))),
        );
        writes.push(put("web", endpoints, endpoints));
        assert_eq!(adapter.write(&writes), vec![Written; 310]);
        assert_eq!(keys(&etcd).len(), 1 + 310 + 300 + endpoints as usize);
        assert_eq!(adapter.read().unwrap().len(), 310);
        assert_eq!(adapter.write(&writes), vec![Unchanged; 310]);
        writes.iter_mut().for_each(|write| write.entry = None);
        assert_eq!(adapter.write(&writes), vec![Written; 310]);
        assert_eq!(keys(&etcd), [""; 0]);
    }
}

#[test]
fn what_etcd_cannot_hold_is_rejected_for_that_service_alone() {
    let (_etcd, mut adapter) = start();
    let mut writes: Vec<_> = ["web/endpoints/x", "", "..", "a\nb", "a b"]
        .map(|name| put(name, 1, 0))
        .into();
    writes.push(Write {
        service: Name::new("a/b", "web"),
        ..put("web", 1, 0)
    });
    writes.extend(
        [1_600_000, 3_000_000]
            .map(|size| with_metadata(put(&format!("s{size}"), 1, 1), "k", &"x".repeat(size))),
    );
    writes.push(put("web", 1, 0));
    let mut outcomes = adapter.write(&writes);
    assert_eq!(outcomes.pop(), Some(Written));
    assert!(
        outcomes
            .iter()
            .all(|outcome| matches!(outcome, Rejected(_))),
        "{outcomes:?}"
    );
    assert_eq!(adapter.read().unwrap(), ["shop/web=1"]);
}

#[test]
fn writes_to_one_service_in_one_call_apply_in_order() {
    let (_etcd, mut adapter) = start();
    assert_eq!(
        adapter.write(&[put("web", 1, 1), remove("web"), put("web", 2, 0)]),
        [Written, Written, Written]
    );
    assert_eq!(adapter.read().unwrap(), ["shop/web=2"]);
}

#[test]
fn a_read_keeps_to_its_prefix_and_namespaces() {
    let (etcd, mut adapter) = start();
    adapter.write(&[
        put("web", 1, 0),
        Write {
            service: Name::new("shop-2", "web"),
            ..put("web", 2, 0)
        },
    ]);
    let narrow = Options {
        namespaces: vec!["shop".into()],
        ..options()
    };
    assert_eq!(
        Adapter::open(&etcd.registry(), &narrow).read().unwrap(),
        ["shop/web=1"]
    );
    let mut elsewhere = Adapter::open(&format!("{}/service", etcd.registry()), &options());
    assert_eq!(elsewhere.read().unwrap(), [""; 0]);
    elsewhere.write(&[put("web", 1, 0)]);
    assert!(etcd.get("/service/namespaces/shop/services/web").is_some());
}

#[test]
fn a_dry_run_reports_each_change_once_and_sends_none() {
    let (etcd, mut adapter) = start();
    adapter.write(&[put("old", 1, 0)]);
    let revision = etcd.revision();
    let mut dry = Adapter::open(
        &etcd.registry(),
        &Options {
            dry_run: true,
            ..options()
        },
    );
    let writes = [
        with_metadata(put("web", 3, 1), "note", "a b\n\u{1b}"),
        remove("old"),
    ];
    let expected = [
        format!(r#"put {WEB} count=3 note="a b\n\u{{1b}}" owner=prod-eu"#),
        format!("put {ENDPOINT} address=203.0.113.7 port=80 owner=prod-eu"),
        format!("delete {SHOP}/services/old"),
    ];
    assert_eq!(dry.operations(&writes), expected);
    assert_eq!(dry.read().unwrap(), ["shop/web=3"]);
    assert_eq!(dry.write(&writes), [Unchanged, Unchanged]);
    assert_eq!(etcd.revision(), revision);
}

#[test]
fn an_outage_fails_every_change_and_the_next_member_takes_over() {
    let etcd = Etcd::start();
    let members = [Proxy::start(etcd.port()), Proxy::start(etcd.port())];
    let address = format!(
        "etcd://127.0.0.1:{},127.0.0.1:{},127.0.0.1:{}",
        free_port(),
        members[0].port(),
        members[1].port()
    );
    let mut adapter = Adapter::open(&address, &options());
    members[0].cut();
    assert_eq!(adapter.write(&[put("web", 1, 0)]), [Written]);
    members[1].cut();
    let outcomes = adapter.write(&[put("big", 1, 300), put("web", 2, 0)]);
    assert!(
        outcomes
            .iter()
            .all(|o| matches!(o, Failed(why) if why.contains("cannot reach etcd"))),
        "{outcomes:?}"
    );
    assert!(!adapter.read().unwrap_err().is_usage());
    members[0].resume();
    assert_eq!(adapter.read().unwrap(), ["shop/web=1"]);
}

#[test]
fn a_silent_connection_ends_at_a_deadline() {
    let etcd = Etcd::start();
    let proxy = Proxy::start(etcd.port());
    let mut adapter = Adapter::open(&format!("etcd://127.0.0.1:{}", proxy.port()), &options());
    proxy.abandon_connections();
    assert!(
        matches!(&adapter.write(&[put("web", 1, 0)])[0], Failed(why) if why.contains("no answer"))
    );
    assert_eq!(adapter.write(&[put("web", 1, 0)]), [Written]);
}

#[test]
fn tls_checks_both_certificates() {
    let ours = Certificates::issue("127.0.0.1");
    let strangers = Certificates::issue("127.0.0.1");
    let port = free_port();
    let flags = [
        "--client-cert-auth",
        "--trusted-ca-file",
        &ours.ca,
        "--cert-file",
        &ours.cert,
        "--key-file",
        &ours.key,
    ];
    let _etcd = Etcd::start_with(Some(port), &flags);
    let read = |files: [Option<&String>; 3]| {
        let [ca_file, cert_file, key_file] = files.map(|path| path.map(Into::into));
        let etcd = EtcdOptions {
            ca_file,
            cert_file,
            key_file,
            ..EtcdOptions::default()
        };
        Adapter::try_open(
            &format!("etcd://127.0.0.1:{port}"),
            &Options { etcd, ..options() },
        )?
        .read()
    };
    let ca = Some(&ours.ca);
    let cert = Some(&ours.cert);
    let key = Some(&ours.key);
    eventually("the TLS port", || read([ca, cert, key]).is_ok());
    let stranger = [ca, Some(&strangers.cert), Some(&strangers.key)];
    for refused in [
        [None; 3],
        [ca, None, None],
        [Some(&strangers.ca), cert, key],
        stranger,
    ] {
        let error = read(refused).unwrap_err();
        assert!(
            !error.is_usage() && error.to_string().contains("TLS"),
            "{error}"
        );
    }
    let missing = format!("{}.missing", ours.ca);
    for unusable in [
        [ca, cert, None],
        [key, cert, key],
        [Some(&missing), cert, key],
        [ca, cert, Some(&strangers.key)],
    ] {
        assert!(read(unusable).unwrap_err().is_usage(), "{unusable:?}");
    }
}

#[test]
fn a_user_logs_in_again_when_its_token_is_no_longer_good() {
    let mut etcd = Etcd::start_with(None, &["--bcrypt-cost=4"]);
    let address = etcd.registry();
    let open = |user: &str, password: &str| {
        let user = Some(user.to_owned());
        let password = Some(password.to_owned().into());
        let etcd = EtcdOptions {
            user,
            password,
            ..EtcdOptions::default()
        };
        Adapter::try_open(&address, &Options { etcd, ..options() }).unwrap()
    };
    let mut adapter = open("writer", "hunter2");
    assert_eq!(adapter.write(&[put("web", 1, 1)]), [Written]);
    for command in [
        "user add root:root-password",
        "user add writer:hunter2",
        "user add nobody:hunter2",
        "role add writer",
        "role grant-permission writer --prefix readwrite /service-registry/",
        "user grant-role writer writer",
        "auth enable",
    ] {
        etcd.ctl(&command.split(' ').collect::<Vec<_>>());
    }
    assert_eq!(adapter.write(&[put("web", 2, 1)]), [Written]);
    etcd.ctl(&["--user=root:root-password", "user", "add", "another:one"]);
    assert_eq!(adapter.write(&[put("web", 3, 1)]), [Written]);
    etcd.restart();
    assert_eq!(adapter.write(&[remove("web")]), [Written]);

    let anonymous = Adapter::try_open(&address, &options()).unwrap();
    let refusals = [
        (open("writer", "hunter3"), "password"),
        (open("nobody", "hunter2"), "grant"),
        (anonymous, "user"),
    ];
    for (mut adapter, hint) in refusals {
        let error = adapter.read().unwrap_err().to_string();
        assert!(error.contains(hint) && !error.contains("hunter"), "{error}");
    }
}
