//! What the core has to tell an operator. It has no log of its own.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

/// How much a notice matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// All is well.
    Info,
    /// Someone should look.
    Warning,
}

/// A line for the log. It can quote the cluster, so show it as text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Notice {
    /// How much it matters.
    pub level: Level,
    /// What happened, and what to do.
    pub message: String,
}

/// The notices that nobody has taken yet. Only the newest are kept, for a caller who never asks.
#[derive(Debug, Default)]
pub(crate) struct Notices(VecDeque<Notice>);

impl Notices {
    const KEPT: usize = 1024;

    pub fn push(&mut self, level: Level, message: String) {
        if self.0.len() == Self::KEPT {
            self.0.pop_front();
        }
        self.0.push_back(Notice { level, message });
    }

    pub fn take(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.0).into()
    }
}
