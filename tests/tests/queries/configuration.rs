//! Flags, `HEADCOUNT_*` variables and the file of `--config`.

use headcount_tests::{Daemon, Etcd, Folder, Output, corpus, eventually_some, headcount_command};
use serde_json::Value;

/// Runs a command on one Service in each of the namespaces `a`, `b` and `c`.
fn run(file: impl AsRef<[u8]>, variables: &[(&str, &str)], arguments: &[&str]) -> Output {
    let folder = Folder::default();
    let service = |namespace| {
        format!(
            "---\n{{apiVersion: v1, kind: Service, metadata: {{name: web, namespace: {namespace}}}}}\n"
        )
    };
    let objects = folder.write("objects.yaml", ["a", "b", "c"].map(service).concat());
    let mut command = headcount_command(arguments);
    command
        .env("HEADCOUNT_CONFIG", folder.write("headcount.yaml", file))
        .env("HEADCOUNT_FILENAME", objects);
    Output::of(command.envs(variables.iter().copied()))
}

fn namespaces(file: impl AsRef<[u8]>, variables: &[(&str, &str)], arguments: &[&str]) -> String {
    let list = run(
        file,
        variables,
        &[arguments, &["services", "-o", "json"]].concat(),
    )
    .success()
    .json();
    list["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| &item["namespace"])
        .filter_map(Value::as_str)
        .collect()
}

#[test]
fn a_flag_wins_over_a_variable_and_a_variable_over_the_file() {
    let file = "namespace: [a, b]";
    let variable = [("HEADCOUNT_NAMESPACE", "b c")];
    assert_eq!(namespaces("# nothing yet", &[], &[]), "abc");
    assert_eq!(namespaces(file, &[], &[]), "ab");
    assert_eq!(namespaces(file, &variable, &[]), "bc");
    assert_eq!(namespaces(file, &variable, &["-n", "a"]), "a");
    assert_eq!(namespaces(file, &variable, &["-A"]), "abc");
    assert_eq!(
        namespaces(
            file,
            &[
                ("HEADCOUNT_NAMESPACE", ""),
                ("HEADCOUNT_ALL_NAMESPACES", "false")
            ],
            &[]
        ),
        "ab"
    );
}

#[test]
fn the_file_is_read_however_it_was_saved() {
    let utf16 = Vec::from_iter(
        "\u{feff}namespace: b\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes),
    );
    for file in [
        &utf16,
        "\u{feff}---\r\nnamespace:\r\n- b\r\n---\r\n".as_bytes(),
        br#"{"namespace": "b"}"#,
    ] {
        assert_eq!(namespaces(file, &[], &[]), "b");
    }
}

#[test]
fn the_variables_of_kubernetes_and_of_other_tools_are_left_alone() {
    let others = [
        ("HEADCOUNT_PORT", "tcp://10.96.0.9:8470"),
        ("HEADCOUNT_PORT_8470_TCP_ADDR", "10.96.0.9"),
        ("HEADCOUNT_SERVICE_HOST", "10.96.0.9"),
        ("HEADCOUNT_SERVICE_PORT_HTTP", "8470"),
        ("HEADCOUNT_DNS_PORT", "udp://10.96.0.10:53"),
        ("HEADCOUNT_BIN", "x"),
        ("HEADCOUNT_CACHE", "x"),
        ("HEADCOUNT_ETCD_PASSWORD", "x"),
        ("HEADCOUNT_TOKEN", "x"),
    ];
    assert_eq!(namespaces("", &others, &[]), "abc");
}

#[test]
fn a_mistake_names_its_place_and_the_likely_fix() {
    for (file, words) in [
        (
            "owner: a\nwindwo: 5s",
            &["headcount.yaml:2", "did you mean `window`"][..],
        ),
        ("minInterval: 5s", &["`min-interval`"]),
        ("registries: [kubernetes]", &["`registry`"]),
        ("namespaces: [a]", &["`namespace`"]),
        ("interval: 5s", &["`min-interval` or `reconcile-interval`"]),
        ("etcd: {caFile: x}", &["did you mean `etcd-ca-file`?"]),
        ("owner: a\nwindow:\u{a0}5s", &["line 2", "no-break space"]),
        ("service-annotation:\n- */tier", &["line 2", "quotes"]),
        ("```yaml\nowner: a\n```", &["Markdown"]),
        ("colour: red", &["unknown key", "--help"]),
        ("window: 60", &["headcount.yaml:1: window", "unit"]),
        ("pod-annotation: prometheus.io*", &["PREFIX/*"]),
        ("addresses: pod", &["external, pods, none"]),
        ("dry-run: maybe", &["true or false"]),
        ("owner: [a, b]", &["one value"]),
        ("namespace:", &["missing"]),
        ("namespace: []", &["empty", "all-namespaces"]),
        ("owner: a\nowner: b", &["duplicate", "line 2"]),
        ("owner: a\n---\nwindow: 1s", &["several"]),
        ("owner = \"a\"", &["owner: prod-eu"]),
    ] {
        run(file, &[], &["run"]).failure(2, words);
    }
    run("", &[("HEADCOUNT_DRYRUN", "true")], &["run"]).failure(2, &["HEADCOUNT_DRY_RUN"]);
    run("", &[("HEADCOUNT_REGISTRIES", "kubernetes")], &["run"])
        .failure(2, &["HEADCOUNT_REGISTRY"]);
    run("", &[("HEADCOUNT_LEADER_ELECTION", "true")], &["run"])
        .failure(2, &["HEADCOUNT_LEADER_ELECT?"]);
    run("window: soon", &[("HEADCOUNT_WINDOW", " ")], &["run"]).failure(2, &["headcount.yaml:1"]);
    run("", &[("HEADCOUNT_WINDOW", "soon")], &["run"]).failure(2, &["HEADCOUNT_WINDOW", "unit"]);
    run("", &[], &["run", "--config", "absent.yaml"])
        .failure(2, &["absent.yaml", "cannot be read"]);
    run("windwo: 5s", &[], &["run", "--help"]).success();
}

#[test]
fn variables_that_are_meant_for_something_else_leave_services_alone() {
    let faults = headcount_tests::corpus("faults.json");
    let services = |variables: &[(&str, &str)]| {
        let output = run("", variables, &["svc", "-f", &faults]);
        output.success().stdout
    };
    let all = services(&[]);
    assert!(all.contains("checkout"), "{all}");
    for name in [
        "CLUSTER_ID",
        "SERVERS",
        "USERS",
        "AWS",
        "HEADERS",
        "SELECTOR",
    ] {
        let name = format!("HEADCOUNT_{name}");
        assert_eq!(services(&[(&name, "app=big")]), all, "{name}");
    }
}

#[test]
fn no_error_repeats_a_password() {
    for file in [
        "owner: a\nregistry: etcd://root:hunter2@a",
        "password=hunter2",
        "etcd-password: hunter2",
        "a: [hunter2",
    ] {
        assert!(
            !run(file, &[], &["run"])
                .failure(2, &[])
                .stderr
                .contains("hunter2"),
            "{file}"
        );
    }
}

#[test]
fn one_file_serves_the_daemon_and_purge_with_its_values_as_written() {
    let etcd = Etcd::start();
    let folder = Folder::default();
    let settings = format!(
        "# Café\nowner: 1.10\ncount-key: no\nregistry: {}\nfilename: {}\nhold-zero: yes\ndry-run: true\n",
        etcd.registry(),
        corpus("faults.json")
    );
    let file = folder.write("headcount.yaml", settings);
    let command = |arguments: &[&str]| {
        let mut command = headcount_command(&["--config", &file]);
        command
            .args(arguments)
            .env("HEADCOUNT_DRY_RUN", "false")
            .env("HEADCOUNT_YES", "true");
        command
    };
    let mut daemon = Daemon::spawn(&mut command(&["run"]));
    let entry = eventually_some("an entry", || {
        etcd.list("")
            .into_values()
            .find(|entry| entry.contains("\"no\": "))
    });
    assert!(entry.contains("owner: \"1.10\""), "{entry}");
    daemon.terminate();

    Output::of(&mut command(&["purge"])).failure(2, &["--yes"]);
    Output::of(&mut command(&["purge", "--yes"])).success();
    assert_eq!(etcd.count(""), 0);
}
