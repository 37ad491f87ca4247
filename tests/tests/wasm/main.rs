//! What runs from `target/dist`: the WebAssembly modules in each of their hosts, and the page.

mod cache;
mod conformance;
mod helm;
mod host;
mod npm_package;
mod page;
mod plugin;
