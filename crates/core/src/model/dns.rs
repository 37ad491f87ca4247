//! DNS names: which are valid, and how addresses and ports are spelled in them.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Str;
use super::object::{Protocol, ServicePort};

const LONGEST_LABEL: usize = 63;
const LONGEST_NAME: usize = 253;

/// A valid domain name, in lower case and without the final dot. The default is
/// `headcount.internal`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(try_from = "Str")]
pub struct Domain(Str);

/// Text that is not a domain name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "a domain name is labels of 1 to 63 letters, digits, `-` or `_` with dots between them, \
     such as headcount.internal, and has at most 253 characters"
)]
#[non_exhaustive]
pub struct InvalidDomain;

impl Domain {
    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for Domain {
    fn default() -> Self {
        Domain("headcount.internal".into())
    }
}

impl FromStr for Domain {
    type Err = InvalidDomain;

    fn from_str(text: &str) -> Result<Self, InvalidDomain> {
        let name = canonical(text);
        if is_name(&name) {
            Ok(Domain(name.into()))
        } else {
            Err(InvalidDomain)
        }
    }
}

impl TryFrom<Str> for Domain {
    type Error = InvalidDomain;

    fn try_from(text: Str) -> Result<Self, InvalidDomain> {
        text.parse()
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// In lower case and without the final dot.
pub(crate) fn canonical(name: &str) -> String {
    name.strip_suffix('.').unwrap_or(name).to_ascii_lowercase()
}

/// What comes before `domain` in a name that is under it, or nothing for `domain` itself.
pub(crate) fn within<'n>(name: &'n str, domain: &str) -> Option<&'n str> {
    let rest = name.strip_suffix(domain)?;
    if rest.is_empty() {
        Some(rest)
    } else {
        rest.strip_suffix('.')
    }
}

pub(crate) fn is_label(text: &str) -> bool {
    (1..=LONGEST_LABEL).contains(&text.len())
        && text
            .bytes()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
}

pub(crate) fn is_name(text: &str) -> bool {
    text.len() <= LONGEST_NAME && text.split('.').all(is_label)
}

/// `10-0-0-5` or `2001-db8--5`, as CoreDNS has it. A label neither starts nor ends with a dash.
pub(crate) fn address_label(ip: IpAddr) -> String {
    let mut label: String = ip
        .to_string()
        .chars()
        .map(|c| if c.is_ascii_hexdigit() { c } else { '-' })
        .collect();
    if label.starts_with('-') {
        label.insert(0, '0');
    }
    if label.ends_with('-') {
        label.push('0');
    }
    label
}

/// The inverse of [`address_label`].
pub(crate) fn labelled_address(label: &str) -> Option<IpAddr> {
    let read = |separator| {
        label
            .chars()
            .map(|c| if c == '-' { separator } else { c })
            .collect::<String>()
            .parse()
            .ok()
    };
    read('.')
        .or_else(|| read(':'))
        .filter(|ip| address_label(*ip) == label)
}

/// `_http`, or `_80` for a port whose name is missing or makes no label.
pub(crate) fn port_label(port: &ServicePort<'_>) -> String {
    let named = format!("_{}", port.name);
    if !port.name.is_empty() && is_label(&named) {
        named
    } else {
        format!("_{}", port.number)
    }
}

/// The protocol's label in Kubernetes' schema.
pub(crate) fn protocol_label(port: &ServicePort<'_>) -> &'static str {
    if port.protocol == Protocol::Sctp {
        "_sctp"
    } else {
        browsing_label(port)
    }
}

/// The protocol's label in RFC 6763, which files all but TCP under UDP.
pub(crate) fn browsing_label(port: &ServicePort<'_>) -> &'static str {
    if port.protocol == Protocol::Tcp {
        "_tcp"
    } else {
        "_udp"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_has_one_label_that_reads_back() {
        for (ip, label) in [
            ("10.0.0.5", "10-0-0-5"),
            ("2001:db8::5", "2001-db8--5"),
            ("::5", "0--5"),
            ("a::", "a--0"),
        ] {
            let ip = ip.parse().unwrap();
            assert_eq!(
                (address_label(ip).as_str(), labelled_address(label)),
                (label, Some(ip))
            );
        }
        assert_eq!(
            ["010-0-0-5", "2001-0db8--5", "web-0", ""].map(labelled_address),
            [None; 4]
        );
    }

    #[test]
    fn a_domain_is_read_in_any_case_and_refused_when_dns_cannot_carry_it() {
        assert_eq!(
            "Pods.Example.".parse::<Domain>().unwrap().as_str(),
            "pods.example"
        );
        for bad in [
            "",
            ".",
            "a..b",
            "a b",
            "é.example",
            "a/b",
            &"a".repeat(64),
            &"a.".repeat(128),
        ] {
            assert_eq!(bad.parse::<Domain>(), Err(InvalidDomain), "{bad}");
        }
    }
}
