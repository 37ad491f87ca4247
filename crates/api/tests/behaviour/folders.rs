//! Folders as people keep them: with charts, kustomizations and files that are none of ours.

use headcount_api::{Error, ErrorCode, Session, ops};
use headcount_core::Time;
use serde_json::json;

use crate::call;
use crate::left_out::{assert_left_out, services};

const BROKEN: &str = "apiVersion: v1\nkind: Service\nmetadata:\n  name: {{ .Release.Name }}\n";

fn service(name: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Service\nmetadata: {{name: {name}}}\nspec: {{selector: {{app: web}}, ports: [{{port: 80}}]}}\n"
    )
}

const DEPLOYMENT: &str = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web, namespace: own}\n\
    spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main}]}}}\n";

fn load_as(name: Option<&str>, exclude: &[&str], files: &[(&str, &str)]) -> Result<Session, Error> {
    let mut session = Session::default();
    let mut folder = ops::OpenFolder::default();
    folder.name = name.map(str::to_owned);
    folder.files = files.iter().map(|(path, _)| path.to_string()).collect();
    folder.exclude = exclude.iter().map(|glob| glob.to_string()).collect();
    session.call(folder)?;
    while let Some(ops::FolderFile { index, stream, .. }) = session.call(ops::NextFile {})? {
        for chunk in files[index as usize].1.as_bytes().chunks(7) {
            session.feed(Time(0), stream, chunk)?;
        }
        session.call(ops::Finish { stream })?;
    }
    Ok(session)
}

fn load(files: &[(&str, &str)]) -> Session {
    load_as(Some("k8s"), &[], files).unwrap()
}

#[test]
fn a_chart_is_left_out_and_the_manifests_around_and_within_it_are_read() {
    let session = &mut load(&[
        ("app.yaml", &service("app")),
        ("chart/Chart.yaml", "apiVersion: v2\nname: chart"),
        ("chart/values-prod.yaml", "kind: Deployment"),
        ("chart/templates/plain.yaml", &service("plain")),
        ("chart/templates/deep/service.yaml", BROKEN),
        ("chart/charts/sub/templates/service.yaml", BROKEN),
        ("chart/files/extra.yaml", BROKEN),
        ("chart/examples/service.yaml", &service("example")),
        ("rendered/templates/service.yaml", &service("rendered")),
    ]);
    assert_eq!(
        services(session),
        ["default/app 0", "default/example 0", "default/rendered 0"]
    );
    assert_left_out(
        session,
        &[
            "k8s/chart/files/extra.yaml: a template",
            "k8s/chart/templates: a Helm chart",
        ],
    );
}

#[test]
fn a_file_with_nothing_of_ours_is_named_whether_or_not_it_can_be_read() {
    for text in [
        "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata:\n  key: {{placeholder}}\n",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n",
        "kind: HorizontalPodAutoscaler\nspec:\n  scaleTargetRef:\n    kind: Deployment\n  min: {{n}}\n",
        "# kind: Service\nkey: [unclosed\n",
        "{stars: 1}\n{stars: 2}\n",
        "{\"compilerOptions\": {/* strict */ \"kind\": \"module\"",
        "{\"items\": [{\"metadata\": {\"name\": \"a\"}, \"data\": {}}]}",
        "just words",
        "",
    ] {
        let session = &mut load(&[("app.yaml", &service("app")), ("other.yaml", text)]);
        assert_eq!(services(session), ["default/app 0"], "{text}");
        assert_left_out(session, &["k8s/other.yaml: "]);
    }
}

#[test]
fn a_broken_file_that_may_hold_our_kinds_is_an_error() {
    for text in [
        BROKEN,
        &format!("kind: Secret\ndata: {{{{x}}}}\n---\n{}", service("late")),
        &format!("{}---\nkind: Secret\ndata: {{{{x}}}}\n", service("early")),
        "kind: {{ .Values.kind }}\nmetadata: {name: a}\n",
        "kind: List\nitems:\n- kind: Pod\n  metadata: [\n",
        "{\"kind\": \"PodList\", \"items\": [",
        "apiVersion: v1\nmetadata: {name: web}\n",
        "Error from server (Forbidden): pods is forbidden\n",
    ] {
        let error = load_as(Some("k8s"), &[], &[("bad.yaml", text)])
            .err()
            .expect(text);
        assert_eq!(error.code, ErrorCode::BadInput);
        assert!(error.message.starts_with("k8s/bad.yaml:"), "{error}");
    }
}

#[test]
fn only_manifests_are_read_unless_a_person_picked_the_files() {
    let files = [
        ("a.YML", &*service("a")),
        ("b.txt", &service("b")),
        ("README.md", &format!("Use:\n```\n{}```", service("c"))),
        (".git/d.yaml", &service("d")),
        ("sub/e.yaml.j2", BROKEN),
    ];
    let session = &mut load(&files);
    assert_eq!(services(session), ["default/a 0"]);
    assert_left_out(session, &["k8s/sub/e.yaml.j2: "]);
    let picked = &mut load_as(None, &[], &files).unwrap();
    assert_eq!(services(picked), ["default/a 0", "default/b 0"]);
    let none = load_as(Some("k8s"), &[], &files[1..]).err().unwrap();
    assert!(none.message.starts_with("k8s holds no file that ends in"));
}

#[test]
fn a_glob_excludes_whole_parts_of_a_name_at_any_depth() {
    let files = [("app.yaml", &*service("app")), ("a/tests/bad.yaml", BROKEN)];
    for glob in [
        "tests",
        "tests/",
        "bad.*",
        "a/**",
        "**/tests/*.yaml",
        "./k8s/a/tests",
        "*/tests/*",
        "{x,a}",
    ] {
        let session = &mut load_as(Some("k8s"), &[glob], &files).unwrap();
        assert_eq!(services(session), ["default/app 0"], "{glob}");
        assert_left_out(session, &[": excluded"]);
    }
    for (glob, code) in [
        ("test", ErrorCode::BadInput),
        ("k8s", ErrorCode::BadInput),
        ("[a", ErrorCode::BadRequest),
        ("!app.yaml", ErrorCode::BadRequest),
        ("", ErrorCode::BadRequest),
    ] {
        assert_eq!(
            load_as(Some("k8s"), &[glob], &files).err().unwrap().code,
            code,
            "{glob}"
        );
    }
}

#[test]
fn the_outermost_namespace_applies_to_what_is_listed_and_patches_are_no_objects() {
    let session = &mut load(&[
        ("base/deployment.yaml", DEPLOYMENT),
        (
            "base/kustomization.yaml",
            "namespace: base\nresources: [deployment.yaml, service]",
        ),
        ("base/service", &service("web")),
        ("base/unlisted.yaml", &service("unlisted")),
        (
            "prod/kustomization.yml",
            "namespace: prod\nbases: [../base/, ../../far, 'https://secret@example.test/x?token=secret']\n\
             patches: [{path: one.yaml}]\npatchesStrategicMerge: [./two.yaml]\n\
             configMapGenerator: [{files: [key=three.json]}]",
        ),
        ("prod/one.yaml", &service("web")),
        ("prod/x_patch.yaml", &service("spare")),
        ("prod/two.yaml", "kind: Deployment\nspec: {replicas: 3}"),
        ("prod/three.json", BROKEN),
    ]);
    assert_eq!(services(session), ["default/unlisted 0", "prod/web 1"]);
    assert_left_out(
        session,
        &[
            "example.test/x, k8s/../far: listed",
            "k8s/prod/one.yaml, k8s/prod/three.json, k8s/prod/two.yaml, k8s/prod/x_patch.yaml: ",
        ],
    );
}

#[test]
fn a_base_is_read_in_each_namespace_that_an_overlay_gives_it() {
    let session = &mut load(&[
        ("base/kustomization.yaml", "resources: [deployment.yaml]"),
        ("base/deployment.yaml", DEPLOYMENT),
        (
            "dev/kustomization.yaml",
            "namespace: dev\nresources: [../base, service.yaml]",
        ),
        ("dev/service.yaml", &service("debug")),
        (
            "prod/kustomization.yaml",
            "namespace: prod\nresources: [../base, service.yaml]",
        ),
        ("prod/service.yaml", &service("web")),
    ]);
    assert_eq!(services(session), ["dev/debug 1", "prod/web 1"]);
}

#[test]
fn common_labels_reach_selectors_and_templates_unless_overlays_compete() {
    let session = &mut load(&[
        (
            "base/kustomization.yaml",
            "namespace: shop\ncommonLabels: {team: a}\nresources: [all.yaml]",
        ),
        (
            "base/all.yaml",
            &format!(
                "{DEPLOYMENT}---\nkind: Service\nmetadata: {{name: bare}}\nspec: {{ports: [{{port: 80}}]}}"
            ),
        ),
        (
            "dev/kustomization.yaml",
            "commonLabels: {env: dev}\nresources: [../base]",
        ),
        (
            "prod/kustomization.yaml",
            "namespace: shop\nlabels: [{pairs: {env: prod}, includeSelectors: true}]\nresources: [../base, service.yaml]",
        ),
        ("prod/service.yaml", &service("web")),
    ]);
    assert_eq!(services(session), ["shop/bare 1", "shop/web 1"]);
    let bare = call(session, json!({"op": "service", "name": "bare"}));
    assert_eq!(bare["selector"], json!({"team": "a"}));
}

#[test]
fn kustomizations_that_list_each_other_or_are_broken_stop_nothing() {
    let session = &mut load(&[
        ("kustomization.yaml", "namespace: shop\nresources: [a]"),
        ("a/kustomization.yaml", "resources: [../b, ., service.yaml]"),
        ("a/service.yaml", &service("web")),
        ("b/kustomization.yaml", "resources: [../a]"),
        ("c/kustomization.yaml", "resources: ["),
    ]);
    assert_eq!(services(session), ["shop/web 0"]);
    assert_left_out(session, &["k8s/c/kustomization.yaml: an unreadable"]);
}

#[test]
fn files_are_asked_for_one_at_a_time_and_only_of_an_open_folder() {
    let mut session = Session::default();
    assert!(session.call(ops::NextFile {}).is_err());
    call(
        &mut session,
        json!({"op": "open-folder", "files": ["a.yaml", "b.yaml"]}),
    );
    assert!(session.call(ops::NextFile {}).unwrap().is_some());
    assert_eq!(
        session.call(ops::NextFile {}).unwrap_err().code,
        ErrorCode::BadRequest
    );
}
