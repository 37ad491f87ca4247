//! Whether Services have the backends that someone waits for.

use std::sync::Arc;

use headcount_core::answer::ServiceItem;
use headcount_core::object::{Protocol, ServiceType};
use headcount_core::{Millis, Name, Selector, Str, Time, View};
use serde::{Deserialize, Serialize};

use super::Viewed;
use crate::error::selector;
use crate::{Error, ErrorCode, Op, Session};

/// Asks whether a wait is over. It never blocks: ask again, with the answer's `since`, whenever the
/// view changes and at the answer's `wakeAt`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Wait {
    /// Each `NAMESPACE/NAME`.
    pub services: Vec<String>,
    /// Also the Service and port of every admission webhook.
    pub webhooks: bool,
    /// The fewest ready backends, by default 1. Zero means that none may be ready.
    pub ready: Option<u32>,
    /// Counts only this port of the named Services, by its name or number.
    pub port: Option<String>,
    /// Counts only the pods with these labels.
    pub label_selector: Option<String>,
    /// How long it must hold without a break.
    pub stable_for_ms: Millis,
    /// The time.
    pub now: Time,
    /// From the answer before.
    pub since: Option<Time>,
}

/// How a wait stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Waited {
    /// Whether it is over.
    pub done: bool,
    /// Since when it has held, if it holds.
    pub since: Option<Time>,
    /// When it will be over if nothing changes.
    pub wake_at: Option<Time>,
    /// The Services that exist, as they stand.
    pub items: Vec<Arc<ServiceItem>>,
    /// What is still waited for.
    pub unmet: Vec<Unmet>,
}

/// A Service that is not as it is wanted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Unmet {
    /// The namespace.
    pub namespace: Str,
    /// The name.
    pub name: Str,
    /// For people, to follow the name.
    pub message: String,
}

impl Op for Wait {
    type Answer = Viewed<Waited>;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        let pods: Selector = selector("label selector", self.label_selector.as_deref())?;
        let names = service_names(&self.services, self.webhooks)?;
        let view = session.view()?;
        let mut items: Vec<Arc<ServiceItem>> = Vec::new();
        let mut unmet = Vec::new();
        let mut examine = |name: Name, port: Option<&str>, is_webhook: bool| {
            let mut all = view.services(Some(&name.namespace), None);
            let item = all.find(|item| item.name == name.name);
            let message = match item {
                None => Some("does not exist".to_owned()),
                // The API server calls its host name, and there is nothing to count.
                Some(item) if is_webhook && item.service_type == ServiceType::ExternalName => None,
                Some(item) => self.shortfall(view, item, port, &pods),
            };
            items.extend(item.filter(|item| !items.contains(item)).cloned());
            unmet.extend(message.map(|message| Unmet {
                namespace: name.namespace.clone(),
                name: name.name,
                message,
            }));
        };
        for name in names {
            examine(name, self.port.as_deref(), false);
        }
        if self.webhooks {
            for (name, port) in view.webhook_services() {
                examine(name, Some(&port.to_string()), true);
            }
        }

        let holds = unmet.is_empty() && !view.caveats().stale;
        let since = holds.then(|| self.since.unwrap_or(self.now).min(self.now));
        let due = since.map(|since| Time(since.0.saturating_add(self.stable_for_ms)));
        let waited = Waited {
            done: due.is_some_and(|due| due <= self.now),
            since,
            wake_at: due.filter(|due| *due > self.now),
            items,
            unmet,
        };
        Ok(Viewed::new(view, waited))
    }
}

impl Wait {
    /// What a Service lacks, if anything.
    fn shortfall(
        &self,
        view: View<'_>,
        item: &ServiceItem,
        port: Option<&str>,
        pods: &Selector,
    ) -> Option<String> {
        let name = Name::new(item.namespace.clone(), item.name.clone());
        let (mut ready, by_port) = view.ready_among(&name, pods).unwrap_or_default();
        let mut place = String::new();
        if let Some(wanted) = port {
            // A number that is both a TCP and a UDP port means the first, and a name tells them apart.
            let ports = item.ports.iter().zip(by_port);
            let found = ports
                .filter(|(port, _)| port.name == wanted || wanted.parse() == Ok(port.port))
                .min_by_key(|(port, _)| port.protocol != Protocol::Tcp);
            let Some((_, on_port)) = found else {
                return Some(format!("has no port {wanted:?}"));
            };
            ready = on_port;
            place = format!(" on port {wanted}");
        }
        if !pods.is_empty() {
            place += &format!(" among the pods with {pods}");
        }
        let wanted = self.ready.unwrap_or(1);
        let is_met = if wanted == 0 {
            ready == 0
        } else {
            ready >= wanted
        };
        (!is_met).then(|| format!("has {ready} ready{place}, and the wait is for {wanted}"))
    }
}

/// Reads each `NAMESPACE/NAME`. Both go into a watch's path and selectors, so only what Kubernetes
/// allows in them passes.
pub(crate) fn service_names(services: &[String], webhooks: bool) -> Result<Vec<Name>, Error> {
    let refusal = |message: String| Error::new(ErrorCode::BadRequest, message);
    if services.is_empty() && !webhooks {
        return Err(refusal("there is no Service to wait for; name one".into()));
    }
    let is_label = |text: &str| {
        let is_plain = |c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'-');
        (1..=63).contains(&text.len())
            && text.bytes().all(is_plain)
            && text.trim_matches('-') == text
    };
    let read = |text: &String| match text.split_once('/') {
        Some((namespace, name)) if is_label(namespace) && is_label(name) => {
            Ok(Name::new(namespace, name))
        }
        _ => Err(refusal(format!(
            "no Service can be named {text:?}; write NAMESPACE/NAME, in lower-case letters, digits and '-'"
        ))),
    };
    services.iter().map(read).collect()
}
