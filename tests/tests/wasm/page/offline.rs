//! The static site, on the wasm core.

use std::fs;

use headcount_tests::{Browser, Folder, StaticSite, corpus, headcount, objects};
use serde_json::json;

use super::{MARKUP, assert_accessible, assert_markup_is_text, requests, row};

#[test]
fn a_dropped_dump_gives_the_counts_and_findings_of_the_command_line_and_stays_in_the_browser() {
    let site = StaticSite::serve();
    let faults = corpus("faults.json");
    let page = &mut Browser::open(&site.url);
    page.wait_for("main", "Nothing leaves this browser");
    assert_accessible(page);
    page.act("drop", &[&faults]);
    let services = headcount(&["services", "-f", &faults, "-o", "json"])
        .success()
        .json()["items"]
        .take();
    let findings = headcount(&["check", "-f", &faults, "-o", "json"]).json()["findings"].take();
    let services = services.as_array().unwrap();
    let findings = findings.as_array().unwrap();
    page.wait_for("h1", &format!("{} Services", services.len()));
    assert_accessible(page);
    let loaded = requests(page);

    let mut shown = 0;
    for service in services {
        let [namespace, name] = ["namespace", "name"].map(|field| service[field].as_str().unwrap());
        let row = row(namespace, name);
        page.wait_for(
            &row,
            &format!("{name} {} of {} ", service["ready"], service["total"]),
        );
        page.act("click", &[&format!("{row} a")]);
        page.wait_for(
            ".figures",
            &format!(
                "Serving {} Terminating {}",
                service["serving"], service["terminating"]
            ),
        );
        let its = findings
            .iter()
            .filter(|finding| finding["namespace"] == namespace && finding["service"] == name);
        let expected = its.flat_map(|finding| {
            let [code, message, fix] =
                ["code", "message", "fix"].map(|field| finding[field].as_str().unwrap());
            [code.to_owned(), message.to_owned(), format!("Fix {fix}")]
        });
        let texts = page.texts(".findings :is(code.muted, .message, .fix)");
        assert_eq!(texts, Vec::from_iter(expected), "{name}");
        shown += texts.len() / 3;
        page.act("goBack", &[]);
    }
    assert!(shown > 10 && shown == findings.len(), "{shown} findings");
    assert!(
        loaded
            .iter()
            .all(|request| request.starts_with(&format!("GET {}", site.url))),
        "{loaded:?}"
    );
    assert!(
        requests(page)
            .iter()
            .all(|request| loaded.contains(request))
    );
}

#[test]
fn edits_to_the_sample_move_its_counts_and_findings() {
    let site = StaticSite::serve();
    let page = &mut Browser::open(&site.url);
    page.act("click", &["text=Try a sample cluster"]);
    page.act("click", &[&format!("{} a", row("shop", "checkout"))]);
    let submit = |page: &mut Browser, field: &str, text: &str| {
        page.act("fill", &[&format!("label:has-text('{field}') input"), text]);
        page.act("key", &["Enter"]);
    };
    submit(page, "Selector", "app!=x");
    page.wait_for("[role=alert]", "give each key one value");
    assert_accessible(page);
    submit(page, "Selector", "app=chekout");
    page.wait_for(".figures", "Ready 3 of 3");
    page.wait_for("main", "No findings about its backends");

    page.act("click", &[".chip"]);
    page.act("click", &["text=Mark not ready"]);
    page.wait_for(".relations", "Not counted");
    page.act("goBack", &[]);
    page.wait_for(".hold", "Held at 3. Falls to 2 in 1m.");
    page.wait_for(".findings", "pod-not-ready");
    submit(page, "Window", "30s");
    page.act("click", &["text=+10s"]);
    page.wait_for(".hold", "Falls to 2 in 19s.");
    page.act("click", &["text=Skip to the release"]);
    page.wait_for(".figures", "Published 2");

    page.act("click", &[".chip[data-state=ready]"]);
    submit(page, "Labels", "app=other");
    page.wait_for("main", "No Service selects or lists this pod");
    page.act("goBack", &[]);
    page.wait_for(".figures", "Ready 1 of 2");
    page.act("click", &["text=Start over"]);
    page.wait_for(".figures", "Ready 0 of 0");
    page.act("reload", &[]);
    page.wait_for(".apart mark", "app=chekout");
}

#[test]
fn a_folder_that_is_dropped_or_opened_is_read_as_on_the_command_line() {
    let site = StaticSite::serve();
    let page = &mut Browser::open(&site.url);
    page.wait_for("main", "Drop or paste");
    page.act("dropFolder", &[&corpus("field/kustomization-namespace")]);
    page.wait_for(&row("kube-system", "kube-api"), "kube-api");
    let chart = corpus("field/folder-with-chart");
    page.act("choose", &["text=Open a folder", &chart]);
    page.wait_for(&row("shop", "web"), "web");
    page.act("click", &[".left-out summary"]);
    page.wait_for(".left-out", "folder-with-chart/chart/templates");
    assert_accessible(page);
}

#[test]
fn a_folder_has_the_winner_and_the_notices_of_the_command_line() {
    let folder = Folder::default();
    // By whole paths `a.json` would come before `a/web.json`, and lose.
    for (path, replicas) in [
        ("k8s/a/web.json", 2),
        ("k8s/a.json", 5),
        ("k8s/.old/z.json", 9),
    ] {
        let web = json!([
            objects::service("web"),
            objects::deployment("web", replicas)
        ]);
        folder.write(path, web.to_string());
    }
    let service = |name| format!("apiVersion: v1\nkind: Service\nmetadata: {{name: {name}}}\n");
    folder.write("k8s/joined.yaml", service("lost") + &service("kept"));
    folder.write("k8s/service.yaml.j2", service("template"));
    let k8s = folder.path("k8s");
    let answer = headcount(&["check", "-f", &k8s, "-o", "json"]).json();
    let notices = answer["coverage"]["inputLeftOut"]
        .as_array()
        .unwrap()
        .iter();
    let notices = Vec::from_iter(notices.map(|it| it.as_str().unwrap().replace(&k8s, "k8s")));
    assert_eq!(notices.len(), 2, "{notices:?}");
    assert_eq!(
        headcount(&["service", "web", "-f", &k8s, "-o", "json"]).json()["ready"],
        5
    );

    let site = StaticSite::serve();
    let page = &mut Browser::open(&site.url);
    page.wait_for("main", "Drop or paste");
    page.act("dropFolder", &[&k8s]);
    page.wait_for(&row("default", "web"), "5 of 5");
    page.act("click", &[".left-out summary"]);
    assert_eq!(page.texts(".left-out:not(.warnings) li"), notices);

    for file in ["twice/a.yaml", "twice/b.yaml"] {
        folder.write(file, service("web"));
    }
    let twice = folder.path("twice");
    page.act("dropFolder", &[&twice]);
    page.wait_for(".toolbar", "twice");
    page.act("click", &[".warnings summary"]);
    let [warning] = &page.texts(".warnings li")[..] else {
        panic!("not one warning");
    };
    let said = headcount(&["services", "-f", &twice]).stderr;
    assert!(warning.contains("replaces"), "{warning}");
    assert!(said.replace(&twice, "twice").contains(warning), "{said}");
}

#[test]
fn pasted_markup_stays_text_and_an_unreadable_file_loses_nothing() {
    let site = StaticSite::serve();
    let folder = Folder::default();
    let page = &mut Browser::open(&site.url);
    page.wait_for("main", "Drop or paste");
    page.act(
        "paste",
        &["{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}"],
    );
    page.wait_for(
        "[role=alert]",
        "there is no Service, pod or workload in pasted text",
    );

    let mut pod = objects::pod("web-a", "web");
    let unready =
        json!({"type": "Ready", "status": "False", "reason": "Broken", "message": MARKUP});
    pod["status"] = json!({"phase": "Running", "podIP": "10.0.0.1", "conditions": [unready]});
    pod["metadata"]["labels"]["note"] = json!(MARKUP);
    page.act("paste", &[&format!("{}\n{pod}", objects::service("web"))]);
    page.act("click", &[".row a"]);
    assert_markup_is_text(page);

    page.act(
        "choose",
        &[
            "text=Open files",
            &folder.write("broken.yaml", "kind: Service\nmetadata: [\n"),
        ],
    );
    page.wait_for("[role=alert]", "broken.yaml");
    page.wait_for("h1", "web");
    assert_accessible(page);
    page.act("click", &[".chip"]);
    page.wait_for(".label", MARKUP);
}

#[test]
fn a_page_whose_server_has_gone_still_opens_a_file() {
    let site = StaticSite::serve();
    let page = &mut Browser::open(&site.url);
    page.wait_for(".readiness", "works without a network");
    drop(site);
    page.act("drop", &[&corpus("faults.json")]);
    page.wait_for(&row("shop", "big"), "105 of 105");
}

#[test]
fn a_second_click_on_the_button_does_not_lose_what_the_first_dialog_gives() {
    let site = StaticSite::serve();
    let page = &mut Browser::open(&site.url);
    // The driver answers a dialog at once, so a stand-in keeps the first one open.
    let hold = "HTMLInputElement.prototype.click = function () { globalThis.first ??= this; }; 0";
    page.act("evaluate", &[hold]);
    page.act("dblclick", &["text=Open files"]);
    let service = json!(objects::service("web").to_string());
    let answer = format!(
        "const chosen = new DataTransfer();
        chosen.items.add(new File([{service}], 'web.json'));
        first.files = chosen.files;
        first.dispatchEvent(new Event('change'));"
    );
    page.act("evaluate", &[&answer]);
    page.wait_for(&row("default", "web"), "web");
}

#[test]
fn a_manifest_pasted_into_the_search_box_opens_as_a_file_and_stays_out_of_the_history() {
    let site = StaticSite::serve();
    let page = &mut Browser::open(&site.url);
    page.wait_for("main", "Drop or paste");
    let record =
        "globalThis.urls = []; navigation.onnavigate = (it) => urls.push(it.destination.url); 0";
    page.act("evaluate", &[record]);
    let secret = "apiVersion: v1\nkind: Secret\nstringData: {password: hunter2}\n";
    let paste = |page: &mut Browser, text: &str| {
        page.act("click", &["#search"]);
        page.act("paste", &[text]);
    };
    for name in ["first", "second"] {
        paste(page, &format!("{secret}---\n{}", objects::service(name)));
        page.wait_for(&row("default", name), name);
    }
    let one_line = |name: &str| {
        let mut service = objects::service(name);
        service["metadata"]["annotations"] = json!({"password": "hunter2"});
        service.to_string()
    };
    paste(page, &one_line("third"));
    page.wait_for(&row("default", "third"), "third");
    // As a phone's keyboard inserts it.
    page.act("focus", &["#search"]);
    page.act("insert", &[&one_line("fourth")]);
    page.wait_for(&row("default", "fourth"), "fourth");
    paste(page, "stringData:\n  password: hunter2");
    page.wait_for("[role=alert]", "pasted text");

    paste(page, "fourth\n");
    page.wait_for("h1", "fourth");
    page.act("type", &["{"]);
    let urls = page.act("evaluate", &["urls"]).to_string();
    assert!(
        urls.contains("?q=fourth%7B") && !urls.contains("hunter2"),
        "{urls}"
    );
}

#[test]
fn start_over_brings_back_the_files_as_they_were_opened_whatever_became_of_them() {
    let site = StaticSite::serve();
    let folder = Folder::default();
    let page = &mut Browser::start();
    for (button, path) in [("Open files", "web.json"), ("Open a folder", "")] {
        let web = json!([objects::service("web"), objects::deployment("web", 3)]);
        let file = folder.write("web.json", web.to_string());
        page.act("goto", &[&site.url]);
        page.act("choose", &[&format!("text={button}"), &folder.path(path)]);
        page.act("click", &[&format!("{} a", row("default", "web"))]);
        let start_over = |page: &mut Browser| {
            page.act("fill", &["label:has-text('Selector') input", "app=other"]);
            page.act("key", &["Enter"]);
            page.wait_for(".figures", "Ready 0 of 0");
            page.act("click", &["text=Start over"]);
            page.wait_for(".figures", "Ready 3 of 3");
            assert_eq!(page.texts("[role=alert]"), [""; 0]);
        };
        fs::write(&file, objects::service("another").to_string()).unwrap();
        start_over(page);
        fs::remove_file(&file).unwrap();
        start_over(page);
    }
}
