//! Starts a session over with new settings.

use headcount_core::publish::Policy;
use headcount_core::{AllowList, Cnwan, Config, Debounce, Engine, Str};
use serde::{Deserialize, Serialize};

use crate::error::selector;
use crate::recording::Recorder;
use crate::request::{DAEMON, not_in_build};
use crate::{Error, ErrorCode, Op, Session};

/// Empties the session and gives it these settings.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Configure {
    /// A random number. It seeds hash tables and jitter, and tells this session's revisions from
    /// another's.
    pub seed: u32,
    /// The namespaces to watch, show and publish. Empty means all.
    pub namespaces: Vec<Str>,
    /// Narrows the namespaces by their labels.
    pub namespace_selector: Option<String>,
    /// Narrows the Services by their labels.
    pub service_selector: Option<String>,
    /// Gives each Service a `published` value.
    #[cfg_attr(feature = "typescript", ts(type = "Partial<Debounce> | null"))]
    pub debounce: Option<Debounce>,
    /// The pod annotations to keep. The default is `prometheus.io/*`.
    pub pod_annotations: Option<AllowList>,
    /// The Service annotations to keep and to copy to registries.
    pub service_annotations: AllowList,
    /// Publishes only what the CN-WAN operator would, with `service_annotations` as its allow list.
    pub cnwan: Option<Cnwan>,
    /// The registries to keep. Jobs name them by their place in this list. The npm module takes
    /// none.
    #[cfg_attr(feature = "typescript", ts(type = "Array<Partial<Policy>>"))]
    pub registries: Vec<Policy>,
    /// Whether [`Poll`](super::Poll) returns a recording's lines.
    pub record: bool,
}

impl Op for Configure {
    type Answer = ();

    fn run(self, session: &mut Session) -> Result<(), Error> {
        if self.debounce.is_none() && !self.registries.is_empty() {
            return Err(Error::new(
                ErrorCode::BadRequest,
                "`registries` needs `debounce`, without which nothing is published",
            ));
        }
        if self.namespaces.iter().any(|namespace| namespace.is_empty()) {
            return Err(Error::new(
                ErrorCode::BadRequest,
                "a namespace cannot be empty; name none to have all",
            ));
        }
        let mut config = Config::default();
        config.seed = self.seed.into();
        config.namespaces = self.namespaces;
        config.namespaces.sort_unstable();
        config.namespaces.dedup();
        config.namespace_selector =
            selector("namespace selector", self.namespace_selector.as_deref())?;
        config.service_selector = selector("Service selector", self.service_selector.as_deref())?;
        config.debounce = self.debounce;
        config.pod_annotations = self
            .pod_annotations
            .unwrap_or_else(|| AllowList(vec!["prometheus.io/*".to_owned()]));
        config.service_annotations = self.service_annotations;
        config.cnwan = self.cnwan;
        if !DAEMON && !self.registries.is_empty() {
            return Err(not_in_build());
        }
        let mut engine = Engine::new(config);
        for policy in self.registries {
            engine.add_registry(policy);
        }
        // Stream ids go on counting, so that late bytes of an old stream reach no new one.
        *session = Session {
            last_stream: session.last_stream,
            ..Session::new(engine)
        };
        session.follower.recorder = self.record.then(Recorder::default);
        Ok(())
    }
}
