//! One module per command, and `list`, which two of them share.

pub mod check;
pub mod completions;
pub mod demo;
pub mod fleet;
pub mod graph;
pub mod impact;
pub mod ip;
mod list;
pub mod pod;
pub mod pods;
pub mod purge;
pub mod replay;
pub mod run;
pub mod service;
pub mod services;
pub mod status;
pub mod steer;
pub mod wait;
pub mod why;
