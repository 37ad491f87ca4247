//! What the command line and the Helm plugin share: the flags and names that they read, and the
//! text that they print. It does no IO of its own.
//!
//! This crate serves those two programs, and may change in any release. To print findings, use
//! [`headcount_api::report`].

pub mod check;
pub mod json;
pub mod notes;
pub mod rows;
pub mod services;
pub mod several;
pub mod subject;
pub mod table;
pub mod why;
