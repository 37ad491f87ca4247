//! A file reads the same in chunks of any size, its objects survive a recording, and every question
//! has an answer.
#![no_main]

use headcount_core::object::Object;
use headcount_fuzz::{ask_everything, loaded};
use headcount_wire::{FileReader, read_object, to_json};

/// The file's objects and the sum of their `replicas`, unless it is refused.
fn read(bytes: &[u8], chunk_size: usize) -> Option<(Vec<String>, u64)> {
    let mut reader = FileReader::new();
    let mut objects = Vec::new();
    let mut replicas = 0;
    let sink = &mut |object: Object<'_>, _| {
        let json = to_json(&object);
        assert_eq!(
            read_object(json.as_bytes())
                .unwrap()
                .as_ref()
                .map(to_json)
                .as_ref(),
            Some(&json)
        );
        if let headcount_core::object::Body::Workload(_, workload) = &object.body {
            replicas += u64::from(workload.replicas);
        }
        objects.push(json);
        Ok(())
    };
    for chunk in bytes.chunks(chunk_size) {
        reader.feed(chunk, sink).ok()?;
    }
    reader.finish(sink).ok()?;
    Some((objects, replicas))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let whole = read(bytes, usize::MAX);
    assert_eq!(whole, read(bytes, 1 + bytes.len() % 61));
    // Predicting thousands of pods would only slow the search down.
    if let Some((objects, ..100)) = whole
        && let Some(mut session) = loaded(&objects.join("\n"))
    {
        ask_everything(&mut session);
    }
});
