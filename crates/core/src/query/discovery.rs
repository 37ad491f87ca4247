//! Which Prometheus targets and which DNS records exist.
//!
//! Both follow readiness at once; only the count in a TXT record is debounced. Start at
//! [`View::targets`](crate::View::targets) and [`View::resolve`](crate::View::resolve).

mod basis;
mod labels;
mod record;
mod reverse;
mod targets;
mod zone;

pub use crate::model::dns::{Domain, InvalidDomain};
pub use record::{Data, Record, RecordType, Resolution, Verdict};
pub use targets::{Cursor, Role, TargetFilter, TargetGroup};
pub use zone::Zone;
