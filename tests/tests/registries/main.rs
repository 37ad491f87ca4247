//! Each registry as its other users see it.

mod adapter;
mod cloud_map;
mod clouds;
mod consul;
mod consul_readers;
mod consul_sharing;
mod consul_turns;
mod contract;
mod directory;
mod etcd;
mod etcd_adapter;
mod fleet;
mod kubernetes;
mod quirks;
mod remarks;
mod server;
mod skydns;
mod stored;
mod yaml;

use std::process::Command;

use headcount_tests::{
    ControlPlane, Daemon, Namespace, Output, Proxy, eventually, eventually_eq, headcount_command,
};
use serde_json::{Value, json};

/// What a registry holds for one Service.
#[derive(Clone, Debug, PartialEq)]
struct Listing {
    owner: String,
    count: String,
    /// `ADDRESS:PORT`, sorted.
    endpoints: Vec<String>,
}

impl Listing {
    fn new(metadata: &Value, endpoints: impl IntoIterator<Item = String>) -> Self {
        let mut endpoints: Vec<_> = endpoints.into_iter().collect();
        endpoints.sort();
        Self {
            owner: text(&metadata["owner"]),
            count: text(&metadata["count"]),
            endpoints,
        }
    }
}

/// The requests that a registry has had from daemons.
#[derive(Clone, Copy, Default)]
struct Traffic {
    /// Rises by one or two with each full read.
    reads: usize,
    writes: usize,
}

/// A registry under test. `shop` is the test's own namespace.
trait Subject {
    const HOLDS_ENDPOINTS: bool = true;
    /// Its addresses follow readiness at once, and a second record repeats the count.
    const IS_DNS: bool = false;
    /// Owners have records of their own for one name, and so never conflict.
    const KEEPS_OWNERS_APART: bool = false;

    fn start() -> Self;
    fn port(&self) -> u16;
    /// Points a command at the registry, through `proxy`.
    fn connect(&self, command: &mut Command, proxy: &Proxy);
    fn listing(&self, shop: &Namespace, name: &str) -> Option<Listing>;
    /// Something that changes when the entry is deleted and made again.
    fn birth(&self, shop: &Namespace, name: &str) -> String;
    /// Adds an entry as another program would, with the count 7.
    fn plant(&self, shop: &Namespace, name: &str, owner: &str);
    /// Sets the count of an entry to 99.
    fn tamper(&self, shop: &Namespace, name: &str);
    /// Removes an entry with its endpoints.
    fn erase(&self, shop: &Namespace, name: &str);
    /// Whether no trace of the namespace or its owner is left.
    fn is_empty(&self, shop: &Namespace) -> bool;
    fn traffic(&self) -> Traffic;
}

/// A namespace, and a registry to publish it to. The owner has the namespace's name.
struct Stage<S> {
    shop: Namespace,
    proxy: Proxy,
    registry: S,
}

impl<S: Subject> Stage<S> {
    fn new() -> Self {
        let registry = S::start();
        Self {
            shop: ControlPlane::shared().namespace("shop"),
            proxy: Proxy::start(registry.port()),
            registry,
        }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        self.command_as(self.shop.name(), arguments)
    }

    fn command_as(&self, owner: &str, arguments: &[&str]) -> Command {
        let mut command = headcount_command(arguments);
        command.args(["--owner", owner, "-n", self.shop.name()]);
        command.env("KUBECONFIG", ControlPlane::shared().kubeconfig());
        self.registry.connect(&mut command, &self.proxy);
        command
    }

    fn run_command(&self, window: &str, reconcile: &str) -> Command {
        self.command(&[
            "run",
            "--min-interval",
            "10ms",
            "--window",
            window,
            "--reconcile-interval",
            reconcile,
        ])
    }

    /// A daemon that reads the registry again all the time.
    fn run(&self, window: &str) -> Daemon {
        Daemon::spawn(&mut self.run_command(window, "1s"))
    }

    /// A daemon that reads the registry once, so that later changes by others surprise it.
    fn run_unaware(&self) -> Daemon {
        Daemon::spawn(&mut self.run_command("100ms", "1h"))
    }

    fn purge(&self) -> Output {
        Output::of(&mut self.command(&["purge", "--yes"]))
    }

    /// Creates a Service with one external address.
    fn expose(&self, name: &str, ready: usize) {
        self.shop.service_with_backends(name, ready);
        self.set_addresses(name, &["203.0.113.7"]);
    }

    fn set_addresses(&self, name: &str, addresses: &[&str]) {
        self.shop.patch(
            "Service",
            name,
            &json!({"spec": {"externalIPs": addresses}}),
        );
    }

    fn listing(&self, name: &str) -> Option<Listing> {
        self.registry.listing(&self.shop, name)
    }

    /// Waits for our entry of a Service made by [`Stage::expose`].
    #[track_caller]
    fn wait_for(&self, name: &str, count: usize) {
        self.wait_for_endpoints(name, count, &["203.0.113.7:80"]);
    }

    #[track_caller]
    fn wait_for_endpoints(&self, name: &str, count: usize, endpoints: &[&str]) {
        let metadata = json!({"owner": self.shop.name(), "count": count});
        let endpoints = endpoints
            .iter()
            .filter(|_| S::HOLDS_ENDPOINTS)
            .map(ToString::to_string);
        eventually_eq(name, Some(Listing::new(&metadata, endpoints)), || {
            self.listing(name)
        });
    }

    /// Waits until a whole reconcile has begun and ended.
    fn reconcile(&self) {
        let before = self.registry.traffic().reads;
        eventually("a reconcile", || {
            self.registry.traffic().reads >= before + 3
        });
    }
}

/// A string or a number as text, and null as nothing.
fn text(value: &Value) -> String {
    if value.is_number() {
        value.to_string()
    } else {
        value.as_str().unwrap_or_default().to_owned()
    }
}

/// The items of a list that may be missing.
fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
