//! What a person may type after `why`.

use std::str::FromStr;

use crate::model::{Kind, Name};

/// A URL, a host, `KIND/NAME`, or a Service's name. Some words can be read in several ways.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Start {
    /// The Services that it could name, the first of which to exist wins. An empty namespace is
    /// the question's.
    services: Vec<Name>,
    object: Option<(Kind, Name)>,
    pub(super) request: Option<Request>,
}

/// What a URL tells of a request. What it leaves open matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Request {
    pub is_secure: Option<bool>,
    pub host: String,
    pub port: Option<u16>,
    pub path: Option<String>,
    query: String,
}

const FORMS: &str = "write a URL, HOST, NAME, NAMESPACE/NAME, KIND/NAME or KIND/NAMESPACE/NAME";

impl Start {
    /// The Services that it could name, the likeliest first. One whose namespace is not given is in
    /// `namespace`, or has an empty one.
    pub fn services(&self, namespace: Option<&str>) -> Vec<Name> {
        let mut names = Vec::from_iter(self.services.iter().map(|it| placed(it, namespace)));
        names.dedup();
        names
    }

    /// The object that it names if it is no Service, placed in the same way.
    pub fn object(&self, namespace: Option<&str>) -> Option<(Kind, Name)> {
        let (kind, name) = self.object.as_ref()?;
        let namespace = if kind.is_namespaced() {
            namespace
        } else {
            None
        };
        Some((*kind, placed(name, namespace)))
    }

    /// Whether it can be read as a URL or a host.
    pub fn is_request(&self) -> bool {
        self.request.is_some()
    }
}

fn placed(name: &Name, namespace: Option<&str>) -> Name {
    match namespace {
        Some(namespace) if name.namespace.is_empty() => Name::new(namespace, name.name.clone()),
        _ => name.clone(),
    }
}

impl FromStr for Start {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut start = Start {
            services: Vec::new(),
            object: None,
            request: None,
        };
        let parts = Vec::from_iter(text.split('/'));
        let kind = match parts[..] {
            [first, _, ..] => kind_named(first),
            _ => None,
        };
        // A namespace has neither.
        if kind.is_none() && parts[0].contains(['.', ':']) {
            let request = Request::parse(text)?;
            if request.path.is_none() && request.port.is_none() {
                start.services.extend(service_of_host(&request.host));
            }
            start.request = Some(request);
            return Ok(start);
        }
        if parts.iter().any(|part| matches!(*part, "" | "." | "..")) {
            return Err(FORMS);
        }
        let name = match parts[..] {
            [name] => {
                start.services.push(Name::new("", name));
                return Ok(start);
            }
            [namespace, name] => {
                start.services.push(Name::new(namespace, name));
                Name::new("", name)
            }
            [_, namespace, name] if kind.is_some_and(Kind::is_namespaced) => {
                Name::new(namespace, name)
            }
            _ => return Err(FORMS),
        };
        match kind {
            Some(Kind::Service) => start.services.push(name),
            Some(kind) => start.object = Some((kind, name)),
            None => {}
        }
        Ok(start)
    }
}

/// A kind that leads to Services.
fn kind_named(word: &str) -> Option<Kind> {
    let kind = Kind::from_kubectl(word)?;
    let leads = matches!(kind, Kind::Service | Kind::Pod)
        || (Kind::ReplicationController..=Kind::Job).contains(&kind)
        || (kind.is_related() && kind != Kind::ReferenceGrant);
    leads.then_some(kind)
}

/// `web.shop`, `web.shop.svc` or `web.shop.svc.cluster.local`.
fn service_of_host(host: &str) -> Option<Name> {
    match Vec::from_iter(host.split('.'))[..] {
        [name, namespace] | [name, namespace, "svc", ..] => Some(Name::new(namespace, name)),
        _ => None,
    }
}

impl Request {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let text = text.split('#').next().unwrap_or_default();
        let (text, query) = text.split_once('?').unwrap_or((text, ""));
        let scheme = text.split_once("://").filter(|(it, _)| !it.contains('/'));
        let (is_secure, rest) = match scheme.map(|(it, rest)| (it.to_ascii_lowercase(), rest)) {
            None => (None, text),
            Some((scheme, rest)) => match scheme.as_str() {
                "http" | "ws" | "grpc" => (Some(false), rest),
                "https" | "wss" | "grpcs" => (Some(true), rest),
                _ => return Err("a URL must start with http:// or https://"),
            },
        };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let address = authority.rsplit('@').next().unwrap_or_default();
        let (host, port) = match address.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => match port.parse() {
                Ok(port @ 1..) => (host, Some(port)),
                _ => return Err("a port is a number from 1 to 65535"),
            },
            _ => (address, is_secure.map(|it| if it { 443 } else { 80 })),
        };
        let host = host.strip_suffix('.').unwrap_or(host).to_ascii_lowercase();
        let is_address = host.starts_with('[') && host.ends_with(']');
        let is_legal = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        let mut labels = host.split('.');
        let is_name = labels.all(|label| !label.is_empty() && label.chars().all(is_legal));
        if host.len() > 253 || !(is_name || is_address) {
            return Err("write a URL with a host name such as shop.example, in ASCII, or a NAME");
        }
        let has_path = is_secure.is_some() || !path.is_empty() || !query.is_empty();
        Ok(Request {
            is_secure,
            host,
            port,
            path: has_path.then(|| without_dots(path)),
            query: query.to_owned(),
        })
    }

    /// The first value of a query parameter.
    pub fn parameter(&self, name: &str) -> Option<Vec<u8>> {
        let pairs = self.query.split('&');
        let mut pairs = pairs.map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        let (_, value) = pairs.find(|(key, _)| decoded(key) == name.as_bytes())?;
        Some(decoded(value))
    }
}

/// A client resolves `.` and `..` before it sends a path.
fn without_dots(path: &str) -> String {
    let mut kept = Vec::new();
    for element in path.split('/').skip(1) {
        match element {
            "." => {}
            ".." => drop(kept.pop()),
            _ => kept.push(element),
        }
    }
    if path.ends_with("/.") || path.ends_with("/..") {
        kept.push("");
    }
    format!("/{}", kept.join("/"))
}

fn decoded(text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut rest = text.as_bytes();
    while let [first, tail @ ..] = rest {
        let digit = |index: usize| char::from(*tail.get(index)?).to_digit(16);
        rest = tail;
        bytes.push(match (first, digit(0), digit(1)) {
            (b'%', Some(high), Some(low)) => {
                rest = &tail[2..];
                (high * 16 + low) as u8
            }
            (b'+', ..) => b' ',
            _ => *first,
        });
    }
    bytes
}
