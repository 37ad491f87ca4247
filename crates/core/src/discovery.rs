//! Which Prometheus targets and which DNS records exist.
//!
//! Both follow readiness at once; only the count in a TXT record is debounced. Start at
//! [`View::targets`](crate::View::targets) and [`View::resolve`](crate::View::resolve).

mod labels;
mod names;
mod record;
mod reverse;
mod roster;
mod targets;
mod zone;

pub use names::{Domain, InvalidDomain};
pub use record::{Data, Record, RecordType, Resolution, Verdict};
pub(crate) use roster::Roster;
pub use targets::{Cursor, Role, TargetFilter, TargetGroup};
pub use zone::Zone;
