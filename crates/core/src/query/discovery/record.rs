//! DNS records and answers, apart from their encoding. Names are in lower case and have no final
//! dot.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

/// The type of record that a question asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "UPPERCASE")]
#[non_exhaustive]
pub enum RecordType {
    /// IPv4 addresses.
    #[default]
    A,
    /// IPv6 addresses.
    Aaaa,
    /// Hosts with their ports.
    Srv,
    /// Reverse names, and browsing.
    Ptr,
    /// The published count.
    Txt,
    /// An ExternalName.
    Cname,
    /// The start of a zone.
    Soa,
    /// A zone's name server.
    Ns,
    /// The first of the types above that the name has, as RFC 8482 allows.
    Any,
    /// A type that no name has.
    Other,
}

/// What a record says.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "DnsData"))]
#[serde(rename_all = "camelCase")]
pub enum Data {
    /// An A or AAAA record.
    Address(IpAddr),
    /// An SRV record.
    Srv {
        /// The backend's name.
        target: String,
        /// The backend's own port.
        port: u16,
    },
    /// A PTR record.
    Ptr(String),
    /// A TXT record of one string, which may be empty.
    Txt(String),
    /// A CNAME record.
    Cname(String),
    /// An NS record.
    Ns(String),
    /// A SOA record.
    Soa {
        /// The name server.
        server: String,
        /// The operator's address, as a name.
        mailbox: String,
        /// Changes when the zone does.
        serial: u32,
    },
}

/// One record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "DnsRecord"))]
pub struct Record {
    /// Whose record it is.
    pub name: String,
    /// What it says.
    pub data: Data,
}

/// What is known of a name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// It exists, though perhaps with no record of the type: NOERROR.
    Found,
    /// Neither it nor any name under it exists: NXDOMAIN.
    NoSuchName,
    /// It is in someone else's zone: REFUSED.
    #[default]
    Refused,
}

/// The answer to a question. The default refuses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Resolution {
    /// What is known of the name, or of the last one that its aliases lead to.
    pub verdict: Verdict,
    /// The CNAME records that were followed, in order.
    pub aliases: Vec<Record>,
    /// The records that were asked for: sorted, with none twice.
    pub answers: Vec<Record>,
    /// The SOA record that goes with an empty answer.
    pub authority: Vec<Record>,
    /// What the client would ask for next. A server may leave these out.
    pub additionals: Vec<Record>,
}
