//! etcd, in the layout of the CN-WAN operator v0.7.0.

mod client;
mod connection;
mod proto;
mod value;
mod yaml;

use async_trait::async_trait;
use headcount_core::publish::Entry;
use headcount_core::{Name, Str};

pub(crate) use self::client::Client;
pub(crate) use self::proto::KeyValue;
use crate::address::Servers;
use crate::mirror::{Fault, Id, Ledger, Place, Reading, Scope, Step, Store, Version, Wanted};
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
        match [&service.namespace, &service.name]
            .into_iter()
            .find(|name| !is_segment(name))
        {
            Some(name) => Err(format!(
                "{name:?} cannot be part of an etcd key; use 1 to {MAX_NAME} printable characters without `/` or spaces"
            )),
            None => Ok(tree),
        }
    }

    fn path(&self, place: &Place) -> String {
        key(&self.prefix, place)
    }

    fn fits(&self, batch: &[Step], next: &Step) -> bool {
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
                .map(|name| Place::Namespace(name.as_str().into()))
                .collect(),
            Scope::Service(service) => {
                client
                    .get(
                        &key(prefix, &Place::Namespace(service.namespace.clone())),
                        &mut note,
                    )
                    .await?;
                vec![Place::Service(service.clone())]
            }
        };
        for root in roots {
            let key = key(prefix, &root);
            client.get(&key, &mut note).await?;
            client.children(&key, &mut note).await?;
        }
        Ok(())
    }

    async fn apply(&mut self, steps: &[Step]) -> Vec<Result<Version, Fault>> {
        self.client
            .commit(steps, |place| key(&self.prefix, place), value::encode)
            .await
    }
}

fn key(prefix: &str, place: &Place) -> String {
    format!("{prefix}{}", place.path())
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
    let (place, in_layout) = match *path.splitn(4, '/').collect::<Vec<_>>() {
        [namespace] => (Place::Namespace(namespace.into()), true),
        [namespace, "services", name] => (Place::Service(Name::new(namespace, name)), true),
        [namespace, "services", name, rest] => {
            let endpoint = rest.strip_prefix("endpoints/");
            // A key outside the layout counts as a foreign child, under a name that no endpoint of ours has.
            let id = endpoint.map_or_else(
                || Id::Other(Str::from(format!("../{rest}"))),
                |id| Id::from_name(name, id),
            );
            (
                Place::Endpoint(Name::new(namespace, name), id),
                endpoint.is_some(),
            )
        }
        _ => return,
    };
    let readable = in_layout && key.as_bytes() == pair.key;
    let (record, irregular) = if readable {
        reader.read(&place, &pair.value)
    } else {
        Default::default()
    };
    ledger.note(
        place,
        &Reading {
            record,
            version: pair.mod_revision,
            irregular,
        },
    );
}
