//! Checks on names and metadata that several registries share. An error is the reason for rejecting
//! one Service.

use headcount_core::Name;

use crate::mirror::Record;

/// Whether `text` is a lower-case DNS label, as the names of Services and namespaces in a cluster
/// are.
pub(crate) fn is_label(text: &str) -> bool {
    (1..=63).contains(&text.len())
        && text
            .bytes()
            .all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        && !(text.starts_with('-') || text.ends_with('-'))
}

/// Refuses the odd names that only a file can hold, before they become part of a URL or an ID.
pub(crate) fn check_labels(registry: &str, service: &Name) -> Result<(), String> {
    for name in [&service.namespace, &service.name] {
        if !is_label(name) {
            return Err(format!(
                "{registry} cannot hold the name {name:?}; use up to 63 lower-case letters, digits and `-`"
            ));
        }
    }
    Ok(())
}

/// What a registry takes as the metadata of one record.
pub(crate) struct MetadataLimits {
    pub registry: &'static str,
    pub pairs: usize,
    pub key: Rule,
    pub value: Rule,
}

/// A test on text, and the same in words.
pub(crate) struct Rule(pub fn(&str) -> bool, pub &'static str);

impl MetadataLimits {
    pub fn check(&self, record: &Record) -> Result<(), String> {
        let MetadataLimits {
            registry,
            pairs,
            key: Rule(is_key, keys),
            value: Rule(is_value, values),
        } = self;
        if record.metadata.len() > *pairs {
            return Err(format!(
                "{registry} holds at most {pairs} pairs of metadata; publish fewer annotations"
            ));
        }
        for (key, value) in record.metadata.iter() {
            if !is_key(key) {
                return Err(format!(
                    "{registry} cannot hold the key {key:?}; use {keys}"
                ));
            }
            if !is_value(value) {
                return Err(format!(
                    "{registry} cannot hold the value of {key:?}; use {values}"
                ));
            }
        }
        Ok(())
    }
}
