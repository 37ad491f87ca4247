//! Runs `headcount.wasm` under wasmtime, with the same typed requests as a native
//! [`headcount_api::Session`].
//!
//! The module imports nothing, so it can reach no file, socket or clock. Each [`Instance`] has a
//! memory limit and a deadline per call. One that breaks them, or traps, has
//! [stopped](Error::Stopped): make another from the same [`Module`], and give it the objects again.
//!
//! ```no_run
//! use headcount_embed::{Limits, Module, ops};
//!
//! let module = Module::new(&std::fs::read("headcount.wasm")?)?;
//! let mut instance = module.instantiate(Limits::default())?;
//! instance.call(ops::Load { text: std::fs::read_to_string("cluster.json")?, name: None })?;
//! for service in &instance.call(ops::Services::default())?.items {
//!     println!("{}: {}", service.name, service.ready);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cache;
mod error;
mod instance;
mod limits;
mod module;

pub use error::{Error, LoadError, Stop};
pub use headcount_api::ops;
pub use headcount_core::Time;
pub use instance::Instance;
pub use limits::Limits;
pub use module::Module;
