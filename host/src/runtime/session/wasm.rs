//! The core under wasmtime, and what a fresh instance must be told to take over from one that has
//! stopped.

use std::env;
use std::path::PathBuf;

use headcount_api::ops::{Configure, Follow, Standby};
use headcount_api::{Error, ErrorCode, Request, StreamId};
use headcount_core::Time;
use headcount_embed::{Instance, Limits, Module, Stop};
use serde::de::{DeserializeOwned, IntoDeserializer, value};

use super::settings::WasmSettings;
use crate::runtime::clock;
use crate::runtime::failure::Failure;
use crate::runtime::files::Input;

/// A YAML document is parsed in the one call that ends it, so a file gets a further deadline for so
/// many bytes.
const BYTES_PER_DEADLINE: u64 = 8 << 20;

pub struct Sandbox {
    module: Module,
    limits: Limits,
    instance: Instance,
    pub stopped: Option<Error>,
    pub files: Vec<Input>,
    /// How much of the open file has been fed.
    file_bytes: Option<u64>,
    settings: Configure,
    follow: Option<Follow>,
    standby: bool,
}

impl Sandbox {
    pub fn open(settings: &WasmSettings) -> Result<Self, Failure> {
        let path = &settings.module;
        let unusable = |why: &dyn std::fmt::Display| {
            Failure::usage(format!("cannot use {}: {why}", path.display()))
        };
        let mut limits = Limits::default();
        limits.memory = settings.memory_bytes;
        limits.deadline = settings.deadline;
        let bytes = std::fs::read(path).map_err(|error| unusable(&error))?;
        let module = match cache_folder() {
            Some(folder) => Module::cached(&bytes, folder),
            None => Module::new(&bytes),
        };
        let module = module.map_err(|error| unusable(&error))?;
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
        // Noted before the call, so that a fresh instance is told even if this one stops on it.
        match &request {
            Request::Configure(settings) => {
                self.settings = settings.clone();
                self.follow = None;
                self.standby = false;
            }
            Request::Follow(follow) => self.follow = Some(follow.clone()),
            Request::Standby(Standby { standby, .. }) => self.standby = *standby,
            _ => {}
        }
        let file_bytes = match request {
            Request::Finish(_) => self.file_bytes.take(),
            _ => None,
        };
        match self.enter(file_bytes, |instance| instance.dispatch(request)) {
            // The next instance will be told, so the election goes on.
            Err(error) if is_standby && self.stopped.is_some() => {
                T::deserialize(().into_deserializer()).map_err(|_: value::Error| error)
            }
            answer => answer,
        }
    }

    pub fn feed(&mut self, now: Time, stream: StreamId, bytes: &[u8]) -> Result<(), Error> {
        // A session that follows no cluster is fed only files.
        if self.follow.is_none() {
            *self.file_bytes.get_or_insert(0) += bytes.len() as u64;
        }
        self.enter(self.file_bytes, |instance| {
            instance.feed(now, stream, bytes)
        })
    }

    pub fn restart(&mut self) -> Result<(), Failure> {
        self.instance = self
            .module
            .instantiate(self.limits)
            .map_err(Failure::unavailable)?;
        self.stopped = None;
        self.file_bytes = None;
        // A new seed voids the revisions that readers hold. A recording would start its time over,
        // so it ends.
        self.settings.seed = fastrand::u32(..);
        self.settings.record = false;
        let settings = self.settings.clone();
        let follow = self.follow.clone();
        let standby = self.standby;
        Ok(self.enter(None, |instance| {
            instance.call(settings)?;
            instance.call(Standby {
                now: clock::now(),
                standby,
            })?;
            if let Some(follow) = follow {
                instance.call(follow)?;
            }
            Ok(())
        })?)
    }

    /// Calls into the instance under its deadline, and notes why if it stops.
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
                let error = Error::new(ErrorCode::Unavailable, format!("{stop}; {advice}"));
                self.stopped = Some(error.clone());
                error
            }
        })
    }
}

/// As the XDG specification asks, a relative path counts as unset.
fn cache_folder() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let usual = env::home_dir().map(|home| home.join(".cache"));
    let mut folders = chosen.into_iter().chain(usual);
    Some(folders.find(|path| path.is_absolute())?.join("headcount"))
}
