//! Reads what people paste from kubectl, a log or a manifest.

use super::Terms;
use crate::model::{Kind, Name, parse_ip};

/// All that the text could stand for, the likeliest first.
pub(super) fn readings(text: &str) -> Vec<Terms> {
    let lower = text.to_ascii_lowercase();
    let readings = [object(&lower), labels(text), host(&lower)];
    readings.into_iter().flatten().collect()
}

/// `svc/web`, `deployment.apps/web` or `zone/a`.
fn object(text: &str) -> Option<Terms> {
    let (kind, name) = text.split_once('/')?;
    if !is_name(name) {
        return None;
    }
    if kind == "zone" {
        return Some(Terms::Zone(name.into()));
    }
    match Kind::from_kubectl(kind)? {
        Kind::Node => Some(Terms::Node(name.into())),
        kind @ (Kind::Service | Kind::Pod) => Some(Terms::Named(kind, Name::new("", name))),
        kind if kind.is_workload() => Some(Terms::Object(kind.name().into(), Name::new("", name))),
        _ => None,
    }
}

/// `app: web tier: front`, as lines of YAML arrive in a box of one line, or `{"app":"web"}`.
fn labels(text: &str) -> Option<Terms> {
    let is_filler = |c: char| c.is_whitespace() || "{}\"',".contains(c);
    let mut selector = String::new();
    let mut rest = text;
    while !rest.is_empty() {
        let (key, after) = rest.split_once(':')?;
        let after = after.trim_start_matches(is_filler);
        let (value, later) = after.split_once(is_filler).unwrap_or((after, ""));
        // The line above the labels, such as `selector:`, is often copied with them.
        if value.ends_with(':') || later.starts_with(':') {
            rest = after;
            continue;
        }
        if !selector.is_empty() {
            selector.push(',');
        }
        selector.extend([key.trim_matches(is_filler), "=", value]);
        rest = later.trim_start_matches(is_filler);
    }
    let selector = Some(selector).filter(|it| !it.is_empty() && !text.contains('='));
    Some(Terms::Labels(selector?.parse().ok()?))
}

/// `web:80`, `web.shop`, `web-0.web.shop.svc` or `http://web.shop.svc/cart`.
fn host(text: &str) -> Option<Terms> {
    let url = text.split_once("://").map(|(_, rest)| rest);
    let rest = url.unwrap_or(text);
    let (authority, path) = rest.split_once(['/', '?', '#']).unwrap_or((rest, ""));
    let (host, port) = authority.rsplit_once(':').unwrap_or((authority, ""));
    if let Some(ip) = url.and_then(|_| parse_ip(host.trim_matches(['[', ']']))) {
        return Some(Terms::Address(ip));
    }
    // `shop/web` is no host with a path, and `shop.example/cart` is for an Ingress to answer.
    let is_host = url.is_some() || !port.is_empty() || path.is_empty();
    if !is_name(host) || !is_name(port) {
        return None;
    }
    let (kind, namespace, name) = match Vec::from_iter(host.trim_end_matches('.').split('.'))[..] {
        [name] if url.is_some() || !port.is_empty() => (Kind::Service, "", name),
        [name, namespace] if is_host => (Kind::Service, namespace, name),
        [name, namespace, "svc", ..] => (Kind::Service, namespace, name),
        [name, _, namespace, "svc", ..] => (Kind::Pod, namespace, name),
        _ => return None,
    };
    Some(Terms::Named(kind, Name::new(namespace, name)))
}

fn is_name(text: &str) -> bool {
    text.bytes()
        .all(|it| it.is_ascii_alphanumeric() || b"-.".contains(&it))
}
