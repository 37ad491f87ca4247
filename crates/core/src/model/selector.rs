//! Label selectors, exactly as Kubernetes has them.

mod digest;
mod grammar;

use std::fmt;
use std::str::FromStr;

use digest::Digest;
pub(crate) use grammar::{check_key, check_value};

use super::object::LabelSelector;
use super::{Arrange, Labels, Str, distinct};

/// The longest selector that is read, in bytes.
const MAX_LENGTH: usize = 64 * 1024;
/// Up to so many requirements are tested one by one.
const FEW_REQUIREMENTS: usize = 16;

/// A selector that Kubernetes would refuse.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SelectorError {
    /// What is wrong.
    pub message: String,
    /// How many characters come before the fault.
    pub position: usize,
}

impl SelectorError {
    pub(crate) fn at(text: &str, offset: usize, message: impl Into<String>) -> Self {
        SelectorError {
            message: message.into(),
            position: text[..offset].chars().count(),
        }
    }

    pub(crate) fn check_length(text: &str) -> Result<(), Self> {
        if text.len() > MAX_LENGTH {
            return Err(Self::at(
                text,
                0,
                format!("a selector may be {MAX_LENGTH} bytes long at most"),
            ));
        }
        Ok(())
    }

    /// The message, then the part of `text` around the fault with a caret under it.
    pub fn with_caret(&self, text: &str) -> String {
        const CONTEXT: usize = 60;
        let skipped = self.position.saturating_sub(CONTEXT);
        let shown = text
            .chars()
            .skip(skipped)
            .take(2 * CONTEXT)
            .map(|c| if c.is_control() { ' ' } else { c });
        format!(
            "{}\n  {}\n  {}^",
            self.message,
            shown.collect::<String>(),
            " ".repeat(self.position - skipped)
        )
    }
}

/// What a requirement asks of one label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Test {
    /// The values are sorted, with none twice.
    In(Box<[Str]>),
    NotIn(Box<[Str]>),
    Exists,
    Absent,
    Above(i64),
    Below(i64),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Requirement {
    pub key: Str,
    pub test: Test,
}

impl Requirement {
    pub fn holds(&self, value: Option<&str>) -> bool {
        let listed = |values: &[Str]| {
            value.is_some_and(|v| values.binary_search_by(|x| x.as_str().cmp(v)).is_ok())
        };
        let number = || value.and_then(|value| value.parse::<i64>().ok());
        match &self.test {
            Test::In(values) => listed(values),
            Test::NotIn(values) => !listed(values),
            Test::Exists => value.is_some(),
            Test::Absent => value.is_none(),
            Test::Above(bound) => number().is_some_and(|number| number > *bound),
            Test::Below(bound) => number().is_some_and(|number| number < *bound),
        }
    }

    /// Whether only label sets that have the key can pass.
    pub fn needs_key(&self) -> bool {
        !matches!(self.test, Test::NotIn(_) | Test::Absent)
    }
}

fn value_set(values: Vec<Str>) -> Box<[Str]> {
    distinct(values).into()
}

/// A label selector. The default matches everything; where Kubernetes has a nil selector, we have
/// `None`.
///
/// ```
/// use headcount_core::{Labels, Selector};
///
/// let selector: Selector = "app=web,tier notin (cache)".parse()?;
/// assert!(selector.matches(&Labels::from_iter([("app", "web")])));
/// # Ok::<(), headcount_core::SelectorError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selector {
    requirements: Box<[Requirement]>,
    digest: Option<Box<Digest>>,
}

impl Selector {
    fn new(mut requirements: Vec<Requirement>) -> Self {
        requirements.arrange_by(|a, b| a.key.cmp(&b.key));
        let is_long = requirements.len() > FEW_REQUIREMENTS;
        Selector {
            digest: is_long.then(|| Digest::new(&requirements).into()),
            requirements: requirements.into(),
        }
    }

    /// The selector that asks for every one of these labels.
    pub fn from_labels(labels: &Labels) -> Self {
        let pairs = labels.iter().cloned();
        Selector::new(
            pairs
                .map(|(key, value)| Requirement {
                    key,
                    test: Test::In([value].into()),
                })
                .collect(),
        )
    }

    /// The labels that it asks for, if it asks for nothing but one value for each of some keys.
    pub fn to_labels(&self) -> Option<Labels> {
        let pair = |Requirement { key, test }: &Requirement| match test {
            Test::In(values) if values.len() == 1 => Some((key.clone(), values[0].clone())),
            _ => None,
        };
        let labels: Labels = self.requirements.iter().map(pair).collect::<Option<_>>()?;
        // `a=1,a=2` asks for two values of one key, and no set of labels says that.
        self.matches(&labels).then_some(labels)
    }

    /// Reads the `matchLabels` and `matchExpressions` form.
    ///
    /// # Errors
    /// When a key, a value or an operator is invalid, or an operator has the wrong number of
    /// values.
    pub fn from_object(object: &LabelSelector<'_>) -> Result<Self, SelectorError> {
        let refuse = |message: String| SelectorError {
            message,
            position: 0,
        };
        let labels = object
            .labels
            .iter()
            .map(|(key, value)| (key, "In", std::slice::from_ref(value)));
        let expressions = object
            .expressions
            .iter()
            .map(|e| (&e.key, e.operator.as_str(), &e.values[..]));
        let mut requirements = Vec::new();
        for (key, operator, values) in labels.chain(expressions) {
            check_key(key).map_err(refuse)?;
            for value in values {
                check_value(value).map_err(refuse)?;
            }
            let set = || value_set(values.iter().map(|value| value.to_str()).collect());
            let test = match (operator, values.is_empty()) {
                ("In", false) => Test::In(set()),
                ("NotIn", false) => Test::NotIn(set()),
                ("Exists", true) => Test::Exists,
                ("DoesNotExist", true) => Test::Absent,
                ("In" | "NotIn", true) => {
                    return Err(refuse(format!("{operator} needs a value for {key:?}")));
                }
                ("Exists" | "DoesNotExist", false) => {
                    return Err(refuse(format!("{operator} takes no values for {key:?}")));
                }
                _ => {
                    return Err(refuse(format!(
                        "{operator:?} is not one of In, NotIn, Exists and DoesNotExist"
                    )));
                }
            };
            requirements.push(Requirement {
                key: key.to_str(),
                test,
            });
        }
        Ok(Selector::new(requirements))
    }

    /// Whether these labels meet every requirement.
    pub fn matches(&self, labels: &Labels) -> bool {
        if let Some(digest) = &self.digest {
            return digest.matches(labels);
        }
        self.requirements
            .iter()
            .all(|requirement| requirement.holds(labels.get(&requirement.key)))
    }

    /// Whether there is no requirement, so that everything matches.
    pub fn is_empty(&self) -> bool {
        self.requirements.is_empty()
    }

    pub(crate) fn requirements(&self) -> &[Requirement] {
        &self.requirements
    }
}

impl FromStr for Selector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        SelectorError::check_length(text)?;
        grammar::parse(text).map(Selector::new)
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Requirement { key, test }) in self.requirements.iter().enumerate() {
            if index > 0 {
                f.write_str(",")?;
            }
            match test {
                Test::In(values) if values.len() == 1 => write!(f, "{key}={}", values[0]),
                Test::NotIn(values) if values.len() == 1 => write!(f, "{key}!={}", values[0]),
                Test::In(values) => write!(f, "{key} in ({})", values.join(",")),
                Test::NotIn(values) => write!(f, "{key} notin ({})", values.join(",")),
                Test::Exists => write!(f, "{key}"),
                Test::Absent => write!(f, "!{key}"),
                Test::Above(bound) => write!(f, "{key}>{bound}"),
                Test::Below(bound) => write!(f, "{key}<{bound}"),
            }?;
        }
        Ok(())
    }
}
