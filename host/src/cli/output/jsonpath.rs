//! kubectl's JSONPath templates. A library evaluates the paths, once they are spelled as RFC 9535
//! wants.

use std::io::{self, Write};
use std::iter::Peekable;
use std::str::{Chars, FromStr};

use headcount_api::report::printable;
use headcount_console::json::Escaping;
use jsonpath_rust::parser::model::JpQuery;
use jsonpath_rust::parser::parse_json_path;
use jsonpath_rust::query::js_path_process;
use serde_json::Value;

/// How deep brackets and ranges may nest. Both are read by recursion.
const DEEPEST: usize = 8;

/// The fields of a Kubernetes object that our JSON has at its top, by their parent.
const LIFTED: [(&str, &str); 3] = [
    ("metadata", "name namespace labels"),
    ("spec", "type ports selector clusterIPs externalName"),
    ("status", "phase"),
];
/// Those that it has under another name.
const RENAMED: [(&str, &str); 3] = [
    (r#"["spec"]["nodeName"]"#, r#"["node"]"#),
    (r#"["spec"]["clusterIP"]"#, r#"["clusterIPs"][0]"#),
    (r#"["status"]["podIP"]"#, r#"["ips"][0]"#),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    query: JpQuery,
    /// Whether it starts at the top, even within a range.
    is_absolute: bool,
}

/// As a column or `--sort-by` takes it: the braces and the first dot may be left out.
impl FromStr for Path {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let braced = text.strip_prefix('{').and_then(|it| it.strip_suffix('}'));
        match braced.unwrap_or(text).trim() {
            "" => Err("write a path such as .name".into()),
            path if path.starts_with(char::is_alphabetic) => Path::new(&format!(".{path}")),
            path => Path::new(path),
        }
    }
}

impl Path {
    fn new(text: &str) -> Result<Self, String> {
        let refusal = || format!("{text:?} is not a path; write one such as .items[*].name");
        let steps = text.strip_prefix(['$', '@']).unwrap_or(text);
        let mut standard = standard(steps).ok_or_else(refusal)?;
        for (parent, fields) in LIFTED {
            for field in fields.split(' ').map(|it| format!("[{it:?}]")) {
                standard = standard.replace(&format!("[{parent:?}]{field}"), &field);
            }
        }
        for (theirs, ours) in RENAMED {
            standard = standard.replace(theirs, ours);
        }
        Ok(Path {
            query: parse_json_path(&standard).map_err(|_| refusal())?,
            is_absolute: text.starts_with('$'),
        })
    }

    pub fn find<'a>(&self, value: &'a Value) -> Vec<&'a Value> {
        let found = js_path_process(&self.query, value).unwrap_or_default();
        found.into_iter().map(|it| it.val).collect()
    }
}

/// kubectl takes any key after a dot, with `\.` for a dot in it, and `[]` for the first item.
fn standard(steps: &str) -> Option<String> {
    let mut text = String::from("$");
    let mut chars = steps.chars().peekable();
    let mut depth = 0_usize;
    while let Some(c) = chars.next() {
        match c {
            '\'' | '"' => text += &Value::from(quoted(c, &mut chars)?).to_string(),
            // A fraction, in a filter.
            '.' if text.ends_with(|it: char| it.is_ascii_digit()) => text.push(c),
            '.' => {
                if chars.next_if_eq(&'.').is_some() {
                    text += "..";
                }
                match key(&mut chars).as_str() {
                    "" => {}
                    "*" => text += "[*]",
                    key => text += &format!("[{}]", Value::from(key)),
                }
            }
            '[' if chars.next_if_eq(&']').is_some() => text += "[0]",
            '[' | '(' if depth == DEEPEST => return None,
            _ => {
                depth += usize::from(matches!(c, '[' | '('));
                depth = depth.checked_sub(matches!(c, ']' | ')').into())?;
                text.push(c);
            }
        }
    }
    Some(text)
}

fn key(chars: &mut Peekable<Chars<'_>>) -> String {
    let mut key = String::new();
    while let Some(c) = chars.next_if(|c| !c.is_whitespace() && !".,[]()=!<>&|{}".contains(*c)) {
        key.extend(if c == '\\' { chars.next() } else { Some(c) });
    }
    key
}

/// The text up to the closing quote, with its escapes read.
fn quoted(quote: char, chars: &mut impl Iterator<Item = char>) -> Option<String> {
    let mut text = String::new();
    loop {
        text.push(match chars.next()? {
            c if c == quote => return Some(text),
            '\\' => match chars.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                letter @ ('x' | 'u') => {
                    let digits = String::from_iter(chars.take(if letter == 'x' { 2 } else { 4 }));
                    char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?
                }
                c => c,
            },
            c => c,
        });
    }
}

/// Splits at the first `separator` that stands outside quotes and brackets.
pub fn split_outside(text: &str, separator: char) -> Option<(&str, &str)> {
    let mut chars = text.chars();
    let mut depth = 0;
    loop {
        match chars.next()? {
            c if c == separator && depth <= 0 => {
                let rest = chars.as_str();
                return Some((&text[..text.len() - rest.len() - c.len_utf8()], rest));
            }
            quote @ ('\'' | '"') => drop(quoted(quote, &mut chars)?),
            '[' => depth += 1,
            ']' => depth -= 1,
            _ => {}
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct Template(Vec<Piece>);

#[derive(Debug, PartialEq)]
enum Piece {
    Text(String),
    Values(Path),
    Range(Path, Template),
}

impl FromStr for Template {
    type Err = String;

    fn from_str(mut text: &str) -> Result<Self, String> {
        if !text.contains('{') {
            return Err(
                "write a template with paths in braces, such as jsonpath='{.items[*].name}'".into(),
            );
        }
        Template::read(&mut text, 0)
    }
}

impl Template {
    /// Reads up to the `{end}` of the range that it is in. As in kubectl, the last may be left out.
    fn read(rest: &mut &str, depth: usize) -> Result<Self, String> {
        let mut pieces = Vec::new();
        while let Some((text, opened)) = rest.split_once('{') {
            pieces.push(Piece::Text(text.to_owned()));
            let (action, after) =
                split_outside(opened, '}').ok_or("a brace, a bracket or a quote is not closed")?;
            *rest = after;
            let action = action.trim();
            pieces.push(match action.strip_prefix("range") {
                Some(_) if depth == DEEPEST => return Err("the ranges nest too deep".into()),
                Some(path) => {
                    Piece::Range(Path::new(path.trim())?, Template::read(rest, depth + 1)?)
                }
                None if action == "end" && depth == 0 => {
                    return Err("an {end} has no {range}".into());
                }
                None if action == "end" => return Ok(Template(pieces)),
                None => match literal(action) {
                    Some(text) => Piece::Text(text),
                    None => Piece::Values(Path::new(action)?),
                },
            });
        }
        pieces.push(Piece::Text(std::mem::take(rest).to_owned()));
        Ok(Template(pieces))
    }

    pub fn write(&self, out: &mut dyn Write, top: &Value, current: &Value) -> io::Result<()> {
        let find = |path: &Path| path.find(if path.is_absolute { top } else { current });
        for piece in &self.0 {
            match piece {
                Piece::Text(text) => out.write_all(text.as_bytes())?,
                Piece::Values(path) => {
                    let values = Vec::from_iter(find(path).into_iter().map(as_text));
                    out.write_all(values.join(" ").as_bytes())?;
                }
                Piece::Range(path, body) => {
                    for item in find(path) {
                        body.write(out, top, item)?;
                    }
                }
            }
        }
        Ok(())
    }
}

fn literal(action: &str) -> Option<String> {
    let mut chars = action.chars();
    let quote = chars.next().filter(|c| matches!(c, '\'' | '"'))?;
    quoted(quote, &mut chars).filter(|_| chars.as_str().is_empty())
}

/// A string without quotes, and anything else as JSON.
pub fn as_text(value: &Value) -> String {
    if let Some(text) = value.as_str() {
        return printable(text).into_owned();
    }
    let mut json = Vec::new();
    serde_json::to_writer(Escaping(&mut json), value).expect("memory takes any JSON");
    String::from_utf8_lossy(&json).into_owned()
}
