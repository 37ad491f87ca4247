//! `pods -w` and the streams under `/api/v1/watch/`, following a real cluster.

use std::io::{BufRead, BufReader, Lines};

use headcount_tests::{
    ControlPlane, Daemon, Folder, Namespace, Process, corpus, eventually, eventually_eq, free_port,
    headcount_command, http, objects,
};
use reqwest::blocking::Response;
use serde_json::{Map, Value, json};

use super::each;

/// A reader of server-sent events.
struct Stream {
    lines: Lines<BufReader<Response>>,
    last_id: String,
}

impl Stream {
    fn open(daemon: &Daemon, path: &str, last_id: Option<&str>) -> Self {
        let mut request = http().get(daemon.url(&format!("/api/v1/watch/{path}")));
        if let Some(id) = last_id {
            request = request.header("last-event-id", id);
        }
        let response = request.send().unwrap().error_for_status().unwrap();
        Stream {
            lines: BufReader::new(response).lines(),
            last_id: String::new(),
        }
    }

    /// The next event about the list, as its name and data.
    fn next(&mut self) -> (String, Value) {
        let mut name = String::new();
        loop {
            match self.lines.next().unwrap().unwrap().split_once(": ") {
                Some(("event", event)) => name = event.to_owned(),
                Some(("id", id)) => self.last_id = id.to_owned(),
                Some(("data", data)) if name != "status" => {
                    return (name, serde_json::from_str(data).unwrap());
                }
                _ => {}
            }
        }
    }

    /// The next event as `add a`, `remove a` or `set a,b`.
    fn brief(&mut self) -> String {
        let (event, data) = self.next();
        let items = if event == "set" {
            data["items"].clone()
        } else {
            json!([data])
        };
        format!("{event} {}", each(&items, "/name").join(","))
    }
}

fn daemon_on(shop: &Namespace) -> Daemon {
    shop.wait_for_cached_pods();
    Daemon::start(&[
        "--kubeconfig",
        &ControlPlane::shared().kubeconfig(),
        "-n",
        shop.name(),
    ])
}

fn relabel(shop: &Namespace, pod: &str, labels: Value) {
    shop.patch("Pod", pod, &json!({"metadata": {"labels": labels}}));
}

#[test]
fn a_stream_follows_on_from_a_list_or_an_event_with_no_gap_and_no_repeat() {
    let shop = ControlPlane::shared().namespace("stream");
    shop.create(&objects::pod("a", "web"));
    let daemon = daemon_on(&shop);
    let filter = "pods?labelSelector=app%3Dweb";
    let list = daemon.json(&format!("/api/v1/{filter}"));
    shop.create(&objects::pod("unrelated", "db"));
    shop.create(&objects::pod("b", "web"));
    eventually_eq("the daemon to see b", 200, || {
        daemon
            .get(&format!("/api/v1/pods/{}/b", shop.name()))
            .status
    });

    let mut stream = Stream::open(
        &daemon,
        &format!("{filter}&revision={}", list["revision"].as_str().unwrap()),
        None,
    );
    assert_eq!(stream.brief(), "add b");
    relabel(&shop, "a", json!({"app": "db"}));
    assert_eq!(stream.brief(), "remove a");
    shop.delete("Pod", "b");
    let mut resumed = Stream::open(&daemon, filter, Some(&stream.last_id));
    // The server marks a pod as terminating before it removes it, which a reader may or may not
    // see.
    assert_eq!(
        std::iter::repeat_with(|| resumed.brief())
            .take(2)
            .find(|event| event != "add b")
            .unwrap(),
        "remove b"
    );

    relabel(&shop, "a", json!({"app": "web"}));
    assert_eq!(resumed.brief(), "add a");
    assert_eq!(Stream::open(&daemon, filter, None).brief(), "set a");
    assert_eq!(
        Stream::open(&daemon_on(&shop), filter, Some(&resumed.last_id)).brief(),
        "set a",
        "another run's revision"
    );
}

#[test]
fn the_stream_of_services_carries_each_count() {
    let shop = ControlPlane::shared().namespace("counts");
    shop.service_with_backends("web", 1);
    let daemon = daemon_on(&shop);
    let mut stream = Stream::open(&daemon, "services", None);
    assert_eq!(stream.brief(), "set web");
    shop.set_backends("web", 3);
    assert_eq!(stream.next().1["ready"], 3);
}

#[test]
fn a_reader_that_stalls_delays_nobody_and_gets_the_newest_state_instead_of_a_backlog() {
    const STEPS: usize = 120;
    let shop = ControlPlane::shared().namespace("slow");
    // With labels of 130 kB, the steps come to more than the sockets can buffer.
    let mut pod = objects::pod("a", "web");
    pod["metadata"]["labels"] =
        Map::from_iter((0..1000).map(|key| (format!("{key:063}"), json!("v".repeat(63))))).into();
    shop.create(&pod);
    let daemon = daemon_on(&shop);
    let [mut slow, mut quick] = [(); 2].map(|()| Stream::open(&daemon, "pods", None));
    assert_eq!(quick.brief(), "set a");
    for step in (1..=STEPS).map(|step| step.to_string()) {
        relabel(&shop, "a", json!({"step": step}));
        assert_eq!(quick.next().1["labels"]["step"], step);
    }
    let last = STEPS.to_string();
    let backlog = std::iter::repeat_with(|| slow.next().1)
        .take_while(|pod| pod["labels"]["step"] != last)
        .count();
    assert!(
        backlog < STEPS,
        "{backlog} events were kept for a reader that did not read"
    );
}

#[test]
fn pods_w_prints_the_pods_that_enter_and_leave_the_filter() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("follow");
    shop.create(&objects::pod("a", "web"));
    let daemon = daemon_on(&shop);
    let watchers = [
        ["--kubeconfig", &plane.kubeconfig()],
        ["--daemon", &daemon.url("")],
    ]
    .map(|source| {
        let arguments = [
            "pods",
            "-w",
            "-l",
            "app=web",
            "--field-selector",
            "status.phase=Pending",
            "-o",
            "json",
        ];
        Process::spawn(
            headcount_command(&arguments)
                .args(source)
                .args(["-n", shop.name()]),
        )
    });
    let wait_for = |expected: &[&str]| {
        let events = |watcher: &Process| {
            watcher
                .stdout()
                .lines()
                .filter_map(|line| serde_json::from_str::<Value>(line).ok())
                .collect()
        };
        watchers.iter().for_each(|watcher| {
            eventually_eq("the events", expected, || each(&events(watcher), "/type"))
        });
    };
    wait_for(&["set"]);
    shop.create(&objects::pod("b", "web"));
    wait_for(&["set", "add"]);
    relabel(&shop, "a", json!({"app": "db"}));
    shop.patch("Pod", "b/status", &json!({"status": {"phase": "Running"}}));
    wait_for(&["set", "add", "remove", "remove"]);
}

#[test]
fn a_watch_of_a_daemon_follows_its_token_file_and_ends_when_it_is_refused() {
    let folder = Folder::default();
    let port = free_port();
    let start = |token: &str| {
        let tokens = folder.write("daemon", token.repeat(32));
        let mut run =
            headcount_command(&["run", "-f", &corpus("faults.json"), "--token-file", &tokens]);
        Daemon::spawn_on(port, &mut run).ready()
    };
    let mut daemon = start("a");
    let mut watch =
        headcount_command(&["services", "-w", "-o", "json", "--daemon", &daemon.url("")]);
    let mut watcher = Process::spawn(watch.args([
        "--daemon-token-file",
        &folder.write("client", "a".repeat(32)),
    ]));
    let sets = |watcher: &Process| watcher.stdout().matches(r#""type":"set""#).count();
    eventually("the first list", || sets(&watcher) == 1);

    daemon.kill();
    folder.write("client", "b".repeat(32));
    daemon = start("b");
    eventually("the second list", || sets(&watcher) == 2);

    daemon.kill();
    let _daemon = start("c");
    assert_eq!(watcher.wait().code(), Some(3));
    assert!(
        watcher.stderr().contains("the token is not the one"),
        "{}",
        watcher.stderr()
    );
}
