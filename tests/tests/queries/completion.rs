//! Completion in a real bash on a terminal, and through the real kubectl.

use std::os::unix::fs::symlink;
use std::process::Command;

use headcount_tests::{
    ControlPlane, Daemon, Folder, Output, corpus, eventually_some, free_port, headcount_command,
    tool,
};

/// Types the line and two tabs into an interactive bash, and prints what the terminal then shows.
const TYPIST: &str = r#"
import os, pty, sys
child, terminal = pty.fork()
if child == 0:
    os.execvp("bash", ["bash", "--norc", "-i"])
def type_and_read(keys, end):
    os.write(terminal, keys.encode())
    shown = b""
    while end.encode() not in shown:
        shown += os.read(terminal, 65536)
    return shown.decode()
type_and_read("source <(headcount completions bash); PS1=$((6*7))'> '\n", "42> ")
shown = type_and_read(sys.argv[1] + "\t\t\x15echo $((7*8))end\n", "56end")
print(shown.replace("\a", ""))
os.write(terminal, b"exit\n")
os.waitpid(child, 0)
"#;

/// Runs a command with our programs on its `PATH`.
fn installed(command: &mut Command) -> String {
    let folder = Folder::default();
    for name in [
        "headcount",
        "kubectl-headcount",
        "kubectl_complete-headcount",
    ] {
        symlink(headcount_command(&[]).get_program(), folder.path(name)).unwrap();
    }
    let path = format!("{}:{}", folder.path(""), std::env::var("PATH").unwrap());
    command
        .env("PATH", path)
        .env("HOME", folder.path(""))
        .env("TERM", "dumb");
    Output::of(command).success().stdout
}

#[track_caller]
fn offers(line: &str, wanted: &str) -> String {
    // Completion gives up silently on a server that is slow to answer.
    eventually_some(&format!("{wanted} for {line}"), || {
        let shown = installed(tool("python").args(["-c", TYPIST, line]));
        shown.contains(wanted).then_some(shown)
    })
}

#[test]
fn commands_flags_and_their_values_complete() {
    offers("headcount imp", "impact");
    offers("headcount services --kubec", "--kubeconfig");
    offers("headcount check --ignore selector-ne", "selector-near-miss");
}

#[test]
fn names_complete_from_files_and_from_a_daemon() {
    let file = corpus("faults.json");
    let daemon = Daemon::start(&["-f", &file]);
    for source in [format!("-f {file}"), format!("--daemon={}", daemon.url(""))] {
        offers(&format!("headcount {source} why checko"), "why checkout");
        offers(&format!("headcount services {source} -n sh"), "-n shop");
        offers(&format!("headcount pods {source} --namespace=sh"), "=shop");
    }
}

#[test]
fn names_complete_from_the_namespace_of_a_cluster() {
    let plane = ControlPlane::shared();
    let (shop, other) = (plane.namespace("completed"), plane.namespace("other"));
    shop.service_with_backends("web-ours", 0);
    other.service_with_backends("web-theirs", 0);
    shop.create(&serde_json::json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "worker-0"},
        "spec": {"containers": [{"name": "main", "image": "none"}]},
    }));
    let headcount = format!("headcount --kubeconfig {}", plane.kubeconfig());
    offers(&format!("{headcount} pods -n comple"), shop.name());
    offers(
        &format!("{headcount} pod -n {} wor", shop.name()),
        "worker-0",
    );
    let shown = offers(
        &format!("{headcount} service -n {} web", shop.name()),
        "web-ours",
    );
    assert!(!shown.contains("theirs"), "{shown}");
}

#[test]
fn a_source_that_fails_or_holds_shell_syntax_leaves_the_line_alone() {
    let line = format!("headcount --daemon 127.0.0.1:{} why x", free_port());
    assert!(!offers(&line, "why x").contains("no answer"));
    offers("headcount -f - why x", "why x");
    let folder = Folder::default();
    let service = "{apiVersion: v1, kind: Service, metadata: {name: 'x$(id)'}}";
    let line = format!("headcount -f {} why x", folder.write("odd.yaml", service));
    assert!(!offers(&line, "why x").contains("(id)"));
}

#[test]
fn kubectl_completes_its_plugin() {
    let file = corpus("faults.json");
    let asked = ["__complete", "headcount", "why", "-f", &file, "checko"];
    let offered = installed(tool("kubectl").args(asked));
    assert_eq!(offered.lines().next(), Some("checkout"), "{offered}");
}
