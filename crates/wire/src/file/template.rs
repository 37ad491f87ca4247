//! The objects of an OpenShift Template, with its parameters filled in as `oc process` would.
//!
//! A parameter without a value stays as it is written, so it is equal to itself wherever it is used.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::FileError;
use crate::source::sort;
use crate::yaml::{Node, Shape};

/// The most text that a template's parameters may stand for in all.
const FILLED_LIMIT: usize = 32 << 20;
const PORTS: [&str; 3] = ["port", "targetPort", "containerPort"];

pub(super) fn is_template(api_version: &str, kind: &str) -> bool {
    kind == "Template" && (api_version == "v1" || api_version.starts_with("template.openshift.io/"))
}

/// One of a template's objects.
pub(super) struct Filled<'a> {
    pub node: Node<'a>,
    /// A parameter without a value that leaves a port or a Service's pods unknown.
    pub needs: Option<String>,
}

pub(super) fn objects<'a>(template: &Node<'a>) -> Result<Vec<Filled<'a>>, FileError> {
    let mut values = BTreeMap::new();
    for parameter in template.items_of("parameters") {
        values.insert(parameter.text_of("name"), parameter.text_of("value"));
    }
    let mut filler = Filler {
        values,
        filled: 0,
        open_labels: BTreeSet::new(),
        open_port: None,
    };
    let mut objects = Vec::new();
    for object in template.items_of("objects") {
        let node = filler.fill("", object);
        if filler.filled > FILLED_LIMIT {
            let message = format!(
                "this template's parameters stand for over {} MiB of text; shorten their values",
                FILLED_LIMIT >> 20
            );
            return Err(FileError::at(object.line, message));
        }
        let needs = filler.open_port.take();
        objects.push(Filled { node, needs });
    }
    for object in &mut objects {
        object.needs = object
            .needs
            .take()
            .or_else(|| filler.open_selector(&object.node));
    }
    Ok(objects)
}

struct Filler<'t> {
    /// The declared parameters. One without a value has the empty one.
    values: BTreeMap<&'t str, &'t str>,
    filled: usize,
    /// The labels that use a parameter without a value.
    open_labels: BTreeSet<(String, String)>,
    /// Such a parameter in a port of the current object.
    open_port: Option<String>,
}

impl Filler<'_> {
    fn fill<'a>(&mut self, key: &str, node: &Node<'a>) -> Node<'a> {
        let shape = match &node.shape {
            Shape::List(items) => Shape::List(Rc::new(
                items.iter().map(|item| self.fill("", item)).collect(),
            )),
            Shape::Map(fields) => {
                let mut filled = Vec::new();
                for (name, value) in fields.iter() {
                    let (name, value) = (self.replace(name), self.fill(name, value));
                    if key == "labels" && self.open_parameter(value.text()).is_some() {
                        self.open_labels
                            .insert((name.clone(), value.text().to_owned()));
                    }
                    filled.push((name.into(), value));
                }
                sort(&mut filled);
                Shape::Map(Rc::new(filled))
            }
            Shape::Plain(text) | Shape::Quoted(text) if text.contains("${") => {
                self.scalar(key, text)
            }
            scalar => scalar.clone(),
        };
        let line = node.line;
        Node { line, shape }
    }

    fn scalar(&mut self, key: &str, text: &str) -> Shape<'static> {
        // `${{NAME}}` asks for a number or a boolean.
        let typed = text
            .strip_prefix("${{")
            .and_then(|rest| rest.strip_suffix("}}"));
        let filled = match typed {
            Some(name) => self.replace(&format!("${{{name}}}")),
            None => self.replace(text),
        };
        let is_port = PORTS.contains(&key);
        let is_typed = typed.is_some() || is_port || key == "replicas";
        match self.open_parameter(&filled) {
            Some(name) if is_typed => {
                if is_port {
                    self.open_port = Some(name);
                }
                Shape::Plain("null".into())
            }
            None if is_typed => Shape::Plain(filled.into()),
            _ => Shape::Quoted(filled.into()),
        }
    }

    fn replace(&mut self, text: &str) -> String {
        let mut parts = text.split("${");
        let mut filled = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (name, rest) = part.split_once('}').unwrap_or_default();
            match self.values.get(name) {
                Some(value)
                    if !name.is_empty() && !value.is_empty() && self.filled <= FILLED_LIMIT =>
                {
                    self.filled += value.len();
                    filled.extend([value, rest]);
                }
                _ => filled.extend(["${", part]),
            }
        }
        filled
    }

    /// The first declared parameter that is still in a filled text.
    fn open_parameter(&self, text: &str) -> Option<String> {
        let mut names = text
            .split("${")
            .skip(1)
            .filter_map(|part| Some(part.split_once('}')?.0));
        names
            .find(|name| self.values.contains_key(name))
            .map(str::to_owned)
    }

    /// A parameter in a selector's label that no object has in the same spelling.
    fn open_selector(&self, object: &Node<'_>) -> Option<String> {
        let selector = object.get("spec")?.get("selector")?;
        selector.fields().iter().find_map(|(key, value)| {
            let label = (key.to_string(), value.text().to_owned());
            self.open_parameter(&label.1)
                .filter(|_| !self.open_labels.contains(&label))
        })
    }
}
