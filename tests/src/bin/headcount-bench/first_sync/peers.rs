//! The programs that are measured. To add one, add a row.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use headcount_tests::{
    Dig, Folder, Output, Process, Reply, answers, eventually, free_port, headcount_command, http,
    tool, workspace,
};

use super::trial::{Run, Trial};
use crate::cluster::LISTS;
use crate::sample::Until;

pub struct Peer {
    /// Its name in `--peers`.
    pub key: &'static str,
    pub name: &'static str,
    pub version: fn() -> String,
    /// It takes many seconds and GiB, so `--rounds` applies.
    pub heavy: bool,
    /// Each is measured, and the fastest stands for the peer.
    pub settings: &'static [Setting],
    /// Syncs once from a cold start, and panics unless the result is right.
    pub sync: fn(&Trial<'_>, &Setting) -> Run,
}

pub struct Setting {
    /// Its name in `--peers`.
    pub key: &'static str,
    pub about: &'static str,
    arguments: &'static [&'static str],
}

pub const HEADCOUNT: &str = "headcount";

pub const STREAMING: Setting = Setting {
    key: "streaming",
    about: "streaming lists, trimmed",
    arguments: &["--streaming"],
};
const UNPAGED: Setting = Setting {
    key: "unpaged",
    about: "unpaged lists, trimmed",
    arguments: &[],
};
const DEFAULTS: Setting = Setting {
    key: "defaults",
    about: "defaults",
    arguments: &[],
};

/// The first is the yardstick for the others.
pub const PEERS: &[Peer] = &[
    Peer {
        key: "curl",
        name: "curl",
        version: || version_of("curl"),
        heavy: false,
        settings: &[
            Setting {
                key: "http1",
                about: "HTTP/1.1, decoding nothing",
                // Without the second, curl waits to learn whether one connection can serve all.
                arguments: &["--http1.1", "--parallel-immediate"],
            },
            Setting {
                key: "http2",
                about: "HTTP/2, decoding nothing",
                arguments: &["--http2"],
            },
        ],
        sync: curl,
    },
    Peer {
        key: HEADCOUNT,
        name: "Headcount",
        version: || printed_version(&mut headcount_command(&["--version"])),
        heavy: false,
        settings: &[DEFAULTS],
        sync: daemon,
    },
    Peer {
        key: "client-go",
        name: "client-go informers",
        version: || locked_version("tests/tools/locks/client-go.txt", "client-go-dev="),
        heavy: true,
        settings: &[STREAMING, UNPAGED],
        sync: |trial, setting| caches("client-go-informers", trial, setting),
    },
    Peer {
        key: "coredns",
        name: "CoreDNS",
        version: || version_of("coredns"),
        heavy: true,
        settings: &[Setting {
            key: "verified",
            about: "`pods verified`",
            arguments: &[],
        }],
        sync: coredns,
    },
    Peer {
        key: "controller",
        name: "EndpointSlice controller",
        version: || version_of("kube-controller-manager"),
        heavy: true,
        settings: &[DEFAULTS],
        sync: controller,
    },
    Peer {
        key: "kube-rs",
        name: "kube-rs reflectors",
        version: || locked_version("tests/reflectors/Cargo.lock", "name = \"kube\""),
        heavy: true,
        settings: &[STREAMING, UNPAGED],
        sync: |trial, setting| caches("kube-reflectors", trial, setting),
    },
];

/// The limit for any client: all lists at once from the server's cache, with nothing decoded.
fn curl(trial: &Trial<'_>, setting: &Setting) -> Run {
    let plane = &trial.cluster.plane;
    let mut curl = tool("curl");
    curl.args([
        "--silent",
        "--show-error",
        "--fail",
        "--fail-early",
        "--parallel",
    ]);
    curl.args(setting.arguments);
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
    let (run, mut process) = trial.measure(&mut curl, Until::Exit);
    assert!(process.wait().success(), "curl reported an error");
    run
}

fn daemon(trial: &Trial<'_>, _: &Setting) -> Run {
    let cluster = trial.cluster;
    let listen = format!("127.0.0.1:{}", free_port());
    let get = |path: &str| http().get(format!("http://{listen}{path}"));
    let mut daemon = headcount_command(&[
        "run",
        "--kubeconfig",
        &cluster.plane.kubeconfig(),
        "--listen",
        &listen,
    ]);
    let ready = |_: &Process| answers(get("/readyz"));
    let (run, _process) = trial.measure(&mut daemon, Until::Ready(&ready));

    let services = Reply::to(get("/api/v1/services"))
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
    run
}

/// `tests/informers` or `tests/reflectors`.
fn caches(program: &str, trial: &Trial<'_>, setting: &Setting) -> Run {
    let mut peer = tool(program);
    peer.args(setting.arguments)
        .env("KUBECONFIG", trial.cluster.plane.kubeconfig());
    let printed = |process: &Process| process.stdout().ends_with('\n');
    let (run, process) = trial.measure(&mut peer, Until::Ready(&printed));
    let expected = format!("synced {}\n", trial.cluster.pods());
    assert_eq!(process.stdout(), expected, "the number of pods");
    run
}

/// With `pods verified` it follows pods as well as Services and slices.
fn coredns(trial: &Trial<'_>, _: &Setting) -> Run {
    let plane = &trial.cluster.plane;
    let (port, probe) = (free_port(), format!("127.0.0.1:{}", free_port()));
    let folder = Folder::default();
    let corefile = format!(
        "cluster.local:{port} {{\nbind 127.0.0.1\nready {probe}\n\
         kubernetes {{\nkubeconfig {}\npods verified\n}}\n}}\n",
        plane.kubeconfig()
    );
    let mut server = tool("coredns");
    server.args(["-conf", &folder.write("Corefile", corefile)]);
    let ready = |_: &Process| answers(http().get(format!("http://{probe}/ready")));
    let (run, _process) = trial.measure(&mut server, Until::Ready(&ready));

    let pods = plane.api().get("/api/v1/pods?limit=20");
    let (namespace, address) = (pods["items"].as_array().expect("a list").iter())
        .filter(|pod| pod["metadata"]["deletionTimestamp"].is_null())
        .find_map(|pod| {
            Some((
                pod["metadata"]["namespace"].as_str()?,
                pod["status"]["podIP"].as_str()?,
            ))
        })
        .expect("a pod with an address");
    let question = format!(
        "A {}.{namespace}.pod.cluster.local",
        address.replace('.', "-")
    );
    // It says that it is ready before it listens.
    eventually("CoreDNS to listen", || {
        !Dig::ask(port, &question).status.is_empty()
    });
    assert_eq!(
        Dig::ask(port, &question).data(),
        [address],
        "a pod's address"
    );
    run
}

/// It is stopped as soon as its caches are full.
fn controller(trial: &Trial<'_>, _: &Setting) -> Run {
    let mut manager = tool("kube-controller-manager");
    manager.args([
        "--kubeconfig",
        &trial.cluster.plane.kubeconfig(),
        "--controllers=endpointslice-controller",
    ]);
    manager.args(["--leader-elect=false", "--secure-port=0"]);
    let synced = |line: &str| line.contains("Caches are synced") && line.contains("endpoint_slice");
    let ready = |process: &Process| process.stderr().lines().any(synced);
    trial.measure(&mut manager, Until::Ready(&ready)).0
}

/// The version that an installed program gives.
pub fn version_of(program: &str) -> String {
    printed_version(tool(program).arg("--version"))
}

fn printed_version(command: &mut Command) -> String {
    first_version(&Output::of(command).success().stdout)
}

/// The version that follows `entry` in a lock file.
fn locked_version(file: &str, entry: &str) -> String {
    let text = fs::read_to_string(workspace().join(file)).expect("a lock file");
    first_version(text.split_once(entry).expect("the peer's entry").1)
}

fn first_version(text: &str) -> String {
    text.split(|c: char| !c.is_ascii_digit() && c != '.')
        .find(|word| word.contains('.'))
        .expect("a version")
        .to_owned()
}
