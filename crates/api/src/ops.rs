//! The requests, and the answers that are not the core's own.
//!
//! In JSON, fields are in camel case, an unknown field is refused, and a field that is optional
//! here may be left out.

mod coverage;
mod discovery;
mod driving;
mod explaining;
mod fleet;
mod folder;
mod ignore;
pub(crate) mod impact;
mod input;
mod overview;
#[cfg(feature = "daemon")]
mod part;
mod queries;
mod selectors;
mod settings;
mod trace;
pub(crate) mod waiting;
mod watching;
mod what_if;

pub use coverage::{Aspect, Coverage};
pub use discovery::{Resolve, TargetList, Targets, Touched};
pub use driving::{
    Ended, Follow, Http, Output, Poll, RegistryJob, Remarked, Replied, Responded, Standby, Status,
    Transport,
};
pub use explaining::{Audit, Check, Findings, Graph, Why};
pub use fleet::{Fleet, FleetEvent};
pub use folder::{FolderFile, LeftOut, NextFile, OpenFolder};
pub use ignore::Ignore;
pub use impact::Impact;
pub use input::{Apply, Discard, EventType, Finish, Format, Load, Loaded, Open, WriteStatus};
pub use overview::{Overview, ServiceMap, WhyPod};
#[cfg(feature = "daemon")]
pub use part::{Part, Piece, Progress, Question};
pub use queries::{Ip, List, Owners, Pod, Pods, Probe, Service, Services, Viewed};
pub use selectors::{MatchExpression, Matches, ParseSelector, SelectorForm};
pub use settings::Configure;
pub use trace::Trace;
pub(crate) use trace::read_target;
pub use waiting::{Unmet, Wait, Waited};
pub use watching::{Update, WatchPods, WatchServices};
pub use what_if::{SupposePod, SupposeService, SupposeWindow};
