//! What a list says about itself.

use headcount_core::{Kind, Str};

use crate::source::{Value, fields};

/// A list's fields, other than its items.
#[derive(Default)]
pub(crate) struct ListHead {
    pub api_version: Str,
    pub kind_name: Str,
    pub version: Str,
    /// The `continue` token, which is empty on the last page.
    pub next_page: Str,
}

impl ListHead {
    /// Reads one field of the list, by its JSON name.
    pub fn field(&mut self, name: &str, value: Value<'_, '_>) {
        match name {
            "apiVersion" => self.api_version = value.text_if_any().to_str(),
            "kind" => self.kind_name = value.text_if_any().to_str(),
            "metadata" => {
                fields!(value {
                    "resourceVersion" / 2 => self.version = value.text().to_str(),
                    "continue" / 3 => self.next_page = value.text().to_str(),
                });
            }
            _ => {}
        }
    }

    /// Reads the `TypeMeta` of a protobuf envelope.
    pub fn type_meta(&mut self, value: Value<'_, '_>) {
        fields!(value {
            "apiVersion" / 1 => self.field("apiVersion", value),
            "kind" / 2 => self.field("kind", value),
        });
    }

    /// Whether the list leaves it to its items to say what they are.
    pub fn is_untyped(&self) -> bool {
        self.kind_name.is_empty() || self.kind_name == "List"
    }

    /// The kind of the items, if this is a typed list of a kind that Headcount reads.
    pub fn item_kind(&self) -> Option<Kind> {
        Kind::from_name(self.kind_name.strip_suffix("List")?)
            .filter(|kind| super::is_in_group(*kind, &self.api_version))
    }
}
