//! Every form in which people save objects, and what they save by mistake.

use headcount_wire::{FileReader, FileSummary};
use serde_json::{Value, json};

use crate::reading::{EVERYTHING, error, object, objects, read, read_in_chunks};

const WEB: &str = "apiVersion: v1\nkind: Service\nmetadata:\n  name: web\n";
const WEB_JSON: &str = r#"{"apiVersion":"v1","kind":"Service","metadata":{"name":"web"}}"#;

fn lines(bytes: &str) -> Vec<u32> {
    read(bytes).objects.iter().map(|(_, line)| *line).collect()
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn every_way_to_wrap_objects_gives_the_same_objects() {
    let expected = objects(EVERYTHING);
    assert_eq!(expected.len(), 13);
    // serde_json sorts keys, so `kind` follows `items` and `endpoints`, as in kubectl's dumps.
    let items: Vec<Value> = expected
        .iter()
        .map(|json| serde_json::from_str(json).unwrap())
        .collect();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items, "metadata": {"resourceVersion": ""}});
    let yaml_items: String = expected.iter().map(|json| format!("- {json}\n")).collect();
    for file in [
        format!("{list}"),
        format!("{list:#}\n"),
        format!("{:#}", json!(items)),
        format!("{}", json!({"kind": "List", "items": [list]})),
        format!("{}", json!([[list]])),
        expected.join("\n"),
        expected.concat(),
        items.iter().map(|item| format!("{item:#}\n")).collect(),
        format!(
            "# saved today\n---\n{}\n---\n",
            expected.join("\n---\n# next\n")
        ),
        format!(
            "{}\n---\n{}",
            expected[0],
            EVERYTHING.split_once("---\n").unwrap().1
        ),
        format!("apiVersion: v1\nitems:\n{yaml_items}kind: List\n"),
        format!("kind: List\nitems: &all\n{yaml_items}"),
        format!("%YAML 1.1\n---\n{EVERYTHING}...\n%YAML 1.1\n---\n"),
        format!("---\n---\n# nothing\n--- null\n---\n{EVERYTHING}\n---\n"),
        yaml_items,
    ] {
        assert_eq!(objects(&file), expected, "{file}");
    }
}

#[test]
fn encodings_and_line_ends_make_no_difference() {
    for text in [EVERYTHING.to_owned(), objects(EVERYTHING).join("\n")] {
        let expected = read(&text).objects;
        let crlf = text.replace('\n', "\r\n");
        let marked = format!("\u{feff}{crlf}");
        for text in [&crlf, &marked, &text.replace('\n', "\r")] {
            for bytes in [
                text.clone().into_bytes(),
                utf16(text, u16::to_le_bytes),
                utf16(text, u16::to_be_bytes),
            ] {
                assert_eq!(read(bytes).objects, expected);
            }
        }
    }
}

#[test]
fn joined_files_may_each_have_a_byte_order_mark() {
    assert_eq!(
        objects(format!("\u{feff}{WEB}---\n\u{feff}{WEB}\u{feff}---\n{WEB}")).len(),
        3
    );
    assert_eq!(
        objects(format!("\u{feff}{WEB_JSON}\n\u{feff}{WEB_JSON}")).len(),
        2
    );
}

#[test]
fn a_typed_list_gives_its_items_their_kind_wherever_it_says_it() {
    let pod = r#"{"metadata":{"name":"a"},"spec":{"containers":[{"name":"app"}]}}"#;
    let expected = objects(pod.replacen('{', r#"{"kind":"Pod","#, 1));
    for file in [
        format!(r#"{{"kind":"PodList","apiVersion":"v1","items":[{pod}]}}"#),
        format!(r#"{{"apiVersion":"v1","items":[{pod}],"kind":"PodList"}}"#),
        format!("kind: PodList\nitems:\n- {pod}"),
        format!("items:\n- {pod}\nkind: PodList"),
    ] {
        assert_eq!(objects(&file), expected, "{file}");
        let skipped = read(file.replace("PodList", "SandboxList")).outcome;
        assert_eq!(
            skipped,
            Ok(FileSummary {
                objects: 0,
                skipped: 1,
                providers: Vec::new()
            }),
            "{file}"
        );
    }
    let late =
        r#"{"items":[{"metadata":{"name":"a"},"spec":{"clusterIP":"None"}}],"kind":"ServiceList"}"#;
    assert_eq!(object(late)["spec"]["clusterIP"], "None");
}

#[test]
fn the_order_of_fields_makes_no_difference() {
    let late = r#"{"spec":{"ports":[{"port":80}]},"metadata":{"name":"web"},"kind":"Service","apiVersion":"v1"}"#;
    assert_eq!(object(late)["spec"]["ports"][0]["port"], 80);
    assert!(objects(late.replace(r#""v1""#, r#""serving.knative.dev/v1""#)).is_empty());
}

#[test]
fn other_kinds_and_other_documents_are_skipped_and_counted() {
    let file = [
        "apiVersion: serving.knative.dev/v1\nkind: Service\nmetadata: {name: a}\nspec: {ports: 7}",
        "apiVersion: projectcalico.org/v3\nkind: NetworkPolicy\nmetadata: {name: b}\nspec: {selector: all()}",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c, labels: {version: 1.0}}\nitems: [1]",
        "apiVersion: v2\nname: chart\nversion: 0.1.0",
        "replicaCount: 1\nkind: [odd]\nmetadata: 3",
        "apiVersion: example.com/v1\nkind: AllowList\nmetadata: {name: d}",
        WEB,
    ];
    let summary = read(file.join("\n---\n")).outcome.unwrap();
    assert_eq!((summary.objects, summary.skipped), (1, 6));
}

#[test]
fn an_object_that_would_vanish_is_refused() {
    for (file, advice) in [
        (
            "apiVersion: apps/v1\nkind: Service\nmetadata: {name: a}",
            "write apiVersion: v1",
        ),
        (
            "apiVersion: v1\nkind: Deployment\nmetadata: {name: a}",
            "write apiVersion: apps/v1",
        ),
    ] {
        let error = read(file).outcome.unwrap_err();
        assert!(error.message.contains(advice), "{error:?}");
    }
}

#[test]
fn empty_files_and_lists_hold_nothing() {
    for file in [
        "",
        "\n",
        "\u{feff}",
        "# only this",
        "---",
        "[]",
        r#"{"kind":"List","items":null}"#,
        "kind: List\nitems:",
    ] {
        assert_eq!(read(file).outcome, Ok(FileSummary::default()), "{file}");
    }
}

#[test]
fn objects_know_their_lines() {
    assert_eq!(lines(&format!("# one\n{WEB}---\n\n{WEB}")), [2, 8]);
    assert_eq!(
        lines(&format!(
            "\n{{\"items\": [\n{WEB_JSON},\n\n{WEB_JSON}]}}\n{WEB_JSON}"
        )),
        [3, 5, 6]
    );
    assert_eq!(
        lines(&format!(
            "kind: List\nitems:\n- {WEB_JSON}\n# two\n- {WEB_JSON}"
        )),
        [3, 5]
    );
}

#[test]
fn indented_and_flow_style_yaml_is_read() {
    assert_eq!(
        objects("  kind: Service\n  metadata: {name: web}"),
        objects(WEB)
    );
    assert_eq!(
        objects("{kind: Service, metadata: {name: web}}"),
        objects(WEB)
    );
    assert_eq!(
        objects("[{kind: Service, metadata: {name: web}}]"),
        objects(WEB)
    );
    assert_eq!(
        objects(format!("{WEB}data: |\n  ---\n  kind: Pod\n")),
        objects(WEB)
    );
}

#[test]
fn a_later_key_beats_a_merged_one_and_the_first_map_of_a_merge_beats_the_second() {
    let file = format!(
        "{WEB}  labels: &a {{app: a, tier: a}}\n  annotations: &b {{tier: b, zone: b}}\nspec:\n  selector: {{<<: [*a, *b], app: own}}"
    );
    assert_eq!(
        object(&file)["spec"]["selector"],
        json!({"app": "own", "tier": "a", "zone": "b"})
    );
}

#[test]
fn a_bad_field_is_named_with_its_object_and_line() {
    for value in ["1.0", "7", "true", "no", "0x1f", "1e3"] {
        let message = error(format!("{WEB}  labels:\n    version: {value}\n"));
        assert!(
            message.starts_with(
                "line 6: Service default/web: metadata.labels.version must be a string"
            ),
            "{message}"
        );
        assert!(message.ends_with("put the value in quotes"), "{message}");
    }
    for value in [
        "1.2.3",
        "'1.0'",
        "!!str 7",
        "7d9f8",
        "5e46789",
        "2024-01-01",
        "1:20",
    ] {
        assert!(object(&format!("{WEB}  labels: {{version: {value} }}"))["metadata"]["labels"]["version"].is_string());
    }
    let json = "{\"kind\": \"Service\",\n\"spec\": {\"ports\": [{},\n{\"port\": \"80\"}]},\n\"metadata\": {\"name\": \"web\"}}";
    let quoted = "line 3: Service default/web: spec.ports[1].port must be a whole number, not a string; remove the quotes";
    assert_eq!(error(json), quoted);
    assert!(
        error(format!("{WEB}spec: {{ports: [{{port: 70000}}]}}")).ends_with("port is out of range")
    );
    assert!(
        error(format!("{WEB}spec: {{ports: [{{protocol: tcp}}]}}"))
            .ends_with("must be TCP, UDP or SCTP")
    );
    assert_eq!(
        error("kind: Pod\nmetadata: {}"),
        "line 1: this Pod has no metadata.name; give it one"
    );
}

#[test]
fn errors_quote_no_values() {
    for spec in [
        "hunter2",
        "{containers: hunter2}",
        "{containers: [{env: [hunter2}]}",
        "{hostNetwork: hunter2}",
    ] {
        assert!(
            !error(format!("kind: Pod\nmetadata: {{name: a}}\nspec: {spec}")).contains("hunter2")
        );
    }
}

#[test]
fn what_is_saved_by_mistake_is_never_an_empty_cluster() {
    for (file, expected) in [
        (
            r#"{"kind":"Status","apiVersion":"v1","message":"pods is\u001b forbidden","code":403}"#,
            "pods is  forbidden",
        ),
        (
            "apiVersion: v1\nkind: Status\nmessage: Unauthorized",
            "Unauthorized",
        ),
        ("NAME   TYPE\nweb    ClusterIP\n", "this is a table"),
        (
            "NAMESPACE   NAME   PORT(S)\nshop   web   80:30080/TCP\nshop   db: <none>\n",
            "this is a table",
        ),
        ("No resources found in shop namespace.\n", "this is text"),
        ("<html><body>Sign in</body></html>", "this is text"),
        (
            "error: You must be logged in to the server (Unauthorized)\n",
            "an error from kubectl",
        ),
        (
            "Error from server (Forbidden): pods is forbidden: User \"bob\" cannot list\n",
            "an error from kubectl",
        ),
        (
            "Name:         web\nNamespace:    shop\nLabels:       <none>\n",
            "kubectl describe",
        ),
        (
            r#"{"kind":"Table","apiVersion":"meta.k8s.io/v1","rows":[]}"#,
            "a summary",
        ),
        (r#"{"at":0,"type":"ADDED","object":{}}"#, "headcount replay"),
        (r#"[{"metadata":{"name":"web"}}]"#, "web has no kind"),
        ("apiVersion: v1\nmetadata: {name: web}", "web has no kind"),
        (
            "apiVersion: v1\nkind: service\nmetadata: {name: web}",
            "write Service",
        ),
        (r#"{"kind":"List","items":{}}"#, "items must be an array"),
        ("kind: List\nitems: 3", "must be a list"),
        (
            "apiVersion: v1\nitems:\n- kind: Node\n  metadata: {name: a}",
            "cut short",
        ),
        (
            "kind: Pod\nmetadata:\n  name: {{ .Release.Name }}",
            "helm template",
        ),
        ("kind: Pod\nmetadata:\n\tname: a", "spaces, not tabs"),
        ("kind:\u{a0}Pod", "no-break space"),
        ("```yaml\nkind: Pod\n```", "Markdown fence"),
        ("k8s\0\n\x09", "not UTF-8"),
    ] {
        assert!(error(file).contains(expected), "{file}: {}", error(file));
    }
    assert!(error(b"\x1f\x8b\x08").contains("gzip"));
    assert!(error(b"kind: Pod\n# caf\xe9\n").starts_with("line 2: the text is not UTF-8"));
    assert!(error(b"\xff\xfea\0b").contains("UTF-16"));
}

#[test]
fn malformed_json_is_placed() {
    let file = format!("{{\"items\": [\n  {WEB_JSON},\n  {{\"kind\" \"Pod\"}}]}}");
    assert_eq!(
        error(file),
        "line 3, column 11: this is not valid JSON: expected `:`"
    );
    assert!(error(format!("[{WEB_JSON} {WEB_JSON}]")).ends_with("expected `,` or `]`"));
    assert!(error(format!("[{WEB_JSON},]")).contains("not valid JSON"));
    assert!(error(format!("{WEB_JSON}\n}}")).starts_with("line 2"));
}

#[test]
fn json_that_is_cut_anywhere_is_an_error() {
    let item = r#"{"kind":"Node","metadata":{"name":"é\u00e9"},"x":[-1.5e+3,true,null]}"#;
    for file in [
        format!(r#"{{"size":12,"items":[{item}, {item}],"kind":"List"}}"#),
        format!("[{item}]"),
        item.into(),
    ] {
        assert!(!objects(&file).is_empty());
        for end in 1..file.len() {
            assert!(
                error(&file.as_bytes()[..end]).contains("cut short"),
                "{end} bytes of {file}"
            );
        }
    }
}

#[test]
fn json_objects_arrive_before_the_file_ends() {
    let mut reader = FileReader::new();
    let mut seen = 0;
    let mut sink = |_: headcount_core::object::Object<'_>, _| {
        seen += 1;
        Ok(())
    };
    for chunk in format!("{{\"items\":[{WEB_JSON},{WEB_JSON}")
        .as_bytes()
        .chunks(5)
    {
        reader.feed(chunk, &mut sink).unwrap();
    }
    assert_eq!(seen, 2);
}

#[test]
fn a_refusal_by_the_sink_is_an_error_at_that_line_and_stays() {
    let mut reader = FileReader::new();
    let refused = reader
        .feed(format!("\n\n{WEB_JSON}").as_bytes(), &mut |_, _| {
            Err("no".into())
        })
        .unwrap_err();
    assert_eq!(refused.to_string(), "line 3: no");
    assert_eq!(reader.finish(&mut |_, _| Ok(())), Err(refused));
}

#[test]
fn input_past_a_limit_is_refused() {
    let refusal = |file: String| {
        read_in_chunks(file.as_bytes(), 64 << 10)
            .outcome
            .unwrap_err()
            .message
    };
    let bomb = (1..12).map(|level| {
        format!(
            "a{level}: &a{level} [{}]\n",
            format!("*a{},", level - 1).repeat(9)
        )
    });
    assert!(refusal(format!("a0: &a0 x\n{}", bomb.collect::<String>())).contains("aliases"));
    let chain = (1..200).map(|level| format!("a{level}: &a{level} [*a{}]\n", level - 1));
    assert!(refusal(format!("a0: &a0 x\n{}", chain.collect::<String>())).contains("nested"));
    let long = format!(
        "a: &a {}\nb: [{}]",
        "x".repeat(100_000),
        "*a,".repeat(10_000)
    );
    assert!(refusal(long).contains("aliases"));
    assert!(refusal("a: &a [*a]".into()).contains("own anchor"));
    assert!(refusal("- ".repeat(10_000)).contains("nested"));
    assert!(refusal(r#"{"items":["#.repeat(10_000)).contains("deep"));
    assert!(refusal("[".repeat(100_000) + "{}").contains("deep"));
    assert!(
        refusal(format!(r#"{{"a":"{}"}}"#, "x".repeat(33 << 20))).contains("larger than 32 MiB")
    );
}
