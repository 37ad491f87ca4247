//! Label selectors alone. These requests use nothing of the session.

use headcount_core::object::{Expression, LabelSelector};
use headcount_core::{Labels, Selector, Str, Text};
use serde::{Deserialize, Serialize};

use crate::error::selector;
use crate::{Error, ErrorCode, Op, Session};

/// A label selector in either of Kubernetes' forms. An empty one matches everything.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(untagged, deny_unknown_fields, rename_all_fields = "camelCase")]
#[serde(
    expecting = "a selector is a string, or an object with only matchLabels and matchExpressions"
)]
pub enum SelectorForm {
    /// As kubectl's `-l` takes it.
    Text(String),
    /// As a Deployment has it.
    Object {
        /// Labels that must all be there.
        #[cfg_attr(feature = "typescript", ts(optional = nullable))]
        match_labels: Option<Labels>,
        /// Further requirements.
        #[cfg_attr(feature = "typescript", ts(optional = nullable))]
        match_expressions: Option<Vec<MatchExpression>>,
    },
}

/// An entry of `matchExpressions`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(deny_unknown_fields)]
pub struct MatchExpression {
    /// The label's key.
    pub key: Str,
    /// `In`, `NotIn`, `Exists` or `DoesNotExist`.
    pub operator: Str,
    /// The values for `In` and `NotIn`.
    pub values: Option<Vec<Str>>,
}

impl SelectorForm {
    fn parse(self) -> Result<Selector, Error> {
        let (labels, expressions) = match self {
            SelectorForm::Text(text) => return selector("label selector", Some(&text)),
            SelectorForm::Object {
                match_labels,
                match_expressions,
            } => (match_labels, match_expressions),
        };
        let expression = |given: MatchExpression| Expression {
            key: given.key.into(),
            operator: given.operator.into(),
            values: given.values.into_iter().flatten().map(Text::from).collect(),
        };
        let object = LabelSelector {
            labels: labels
                .unwrap_or_default()
                .iter()
                .cloned()
                .map(|(key, value)| (key.into(), value.into()))
                .collect(),
            expressions: expressions.into_iter().flatten().map(expression).collect(),
        };
        Selector::from_object(&object).map_err(|error| {
            Error::new(
                ErrorCode::BadSelector,
                format!("invalid label selector: {error}"),
            )
        })
    }
}

/// Checks a selector, and answers its canonical string. The nil selector has none.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(deny_unknown_fields)]
pub struct ParseSelector {
    /// The selector, or nil.
    pub selector: Option<SelectorForm>,
}

impl Op for ParseSelector {
    type Answer = Option<String>;

    fn run(self, _: &mut Session) -> Result<Self::Answer, Error> {
        match self.selector {
            Some(form) => Ok(Some(form.parse()?.to_string())),
            None => Ok(None),
        }
    }
}

/// Asks whether labels meet a selector.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(deny_unknown_fields)]
pub struct Matches {
    /// The selector. Nil matches nothing.
    pub selector: Option<SelectorForm>,
    /// The labels, if there are any.
    pub labels: Option<Labels>,
}

impl Op for Matches {
    type Answer = bool;

    fn run(self, _: &mut Session) -> Result<bool, Error> {
        let selector = self.selector.map(SelectorForm::parse).transpose()?;
        Ok(selector.is_some_and(|selector| selector.matches(&self.labels.unwrap_or_default())))
    }
}
