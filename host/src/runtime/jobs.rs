//! Carries out the jobs that one registry's outbox gives.

use std::io::Write as _;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use headcount_core::publish::{Found, Job, Outcome, Remarks, Reply, Write};
use headcount_registry::{Address, Operation, Registry, Report};
use tokio::sync::Mutex;

use crate::runtime::fence::Fence;
use crate::runtime::spool::Spool;
use crate::runtime::terminal::printable;

/// How much of a daemon's dry run may wait for stdout.
const MOST_WAITING: usize = 32 << 20;

/// Where a dry run shows its writes.
#[derive(Clone)]
pub enum Preview {
    /// On stdout, however long that takes.
    Direct,
    /// Through a spool, since a daemon must not wait.
    Spooled(Spool),
}

impl Preview {
    pub fn spooled() -> Self {
        Preview::Spooled(Spool::start(MOST_WAITING, print))
    }

    fn show(&self, operations: &[Operation]) {
        let lines: String = operations
            .iter()
            .map(|operation| format!("{}\n", printable(&operation.to_string())))
            .collect();
        match self {
            Preview::Direct => print(lines.as_bytes()),
            Preview::Spooled(spool) => {
                if !lines.is_empty() && !spool.push(lines.into_bytes()) {
                    tracing::warn!(
                        lines = operations.len(),
                        "nobody reads stdout, so lines of the dry run are dropped"
                    );
                }
            }
        }
    }
}

/// A dry run goes on when its reader has gone.
fn print(lines: &[u8]) {
    let _ = std::io::stdout().write_all(lines);
}

/// One open registry.
#[derive(Clone)]
pub struct Publisher {
    pub name: String,
    pub address: Address,
    registry: Arc<Mutex<Box<dyn Registry>>>,
    /// Only in a dry run.
    preview: Option<Preview>,
}

impl Publisher {
    pub fn new(
        address: Address,
        mut registry: Box<dyn Registry>,
        preview: Option<Preview>,
    ) -> Self {
        registry.linger();
        Publisher {
            name: address.to_string(),
            address,
            registry: Arc::new(Mutex::new(registry)),
            preview,
        }
    }

    /// Does a job within the present term. Whatever befalls it, there is a reply.
    pub fn perform(
        &self,
        job: Job,
        fence: Option<Fence>,
        in_turns: bool,
    ) -> impl Future<Output = (Remarks, Reply)> + use<> {
        let publisher = self.clone();
        let work = async move {
            let reply = match job {
                Job::Read => match publisher.read().await {
                    Ok(found) => Reply::Found(found),
                    Err(error) => Reply::Failed(error.to_string()),
                },
                Job::Write(writes) => {
                    let mut registry = publisher.registry.lock().await;
                    let report = if in_turns {
                        registry.write_in_turns(&writes).await
                    } else {
                        registry.write(&writes).await
                    };
                    Reply::Outcomes(publisher.show(report))
                }
            };
            (publisher.take_remarks().await, reply)
        };
        // The fence reads the term now, and not when the task first runs, by when another may have
        // begun.
        let work = match fence {
            Some(fence) => fence.guard(work).left_future(),
            None => work.map(Some).right_future(),
        };
        async move {
            // A failure is followed by a read, which replaces all that the adapter remembers.
            let why = match AssertUnwindSafe(work).catch_unwind().await {
                Ok(Some(done)) => return done,
                Ok(None) => "this daemon is no longer the leader",
                Err(_) => "its adapter crashed",
            };
            (Remarks::default(), Reply::Failed(why.to_owned()))
        }
    }

    pub async fn read(&self) -> Result<Vec<Found>, headcount_registry::Error> {
        self.registry.lock().await.read().await
    }

    pub async fn write(&self, writes: &[Write]) -> Vec<Outcome> {
        self.show(self.registry.lock().await.write(writes).await)
    }

    fn show(&self, report: Report) -> Vec<Outcome> {
        match &self.preview {
            Some(preview) => preview.show(&report.operations),
            None => {
                for operation in &report.operations {
                    tracing::debug!(
                        registry = self.name,
                        "{}",
                        printable(&operation.to_string())
                    );
                }
            }
        }
        report.outcomes
    }

    pub async fn take_remarks(&self) -> Remarks {
        self.registry.lock().await.take_remarks()
    }
}
