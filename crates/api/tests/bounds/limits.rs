//! Input past a stated limit is refused with the limit's name, and in bounded memory.

use headcount_api::{Error, Session, ops};
use headcount_core::Time;
use serde_json::{Value, json};

use crate::{MIB, peak_of, take_turn};

const SLICE: &str =
    r#"{"apiVersion":"discovery.k8s.io/v1","kind":"EndpointSlice","metadata":{"name":"a"}"#;

/// `start`, and then a GiB of `filling` in chunks, of which a reader may take as many as it likes.
fn endless(start: &str, filling: &str) -> impl Iterator<Item = Vec<u8>> + use<> {
    let chunk = filling.repeat(MIB / filling.len()).into_bytes();
    [start.into()]
        .into_iter()
        .chain(std::iter::repeat_n(chunk, 1024))
}

fn load(chunks: impl IntoIterator<Item = Vec<u8>>) -> Result<ops::Loaded, Error> {
    let mut session = Session::default();
    let stream = session.call(ops::Open::default())?;
    chunks
        .into_iter()
        .try_for_each(|chunk| session.feed(Time(0), stream, &chunk))?;
    session.call(ops::Finish { stream })
}

#[track_caller]
fn check(words: &str, cap_mib: usize, refuse: impl FnOnce() -> String) {
    let (message, peak) = peak_of(refuse);
    assert!(
        message.contains(words) && message.len() < 1_000,
        "{message:.1000}"
    );
    assert!(peak < cap_mib * MIB, "{} MiB for: {message}", peak / MIB);
}

#[track_caller]
fn check_file(words: &str, cap_mib: usize, chunks: impl IntoIterator<Item = Vec<u8>>) {
    check(words, cap_mib, || load(chunks).unwrap_err().message);
}

#[test]
fn an_object_may_not_be_endless() {
    let _turn = take_turn();
    check_file(
        "larger than 32 MiB",
        200,
        endless(&format!(r#"{SLICE},"x":""#), "a"),
    );
    check_file(
        "larger than 32 MiB",
        200,
        endless(&format!(r#"{SLICE},"x":"#), "["),
    );
}

#[test]
fn an_object_may_not_have_millions_of_entries() {
    let _turn = take_turn();
    let endpoints = format!(r#"{SLICE},"endpoints":[{}{{}}]}}"#, "{},".repeat(2_000_000));
    check_file("250000 entries", 100, [endpoints.into()]);
    let labels = format!(
        r#"{{"kind":"Pod","metadata":{{"labels":{{{}"b":""}}}}}}"#,
        r#""a":"","#.repeat(300_000)
    );
    check_file("250000 entries", 100, [labels.into()]);
}

#[test]
fn the_fullest_slice_that_kubernetes_accepts_is_read() {
    let _turn = take_turn();
    let endpoint = json!({"addresses": vec!["10.0.0.1"; 100]}).to_string();
    let slice = format!(
        r#"{SLICE},"endpoints":[{}]}}"#,
        vec![endpoint; 1_000].join(",")
    );
    assert_eq!(load([slice.into()]).unwrap().objects, 1);
}

#[test]
fn yaml_may_not_nest_or_multiply_without_end() {
    let _turn = take_turn();
    check_file(
        "nested more than 128",
        50,
        [format!("a:\n{}x", "- ".repeat(100_000)).into()],
    );
    check_file(
        "not valid YAML",
        50,
        [format!("a: {}", "[".repeat(100_000)).into()],
    );
    check_file(
        "lists",
        50,
        [r#"{"kind":"List","items":["#.repeat(10_000).into()],
    );
    let level = |n: u32| {
        format!(
            "a{n}: &a{n} [{}]\n",
            vec![format!("*a{}", n - 1); 9].join(",")
        )
    };
    check_file(
        "aliases",
        50,
        [format!("a0: &a0 x\n{}", String::from_iter((1..30).map(level))).into()],
    );
    let merge = |n: u32| format!("a{n}: &a{n} {{<<: [*a{0}, *a{0}], k{n}: v}}\n", n - 1);
    check_file(
        "aliases",
        50,
        [format!("a0: &a0 {{}}\n{}", String::from_iter((1..60).map(merge))).into()],
    );
}

#[test]
fn yaml_in_brackets_is_bounded_like_any_other() {
    let _turn = take_turn();
    let values = "a,\n  ".repeat(3_000_000);
    check_file(
        "1000000 values",
        200,
        [format!("# x\na: [ {values}]").into()],
    );
    check_file("1000000 values", 200, [format!("- [ {values}]").into()]);
    let pods = (0..60_000).map(|n| {
        format!("{{kind: Namespace, metadata: {{name: n{n}, uid: u, labels: {{a: b}}}}}},\n")
    });
    let list = format!(
        "---\n{{\nitems: [{}], kind: List}}",
        String::from_iter(pods)
    );
    assert_eq!(load([list.into()]).unwrap().objects, 60_000);
}

#[test]
fn an_event_may_not_ask_for_more_replicas_than_a_file() {
    let _turn = take_turn();
    check("500000 can be predicted", 20, || {
        let mut session = Session::default();
        session.call_json(br#"{"op":"load","text":"{kind: Service, metadata: {name: a}}"}"#);
        let object = json!({"kind": "Deployment", "metadata": {"name": "a"}, "spec": {"replicas": 2_000_000_000}});
        String::from_utf8(
            session.call_json(
                json!({"op": "apply", "object": object})
                    .to_string()
                    .as_bytes(),
            ),
        )
        .unwrap()
    });
}

#[test]
fn a_line_of_a_recording_may_not_be_endless() {
    let _turn = take_turn();
    check("MiB long at most", 200, || {
        let mut session = Session::default();
        let open = serde_json::from_value::<ops::Open>(json!({"format": "recording"})).unwrap();
        let stream = session.call(open).unwrap();
        endless("{", " ")
            .try_for_each(|chunk| session.feed(Time(0), stream, &chunk))
            .unwrap_err()
            .message
    });
}

fn refusal(request: &str) -> String {
    let answer: Value =
        serde_json::from_slice(&Session::default().call_json(request.as_bytes())).unwrap();
    answer["error"]["message"].as_str().unwrap().to_owned()
}

#[test]
fn selectors_and_requests_have_a_size_and_a_depth() {
    let _turn = take_turn();
    for field in ["labelSelector", "fieldSelector"] {
        let request = json!({"op": "pods", field: "a=b,".repeat(MIB)}).to_string();
        check("65536 bytes", 20, || refusal(&request));
    }
    let apply = |object: String| format!(r#"{{"op":"apply","object":{object}}}"#);
    let [deep, long] = ["[".repeat(MIB), format!("[{}0]", "0,".repeat(8 * MIB))].map(apply);
    check("recursion limit", 20, || refusal(&deep));
    check("16 MiB", 20, || refusal(&long));
    let replicas = r#"{kind: Deployment, apiVersion: apps/v1, metadata: {name: a}, spec: {replicas: 2000000000, template: {}}}"#;
    check("lower `replicas`", 20, || {
        refusal(&json!({"op": "load", "text": replicas}).to_string())
    });
}

#[test]
fn only_so_many_files_may_be_open() {
    let _turn = take_turn();
    let mut session = Session::default();
    check("64 files are open", 1, || {
        (0..65)
            .find_map(|_| session.call(ops::Open::default()).err())
            .unwrap()
            .message
    });
}

/// What the session logs about a first list with this body.
fn list_slices(content_type: &str, body: impl IntoIterator<Item = Vec<u8>>) -> String {
    let mut session = Session::default();
    let now = Time(0);
    session.call(ops::Follow::default()).unwrap();
    let ops::Http::Get { stream, .. } = session.call(ops::Poll { now }).unwrap().http[1] else {
        unreachable!()
    };
    session
        .call(ops::Responded {
            now,
            stream,
            status: 200,
            content_type: content_type.into(),
        })
        .unwrap();
    for chunk in body {
        session.feed(now, stream, &chunk).unwrap();
        if let Some(notice) = session.call(ops::Poll { now }).unwrap().notices.pop() {
            return notice.message;
        }
    }
    panic!("nothing was refused")
}

/// The header of a protobuf field, with a length of five bytes, and then its start.
fn field(number: u8, length: usize, start: &[u8]) -> Vec<u8> {
    let varint =
        [0, 1, 2, 3, 4].map(|at| (length >> (7 * at)) as u8 & 0x7f | if at < 4 { 0x80 } else { 0 });
    [&[number << 3 | 2], &varint[..], start].concat()
}

#[test]
fn a_server_cannot_fill_the_memory_with_one_object() {
    let _turn = take_turn();
    let start = format!(r#"{{"kind":"EndpointSliceList","items":[{SLICE},"x":""#);
    check("larger than 32 MiB", 200, || {
        list_slices("json", endless(&start, "a"))
    });

    let whole = |number, bytes: &[u8]| field(number, bytes.len(), bytes);
    let list = |item: Vec<u8>| {
        [
            b"k8s\0".into(),
            whole(1, &whole(2, b"EndpointSliceList")),
            field(2, 1 << 31, &item),
        ]
    };
    check("larger than 32 MiB", 1, || {
        list_slices("protobuf", list(field(2, 1 << 30, &[])))
    });
    let slice = [
        whole(1, &[whole(1, b"a"), whole(3, b"shop")].concat()),
        [2 << 3 | 2, 0].repeat(2_000_000),
    ]
    .concat();
    check("250000 entries", 100, || {
        list_slices("protobuf", list(whole(2, &slice)))
    });
}
