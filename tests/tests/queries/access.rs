//! Who may read the daemon, and how much a client can make it hold.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use headcount_tests::{
    Certificates, Daemon, Folder, Output, Process, Reply, corpus, eventually, eventually_eq,
    free_port, headcount, headcount_command, http, tool,
};
use reqwest::Method;

const PRIVATE: [&str; 8] = [
    "/api/v1/services",
    "/api/v1/pods",
    "/api/v1/graph",
    "/api/v1/status",
    "/api/v1/ips/10.0.0.1",
    "/api/v1/watch/pods",
    "/sd/prometheus",
    "/metrics",
];

fn start(arguments: &[&str]) -> Daemon {
    Daemon::start(&[&["-f", &corpus("faults.json")], arguments].concat())
}

/// The status of a GET with one header. The body is left unread, since a watch never ends.
fn status(daemon: &Daemon, path: &str, (name, value): (&str, &str)) -> u16 {
    http()
        .get(daemon.url(path))
        .header(name, value)
        .send()
        .unwrap()
        .status()
        .as_u16()
}

/// Sends bytes, and reads until the daemon closes the connection.
fn raw(daemon: &Daemon, request: &str) -> String {
    let mut stream = TcpStream::connect(("127.0.0.1", daemon.port())).unwrap();
    let mut reply = Vec::new();
    stream
        .set_read_timeout(Some(Duration::from_secs(120)))
        .unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    // Closing with a request unread resets the connection, after the reply.
    let end = stream.read_to_end(&mut reply);
    assert!(end.is_ok() || !reply.is_empty(), "{end:?}");
    String::from_utf8(reply).unwrap()
}

#[test]
fn a_listener_beyond_loopback_is_refused_without_a_choice() {
    let file = corpus("faults.json");
    // No machine has this address, so that nothing listens beyond loopback even once it is allowed.
    let far = "203.0.113.1:8470";
    for flags in [
        &["--listen", far][..],
        &["--listen", "127.0.0.1:0", "--dns-listen", far],
    ] {
        let run = |more: &[&str]| headcount(&[&["run", "-f", &file], flags, more].concat());
        run(&[]).failure(2, &["token", "--allow-anonymous"]);
        run(&["--allow-anonymous"]).failure(2, &["cannot listen on 203.0.113.1"]);
        run(&["--token-file", &Folder::default().write("token", "sesame")])
            .failure(2, &["cannot listen on 203.0.113.1"]);
    }
}

#[test]
fn all_that_shows_the_cluster_needs_the_token() {
    let folder = Folder::default();
    let daemon = start(&["--token-file", &folder.write("token", "sesame\n")]);
    for path in PRIVATE {
        for wrong in [
            "",
            "Bearer ",
            "Bearer sesam",
            "Bearer sesame2",
            "Basic sesame",
            "sesame",
        ] {
            assert_eq!(
                status(&daemon, path, ("authorization", wrong)),
                401,
                "{path} with {wrong:?}"
            );
        }
        assert!(
            [200, 404].contains(&status(&daemon, path, ("authorization", "bearer sesame"))),
            "{path}"
        );
    }
    let refusal = daemon.get("/api/v1/services");
    assert_eq!(refusal.headers["www-authenticate"], "Bearer");
    assert_eq!(refusal.json()["error"]["code"], "unauthorized");
    assert_eq!(
        ["/healthz", "/readyz", "/"].map(|path| daemon.get(path).status),
        [200; 3]
    );
    assert!(!daemon.log().contains("sesame"));
}

#[test]
fn a_token_is_rotated_without_a_restart_and_an_emptied_file_opens_nothing() {
    let folder = Folder::default();
    let daemon = start(&["--token-file", &folder.write("token", "old")]);
    let statuses = || {
        ["old", "new", ""].map(|t| {
            status(
                &daemon,
                "/metrics",
                ("authorization", &format!("Bearer {t}")),
            )
        })
    };
    folder.write("token", "new\nold\n");
    eventually_eq("both tokens", [200, 200, 401], statuses);
    folder.write("token", "new\n");
    eventually_eq("the new token", [401, 200, 401], statuses);
    folder.write("token", "\n");
    eventually("a warning", || {
        statuses() == [401, 200, 401] && daemon.log().contains("stays in use")
    });
    assert_eq!(statuses(), [401, 200, 401]);
}

#[test]
fn unusable_credentials_stop_the_start() {
    let folder = Folder::default();
    let ours = Certificates::issue("a");
    let other = Certificates::issue("b");
    let run = |flags: &[&str]| {
        headcount(
            &[
                &[
                    "run",
                    "-f",
                    &corpus("faults.json"),
                    "--listen",
                    "127.0.0.1:0",
                ],
                flags,
            ]
            .concat(),
        )
    };
    run(&["--token-file", &folder.path("missing")]).failure(2, &["cannot read", "missing"]);
    run(&["--token-file", &folder.write("empty", " \n")]).failure(2, &["must hold a token"]);
    run(&["--tls-cert-file", &ours.cert]).failure(2, &["--tls-key-file"]);
    run(&["--tls-cert-file", &ours.key, "--tls-key-file", &ours.key])
        .failure(2, &["holds no certificate"]);
    run(&["--tls-cert-file", &ours.cert, "--tls-key-file", &ours.cert])
        .failure(2, &["holds no private key"]);
    run(&["--tls-cert-file", &ours.cert, "--tls-key-file", &other.key])
        .failure(2, &["cannot serve"]);
    run(&["--cors-origin", "example.com"]).failure(2, &["https://example.com"]);
}

#[test]
fn the_command_line_reaches_a_daemon_with_tls_and_a_token_and_follows_a_new_certificate() {
    let folder = Folder::default();
    let first = Certificates::issue("127.0.0.1");
    let second = Certificates::issue("127.0.0.1");
    let token = folder.write("token", "sesame\n");
    let listen = format!("127.0.0.1:{}", free_port());
    let mut run = headcount_command(&[
        "run",
        "-f",
        &corpus("faults.json"),
        "--listen",
        &listen,
        "--token-file",
        &token,
    ]);
    let mut daemon =
        Process::spawn(run.args(["--tls-cert-file", &first.cert, "--tls-key-file", &first.key]));
    let url = format!("https://{listen}");
    let is_ready = |ca: &str| {
        Output::of(tool("curl").args(["-sf", "--cacert", ca, &format!("{url}/readyz")])).code
            == Some(0)
    };
    daemon.wait_until(|| is_ready(&first.ca));
    assert!(Reply::to(http().get(format!("http://{listen}/readyz"))).is_err());

    let services = |ca: &str| {
        headcount_command(&[
            "services",
            "-o",
            "json",
            "--daemon",
            &url,
            "--daemon-ca-file",
            ca,
        ])
    };
    let listed = Output::of(services(&first.ca).args(["--daemon-token-file", &token]))
        .success()
        .json();
    assert!(listed["items"][0]["ready"].is_number());
    Output::of(services(&first.ca).env("HEADCOUNT_TOKEN", "sesame")).success();
    Output::of(&mut services(&first.ca)).failure(3, &["needs a token", "--daemon-token-file"]);
    Output::of(services(&second.ca).env("HEADCOUNT_TOKEN", "sesame"))
        .failure(3, &["certificate", "--daemon-ca-file"]);

    fs::copy(&second.cert, &first.cert).unwrap();
    fs::copy(&second.key, &first.key).unwrap();
    daemon.wait_until(|| is_ready(&second.ca));
}

#[test]
fn on_loopback_a_foreign_host_is_refused() {
    let daemon = start(&["--allow-host", "Proxy.Example"]);
    for host in [
        "localhost",
        "LOCALHOST.:1",
        "127.0.0.1:8470",
        "[::1]:8470",
        "proxy.example:443",
    ] {
        assert_eq!(
            status(&daemon, "/api/v1/services", ("host", host)),
            200,
            "{host}"
        );
    }
    for host in [
        "other.example",
        "localhost.other.example",
        "127.0.0.1.other.example",
        "a@localhost",
        "203.0.113.1",
        "",
    ] {
        for path in PRIVATE {
            assert_eq!(status(&daemon, path, ("host", host)), 403, "{host}");
        }
    }
    let absolute =
        "GET http://other.example/metrics HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";
    assert!(raw(&daemon, absolute).starts_with("HTTP/1.1 403"));
}

#[test]
fn only_the_origins_that_were_named_may_read() {
    let allowed = |daemon: &Daemon, method: Method, origin: &str| {
        let request = http()
            .request(method, daemon.url("/api/v1/services"))
            .header("origin", origin);
        let reply = Reply::to(request.header("access-control-request-method", "GET")).unwrap();
        (
            reply.status,
            reply
                .headers
                .get("access-control-allow-origin")
                .is_some_and(|value| value != "null"),
        )
    };
    let ours = "https://ours.example";
    let theirs = "https://theirs.example";
    let folder = Folder::default();
    let plain = start(&[]);
    assert_eq!(
        [
            allowed(&plain, Method::GET, ours),
            allowed(&plain, Method::OPTIONS, ours)
        ],
        [(200, false), (405, false)]
    );
    let open = start(&[
        "--cors-origin",
        "https://ours.example/",
        "--token-file",
        &folder.write("token", "sesame"),
    ]);
    assert_eq!(
        [
            allowed(&open, Method::OPTIONS, ours),
            allowed(&open, Method::GET, ours)
        ],
        [(200, true), (401, true)]
    );
    assert!(!allowed(&open, Method::OPTIONS, theirs).1 && !allowed(&open, Method::GET, theirs).1);
    assert_eq!(
        allowed(&start(&["--cors-origin", "*"]), Method::GET, theirs),
        (200, true)
    );
}

#[test]
fn a_large_or_unfinished_request_is_ended() {
    let daemon = start(&[]);
    let head = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n";
    assert!(
        raw(&daemon, &format!("{head}Padding: {}", "a".repeat(66_000))).starts_with("HTTP/1.1 431")
    );
    assert!(
        raw(&daemon, &format!("{head}Content-Length: 1000000\r\n\r\n")).starts_with("HTTP/1.1 413")
    );
    assert!(raw(&daemon, "\0\r\n\r\n").starts_with("HTTP/1.1 400"));
    assert!(!raw(&daemon, head).contains("200"));
}

#[test]
fn streams_are_limited_and_idle_connections_shut_nobody_out() {
    let daemon = start(&["--max-streams", "2"]);
    let watch = |kind: &str| {
        http()
            .get(daemon.url(&format!("/api/v1/watch/{kind}")))
            .send()
            .unwrap()
    };
    let first = watch("services");
    let _second = watch("pods");
    let third = watch("services");
    assert_eq!(
        (
            third.status().as_u16(),
            third.headers().contains_key("retry-after")
        ),
        (503, true)
    );

    let _idle: Vec<_> = (0..400)
        .map(|_| TcpStream::connect(("127.0.0.1", daemon.port())).unwrap())
        .collect();
    daemon.get("/sd/prometheus").success();
    assert_eq!(
        watch("pods").status(),
        503,
        "a stream was closed to make room"
    );
    drop(first);
    eventually_eq("room for a stream", 200, || watch("pods").status());
}
