//! Many clusters' counts, added up: each Service's total, and each cluster's share of its traffic.
//!
//! Every cluster's daemon keeps [records](Record) and a [heartbeat](Heartbeat) in one store. A
//! [`Fleet`] is told what the store holds, and never sends all traffic nowhere because that store or
//! a daemon failed.

mod answer;
mod facts;
mod merge;
mod record;
mod steering;
mod weights;
mod zone;

pub use answer::{FleetCluster, FleetOwner, FleetService, FleetSummary, OwnerState, Unreadable};
pub use merge::Fleet;
pub use record::{FleetPort, Heartbeat, Key, Record, VERSION};
pub use steering::{Locality, WeightedEndpoint};
pub use weights::{fit, stretch};
pub use zone::WeightedResolution;

pub use crate::model::{WEIGHT_ANNOTATION, parse_weight};
