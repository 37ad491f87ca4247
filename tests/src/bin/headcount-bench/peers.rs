//! The programs that are measured. To add one, add a row.

use std::collections::BTreeMap;
use std::process::Command;

use headcount_tests::{Process, Reply, free_port, headcount_command, http, tool, workspace};

use crate::cluster::{Cluster, LISTS};
use crate::sample::{Sample, Until};

pub struct Peer {
    pub name: &'static str,
    /// Syncs once from a cold start, and panics unless the result is right.
    pub sync: fn(&Cluster) -> Sample,
}

/// The first is the yardstick for the others.
pub const PEERS: &[Peer] = &[
    Peer {
        name: "curl, decoding nothing",
        sync: curl,
    },
    Peer {
        name: "Headcount",
        sync: daemon,
    },
    Peer {
        name: "kube-rs reflectors",
        sync: |cluster| reflectors(cluster, &[]),
    },
    Peer {
        name: "kube-rs reflectors, slimmed",
        sync: |cluster| reflectors(cluster, &["--slim"]),
    },
    Peer {
        name: "EndpointSlice controller",
        sync: controller,
    },
];

/// The limit for any client: all lists at once from the server's cache, with nothing decoded.
fn curl(Cluster { plane, .. }: &Cluster) -> Sample {
    let mut curl = tool("curl");
    curl.args([
        "--silent",
        "--show-error",
        "--fail",
        "--fail-early",
        "--http1.1",
        "--parallel",
        "--parallel-immediate",
    ]);
    curl.args([
        "--cacert",
        &plane.certificate(),
        "--oauth2-bearer",
        plane.admin_token(),
    ]);
    curl.args(["--header", "Accept: application/vnd.kubernetes.protobuf"]);
    for list in LISTS {
        curl.args([
            "--output",
            "/dev/null",
            &format!("{}{list}?resourceVersion=0", plane.api().url()),
        ]);
    }
    let (sample, mut process) = Sample::measure(&mut curl, Until::Exit);
    assert!(process.wait().success(), "curl failed");
    sample
}

fn daemon(cluster: &Cluster) -> Sample {
    let listen = format!("127.0.0.1:{}", free_port());
    let get = |path: &str| Reply::to(http().get(format!("http://{listen}{path}")));
    let mut run = headcount_command(&[
        "run",
        "--kubeconfig",
        &cluster.plane.kubeconfig(),
        "--listen",
        &listen,
    ]);
    let ready = |_: &Process| get("/readyz").is_ok_and(|reply| reply.status == 200);
    let (sample, _process) = Sample::measure(&mut run, Until::Ready(&ready));

    let services = get("/api/v1/services")
        .expect("the daemon answers")
        .success()
        .json();
    let counted: BTreeMap<_, _> = (services["items"].as_array().expect("a list").iter())
        .filter_map(|item| {
            Some((
                format!("{}/{}", item["namespace"].as_str()?, item["name"].as_str()?),
                &item["ready"],
            ))
        })
        .collect();
    for (service, ready) in &cluster.expected {
        assert_eq!(
            counted.get(service).and_then(|count| count.as_u64()),
            Some(*ready),
            "ready backends of {service}"
        );
    }
    sample
}

fn reflectors(cluster: &Cluster, arguments: &[&str]) -> Sample {
    let mut baseline =
        Command::new(workspace().join("tests/reflectors/target/release/kube-reflectors"));
    baseline
        .args(arguments)
        .env("KUBECONFIG", cluster.plane.kubeconfig());
    let (sample, process) = Sample::measure(
        &mut baseline,
        Until::Ready(&|process| process.stdout().ends_with('\n')),
    );
    assert_eq!(process.stdout(), format!("synced {}\n", cluster.pods()));
    sample
}

/// It is stopped as soon as its caches are full.
fn controller(cluster: &Cluster) -> Sample {
    let mut manager = tool("kube-controller-manager");
    manager.args([
        "--kubeconfig",
        &cluster.plane.kubeconfig(),
        "--controllers=endpointslice-controller",
    ]);
    manager.args(["--leader-elect=false", "--secure-port=0"]);
    let synced = |line: &str| line.contains("Caches are synced") && line.contains("endpoint_slice");
    Sample::measure(
        &mut manager,
        Until::Ready(&|process| process.stderr().lines().any(synced)),
    )
    .0
}
