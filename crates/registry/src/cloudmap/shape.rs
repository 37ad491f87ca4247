//! Records as Cloud Map's tags and instance attributes, and the limits on them.

use std::collections::HashMap;
use std::net::SocketAddr;

use aws_sdk_servicediscovery::types::Tag;
use headcount_core::Name;

use crate::limits::{MetadataLimits, Rule, check_labels};
use crate::mirror::{Metadata, Record, Wanted};

const IPV4: &str = "AWS_INSTANCE_IPV4";
const IPV6: &str = "AWS_INSTANCE_IPV6";
const PORT: &str = "AWS_INSTANCE_PORT";
const MAX_INSTANCES: usize = 1000;
const MAX_INSTANCE_ID: usize = 64;

const TAGS: MetadataLimits = MetadataLimits {
    registry: "Cloud Map",
    pairs: 50,
    key: Rule(
        |key| !key.is_empty() && is_tag_text(key, 128) && !is_reserved(key),
        "up to 128 letters, digits, spaces and `+-=._:/@`, not starting with `aws:`",
    ),
    value: Rule(
        |value| is_tag_text(value, 256),
        "up to 256 letters, digits, spaces and `+-=._:/@`",
    ),
};

const ATTRIBUTES: MetadataLimits = MetadataLimits {
    registry: "Cloud Map",
    pairs: 30,
    key: Rule(
        |key| key.len() <= 255 && key.bytes().all(|b| b.is_ascii_graphic()),
        "up to 255 characters of ASCII",
    ),
    value: Rule(
        |value| value.is_ascii() && value.trim() == value,
        "ASCII with no space at either end",
    ),
};

fn is_tag_text(text: &str, max: usize) -> bool {
    text.chars().count() <= max
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || " +-=._:/@".contains(c))
}

fn is_reserved(key: &str) -> bool {
    key.get(..4)
        .is_some_and(|start| start.eq_ignore_ascii_case("aws:"))
}

pub(super) fn check(service: &Name, wanted: &Wanted) -> Result<(), String> {
    check_labels("Cloud Map", service)?;
    if let Some(record) = &wanted.service {
        TAGS.check(record)?;
    }
    // An instance has the same metadata as the namespace.
    if let Some(record) = &wanted.namespace {
        ATTRIBUTES.check(record)?;
    }
    // Every endpoint's ID is as long as the first.
    if let Some((id, _)) = wanted.endpoints.first() {
        let id = id.name(&service.name);
        if id.len() > MAX_INSTANCE_ID {
            return Err(format!(
                "the instance ID {id} is longer than Cloud Map's {MAX_INSTANCE_ID}; shorten the name"
            ));
        }
    }
    if wanted.endpoints.len() > MAX_INSTANCES {
        return Err(format!(
            "it has {} endpoints and a Cloud Map service holds {MAX_INSTANCES}; register fewer with --addresses",
            wanted.endpoints.len()
        ));
    }
    Ok(())
}

pub(super) fn tags(record: &Record) -> Vec<Tag> {
    // Building fails only without a key or a value.
    let tag = |(key, value): (&_, &_)| {
        Tag::builder()
            .key(format!("{key}"))
            .value(format!("{value}"))
            .build()
            .ok()
    };
    record.metadata.iter().filter_map(tag).collect()
}

/// AWS's own tags can be neither set nor removed, so they are no difference.
pub(super) fn from_tags(tags: &[Tag]) -> Record {
    let ours = tags.iter().filter(|tag| !is_reserved(tag.key()));
    Record::new(
        ours.map(|tag| (tag.key().into(), tag.value().into()))
            .collect(),
        None,
    )
}

pub(super) fn attributes(record: &Record) -> HashMap<String, String> {
    let mut attributes: HashMap<_, _> = record
        .metadata
        .iter()
        .map(|(k, v)| (k.to_string(), v.to_string()))
        .collect();
    if let Some(socket) = record.socket {
        let family = if socket.is_ipv4() { IPV4 } else { IPV6 };
        attributes.insert(family.into(), socket.ip().to_string());
        attributes.insert(PORT.into(), socket.port().to_string());
    }
    attributes
}

pub(super) fn from_attributes(attributes: Option<HashMap<String, String>>) -> Record {
    let mut metadata: Metadata = attributes
        .into_iter()
        .flatten()
        .map(|(k, v)| (k.into(), v.into()))
        .collect();
    let ip = metadata
        .remove(IPV4)
        .or_else(|| metadata.remove(IPV6))
        .and_then(|ip| ip.parse().ok());
    let port = metadata.remove(PORT).and_then(|port| port.parse().ok());
    let socket = ip.zip(port).map(|(ip, port)| SocketAddr::new(ip, port));
    Record::new(metadata, socket)
}
