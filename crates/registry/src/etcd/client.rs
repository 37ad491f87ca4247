//! Paged reads and conditional writes of etcd keys, whatever their layout.

use tonic::Code;

use super::connection::Connection;
use super::proto::{
    Compare, DeleteRangeRequest, KeyValue, PutRequest, RangeRequest, RangeResponse, Request,
    RequestOp, TARGET_MOD, TxnRequest, TxnResponse,
};
use crate::address::Servers;
use crate::mirror::{Action, Fault, Location, PlanStep, Record, Version};
use crate::{Error, Options};

const PAGE_KEYS: i64 = 2000;
/// etcd's default `--max-txn-ops`.
const MAX_COMPARES: usize = 128;
/// The metadata in one transaction. With keys and escapes it stays within etcd's default of 1.5 MiB
/// a request.
const MAX_BYTES: usize = 256 * 1024;

pub(crate) struct Client {
    connection: Connection,
    /// Lowered when the server turns out to allow less.
    max_compares: usize,
}

impl Client {
    pub fn new(servers: &Servers, options: &Options) -> Result<Self, Error> {
        Ok(Client {
            connection: Connection::new(servers, options)?,
            max_compares: MAX_COMPARES,
        })
    }

    /// Visits `key` itself, if it exists.
    pub async fn get(&mut self, key: &str, visit: impl FnMut(KeyValue)) -> Result<(), Error> {
        self.range(key.into(), Vec::new(), visit).await
    }

    /// Visits the keys that start with `parent` and a slash, in order.
    pub async fn children(
        &mut self,
        parent: &str,
        visit: impl FnMut(KeyValue),
    ) -> Result<(), Error> {
        let (start, end) = under(parent);
        self.range(start, end, visit).await
    }

    /// Pages are not pinned to one revision, so compaction cannot fail a read. Each write checks
    /// its own key anyway.
    async fn range(
        &mut self,
        key: Vec<u8>,
        range_end: Vec<u8>,
        mut visit: impl FnMut(KeyValue),
    ) -> Result<(), Error> {
        let mut request = RangeRequest {
            key,
            range_end,
            limit: PAGE_KEYS,
            revision: 0,
        };
        loop {
            let answer = self
                .connection
                .call("/etcdserverpb.KV/Range", request.clone())
                .await;
            let page: RangeResponse = answer.map_err(|status| self.connection.explain(&status))?;
            let last_key = page.kvs.last().map(|last| last.key.clone());
            for pair in page.kvs {
                visit(pair);
            }
            match last_key {
                Some(mut key) if page.more => {
                    // The lowest key that comes after this one.
                    key.push(0);
                    request.key = key;
                }
                _ => return Ok(()),
            }
        }
    }

    /// Whether one transaction can take `next` as well as `batch`.
    pub fn fits(&self, batch: &[PlanStep], next: &PlanStep) -> bool {
        let steps = || batch.iter().chain([next]);
        let compares: usize = steps()
            .map(|step| 1 + usize::from(deletes_parent(step)))
            .sum();
        let bytes: usize = steps().map(PlanStep::size).sum();
        compares <= self.max_compares && bytes <= MAX_BYTES
    }

    /// Carries out all of the steps, or none if any of their keys has changed since it was seen.
    pub async fn commit(
        &mut self,
        steps: &[PlanStep],
        key: impl Fn(&Location) -> String,
        value: impl Fn(&Location, &Record) -> String,
    ) -> Vec<Result<Version, Fault>> {
        let mut txn = TxnRequest::default();
        for step in steps {
            let key = key(&step.location);
            let unchanged = |(key, range_end), revision| Compare {
                target: TARGET_MOD,
                key,
                mod_revision: Some(revision),
                range_end,
            };
            let revision = step.seen.map_or(0, |seen| seen.version);
            txn.compare
                .push(unchanged((key.clone().into(), Vec::new()), revision));
            if deletes_parent(step) {
                // Revision zero over a range holds only if no key is in it.
                txn.compare.push(unchanged(under(&key), 0));
            }
            let request = match &step.action {
                Action::Put(record) => Request::Put(PutRequest {
                    key: key.into(),
                    value: value(&step.location, record).into(),
                    lease: 0,
                }),
                Action::Delete => Request::Delete(DeleteRangeRequest { key: key.into() }),
                Action::Verify => continue,
            };
            txn.success.push(RequestOp {
                request: Some(request),
            });
        }
        vec![self.transact(txn).await; steps.len()]
    }

    async fn transact(&mut self, txn: TxnRequest) -> Result<Version, Fault> {
        let compares = txn.compare.len();
        match self.connection.call("/etcdserverpb.KV/Txn", txn).await {
            Ok(TxnResponse {
                succeeded: true,
                header,
            }) => Ok(header.map_or(0, |header| header.revision)),
            Ok(_) => Err(Fault::Stale),
            Err(status) if status.message().contains("too many operations") && compares > 2 => {
                // As a stale batch it is planned again, and then split to fit.
                self.max_compares = compares / 2;
                Err(Fault::Stale)
            }
            Err(status)
                if status.message().contains("request is too large")
                    || (status.code() == Code::ResourceExhausted
                        && status.message().contains("larger than max")) =>
            {
                Err(Fault::Rejected(
                    "its metadata is larger than etcd's --max-request-bytes; shorten it".into(),
                ))
            }
            Err(status) => Err(self.connection.explain(&status).into()),
        }
    }
}

fn deletes_parent(step: &PlanStep) -> bool {
    matches!(step.action, Action::Delete) && !matches!(step.location, Location::Endpoint(..))
}

/// The range of keys under `parent`. The slash keeps `web-admin` out of `web`; `0` is the character
/// after it.
pub(super) fn under(parent: &str) -> (Vec<u8>, Vec<u8>) {
    (format!("{parent}/").into(), format!("{parent}0").into())
}
