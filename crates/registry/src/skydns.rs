//! SkyDNS records in etcd, which CoreDNS's etcd plugin serves.
//!
//! A key is a name's labels in reverse. A query gets every key under its name, or the name's own
//! key if there are none:
//!
//! ```text
//! /skydns/internal/headcount/svc/shop/web                       the owner, the count, and an ExternalName's target
//!                                     web/_count                the count again, since the key above is now hidden
//!                                     web/10-0-0-5/a            a backend's address; `aaaa` for the other family
//!                                     web/_tcp/_http/10-0-0-5/8080   its port
//! ```

use std::net::SocketAddr;

use async_trait::async_trait;
use headcount_core::publish::{Entry, Host};
use headcount_core::{Name, Str};
use serde::{Deserialize, Serialize};

use crate::address::Servers;
use crate::etcd::{Client, KeyValue};
use crate::limits::check_labels;
use crate::mirror::{
    Fault, Id, Ledger, Location, Metadata, OWNER_KEY, PlanStep, Reading, Record, Scope, Store,
    Version, Wanted,
};
use crate::{Error, Options};

const COUNT_ID: &str = "_count";
/// The metadata key under which a service record holds its CNAME.
const ALIAS_KEY: &str = "headcount.dev/external-name";
/// Keeps an address out of CoreDNS's SRV answers.
const NO_PORT: i32 = -1;

pub(crate) struct SkyDns {
    client: Client,
    layout: Layout,
}

struct Layout {
    /// The key of `svc.ZONE`.
    root: String,
    ttl: u32,
    count_key: Str,
}

/// A SkyDNS message. Its readers skip `metadata`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Message {
    #[serde(skip_serializing_if = "Option::is_none")]
    host: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    port: Option<i32>,
    /// How many labels to take off the key's own name to get the SRV target.
    #[serde(skip_serializing_if = "Option::is_none")]
    targetstrip: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    ttl: u32,
    metadata: Metadata,
}

impl SkyDns {
    pub fn new(servers: &Servers, path: &str, options: &Options) -> Result<Self, Error> {
        let root = format!("{path}{}/svc", reversed(options.dns.zone.as_str()));
        // CoreDNS reads a TTL of zero as five minutes.
        let layout = Layout {
            root,
            ttl: options.dns.ttl.max(1),
            count_key: options.count_key.as_str().into(),
        };
        Ok(SkyDns {
            client: Client::new(servers, options)?,
            layout,
        })
    }
}

#[async_trait]
impl Store for SkyDns {
    fn shape(&mut self, service: &Name, entry: &Entry, tree: Wanted) -> Result<Wanted, String> {
        check_labels("SkyDNS", service)?;
        let bare = tree.namespace.unwrap_or_default();
        let full = tree.service.unwrap_or_default();
        let mut metadata = Metadata::clone(&full.metadata);
        // Only an ExternalName becomes a CNAME, never an annotation with the same key.
        metadata.remove(ALIAS_KEY);
        if let Some(alias) = &entry.alias {
            metadata.insert(ALIAS_KEY.into(), alias.as_str().into());
        }

        let mut endpoints = Vec::new();
        for host in &entry.hosts {
            let record = Record {
                socket: Some((host.address, host.port).into()),
                ..bare.clone()
            };
            endpoints.push((id(host), record));
        }
        if !endpoints.is_empty() {
            let mut count = metadata.clone();
            count.retain(|key, _| key == OWNER_KEY || *key == self.layout.count_key);
            endpoints.push((Id::Other(COUNT_ID.into()), Record::new(count, None)));
        }
        // Pods on their Node's network share an address.
        endpoints.sort_by(|a, b| (&a.0, a.1.socket).cmp(&(&b.0, b.1.socket)));
        endpoints.dedup_by(|a, b| a.0 == b.0);
        Ok(Wanted {
            namespace: None,
            service: Some(Record::new(metadata, None)),
            endpoints,
        })
    }

    fn path(&self, location: &Location) -> String {
        self.layout.key(location)
    }

    fn fits(&self, batch: &[PlanStep], next: &PlanStep) -> bool {
        self.client.fits(batch, next)
    }

    async fn load(&mut self, scope: Scope<'_>, ledger: &mut Ledger) -> Result<(), Error> {
        let SkyDns { client, layout } = self;
        let mut note = |pair: KeyValue| layout.note(&pair, ledger);
        match scope {
            Scope::Namespaces([]) => client.children(&layout.root, note).await,
            Scope::Namespaces(names) => {
                for name in names {
                    let key = layout.key(&Location::Namespace(name.as_str().into()));
                    client.children(&key, &mut note).await?;
                }
                Ok(())
            }
            Scope::Service(service) => {
                let key = layout.key(&Location::Service(service.clone()));
                client.get(&key, &mut note).await?;
                client.children(&key, note).await
            }
        }
    }

    async fn apply(&mut self, steps: &[PlanStep]) -> Vec<Result<Version, Fault>> {
        let SkyDns { client, layout } = self;
        client
            .commit(
                steps,
                |location| layout.key(location),
                |_, record| layout.encode(record),
            )
            .await
    }
}

impl Layout {
    fn key(&self, location: &Location) -> String {
        let root = &self.root;
        match location {
            Location::Namespace(namespace) => format!("{root}/{namespace}"),
            Location::Service(service) => format!("{root}/{service}"),
            Location::Endpoint(service, id) => format!("{root}/{service}/{id}"),
        }
    }

    fn encode(&self, record: &Record) -> String {
        let mut message = Message {
            ttl: self.ttl,
            metadata: Metadata::clone(&record.metadata),
            ..Message::default()
        };
        if let Some(socket) = record.socket {
            message.host = Some(socket.ip().to_string());
            message.port = Some(if socket.port() == 0 {
                NO_PORT
            } else {
                socket.port().into()
            });
            message.targetstrip = Some(1);
        } else if let Some(alias) = record.get(ALIAS_KEY) {
            message.host = Some(alias.to_owned());
        } else {
            message.text = record
                .get(&self.count_key)
                .map(|count| format!("{}={count}", self.count_key));
        }
        serde_json::to_string(&message).expect("a message has only string keys")
    }

    fn note(&self, pair: &KeyValue, ledger: &mut Ledger) {
        let key = String::from_utf8_lossy(&pair.key);
        let Some(path) = key
            .strip_prefix(&self.root)
            .and_then(|rest| rest.strip_prefix('/'))
        else {
            return;
        };
        let (service, id) = match *path.splitn(3, '/').collect::<Vec<_>>() {
            [namespace, name] => (Name::new(namespace, name), None),
            [namespace, name, rest] => (Name::new(namespace, name), Some(Id::Other(rest.into()))),
            _ => return,
        };
        // A key that is not UTF-8 could not be written back, so its record stays empty and foreign.
        let message: Message = if key.as_bytes() == pair.key {
            serde_json::from_slice(&pair.value).unwrap_or_default()
        } else {
            Message::default()
        };
        let mut socket = None;
        // On a service record, `host` is a CNAME's target.
        if id.is_some()
            && let Some(host) = &message.host
            && let Ok(address) = host.parse()
        {
            let port = message.port.and_then(|port| port.try_into().ok());
            socket = Some(SocketAddr::new(address, port.unwrap_or(0)));
        }
        let record = Record::new(message.metadata, socket);
        let irregular = self.encode(&record).as_bytes() != pair.value;
        let reading = Reading {
            record,
            version: pair.mod_revision,
            irregular,
        };
        let location = match id {
            Some(id) => Location::Endpoint(service.clone(), id),
            None => Location::Service(service.clone()),
        };
        let is_foreign = ledger.note(location, &reading);
        // Records under a name answer for it, so someone else's make it theirs even without a key
        // of its own.
        if is_foreign
            && ledger
                .service(&service)
                .is_some_and(|held| held.service.is_none())
        {
            ledger.note(Location::Service(service), &Reading::default());
        }
    }
}

/// A host's key below the Service's. The last part tells apart the records of one name.
fn id(host: &Host) -> Id {
    let name = reversed(&host.name);
    Id::Other(Str::from(match host.port {
        0 if host.address.is_ipv4() => format!("{name}/a"),
        0 => format!("{name}/aaaa"),
        port => format!("{name}/{port}"),
    }))
}

fn reversed(name: &str) -> String {
    name.rsplit('.').collect::<Vec<_>>().join("/")
}
