//! What reaches a registry, and when: through outages, restarts, wrong clusters and a stale view.

mod guard;
mod states;

use headcount_core::publish::{Addresses, Policy, Reply};
use headcount_core::{Config, Debounce, Engine, Kind, Scope, SyncEvent, Time};
use serde_json::{Value, json};

use crate::objects::{apply, backends, name, service, with};
use crate::registry::Registry;

const WINDOW: u64 = 60_000;
const HOUR: u64 = 3_600_000;

/// An engine with the default debounce, and its registry.
struct Site {
    engine: Engine,
    registry: Registry,
    is_down: bool,
}

impl Site {
    fn with(adjust: impl FnOnce(&mut Config, &mut Policy)) -> Self {
        let mut config = Config::default();
        let mut policy = Policy::default();
        config.debounce = Some(Debounce::default());
        adjust(&mut config, &mut policy);
        let mut engine = Engine::new(config);
        engine.add_registry(policy);
        Site {
            engine,
            registry: Registry::default(),
            is_down: false,
        }
    }

    fn new() -> Self {
        Site::with(|_, _| {})
    }

    /// Has published `web` with this count, a while ago.
    fn publishing(ready: u32) -> Self {
        let mut site = Site::new();
        site.scale("web", ready);
        assert_eq!(site.wait(5_000), format!("web={ready}"));
        site
    }

    fn apply(&mut self, object: Value) {
        let now = self.engine.now().0;
        apply(&mut self.engine, now, &object);
    }

    fn scale(&mut self, name: &str, ready: u32) {
        self.apply(service(name));
        self.apply(backends(name, ready));
    }

    fn delete(&mut self, service: &str) {
        self.engine
            .delete(self.engine.now(), Kind::Service, &name(service));
    }

    fn sync(&mut self, kind: Kind, events: &[SyncEvent]) {
        for event in events {
            self.engine.handle_sync(
                self.engine.now(),
                &Scope {
                    kind,
                    namespace: None,
                },
                *event,
            );
        }
    }

    fn seed_strays(&mut self, count: u32) {
        for number in 0..count {
            self.registry.seed(&format!("stray{number}"), 1);
        }
    }

    /// Lets time pass, and returns the registry's changes.
    fn wait(&mut self, millis: u64) -> String {
        let mut now = self.engine.now();
        let end = self.engine.now() + millis;
        loop {
            self.engine.handle_timeout(now);
            if let Some((_, job)) = self
                .engine
                .poll_jobs()
                .iter()
                .find(|(number, _)| *number == 0)
            {
                let reply = if self.is_down {
                    Reply::Failed("no route".into())
                } else {
                    self.registry.serve(job)
                };
                self.engine.handle_reply(now, 0, reply);
            } else if now == end {
                return std::mem::take(&mut self.registry.log).join(" ");
            } else {
                now = self.engine.poll_timeout().map_or(end, |due| due.min(end));
            }
        }
    }

    fn warnings(&mut self, word: &str) -> usize {
        self.engine
            .poll_notices()
            .iter()
            .filter(|notice| notice.message.contains(word))
            .count()
    }

    fn fail_over(&mut self) {
        self.engine.set_standby(self.engine.now(), true);
        self.engine.set_standby(self.engine.now(), false);
    }
}

#[test]
fn an_idle_cluster_writes_nothing_and_a_tampered_entry_is_put_right() {
    let mut site = Site::publishing(3);
    assert_eq!(site.wait(HOUR), "");
    site.registry.seed("web", 99);
    assert_eq!(site.wait(HOUR), "web=3");
}

#[test]
fn a_registry_that_is_slow_to_read_is_read_less_often() {
    for (took, rest) in [(1_000, 60_000), (20_000, 200_000), (HOUR, 600_000)] {
        let mut engine = Site::new().engine;
        engine.handle_timeout(Time(0));
        assert_eq!(engine.poll_jobs().len(), 1);
        engine.handle_reply(Time(took), 0, Reply::Found(Vec::new()));
        engine.handle_timeout(Time(took));
        assert_eq!(engine.poll_timeout(), Some(Time(took + rest)));
    }
}

#[test]
fn after_an_outage_only_the_newest_values_are_written() {
    let mut site = Site::publishing(1);
    site.is_down = true;
    for ready in 2..=6 {
        site.scale("web", ready);
        site.scale("brief", ready);
        site.wait(10_000);
    }
    site.delete("brief");
    assert!(!site.engine.status().registries[0].healthy);
    assert_eq!(site.warnings("no route"), 1);
    site.is_down = false;
    assert_eq!(site.wait(5_000), "web=6");
    assert!(site.engine.status().registries[0].healthy);
}

#[test]
fn a_registry_that_never_answers_delays_no_other() {
    let mut site = Site::new();
    site.engine.add_registry(Policy::default());
    for ready in 1..4 {
        site.scale("web", ready);
        assert_eq!(site.wait(1_000), format!("web={ready}"));
    }
}

#[test]
fn a_restart_holds_the_registrys_value_for_one_window() {
    let mut site = Site::new();
    for (name, held, ready) in [
        ("fallen", 10, 4),
        ("gone", 5, 0),
        ("risen", 2, 3),
        ("same", 3, 3),
    ] {
        site.registry.seed(name, held);
        site.scale(name, ready);
    }
    assert_eq!(site.wait(0), "gone=0 risen=3");
    assert_eq!(site.wait(WINDOW - 1), "");
    assert_eq!(site.wait(1), "fallen=4");
}

#[test]
fn a_zero_forgets_the_registrys_value_even_if_that_is_read_later() {
    let mut site = Site::new();
    site.registry.seed("web", 10);
    site.is_down = true;
    for ready in [4, 0, 1] {
        site.scale("web", ready);
        site.wait(2_000);
    }
    site.is_down = false;
    assert_eq!(site.wait(5_000), "web=1");
}

#[test]
fn a_standby_writes_nothing_and_takes_over_from_the_registrys_value() {
    let mut site = Site::new();
    site.engine.set_standby(Time(0), true);
    site.registry.seed("web", 10);
    site.scale("web", 4);
    assert_eq!(site.wait(HOUR), "");
    site.engine.set_standby(site.engine.now(), false);
    assert_eq!(site.wait(WINDOW - 1), "");
    assert_eq!(site.wait(1), "web=4");
}

#[test]
fn nothing_is_written_or_deleted_until_every_first_list_is_complete() {
    let mut site = Site::new();
    site.registry.seed("old", 1);
    for kind in [Kind::Service, Kind::EndpointSlice, Kind::Pod] {
        site.engine.expect(
            Scope {
                kind,
                namespace: None,
            },
            false,
        );
        site.sync(kind, &[SyncEvent::ListStarted]);
    }
    site.scale("web", 2);
    for kind in [Kind::Service, Kind::EndpointSlice, Kind::Pod] {
        assert_eq!(site.wait(HOUR), "");
        site.sync(kind, &[SyncEvent::ListCompleted, SyncEvent::Live]);
    }
    assert_eq!(site.wait(0), "web=2 -old");
}

#[test]
fn a_registrys_value_is_held_however_long_the_set_up_took() {
    let mut site = Site::new();
    site.registry.seed("web", 5);
    site.scale("web", 2);
    site.engine.set_standby(Time(HOUR), false);
    assert_eq!(
        (site.wait(WINDOW - 1), site.wait(1)),
        (String::new(), "web=2".to_owned())
    );
}

#[test]
fn services_that_are_seen_to_go_are_all_deleted() {
    let mut site = Site::new();
    let names = Vec::from_iter((0..300).map(|number| format!("s{number}")));
    for name in &names {
        site.scale(name, 1);
    }
    site.wait(0);
    assert_eq!(site.registry.entries.len(), 300);
    site.is_down = true;
    for name in &names {
        site.delete(name);
    }
    site.wait(WINDOW);
    site.is_down = false;
    site.wait(5_000);
    assert_eq!(site.registry.entries.len(), 0);
}

#[test]
fn entries_outside_the_chosen_namespaces_are_left_alone_and_do_not_weigh_on_the_guard() {
    let mut site = Site::with(|config, _| config.namespaces = vec!["shop".into()]);
    for number in 0..20 {
        site.registry.seed(&format!("other/s{number}"), 1);
    }
    site.registry.seed("old", 1);
    site.scale("other/s0", 5);
    assert_eq!(site.wait(HOUR), "-old");
}

#[test]
fn a_conflict_is_reported_once_and_tried_again() {
    let mut site = Site::new();
    site.registry.foreign.insert(name("web"));
    site.scale("web", 2);
    site.scale("api", 1);
    assert_eq!(site.wait(HOUR), "api=1");
    assert_eq!(
        (
            site.warnings("conflict"),
            site.engine.status().registries[0].conflicts
        ),
        (1, 1)
    );
    site.registry.foreign.clear();
    assert_eq!(site.wait(WINDOW), "web=2");
    assert_eq!(site.engine.status().registries[0].conflicts, 0);
}

#[test]
fn an_unreadable_service_keeps_its_entry_until_it_is_deleted() {
    let mut site = Site::publishing(3);
    site.registry.seed("unseen", 2);
    site.fail_over();
    site.sync(Kind::Service, &[SyncEvent::ListStarted]);
    for service in ["web", "unseen"] {
        site.engine.handle_unreadable(
            site.engine.now(),
            Kind::Service,
            &name(service),
            "a bad port",
        );
    }
    site.sync(Kind::Service, &[SyncEvent::ListCompleted, SyncEvent::Live]);
    assert_eq!(
        (site.wait(HOUR).as_str(), site.warnings("a bad port")),
        ("", 2)
    );
    site.sync(
        Kind::Service,
        &[
            SyncEvent::ListStarted,
            SyncEvent::ListCompleted,
            SyncEvent::Live,
        ],
    );
    assert_eq!(site.wait(0), "-unseen -web");
}

#[test]
fn published_values_stand_still_while_services_or_slices_are_stale() {
    for kind in [Kind::Service, Kind::EndpointSlice] {
        let mut site = Site::publishing(10);
        site.scale("web", 4);
        site.wait(1_000);
        site.sync(kind, &[SyncEvent::Lost]);
        site.delete("web");
        assert_eq!(site.engine.view().services(None, None).count(), 0);
        site.scale("web", 20);
        assert_eq!(site.wait(HOUR), "");
        let view = site.engine.view();
        let web = view.service(&name("web")).unwrap().service;
        assert_eq!(
            (web.ready, web.published, view.caveats().stale_for_ms),
            (20, Some(10), Some(HOUR))
        );
        site.scale("web", 4);
        site.sync(kind, &[SyncEvent::Live]);
        assert_eq!(site.wait(0), "web=4");
    }
}

#[test]
fn a_stale_view_of_pods_or_of_another_namespace_holds_nothing_up() {
    let mut site = Site::publishing(1);
    site.sync(Kind::Pod, &[SyncEvent::Lost]);
    let elsewhere = Scope {
        kind: Kind::Service,
        namespace: Some("other".into()),
    };
    site.engine
        .handle_sync(site.engine.now(), &elsewhere, SyncEvent::Lost);
    site.scale("web", 2);
    assert_eq!(site.wait(0), "web=2");
}

#[test]
fn an_unfinished_list_sweeps_nothing() {
    let mut site = Site::publishing(3);
    site.sync(
        Kind::Service,
        &[
            SyncEvent::ListStarted,
            SyncEvent::Lost,
            SyncEvent::ListCompleted,
            SyncEvent::Live,
        ],
    );
    assert_eq!(site.wait(HOUR), "");
}

#[test]
fn annotations_override_the_window_and_withdraw_a_service() {
    let mut site = Site::publishing(5);
    let annotated =
        |key: &str, value: &str| with(service("web"), "metadata.annotations", json!({key: value}));
    site.apply(backends("web", 4));
    site.apply(annotated("headcount.dev/window", "5s"));
    assert_eq!([site.wait(4_999), site.wait(1)], ["", "web=4"]);
    site.apply(backends("web", 3));
    site.apply(annotated("headcount.dev/window", "soon"));
    assert_eq!([site.wait(WINDOW - 1), site.wait(1)], ["", "web=3"]);
    assert_eq!(site.warnings("headcount.dev/window"), 1);
    site.apply(annotated("headcount.dev/publish", "false"));
    assert_eq!(site.wait(0), "-web");
}

#[test]
fn a_service_that_stops_matching_either_selector_is_withdrawn() {
    let mut site = Site::with(|config, _| {
        config.service_selector = "public".parse().unwrap();
        config.namespace_selector = "public".parse().unwrap();
    });
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}});
    let public = |object: &Value| with(object.clone(), "metadata.labels", json!({"public": ""}));
    site.apply(public(&namespace));
    for object in [service("web"), namespace] {
        site.apply(public(&service("web")));
        assert_eq!(site.wait(1), "web=0");
        site.apply(object);
        assert_eq!(site.wait(1), "-web");
    }
}

#[test]
fn the_policy_picks_the_registered_addresses() {
    let external = with(service("web"), "spec.externalIPs", json!(["192.0.2.1"]));
    let web = with(
        external,
        "status.loadBalancer.ingress",
        json!([{"ip": "192.0.2.2"}, {"ip": "192.0.2.1"}]),
    );
    for (addresses, expected) in [
        (Addresses::External, "192.0.2.1:80 192.0.2.2:80"),
        (Addresses::Pods, "10.0.0.0:8080 10.0.0.1:8080"),
        (Addresses::None, ""),
    ] {
        let mut site = Site::with(|_, policy| policy.addresses = addresses);
        site.apply(with(web.clone(), "spec.clusterIP", json!("10.96.0.1")));
        site.apply(backends("web", 2));
        site.wait(0);
        let sockets = site.registry.entries[&name("web")].endpoints.iter();
        assert_eq!(
            Vec::from_iter(sockets.map(|s| format!("{}:{}", s.address, s.port))).join(" "),
            expected
        );
    }
}

#[test]
fn namespaces_that_always_fail_keep_no_other_from_the_registry() {
    let mut site = Site::new();
    site.registry.failing = vec!["a", "b"];
    for name in ["a/one", "b/two", "c/three"].into_iter() {
        site.apply(service(name));
    }
    assert_eq!(site.wait(5_000), "three=0");
}
