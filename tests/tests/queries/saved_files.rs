//! `-f` reads what people really save, and says where a file is wrong.

use std::fs;
use std::process::Stdio;

use headcount_tests::{
    ControlPlane, Folder, Output, corpus, free_port, headcount, headcount_command, tool,
};
use serde_json::{Value, json};

const WEB: &str = "\
# Café: saved by hand
---
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec:
  ports: [{name: http, port: 80}]  # the only port
---
apiVersion: example.dev/v1
kind: Widget
metadata: {name: web}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web-1, namespace: shop, labels: {kubernetes.io/service-name: web}}
addressType: IPv4
ports: [{name: http, port: 8080}]
endpoints:
- addresses: [10.1.0.1]
- addresses: [10.1.0.2]
";

/// The name and the ready count of each Service in these files.
fn counts(files: &[&str], input: &str) -> Value {
    let mut services = headcount_command(&["services", "-o", "json"]);
    services.args(files.iter().flat_map(|file| ["-f", file]));
    let items = Output::with_input(&mut services, input).success().json()["items"].take();
    items
        .as_array()
        .unwrap()
        .iter()
        .map(|item| json!([item["name"], item["ready"]]))
        .collect()
}

#[test]
fn encodings_and_line_ends_make_no_difference() {
    let folder = Folder::default();
    let windows = format!("\u{feff}{}", WEB.replace('\n', "\r\n"));
    let powershell: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, bytes) in [
        ("unix", WEB.as_bytes()),
        ("windows", windows.as_bytes()),
        ("powershell", &powershell),
    ] {
        assert_eq!(
            counts(&[&folder.write(name, bytes)], ""),
            json!([["web", 2]]),
            "{name}"
        );
    }
    assert_eq!(counts(&["-"], WEB), json!([["web", 2]]));
}

#[test]
fn what_kubectl_and_the_raw_api_print_counts_like_the_cluster() {
    let plane = ControlPlane::shared();
    let folder = Folder::default();
    let shop = plane.namespace("shop");
    shop.service_with_backends("web", 3);
    let expected = json!([["web", 3]]);
    for format in ["json", "yaml"] {
        let dump = plane
            .kubectl(&[
                "get",
                "services,endpointslices",
                "-n",
                shop.name(),
                "-o",
                format,
            ])
            .success();
        assert_eq!(counts(&["-"], &dump.stdout), expected, "{format}");
    }

    let kinds = ["Service", "EndpointSlice"];
    let lines = kinds
        .map(|kind| format!("{}\n", shop.get(kind, "web")))
        .concat();
    assert_eq!(counts(&["-"], &lines), expected);
    let [services, slices] = kinds.map(|kind| {
        folder.write(
            &format!("{kind}.json"),
            plane.api().get(&shop.path(kind)).to_string(),
        )
    });
    assert_eq!(counts(&[&services, &slices], ""), expected);
    folder.write("README.md", "Not a manifest: [");
    assert_eq!(counts(&[&folder.path("")], ""), expected);
}

#[test]
fn a_malformed_file_is_named_with_the_place_and_the_cause() {
    let folder = Folder::default();
    let good = folder.write("good.yaml", WEB);
    let cases = [
        (
            "comma.json",
            "{\n\"kind\": \"Service\",\n\"metadata\": {\"name\": \"web\" \"x\": 1}}".to_owned(),
            3,
            "expected",
        ),
        (
            "cut.json",
            "{\"kind\": \"List\",\n\"items\": [{\"kind\":".to_owned(),
            2,
            "cut",
        ),
        (
            "tab.yaml",
            "kind: Service\nmetadata:\n\tname: web\n".to_owned(),
            3,
            "tab",
        ),
        (
            "port.yaml",
            WEB.replace("port: 80}", "port: eighty}"),
            8,
            "port",
        ),
    ];
    for (name, text, line, cause) in cases {
        let path = folder.write(name, text);
        let refused = headcount(&["services", "-f", &good, "-f", &path])
            .failure(2, &[&format!("{path}:{line}")]);
        assert!(
            refused.stderr.replace(&path, "").contains(cause),
            "{refused:#?}"
        );
        assert_eq!(refused.stdout, "", "no answer comes from half of the input");
    }
}

#[test]
fn a_folder_names_what_it_leaves_out_and_a_broken_manifest_can_be_excluded() {
    let folder = Folder::default();
    let template = "kind: Service\nmetadata:\n  name: {{ name }}\n";
    folder.write("web.yaml", WEB);
    folder.write("chart/Chart.yaml", "name: chart");
    folder.write("chart/templates/service.yaml", template);
    folder.write("slip.yaml", "apiVersion: v1\nkind: Servce");
    let draft = folder.write("drafts/service.yaml", template);
    let root = &folder.path("");
    headcount(&["services", "-f", root]).failure(2, &[&format!("{draft}:3"), "exclude"]);
    headcount(&["services", "-f", root, "--exclude", "[a"]).failure(2, &["[a", "glob"]);
    let both_sides = ["--exclude", "drafts", "services", "--exclude", "none"];
    let read = headcount(&[&both_sides[..], &["-f", root, "-f", &draft]].concat());
    assert!(read.stdout.contains("web"), "{read:#?}");
    read.failure(0, &["chart/templates", "Servce", "drafts: excluded"]);
}

#[test]
fn a_kustomization_without_patches_counts_like_what_kubectl_builds_of_it() {
    let folder = Folder::default();
    folder.write(
        "base/web.yaml",
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: own}, \
         spec: {replicas: 2, template: {spec: {containers: [{name: main}]}}}}\n---\n\
         {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}",
    );
    folder.write(
        "base/kustomization.yaml",
        "namespace: base\ncommonLabels: {app: web, env: none}\nresources: [web.yaml]",
    );
    folder.write(
        "prod/kustomization.yaml",
        "namespace: prod\nresources: [../base]\n\
         labels: [{pairs: {env: prod}, includeSelectors: true}]",
    );
    let built = Output::of(tool("kubectl").args(["kustomize", &folder.path("prod")])).success();
    let mut of_stdin = headcount_command(&["services", "-o", "json", "-f", "-"]);
    let expected = Output::with_input(&mut of_stdin, built.stdout)
        .success()
        .json();
    assert_eq!(expected["items"][0]["ready"], 2);
    let read = headcount(&["services", "-o", "json", "-f", &folder.path("")]);
    assert_eq!(read.success().json(), expected);
}

#[test]
fn a_missing_or_binary_file_is_refused() {
    let folder = Folder::default();
    for path in [
        folder.path("absent.yaml"),
        folder.write("dump.json.gz", b"\x1f\x8b\x08\0\0\0\0\0\0\x03\xab\xae"),
    ] {
        headcount(&["services", "-f", &path]).failure(2, &[&path]);
    }
}

#[test]
fn a_table_has_aligned_columns_and_shows_zero_plainly() {
    let table = headcount(&["services", "-f", &corpus("faults.json"), "-n", "shop"])
        .success()
        .stdout;
    let column = table.find("READY").expect("a heading");
    let ready = |name| {
        table
            .lines()
            .find(|row| row.split(' ').next() == Some(name))
            .map(|row| &row[column..])
    };
    assert!(
        ready("drained").is_some_and(|cell| cell.starts_with('0')),
        "{table}"
    );
    assert!(
        ready("big").is_some_and(|cell| cell.starts_with("105")),
        "{table}"
    );
    assert!(!table.contains('\x1b'), "no colour goes into a pipe");
}

#[test]
fn one_service_is_shown_with_its_backends_or_is_not_found() {
    let file = corpus("faults.json");
    let big = headcount(&["service", "shop/big", "-f", &file, "-o", "json"])
        .success()
        .json();
    assert_eq!(big["backends"].as_array().map(Vec::len), Some(105));
    assert_eq!(
        headcount(&["service", "big", "-n", "shop", "-f", &file, "-o", "json"])
            .success()
            .json(),
        big
    );
    headcount(&["service", "shop/bgi", "-f", &file]).failure(1, &["bgi"]);
}

#[test]
fn a_closed_pipe_is_not_a_panic() {
    let folder = Folder::default();
    for format in ["table", "json", "yaml"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut services =
            headcount_command(&["services", "-f", &corpus("mixed.json"), "-o", format]);
        services
            .stdin(Stdio::null())
            .stdout(writer)
            .stderr(fs::File::create(folder.path("stderr")).unwrap());
        assert_eq!(services.status().unwrap().code(), Some(0), "{format}");
        assert_eq!(folder.read("stderr"), "", "{format}");
    }
}

#[test]
fn bad_usage_is_refused_before_anything_starts() {
    let file = corpus("faults.json");
    let registry = format!("etcd://127.0.0.1:{}", free_port());
    let listen = format!("127.0.0.1:{}", free_port());
    let cases: [(&[&str], _); 5] = [
        (&["--registry", &registry], "--owner"),
        (
            &["--registry", "zookeeper://127.0.0.1:1", "--owner", "a"],
            "etcd://",
        ),
        (&["--window", "soon"], "soon"),
        (&["--service-selector", "tier in (a"], "tier in (a"),
        (&["--addresses", "all"], "external"),
    ];
    for (arguments, cause) in cases {
        Output::of(headcount_command(&["run", "-f", &file, "--listen", &listen]).args(arguments))
            .failure(2, &[cause]);
    }
}

#[test]
fn what_a_kustomization_may_mend_is_no_error() {
    let service = |selector: Value, target: &str| {
        let spec = json!({"selector": selector, "ports": [{"port": 80, "targetPort": target}]});
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": spec})
    };
    let deployment = headcount_tests::objects::deployment("web", 1);
    let port = &deployment["spec"]["template"]["spec"]["containers"][0]["ports"][0]["name"];
    let plain = json!({"app": "web"});
    for (service, rest, expected) in [
        (service(plain.clone(), "proxy"), "", json!(["error"])),
        (
            service(plain.clone(), "proxy"),
            "patches: [{path: more.yaml}]",
            json!(["warning"]),
        ),
        (
            service(plain, "admin"),
            "patches: [{patch: 'name: admin'}]",
            json!(["warning"]),
        ),
        (
            service(
                json!({"app": "web", "tier": "front"}),
                port.as_str().unwrap(),
            ),
            "labels: [{pairs: {tier: front}, includeTemplates: true}]",
            json!([]),
        ),
    ] {
        let folder = Folder::default();
        folder.write("all.json", format!("{service}\n{deployment}"));
        folder.write("more.yaml", "ports: [{name: proxy}]");
        folder.write("values.yaml", "kind: Deployment\nreplicas: 2");
        folder.write(
            "kustomization.yaml",
            format!("resources: [all.json]\n{rest}"),
        );
        let answer = headcount(&["check", "-f", &folder.path(""), "-o", "json"]).json();
        let findings = answer["findings"].as_array().unwrap().iter();
        let severities: Value = findings.map(|it| it["severity"].clone()).collect();
        assert_eq!(severities, expected, "{rest}");
    }
}
