//! What Prometheus and DNS clients ask.

use headcount_core::discovery::{
    Cursor, RecordType, Resolution, Role, TargetFilter, TargetGroup, Zone,
};
use headcount_core::object::AddressType;
use headcount_core::{Name, Str};
use serde::{Deserialize, Serialize};

use super::Viewed;
use crate::error::selector;
use crate::paging::page_size;
use crate::{Error, ErrorCode, Op, Session};

/// Lists Prometheus' scrape targets. `namespace`, `service` and `port` take several values with
/// commas between them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Targets {
    /// What the targets stand for.
    pub role: Role,
    /// Narrows them by namespace.
    pub namespace: Option<String>,
    /// Narrows them by the Service's `NAME` or `NAMESPACE/NAME`.
    pub service: Option<String>,
    /// Narrows them by the port's name or number.
    pub port: Option<String>,
    /// Narrows them by the pod's labels.
    pub label_selector: Option<String>,
    /// Narrows them by the Service's labels.
    pub service_selector: Option<String>,
    /// Whether to list those that are not ready too.
    pub include_not_ready: bool,
    /// `ipv4` or `ipv6`, to have addresses of that family only.
    pub family: Option<String>,
    /// About the most targets to give and objects to look at. The default is all.
    pub limit: Option<u32>,
    /// From the page before.
    #[serde(rename = "continue")]
    pub next: Option<Cursor>,
}

/// The targets, or a page of them. A page can be empty without being the last.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct TargetList {
    /// The elements of the list that Prometheus reads.
    pub items: Vec<TargetGroup>,
    /// Gets the next page, if there is one.
    #[serde(rename = "continue", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub next: Option<Cursor>,
}

impl Targets {
    fn filter(&self) -> Result<TargetFilter, Error> {
        let list = |text: &Option<String>| -> Vec<Str> {
            let values = text
                .as_deref()
                .unwrap_or_default()
                .split(',')
                .map(str::trim);
            values
                .filter(|value| !value.is_empty())
                .map(Str::from)
                .collect()
        };
        let mut filter = TargetFilter::default();
        filter.role = self.role;
        filter.include_not_ready = self.include_not_ready;
        filter.namespaces = list(&self.namespace);
        filter.services = list(&self.service);
        filter.ports = list(&self.port);
        filter.pod_labels = selector("label selector", self.label_selector.as_deref())?;
        filter.service_labels = selector("Service selector", self.service_selector.as_deref())?;
        let family = self.family.as_deref().unwrap_or_default();
        filter.family = match family.to_ascii_lowercase().as_str() {
            "" => None,
            "ipv4" => Some(AddressType::IPv4),
            "ipv6" => Some(AddressType::IPv6),
            other => {
                return Err(Error::new(
                    ErrorCode::BadRequest,
                    format!("`family` is ipv4 or ipv6, not {other:?}"),
                ));
            }
        };
        if self.role != Role::Endpointslice
            && !(filter.services.is_empty() && filter.service_labels.is_empty())
        {
            let message =
                "a pod role has no Services; leave out `role`, or `service` and `serviceSelector`";
            return Err(Error::new(ErrorCode::BadRequest, message));
        }
        Ok(filter)
    }
}

impl Op for Targets {
    type Answer = Viewed<TargetList>;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        let filter = self.filter()?;
        // Prometheus keeps its targets when it is refused, and drops them when it gets none.
        let of_services = filter
            .services
            .iter()
            .filter_map(|service| Some(service.split_once('/')?.0));
        let named: Vec<_> = filter
            .namespaces
            .iter()
            .map(Str::as_str)
            .chain(of_services)
            .collect();
        let is_unread = |namespace: &&str| {
            session
                .engine
                .unread_namespaces()
                .any(|unread| unread == namespace)
        };
        let unread = if named.iter().all(is_unread) {
            named.first().copied()
        } else {
            None
        };
        let view = session.view_of(unread)?;
        let effort = page_size(self.limit);
        let (items, next) = view.targets(&filter, self.next.as_ref(), effort);
        Ok(Viewed::new(view, TargetList { items, next }))
    }
}

/// Answers a DNS question. Before the first sync it fails with `not-synced`, unless the name cannot
/// be ours.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Resolve {
    /// The name, in any letter case.
    pub name: String,
    /// The type of record. The default is `A`.
    #[serde(default, rename = "type")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub kind: RecordType,
    /// The zone to answer for.
    #[serde(default)]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub zone: Zone,
}

impl Op for Resolve {
    type Answer = Resolution;

    fn run(self, session: &mut Session) -> Result<Resolution, Error> {
        if !self.zone.may_hold(&self.name) {
            return Ok(Resolution::default());
        }
        Ok(session
            .view_of(self.zone.namespace_of(&self.name).as_deref())?
            .resolve(&self.zone, &self.name, self.kind))
    }
}

/// Asks which Services' DNS records may have changed, for a host that keeps answers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Touched {
    /// An earlier [`pulse`](super::Output::pulse).
    pub since: u64,
}

impl Op for Touched {
    /// `None` if any may have. Changes are kept from the first request on, and the last 4,096 only.
    type Answer = Option<Vec<Name>>;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        session.engine.keep_changes();
        Ok(session.view()?.touched_since(self.since))
    }
}
