//! Findings that the caller does not want to hear of.

use std::fmt;
use std::str::FromStr;

use headcount_core::Name;
use headcount_core::answer::{Code, Finding};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Error, ErrorCode};

/// Silences a code everywhere, as `CODE`, or for one Service or other object, as `NAMESPACE/NAME:CODE`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(
    feature = "schema",
    derive(schemars::JsonSchema),
    schemars(inline, with = "String")
)]
pub struct Ignore {
    service: Option<Name>,
    code: Code,
}

impl Ignore {
    pub(super) fn silences(&self, finding: &Finding) -> bool {
        let is_about = |name: &Name| {
            (name.namespace == finding.namespace && name.name == finding.service)
                || finding
                    .object
                    .as_ref()
                    .is_some_and(|it| it.full_name() == *name)
        };
        self.code == finding.code && self.service.as_ref().is_none_or(is_about)
    }

    pub(super) fn service(&self) -> Option<&Name> {
        self.service.as_ref()
    }
}

impl From<Code> for Ignore {
    fn from(code: Code) -> Self {
        Ignore {
            service: None,
            code,
        }
    }
}

impl FromStr for Ignore {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (service, code) = match text.rsplit_once(':') {
            Some((service, code)) => (Some(service), code),
            None if text.contains('/') => (Some(text), ""),
            None => (None, text),
        };
        Ok(Ignore {
            service: service.map(read_service).transpose()?,
            code: read_code(code)?,
        })
    }
}

fn refusal(message: impl ToString) -> Error {
    Error::new(ErrorCode::BadRequest, message)
}

fn read_service(text: &str) -> Result<Name, Error> {
    let is_part = |part: &str| !part.is_empty() && !part.contains(['/', ':', '*', ' ']);
    match text.split_once('/') {
        Some((namespace, name)) if is_part(namespace) && is_part(name) => {
            Ok(Name::new(namespace, name))
        }
        _ => Err(refusal(format!(
            "{text:?} is not the full name of one Service; write CODE or NAMESPACE/NAME:CODE"
        ))),
    }
}

fn read_code(text: &str) -> Result<Code, Error> {
    let mut codes = Code::ALL.iter().copied();
    if let Some(code) = codes.clone().find(|code| code.name() == text) {
        return Ok(code);
    }
    if text.is_empty() {
        return Err(refusal(
            "the code is missing; write CODE or NAMESPACE/NAME:CODE",
        ));
    }
    let typed = text.to_ascii_lowercase().replace('_', "-");
    let typos = |code: &Code| strsim::osa_distance(&typed, code.name());
    let nearest = codes.clone().min_by_key(typos);
    let meant = nearest
        .filter(|code| typos(code) <= typed.len() / 4)
        .or_else(|| codes.find(|code| typed.len() > 5 && code.name().contains(&typed)));
    let hint = match meant {
        Some(code) => format!("did you mean {}?", code.name()),
        None => {
            let names = Vec::from_iter(Code::ALL.iter().map(|code| code.name()));
            format!("the codes are {}", names.join(", "))
        }
    };
    Err(refusal(format!("there is no code {text:?}; {hint}")))
}

impl fmt::Display for Ignore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(service) = &self.service {
            write!(f, "{service}:")?;
        }
        f.write_str(self.code.name())
    }
}

impl Serialize for Ignore {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Ignore {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        text.parse().map_err(de::Error::custom)
    }
}

/// Reads a list, or as in a URL one string with commas.
pub(super) fn words<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a list of strings, or one string with commas")]
    enum Names {
        Joined(String),
        Listed(Vec<String>),
    }
    let names = match Names::deserialize(deserializer)? {
        Names::Joined(names) => names,
        Names::Listed(names) => names.join(","),
    };
    Ok(names.split_terminator(',').map(str::to_owned).collect())
}

/// The same, where each is an [`Ignore`].
pub(super) fn list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Ignore>, D::Error> {
    words(deserializer)?
        .iter()
        .map(|name| name.parse().map_err(de::Error::custom))
        .collect()
}

/// The same, where only codes can be held.
pub(super) fn codes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Code>, D::Error> {
    let code = |ignore: Ignore| match ignore.service {
        None => Ok(ignore.code),
        Some(_) => Err(de::Error::custom(format!(
            "check takes only codes; to ignore {ignore}, send the same fields as audit"
        ))),
    };
    list(deserializer)?.into_iter().map(code).collect()
}
