//! Tells from its words alone whether a file that cannot be parsed matters.

use headcount_core::Kind;

use super::with_line_feeds;
use super::yaml::kubectl_prose;
use crate::Utf8Stream;

/// Whether a file that [`FileReader`](super::FileReader) refused may hold a kind that Headcount
/// reads, or was saved in the place of such objects. In doubt it may.
pub fn may_hold_objects(bytes: &[u8]) -> bool {
    let mut encoding = Utf8Stream::new();
    let Ok(text) = encoding.feed(bytes).map(|text| text.into_owned()) else {
        return true;
    };
    let Ok(rest) = encoding.finish() else {
        return true;
    };
    let text = [text, rest].concat();
    let text = with_line_feeds(&text, &mut false);
    let text = String::from_utf8_lossy(&text).replace('\u{feff}', "");
    kubectl_prose(&text).is_some() || text.split("\n---").any(may_be_object)
}

fn may_be_object(document: &str) -> bool {
    let lines = || {
        document
            .lines()
            .filter(|line| !line.trim_start().starts_with('#'))
    };
    let own: Vec<_> = lines()
        .filter_map(|line| line.strip_prefix("kind:"))
        .map(word)
        .collect();
    let is_wrapper = |kind: &&str| matches!(*kind, "List" | "Template");
    // Any other `kind` in a block of YAML is a reference, as an autoscaler's to its Deployment.
    if !own.is_empty() && !own.iter().any(is_wrapper) {
        // A chart's values may have a `kind` too.
        let is_object = document.contains("apiVersion") || document.contains("metadata");
        return is_object && own.into_iter().any(may_be_ours);
    }
    let mut kinds = lines()
        .flat_map(kinds_in)
        .filter(|kind| !is_wrapper(kind))
        .peekable();
    match kinds.peek() {
        Some(_) => kinds.any(may_be_ours),
        // Its kind may have been cut off or forgotten.
        None => {
            ["apiVersion", "containers", "clusterIP", "addresses"]
                .iter()
                .any(|key| document.contains(key))
                && document.contains("metadata")
        }
    }
}

/// The value of each key `kind` in a line, with or without quotes.
fn kinds_in(line: &str) -> impl Iterator<Item = &str> {
    line.split("kind").skip(1).filter_map(|rest| {
        let rest = rest.trim_start_matches(['"', '\'']).trim_start();
        rest.strip_prefix(':').map(word)
    })
}

fn word(value: &str) -> &str {
    let value = value.trim_start().trim_start_matches(['"', '\'']);
    value
        .split(|c: char| !c.is_ascii_alphanumeric())
        .next()
        .unwrap_or_default()
}

/// A kind that starts with no word is yet to be filled in. A broken route is only named, since no
/// count rests on it.
fn may_be_ours(word: &str) -> bool {
    let name = word.strip_suffix("List").unwrap_or(word);
    matches!(word, "" | "Status" | "Table")
        || Kind::ALL
            .iter()
            .any(|kind| !kind.is_related() && kind.name().eq_ignore_ascii_case(name))
}
