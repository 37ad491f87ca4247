//! An adapter driven without the daemon, so that a test decides what happens between a read and a
//! write.

use std::net::Ipv4Addr;

use headcount_core::Name;
use headcount_core::publish::{Entry, Host, Outcome, Socket, Write};
use headcount_registry::{Error, Options, Registry, Report};
use tokio::runtime::{Builder, Runtime};

pub struct Adapter {
    pub registry: Box<dyn Registry>,
    pub runtime: Runtime,
}

pub fn options() -> Options {
    Options {
        owner: "prod-eu".into(),
        count_key: "count".into(),
        ..Options::default()
    }
}

impl Adapter {
    pub fn try_open(address: &str, options: &Options) -> Result<Self, Error> {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        Ok(Self {
            registry: runtime.block_on(headcount_registry::open(&address.parse()?, options))?,
            runtime,
        })
    }

    /// Opens it and reads once.
    pub fn open(address: &str, options: &Options) -> Self {
        let mut adapter = Self::try_open(address, options).unwrap();
        adapter.read().unwrap();
        adapter
    }

    /// Each Service as `shop/web=3`, or `shop/web=` without a count.
    pub fn read(&mut self) -> Result<Vec<String>, Error> {
        let count = |count: Option<u32>| count.map(|count| count.to_string()).unwrap_or_default();
        let found = self.runtime.block_on(self.registry.read())?;
        Ok(found
            .iter()
            .map(|found| format!("{}={}", found.service, count(found.count)))
            .collect())
    }

    pub fn report(&mut self, writes: &[Write]) -> Report {
        self.runtime.block_on(self.registry.write(writes))
    }

    pub fn write(&mut self, writes: &[Write]) -> Vec<Outcome> {
        self.report(writes).outcomes
    }

    /// The lines that a dry run would print.
    pub fn operations(&mut self, writes: &[Write]) -> Vec<String> {
        self.report(writes)
            .operations
            .iter()
            .map(ToString::to_string)
            .collect()
    }
}

/// A Service in `shop`, with endpoints on port 80 from 203.0.113.7 up.
pub fn put(name: &str, count: u32, endpoints: u32) -> Write {
    let socket = |index| Socket {
        address: Ipv4Addr::from_bits(Ipv4Addr::new(203, 0, 113, 7).to_bits() + index).into(),
        port: 80,
        protocol: Default::default(),
        port_name: "http".into(),
    };
    let host = |index| Host {
        name: format!("pod-{index}").into(),
        address: socket(index).address,
        port: 80,
    };
    let entry = Entry {
        count: Some(count),
        endpoints: (0..endpoints).map(socket).collect(),
        hosts: (0..endpoints).map(host).collect(),
        ..Entry::default()
    };
    Write {
        entry: Some(entry),
        ..remove(name)
    }
}

pub fn with_metadata(mut write: Write, key: &str, value: &str) -> Write {
    write
        .entry
        .as_mut()
        .unwrap()
        .metadata
        .insert(key.into(), value.into());
    write
}

pub fn remove(name: &str) -> Write {
    Write {
        service: Name::new("shop", name),
        entry: None,
    }
}
