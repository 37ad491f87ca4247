//! Runs the core: the task that owns it, and the IO that it asks for.
//!
//! Bytes come from [`cluster`] or [`files`]. [`driver`] feeds them to the [`session`], and hands
//! the writes that come out to [`jobs`]. Everyone else asks through a [`handle`]. Nothing here
//! knows of flags or of listeners.

mod calls;
pub mod clock;
pub mod cluster;
pub mod driver;
pub mod environment;
pub mod executor;
pub mod failure;
pub mod feed;
pub mod fence;
pub mod files;
pub mod fleet;
pub mod handle;
pub mod heartbeat;
pub mod jobs;
pub mod lease;
pub mod log;
pub mod pages;
pub mod recording;
pub mod session;
mod snapshot;
pub mod spool;
pub mod terminal;
