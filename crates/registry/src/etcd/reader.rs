//! Follows a fleet's keys: a list at one revision, a watch from the next, and a new list after any
//! loss.

use std::mem::replace;
use std::time::Duration;

use tokio::time::{sleep, timeout};
use tonic::{Status, Streaming};

use super::client::under;
use super::connection::{Connection, is_unreachable};
use super::proto::{
    KeyValue, RangeRequest, RangeResponse, WatchCreateRequest, WatchRequest, WatchResponse,
};
use crate::address::Target;
use crate::{Address, Error, EtcdOptions, Options};

const RANGE: &str = "/etcdserverpb.KV/Range";
/// etcd walks all of the remaining keys for each page, so small pages make a long list quadratic.
const PAGE_KEYS: i64 = 5000;
/// How long a watch may be quiet before its member is asked for a sign of life.
const QUIET: Duration = Duration::from_secs(2);
/// How long that sign may take.
const PATIENCE: Duration = Duration::from_secs(4);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// What a [`FleetReader`] has learned.
#[derive(Debug)]
#[non_exhaustive]
pub enum FleetUpdate {
    /// Every key is about to be given.
    ListStarted,
    /// Keys without the prefix, each with its value, or with `None` if it was deleted.
    Keys(Vec<(String, Option<Vec<u8>>)>),
    /// Every key has been given, and changes follow.
    ListCompleted,
    /// The store cannot be followed. The reader tries again, with a new list.
    Lost(Error),
}

/// Reads a fleet's store, for as long as it is asked.
pub struct FleetReader {
    connection: Connection,
    prefix: String,
    stage: Stage,
    /// The wait before the next list.
    pause: Duration,
}

enum Stage {
    Apart,
    /// With the request for the next page.
    Listing(RangeRequest),
    /// With the list's revision.
    Listed(i64),
    Watching(Box<Streaming<WatchResponse>>),
}

/// Prepares to read the fleet at `address`. It connects on first use.
///
/// # Errors
/// When the address is no fleet's, or a setting or a file that it names is unusable.
pub fn follow_fleet(address: &Address, etcd: &EtcdOptions) -> Result<FleetReader, Error> {
    let Target::Fleet { servers, prefix } = &address.0 else {
        return Err(Error::usage(format!(
            "{address} is no fleet; write fleet://HOST:PORT[,HOST:PORT][/PREFIX] (fleets:// for TLS)"
        )));
    };
    let options = Options {
        etcd: etcd.clone(),
        ..Options::default()
    };
    Ok(FleetReader {
        connection: Connection::new(servers, &options)?,
        prefix: prefix.clone(),
        stage: Stage::Apart,
        pause: Duration::ZERO,
    })
}

impl FleetReader {
    /// Waits for the next update. If the future is dropped, the next call starts a new list.
    pub async fn read(&mut self) -> FleetUpdate {
        let update = match replace(&mut self.stage, Stage::Apart) {
            Stage::Apart => self.start_list().await,
            Stage::Listing(request) => self.read_page(request).await,
            Stage::Listed(revision) => self.start_watch(revision).await,
            Stage::Watching(watch) => self.read_changes(watch).await,
        };
        update.unwrap_or_else(|status| {
            self.pause = (self.pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
            FleetUpdate::Lost(self.connection.explain(&status))
        })
    }

    async fn start_list(&mut self) -> Result<FleetUpdate, Status> {
        sleep(self.pause).await;
        let mut untried = self.connection.members();
        let revision = loop {
            untried -= 1;
            match self.ask_revision().await {
                Err(status) if untried > 0 && is_unreachable(&status) => {}
                answer => break answer?,
            }
        };
        let (key, range_end) = self.range();
        self.stage = Stage::Listing(RangeRequest {
            key,
            range_end,
            limit: PAGE_KEYS,
            revision,
        });
        Ok(FleetUpdate::ListStarted)
    }

    /// A read needs a quorum, so only a member in touch with its leader answers.
    async fn ask_revision(&mut self) -> Result<i64, Status> {
        let request = RangeRequest {
            key: self.prefix.clone().into(),
            ..RangeRequest::default()
        };
        let call = self.connection.call_member(RANGE, request, PATIENCE);
        let answer: RangeResponse = call.await?;
        Ok(answer.header.map_or(0, |header| header.revision))
    }

    async fn read_page(&mut self, mut request: RangeRequest) -> Result<FleetUpdate, Status> {
        let page: RangeResponse = self.connection.call(RANGE, request.clone()).await?;
        self.stage = match page.kvs.last() {
            Some(last) if page.more => {
                request.key = [&last.key[..], &[0]].concat();
                Stage::Listing(request)
            }
            _ => Stage::Listed(request.revision),
        };
        Ok(self.keys(page.kvs.into_iter().map(|pair| (pair, false))))
    }

    async fn start_watch(&mut self, revision: i64) -> Result<FleetUpdate, Status> {
        let (key, range_end) = self.range();
        let create = Some(WatchCreateRequest {
            key,
            range_end,
            start_revision: revision.saturating_add(1),
        });
        let method = "/etcdserverpb.Watch/Watch";
        let watch = self.connection.subscribe(method, WatchRequest { create });
        self.stage = Stage::Watching(Box::new(watch.await?));
        Ok(FleetUpdate::ListCompleted)
    }

    async fn read_changes(
        &mut self,
        mut watch: Box<Streaming<WatchResponse>>,
    ) -> Result<FleetUpdate, Status> {
        loop {
            let Ok(message) = timeout(QUIET, watch.message()).await else {
                // A dead connection is as quiet as an idle fleet.
                self.ask_revision().await?;
                self.pause = Duration::ZERO;
                continue;
            };
            let ended = || Err(Status::unavailable("it ended the watch"));
            let response = message.transpose().unwrap_or_else(ended);
            let response = response.inspect_err(|_| self.connection.leave_member())?;
            if response.compact_revision != 0 {
                return Err(Status::out_of_range(
                    "it has compacted changes that were not yet read",
                ));
            }
            if response.canceled {
                return Err(Status::aborted(response.cancel_reason));
            }
            if !response.events.is_empty() {
                self.pause = Duration::ZERO;
                self.stage = Stage::Watching(watch);
                let events = response.events.into_iter();
                return Ok(self.keys(events.filter_map(|it| Some((it.kv?, it.is_delete)))));
            }
        }
    }

    fn range(&self) -> (Vec<u8>, Vec<u8>) {
        under(self.prefix.trim_end_matches('/'))
    }

    /// Passes over a key that is not UTF-8, which no daemon writes.
    fn keys(&self, pairs: impl Iterator<Item = (KeyValue, bool)>) -> FleetUpdate {
        let keys = pairs.filter_map(|(pair, is_deleted)| {
            let key = str::from_utf8(&pair.key).ok()?.strip_prefix(&self.prefix)?;
            Some((key.to_owned(), (!is_deleted).then_some(pair.value)))
        });
        FleetUpdate::Keys(keys.collect())
    }
}
