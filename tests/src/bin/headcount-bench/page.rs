//! `page [SERVICES]`: how soon the page is of use in Chromium, and how it scrolls and types, on a
//! large cluster.

use std::net::Ipv4Addr;

use headcount_tests::{Browser, Daemon, Folder, objects, workspace};
use serde_json::{Value, json};

use crate::ROUNDS;
use crate::sample::median;

const PODS_EACH: usize = 15;
const LARGE: usize = 5000;

pub fn run(arguments: &[String]) {
    let services = arguments
        .first()
        .map_or(10_000, |text| text.parse().expect("a number of Services"));
    let folder = Folder::default();
    let file = folder.write("cluster.json", cluster(services));
    let large = "/#/services/team-0/app-0";
    let views = [
        ("Overview", "/".to_owned()),
        ("Service with 5,000 pods", large.to_owned()),
        (
            "The same with every pod drawn",
            format!("{large}?pods={LARGE}"),
        ),
    ];
    let mut samples = vec![Vec::new(); views.len()];
    let mut page = Browser::start();
    page.call(&json!(["addInitScript", {"path": workspace().join("web/test/page/frames.js")}]));
    for _ in 0..ROUNDS {
        // A new daemon has judged no Service yet, and on a new port the browser has cached nothing.
        let daemon = Daemon::start(&["-f", &file]);
        for ((_, path), samples) in views.iter().zip(&mut samples) {
            page.act("goto", &[&daemon.url(path)]);
            let timings = [
                "firstScreen()",
                "answer()",
                "scrolling()",
                "typing('app=app-1')",
            ];
            samples.push(timings.map(|call| {
                page.act("evaluate", &[&format!("timings.{call}")])
                    .as_f64()
                    .expect("a number")
            }));
            page.act("goto", &["about:blank"]);
        }
    }
    println!(
        "{services} Services and {} pods. Medians of {ROUNDS}.\n",
        LARGE + PODS_EACH * (services - 1)
    );
    println!(
        "| | First screen, ms | Answer, KiB | Scrolling frame (p95), ms | Slowest key to results, ms |"
    );
    println!("|---|--:|--:|--:|--:|");
    for ((name, _), samples) in views.into_iter().zip(samples) {
        let column = |index: usize| median(samples.iter().map(|sample| sample[index]).collect());
        let first = column(0);
        let answer = column(1);
        let frame = column(2);
        let key = column(3);
        println!("| {name} | {first:.0} | {answer:.0} | {frame:.0} | {key:.0} |");
    }
}

/// JSON lines. One pod in 50 is not ready, and one Service in 50 selects nothing.
pub fn cluster(services: usize) -> String {
    let mut lines = String::new();
    let mut addresses = (Ipv4Addr::new(10, 128, 0, 1)..Ipv4Addr::BROADCAST).enumerate();
    for number in 0..services {
        let mut add = |mut object: Value| {
            object["metadata"]["namespace"] = json!(format!("team-{}", number % 300));
            lines += &format!("{object}\n");
        };
        let app = format!("app-{number}");
        add(objects::service(&app));
        let label = if number % 50 == 49 {
            "unselected"
        } else {
            &app
        };
        let pods = if number == 0 { LARGE } else { PODS_EACH };
        for (index, address) in addresses.by_ref().take(pods) {
            let mut pod = objects::pod(&format!("{app}-{index}"), label);
            let ready =
                json!({"type": "Ready", "status": if index % 50 == 0 { "False" } else { "True" }});
            pod["status"] = json!({"phase": "Running", "podIP": address, "conditions": [ready]});
            add(pod);
        }
    }
    lines
}
