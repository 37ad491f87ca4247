//! kubectl's connection flags do for Headcount what they do for the real kubectl.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::Command;

use headcount_tests::{
    ControlPlane, Daemon, Folder, Output, Proxy, corpus, free_port, headcount, headcount_command,
    tool,
};
use serde_json::{Value, json};

use super::{admin, cluster, config, has_listed, with};

/// What kubectl and Headcount say to the flags, with this kubeconfig or with none.
fn both(kubeconfig: Option<&Value>, flags: &[&str]) -> [Output; 2] {
    let folder = Folder::default();
    if let Some(kubeconfig) = kubeconfig {
        folder.write(".kube/config", kubeconfig.to_string());
    }
    let run = |command: &mut Command| {
        command
            .env("HOME", folder.path(""))
            .env_remove("KUBECONFIG");
        Output::of(command.args(flags))
    };
    [
        run(tool("kubectl").args(["get", "--raw", "/api/v1/namespaces/default/services"])),
        run(&mut headcount_command(&["services"])),
    ]
}

#[track_caller]
fn lists(kubeconfig: Option<&Value>, flags: &[&str]) {
    for output in both(kubeconfig, flags) {
        assert!(has_listed(&output), "{flags:?}: {}", output.stderr);
    }
}

#[track_caller]
fn fails(kubeconfig: &Value, flags: &[&str], code: i32, words: &[&str]) {
    let [kubectl, ours] = both(Some(kubeconfig), flags);
    assert!(!has_listed(&kubectl), "kubectl takes {flags:?}");
    ours.failure(code, words);
}

#[test]
fn flags_alone_reach_a_cluster() {
    let plane = ControlPlane::shared();
    let host = format!("127.0.0.1:{}", plane.port());
    let authority = format!("--certificate-authority={}", plane.certificate());
    let (url, token) = (format!("https://{host}"), plane.admin_token());
    for trust in [
        &authority,
        "--insecure-skip-tls-verify",
        "--insecure-skip-tls-verify=true",
    ] {
        lists(None, &["-s", &url, "--token", token, trust]);
        // kubectl speaks plain HTTP to a bare host even then.
        let [_, ours] = both(None, &["-s", &host, "--token", token, trust]);
        assert!(has_listed(&ours), "{}", ours.stderr);
    }
}

#[test]
fn each_flag_replaces_its_part_of_the_kubeconfig() {
    let plane = ControlPlane::shared();
    let dead = json!({"server": format!("https://127.0.0.1:{}", free_port())});
    let mut kubeconfig = config(with(cluster(), dead), json!({"token": "wrong"}));
    let push = |list: &mut Value, item| list.as_array_mut().unwrap().push(item);
    push(
        &mut kubeconfig["clusters"],
        json!({"name": "live", "cluster": cluster()}),
    );
    push(
        &mut kubeconfig["users"],
        json!({"name": "admin", "user": admin()}),
    );
    let server = cluster()["server"].as_str().unwrap().to_owned();
    let token = plane.admin_token();
    lists(
        Some(&kubeconfig),
        &["--cluster=live", "--user=admin", "--request-timeout=0"],
    );
    lists(
        Some(&kubeconfig),
        &[
            "--server",
            &server,
            "--token",
            token,
            "--request-timeout=60",
        ],
    );
    fails(&kubeconfig, &["--cluster=live"], 3, &[]);
    fails(
        &kubeconfig,
        &["--cluster=lie"],
        2,
        &["no cluster \"lie\"", "live, test"],
    );
    fails(
        &kubeconfig,
        &["--user=root"],
        2,
        &["no user \"root\"", "admin, test"],
    );
    fails(
        &kubeconfig,
        &["--certificate-authority=none.crt"],
        2,
        &["none.crt"],
    );
    let authority = format!("--certificate-authority={}", plane.certificate());
    fails(
        &kubeconfig,
        &[&authority, "--insecure-skip-tls-verify"],
        2,
        &["only one"],
    );
}

#[test]
fn a_user_and_its_groups_are_impersonated() {
    let kubeconfig = config(cluster(), admin());
    fails(&kubeconfig, &["--as=jane"], 3, &["jane"]);
    lists(
        Some(&kubeconfig),
        &["--as=jane", "--as-group=a", "--as-group=system:masters"],
    );
    fails(
        &kubeconfig,
        &["--as-group=system:masters"],
        2,
        &["--as USER"],
    );
}

#[test]
fn no_stored_token_goes_to_a_plain_server() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("http://{}", listener.local_addr().unwrap());
    let heard = std::thread::spawn(move || {
        let lines = BufReader::new(listener.accept().unwrap().0).lines();
        Vec::from_iter(lines.map(Result::unwrap).take_while(|it| !it.is_empty())).join("\n")
    });
    let kubeconfig = ControlPlane::shared().kubeconfig();
    let mut command = headcount_command(&["services", "--kubeconfig", &kubeconfig, "-s", &server]);
    Output::of(command.env("HEADCOUNT_TOKEN", "for-the-daemon")).failure(3, &[&server]);
    let head = heard.join().unwrap().to_lowercase();
    assert!(
        head.starts_with("get /api") && !head.contains("authorization"),
        "{head}"
    );
}

#[test]
fn a_silent_server_or_daemon_is_given_up_at_the_request_timeout() {
    let plane = ControlPlane::shared();
    let daemon = Daemon::start(&["-f", &corpus("faults.json")]);
    let (to_plane, to_daemon) = (Proxy::start(plane.port()), Proxy::start(daemon.port()));
    to_plane.silence();
    to_daemon.silence();
    let sources = [
        format!("--kubeconfig={}", plane.kubeconfig_through(&to_plane)),
        format!("--daemon=127.0.0.1:{}", to_daemon.port()),
    ];
    for source in sources {
        headcount(&["services", &source, "--request-timeout=300ms"])
            .failure(3, &["300ms", "--request-timeout"]);
    }
}

#[test]
fn a_watch_outlives_the_request_timeout() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("patient");
    let kubeconfig = plane.kubeconfig();
    let daemon = Daemon::start(&[
        "--kubeconfig",
        &kubeconfig,
        "-n",
        shop.name(),
        "--request-timeout=3s",
    ]);
    let failures = || {
        let status = daemon.json("/api/v1/status");
        let watches = status["watches"].as_array().unwrap().iter();
        watches
            .map(|it| it["failures"].as_u64().unwrap())
            .sum::<u64>()
    };
    let before = failures();
    std::thread::sleep(std::time::Duration::from_secs(5));
    assert_eq!(failures(), before);
}

#[test]
fn a_typed_token_opens_a_daemon() {
    let folder = Folder::default();
    let token = "0123456789abcdef0123456789abcdef";
    let file = folder.write("token", token);
    let daemon = Daemon::start(&["-f", &corpus("faults.json"), "--token-file", &file]);
    let ask = |flag: &str| headcount(&["services", "--daemon", &daemon.url(""), flag]);
    ask(&format!("--token={token}")).success();
    ask("--token=wrong").failure(3, &["token"]);
    ask("--as=jane").failure(2, &["--as", "--daemon"]);
}
