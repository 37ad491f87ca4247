//! The YAML values of CN-WAN v0.7.0's namespaces, services and endpoints.
//!
//! saphyr parses them. [`yaml`] writes them, and says why no library does.

use std::net::SocketAddr;

use saphyr_parser::{Event, Parser};

use super::yaml;
use crate::mirror::{Location, Metadata, Record};

/// The bytes that the operator would write.
pub(super) fn encode(location: &Location, record: &Record) -> String {
    let mut out = String::with_capacity(160);
    match location {
        Location::Namespace(namespace) => yaml::pair(&mut out, 0, "name", namespace),
        Location::Service(service) => {
            yaml::pair(&mut out, 0, "name", &service.name);
            yaml::pair(&mut out, 0, "namespaceName", &service.namespace);
        }
        Location::Endpoint(service, id) => {
            yaml::pair(&mut out, 0, "name", &id.name(&service.name));
            yaml::pair(&mut out, 0, "serviceName", &service.name);
            yaml::pair(&mut out, 0, "namespaceName", &service.namespace);
        }
    }
    out.push_str("metadata:\n");
    let mut pairs: Vec<_> = record.metadata.iter().collect();
    pairs.sort_by_cached_key(|(key, _)| yaml::key_order(key));
    for (key, value) in pairs {
        yaml::pair(&mut out, 1, key, value);
    }
    if let Some(socket) = record.socket {
        yaml::pair(&mut out, 0, "address", &socket.ip().to_string());
        out.push_str(&format!("port: {}\n", socket.port()));
    }
    out
}

/// Reads values in the order of their keys.
#[derive(Default)]
pub(super) struct Reader {
    last_endpoint: Record,
}

impl Reader {
    /// The record in a value, and whether the value differs from how we would write that record.
    pub fn read(&mut self, location: &Location, value: &[u8]) -> (Record, bool) {
        let regular = |record: &Record| encode(location, record).as_bytes() == value;
        // Most values are endpoints like the one before. Writing that guess out costs less than
        // parsing.
        let guess = final_socket(value).map(|socket| Record {
            socket: Some(socket),
            ..self.last_endpoint.clone()
        });
        if let Some(record) = guess.filter(regular) {
            return (record, false);
        }
        let record = decode(value).unwrap_or_default();
        if record.socket.is_some() {
            self.last_endpoint = record.clone();
        }
        let irregular = !regular(&record);
        (record, irregular)
    }
}

fn final_socket(value: &[u8]) -> Option<SocketAddr> {
    let mut lines = std::str::from_utf8(value).ok()?.lines().rev();
    let port = lines.next()?.strip_prefix("port: ")?.parse().ok()?;
    let ip = lines.next()?.strip_prefix("address: ")?.parse().ok()?;
    Some(SocketAddr::new(ip, port))
}

/// A YAML collection whose end has not come yet.
enum Open {
    /// With the key whose value comes next, or `None` if a key does.
    Mapping(Option<String>),
    Sequence,
}

/// The metadata and address in a value, or `None` unless it is one YAML mapping with no key twice
/// in its metadata.
fn decode(value: &[u8]) -> Option<Record> {
    let mut metadata = Metadata::new();
    let mut address = None;
    let mut port = None;
    let mut open = Vec::new();
    let mut documents = 0;
    for event in Parser::new_from_str(std::str::from_utf8(value).ok()?) {
        // Each event that gets past this completes a key or a value. Only a scalar has text.
        let text = match event.ok()?.0 {
            Event::MappingStart(..) => {
                open.push(Open::Mapping(None));
                continue;
            }
            Event::SequenceStart(..) => {
                open.push(Open::Sequence);
                continue;
            }
            Event::DocumentStart(_) => {
                documents += 1;
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => {
                open.pop();
                None
            }
            Event::Alias(_) => None,
            Event::Scalar(text, ..) => Some(text),
            _ => continue,
        };
        if let Some(text) = &text {
            match &open[..] {
                [Open::Mapping(Some(key))] if key == "address" => address = text.parse().ok(),
                [Open::Mapping(Some(key))] if key == "port" => port = text.parse().ok(),
                [Open::Mapping(Some(parent)), Open::Mapping(Some(key))] if parent == "metadata" => {
                    let earlier = metadata.insert(key.as_str().into(), text.as_ref().into());
                    if earlier.is_some() {
                        // With a key twice, the owner is in doubt, so the record counts as foreign.
                        return None;
                    }
                }
                _ => {}
            }
        }
        // In a mapping, keys and values alternate.
        if let Some(Open::Mapping(key)) = open.last_mut() {
            *key = match key {
                Some(_) => None,
                None => Some(text.unwrap_or_default().into_owned()),
            };
        }
    }
    if documents != 1 {
        return None;
    }
    let socket = address
        .zip(port)
        .map(|(ip, port)| SocketAddr::new(ip, port));
    Some(Record::new(metadata, socket))
}

#[cfg(test)]
mod tests {
    use headcount_core::Name;

    use super::*;

    fn owner(value: &str) -> Option<String> {
        decode(value.as_bytes())?.get("owner").map(str::to_owned)
    }

    #[test]
    fn the_owner_is_found_in_any_spelling_and_nowhere_else() {
        for value in [
            "metadata:\n  owner: a",
            r#"{"x": [1, {}], "metadata": {"y": [], "owner": "a"}}"#,
        ] {
            assert_eq!(owner(value).as_deref(), Some("a"), "{value}");
        }
        for value in [
            "",
            "owner: a",
            "metadata: [owner, a]",
            "- metadata:\n    owner: a",
            "x:\n  metadata:\n    owner: a",
            "metadata:\n  x:\n    owner: a",
            "metadata:\n  owner: b\n  owner: a",
            "metadata:\n  owner: a\n---\nx: y",
            "metadata:\n  owner: a\n}{",
        ] {
            assert_eq!(owner(value), None, "{value}");
        }
    }

    #[test]
    fn any_text_reads_back_as_written() {
        let pieces = [
            "", "a", "1", " ", "\n", "\t", "\r", "\0", ":", "#", "-", "'", "\"", "\\", "é",
            "\u{2028}", "😀",
        ];
        let location = Location::Service(Name::new("shop", "web"));
        let triples = pieces.iter().flat_map(|a| {
            pieces
                .iter()
                .flat_map(move |b| pieces.map(|c| format!("{a}{b}{c}")))
        });
        for text in triples.chain([
            "k".repeat(2000),
            "x\nowner: b".into(),
            "---".into(),
            "\u{feff}\u{85}".into(),
        ]) {
            let metadata = [
                (text.as_str().into(), text.as_str().into()),
                ("owner".into(), "a".into()),
            ];
            let record = Record::new(metadata.into(), Some("[fd00::]:80".parse().unwrap()));
            assert_eq!(
                decode(encode(&location, &record).as_bytes()),
                Some(record),
                "{text:?}"
            );
        }
    }
}
