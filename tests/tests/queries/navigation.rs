//! The commands and routes that lead from Services to pods and addresses and back, and that say why
//! a backend is missing.

mod against_kubernetes;
mod ci;
mod fetching;
mod fixes;
mod habits;
mod impact;
mod manifests;
mod output;
mod terminal;
mod traffic;
mod waiting;
mod watching;
mod webhooks;

use serde_json::Value;

/// One string field of each item in a list.
#[track_caller]
fn each(items: &Value, field: &str) -> Vec<String> {
    let items = items
        .as_array()
        .unwrap_or_else(|| panic!("not a list: {items}"));
    items
        .iter()
        .map(|item| {
            item.pointer(field)
                .and_then(Value::as_str)
                .expect(field)
                .to_owned()
        })
        .collect()
}
