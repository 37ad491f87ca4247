//! The API server's error body.

use crate::source::{Value, excerpt, fields};

/// A `Status`.
#[derive(Default)]
pub(crate) struct Status {
    pub code: u16,
    pub message: String,
    pub retry_after_seconds: u32,
    /// The server has not reached the version that was asked for.
    pub version_too_large: bool,
}

impl Status {
    /// Reads what it can.
    pub fn read(&mut self, value: Value<'_, '_>) {
        fields!(value {
            "message" / 3 => self.message = excerpt(&value.text()),
            "details" / 5 => fields!(value {
                "causes" / 4 => value.items(&mut |value| {
                    fields!(value {
                        "reason" / 1 => self.version_too_large |= value.text() == "ResourceVersionTooLarge",
                    });
                }),
                "retryAfterSeconds" / 5 => self.retry_after_seconds = value.number().unwrap_or(0),
            }),
            "code" / 6 => self.code = value.number().unwrap_or(0),
        });
        self.version_too_large |= self.message.contains("Too large resource version");
    }
}
