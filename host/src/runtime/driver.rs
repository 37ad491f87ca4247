//! The task that owns the core. It does the IO that the core asks for, and answers everyone else's
//! requests.

mod io;

use std::collections::HashMap;
use std::sync::Arc;

use headcount_api::ops::{Ended, Http, Poll, RegistryJob, Remarked, Replied, Responded};
use headcount_api::{Cause, Error, ErrorCode, Fault, StreamId};
use headcount_core::publish::Job;
use headcount_core::{Millis, Time};
use tokio::sync::{mpsc, watch};
use tokio::task::AbortHandle;

use self::io::{Get, Input};
use crate::runtime::calls::{self, Call, Calls};
use crate::runtime::cluster::ApiServer;
use crate::runtime::failure::Failure;
use crate::runtime::fence::Fence;
use crate::runtime::handle::{Handle, State};
use crate::runtime::jobs::Publisher;
use crate::runtime::recording::Recording;
use crate::runtime::session::Core;
use crate::runtime::{clock, files, log};

/// How many chunks may wait for the core. Beyond that, the server waits and not our memory.
const WAITING_CHUNKS: usize = 4;
/// How far the core's time may run ahead of the clock. A poll ends a millisecond, and without this
/// lead a rise that arrives just after one would wait for a timer.
const LEAD: Millis = 2;
/// Around a request, the core is polled at least this often: its answer tells a stale view's age,
/// and it may cause work.
const REFRESH: Millis = 50;
/// Each restart lists the whole cluster, so the pause doubles for as long as instances die young.
const FIRST_PAUSE: Millis = 250;
const LONGEST_PAUSE: Millis = 30_000;
const YOUNG: Millis = 300_000;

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
    calls: Calls,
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
    let (lanes, calls) = calls::channel();
    let (inputs, _) = mpsc::channel(WAITING_CHUNKS);
    let (state, watched) = watch::channel(State::default());
    let driver = Driver {
        core,
        wiring,
        calls,
        inputs,
        requests: HashMap::new(),
        jobs: HashMap::new(),
        state,
        polled: Time(0),
        is_fed: false,
        next_poll: Some(Time(0)),
    };
    tokio::spawn(async move {
        if let Err(error) = driver.supervise().await {
            tracing::error!("{error}");
        }
    });
    Handle::new(lanes, watched)
}

impl Driver {
    /// Runs until the last handle is dropped, or the core fails in a way that no restart mends.
    ///
    /// A sandboxed core that has trapped or missed a deadline is replaced. To the registries that
    /// is a restart of the daemon: the fresh instance writes nothing until its lists are complete,
    /// and then starts from what they hold.
    async fn supervise(mut self) -> Result<(), Failure> {
        let mut pause = FIRST_PAUSE;
        loop {
            let started = clock::now();
            // Each instance has a channel of its own, so that it hears nothing that was meant for
            // the last.
            let (sender, inputs) = mpsc::channel(WAITING_CHUNKS);
            self.inputs = sender;
            let outcome = self.run(inputs).await;
            let Some(stop) = self.core.stopped().cloned() else {
                return Ok(outcome?);
            };
            for (_, request) in self.requests.drain() {
                request.abort();
            }
            let fault = Fault {
                cause: Cause::Garbled,
                message: stop.message.clone(),
            };
            self.state.send_replace(State {
                fault: Some(fault),
                ..State::default()
            });

            if clock::now().since(started) >= YOUNG {
                pause = FIRST_PAUSE;
            }
            let resume = clock::now() + pause;
            pause = (pause * 2).min(LONGEST_PAUSE);
            while clock::now() < resume {
                tokio::select! {
                    call = self.calls.next() => match call {
                        Some(call) => call(&mut self.core),
                        None => return Ok(()),
                    },
                    () = clock::sleep_until(Some(resume)) => {}
                }
            }
            // Only now, since a command that was waiting for an answer has ended with this message.
            tracing::error!("{stop}. Starting a fresh instance");
            self.restart()?;
        }
    }

    fn restart(&mut self) -> Result<(), Failure> {
        if self.wiring.recording.take().is_some() {
            tracing::warn!(
                "the recording stops here, since the fresh instance does not know what it holds"
            );
        }
        let restarted = self
            .core
            .restart()
            .and_then(|()| files::load_again(&mut self.core));
        // An instance that has stopped again is replaced in its turn.
        if self.core.stopped().is_none() {
            restarted?;
        }
        self.is_fed = false;
        self.next_poll = Some(Time(0));
        Ok(())
    }

    /// Drives one instance of the core.
    async fn run(&mut self, mut inputs: mpsc::Receiver<Input>) -> Result<(), Error> {
        loop {
            let due = if self.is_fed {
                Some(Time((self.polled.0 + 1).saturating_sub(LEAD)))
            } else {
                self.next_poll
            };
            if due.is_some_and(|due| due <= clock::now()) {
                // What has arrived together is applied together.
                for _ in 0..inputs.len() {
                    if let Ok(input) = inputs.try_recv() {
                        self.handle(input)?;
                    }
                }
                self.poll()?;
                // Before a list's next chunk, which would make them wait for another poll.
                while let Some(call) = self.calls.next_now() {
                    self.answer(call)?;
                }
                continue;
            }
            tokio::select! {
                Some(input) = inputs.recv() => self.handle(input)?,
                // Until the next poll, a count may have moved without its published value.
                call = self.calls.next(), if !self.is_fed => {
                    let Some(call) = call else { return Ok(()) };
                    self.answer(call)?;
                }
                () = clock::sleep_until(due) => {}
            }
        }
    }

    fn answer(&mut self, call: Call) -> Result<(), Error> {
        let mut polled = Ok(());
        if clock::now().since(self.polled) >= REFRESH {
            polled = self.poll();
        }
        // Even after a failed poll, so that the caller learns why the core has stopped.
        self.calls.run(call, &mut self.core);
        if let Some(stop) = self.core.stopped() {
            return Err(stop.clone());
        }
        polled?;
        let refresh = self.polled + REFRESH;
        if self.next_poll.is_none_or(|next| next > refresh) {
            self.next_poll = Some(refresh);
        }
        Ok(())
    }

    /// The core's time, which never falls in a millisecond that a poll has ended.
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
        self.polled = self.now();
        self.is_fed = false;
        let output = self.core.call(Poll { now: self.polled })?;
        self.next_poll = output.next.map(|next| next.max(self.polled + 1));
        for RegistryJob { registry, job } in output.jobs {
            self.start_job(registry, job);
        }
        for request in output.http {
            match request {
                Http::Get {
                    stream,
                    path,
                    accept,
                } => {
                    let compressed = output.compress.contains(&stream);
                    self.start_request(Get {
                        stream,
                        path,
                        accept,
                        compressed,
                    });
                }
                Http::Cancel { stream } => {
                    if let Some(request) = self.requests.remove(&stream) {
                        request.abort();
                    }
                }
            }
        }
        if let Some(recording) = &self.wiring.recording
            && !recording.append(&output.recording)
        {
            self.wiring.recording = None;
        }
        let is_giving_up = self.wiring.gives_up && !output.synced && output.fault.is_some();
        if !is_giving_up {
            for notice in &output.notices {
                log::notice(notice);
            }
        }
        if self.wiring.publishers.is_empty() {
            log::changes(&output.changes);
        }
        log::receipts(&output.receipts);
        let state = State {
            synced: output.synced,
            fault: output.fault,
            generation: output.pulse,
        };
        // Sending wakes every reader, so an unchanged state is not sent.
        if *self.state.borrow() != state {
            self.state.send_replace(state);
        }
        Ok(())
    }

    fn start_request(&mut self, get: Get) {
        let Some(server) = self.wiring.server.clone() else {
            return;
        };
        let stream = get.stream;
        let task = tokio::spawn(io::fetch(server, get, self.inputs.clone()));
        self.requests.insert(stream, task.abort_handle());
    }

    /// Does a job in a task of its own, so that a slow registry delays nothing else.
    fn start_job(&mut self, registry: usize, job: Job) {
        let Some(publisher) = self.wiring.publishers.get(registry) else {
            return;
        };
        // A `--wasm-module` may be of a release that would not send an unfinished write again.
        let in_turns = matches!(self.core, Core::Native(_));
        let work = publisher.perform(job, self.wiring.fence.clone(), in_turns);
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
}

/// A `--wasm-module` of an earlier release refuses the reports that it does not know, and works
/// without them.
fn if_known(outcome: Result<(), Error>) -> Result<(), Error> {
    match outcome {
        Err(error) if error.code == ErrorCode::BadRequest => Ok(()),
        outcome => outcome,
    }
}
