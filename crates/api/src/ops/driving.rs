//! The loop of a host that follows a cluster: [`Follow`] once, then [`Poll`], do what it asks,
//! report back, and poll again.

use std::mem::take;

use headcount_core::publish::{Job, Receipt, Remarks, Reply};
use headcount_core::{Change, Millis, Notice, Time};
use headcount_wire::Fault;
use serde::{Deserialize, Serialize};

use crate::plan::Plan;
use crate::request::DAEMON;
use crate::{Error, ErrorCode, Need, Op, Session, StreamId};

/// Starts listing, and then watching, a cluster.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Follow {
    /// What will be asked.
    pub need: Need,
    /// Whether to list only.
    pub once: bool,
    /// Whether to ask for JSON alone, instead of protobuf with JSON as the fallback.
    pub json: bool,
}

impl Op for Follow {
    type Answer = ();

    fn run(self, session: &mut Session) -> Result<(), Error> {
        if !session.follower.is_empty() {
            return Err(Error::new(
                ErrorCode::BadRequest,
                "this session already follows a cluster; configure it to start over",
            ));
        }
        session.follower.start(
            &mut session.engine,
            Plan::new(self.need, self.once, !self.json)?,
        );
        Ok(())
    }
}

/// Says that nothing more happens up to and including `now`, and takes what there is to do.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default, deny_unknown_fields)]
pub struct Poll {
    /// The time.
    pub now: Time,
}

/// What there is to do, and what has happened since the last [`Poll`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Output {
    /// Requests to the API server, to start or cancel in this order.
    pub http: Vec<Http>,
    /// Those of them that should ask for gzip, and be fed decoded. The others are quicker without.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub compress: Vec<StreamId>,
    /// Work for registries. Answer each with [`Replied`].
    pub jobs: Vec<RegistryJob>,
    /// The published values that changed.
    pub changes: Vec<Change>,
    /// The counts that registries have taken.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub receipts: Vec<Receipt>,
    /// Lines for the log.
    pub notices: Vec<Notice>,
    /// Lines for the recording.
    pub recording: Vec<String>,
    /// When to poll again, if no input comes first.
    pub next: Option<Time>,
    /// Whether the first lists are complete.
    pub synced: bool,
    /// Why a required list or watch is failing. It is retried for as long as the host polls.
    pub fault: Option<Fault>,
    /// Changes whenever a Service or a pod does, or the view turns stale or current.
    pub pulse: u64,
}

/// A request to the API server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Http {
    /// Send a GET. Report with [`Responded`], [`Session::feed`] and [`Ended`].
    Get {
        /// Names the request in those reports.
        stream: StreamId,
        /// The path and query.
        path: String,
        /// The `Accept` header.
        accept: String,
    },
    /// Drop a request. It needs no report.
    Cancel {
        /// The request.
        stream: StreamId,
    },
}

/// Work for one registry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct RegistryJob {
    /// The registry's place in [`Configure::registries`](super::Configure::registries).
    pub registry: usize,
    /// The work.
    pub job: Job,
}

impl Op for Poll {
    type Answer = Output;

    fn run(self, session: &mut Session) -> Result<Output, Error> {
        let Session {
            engine,
            follower,
            replayed,
            last_stream,
            ..
        } = session;
        let now = self.now.max(engine.now());
        let mut output = Output::default();
        // The watches go first: one that is lost must stop a hold from running out.
        follower.poll(engine, now, last_stream, &mut output);
        engine.handle_timeout(now);
        output.changes = take(replayed);
        output.changes.extend(engine.poll_changes());
        if DAEMON {
            output.jobs = engine
                .poll_jobs()
                .into_iter()
                .map(|(registry, job)| RegistryJob { registry, job })
                .collect();
            output.receipts = engine.poll_receipts();
        }
        output.notices = engine.poll_notices();
        if let Some(recorder) = &mut follower.recorder {
            output.recording = take(&mut recorder.lines);
        }
        let deadlines = [engine.poll_timeout(), follower.poll_timeout()];
        output.next = deadlines.into_iter().flatten().min();
        output.synced = follower.is_synced(engine);
        output.fault = follower.fault().cloned();
        output.pulse = engine.pulse();
        Ok(output)
    }
}

/// Reports the head of the response to an [`Http::Get`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Responded {
    /// The time.
    pub now: Time,
    /// The request.
    pub stream: StreamId,
    /// The HTTP status.
    pub status: u16,
    /// The `Content-Type` header.
    pub content_type: String,
}

impl Op for Responded {
    type Answer = ();

    fn run(self, session: &mut Session) -> Result<(), Error> {
        session.follower.handle_response(
            &mut session.engine,
            self.now,
            self.stream,
            self.status,
            &self.content_type,
        );
        Ok(())
    }
}

/// Reports more of a response's head, before [`Responded`]. A host that has neither fact may leave
/// it out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Transport {
    /// The request.
    pub stream: StreamId,
    /// The `Retry-After` header, in milliseconds.
    pub retry_after_ms: Option<Millis>,
    /// Whether the host ends the request within 30 s if its connection dies, as with HTTP/2 pings.
    /// Otherwise a silent server is probed.
    pub pinged: bool,
}

impl Op for Transport {
    type Answer = ();

    fn run(self, session: &mut Session) -> Result<(), Error> {
        session
            .follower
            .handle_transport(self.stream, self.retry_after_ms, self.pinged);
        Ok(())
    }
}

/// Reports that an [`Http::Get`] is over: its body ended, it broke, or it never connected.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(deny_unknown_fields)]
pub struct Ended {
    /// The time.
    pub now: Time,
    /// The request.
    pub stream: StreamId,
    /// Why, unless the body came to its proper end.
    pub fault: Option<Fault>,
}

impl Op for Ended {
    type Answer = ();

    fn run(self, session: &mut Session) -> Result<(), Error> {
        session
            .follower
            .handle_end(&mut session.engine, self.now, self.stream, self.fault);
        Ok(())
    }
}

/// Reports what a registry learned during a [`RegistryJob`], before [`Replied`]. It may be left
/// out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Remarked {
    /// The time.
    pub now: Time,
    /// The registry.
    pub registry: usize,
    /// What it learned.
    pub remarks: Remarks,
}

impl Op for Remarked {
    type Answer = ();

    fn run(self, session: &mut Session) -> Result<(), Error> {
        session.follower.catch_up(&mut session.engine, self.now);
        session
            .engine
            .handle_remarks(self.now, self.registry, self.remarks);
        Ok(())
    }
}

/// Reports what became of a [`RegistryJob`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Replied {
    /// The time.
    pub now: Time,
    /// The registry.
    pub registry: usize,
    /// Its answer.
    pub reply: Reply,
}

impl Op for Replied {
    type Answer = ();

    fn run(self, session: &mut Session) -> Result<(), Error> {
        session.follower.catch_up(&mut session.engine, self.now);
        session
            .engine
            .handle_reply(self.now, self.registry, self.reply);
        Ok(())
    }
}

/// Stops or starts giving registries work. On starting, the values that they hold count as current
/// until now.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Standby {
    /// The time.
    pub now: Time,
    /// Whether someone else is the leader.
    pub standby: bool,
}

impl Op for Standby {
    type Answer = ();

    fn run(self, session: &mut Session) -> Result<(), Error> {
        session.follower.catch_up(&mut session.engine, self.now);
        session.engine.set_standby(self.now, self.standby);
        Ok(())
    }
}

/// Asks how the lists, watches and registries stand. It is answered before the first sync too.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Status {}

impl Op for Status {
    type Answer = headcount_core::Status;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        Ok(session.engine.status())
    }
}
