//! The string form of a label selector, and what makes a label's key and value valid.
//!
//! It is read by hand because it must accept exactly what apimachinery's parser does, `<`, `>` and
//! empty values included, and say where a fault is. kube-core's `Selector` would also bring all of
//! k8s-openapi into the core.

use super::{Requirement, SelectorError, Test, value_set};
use crate::model::Str;

const BLANKS: [char; 4] = [' ', '\t', '\r', '\n'];
/// Longer symbols come first.
const SYMBOLS: [&str; 9] = ["==", "!=", "=", "!", "(", ")", ",", "<", ">"];
const NAME_RULE: &str =
    "up to 63 letters, digits, '-', '_' or '.', with a letter or digit first and last";

fn is_name(text: &str) -> bool {
    let edge = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(edge)
        && text.ends_with(edge)
        && text.chars().all(|c| edge(c) || "-_.".contains(c))
}

fn is_subdomain(text: &str) -> bool {
    let edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_label = |part: &str| {
        part.starts_with(edge) && part.ends_with(edge) && part.chars().all(|c| edge(c) || c == '-')
    };
    text.len() <= 253 && text.split('.').all(is_label)
}

pub(crate) fn check_key(key: &str) -> Result<(), String> {
    match key.split_once('/') {
        Some((prefix, _)) if !is_subdomain(prefix) => Err(format!(
            "{key:?} is not a label key: the part before '/' must be a DNS name in lower case"
        )),
        Some((_, name)) if is_name(name) => Ok(()),
        None if is_name(key) => Ok(()),
        _ => Err(format!(
            "{key:?} is not a label key: after an optional prefix and '/', use {NAME_RULE}"
        )),
    }
}

pub(crate) fn check_value(value: &str) -> Result<(), String> {
    if value.is_empty() || is_name(value) {
        Ok(())
    } else {
        Err(format!("{value:?} is not a label value: use {NAME_RULE}"))
    }
}

pub(super) fn parse(text: &str) -> Result<Vec<Requirement>, SelectorError> {
    let mut parser = Parser { text, offset: 0 };
    parser.advance(0);
    let mut requirements = Vec::new();
    while !parser.token().is_empty() {
        if !requirements.is_empty() {
            parser.expect(",", "',' or the end")?;
        }
        requirements.push(parser.requirement()?);
    }
    Ok(requirements)
}

struct Parser<'a> {
    text: &'a str,
    /// Where the next token starts.
    offset: usize,
}

impl<'a> Parser<'a> {
    /// The next symbol or word, or nothing at the end.
    fn token(&self) -> &'a str {
        let rest = &self.text[self.offset..];
        if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol)) {
            return symbol;
        }
        let ends_word = |c| BLANKS.contains(&c) || "=!(),<>".contains(c);
        let end = rest.find(ends_word).unwrap_or(rest.len());
        &rest[..end]
    }

    /// Skips `length` bytes, and the blanks after them.
    fn advance(&mut self, length: usize) {
        let rest = self.text[self.offset + length..].trim_start_matches(BLANKS);
        self.offset = self.text.len() - rest.len();
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.token() == token;
        if found {
            self.advance(token.len());
        }
        found
    }

    fn unexpected(&self, wanted: &str) -> SelectorError {
        let found = if self.token().is_empty() {
            "the end".to_owned()
        } else {
            format!("{:?}", self.token())
        };
        SelectorError::at(
            self.text,
            self.offset,
            format!("expected {wanted}, found {found}"),
        )
    }

    fn expect(&mut self, token: &str, wanted: &str) -> Result<(), SelectorError> {
        if self.eat(token) {
            Ok(())
        } else {
            Err(self.unexpected(wanted))
        }
    }

    /// Takes a word that passes `check`. Where no word stands, that is the empty one.
    fn word(&mut self, check: fn(&str) -> Result<(), String>) -> Result<Str, SelectorError> {
        let token = self.token();
        let word = if SYMBOLS.contains(&token) { "" } else { token };
        check(word).map_err(|message| SelectorError::at(self.text, self.offset, message))?;
        self.advance(word.len());
        Ok(word.into())
    }

    fn requirement(&mut self) -> Result<Requirement, SelectorError> {
        let negated = self.eat("!");
        if self.token().is_empty() || SYMBOLS.contains(&self.token()) {
            return Err(self.unexpected("a label key"));
        }
        let key = self.word(check_key)?;
        let test = if negated {
            Test::Absent
        } else if matches!(self.token(), "" | ",") {
            Test::Exists
        } else if self.eat("=") || self.eat("==") {
            Test::In([self.word(check_value)?].into())
        } else if self.eat("!=") {
            Test::NotIn([self.word(check_value)?].into())
        } else if self.eat("in") {
            Test::In(self.values()?)
        } else if self.eat("notin") {
            Test::NotIn(self.values()?)
        } else if self.eat(">") {
            Test::Above(self.bound()?)
        } else if self.eat("<") {
            Test::Below(self.bound()?)
        } else {
            return Err(self.unexpected("one of =, ==, !=, in, notin, < and >"));
        };
        Ok(Requirement { key, test })
    }

    fn values(&mut self) -> Result<Box<[Str]>, SelectorError> {
        self.expect("(", "'('")?;
        let mut values = vec![self.word(check_value)?];
        while self.eat(",") {
            values.push(self.word(check_value)?);
        }
        self.expect(")", "',' or ')'")?;
        Ok(value_set(values))
    }

    fn bound(&mut self) -> Result<i64, SelectorError> {
        let token = self.token();
        match token.parse() {
            // Kubernetes also checks a bound as a label value, which rules out a sign.
            Ok(bound) if is_name(token) => {
                self.advance(token.len());
                Ok(bound)
            }
            _ => Err(self.unexpected("a whole number with no sign that fits 63 bits")),
        }
    }
}
