//! etcd, in the layout of the CN-WAN operator v0.7.0.

mod client;
mod connection;
mod heartbeat;
mod proto;
mod reader;
mod value;
mod yaml;

use async_trait::async_trait;
use headcount_core::publish::Entry;
use headcount_core::{Name, Str};

pub(crate) use self::client::Client;
pub use self::heartbeat::{Beat, FleetHeart};
pub(crate) use self::proto::KeyValue;
pub use self::reader::{FleetReader, FleetUpdate, follow_fleet};
use crate::address::Servers;
use crate::mirror::{
    Fault, Id, Ledger, Location, PlanStep, Reading, Scope, Store, Version, Wanted,
};
use crate::{Error, Options};

/// Kubernetes' own limit for the longest kinds of name.
const MAX_NAME: usize = 253;

pub(crate) struct Etcd {
    client: Client,
    prefix: String,
}

impl Etcd {
    pub fn new(servers: &Servers, prefix: &str, options: &Options) -> Result<Self, Error> {
        Ok(Etcd {
            client: Client::new(servers, options)?,
            prefix: prefix.to_owned(),
        })
    }
}

#[async_trait]
impl Store for Etcd {
    const IS_WATCHED: bool = true;

    fn shape(&mut self, service: &Name, _: &Entry, tree: Wanted) -> Result<Wanted, String> {
        check_segments(service)?;
        Ok(tree)
    }

    fn path(&self, location: &Location) -> String {
        key(&self.prefix, location)
    }

    fn fits(&self, batch: &[PlanStep], next: &PlanStep) -> bool {
        self.client.fits(batch, next)
    }

    async fn load(&mut self, scope: Scope<'_>, ledger: &mut Ledger) -> Result<(), Error> {
        let Etcd { client, prefix } = self;
        let mut reader = value::Reader::default();
        let mut note = |pair: KeyValue| note(prefix, &pair, &mut reader, ledger);
        let roots = match scope {
            Scope::Namespaces([]) => {
                return client.children(&format!("{prefix}namespaces"), note).await;
            }
            Scope::Namespaces(names) => names
                .iter()
                .map(|name| Location::Namespace(name.as_str().into()))
                .collect(),
            Scope::Service(service) => {
                let namespace = Location::Namespace(service.namespace.clone());
                client.get(&key(prefix, &namespace), &mut note).await?;
                vec![Location::Service(service.clone())]
            }
        };
        for root in roots {
            let key = key(prefix, &root);
            client.get(&key, &mut note).await?;
            client.children(&key, &mut note).await?;
        }
        Ok(())
    }

    async fn apply(&mut self, steps: &[PlanStep]) -> Vec<Result<Version, Fault>> {
        self.client
            .commit(steps, |location| key(&self.prefix, location), value::encode)
            .await
    }
}

fn key(prefix: &str, location: &Location) -> String {
    format!("{prefix}{}", location.path())
}

pub(crate) fn check_segments(service: &Name) -> Result<(), String> {
    for name in [&service.namespace, &service.name] {
        if !is_segment(name) {
            return Err(format!(
                "{name:?} cannot be part of an etcd key; use 1 to {MAX_NAME} printable characters without `/` or spaces"
            ));
        }
    }
    Ok(())
}

/// Readers join keys as paths, so `.` and `..` would lead them elsewhere.
fn is_segment(name: &str) -> bool {
    (1..=MAX_NAME).contains(&name.len())
        && !matches!(name, "." | "..")
        && !name.contains(|c: char| c == '/' || c.is_whitespace() || c.is_control())
}

fn note(prefix: &str, pair: &KeyValue, reader: &mut value::Reader, ledger: &mut Ledger) {
    let key = String::from_utf8_lossy(&pair.key);
    let Some(path) = key
        .strip_prefix(prefix)
        .and_then(|rest| rest.strip_prefix("namespaces/"))
    else {
        return;
    };
    let (location, in_layout) = match *path.splitn(4, '/').collect::<Vec<_>>() {
        [namespace] => (Location::Namespace(namespace.into()), true),
        [namespace, "services", name] => (Location::Service(Name::new(namespace, name)), true),
        [namespace, "services", name, rest] => {
            let endpoint = rest.strip_prefix("endpoints/");
            // A key outside the layout counts as a foreign child, under a name that no endpoint of
            // ours has.
            let id = match endpoint {
                Some(id) => Id::from_name(name, id),
                None => Id::Other(Str::from(format!("../{rest}"))),
            };
            let location = Location::Endpoint(Name::new(namespace, name), id);
            (location, endpoint.is_some())
        }
        _ => return,
    };
    let mut reading = Reading {
        version: pair.mod_revision,
        ..Reading::default()
    };
    // A key that is not UTF-8 could not be written back, so its record stays empty and foreign.
    if in_layout && key.as_bytes() == pair.key {
        let (record, irregular) = reader.read(&location, &pair.value);
        reading.record = record;
        reading.irregular = irregular;
    }
    ledger.note(location, &reading);
}
