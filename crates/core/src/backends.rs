//! Who backs a Service: counting, the choice of address, and the slices that the controller would
//! make.

mod alternatives;
mod count;
pub(crate) mod predict;
mod prediction;
pub(crate) mod roster;
mod size;
mod stand_ins;
pub(crate) mod what_if;

pub(crate) use count::{Backend, Backends, Cohorts, Counts, Listing};
pub(crate) use prediction::Prediction;
pub use prediction::{Staged, TooManyReplicas};
pub use roster::Host;
pub use size::TooLargeToPredict;
