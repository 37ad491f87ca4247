//! What `cargo xtask dist --release` gathers, used as whoever downloads it would.

use std::os::unix::fs::symlink;
use std::process::Command;
use std::{env, fs};

use headcount_tests::{Folder, Output, corpus, dist, headcount_command, target, tool, workspace};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const BASE: &str = "https://downloads.example/v";

/// The command, on a target folder of the test's own, so that a real release is left alone.
fn gather(folder: &Folder) -> Command {
    let mut xtask = Command::new(target().join("debug/xtask"));
    xtask
        .args(["dist", "--release", "--no-build"])
        .env("CARGO_TARGET_DIR", folder.path(""))
        .env("HEADCOUNT_BIN", headcount_command(&[]).get_program());
    xtask
}

fn with_built_files() -> Folder {
    let folder = Folder::default();
    fs::create_dir(folder.path("dist")).unwrap();
    for entry in fs::read_dir(dist("")).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if name != "release" {
            symlink(entry.path(), folder.path(&format!("dist/{name}"))).unwrap();
        }
    }
    folder
}

#[track_caller]
fn read(command: &mut Command) -> String {
    Output::of(command).success().stdout
}

#[test]
fn a_release_works_once_it_is_unpacked() {
    let folder = with_built_files();
    read(gather(&folder).args(["--url", &format!("{BASE}/")]));
    let release = folder.path("dist/release");

    let sums = read(
        Command::new("sha256sum")
            .args(["--check", "--strict", "SHA256SUMS"])
            .current_dir(&release),
    );
    let mut files: Vec<_> = sums.lines().map(|line| line.replace(": OK", "")).collect();
    assert_eq!(files.len() + 1, fs::read_dir(&release).unwrap().count());
    files.retain(|name| !name.ends_with(".tar.gz"));
    assert_eq!(
        files.join(" ").replace(VERSION, "V"),
        "headcount-V.tgz headcount-core-V.tgz headcount-extism.wasm headcount.wasm \
         headcount.yaml helm-headcount-V.tgz"
    );

    let name = krew_would_install(&release);
    let home = Folder::default();
    read(Command::new("tar").args([
        "-xzf",
        &format!("{release}/{name}.tar.gz"),
        "--strip-components=1",
        "-C",
        &home.path(""),
    ]));
    the_command_runs_and_completes(&home);
    helm_takes_the_chart_and_the_plugin(&release, &home);
}

/// Returns the name of the folder in the archives.
fn krew_would_install(release: &str) -> String {
    let to_json =
        "import json, sys, yaml; json.dump(yaml.safe_load(open(sys.argv[1])), sys.stdout)";
    let path = format!("{release}/headcount.yaml");
    let manifest = Output::of(tool("python").args(["-c", to_json, &path])).json();
    assert_eq!(manifest["spec"]["version"], format!("v{VERSION}"));
    let platform = &manifest["spec"]["platforms"][0];
    let text = |pointer| platform.pointer(pointer).unwrap().as_str().unwrap();

    let file = text("/uri").strip_prefix(&format!("{BASE}/")).unwrap();
    let sums = fs::read_to_string(format!("{release}/SHA256SUMS")).unwrap();
    assert!(sums.contains(&format!("{}  {file}\n", text("/sha256"))));

    let name = text("/files/0/from").strip_suffix("/*").unwrap();
    let listing = read(Command::new("tar").args(["-tvzf", &format!("{release}/{file}")]));
    // krew unpacks only plain files and folders.
    assert!(listing.lines().all(|line| line.starts_with(['-', 'd'])));
    let binary = format!(" {name}/{}", text("/bin"));
    let line = listing.lines().find(|line| line.ends_with(&binary));
    assert!(line.unwrap().starts_with("-rwxr-xr-x 0/0"), "{listing}");
    name.to_owned()
}

fn the_command_runs_and_completes(home: &Folder) {
    let path = format!("{}:{}", home.path(""), env::var("PATH").unwrap());
    let kubectl = |words: &[&str]| read(tool("kubectl").env("PATH", &path).args(words));
    let file = corpus("faults.json");
    assert!(kubectl(&["headcount", "services", "-A", "-f", &file]).contains("checkout"));
    let offered = kubectl(&["__complete", "headcount", "why", "-f", &file, "checko"]);
    assert_eq!(offered.lines().next(), Some("checkout"), "{offered}");

    let scripts = fs::read_dir(home.path("completions")).unwrap();
    let scripts = Vec::from_iter(scripts.map(|entry| entry.unwrap().path()));
    assert_eq!(scripts.len(), 5);
    for script in scripts {
        let text = fs::read_to_string(script).unwrap();
        assert!(text.contains("_HEADCOUNT_COMPLETE"), "{text}");
        assert!(!text.contains("/headcount"), "a path of the build: {text}");
    }
    for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
        let ours = fs::read_to_string(workspace().join(licence)).unwrap();
        assert_eq!(home.read(licence), ours);
    }
}

fn helm_takes_the_chart_and_the_plugin(release: &str, home: &Folder) {
    let helm = |words: &[&str]| read(tool("helm").env("HOME", home.path("")).args(words));
    let chart = format!("{release}/headcount-{VERSION}.tgz");
    let rendered = helm(&["template", &chart, "--set", "owner=prod-eu"]);
    assert!(
        rendered.contains(&format!("headcount:{VERSION}")),
        "{rendered}"
    );

    let plugin = format!("{release}/helm-headcount-{VERSION}.tgz");
    helm(&["plugin", "install", "--verify=false", &plugin]);
    let plugins = helm(&["plugin", "list"]);
    assert!(plugins.contains("\nheadcount"), "{plugins}");
}

#[test]
fn a_wrong_url_binary_or_missing_file_is_named() {
    let folder = with_built_files();
    for url in ["downloads.example", "https://", "https://a.example/?v=1"] {
        Output::of(gather(&folder).args(["--url", url])).failure(1, &[url, "https://HOST/PATH"]);
    }
    Output::of(gather(&folder).arg("--url")).failure(1, &["usage"]);
    for binary in ["/bin/true", "no-such-file"] {
        Output::of(gather(&folder).env("HEADCOUNT_BIN", binary)).failure(1, &["HEADCOUNT_BIN"]);
    }
    fs::remove_file(folder.path("dist/headcount.wasm")).unwrap();
    Output::of(&mut gather(&folder)).failure(1, &["headcount.wasm is missing"]);
}
