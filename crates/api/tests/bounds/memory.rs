//! The engine's heap follows the size of the cluster, and not its history.

use std::net::Ipv4Addr;

use headcount_core::object::{
    Body, Condition, Container, Endpoint, Meta, Object, Owner, Phase, Pod, PodSpec, PodStatus,
    Port, SERVICE_NAME_LABEL, Service, ServicePort, Slice, Target, TargetPort,
};
use headcount_core::{Config, Debounce, Engine, Kind, Name, Scope, SyncEvent, Text};

use crate::{HEAP, MIB, peak_of, take_turn};

const REPLICAS: u32 = 15;

/// A Deployment and its Service. Each revision has other pods, labels and addresses.
struct App {
    number: u32,
    revision: u32,
    namespace: Text<'static>,
    name: Text<'static>,
    /// Each pod's name, UID, address and Node.
    pods: Vec<[Text<'static>; 4]>,
}

fn uid(number: u32) -> Text<'static> {
    format!("{number:08x}-74f8-40f8-b8f7-b38d4ccbb17d").into()
}

impl App {
    fn new(number: u32, revision: u32) -> Self {
        let name = format!("checkout-{number:05}");
        let pod = |replica| {
            let serial = (revision * 10_000 + number) * REPLICAS + replica;
            let ip = Ipv4Addr::from(serial).to_string();
            let node = format!("node-{:04}.internal", serial % 150_000 / 30);
            [
                format!("{name}-{revision:010}-{replica:05}").into(),
                uid(serial),
                ip.into(),
                node.into(),
            ]
        };
        let pods = (0..REPLICAS).map(pod).collect();
        App {
            number,
            revision,
            namespace: format!("team-{}", number / 50).into(),
            name: name.into(),
            pods,
        }
    }

    fn meta(&self, name: &Text<'static>, uid: Text<'static>) -> Meta<'static> {
        Meta {
            namespace: self.namespace.clone(),
            name: name.clone(),
            uid,
            ..Meta::default()
        }
    }

    fn apply(&self, engine: &mut Engine, kind: Kind) {
        let now = engine.now();
        let mut apply = |meta, body| engine.apply(now, Object { meta, body }).unwrap();
        let app = ("app".into(), self.name.clone());
        let ports = vec![Port {
            name: "http".into(),
            number: 8080,
            ..Port::default()
        }];
        if kind == Kind::Service {
            let Port {
                name,
                protocol,
                app_protocol,
                ..
            } = ports[0].clone();
            let port = ServicePort {
                name,
                protocol,
                app_protocol,
                number: 80,
                target: TargetPort::Number(8080),
            };
            let cluster_ips = vec![Ipv4Addr::from(0x0a60_0000 + self.number).to_string().into()];
            let service = Service {
                selector: vec![app],
                ports: vec![port],
                cluster_ips,
                ..Service::default()
            };
            apply(
                self.meta(&self.name, uid(self.number)),
                Body::Service(service),
            );
        } else if kind == Kind::EndpointSlice {
            let endpoints = self.pods.iter().cloned().map(|[name, uid, address, node]| {
                let target = Some(Target {
                    kind: "Pod".into(),
                    namespace: self.namespace.clone(),
                    name,
                    uid,
                });
                Endpoint {
                    address,
                    node,
                    target,
                    ..Endpoint::default()
                }
            });
            let labels = vec![(SERVICE_NAME_LABEL.into(), self.name.clone())];
            let slice = Slice {
                ports,
                endpoints: endpoints.collect(),
                ..Slice::default()
            };
            apply(
                Meta {
                    labels,
                    ..self.meta(&self.name, uid(self.number))
                },
                Body::EndpointSlice(slice),
            );
        } else {
            let set = Text::from(format!("{}-{:010}", self.name, self.revision));
            let labels = vec![app, ("pod-template-hash".into(), set.clone())];
            let owner = Owner {
                kind: "ReplicaSet".into(),
                name: set.clone(),
                uid: self.pods[0][1].clone(),
            };
            let containers = vec![Container {
                name: "app".into(),
                image: set,
                ports,
                ..Container::default()
            }];
            for [name, uid, ip, node] in self.pods.iter().cloned() {
                let conditions = vec![Condition {
                    name: "Ready".into(),
                    status: Some(true),
                    ..Condition::default()
                }];
                let phase = Some(Phase::Running);
                let host_ip = node.clone();
                let status = PodStatus {
                    phase,
                    host_ip,
                    ips: vec![ip],
                    conditions,
                    ..PodStatus::default()
                };
                let spec = PodSpec {
                    containers: containers.clone(),
                    ..PodSpec::default()
                };
                let meta = Meta {
                    labels: labels.clone(),
                    owner: Some(owner.clone()),
                    ..self.meta(&name, uid)
                };
                apply(
                    meta,
                    Body::Pod(Pod {
                        node,
                        spec,
                        status,
                        ..Pod::default()
                    }),
                );
            }
        }
    }

    fn delete_pods(&self, engine: &mut Engine) {
        for [name, ..] in &self.pods {
            assert!(engine.delete(
                engine.now(),
                Kind::Pod,
                &Name::new(self.namespace.to_str(), name.to_str())
            ));
        }
    }
}

fn daemon() -> Engine {
    let mut config = Config::default();
    config.debounce = Some(Debounce::default());
    Engine::new(config)
}

fn settle(engine: &mut Engine) {
    engine.handle_timeout(engine.now() + 1_000);
    engine.poll_changes();
}

fn list(engine: &mut Engine, apps: u32) {
    for kind in [Kind::Service, Kind::EndpointSlice, Kind::Pod] {
        let scope = Scope {
            kind,
            namespace: None,
        };
        engine.handle_sync(engine.now(), &scope, SyncEvent::ListStarted);
        for number in 0..apps {
            App::new(number, 0).apply(engine, kind);
        }
        engine.handle_sync(engine.now(), &scope, SyncEvent::ListCompleted);
        engine.handle_sync(engine.now(), &scope, SyncEvent::Live);
    }
    settle(engine);
}

/// Rolls 100 apps out again and again, and checks that the heap ends where it was after the first
/// few times.
fn check_churn(revisions: u32, roll_out: impl Fn(&mut Engine, &App)) {
    let _turn = take_turn();
    let empty = HEAP.current_usage();
    let mut engine = daemon();
    let mut sizes = Vec::new();
    list(&mut engine, 100);
    engine.keep_changes();
    for revision in 1..=revisions {
        for number in 0..100 {
            roll_out(&mut engine, &App::new(number, revision));
        }
        settle(&mut engine);
        sizes.push(HEAP.current_usage() - empty);
    }
    assert!(
        engine
            .view()
            .services(None, None)
            .all(|service| service.published == Some(REPLICAS))
    );
    let [baseline, last] =
        [&sizes[..10], &sizes[sizes.len() - 10..]].map(|sizes| *sizes.iter().max().unwrap());
    assert!(
        last <= baseline + baseline / 10,
        "the heap grew from {baseline} to {last} bytes"
    );
}

#[test]
fn memory_is_back_at_its_baseline_after_a_million_pod_replacements() {
    check_churn(1_000_000_u32.div_ceil(100 * REPLICAS), |engine, app| {
        app.apply(engine, Kind::Pod);
        App::new(app.number, app.revision - 1).delete_pods(engine);
    });
}

#[test]
fn slices_whose_pods_are_not_watched_leave_nothing_behind() {
    check_churn(60, |engine, app| app.apply(engine, Kind::EndpointSlice));
}

#[test]
fn the_largest_cluster_stays_within_its_budget_and_a_relist_adds_little() {
    const APPS: u32 = 10_000;
    let _turn = take_turn();
    let empty = HEAP.current_usage();
    let mut engine = daemon();
    let ((), first_peak) = peak_of(|| list(&mut engine, APPS));
    let held = HEAP.current_usage() - empty;
    let ((), added) = peak_of(|| list(&mut engine, APPS));
    assert_eq!(engine.status().objects[&Kind::Pod], 150_000);
    let per_pod = held / (APPS * REPLICAS) as usize;
    println!(
        "{held} bytes held, {per_pod} a pod; {first_peak} at the first peak; a relist adds {added}"
    );
    assert!(first_peak < 58 * MIB && added < MIB);
}
