//! One search box: tells what kind of thing was typed.

mod finds;
mod pasted;
mod words;

use std::net::IpAddr;
use std::str::FromStr;

pub(super) use finds::Finds;
use words::Words;

use super::answer::SearchKind;
use crate::model::{Kind, Name, Selector, SelectorError, Str, parse_ip};

/// What someone typed: words of a name, a label selector, an IP address, `Node/NAME`, `Zone/NAME`
/// or `KIND/NAMESPACE/NAME`. The empty one finds every Service and no pod.
///
/// If that finds nothing, the text is read as something pasted: `KIND/NAME` as kubectl writes it, a
/// Service's host name or URL, or labels from a manifest.
#[derive(Clone, Debug)]
pub struct Search {
    /// At least one. The first that finds anything counts.
    readings: Vec<Terms>,
}

/// One way to read a search.
#[derive(Clone, Debug)]
pub(super) enum Terms {
    Everything,
    Words(Words),
    Labels(Selector),
    Address(IpAddr),
    Node(Str),
    Zone(Str),
    /// An owner of pods, or a policy that selects them, by kind and name. Here and below, an empty
    /// namespace is any.
    Object(Str, Name),
    /// A Service or a pod, by its whole name.
    Named(Kind, Name),
}

impl FromStr for Search {
    type Err = SelectorError;

    fn from_str(typed: &str) -> Result<Self, SelectorError> {
        let text = typed.trim();
        // Addresses are pasted from logs, where they have ports.
        let without_port = || parse_ip(text.rsplit_once(':')?.0.trim_matches(['[', ']']));
        if let Some(ip) = parse_ip(text).or_else(without_port) {
            let readings = vec![Terms::Address(ip)];
            return Ok(Search { readings });
        }
        let mut readings = pasted::readings(text);
        if text.contains("://") && !readings.is_empty() {
            return Ok(Search { readings });
        }
        if text.contains(['=', '!', '(', '<', '>', ',']) {
            // Untrimmed, so that a fault's position is in what was typed.
            match typed.parse() {
                Ok(labels) => readings.insert(0, Terms::Labels(labels)),
                Err(error) if readings.is_empty() => return Err(error),
                Err(_) => {}
            }
            return Ok(Search { readings });
        }
        let terms = match Vec::from_iter(text.splitn(3, '/'))[..] {
            [""] => Terms::Everything,
            ["Node", name] => Terms::Node(name.into()),
            ["Zone", name] => Terms::Zone(name.into()),
            [kind, namespace, name] => Terms::object(kind, namespace, name),
            _ => Terms::words(text),
        };
        readings.insert(0, terms);
        Ok(Search { readings })
    }
}

impl Terms {
    fn object(kind: &str, namespace: &str, name: &str) -> Terms {
        match Kind::from_kubectl(kind) {
            Some(Kind::Service | Kind::Pod) => {
                Terms::Words(Words::new(&format!("{namespace}/{name}")))
            }
            Some(known) => Terms::Object(known.name().into(), Name::new(namespace, name)),
            None => Terms::Object(kind.into(), Name::new(namespace, name)),
        }
    }

    /// A host name such as `web.shop.svc` stands for its Service.
    fn words(text: &str) -> Terms {
        let text = match Vec::from_iter(text.splitn(4, '.'))[..] {
            [name, namespace, "svc", ..] => format!("{namespace}/{name}"),
            _ => text.to_ascii_lowercase(),
        };
        Terms::Words(Words::new(&text))
    }

    pub(super) fn kind(&self) -> Option<SearchKind> {
        match self {
            Terms::Everything => None,
            Terms::Words(_) | Terms::Named(..) => Some(SearchKind::Name),
            Terms::Labels(_) => Some(SearchKind::Selector),
            Terms::Address(_) => Some(SearchKind::Ip),
            Terms::Node(_) | Terms::Zone(_) | Terms::Object(..) => Some(SearchKind::Object),
        }
    }
}
