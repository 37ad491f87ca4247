//! Counts the requests of an idle daemon and of an idle kube-controller-manager, in the API
//! server's audit log.

use std::thread::sleep;
use std::time::Duration;

use headcount_tests::{ControlPlane, Daemon, Folder, Process, tool};
use serde_json::{Value, json};

/// Long enough for several watches, and for one list that no fault has caused.
const MINUTES: u32 = 40;
/// For the first lists, which are not counted.
const START: Duration = Duration::from_secs(30);
const KINDS: [&str; 3] = ["pods", "services", "endpointslices"];

pub fn run() {
    let folder = Folder::default();
    let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata"}]});
    let policy = format!(
        "--audit-policy-file={}",
        folder.write("policy", policy.to_string())
    );
    let plane = ControlPlane::start_with(&[
        &policy,
        &format!("--audit-log-path={}", folder.path("audit")),
    ]);
    let _daemon = Daemon::start(&["--kubeconfig", &plane.kubeconfig(), "--leader-elect"]);
    let mut manager = tool("kube-controller-manager");
    manager.args([
        "--kubeconfig",
        &plane.kubeconfig(),
        "--controllers=endpointslice-controller",
        "--secure-port=0",
    ]);
    let _manager = Process::spawn(&mut manager);

    sleep(START);
    let before = folder.read("audit").lines().count();
    sleep(Duration::from_secs(60) * MINUTES);
    let log = folder.read("audit");
    let events = log
        .lines()
        .skip(before)
        .filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let requests: Vec<_> = events
        .filter(|event| event["stage"] == "RequestReceived")
        .collect();

    println!("Requests in {MINUTES} idle minutes, and at that rate in a day.\n");
    println!(
        "| | Pods, Services and slices | A day | The leader's Lease | A day |\n|---|--:|--:|--:|--:|"
    );
    for agent in ["headcount", "kube-controller-manager"] {
        let count = |resources: &[&str]| {
            let is_counted = |request: &&Value| {
                request["userAgent"]
                    .as_str()
                    .is_some_and(|name| name.starts_with(agent))
                    && resources
                        .iter()
                        .any(|resource| request["objectRef"]["resource"] == *resource)
            };
            let count = requests.iter().filter(is_counted).count();
            format!("{count} | {}", count * 24 * 60 / MINUTES as usize)
        };
        println!("| {agent} | {} | {} |", count(&KINDS), count(&["leases"]));
    }
}
