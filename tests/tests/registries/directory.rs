//! A fake of Google Service Directory, which has no emulator. Its rules are those of the v1
//! discovery document (revision 20260916), and share no code with the adapter's.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::process::Command;

use headcount_tests::{Namespace, Proxy};
use serde_json::{Map, Value, json};

use super::server::{Handler, Request, Server};
use super::{Listing, Subject, Traffic, text};

const LOCATION: &str = "projects/test/locations/us-east1/";
pub const TOKEN: &str = "test-token";
/// A server may return fewer than were asked for.
const PAGE: usize = 2;

pub struct Directory(pub Server<Fake>);

#[derive(Default)]
pub struct Fake {
    /// By name below the location.
    pub resources: BTreeMap<String, Value>,
    pub throttle_next: usize,
    /// How many requests broke a rule.
    pub invalid: usize,
    /// The project that the last request was billed to, if it named one.
    pub billed: String,
    deleted: Vec<String>,
    traffic: Traffic,
}

impl Handler for Fake {
    fn answer(&mut self, request: &Request) -> (u16, Value) {
        let result = self.route(request);
        self.invalid += usize::from(matches!(result, Err((400, _))));
        result.map_or_else(
            |(code, why)| (code, json!({"error": {"code": code, "message": why}})),
            |body| (200, body),
        )
    }
}

type Refusal = (u16, &'static str);

fn require(holds: bool, code: u16, why: &'static str) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err((code, why)) }
}

impl Fake {
    fn route(&mut self, request: &Request) -> Result<Value, Refusal> {
        require(
            request.header("authorization") == format!("Bearer {TOKEN}"),
            401,
            "invalid credentials",
        )?;
        self.billed = request.header("x-goog-user-project").to_owned();
        let throttled = self.throttle_next > 0;
        self.throttle_next = self.throttle_next.saturating_sub(1);
        require(!throttled, 429, "quota exceeded for requests per minute")?;
        let path = request
            .url
            .path()
            .strip_prefix(&format!("/v1/{LOCATION}"))
            .ok_or((404, "no such location"))?;
        let segments: Vec<_> = path.split('/').collect();
        let kinds = &["namespaces", "services", "endpoints"][..segments.len().div_ceil(2).min(3)];
        require(
            segments.iter().step_by(2).eq(kinds),
            404,
            "no such collection",
        )?;
        let kind = kinds[kinds.len() - 1];
        let is_collection = segments.len() % 2 == 1;
        let must_exist = if is_collection {
            path.rsplit_once('/').map(|(parent, _)| parent)
        } else {
            Some(path)
        };
        require(
            must_exist.is_none_or(|name| self.resources.contains_key(name)),
            404,
            "not found",
        )?;
        self.traffic.writes += usize::from(request.method != "GET");
        match (request.method.as_str(), is_collection) {
            ("GET", true) => {
                let after = request.query("pageToken");
                self.traffic.reads += usize::from(kind == "namespaces" && after.is_empty());
                let names: Vec<_> = self
                    .children(path)
                    .filter(|name| **name > after)
                    .take(PAGE)
                    .collect();
                let page: Vec<_> = names.iter().map(|name| self.show(name)).collect();
                Ok(without_defaults(
                    json!({kind: page, "nextPageToken": names.get(PAGE - 1)}),
                ))
            }
            ("GET", false) => Ok(self.show(path)),
            ("POST", true) => {
                let id = request.query(&format!("{}Id", kind.trim_end_matches('s')));
                require(
                    is_label(&id) && id.starts_with(char::is_alphabetic),
                    400,
                    "the ID must comply with RFC 1035",
                )?;
                let name = format!("{path}/{id}");
                require(!self.resources.contains_key(&name), 409, "already exists")?;
                self.store(&name, kind, request.body.clone())
            }
            ("PATCH", false) => {
                let mask = request.query("updateMask");
                let mut resource = self.resources[path].clone();
                mask.split(',')
                    .for_each(|field| resource[field] = request.body[field].clone());
                self.store(path, kind, resource)
            }
            ("DELETE", false) => {
                self.delete(path);
                Ok(json!({}))
            }
            _ => Err((404, "no such method")),
        }
    }

    fn children(&self, collection: &str) -> impl Iterator<Item = &String> {
        self.resources.keys().filter(move |name| {
            name.rsplit_once('/')
                .is_some_and(|(parent, _)| parent == collection)
        })
    }

    fn show(&self, name: &str) -> Value {
        let mut resource = self.resources[name].clone();
        resource["name"] = format!("{LOCATION}{name}").into();
        without_defaults(resource)
    }

    fn store(&mut self, name: &str, kind: &str, resource: Value) -> Result<Value, Refusal> {
        for (field, value) in resource.as_object().ok_or((400, "not an object"))? {
            let pairs: Option<BTreeMap<String, String>> =
                serde_json::from_value(value.clone()).unwrap_or_default();
            let pairs = || pairs.iter().flatten();
            let annotations = |max| {
                pairs().all(|(key, _)| is_annotation_key(key))
                    && pairs()
                        .map(|(key, value)| key.len() + value.chars().count())
                        .sum::<usize>()
                        <= max
            };
            let valid = match (kind, field.as_str()) {
                ("namespaces", "labels") => {
                    pairs().count() <= 64 && pairs().all(|(k, v)| k.len().max(v.len()) <= 63)
                }
                ("services", "annotations") => annotations(2000),
                ("endpoints", "annotations") => annotations(512),
                ("endpoints", "address") => text(value).parse::<IpAddr>().is_ok(),
                ("endpoints", "port") => value.as_u64().is_some_and(|port| port <= 65535),
                _ => false,
            };
            require(
                valid,
                400,
                "an unknown field, a bad value, or no update mask",
            )?;
        }
        self.resources.insert(name.to_owned(), resource);
        Ok(self.show(name))
    }

    /// A parent takes its children along.
    fn delete(&mut self, name: &str) {
        self.deleted.push(name.to_owned());
        self.resources
            .retain(|other, _| other != name && !other.starts_with(&format!("{name}/")));
    }
}

/// Protobuf's JSON leaves out what is empty or zero.
fn without_defaults(object: Value) -> Value {
    let defaults = [Value::Null, json!(""), json!(0), json!([]), json!({})];
    let fields = object.as_object().unwrap().clone().into_iter();
    fields
        .filter(|(_, value)| !defaults.contains(value))
        .collect::<Map<_, _>>()
        .into()
}

fn is_word(text: &str, inner: &str) -> bool {
    let is_end = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(is_end)
        && text.ends_with(is_end)
        && text.chars().all(|c| is_end(c) || inner.contains(c))
}

fn is_label(text: &str) -> bool {
    is_word(text, "-") && !text.contains(char::is_uppercase)
}

fn is_annotation_key(key: &str) -> bool {
    match key.split_once('/') {
        Some((prefix, name)) => {
            prefix.len() <= 253 && prefix.split('.').all(is_label) && is_word(name, "-_.")
        }
        None => is_word(key, "-_."),
    }
}

pub fn path(shop: &Namespace, name: &str) -> String {
    format!("namespaces/{}/services/{name}", shop.name())
}

impl Subject for Directory {
    fn start() -> Self {
        Self(Server::start(Fake::default()))
    }

    fn port(&self) -> u16 {
        self.0.port
    }

    fn connect(&self, command: &mut Command, proxy: &Proxy) {
        command
            .args(["--registry", "servicedirectory://test/us-east1"])
            .env("CLOUDSDK_AUTH_ACCESS_TOKEN", TOKEN);
        command.env(
            "CLOUDSDK_API_ENDPOINT_OVERRIDES_SERVICEDIRECTORY",
            format!("http://127.0.0.1:{}/", proxy.port()),
        );
    }

    fn listing(&self, shop: &Namespace, name: &str) -> Option<Listing> {
        let fake = self.0.state();
        let service = path(shop, name);
        let collection = format!("{service}/endpoints");
        let endpoints = fake.children(&collection).map(|name| &fake.resources[name]);
        let endpoints = endpoints
            .map(|endpoint| format!("{}:{}", text(&endpoint["address"]), endpoint["port"]));
        Some(Listing::new(
            &fake.resources.get(&service)?["annotations"],
            endpoints,
        ))
    }

    fn birth(&self, shop: &Namespace, name: &str) -> String {
        self.0
            .state()
            .deleted
            .iter()
            .filter(|deleted| **deleted == path(shop, name))
            .count()
            .to_string()
    }

    fn plant(&self, shop: &Namespace, name: &str, owner: &str) {
        let resources = &mut self.0.state().resources;
        resources
            .entry(format!("namespaces/{}", shop.name()))
            .or_insert(json!({}));
        resources.insert(
            path(shop, name),
            json!({"annotations": {"owner": owner, "count": "7"}}),
        );
    }

    fn tamper(&self, shop: &Namespace, name: &str) {
        self.0.state().resources.get_mut(&path(shop, name)).unwrap()["annotations"]["count"] =
            "99".into();
    }

    fn erase(&self, shop: &Namespace, name: &str) {
        self.0.state().delete(&path(shop, name));
    }

    fn is_empty(&self, _: &Namespace) -> bool {
        self.0.state().resources.is_empty()
    }

    fn traffic(&self) -> Traffic {
        self.0.state().traffic
    }
}
