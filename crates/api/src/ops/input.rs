//! Objects from the caller: files, recordings and single writes.

use headcount_core::{Kind, Name, Time};
use headcount_wire::{read_resource, read_status_write};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::lookup::resolve;
use crate::session::next_stream;
use crate::upload::Upload;
use crate::{Error, ErrorCode, Op, Session, StreamId};

/// The most files that can be open at once.
const MAX_UPLOADS: usize = 64;

/// Adds the objects of a file: all of them, or none if it is malformed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(deny_unknown_fields)]
pub struct Load {
    /// JSON or YAML.
    pub text: String,
    /// The file's name, for errors and findings.
    pub name: Option<String>,
}

/// What a file held.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Loaded {
    /// Objects of the kinds that Headcount reads.
    pub objects: u64,
    /// Everything else.
    pub skipped: u64,
}

impl Op for Load {
    type Answer = Loaded;

    fn run(self, session: &mut Session) -> Result<Loaded, Error> {
        let stream = session.call(Open {
            name: self.name,
            format: Format::Objects,
        })?;
        session.feed(session.engine.now(), stream, self.text.as_bytes())?;
        session.call(Finish { stream })
    }
}

/// What a file holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// Kubernetes objects, as for [`Load`].
    #[default]
    Objects,
    /// Timed events. Each is applied as it is read, and [`Poll`](super::Poll) returns every change
    /// that they caused.
    Recording,
}

/// Starts a file whose bytes come through [`Session::feed`], and answers its stream.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(default, deny_unknown_fields)]
pub struct Open {
    /// The file's name, for errors and findings.
    pub name: Option<String>,
    /// What it holds.
    pub format: Format,
}

impl Op for Open {
    type Answer = StreamId;

    fn run(self, session: &mut Session) -> Result<StreamId, Error> {
        let upload = Upload::new(self.name, self.format, &session.engine.config().namespaces);
        start(session, upload)
    }
}

/// Gives a file its stream.
pub(super) fn start(session: &mut Session, upload: Upload) -> Result<StreamId, Error> {
    if session.uploads.len() >= MAX_UPLOADS {
        return Err(Error::new(
            ErrorCode::BadRequest,
            format!("{MAX_UPLOADS} files are open; finish one first"),
        ));
    }
    let stream = next_stream(&mut session.last_stream);
    session.uploads.insert(stream, upload);
    Ok(stream)
}

/// Ends a file. Its objects take effect now. After a recording, time runs on until no hold remains.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Finish {
    /// What [`Open`] answered.
    pub stream: StreamId,
}

impl Op for Finish {
    type Answer = Loaded;

    fn run(self, session: &mut Session) -> Result<Loaded, Error> {
        let unknown = || {
            Error::new(
                ErrorCode::BadRequest,
                format!("stream {} is not an open file", self.stream),
            )
        };
        session
            .uploads
            .remove(&self.stream)
            .ok_or_else(unknown)?
            .finish(session)
    }
}

/// Gives up a file whose rest cannot be had. None of its objects takes effect; a recording's events
/// already have.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Discard {
    /// What [`Open`] answered. A stream that has ended is ignored.
    pub stream: StreamId,
}

impl Op for Discard {
    type Answer = ();

    fn run(self, session: &mut Session) -> Result<(), Error> {
        if let Some(upload) = session.uploads.remove(&self.stream) {
            upload.discard(session);
        }
        Ok(())
    }
}

/// The type of a watch event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "UPPERCASE")]
pub enum EventType {
    /// Adds or replaces the object.
    Added,
    /// Adds or replaces the object.
    #[default]
    Modified,
    /// Removes the object.
    Deleted,
}

/// Applies one event, in the shape of a recording's line.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Apply {
    /// When. The default is the session's latest time.
    #[serde(default)]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub at: Time,
    /// What happened.
    #[serde(default, rename = "type")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub event_type: EventType,
    /// The Kubernetes object. One of an unknown kind is ignored.
    #[cfg_attr(feature = "typescript", ts(type = "object"))]
    pub object: Value,
}

fn bad_input(error: impl ToString) -> Error {
    Error::new(ErrorCode::BadInput, error)
}

impl Op for Apply {
    type Answer = ();

    fn run(self, session: &mut Session) -> Result<(), Error> {
        let json = self.object.to_string();
        let Some(resource) = read_resource(json.as_bytes()).map_err(bad_input)? else {
            return Ok(());
        };
        let engine = &mut session.engine;
        if self.event_type == EventType::Deleted {
            let name = Name::new(
                resource.meta.namespace.to_str(),
                resource.meta.name.to_str(),
            );
            engine.delete(self.at, resource.kind, &name);
            return Ok(());
        }
        if let Some(object) = resource.clone().into_object() {
            engine.validate(object).map_err(bad_input)?;
        }
        engine
            .apply_resource(self.at, resource)
            .map_err(bad_input)?;
        Ok(())
    }
}

/// Writes a pod's status as the API server's `/status` does: it takes the status, labels and
/// annotations, and ignores the spec. It changes this session's view and never a cluster.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(deny_unknown_fields)]
pub struct WriteStatus {
    /// When. The default is the session's latest time.
    #[serde(default)]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub at: Time,
    /// The pod's namespace. It may be left out if only one has the name.
    pub namespace: Option<String>,
    /// The pod's name.
    pub name: String,
    /// A Pod, or only its `status`, under that key. Without `metadata`, the labels stay.
    #[cfg_attr(feature = "typescript", ts(type = "object"))]
    pub pod: Value,
}

impl Op for WriteStatus {
    type Answer = <super::Pod as Op>::Answer;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        let name = resolve(
            session.view()?,
            Kind::Pod,
            self.namespace.as_deref(),
            &self.name,
        )?;
        let json = self.pod.to_string();
        let (labels, annotations, status) =
            read_status_write(json.as_bytes()).map_err(bad_input)?;
        session
            .engine
            .write_pod_status(
                self.at,
                &name,
                labels.map(|labels| (labels, annotations)),
                &status,
            )
            .map_err(bad_input)?;
        session.call(super::Pod {
            namespace: Some(name.namespace.to_string()),
            name: self.name,
        })
    }
}
