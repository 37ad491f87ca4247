//! Records in a form common to all registries: a tree of namespaces, services and endpoints.

use std::collections::BTreeMap;
use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

use headcount_core::publish::Entry;
use headcount_core::{Name, Str};
use sha2::{Digest, Sha256};

/// The metadata key under which every record names its owner.
pub(crate) const OWNER_KEY: &str = "owner";

pub(crate) type Metadata = BTreeMap<Str, Str>;

/// The contents of one record.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Record {
    pub metadata: Arc<Metadata>,
    /// Only an endpoint has one.
    pub socket: Option<SocketAddr>,
}

impl Record {
    pub fn new(metadata: Metadata, socket: Option<SocketAddr>) -> Self {
        Record {
            metadata: Arc::new(metadata),
            socket,
        }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.metadata.get(key).map(Str::as_str)
    }

    /// The number under `count_key`.
    pub fn count(&self, count_key: &str) -> Option<u32> {
        self.get(count_key)?.parse().ok()
    }

    /// The characters in the metadata, which registries put limits on.
    pub fn size(&self) -> usize {
        self.metadata
            .iter()
            .map(|(key, value)| key.len() + value.len())
            .sum()
    }
}

/// Where a record is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Namespace(Str),
    Service(Name),
    Endpoint(Name, Id),
}

impl Location {
    pub fn namespace(&self) -> &Str {
        match self {
            Location::Namespace(namespace) => namespace,
            Location::Service(service) | Location::Endpoint(service, _) => &service.namespace,
        }
    }

    /// The Service, unless this is a namespace.
    pub fn service(&self) -> Option<&Name> {
        match self {
            Location::Namespace(_) => None,
            Location::Service(service) | Location::Endpoint(service, _) => Some(service),
        }
    }

    /// The Service, or a namespace with an empty name.
    #[cfg(any(
        feature = "cloudmap",
        feature = "servicedirectory",
        feature = "simulation"
    ))]
    pub fn name(&self) -> Name {
        self.service()
            .cloned()
            .unwrap_or_else(|| Name::new(self.namespace().clone(), ""))
    }

    /// `namespaces/shop/services/web/endpoints/web-970cde8619`, or the start of it.
    pub fn path(&self) -> String {
        match self {
            Location::Namespace(namespace) => format!("namespaces/{namespace}"),
            Location::Service(Name { namespace, name }) => {
                format!("namespaces/{namespace}/services/{name}")
            }
            Location::Endpoint(Name { namespace, name }, id) => {
                format!(
                    "namespaces/{namespace}/services/{name}/endpoints/{}",
                    id.name(name)
                )
            }
        }
    }
}

/// Tells a Service's endpoints apart. One is remembered for each, so the usual kind needs no
/// allocation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Id {
    /// The start of SHA-256 over `<ip>-<port>`, as in CN-WAN v0.7.0.
    Hashed([u8; 5]),
    Other(Str),
}

impl Id {
    fn of(socket: SocketAddr) -> Self {
        let hash = Sha256::digest(format!("{}-{}", socket.ip(), socket.port()));
        Id::Hashed(std::array::from_fn(|i| hash[i]))
    }

    /// The inverse of `to_string`.
    pub fn parse(text: &str) -> Self {
        let is_hash =
            text.len() == 10 && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
        match u64::from_str_radix(text, 16) {
            Ok(hash) if is_hash => Id::Hashed(std::array::from_fn(|i| hash.to_be_bytes()[i + 3])),
            _ => Id::Other(text.into()),
        }
    }

    /// CN-WAN's name for this endpoint of `service`.
    pub fn name(&self, service: &str) -> String {
        match self {
            Id::Hashed(_) => format!("{service}-{self}"),
            Id::Other(name) => name.to_string(),
        }
    }

    /// The inverse of [`Id::name`].
    pub fn from_name(service: &str, name: &str) -> Self {
        let suffix = name
            .strip_prefix(service)
            .and_then(|rest| rest.strip_prefix('-'));
        match suffix.map(Id::parse) {
            Some(id @ Id::Hashed(_)) => id,
            _ => Id::Other(name.into()),
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Id::Hashed(hash) => {
                for byte in hash {
                    write!(f, "{byte:02x}")?;
                }
                Ok(())
            }
            Id::Other(name) => f.write_str(name),
        }
    }
}

/// The records that one Service should have. A registry leaves out the levels that it lacks.
#[derive(Debug)]
pub(crate) struct Wanted {
    pub namespace: Option<Record>,
    pub service: Option<Record>,
    /// Sorted, with no ID twice.
    pub endpoints: Vec<(Id, Record)>,
}

impl Wanted {
    /// CN-WAN's tree: the count and the metadata on the service, and `bare`, which holds the owner
    /// alone, elsewhere.
    pub fn tree(entry: &Entry, bare: &Record, count_key: &Str) -> Result<Self, String> {
        let mut metadata = entry.metadata.clone();
        if let Some(count) = entry.count {
            metadata.insert(count_key.clone(), count.to_string().into());
        }
        // The owner goes in last, so that no annotation can replace it.
        metadata.extend(Metadata::clone(&bare.metadata));

        let mut endpoints = Vec::with_capacity(entry.endpoints.len());
        for endpoint in &entry.endpoints {
            let socket = SocketAddr::new(endpoint.address, endpoint.port);
            let record = Record {
                socket: Some(socket),
                ..bare.clone()
            };
            endpoints.push((Id::of(socket), record));
        }
        endpoints.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        // The name leaves out the protocol, so TCP and UDP on one port are one endpoint.
        endpoints.dedup();
        if let Some(pair) = endpoints.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(format!(
                "two of its addresses hash to the endpoint name {}",
                pair[0].0
            ));
        }
        Ok(Wanted {
            namespace: Some(bare.clone()),
            service: Some(Record::new(metadata, None)),
            endpoints,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endpoint_names_are_those_of_the_cnwan_operator() {
        assert_eq!(
            Id::of("203.0.113.7:80".parse().unwrap()).name("web"),
            "web-970cde8619"
        );
        assert_eq!(
            Id::of("70.70.70.128:8000".parse().unwrap()).to_string(),
            "b7f9137dfd"
        );
    }

    #[test]
    fn every_endpoint_name_reads_back_as_itself() {
        for name in [
            "web-970cde8619",
            "web-0000000001",
            "web-970CDE8619",
            "web-+70cde8619",
            "970cde8619",
            "web-",
            "",
        ] {
            assert_eq!(Id::from_name("web", name).name("web"), name);
        }
    }
}
