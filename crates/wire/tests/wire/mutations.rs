//! Seeded damage to good input: nothing panics, and the chunking still makes no difference.

use headcount_core::Kind;
use headcount_wire::{read_object, read_record, read_status_write, to_json};

use crate::pretend::*;
use crate::reading::{EVERYTHING, objects, read_in_chunks};

/// `MUTATIONS=100000 cargo test` searches further.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("MUTATIONS").map_or(600, |count| count.parse().unwrap())
}

fn damage(random: &mut fastrand::Rng, good: &[u8]) -> Vec<u8> {
    const PIECES: [&str; 18] = [
        "{",
        "}",
        "[",
        "]",
        ",",
        ":",
        "\"",
        "\\",
        "\n",
        "\n---\n",
        "null",
        "-",
        "&a ",
        "*a",
        "<<: ",
        "\"items\":",
        "é",
        "\t",
    ];
    let mut bytes = good.to_vec();
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=bytes.len());
        let end = (start + random.usize(..12)).min(bytes.len());
        match random.u8(..4) {
            0 => {
                bytes.drain(start..end);
            }
            1 => {
                bytes.splice(start..start, PIECES[random.usize(..PIECES.len())].bytes());
            }
            2 => {
                bytes.splice(start..start, bytes[start..end].to_vec());
            }
            _ => bytes[start..end]
                .iter_mut()
                .take(1)
                .for_each(|byte| *byte = random.u8(..)),
        }
    }
    bytes
}

#[test]
fn damaged_files_read_the_same_in_any_chunks_and_their_objects_read_back() {
    let lines = objects(EVERYTHING);
    let files = [
        EVERYTHING.to_owned(),
        lines.join("\n"),
        format!(r#"{{"items":[{}],"kind":"List"}}"#, lines.join(",\n")),
    ];
    for seed in seeds() {
        let mut random = fastrand::Rng::with_seed(seed);
        let file = damage(&mut random, files[seed as usize % files.len()].as_bytes());
        let whole = read_in_chunks(&file, usize::MAX);
        let chunked = read_in_chunks(&file, random.usize(1..300));
        assert_eq!(
            (&whole.outcome, &whole.objects),
            (&chunked.outcome, &chunked.objects),
            "seed {seed}"
        );
        for (json, _) in whole.objects {
            assert_eq!(
                to_json(&read_object(json.as_bytes()).unwrap().unwrap()),
                json,
                "seed {seed}"
            );
        }
        let line = damage(
            &mut random,
            format!(r#"{{"at":1,"type":"ADDED","object":{}}}"#, lines[2]).as_bytes(),
        );
        drop((
            read_record(&line),
            read_status_write(&line),
            read_object(&line),
        ));
    }
}

#[test]
fn damaged_responses_give_the_same_events_in_any_chunks() {
    let item = [protobuf_item("a", 11), field(2, field(2, field(1, "app")))].concat();
    let bodies = [
        (
            JSON,
            json_list("Pod", 10, &["a", "b"]).into(),
            json_event("ADDED", &json_item("a", 11)).repeat(2).into(),
        ),
        (
            PROTOBUF,
            protobuf_list(10, &[item.clone(), item.clone()]),
            protobuf_event("ADDED", &item).repeat(2),
        ),
    ];
    for seed in seeds() {
        let mut random = fastrand::Rng::with_seed(seed);
        let (format, list, events): &(_, Vec<u8>, Vec<u8>) = &bodies[seed as usize % 2];
        let list = damage(&mut random, list);
        let events = damage(&mut random, events);
        let run = |chunk_size| {
            let mut listing = Pretend {
                chunk_size,
                ..Pretend::new(watch_of(Kind::Pod), 1)
            };
            listing.exchange(200, format, &list);
            let mut watching = Pretend {
                chunk_size,
                ..Pretend::watching()
            };
            watching.answer(200, format, &events);
            (listing.events(), watching.events(), watching.request())
        };
        assert_eq!(run(usize::MAX), run(random.usize(1..40)), "seed {seed}");
    }
}
