//! A program that uses all of the release's Rust API. An error here is a break of it: see
//! docs/compatibility.md.

#![allow(warnings, clippy::all, reason = "it is generated, and never runs")]

include!("../compat/released/rust.txt");

fn main() {}
