//! Questions about Services, pods and addresses. Before the first sync they fail with `not-synced`.

use std::ops::Deref;
use std::sync::Arc;

use headcount_core::answer::{
    Caveats, IpOwner, Offer, PodDetail, PodItem, ServiceDetail, ServiceItem,
};
use headcount_core::{Kind, Name, PodFilter, Str, View, parse_ip};
use serde::{Deserialize, Serialize};

use crate::error::selector;
use crate::lookup::one_namespace;
use crate::{Error, ErrorCode, Op, Session};

/// An answer, and what to know before trusting it. In JSON the two are one object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Viewed<T> {
    /// The answer.
    #[serde(flatten)]
    pub body: T,
    /// Whether it is predicted, stale or partial.
    #[serde(flatten)]
    pub caveats: Caveats,
}

impl<T> Viewed<T> {
    pub(crate) fn new(view: View<'_>, body: T) -> Self {
        Viewed {
            body,
            caveats: view.caveats(),
        }
    }

    /// Notes kinds that the answer would have drawn on.
    pub(crate) fn without(mut self, kinds: Vec<Kind>) -> Self {
        self.caveats.omitted.extend(kinds);
        self
    }
}

impl<T> Deref for Viewed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.body
    }
}

/// A list, or a page of one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct List<T> {
    /// The items, by namespace and name.
    pub items: Vec<T>,
    /// Where a watch can follow on. Only a session that debounces or watches gives one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub revision: Option<String>,
    /// Gets the next page, if there is one.
    #[serde(rename = "continue", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub next: Option<String>,
}

/// Lists Services with their counts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Services {
    /// One namespace, or all.
    pub namespace: Option<String>,
    /// Narrows them by their own labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_selector: Option<String>,
    /// The most items to give. The default is all.
    pub limit: Option<u32>,
    /// From the page before.
    #[serde(rename = "continue")]
    pub next: Option<String>,
}

impl Op for Services {
    type Answer = Viewed<List<Arc<ServiceItem>>>;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        let labels = selector("label selector", self.label_selector.as_deref())?;
        session.view_of(one_namespace(&self.namespace))?;
        session.page(
            self.limit,
            self.next.as_deref(),
            |item: &Arc<ServiceItem>| Name::new(item.namespace.clone(), item.name.clone()),
            |view, after, most| {
                view.labelled_services(one_namespace(&self.namespace), &labels, after)
                    .take(most)
                    .cloned()
                    .collect()
            },
        )
    }
}

/// Gets one Service with its backends.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(deny_unknown_fields)]
pub struct Service {
    /// It may be left out if only one namespace has the name.
    pub namespace: Option<String>,
    /// The name.
    pub name: String,
}

impl Op for Service {
    type Answer = Viewed<ServiceDetail>;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        let (view, name) = session.find(Kind::Service, &self.namespace, &self.name)?;
        Ok(Viewed::new(
            view,
            view.service(&name).expect("it was just found"),
        ))
    }
}

/// Gets what a health check of one Service rests on, at the same cost for any number of backends.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Probe {
    /// The namespace.
    pub namespace: String,
    /// The name.
    pub name: String,
}

impl Op for Probe {
    /// `None` if there is no such Service.
    type Answer = Option<Offer>;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        let view = session.view_of(Some(&self.namespace))?;
        Ok(view.offer(&Name::new(self.namespace, self.name)))
    }
}

/// Lists pods.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Pods {
    /// One namespace, or all.
    pub namespace: Option<String>,
    /// Narrows them by labels.
    pub label_selector: Option<String>,
    /// Narrows them by fields.
    pub field_selector: Option<String>,
    /// The most items to give. The default is all.
    pub limit: Option<u32>,
    /// From the page before.
    #[serde(rename = "continue")]
    pub next: Option<String>,
}

pub(super) fn pod_filter(
    namespace: &Option<String>,
    labels: &Option<String>,
    fields: &Option<String>,
) -> Result<PodFilter, Error> {
    let mut filter = PodFilter::default();
    filter.namespace = one_namespace(namespace).map(Str::from);
    filter.labels = selector("label selector", labels.as_deref())?;
    filter.fields = selector("field selector", fields.as_deref())?;
    Ok(filter)
}

impl Op for Pods {
    type Answer = Viewed<List<PodItem>>;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        let filter = pod_filter(&self.namespace, &self.label_selector, &self.field_selector)?;
        session.view_of(one_namespace(&self.namespace))?;
        session.page(
            self.limit,
            self.next.as_deref(),
            |item: &PodItem| Name::new(item.namespace.clone(), item.name.clone()),
            |view, after, most| view.pods(&filter, after).take(most).collect(),
        )
    }
}

/// Gets one pod with its Services, its owners and all that selects it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(deny_unknown_fields)]
pub struct Pod {
    /// It may be left out if only one namespace has the name.
    pub namespace: Option<String>,
    /// The name.
    pub name: String,
}

impl Op for Pod {
    type Answer = Viewed<PodDetail>;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        let unwatched = session
            .follower
            .unwatched(Kind::ALL.iter().copied().filter(|kind| kind.is_workload()));
        let (view, name) = session.find(Kind::Pod, &self.namespace, &self.name)?;
        Ok(Viewed::new(view, view.pod(&name).expect("it was just found")).without(unwatched))
    }
}

/// Asks whose address this is. One that nothing has is `not-found`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Ip {
    /// An IPv4 or IPv6 address.
    pub address: String,
}

/// The objects that have an address.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Owners {
    /// Live ones first.
    pub owners: Vec<IpOwner>,
}

impl Op for Ip {
    type Answer = Viewed<Owners>;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        let invalid = || {
            Error::new(
                ErrorCode::BadRequest,
                format!(
                    "{:?} is not an IP address; give one without a port, such as 10.0.0.5",
                    self.address
                ),
            )
        };
        let ip = parse_ip(&self.address).ok_or_else(invalid)?;
        let view = session.view()?;
        let owners = view.ip_owners(ip);
        if owners.is_empty() {
            return Err(Error::new(
                ErrorCode::NotFound,
                format!("no pod, Service or endpoint has the address {ip}"),
            ));
        }
        Ok(Viewed::new(view, Owners { owners }))
    }
}
