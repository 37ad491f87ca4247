//! One running session: copies requests in and answers out, and trusts nothing that the module
//! returns.

use std::time::Duration;

use headcount_api::{ABI_VERSION, ErrorCode, Op, Request, StreamId, answer_json};
use headcount_core::Time;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use wasmtime::{Memory, Store, Trap, TypedFunc, WasmParams, WasmResults};

use crate::limits::Limiter;
use crate::{Error, Limits, LoadError, Stop, ops};

/// The most bytes that are fed at once. The module's memory never shrinks, so it is not handed a
/// whole file.
const CHUNK: usize = 1 << 20;

/// A session in a sandbox.
pub struct Instance {
    store: Store<Limiter>,
    memory: Memory,
    alloc: TypedFunc<u32, u32>,
    free: TypedFunc<(u32, u32), ()>,
    call: TypedFunc<(u32, u32), u64>,
    feed: TypedFunc<(u64, u32, u32, u32), u64>,
    stopped: Option<Stop>,
}

/// Which export takes the bytes.
#[derive(Clone, Copy)]
enum Entry {
    Call,
    Feed(Time, StreamId),
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Envelope<T> {
    Ok(T),
    Error(headcount_api::Error),
}

impl Instance {
    pub(crate) fn new(module: &wasmtime::Module, limits: Limits) -> Result<Instance, LoadError> {
        let mut store = Store::new(
            module.engine(),
            Limiter {
                limits,
                refused_memory: false,
            },
        );
        store.limiter(|limiter| limiter);
        store.set_epoch_deadline(limits.ticks());
        let exports = wasmtime::Instance::new(&mut store, module, &[])
            .map_err(|error| explain(&store, &error))?;
        // First, since another version may have other exports.
        let version =
            function::<(), i32>(&mut store, exports, "headcount_abi_version")?.call(&mut store, ());
        let version = version.map_err(|error| explain(&store, &error))?;
        if version != ABI_VERSION {
            return Err(LoadError::Version(version));
        }
        Ok(Instance {
            memory: exports
                .get_memory(&mut store, "memory")
                .ok_or(LoadError::NotOurs("it exports no memory".into()))?,
            alloc: function(&mut store, exports, "headcount_alloc")?,
            free: function(&mut store, exports, "headcount_free")?,
            call: function(&mut store, exports, "headcount_call")?,
            feed: function(&mut store, exports, "headcount_feed")?,
            store,
            stopped: None,
        })
    }

    /// Carries out a request. The text of a [`Load`](ops::Load) is fed in chunks, so it may have
    /// any size.
    ///
    /// # Errors
    /// When the request is refused, or the instance stops.
    pub fn call<O: Op>(&mut self, op: O) -> Result<O::Answer, Error> {
        self.dispatch(op.into())
    }

    /// The same for a request whose type is known only at run time. `T` must fit its answer.
    ///
    /// # Errors
    /// When the request is refused, or the instance stops.
    pub fn dispatch<T: DeserializeOwned>(&mut self, request: Request) -> Result<T, Error> {
        let request = match request {
            Request::Load(ops::Load { text, name }) => {
                let stream = self.call(ops::Open {
                    name,
                    ..Default::default()
                })?;
                self.feed(Time::default(), stream, text.as_bytes())?;
                Request::Finish(ops::Finish { stream })
            }
            request => request,
        };
        let json = serde_json::to_vec(&request).expect("requests have only string keys");
        self.exchange(Entry::Call, &json, read)?
            .map_err(Error::Refused)
    }

    /// Carries out a JSON request, and answers `{"ok": ...}` or `{"error": {"code", "message"}}`.
    ///
    /// # Errors
    /// When the instance stops.
    pub fn call_json(&mut self, request: &[u8]) -> Result<Vec<u8>, Stop> {
        self.exchange(Entry::Call, request, |answer| Ok(answer.to_vec()))
    }

    /// Takes the next bytes of a stream, as [`Session::feed`](headcount_api::Session::feed) does.
    ///
    /// # Errors
    /// When a file is malformed, or the instance stops.
    pub fn feed(&mut self, now: Time, stream: StreamId, bytes: &[u8]) -> Result<(), Error> {
        for chunk in bytes.chunks(CHUNK) {
            self.exchange(Entry::Feed(now, stream), chunk, read::<()>)??;
        }
        Ok(())
    }

    /// Changes how long each later call may run.
    pub fn set_deadline(&mut self, deadline: Duration) {
        self.store.data_mut().limits.deadline = deadline;
    }

    /// How many bytes of memory the instance has. It never shrinks.
    pub fn memory_size(&self) -> usize {
        self.memory.data_size(&self.store)
    }

    /// One call under a fresh deadline. After a stop the memory may be in any state, so it is
    /// final.
    fn exchange<T>(
        &mut self,
        entry: Entry,
        input: &[u8],
        read: fn(&[u8]) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        if let Some(stop) = &self.stopped {
            return Err(stop.clone());
        }
        let ticks = self.store.data().limits.ticks();
        self.store.set_epoch_deadline(ticks);
        self.store.data_mut().refused_memory = false;
        let answer = self
            .call_export(entry, input, read)
            .map_err(|error| explain(&self.store, &error));
        if let Err(stop) = &answer {
            self.stopped = Some(stop.clone());
        }
        answer
    }

    /// Copies the input in, calls the export, reads its answer in place, and frees both buffers.
    fn call_export<T>(
        &mut self,
        entry: Entry,
        input: &[u8],
        read: fn(&[u8]) -> Result<T, Stop>,
    ) -> wasmtime::Result<T> {
        let outside = || Stop::Garbled("an address is outside its memory".into());
        let store = &mut self.store;
        let length = u32::try_from(input.len()).unwrap_or(u32::MAX);
        let address = self.alloc.call(&mut *store, length)?;
        if address == 0 {
            let limit = store.data().limits.memory;
            return Ok(match entry {
                // Going on without this chunk would leave a hole in the stream.
                Entry::Feed(..) => Err(Stop::Memory(limit)),
                Entry::Call => read(&answer_json(Err::<(), _>(too_large(input.len())))),
            }?);
        }
        self.memory
            .write(&mut *store, address as usize, input)
            .map_err(|_| outside())?;
        let packed = match entry {
            Entry::Call => self.call.call(&mut *store, (address, length))?,
            Entry::Feed(now, stream) => self
                .feed
                .call(&mut *store, (now.0, stream, address, length))?,
        };
        let answer_address = (packed >> 32) as u32;
        let answer_length = packed as u32;
        self.free.call(&mut *store, (address, length))?;
        let bytes = self
            .memory
            .data(&*store)
            .get(answer_address as usize..)
            .and_then(|rest| rest.get(..answer_length as usize));
        let result = read(bytes.ok_or_else(outside)?)?;
        // Reading a long answer was the host's time, not the module's.
        store.set_epoch_deadline(store.data().limits.ticks());
        self.free.call(store, (answer_address, answer_length))?;
        Ok(result)
    }
}

fn function<P: WasmParams, R: WasmResults>(
    store: &mut Store<Limiter>,
    exports: wasmtime::Instance,
    name: &str,
) -> Result<TypedFunc<P, R>, LoadError> {
    let function = exports.get_func(&mut *store, name);
    let function =
        function.ok_or_else(|| LoadError::NotOurs(format!("it does not export {name}")))?;
    function
        .typed(store)
        .map_err(|_| LoadError::NotOurs(format!("its {name} has another signature")))
}

fn read<T: DeserializeOwned>(answer: &[u8]) -> Result<Result<T, headcount_api::Error>, Stop> {
    match serde_json::from_slice(answer).map_err(|error| Stop::Garbled(error.to_string()))? {
        Envelope::Ok(answer) => Ok(Ok(answer)),
        Envelope::Error(error) => Ok(Err(error)),
    }
}

fn too_large(length: usize) -> headcount_api::Error {
    headcount_api::Error::new(
        ErrorCode::BadRequest,
        format!("the module has no room for a request of {length} bytes"),
    )
}

fn explain(store: &Store<Limiter>, error: &wasmtime::Error) -> Stop {
    let Limiter {
        limits,
        refused_memory,
    } = store.data();
    match (error.downcast_ref::<Stop>(), error.downcast_ref::<Trap>()) {
        (Some(stop), _) => stop.clone(),
        (_, Some(Trap::Interrupt)) => Stop::Deadline(limits.deadline),
        _ if *refused_memory => Stop::Memory(limits.memory),
        _ => Stop::Trap(error.root_cause().to_string()),
    }
}
