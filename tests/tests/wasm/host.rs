//! `--wasm-module`: the commands and the daemon on the sandboxed core.

use std::fs;

use headcount_tests::modules::{assemble, impostor, sabotaged};
use headcount_tests::{Daemon, Folder, Site, corpus, dist, eventually_eq, headcount, scaling};

#[test]
fn the_count_follows_a_deployment_in_the_sandbox() {
    scaling::the_count_follows_a_deployment(&["--wasm-module", &dist("headcount.wasm")]);
}

#[test]
fn a_command_prints_the_same_in_the_sandbox() {
    let arguments = ["check", "-f", &corpus("faults.json")];
    let native = headcount(&arguments);
    let sandboxed =
        headcount(&[&arguments[..], &["--wasm-module", &dist("headcount.wasm")]].concat());
    assert_eq!(
        (sandboxed.code, sandboxed.stdout, sandboxed.stderr),
        (Some(1), native.stdout, native.stderr)
    );
}

#[test]
fn a_file_that_is_not_our_module_gets_a_clear_error() {
    let folder = Folder::default();
    let file = corpus("faults.json");
    let run = |module: &str| {
        headcount(&[
            "services",
            "-f",
            &file,
            "--wasm-module",
            module,
            "--wasm-deadline",
            "2s",
        ])
    };
    run(&folder.path("absent.wasm")).failure(2, &["absent.wasm", "no such file"]);
    run(&file).failure(2, &["faults.json", "not a WebAssembly module"]);
    run(&folder.write(
        "cut.wasm",
        &fs::read(dist("headcount.wasm")).unwrap()[..5_000],
    ))
    .failure(2, &["not a WebAssembly module"]);
    run(&assemble(&folder, "")).failure(2, &["does not export headcount_abi_version"]);
    run(&assemble(&folder, r#"(import "js" "now" (func))"#)).failure(2, &["imports", "now"]);
    run(&dist("package/generated/headcount.wasm")).failure(2, &["imports", "npm package"]);
    run(&impostor(&folder, 2, "(unreachable)")).failure(2, &["version 2", "version 1"]);
    run(&impostor(&folder, 1, "(loop $again (br $again))")).failure(3, &["deadline of 2s"]);
}

/// Makes a sabotaged module stop, and waits until a fresh instance answers.
#[track_caller]
fn sabotage(daemon: &Daemon, how: &str, words: &str) {
    let reply = daemon.get(&format!("/api/v1/ips/{how}"));
    assert_eq!(
        (reply.status, reply.body.contains(words)),
        (503, true),
        "{}",
        reply.body
    );
    daemon.wait_for_log(&[words, "fresh instance"]);
    eventually_eq("readiness", 200, || daemon.get("/readyz").status);
}

#[test]
fn after_a_trap_or_a_loop_the_daemon_lists_again_and_publishes_nothing_wrong() {
    let site = Site::shared();
    let folder = Folder::default();
    site.shop.service_with_backends("web", 5);
    let daemon = site.start(&[
        "--wasm-module",
        &sabotaged(&folder),
        "--wasm-deadline",
        "5s",
        "--window",
        "1h",
    ]);
    site.wait_for("web", 5);
    site.shop.set_backends("web", 2);
    for (how, words) in [("trap", "trapped"), ("loop", "missed its deadline")] {
        let revision = daemon.json("/api/v1/services")["revision"].take();
        sabotage(&daemon, how, words);
        site.settle();
        let seed = |revision: &serde_json::Value| {
            revision
                .as_str()
                .unwrap()
                .split('-')
                .next()
                .map(str::to_owned)
        };
        assert_ne!(
            seed(&daemon.json("/api/v1/services")["revision"]),
            seed(&revision)
        );
    }
    site.shop.set_backends("web", 7);
    site.wait_for("web", 7);
    assert_eq!(site.history("web"), [Some(5), Some(7)]);
}

#[test]
fn a_standby_stays_one_after_a_trap() {
    let site = Site::shared();
    let folder = Folder::default();
    let election = [
        "--leader-elect",
        "--lease-namespace",
        site.shop.name(),
        "--lease-duration",
        "10m",
    ];
    let leader = site.start(&election);
    leader.wait_for_log(&["leading"]);
    let standby = site.start(&[&election[..], &["--wasm-module", &sabotaged(&folder)]].concat());
    sabotage(&standby, "trap", "trapped");
    assert_eq!(standby.json("/api/v1/status")["standby"], true);
}

#[test]
fn a_daemon_on_files_serves_the_same_and_loads_them_again_unless_they_changed() {
    let folder = Folder::default();
    let file = folder.write("cluster.json", fs::read(corpus("faults.json")).unwrap());
    let native = Daemon::start(&["-f", &file]);
    let mut sandboxed = Daemon::start(&["-f", &file, "--wasm-module", &sabotaged(&folder)]);
    sabotage(&sandboxed, "trap", "trapped");
    let routes = [
        "services",
        "services/shop/big",
        "services/shop/cart/why",
        "pods",
        "check",
        "graph",
        "status",
    ];
    for path in routes
        .map(|route| format!("/api/v1/{route}"))
        .iter()
        .map(String::as_str)
        .chain(["/sd/prometheus"])
    {
        let [native, sandboxed] = [&native, &sandboxed].map(|daemon| {
            let mut answer = daemon.json(path);
            answer
                .as_object_mut()
                .map(|answer| answer.remove("revision"));
            answer
        });
        assert_eq!(sandboxed, native, "{path}");
    }

    folder.write("cluster.json", "");
    assert_eq!(sandboxed.get("/api/v1/ips/trap").status, 503);
    assert!(!sandboxed.process().wait().success());
    assert!(
        sandboxed
            .log()
            .contains("cluster.json cannot be read again as it was"),
        "{}",
        sandboxed.log()
    );
}
