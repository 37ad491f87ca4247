//! The task that owns the core. It does the IO that the core asks for, and answers everyone else's requests.

mod recovery;

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::StreamExt;
use headcount_api::ops::{Ended, Http, Poll, RegistryJob, Remarked, Replied, Responded, Transport};
use headcount_api::{Error, ErrorCode, Fault, Op, StreamId};
use headcount_core::publish::{Job, Remarks, Reply};
use headcount_core::{Millis, Time};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::AbortHandle;

use crate::cluster::{ApiServer, Response};
use crate::election::Fence;
use crate::publish::Publisher;
use crate::recording::Recording;
use crate::sandbox::Core;
use crate::{clock, logging};

/// How many chunks may wait for the core. Beyond that, the server waits and not our memory.
const WAITING_CHUNKS: usize = 4;
const WAITING_CALLS: usize = 64;
/// How far the core's time may run ahead of the clock. A poll ends a millisecond, and without this lead a rise that
/// arrives just after one would wait for a timer.
const LEAD: Millis = 2;
/// Around a request, the core is polled at least this often: its answer tells a stale view's age, and it may cause work.
const REFRESH: Millis = 50;

/// What the tasks that do IO report.
enum Input {
    Head {
        transport: Transport,
        status: u16,
        content_type: String,
    },
    Bytes(StreamId, Bytes),
    End(StreamId, Option<Fault>),
    Reply(usize, Remarks, Reply),
}

type Call = Box<dyn FnOnce(&mut Core) + Send>;

/// How the core stands, as of its last poll.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub synced: bool,
    /// Why a required list or watch is failing.
    pub fault: Option<Fault>,
    /// Changes whenever a Service or a pod does.
    pub pulse: u64,
}

/// A way to reach the core from any task.
#[derive(Clone)]
pub struct Handle {
    calls: mpsc::Sender<Call>,
    state: watch::Receiver<State>,
}

fn stopped() -> Error {
    Error::new(ErrorCode::Unavailable, "the engine has stopped")
}

impl Handle {
    pub async fn call<O: Op<Answer: Send> + Send + 'static>(
        &self,
        op: O,
    ) -> Result<O::Answer, Error> {
        let (answer, answered) = oneshot::channel();
        self.calls
            .send(Box::new(|core| drop(answer.send(core.call(op)))))
            .await
            .map_err(|_| stopped())?;
        answered.await.map_err(|_| stopped())?
    }

    pub fn state(&self) -> State {
        self.state.borrow().clone()
    }

    /// Waits until the state differs from the one that this handle saw last.
    pub async fn changed(&mut self) -> Result<(), Error> {
        self.state.changed().await.map_err(|_| stopped())
    }

    pub async fn wait_for(
        &mut self,
        condition: impl FnMut(&State) -> bool,
    ) -> Result<State, Error> {
        self.state
            .wait_for(condition)
            .await
            .map(|state| state.clone())
            .map_err(|_| stopped())
    }
}

/// What the core is connected to.
#[derive(Default)]
pub struct Wiring {
    pub server: Option<Arc<dyn ApiServer>>,
    /// In the order of the core's registries.
    pub publishers: Vec<Publisher>,
    /// With an election, what ends the jobs of a former leader.
    pub fence: Option<Fence>,
    pub recording: Option<Recording>,
    /// Whether a fault before the first sync ends the command, which then reports it itself.
    pub gives_up: bool,
}

struct Driver {
    core: Core,
    wiring: Wiring,
    inputs: mpsc::Sender<Input>,
    requests: HashMap<StreamId, AbortHandle>,
    /// The latest job of each registry.
    jobs: HashMap<usize, AbortHandle>,
    state: watch::Sender<State>,
    /// The last millisecond that the core was told is over. Later inputs belong to the next.
    polled: Time,
    /// Whether there has been input since.
    is_fed: bool,
    next_poll: Option<Time>,
}

/// Starts the task. It ends when the last handle is dropped.
pub fn spawn(core: Core, wiring: Wiring) -> Handle {
    let (calls, incoming_calls) = mpsc::channel(WAITING_CALLS);
    let (inputs, _) = mpsc::channel(WAITING_CHUNKS);
    let (state, watched) = watch::channel(State::default());
    let driver = Driver {
        core,
        wiring,
        inputs,
        requests: HashMap::new(),
        jobs: HashMap::new(),
        state,
        polled: Time(0),
        is_fed: false,
        next_poll: Some(Time(0)),
    };
    tokio::spawn(async move {
        if let Err(error) = driver.supervise(incoming_calls).await {
            tracing::error!("{error}");
        }
    });
    Handle {
        calls,
        state: watched,
    }
}

impl Driver {
    async fn run(
        &mut self,
        calls: &mut mpsc::Receiver<Call>,
        mut inputs: mpsc::Receiver<Input>,
    ) -> Result<(), Error> {
        loop {
            let due = if self.is_fed {
                Some(Time((self.polled.0 + 1).saturating_sub(LEAD)))
            } else {
                self.next_poll
            };
            if due.is_some_and(|due| due <= clock::now()) {
                // What has arrived together is applied together.
                for _ in 0..inputs.len() {
                    inputs
                        .try_recv()
                        .map_or(Ok(()), |input| self.handle(input))?;
                }
                self.poll()?;
                continue;
            }
            tokio::select! {
                Some(input) = inputs.recv() => self.handle(input)?,
                // Between an input and the next poll, a count has moved and its published value has not.
                call = calls.recv(), if !self.is_fed => {
                    let Some(call) = call else { return Ok(()) };
                    let polled = if clock::now().since(self.polled) >= REFRESH { self.poll() } else { Ok(()) };
                    call(&mut self.core);
                    self.core.stopped().cloned().map_or(polled, Err)?;
                    self.next_poll = self.next_poll.into_iter().chain([self.polled + REFRESH]).min();
                }
                () = clock::sleep_until(due) => {}
            }
        }
    }

    fn now(&self) -> Time {
        clock::now().max(self.polled + 1)
    }

    fn handle(&mut self, input: Input) -> Result<(), Error> {
        let now = self.now();
        self.is_fed = true;
        match input {
            Input::Head {
                transport,
                status,
                content_type,
            } => {
                let stream = transport.stream;
                if_known(self.core.call(transport))?;
                self.core.call(Responded {
                    now,
                    stream,
                    status,
                    content_type,
                })
            }
            Input::Bytes(stream, bytes) => self.core.feed(now, stream, &bytes),
            Input::End(stream, fault) => {
                self.requests.remove(&stream);
                self.core.call(Ended { now, stream, fault })
            }
            Input::Reply(registry, remarks, reply) => {
                let mut remarked = Remarked::default();
                remarked.now = now;
                remarked.registry = registry;
                remarked.remarks = remarks;
                if_known(self.core.call(remarked))?;
                self.core.call(Replied {
                    now,
                    registry,
                    reply,
                })
            }
        }
    }

    fn poll(&mut self) -> Result<(), Error> {
        (self.polled, self.is_fed) = (self.now(), false);
        let output = self.core.call(Poll { now: self.polled })?;
        self.next_poll = output.next.map(|next| next.max(self.polled + 1));
        for RegistryJob { registry, job } in output.jobs {
            self.start_job(registry, job);
        }
        for request in output.http {
            self.request(request, &output.compress);
        }
        self.wiring
            .recording
            .take_if(|recording| !recording.append(&output.recording));
        if !(self.wiring.gives_up && !output.synced && output.fault.is_some()) {
            output.notices.iter().for_each(logging::notice);
        }
        if self.wiring.publishers.is_empty() {
            logging::changes(&output.changes);
        }
        logging::receipts(&output.receipts);
        let state = State {
            synced: output.synced,
            fault: output.fault,
            pulse: output.pulse,
        };
        self.state
            .send_if_modified(|old| std::mem::replace(old, state) != *old);
        Ok(())
    }

    /// Does a job in a task of its own, so that a slow registry delays nothing else.
    fn start_job(&mut self, registry: usize, job: Job) {
        let Some(publisher) = self.wiring.publishers.get(registry) else {
            return;
        };
        let work = publisher.perform(job, self.wiring.fence.clone());
        let inputs = self.inputs.clone();
        let task = tokio::spawn(async move {
            let (remarks, reply) = work.await;
            let _ = inputs.send(Input::Reply(registry, remarks, reply)).await;
        });
        // If the last one is still running, the core has given it up.
        if let Some(last) = self.jobs.insert(registry, task.abort_handle()) {
            last.abort();
        }
    }

    fn request(&mut self, request: Http, compress: &[StreamId]) {
        match (request, self.wiring.server.clone()) {
            (
                Http::Get {
                    stream,
                    path,
                    accept,
                },
                Some(server),
            ) => {
                let inputs = self.inputs.clone();
                let compressed = compress.contains(&stream);
                let task = tokio::spawn(async move {
                    tracing::debug!(path, "GET");
                    let fault = match server.get(&path, &accept, compressed).await {
                        Ok(response) => forward(response, stream, &inputs).await.err(),
                        Err(fault) => Some(fault),
                    };
                    let _ = inputs.send(Input::End(stream, fault)).await;
                });
                self.requests.insert(stream, task.abort_handle());
            }
            (Http::Cancel { stream }, _) => self
                .requests
                .remove(&stream)
                .iter()
                .for_each(AbortHandle::abort),
            (Http::Get { .. }, None) => {}
        }
    }
}

/// A `--wasm-module` of an earlier release refuses the reports that it does not know, and works without them.
fn if_known(outcome: Result<(), Error>) -> Result<(), Error> {
    outcome.or_else(|error| {
        if error.code == ErrorCode::BadRequest {
            Ok(())
        } else {
            Err(error)
        }
    })
}

/// Passes a response on as it arrives.
async fn forward(
    mut response: Response,
    stream: StreamId,
    inputs: &mpsc::Sender<Input>,
) -> Result<(), Fault> {
    let mut transport = Transport::default();
    transport.stream = stream;
    transport.retry_after_ms = response
        .retry_after
        .map(|wait| wait.as_secs().saturating_mul(1000));
    transport.pinged = response.is_pinged;
    let mut input = Input::Head {
        transport,
        status: response.status,
        content_type: response.content_type,
    };
    while inputs.send(input).await.is_ok()
        && let Some(chunk) = response.body.next().await
    {
        input = Input::Bytes(stream, chunk?);
    }
    Ok(())
}
