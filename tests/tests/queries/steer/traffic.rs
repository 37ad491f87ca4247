//! Requests follow the ready pods of two real clusters, whatever fails on the way.

use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use headcount_tests::{ControlPlane, Daemon, Etcd, Namespace, eventually, eventually_eq};
use serde_json::{Value, json};

use super::Steer;
use super::consumers::{Balancer, EAST, Resolver, WEST, start_clusters};

const HEARTBEAT: &str = "--heartbeat=4s";
const GRACE: &str = "--grace=4s";
/// Longer than both together.
const SILENCE: Duration = Duration::from_secs(9);

struct Cluster {
    owner: &'static str,
    shop: Namespace,
    kubeconfig: String,
}

impl Cluster {
    fn serve(&self, ready: usize, ip: Ipv4Addr, port: u16) {
        self.shop.service_with_backends("web", ready);
        let ports = json!([{"name": "http", "port": port, "targetPort": 8080}]);
        let spec =
            json!({"type": "LoadBalancer", "allocateLoadBalancerNodePorts": false, "ports": ports});
        self.shop.patch("Service", "web", &json!({"spec": spec}));
        let status = json!({"status": {"loadBalancer": {"ingress": [{"ip": ip}]}}});
        self.shop.patch("Service", "web/status", &status);
    }

    fn annotate(&self, weight: Value) {
        let patch = json!({"metadata": {"annotations": {"headcount.dev/weight": weight}}});
        self.shop.patch("Service", "web", &patch);
    }

    fn daemon(&self, url: &str, more: &[&str]) -> Daemon {
        let source = ["--kubeconfig", &self.kubeconfig, "-n", self.shop.name()];
        let registry = ["--registry", url, "--owner", self.owner, HEARTBEAT];
        Daemon::start(
            &[
                &source[..],
                &registry,
                &["--window=1h", "--min-interval=10ms"],
                more,
            ]
            .concat(),
        )
    }
}

/// Waits until each `steer` has a cluster in each of these states, with these weights.
#[track_caller]
fn wait_for(steers: &[Steer; 2], east: (&str, u32), west: (&str, u32)) {
    for steer in steers {
        eventually_eq("east and west", json!([east, west]), || {
            let fleet = steer.daemon.get("/api/v1/fleet").json();
            let clusters = fleet["items"][0]["clusters"]
                .as_array()
                .into_iter()
                .flatten();
            Value::from_iter(clusters.map(|it| json!([it["state"], it["weight"]])))
        });
    }
}

struct Scene {
    steers: [Steer; 2],
    haproxy: Balancer,
    envoy: Balancer,
    resolver: Resolver,
}

impl Scene {
    /// DNS follows at once, and a balancer when it next asks.
    #[track_caller]
    fn moves_to(&self, east: (&str, u32), west: (&str, u32), percent: usize) {
        wait_for(&self.steers, east, west);
        assert!(self.resolver.gives_east(percent), "DNS");
        for (name, balancer) in [("HAProxy", &self.haproxy), ("Envoy", &self.envoy)] {
            // Twice, since a sample that spans the change may be right by chance.
            eventually(name, || (0..2).all(|_| balancer.gives_east(percent)));
        }
    }

    #[track_caller]
    fn stands_at(&self, percent: usize, period: Duration) {
        let start = Instant::now();
        while start.elapsed() < period {
            assert!(self.haproxy.gives_east(percent), "HAProxy");
            assert!(self.envoy.gives_east(percent), "Envoy");
            assert!(self.resolver.gives_east(percent), "DNS");
            // The daemons need the processor for their heartbeats.
            std::thread::sleep(Duration::from_millis(500));
        }
    }
}

fn live(weight: u32) -> (&'static str, u32) {
    ("live", weight)
}

/// One story, since its cast of a dozen servers is slow to start.
#[test]
fn requests_follow_the_counts_through_haproxy_envoy_and_coredns() {
    let (first, second) = (ControlPlane::shared(), ControlPlane::start());
    let east = Cluster {
        owner: "east",
        shop: first.namespace("shop"),
        kubeconfig: first.kubeconfig(),
    };
    let west = Cluster {
        owner: "west",
        shop: second.namespace_like(&east.shop),
        kubeconfig: second.kubeconfig(),
    };
    let namespace = east.shop.name();
    let port = start_clusters();
    east.serve(30, EAST, port);
    west.serve(10, WEST, port);
    let mut members = Etcd::three_members();
    let servers = members
        .each_ref()
        .map(|it| format!("127.0.0.1:{}", it.port()));
    let url = format!("fleet://{}", servers.join(","));
    let election = [
        "--leader-elect",
        "--lease-duration=4s",
        "--lease-namespace",
        namespace,
    ];
    let mut leader = east.daemon(&url, &election);
    let mut west_daemon = west.daemon(&url, &[]);
    let steers = [(); 2].map(|()| Steer::start(&url, &[GRACE]));
    wait_for(&steers, live(30), live(10));
    let standby = east.daemon(&url, &election);
    standby.wait_for_log(&["standing by"]);
    let service = format!("{namespace}/web");
    let mut scene = Scene {
        haproxy: Balancer::haproxy(&steers[0], &service, port),
        envoy: Balancer::envoy(&steers[0], &service, |text| text),
        resolver: Resolver::start(
            &steers,
            &format!("web.{namespace}.fleet.headcount.internal"),
        ),
        steers,
    };
    scene.moves_to(live(30), live(10), 75);

    // A rolling update takes a third of east's pods away for a while.
    for ready in [20, 30] {
        east.shop.set_backends("web", ready);
        eventually_eq("ready", ready, || {
            leader.service(namespace, "web")["ready"].clone()
        });
        scene.stands_at(75, Duration::from_millis(1500));
    }

    west.shop.set_backends("web", 30);
    scene.moves_to(live(30), live(30), 50);
    west.shop.set_backends("web", 0);
    scene.moves_to(live(30), live(0), 100);
    west.shop.set_backends("web", 10);
    scene.moves_to(live(30), live(10), 75);
    east.annotate(json!("0"));
    scene.moves_to(live(0), live(10), 0);
    east.annotate(Value::Null);
    scene.moves_to(live(30), live(10), 75);

    // The dead leader's heartbeat lasts for the Lease's time too.
    leader.kill();
    scene.stands_at(75, SILENCE + Duration::from_secs(4));
    scene.steers[0].restart();
    scene.stands_at(75, Duration::from_secs(2));

    members[0].stop();
    scene.stands_at(75, SILENCE);
    wait_for(&scene.steers, live(30), live(10));

    west_daemon.kill();
    scene.moves_to(live(30), ("silent", 0), 100);
    let _west_daemon = west.daemon(&url, &[]);
    scene.moves_to(live(30), live(10), 75);

    members.iter_mut().for_each(Etcd::stop);
    scene.stands_at(75, SILENCE);
    assert_eq!(scene.steers[0].daemon.json("/api/v1/fleet")["stale"], true);
    // This one now knows nothing, and says nothing.
    scene.steers[0].restart();
    scene.stands_at(75, Duration::from_secs(2));
    assert_eq!(scene.steers[0].daemon.get("/readyz").status, 503);
}
