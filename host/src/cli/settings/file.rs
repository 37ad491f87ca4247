//! The file of `--config`: a YAML map from the names of flags to values, which are taken as they
//! are written.

use std::fmt;
use std::path::Path;

use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_saphyr::Spanned;

use super::setting::Setting;
use crate::cli::spelling::nearest;
use crate::cli::yaml_file;

pub(super) fn read(path: &Path, keys: &[&str]) -> Result<Vec<Setting>, String> {
    let in_file = |problem| format!("{}: {problem}", path.display());
    let text = yaml_file::load(path).map_err(in_file)?;
    let Pairs(pairs) = yaml_file::parse(&text).map_err(in_file)?;
    let mut settings = Vec::new();
    for (key, value) in pairs {
        let location = format!("{}:{}", path.display(), key.referenced.line());
        let key = key.value;
        if !keys.contains(&key.as_str()) {
            let key = match &value.value {
                Value::Map(Some(inner)) => format!("{key}.{inner}"),
                _ => key,
            };
            return Err(format!(
                "{location}: unknown key {key:?}; {}",
                advice(&key, keys)
            ));
        }
        let origin = format!("{location}: {key}");
        let values = match value.value {
            Value::Texts(texts) if texts.is_empty() && key == "namespace" => {
                return Err(format!(
                    "{origin}: the list is empty; name some, or write `all-namespaces: true`"
                ));
            }
            Value::Texts(texts) => texts,
            Value::Typed => {
                let span = value.defined.span();
                vec![
                    text.chars()
                        .skip(span.offset() as usize)
                        .take(span.len() as usize)
                        .collect(),
                ]
            }
            // Skipped, it would leave the default: every namespace, say, where a list was meant to
            // follow.
            Value::Null => {
                return Err(format!(
                    "{origin}: the value is missing; give one, or remove the key"
                ));
            }
            Value::Map(_) => {
                return Err(format!(
                    "{origin}: keys are not nested; write a value or a list"
                ));
            }
        };
        settings.push(Setting {
            flag: key,
            values: values.into_iter().map(Into::into).collect(),
            origin,
        });
    }
    Ok(settings)
}

fn advice(typed: &str, keys: &[&str]) -> String {
    let singular = typed.strip_suffix("ies").map(|stem| format!("{stem}y"));
    let mut likely = Vec::from_iter(nearest(
        singular.as_deref().unwrap_or(typed),
        keys.iter().copied(),
    ));
    if likely.is_empty() && typed.len() >= 3 {
        likely.extend(
            keys.iter()
                .filter(|key| key.contains(typed) || typed.starts_with(*key)),
        );
        likely.sort_unstable();
        likely.dedup();
    }
    if likely.is_empty() {
        return "the keys are the flags of `headcount run --help`, without their dashes".into();
    }
    format!("did you mean `{}`?", likely.join("` or `"))
}

/// The top map, in the file's order.
#[derive(Default)]
struct Pairs(Vec<(Spanned<String>, Spanned<Value>)>);

impl<'de> Deserialize<'de> for Pairs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Pairs::default())
    }
}

impl<'de> Visitor<'de> for Pairs {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("YAML keys and values, such as `owner: prod-eu`")
    }

    // The default would quote the text, which is the whole of a TOML or `.env` file.
    fn visit_str<E: Error>(self, _: &str) -> Result<Self, E> {
        Err(E::invalid_type(serde::de::Unexpected::Other("text"), &self))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(pair) = map.next_entry()? {
            self.0.push(pair);
        }
        Ok(self)
    }
}

enum Value {
    Texts(Vec<String>),
    /// What YAML takes for a number or a boolean. Its spelling counts: the owner `1.10` is not
    /// `1.1`, nor `no` `false`.
    Typed,
    Null,
    /// With its first key.
    Map(Option<String>),
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Value::Null)
    }
}

impl<'de> Visitor<'de> for Value {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value or a list of values")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(Value::Typed)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(Value::Typed)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(Value::Typed)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(Value::Typed)
    }

    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        Ok(Value::Texts(vec![text.to_owned()]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self, A::Error> {
        let mut texts = Vec::new();
        while let Some(text) = list.next_element()? {
            texts.push(text);
        }
        Ok(Value::Texts(texts))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self, A::Error> {
        let mut first = None;
        // The parser needs the map read to its end.
        while let Some((key, IgnoredAny)) = map.next_entry::<String, _>()? {
            first.get_or_insert(key);
        }
        Ok(Value::Map(first))
    }
}
