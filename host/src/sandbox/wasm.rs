//! The core under wasmtime, and what a fresh instance must be told to take over from one that has stopped.

use std::path::Path;
use std::time::Duration;

use headcount_api::ops::{Configure, Follow, Standby};
use headcount_api::{Error, ErrorCode, Request, StreamId};
use headcount_core::Time;
use headcount_embed::{Instance, Limits, Module, Stop};
use serde::de::{DeserializeOwned, IntoDeserializer, value};

use super::WasmOptions;
use crate::clock;
use crate::failure::Failure;
use crate::source::files::Snapshot;

/// A YAML document is parsed in the one call that ends it, so a file gets a further deadline for so many bytes.
const BYTES_PER_DEADLINE: u64 = 8 << 20;

pub struct Sandbox {
    module: Module,
    limits: Limits,
    instance: Instance,
    pub stopped: Option<Error>,
    pub files: Vec<Snapshot>,
    /// How much of the open file has been fed.
    file_bytes: Option<u64>,
    settings: Configure,
    follow: Option<Follow>,
    standby: bool,
}

impl Sandbox {
    pub fn open(path: &Path, options: &WasmOptions) -> Result<Self, Failure> {
        let unusable = |why: &dyn std::fmt::Display| {
            Failure::usage(format!("cannot use {}: {why}", path.display()))
        };
        let mut limits = Limits::default();
        limits.memory = usize::from(options.wasm_memory) << 20;
        limits.deadline = Duration::from_millis(options.wasm_deadline);
        let bytes = std::fs::read(path).map_err(|error| unusable(&error))?;
        let module = Module::new(&bytes).map_err(|error| unusable(&error))?;
        Ok(Sandbox {
            instance: module
                .instantiate(limits)
                .map_err(|error| unusable(&error))?,
            module,
            limits,
            stopped: None,
            files: Vec::new(),
            file_bytes: None,
            settings: Configure::default(),
            follow: None,
            standby: false,
        })
    }

    pub fn call<T: DeserializeOwned>(&mut self, request: Request) -> Result<T, Error> {
        let is_standby = matches!(request, Request::Standby(_));
        match &request {
            Request::Configure(settings) => {
                (self.settings, self.follow, self.standby) = (settings.clone(), None, false)
            }
            Request::Follow(follow) => self.follow = Some(follow.clone()),
            Request::Standby(Standby { standby, .. }) => self.standby = *standby,
            Request::Open(_) => self.file_bytes = Some(0),
            _ => {}
        }
        let file_bytes = self
            .file_bytes
            .take_if(|_| matches!(request, Request::Finish(_)));
        match self.enter(file_bytes, |instance| instance.dispatch(request)) {
            // The next instance will be told, so the election goes on.
            Err(error) if is_standby && self.stopped.is_some() => {
                T::deserialize(().into_deserializer()).map_err(|_: value::Error| error)
            }
            answer => answer,
        }
    }

    pub fn feed(&mut self, now: Time, stream: StreamId, bytes: &[u8]) -> Result<(), Error> {
        self.file_bytes = self.file_bytes.map(|fed| fed + bytes.len() as u64);
        self.enter(self.file_bytes, |instance| {
            instance.feed(now, stream, bytes)
        })
    }

    pub fn restart(&mut self) -> Result<(), Failure> {
        self.instance = self
            .module
            .instantiate(self.limits)
            .map_err(Failure::unavailable)?;
        (self.stopped, self.file_bytes) = (None, None);
        // A new seed voids the revisions that readers hold. A recording would start its time over, so it ends.
        (self.settings.seed, self.settings.record) = (fastrand::u32(..), false);
        let (settings, follow, standby) =
            (self.settings.clone(), self.follow.clone(), self.standby);
        Ok(self.enter(None, |instance| {
            instance.call(settings)?;
            instance.call(Standby {
                now: clock::now(),
                standby,
            })?;
            follow.map_or(Ok(()), |follow| instance.call(follow))
        })?)
    }

    fn enter<T>(
        &mut self,
        file_bytes: Option<u64>,
        work: impl FnOnce(&mut Instance) -> Result<T, headcount_embed::Error>,
    ) -> Result<T, Error> {
        let deadlines =
            u32::try_from(1 + file_bytes.unwrap_or(0) / BYTES_PER_DEADLINE).unwrap_or(u32::MAX);
        self.instance
            .set_deadline(self.limits.deadline.saturating_mul(deadlines));
        work(&mut self.instance).map_err(|error| match error {
            headcount_embed::Error::Refused(error) => error,
            headcount_embed::Error::Stopped(stop) => {
                let advice = match stop {
                    Stop::Deadline(_) => "raise --wasm-deadline if the machine is slow",
                    Stop::Memory(_) => "raise --wasm-memory",
                    _ => "check that it is the headcount.wasm of this release",
                };
                self.stopped
                    .insert(Error::new(
                        ErrorCode::Unavailable,
                        format!("{stop}; {advice}"),
                    ))
                    .clone()
            }
        })
    }
}
