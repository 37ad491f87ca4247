//! The harness does what the other tests take for granted.

use std::net::TcpListener;
use std::process::Command;
use std::thread;
use std::time::Duration;

use headcount_tests::{
    ControlPlane, Etcd, Kubelet, Proxy, eventually_eq, free_port, http, objects,
};

#[test]
fn etcd_keeps_its_data_across_a_restart() {
    let mut etcd = Etcd::start();
    etcd.put("/a/1", "one");
    etcd.put("/b", "two");
    let revision = etcd.revision();
    etcd.restart();
    assert_eq!(
        Vec::from_iter(etcd.list("/a/")),
        [("/a/1".to_owned(), "one".to_owned())]
    );
    assert_eq!(etcd.revision(), revision);
    etcd.delete("/b");
    assert_eq!(
        (etcd.get("/b"), etcd.get_at("/b", revision)),
        (None, Some("two".to_owned()))
    );
}

#[test]
fn the_proxy_cuts_silences_and_resumes() {
    let etcd = Etcd::start();
    let proxy = Proxy::start(etcd.port());
    let request = || http().get(format!("http://127.0.0.1:{}/version", proxy.port()));
    proxy.cut();
    assert!(request().send().is_err_and(|error| !error.is_timeout()));
    proxy.silence();
    assert!(
        request()
            .timeout(Duration::from_millis(300))
            .send()
            .is_err_and(|error| error.is_timeout())
    );
    proxy.resume();
    assert!(request().send().is_ok());
}

#[test]
fn the_real_controllers_slice_the_pods_that_the_kubelet_reports() {
    let shop = ControlPlane::shared().namespace("shop");
    let _kubelet = Kubelet::start(&shop);
    shop.create(&objects::service("web"));
    shop.create(&objects::deployment("web", 2));
    shop.run_pod(&objects::pod("extra", "web"), false);
    eventually_eq("ready and unready endpoints", [2, 1], || {
        let slices = shop.list("EndpointSlice");
        let endpoints = || {
            slices
                .iter()
                .filter_map(|slice| slice["endpoints"].as_array())
                .flatten()
        };
        [true, false].map(|ready| {
            endpoints()
                .filter(|endpoint| endpoint["conditions"]["ready"] == ready)
                .count()
        })
    });
}

#[test]
fn a_token_has_only_the_rights_it_was_given() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("shop");
    let lists_pods = |token: &str, scope: &str| {
        plane
            .kubectl(&["--token", token, "get", "pods", scope])
            .code
            == Some(0)
    };
    let namespaced = shop.token(&objects::reader_rules());
    assert!(lists_pods(
        &namespaced,
        &format!("--namespace={}", shop.name())
    ));
    assert!(!lists_pods(&namespaced, "--all-namespaces"));
    assert!(lists_pods(
        &plane.token(&objects::reader_rules()),
        "--all-namespaces"
    ));
}

#[test]
fn a_free_port_can_be_bound_while_other_threads_start_programs() {
    let binding = thread::spawn(|| {
        for _ in 0..200 {
            TcpListener::bind(("127.0.0.1", free_port())).unwrap();
        }
    });
    while !binding.is_finished() {
        Command::new("true").status().unwrap();
    }
    binding.join().unwrap();
}
