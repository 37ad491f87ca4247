//! One engine, and the inputs that are under way.

use std::collections::BTreeMap;

use headcount_core::{Change, Config, Engine, Time, View};

use crate::folder::Folder;
use crate::follower::Follower;
use crate::upload::Upload;
use crate::{Error, ErrorCode, Fault, Op};

/// Names a file or an HTTP response whose bytes are being fed.
pub type StreamId = u32;

/// Answers [requests](crate::ops) about one cluster. The default counts without debounce and holds
/// nothing yet.
pub struct Session {
    pub(crate) engine: Engine,
    pub(crate) follower: Follower,
    pub(crate) uploads: BTreeMap<StreamId, Upload>,
    /// The folder whose files are being read.
    pub(crate) folder: Option<Folder>,
    /// The changes of a recording that is being replayed: all of them, where the engine keeps only
    /// the newest.
    pub(crate) replayed: Vec<Change>,
    pub(crate) last_stream: StreamId,
    /// What the files held that was not read, each as a line for people.
    pub(crate) left_out: Vec<String>,
    pub(crate) fleet: Option<headcount_core::fleet::Fleet>,
}

impl Default for Session {
    fn default() -> Self {
        Session::new(Engine::new(Config::default()))
    }
}

impl Session {
    pub(crate) fn new(engine: Engine) -> Self {
        Session {
            engine,
            follower: Follower::default(),
            uploads: BTreeMap::new(),
            folder: None,
            replayed: Vec::new(),
            last_stream: 0,
            left_out: Vec::new(),
            fleet: None,
        }
    }

    /// Carries out a request.
    ///
    /// # Errors
    /// See each operation.
    pub fn call<O: Op>(&mut self, op: O) -> Result<O::Answer, Error> {
        op.run(self)
    }

    /// Takes the next bytes of a file from [`Open`](crate::ops::Open), or of a response that
    /// [`Poll`](crate::ops::Poll) asked for. Chunks may have any size. Bytes of a stream that has
    /// ended are ignored.
    ///
    /// # Errors
    /// When a file is malformed, which ends its stream. A fault in a response is the watch's to
    /// recover from.
    pub fn feed(&mut self, now: Time, stream: StreamId, bytes: &[u8]) -> Result<(), Error> {
        let Some(mut upload) = self.uploads.remove(&stream) else {
            self.follower
                .handle_bytes(&mut self.engine, now, stream, bytes);
            return Ok(());
        };
        if let Err(error) = upload.feed(self, bytes) {
            return Err(upload.abandon(self, error));
        }
        self.uploads.insert(stream, upload);
        Ok(())
    }

    /// The view, once there is a whole one.
    pub(crate) fn view(&mut self) -> Result<View<'_>, Error> {
        if let Some(refusal) = self.engine.refusal() {
            return Err(Error::new(ErrorCode::BadInput, refusal));
        }
        if !self.follower.is_synced(&self.engine) {
            let what = "the first lists are not complete yet";
            return Err(not_synced(what, self.follower.fault()));
        }
        Ok(self.engine.view())
    }

    /// The same, for a question about one namespace or all. An empty answer about an unread one
    /// would be a wrong one.
    pub(crate) fn view_of(&mut self, namespace: Option<&str>) -> Result<View<'_>, Error> {
        let Some(unread) = self
            .engine
            .unread_namespaces()
            .find(|unread| Some(unread.as_str()) == namespace)
        else {
            return self.view();
        };
        let what = format!("namespace {unread} has not been read yet");
        Err(not_synced(&what, self.follower.fault_in(unread)))
    }

    /// Whether time or a watch can change the answers, so that lists carry a revision.
    pub(crate) fn is_live(&self) -> bool {
        self.engine.config().debounce.is_some() || self.follower.is_watching()
    }
}

fn not_synced(what: &str, fault: Option<&Fault>) -> Error {
    match fault {
        Some(fault) => Error::new(ErrorCode::NotSynced, format!("{what}: {}", fault.message)),
        None => Error::new(ErrorCode::NotSynced, what),
    }
}

/// The next stream id. After four billion requests the first ones are long over, so it may wrap.
pub(crate) fn next_stream(last: &mut StreamId) -> StreamId {
    *last = last.wrapping_add(1);
    *last
}
