//! Writes a JSON object whose arrays arrive in parts.

use serde::{Deserialize, Serialize};

const ALWAYS_JSON: &str = "answers have only string keys";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Writer {
    #[serde(skip)]
    text: String,
    /// Whether the open array has an item.
    needs_comma: bool,
}

impl Writer {
    pub fn text(&mut self, text: &str) {
        self.text.push_str(text);
    }

    /// What has been written since the last time.
    pub fn take(&mut self) -> String {
        std::mem::take(&mut self.text)
    }

    pub fn items(&mut self, items: &[impl Serialize]) {
        for item in items {
            if std::mem::replace(&mut self.needs_comma, true) {
                self.text.push(',');
            }
            self.text(&serde_json::to_string(item).expect(ALWAYS_JSON));
        }
    }

    /// Writes `frame` from within one of its arrays to within another. `None` is its start or end.
    pub fn frame(&mut self, frame: &impl Serialize, from: Option<&str>, to: Option<&str>) {
        let json = serde_json::to_string(frame).expect(ALWAYS_JSON);
        let within = |field: &str| {
            let opening = format!(r#""{field}":["#);
            json.find(&opening).expect("the frame has the array") + opening.len()
        };
        self.text(&json[from.map_or(0, within)..to.map_or(json.len(), within)]);
        self.needs_comma = false;
    }
}
