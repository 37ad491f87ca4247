//! Times the core's lookups, and how `check` grows with the cluster:
//! `cargo xtask bench navigation [PODS]`.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::hint::black_box;
use std::net::Ipv4Addr;
use std::time::Instant;

use headcount_core::object::{
    Body, Condition, Endpoint, Meta, Object, Pairs, Phase, Pod, PodStatus, SERVICE_NAME_LABEL,
    Service, Slice, Target,
};
use headcount_core::{Config, Engine, Name, Text, Time};

const REPLICAS: usize = 15;
const LOOKUPS: usize = 100_000;
const ROUNDS: usize = 7;

struct Shape {
    name: &'static str,
    services_per_namespace: usize,
    /// Whether each pod has a label of its own.
    unique_labels: bool,
    /// One Service in so many selects no pod, by a typo, a stale label or a name that nothing has.
    broken_one_in: usize,
}

const SHAPES: [Shape; 3] = [
    Shape {
        name: "20 Services a namespace",
        services_per_namespace: 20,
        unique_labels: false,
        broken_one_in: 10,
    },
    Shape {
        name: "One namespace, unique labels",
        services_per_namespace: usize::MAX,
        unique_labels: true,
        broken_one_in: 10,
    },
    Shape {
        name: "The same, all broken",
        services_per_namespace: usize::MAX,
        unique_labels: true,
        broken_one_in: 1,
    },
];

impl Shape {
    fn namespace(&self, service: usize) -> String {
        format!("team-{}", service / self.services_per_namespace)
    }

    fn pod_name(&self, pod: usize) -> Name {
        Name::new(self.namespace(pod / REPLICAS), format!("pod-{pod}"))
    }

    fn cluster(&self, pods: usize) -> Engine {
        let mut engine = Engine::new(Config::default());
        for service in 0..pods / REPLICAS {
            let mut add = |name: &str, labels, body| {
                let meta = Meta {
                    namespace: self.namespace(service).into(),
                    name: name.into(),
                    uid: uid(name),
                    labels,
                    ..Meta::default()
                };
                engine
                    .apply(Time(0), Object { meta, body })
                    .expect("a valid object");
            };
            let app = format!("checkout-{service}");
            let mut endpoints = Vec::new();
            for pod in service * REPLICAS..(service + 1) * REPLICAS {
                let name = self.pod_name(pod).name;
                let ip = Text::from(address(pod).to_string());
                let mut labels = labels(&app, "v2");
                if self.unique_labels {
                    labels.extend([
                        (format!("z-{pod}").into(), "all".into()),
                        ("zz-pod".into(), name.clone().into()),
                    ]);
                }
                let conditions = vec![Condition {
                    name: "Ready".into(),
                    status: Some(true),
                    ..Condition::default()
                }];
                let status = PodStatus {
                    phase: Some(Phase::Running),
                    ips: vec![ip.clone()],
                    conditions,
                    ..PodStatus::default()
                };
                add(
                    &name,
                    labels,
                    Body::Pod(Pod {
                        status,
                        ..Pod::default()
                    }),
                );
                let target = Some(Target {
                    kind: "Pod".into(),
                    uid: uid(&name),
                    name: name.into(),
                    ..Target::default()
                });
                endpoints.push(Endpoint {
                    address: ip,
                    target,
                    ..Endpoint::default()
                });
            }
            let selector = match (service % self.broken_one_in, service % 3) {
                (0, 0) => labels(&format!("chekout-{service}"), "v2"),
                (0, 1) => labels(&app, "v1"),
                (0, _) => labels(&format!("nothing-{service}"), "v2"),
                _ => {
                    let slice = Body::EndpointSlice(Slice {
                        endpoints,
                        ..Slice::default()
                    });
                    add(
                        &app,
                        vec![(SERVICE_NAME_LABEL.into(), app.clone().into())],
                        slice,
                    );
                    labels(&app, "v2")
                }
            };
            add(
                &app,
                Vec::new(),
                Body::Service(Service {
                    selector,
                    ..Service::default()
                }),
            );
        }
        engine
    }

    /// The seconds that `check` takes.
    fn check(&self, engine: &mut Engine, pods: usize) -> f64 {
        let view = engine.view();
        median(|| {
            assert_eq!(
                view.check(None).len(),
                (pods / REPLICAS).div_ceil(self.broken_one_in)
            )
        })
    }
}

fn labels(app: &str, version: &'static str) -> Pairs<'static> {
    vec![
        ("app".into(), app.to_owned().into()),
        ("fleet".into(), "all".into()),
        ("version".into(), version.into()),
    ]
}

/// A UUID, as the API server gives every object.
fn uid(name: &str) -> Text<'static> {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(name);
    format!(
        "{:08x}-0000-4000-8000-{:012x}",
        hash >> 32,
        hash & 0xffff_ffff_ffff
    )
    .into()
}

fn address(pod: usize) -> Ipv4Addr {
    Ipv4Addr::from(0x0a00_0000 + pod as u32)
}

fn median(mut work: impl FnMut()) -> f64 {
    let mut seconds = [0.0; ROUNDS].map(|_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64()
    });
    seconds.sort_by(f64::total_cmp);
    seconds[ROUNDS / 2]
}

fn main() {
    let pods = std::env::args()
        .skip(1)
        .find(|argument| argument != "--bench");
    let pods = pods
        .map_or(150_000, |pods| {
            pods.parse::<usize>().expect("a number of pods")
        })
        .max(1);
    let pods = pods.next_multiple_of(10 * REPLICAS);
    println!(
        "{pods} pods, {REPLICAS} a Service. Medians of {ROUNDS}; lookups are means over {LOOKUPS} random pods.\n"
    );
    println!(
        "| Cluster | A pod's Services, µs | An IP's owner, µs | `check` on a tenth, ms | `check`, ms | Ratio |"
    );
    println!("|---|--:|--:|--:|--:|--:|");
    for shape in SHAPES {
        let tenth = shape.check(&mut shape.cluster(pods / 10), pods / 10) * 1e3;
        let mut engine = shape.cluster(pods);
        let whole = shape.check(&mut engine, pods) * 1e3;
        let view = engine.view();
        let mut random = fastrand::Rng::with_seed(1);
        let sample: Vec<_> = (0..LOOKUPS)
            .map(|_| random.usize(..pods))
            .map(|pod| (shape.pod_name(pod), address(pod)))
            .collect();
        let pod = median(|| {
            for (name, _) in &sample {
                assert!(black_box(view.pod(name)).is_some());
            }
        });
        let ip = median(|| {
            for (_, ip) in &sample {
                assert_eq!(view.ip_owners((*ip).into()).len(), 1);
            }
        });
        let pod = pod * 1e6 / LOOKUPS as f64;
        let ip = ip * 1e6 / LOOKUPS as f64;
        println!(
            "| {} | {pod:.1} | {ip:.1} | {tenth:.1} | {whole:.1} | {:.1} |",
            shape.name,
            whole / tenth
        );
    }
}
