//! What the real kubectl reads, Headcount reads too, and as the same object.

use std::collections::BTreeMap;
use std::net::TcpListener;

use headcount_core::object::Object;
use headcount_tests::{Folder, Output, tool};
use headcount_wire::{FileError, FileReader, to_json};
use serde_json::{Value, json};

/// Ways to write what follows `spec:` in a Service. Every one is YAML to kubectl.
const SPECS: &[&str] = &[
    "  selector:\n    app: web\n  ports:\n  - name: http\n    port: 80 # plain\n",
    "  externalIPs: [\n    10.0.0.1,\n  ]\n  selector: {\n    app: web\n  }\n",
    "  externalIPs: [\n10.0.0.1,\n10.0.0.2\n]\n  selector: {\napp: web,\n}\n",
    "  selector:\n    app: \"one\n    two\n    \"\n    tier: 'a\nb'\n",
    "  selector:\n    app:\tweb\t# tabs\n    tier: \"a\n\tb\"\n  ports: [\t{port:\t80},\n\t{port: 81}]\n",
    "  selector: {app: one, app: two}\n  ports: [{port: 1}]\n  ports: [{port: 2}]\nkind: Service\n",
    "  a: &a {app: a, tier: a}\n  b: &b {tier: b, zone: b}\n  selector:\n    app: own\n    <<: [*a, *b]\n    zone: own\n",
    "  a: &a {app: a}\n  b: &a {app: b, tier: b}\n  selector:\n    <<: *a\n    <<: {tier: c}\n",
    "  ports:\n  - {port: 80.0}\n  - {port: 0x50}\n  - {port: 0120}\n  - {port: 8_0}\n  - {port: !!int \"80\"}\n  - {port: 8e1}\n",
    "  selector:\n    on: a\n    0x10: b\n    c: !!str 7\n    d: !custom 7\n    e: 2024-01-01\n    f: 1:20\n    ? g\n    : h\n",
    "  selector:\n    a: |\n      one\n      \ttwo\n\n    b: >-\n      one\n      two\n    c: |2\n       one\n    d: |+\n      end",
    "  selector: {a: b:c, \"d\":e, f: http://g, h: \"\\x41\\u00e9\\\n  i\", j: 'k''l'}\n",
    "  selector:\n    app: \"web\"#comment\n    tier: one\n      two\n  ports:\n    -\n      port: 80\n...\n",
    "  selector: {app: web}\n---#comment\n---\n",
];

/// Whole files, in which `NAME` is the Service's name.
const FILES: &[&str] = &[
    "{\"apiVersion\": \"v1\", \"kind\": \"Service\", # comment\n\"metadata\": {name: 'NAME'},\n}\n",
    "---\n{\n\t\"apiVersion\": \"v1\",\n\t\"kind\": \"Service\",\n\t\"metadata\": {\"name\": \"NAME\",}\n}\n",
    "  apiVersion: v1\n  kind: Service\n  metadata:\n    name: NAME\nspec: ignored\n",
    "apiVersion: v1\nkind: Pod\nmetadata: {name: lost}\napiVersion: v1\nkind: Service\nmetadata: {name: NAME}\n",
    "--- # first\napiVersion: v1\nkind: List\nitems:\n- apiVersion: v1\n  kind: Service\n  metadata: {name: NAME}\n",
];

/// What a slip of the hand adds.
const SLIPS: &[&str] = &[
    " ", "  ", "\t", "\n", "\n\n", "\n  ", "\n\t", " # c", "#", "\"", "'", ",", ":", "-", "- ",
    "[", "]", "{", "}", "|", ">", "?", "&x ", "!", "%", "\\", "é",
];

fn seeds() -> Vec<String> {
    let head = "apiVersion: v1\nkind: Service\nmetadata:\n  name: NAME\nspec:\n";
    let services = SPECS.iter().map(|spec| format!("{head}{spec}"));
    services
        .chain(FILES.iter().map(|file| file.to_string()))
        .collect()
}

/// Adds or drops something, most often at the edge of a line.
fn slip(text: &mut String, random: &mut fastrand::Rng) {
    let edges = text.match_indices('\n').flat_map(|(at, _)| [at, at + 1]);
    let places: Vec<_> = if random.bool() {
        edges.collect()
    } else {
        text.char_indices().map(|(at, _)| at).collect()
    };
    let at = random.choice(places).unwrap_or(0);
    if random.u8(..4) == 0 && at < text.len() {
        text.remove(at);
    } else {
        text.insert_str(at, random.choice(SLIPS).unwrap());
    }
}

fn read(text: &str) -> Result<Vec<String>, FileError> {
    let mut objects = Vec::new();
    let mut sink = |object: Object<'_>, _| {
        objects.push(to_json(&object));
        Ok(())
    };
    let mut reader = FileReader::new();
    reader.feed(text.as_bytes(), &mut sink)?;
    reader.finish(&mut sink)?;
    Ok(objects)
}

/// The Service that kubectl makes of each file that it takes without complaint, by the file's place.
fn by_kubectl(files: &[String]) -> BTreeMap<usize, Value> {
    let folder = Folder::default();
    for (index, text) in files.iter().enumerate() {
        folder.write(&format!("files/s{index}s.yaml"), text);
    }
    // `--local` asks no server. Without a kubeconfig, the default would be somebody's port 8080.
    let nobody = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("http://{}", nobody.local_addr().unwrap());
    let kubeconfig = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "none",
        "clusters": [{"name": "none", "cluster": {"server": server}}],
        "contexts": [{"name": "none", "context": {"cluster": "none"}}],
    });
    let output = Output::of(
        tool("kubectl")
            .env("HOME", folder.path("home"))
            .env(
                "KUBECONFIG",
                folder.write("kubeconfig", kubeconfig.to_string()),
            )
            .args([
                "label",
                "--local",
                "-o",
                "json",
                "absent-",
                "-f",
                &folder.path("files"),
            ]),
    );
    let objects = serde_json::Deserializer::from_str(&output.stdout).into_iter::<Value>();
    let mut taken = BTreeMap::new();
    for object in objects.map(Result::unwrap) {
        let name = object["metadata"]["name"].as_str().unwrap_or_default();
        if let Ok(index) = name.trim_matches('s').parse::<usize>()
            && name == format!("s{index}s")
            && !output.stderr.contains(&format!("{name}.yaml"))
        {
            taken.insert(index, object);
        }
    }
    taken
}

/// How Headcount's reading of the files that kubectl takes compares with kubectl's.
#[derive(Default)]
struct Comparison {
    same: usize,
    refused: Vec<String>,
    misread: Vec<String>,
}

fn compare(files: &[String]) -> Comparison {
    let named = |(index, text): (usize, &String)| text.replace("NAME", &format!("s{index}s"));
    let files: Vec<_> = files.iter().enumerate().map(named).collect();
    let mut comparison = Comparison::default();
    for (index, object) in by_kubectl(&files) {
        // A field of the wrong type is for the API server to refuse, so kubectl lets it by.
        let Ok(expected) = read(&object.to_string()) else {
            continue;
        };
        let file = &files[index];
        match read(file) {
            Ok(found) if found == expected => comparison.same += 1,
            Ok(found) => comparison
                .misread
                .push(format!("{file:?}\n  is {found:?}\n  not {expected:?}")),
            Err(error) => comparison.refused.push(format!("{file:?}\n  is {error:?}")),
        }
    }
    comparison
}

#[test]
fn every_way_of_writing_that_kubectl_takes_gives_its_object() {
    let seeds = seeds();
    let Comparison {
        same,
        refused,
        misread,
    } = compare(&seeds);
    assert_eq!(
        same,
        seeds.len(),
        "{}",
        [refused, misread].concat().join("\n")
    );
}

#[test]
fn of_the_slips_that_kubectl_lets_by_none_is_misread_and_hardly_any_refused() {
    let seeds = seeds();
    let mut random = fastrand::Rng::with_seed(13);
    let mut files: Vec<_> = seeds.iter().cycle().take(6000).cloned().collect();
    for text in &mut files {
        for _ in 0..random.u8(1..3) {
            slip(text, &mut random);
        }
    }
    let Comparison {
        same,
        refused,
        misread,
    } = compare(&files);
    println!(
        "{same} the same, and {} refused:\n{}",
        refused.len(),
        refused.join("\n")
    );
    assert!(misread.is_empty(), "{}", misread.join("\n"));
    // What is left are strays that kubectl happens to survive, such as a bracket within a tag.
    assert!(same > 1500 && refused.len() * 100 < same);
}
