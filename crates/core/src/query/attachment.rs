//! Which listeners a route attaches to, by the Gateway API's rules.

use super::View;
use crate::model::Kind;
use crate::model::related::{GATEWAY_GROUP, Listener, ParentRef};
use crate::store::RelatedRow;

/// How a route stands with one of its parents.
pub(super) enum Attachment<'a> {
    /// To these listeners of this Gateway or ListenerSet.
    Attached(&'a RelatedRow, Vec<&'a Listener>),
    /// The parent is of a kind that we do not judge, or could not be read.
    Unknown,
    /// There is no such Gateway or ListenerSet.
    NoParent,
    /// No listener has the wanted name and port.
    NoListener(&'a RelatedRow),
    /// These listeners fit, and none takes the route's kind.
    KindRefused(&'a RelatedRow, Vec<&'a Listener>),
    /// These listeners would take it from another namespace.
    NamespaceRefused(&'a RelatedRow, Vec<&'a Listener>),
    /// These listeners would take it, and share no host name with it.
    NoHostname(&'a RelatedRow, Vec<&'a Listener>),
}

impl<'a> View<'a> {
    pub(super) fn attachment(self, route: &RelatedRow, wanted: &ParentRef) -> Attachment<'a> {
        let kind = match Kind::from_name(&wanted.target.kind) {
            _ if wanted.target.group != GATEWAY_GROUP => return Attachment::Unknown,
            Some(kind @ (Kind::Gateway | Kind::ListenerSet)) => kind,
            _ => return Attachment::Unknown,
        };
        let name = route.name_of(&wanted.target);
        let Some(parent) = self.cluster.store.related.get(kind, &name) else {
            return if self.cluster.knows(kind, &name.namespace) {
                Attachment::NoParent
            } else {
                Attachment::Unknown
            };
        };
        let mut listeners = Vec::from_iter(&parent.listeners);
        listeners.retain(|it| {
            (wanted.section.is_empty() || it.name == wanted.section)
                && wanted.port.is_none_or(|port| it.port == port)
        });
        if listeners.is_empty() {
            return Attachment::NoListener(parent);
        }
        if !narrow(&mut listeners, |it| takes_kind(it, route.kind)) {
            return Attachment::KindRefused(parent, listeners);
        }
        let namespace = &route.name.namespace;
        if !narrow(&mut listeners, |it| {
            self.admits(&it.namespaces, parent, namespace)
        }) {
            return Attachment::NamespaceRefused(parent, listeners);
        }
        let shares_host = |listener: &Listener| {
            let mut hostnames = route.hostnames.iter();
            route.hostnames.is_empty() || hostnames.any(|it| intersect(it, &listener.hostname))
        };
        if !narrow(&mut listeners, shares_host) {
            return Attachment::NoHostname(parent, listeners);
        }
        Attachment::Attached(parent, listeners)
    }
}

/// Keeps the listeners that pass, unless none does. Returns whether any did.
fn narrow(listeners: &mut Vec<&Listener>, passes: impl Fn(&Listener) -> bool) -> bool {
    let any = listeners.iter().any(|it| passes(it));
    if any {
        listeners.retain(|it| passes(it));
    }
    any
}

fn takes_kind(listener: &Listener, kind: Kind) -> bool {
    let mut kinds = listener.kinds.iter();
    let is_listed = kinds.any(|it| it.group == GATEWAY_GROUP && it.kind == kind.name());
    let fits = match listener.protocol.as_str() {
        "HTTP" | "HTTPS" => matches!(kind, Kind::HTTPRoute | Kind::GRPCRoute),
        // A listener that ends TLS may pass on plain TCP.
        "TLS" => matches!(kind, Kind::TLSRoute | Kind::TCPRoute),
        "TCP" => kind == Kind::TCPRoute,
        "UDP" => kind == Kind::UDPRoute,
        _ => true,
    };
    fits && (is_listed || listener.kinds.is_empty())
}

/// Whether a host name of the Gateway API stands for `host`. Its wildcard is one label or more, and
/// an empty one stands for all.
pub(super) fn covers(pattern: &str, host: &str) -> bool {
    match pattern.strip_prefix('*') {
        Some(suffix) => host.len() > suffix.len() && host.ends_with(suffix),
        None => pattern.is_empty() || pattern == host,
    }
}

fn intersect(a: &str, b: &str) -> bool {
    a == b || covers(a, b) || covers(b, a)
}
