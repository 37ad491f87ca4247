//! Answers clients over HTTP and DNS. It reaches the core only through a handle, and knows nothing
//! of flags.

mod agent;
mod connections;
pub mod credentials;
pub mod daemon;
pub mod dns;
pub mod http;
pub mod server;
pub mod steer;
