//! In real Helm, the plugin says what the command line says, and every failure has a plain message.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use headcount_tests::{Folder, HelmPlugin, Output, corpus, dist, headcount_command};

static HELM: LazyLock<HelmPlugin> = LazyLock::new(HelmPlugin::install);

fn words(text: &str) -> Vec<&str> {
    text.split_whitespace().collect()
}

fn rendered(flags: &str) -> String {
    Output::of(&mut HELM.template(&words(flags)))
        .success()
        .stdout
}

/// Neither Go nor the runtime has shown a stack.
#[track_caller]
fn plain(output: Output) -> Output {
    for sign in ["panic", "goroutine", "stack trace", "exit_code"] {
        assert!(!output.stderr.contains(sign), "{output:#?}");
    }
    output
}

#[track_caller]
fn plugin(arguments: &str, input: impl AsRef<[u8]>) -> Output {
    let mut helm = HELM.command(&["headcount"]);
    plain(Output::with_input(helm.args(words(arguments)), input))
}

/// Runs both, and returns the plugin's output. They word their log and their verdict differently.
#[track_caller]
fn like_the_cli(arguments: &str, input: impl AsRef<[u8]>) -> Output {
    let mut cli = headcount_command(&words(arguments));
    let cli = Output::with_input(cli.args(["-f", "-"]), &input);
    let ours = plugin(arguments, input);
    let both = format!("{arguments}: {ours:#?}\n{cli:#?}");
    assert!(ours.stdout == cli.stdout, "{both}");
    assert_eq!(ours.code, cli.code.map(|code| code.min(1)), "{both}");
    for line in cli.stderr.lines() {
        let line = line.trim_start_matches(" WARN ");
        let line = line.trim_start_matches("error: ");
        assert!(ours.stderr.contains(line), "{both}");
    }
    ours
}

#[test]
fn a_sound_chart_of_500_objects_passes() {
    let manifests = rendered("--set apps=125");
    assert_eq!(manifests.matches("\nkind: ").count(), 500);
    let output = like_the_cli("check --fail-on warning", &manifests).success();
    assert!(output.stderr.contains("125 Services"), "{output:#?}");
}

#[test]
fn a_finding_fails_the_command_with_its_cause() {
    let manifests = rendered("--set selectedTier=bakend");
    let output = like_the_cli("check", &manifests).failure(1, &[]);
    let verdict = output.stderr.lines().last().unwrap();
    for part in [
        "default/app-0",
        "tier=bakend",
        "[selector-near-miss]",
        "more finding",
    ] {
        assert!(verdict.contains(part), "{verdict}");
    }
    like_the_cli("check --fail-on never", &manifests).success();
    like_the_cli("check --ignore selector-near-miss -o json", &manifests);
    like_the_cli(
        "check --ignore default/app-0:selector-near-miss,dependent-has-no-backend",
        &manifests,
    )
    .failure(1, &["failed: Service default/app-1"]);
}

#[test]
fn every_command_prints_the_command_lines_text() {
    let manifests = rendered("--set targetPort=htp");
    for arguments in [
        "check -o wide",
        "check -o github",
        "check --service-selector app.kubernetes.io/name=app-1",
        "check --namespace-selector team=shop",
        "why app-0",
        "why app-0 default/app-1 app-0 -o json",
        "why app-0 app-7",
        "why deployment/app-1 -o sarif",
        "why http://app-1.shop.example/cart",
        "why http://other.example/",
        "why ./chart",
        "services",
        "svc -o wide --no-headers",
        "services -l app.kubernetes.io/name=app-1 -o json",
        "services -l absent",
        "services -l ===",
        "services svc/app-0 -o json",
        "services app-1 app-7 app-0",
        "services -o sarif",
    ] {
        like_the_cli(arguments, &manifests);
    }
}

#[test]
fn helms_namespace_is_the_commands_unless_it_is_the_default() {
    let manifests = rendered("-n shop");
    for arguments in [
        "check -n shop",
        "services -nshop",
        "why app-0 --namespace=shop",
    ] {
        like_the_cli(arguments, &manifests).success();
    }
    let elsewhere = like_the_cli("check -n other", &manifests);
    assert!(elsewhere.stderr.contains("-A checks"), "{elsewhere:#?}");
    like_the_cli("services -n other", &manifests);
    like_the_cli("why shop/app-0 -n other", &manifests);
    for arguments in ["services", "services -A -n other"] {
        let output = like_the_cli(arguments, &manifests).success();
        assert!(output.stdout.contains("\nshop "), "{output:#?}");
    }
}

fn files_below(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| files_below(&entry.unwrap().path()))
            .collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// A pipe carries no folder, so the files of the corpus's folders go in one by one.
#[test]
fn the_field_corpus_gets_the_command_lines_answers() {
    let files = files_below(Path::new(&corpus("field")));
    let mut failed = 0;
    for file in &files {
        let input = fs::read(file).unwrap();
        like_the_cli("check -o json", &input);
        like_the_cli("check -o sarif -n shop", &input);
        failed += usize::from(like_the_cli("check", &input).code == Some(1));
    }
    assert!(0 < failed && failed < files.len(), "{failed}");
}

#[test]
fn bad_usage_is_explained() {
    for (arguments, cause) in [
        ("", "helm headcount"),
        ("chek", "'check'"),
        ("check --fail-on grave", "warning"),
        ("check --ignore selector-near-mis", "selector-near-miss"),
        ("check -o yaml", "json"),
        ("check -f deploy.yaml", "pipe the manifests"),
        ("check -n Shop", "lower-case"),
        ("why", "<NAME>"),
        ("services --watch", "--watch"),
    ] {
        plugin(arguments, "").failure(1, &[cause]);
    }
    let help = plugin("check --help", "").success();
    assert!(help.stdout.contains("--fail-on-empty"), "{help:#?}");
}

#[test]
fn malformed_and_empty_input_is_explained() {
    like_the_cli("check", "kind: Service\nmetadata: [\n").failure(1, &["stdin"]);
    like_the_cli("check", b"\x1f\x8b\x08\0\xff\xfe").failure(1, &["stdin"]);
    like_the_cli("check", "[".repeat(100_000)).failure(1, &["stdin"]);
    for arguments in ["check", "check --fail-on never", "why web", "services"] {
        plugin(arguments, "").failure(1, &["stdin is empty", "pipe manifests in"]);
    }
}

#[test]
fn a_chart_that_fails_to_render_fails_the_check_and_one_without_objects_does_not() {
    let broken = Output::of(&mut HELM.template(&["--set", "apps"])).failure(1, &[]);
    plugin("check", broken.stdout).failure(1, &["before the pipe"]);
    let bare = rendered("--set apps=0");
    like_the_cli("check", &bare).success();
    plugin("check --fail-on-empty", &bare).failure(1, &["wants a Service"]);
}

#[test]
fn a_chart_too_large_for_the_memory_limit_is_explained() {
    let plugins = Folder::default();
    let manifest = fs::read_to_string(dist("helm-headcount/plugin.yaml")).unwrap();
    plugins.write(
        "headcount/plugin.yaml",
        manifest.replace("maxPages: 16384", "maxPages: 40"),
    );
    plugins.write(
        "headcount/plugin.wasm",
        fs::read(dist("helm-headcount/plugin.wasm")).unwrap(),
    );
    let check = |flags| {
        let mut helm = HELM.command(&["headcount", "check"]);
        helm.env("HELM_PLUGINS", plugins.path(""));
        plain(Output::with_input(&mut helm, rendered(flags)))
    };
    check("--set apps=2").success();
    check("--set apps=1500").failure(1, &["too large", "maxPages"]);
}
