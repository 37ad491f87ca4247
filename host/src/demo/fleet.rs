//! Three simulated clusters. They write what their daemons would, straight into the fleet.

use std::convert::Infallible;
use std::time::Duration;

use headcount_core::fleet::{Fleet, FleetPort, Heartbeat, Key, Record};
use headcount_core::object::Protocol;
use headcount_core::publish::Socket;
use headcount_core::{Millis, Name, Time};

use crate::runtime::fleet::SharedFleet;

/// Short, so that a silent cluster loses its weight while someone is still looking.
pub const GRACE: Millis = 5_000;
const SCENE: Duration = Duration::from_secs(4);

/// How the clusters stand for a while: `east` scales, `west` is drained and `north` falls silent.
#[derive(Clone, Copy)]
struct Scene {
    east_count: u32,
    west_weight: f64,
    is_north_heard: bool,
}

/// A change, and its words.
type Step = (fn(&mut Scene), &'static str);

const STEPS: [Step; 8] = [
    (|it| it.east_count = 30, "east scales shop/web to 30 pods."),
    (
        |it| it.west_weight = 0.0,
        "west is drained, by headcount.dev/weight: \"0\" on shop/web.",
    ),
    (
        |it| it.is_north_heard = false,
        "north falls silent. It keeps its weight until the grace is over.",
    ),
    (|_| {}, ""),
    (|_| {}, ""),
    (|it| it.is_north_heard = true, "north is heard again."),
    (|it| it.west_weight = 1.0, "west's annotation is removed."),
    (|it| it.east_count = 10, "east scales shop/web to 10 pods."),
];

/// The fleet, and the future that keeps things happening in it and tells of each.
pub fn start(tell: fn(&str)) -> (SharedFleet, impl Future<Output = Infallible>) {
    let mut scene = Scene {
        east_count: 10,
        west_weight: 1.0,
        is_north_heard: true,
    };
    let shared = SharedFleet::new(Some(GRACE));
    shared.update(|fleet, now| {
        scene.write(fleet, now);
        fleet.handle_list_completed(now);
    });
    let fed = shared.clone();
    let life = async move {
        loop {
            for (change, words) in STEPS {
                tokio::time::sleep(SCENE).await;
                change(&mut scene);
                if !words.is_empty() {
                    tell(words);
                }
                fed.update(|fleet, now| scene.write(fleet, now));
            }
        }
    };
    (shared, life)
}

impl Scene {
    fn write(self, fleet: &mut Fleet, now: Time) {
        for (owner, host, count, weight, is_heard) in [
            ("east", 10, self.east_count, 1.0, true),
            ("north", 20, 10, 1.0, self.is_north_heard),
            ("west", 30, 20, self.west_weight, true),
        ] {
            let web = record(host, count, weight);
            fleet.handle_record(now, owner, &Name::new("shop", "web"), web);
            fleet.handle_record(
                now,
                owner,
                &Name::new("shop", "api"),
                record(host + 1, 4, 1.0),
            );
            if is_heard {
                fleet.handle_heartbeat(now, owner, Heartbeat::new(false));
            } else {
                fleet.handle_deleted(now, &Key::Heartbeat(owner.into()).to_string());
            }
        }
    }
}

/// Its address is in a range that is kept for documentation.
fn record(host: u8, count: u32, weight: f64) -> Record {
    let mut record = Record::new(count);
    record.weight = weight;
    record.ports = [FleetPort::new("http".into(), 80, Protocol::Tcp)].into();
    let endpoint = Socket {
        address: [203, 0, 113, host].into(),
        port: 80,
        protocol: Protocol::Tcp,
        port_name: "http".into(),
    };
    record.endpoints = [endpoint].into();
    record
}
