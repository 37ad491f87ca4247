//! What a daemon keeps in the fleet's store. Values are JSON, and a reader passes over the fields
//! that it does not know.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::weights::{MOST_WEIGHT, whole_if_possible};
use crate::model::object::Protocol;
use crate::model::{Name, Str};
use crate::publish::Socket;

/// The version of the values. It changes only when an older reader would misread them.
pub const VERSION: u32 = 1;

/// A key, without the fleet's prefix.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Key {
    /// `services/OWNER/NAMESPACE/NAME`, which holds a [`Record`].
    Record(Str, Name),
    /// `heartbeats/OWNER`, which holds a [`Heartbeat`] and lasts as long as its lease.
    Heartbeat(Str),
}

impl Key {
    /// `None` for a key that is neither.
    pub fn parse(text: &str) -> Option<Key> {
        let owner = |text: &str| Str::from(text.replace("%2F", "/").replace("%25", "%"));
        match Vec::from_iter(text.split('/'))[..] {
            ref parts if parts.contains(&"") => None,
            ["services", id, namespace, name] => {
                Some(Key::Record(owner(id), Name::new(namespace, name)))
            }
            ["heartbeats", id] => Some(Key::Heartbeat(owner(id))),
            _ => None,
        }
    }

    /// What the keys of one owner's records start with.
    pub fn records_of(owner: &str) -> String {
        format!("services/{}/", escaped(owner))
    }
}

fn escaped(owner: &str) -> String {
    owner.replace('%', "%25").replace('/', "%2F")
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Key::Record(owner, name) => write!(f, "{}{name}", Key::records_of(owner)),
            Key::Heartbeat(owner) => write!(f, "heartbeats/{}", escaped(owner)),
        }
    }
}

/// One cluster's part of a Service.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// [`VERSION`].
    pub version: u32,
    /// The published count.
    pub count: u32,
    /// What the count is multiplied by. Zero drains the cluster.
    #[serde(default = "one", serialize_with = "whole_if_possible")]
    pub weight: f64,
    /// Where the cluster takes the Service's traffic.
    #[serde(default)]
    pub endpoints: Box<[Socket]>,
    /// Its load balancers that have only a host name.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub hostnames: Box<[Str]>,
    /// The Service's own ports. An endpoint belongs to the one that has its `portName`.
    #[serde(default)]
    pub ports: Box<[FleetPort]>,
    /// The writer's notes, and the annotations that it was told to copy. A [`Fleet`](super::Fleet)
    /// keeps none.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metadata: BTreeMap<Str, Str>,
}

fn one() -> f64 {
    1.0
}

impl Record {
    /// A record with this count, weight 1 and no addresses.
    pub fn new(count: u32) -> Self {
        Record {
            version: VERSION,
            count,
            weight: 1.0,
            endpoints: Box::default(),
            hostnames: Box::default(),
            ports: Box::default(),
            metadata: BTreeMap::new(),
        }
    }

    /// Why it cannot be used, if it cannot.
    pub fn flaw(&self) -> Option<String> {
        if self.version != VERSION {
            let version = self.version;
            return Some(format!(
                "it has version {version}, and this reader knows {VERSION}; upgrade the reader"
            ));
        }
        let is_in_range = (0.0..=MOST_WEIGHT).contains(&self.weight);
        (!is_in_range).then(|| "its weight is not between 0 and 1000000".to_owned())
    }
}

/// A port of a Service.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FleetPort {
    /// Empty for an unnamed port.
    #[serde(default)]
    pub name: Str,
    /// The number.
    pub port: u16,
    /// The protocol.
    #[serde(default)]
    pub protocol: Protocol,
}

impl FleetPort {
    /// The port with this name, number and protocol.
    pub fn new(name: Str, port: u16, protocol: Protocol) -> Self {
        FleetPort {
            name,
            port,
            protocol,
        }
    }
}

/// Says that an owner's daemon runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Heartbeat {
    /// [`VERSION`].
    pub version: u32,
    /// Whether the daemon's view of its cluster is stale, so that its counts stand still.
    #[serde(default)]
    pub stale: bool,
}

impl Heartbeat {
    /// That of a daemon whose view is stale, or current.
    pub fn new(stale: bool) -> Self {
        Heartbeat {
            version: VERSION,
            stale,
        }
    }
}
