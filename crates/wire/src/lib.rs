//! Bytes to Kubernetes objects, and list-then-watch, with no IO, clock, threads or randomness.
//!
//! [`FileReader`] reads saved JSON and YAML, and [`Reflector`] follows an API server. Both take
//! bytes in chunks of any size and hand over one borrowed object at a time, so no list is held
//! whole. Which fields are read, and their defaults, is written once, in a schema that JSON, YAML
//! and protobuf all go through.
//!
//! ```
//! let mut names = Vec::new();
//! let mut sink = |object: headcount_core::object::Object<'_>, line: u32| {
//!     names.push(format!("{}/{} at line {line}", object.meta.namespace, object.meta.name));
//!     Ok(())
//! };
//! let mut reader = headcount_wire::FileReader::new();
//! reader.feed(b"# The shop\napiVersion: v1\nkind: Service\nmetadata: {name: web}\n", &mut sink)?;
//! reader.finish(&mut sink)?;
//! assert_eq!(names, ["default/web at line 2"]);
//! # Ok::<(), headcount_wire::FileError>(())
//! ```

mod carry;
mod file;
mod json;
mod protobuf;
mod record;
mod schema;
mod source;
mod utf8;
mod watch;
mod write;
mod yaml;

pub use file::{FileError, FileReader, FileReport, FileSummary, Kustomization, may_hold_objects};
pub use record::{
    Change, Record, read_object, read_record, read_resource, read_status_write, write_record,
};
pub use utf8::Utf8Stream;
pub use watch::{Action, Cause, Event, Fault, Reflector, Update, Watch};
pub use write::to_json;
