//! An answer in pieces is the whole answer, wherever the borders fall.

use headcount_api::{Session, ops};
use serde_json::{Value, json};

use crate::corpus::corpus;
use crate::objects::{address, object, ready_pod, selecting, service, slice, with};
use crate::{call, loaded};

const EFFORTS: [u32; 6] = [0, 9, 40, 150, 700, 8192];

fn whole(session: &mut Session, question: &Value) -> String {
    String::from_utf8(session.call_json(question.to_string().as_bytes())).unwrap()
}

/// The pieces' texts. The progress goes through JSON, as it does to a plugin module.
fn pieces(
    session: &mut Session,
    question: &Value,
    effort: u32,
    mut between: impl FnMut(&mut Session),
) -> Vec<String> {
    let mut request = json!({"op": "part", "of": question, "effort": effort});
    let mut texts = Vec::new();
    loop {
        let mut piece = call(session, request.clone());
        texts.push(piece["text"].as_str().unwrap().to_owned());
        request["continue"] = piece["continue"].take();
        if request["continue"].is_null() {
            return texts;
        }
        between(session);
    }
}

fn assert_same(session: &mut Session, questions: &[Value], efforts: &[u32]) {
    for question in questions {
        for effort in efforts {
            let joined = pieces(session, question, *effort, |_| {}).concat();
            let expected = whole(session, question);
            assert_eq!(
                format!(r#"{{"ok":{joined}}}"#),
                expected,
                "{question} at {effort}"
            );
        }
    }
}

fn general_questions() -> Vec<Value> {
    vec![
        json!({"op": "overview"}),
        json!({"op": "graph"}),
        json!({"op": "audit"}),
        json!({"op": "impact"}),
    ]
}

fn owned(name: &str, app: &str, kind: &str, owner: &str) -> Value {
    let owner =
        json!({"apiVersion": "v1", "kind": kind, "name": owner, "uid": "1", "controller": true});
    let pod = ready_pod(name, &format!("app={app}"));
    with(pod, "metadata.ownerReferences", json!([owner]))
}

/// Namespaces whose ids sort otherwise than their names, owners whose pods are no neighbours, nodes
/// that are two things at once, and findings under Services that do not exist.
fn awkward() -> Vec<Value> {
    let mut objects = Vec::new();
    for namespace in ["a", "a-b", "b"] {
        let named = |name: &str| format!("{namespace}/{name}");
        let owners = [
            ("Job", "z"),
            ("StatefulSet", "db"),
            ("Service", "web"),
            ("Pod", "p-0"),
        ];
        for (number, (kind, owner)) in owners.iter().cycle().take(9).enumerate() {
            objects.push(owned(&named(&format!("p-{number}")), "web", kind, owner));
        }
        let endpoint = |number: u32, kind: &str, home: &str, name: &str| {
            let target = json!({"kind": kind, "namespace": home, "name": name});
            let node = format!("node-{}", number % 2);
            json!({"addresses": [address(number)], "targetRef": target, "nodeName": node})
        };
        let endpoints = [
            endpoint(1, "Pod", namespace, "p-1"),
            endpoint(2, "Pod", namespace, "gone"),
            endpoint(3, "Pod", "b", "p-2"),
            endpoint(4, "Service", "a", "lone"),
            endpoint(5, "Machine", namespace, "m"),
            json!({"addresses": [address(6)]}),
        ];
        objects.push(slice(&named("lone"), "lone", [endpoints[0].clone()]));
        objects.push(slice(&named("vague"), "vague", [endpoints[5].clone()]));
        objects.push(slice(&named("web"), "web", endpoints));
        objects.extend(["lone", "vague"].map(|name| service(&named(name))));
        objects.push(selecting(&named("web"), "app=web"));
        objects.push(selecting(&named("typo"), "app=wbe"));
        let alias = json!({"spec": {"type": "ExternalName", "externalName": "example.org"}});
        objects.push(object("Service", &named("alias"), alias));
        let backends =
            ["absent", "typo", "web", "zz"].map(|name| json!({"name": name, "port": 80}));
        let afar = json!([{"name": "absent", "namespace": "b", "port": 80}]);
        let rules = json!({"spec": {"rules": [{"backendRefs": backends}, {"backendRefs": afar}]}});
        let route = object("HTTPRoute", &named("front"), rules);
        objects.push(with(
            route,
            "apiVersion",
            json!("gateway.networking.k8s.io/v1"),
        ));
    }
    objects
}

#[test]
fn pieces_join_to_the_whole_answer_in_an_awkward_cluster() {
    let mut questions = general_questions();
    questions.extend([
        json!({"op": "graph", "namespace": "a"}),
        json!({"op": "graph", "namespace": "none"}),
        json!({"op": "graph", "namespace": "a", "service": "web"}),
        json!({"op": "audit", "namespace": "b"}),
        json!({"op": "audit", "ignore": "a/typo:selector-near-miss,b/web:no-matching-pods"}),
        json!({"op": "impact", "targets": "node/node-1"}),
        json!({"op": "impact", "targets": "pod/p-1", "namespace": "a-b"}),
        json!({"op": "overview", "offset": 4, "limit": 5}),
        json!({"op": "overview", "offset": 99, "limit": 4}),
        json!({"op": "overview", "only": "down", "limit": 0}),
        json!({"op": "overview", "search": "app=web", "podLimit": 20}),
        json!({"op": "overview", "search": address(1)}),
        json!({"op": "overview", "search": "p-7 a-b"}),
        json!({"op": "overview", "search": "!tier", "podLimit": 999}),
        json!({"op": "overview", "search": "sts/db"}),
        json!({"op": "overview", "search": "lone.b"}),
        json!({"op": "overview", "search": "app: none"}),
    ]);
    assert_same(&mut loaded(&awkward()), &questions, &EFFORTS);
    assert_same(&mut Session::default(), &general_questions(), &EFFORTS);
}

#[test]
fn pieces_join_to_the_whole_answer_in_the_corpus() {
    for dump in ["faults.json", "mixed.json"] {
        let mut session = loaded(corpus(dump)["items"].as_array().unwrap());
        assert_same(&mut session, &general_questions(), &EFFORTS[2..]);
    }
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/corpus/field");
    let mut compared = 0;
    for entry in std::fs::read_dir(folder).unwrap() {
        let mut session = Session::default();
        if let Ok(text) = std::fs::read_to_string(entry.unwrap().path())
            && session.call(ops::Load { text, name: None }).is_ok()
        {
            assert_same(&mut session, &general_questions(), &[0, 40]);
            compared += 1;
        }
    }
    assert!(compared >= 20, "{compared}");
}

#[test]
fn a_piece_stays_small_in_one_namespace_with_one_large_service() {
    let pod = |number| owned(&format!("a/p-{number}"), "web", "Job", "all");
    let mut objects = Vec::from_iter((0..300).map(pod));
    objects.push(selecting("a/web", "app=web"));
    objects.extend((0..300).map(|number| service(&format!("a/s-{number}"))));
    let mut session = loaded(&objects);
    for question in [
        json!({"op": "graph"}),
        json!({"op": "graph", "service": "web"}),
        json!({"op": "audit"}),
        json!({"op": "overview", "limit": 999}),
        json!({"op": "overview", "search": "p-", "podLimit": 999}),
    ] {
        let texts = pieces(&mut session, &question, 160, |_| {});
        let largest = texts.iter().map(String::len).max().unwrap();
        assert!(largest * 5 < texts.concat().len(), "{question}: {largest}");
    }
}

#[test]
fn a_search_goes_through_the_pods_in_pieces_even_if_it_finds_few() {
    let pod = |number| ready_pod(&format!("a/p-{number:03}"), "app=web");
    let mut session = loaded(&Vec::from_iter((0..900).map(pod)));
    let question = json!({"op": "overview", "search": "p-899"});
    let texts = pieces(&mut session, &question, 100, |_| {});
    // Once to count, and only the last stretch again to list.
    assert!((9..=12).contains(&texts.len()), "{}", texts.len());
    assert_same(&mut session, &[question], &[100]);
}

#[test]
fn a_pod_that_comes_after_the_count_pushes_no_other_out_of_a_search() {
    let pod = |number: u32| ready_pod(&format!("a/p-{number:03}"), "app=web");
    let mut session = loaded(&Vec::from_iter((0..40).map(|number| pod(number * 10))));
    let question = json!({"op": "overview", "search": "p-", "podLimit": 999});
    let mut added = (381..390).map(pod);
    let texts = pieces(&mut session, &question, 60, |session| {
        if let Some(text) = added.next().map(|it| it.to_string()) {
            session.call(ops::Load { text, name: None }).unwrap();
        }
    });
    let answer: Value = serde_json::from_str(&texts.concat()).unwrap();
    let pods = answer["pods"].as_array().unwrap();
    assert!(answer["podsMatched"].as_u64().unwrap() < pods.len() as u64);
    assert_eq!(pods.last().unwrap()["name"], "p-390");
}

#[test]
fn changes_between_pieces_neither_lose_nor_repeat_what_they_do_not_touch() {
    for (question, lists) in [
        (json!({"op": "graph"}), &["nodes", "edges"][..]),
        (json!({"op": "audit"}), &["findings"]),
        (json!({"op": "overview"}), &["items"]),
        (
            json!({"op": "overview", "search": "app=web"}),
            &["items", "pods"],
        ),
    ] {
        let mut session = loaded(&awkward());
        let before = call(&mut session, question.clone());
        let mut added = 0;
        let texts = pieces(&mut session, &question, 40, |session| {
            if added < 30 {
                added += 1;
                let name = format!("{}/added-{added}", ["a", "a-b", "b"][added % 3]);
                let text = service(&name).to_string();
                session.call(ops::Load { text, name: None }).unwrap();
            }
        });
        assert!(added > 3);
        let after: Value = serde_json::from_str(&texts.concat()).unwrap();
        for list in lists {
            let mut items = after[list].as_array().unwrap().clone();
            items.retain(|item| !item.to_string().contains("added-"));
            assert_eq!(json!(items), before[list], "{list}");
        }
    }
}

#[test]
fn the_progress_of_another_question_is_refused() {
    let mut session = loaded(&awkward());
    let first = json!({"op": "part", "of": {"op": "graph"}, "effort": 1});
    let progress = call(&mut session, first)["continue"].take();
    let other = json!({"op": "part", "of": {"op": "audit"}, "continue": progress});
    assert!(whole(&mut session, &other).contains("invalid `continue`"));
}
