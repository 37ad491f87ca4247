//! Edits to loaded files, with the EndpointSlices that the controller would then make.
//! [`Poll`](super::Poll) moves the clock. A session that follows a cluster or has a registry
//! refuses them, since what it publishes must be true.

use headcount_core::{Kind, Labels, Name, Selector, Time, parse_duration};
use serde::{Deserialize, Serialize};

use crate::error::selector;
use crate::lookup::{one_namespace, resolve};
use crate::{Error, ErrorCode, Op, Session};

/// Gives a Service another selector.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(deny_unknown_fields)]
pub struct SupposeService {
    /// When. The default is the session's latest time.
    #[serde(default)]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub at: Time,
    /// It may be left out if only one namespace has the name.
    pub namespace: Option<String>,
    /// The Service's name.
    pub name: String,
    /// The whole selector, as in `app=web,tier=front`.
    pub selector: String,
}

impl Op for SupposeService {
    type Answer = ();

    fn run(self, session: &mut Session) -> Result<(), Error> {
        let name = subject(session, Kind::Service, &self.namespace, &self.name)?;
        if session.engine.status().objects.get(&Kind::Pod) == Some(&0)
            && !session.view()?.caveats().predicted
        {
            return Err(Error::new(
                ErrorCode::BadRequest,
                "the input has no pods to select; add them to it",
            ));
        }
        session
            .engine
            .suppose_selector(self.at, &name, labels("selector", &self.selector)?);
        Ok(())
    }
}

/// Gives a pod other labels, or another readiness.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(deny_unknown_fields)]
pub struct SupposePod {
    /// When. The default is the session's latest time.
    #[serde(default)]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub at: Time,
    /// It may be left out if only one namespace has the name.
    pub namespace: Option<String>,
    /// The pod's name.
    pub name: String,
    /// All its labels, as in `app=web,tier=front`.
    pub labels: Option<String>,
    /// Its `Ready` condition.
    pub ready: Option<bool>,
}

impl Op for SupposePod {
    type Answer = ();

    fn run(self, session: &mut Session) -> Result<(), Error> {
        let name = subject(session, Kind::Pod, &self.namespace, &self.name)?;
        let labels = self
            .labels
            .map(|text| labels("labels", &text))
            .transpose()?;
        session
            .engine
            .suppose_pod(self.at, &name, labels, self.ready);
        Ok(())
    }
}

/// Changes the debounce window, also for the falls that are being held.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct SupposeWindow {
    /// When. The default is the session's latest time.
    #[serde(default)]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub at: Time,
    /// A duration, such as `30s`.
    pub window: String,
}

impl Op for SupposeWindow {
    type Answer = ();

    fn run(self, session: &mut Session) -> Result<(), Error> {
        only_on_files(session)?;
        if session.engine.config().debounce.is_none() {
            return Err(Error::new(
                ErrorCode::BadRequest,
                "there is no window to change; configure `debounce` first",
            ));
        }
        let window = parse_duration(&self.window)
            .map_err(|error| Error::new(ErrorCode::BadRequest, error))?;
        session.engine.suppose_window(self.at, window);
        Ok(())
    }
}

fn only_on_files(session: &Session) -> Result<(), Error> {
    if !session.follower.is_empty() {
        return Err(Error::new(
            ErrorCode::BadRequest,
            "this session follows a cluster; load a dump to ask what if",
        ));
    }
    // A registry comes only with `Configure`, which drops what was supposed before.
    if !session.engine.status().registries.is_empty() {
        let message = "this session publishes to a registry; configure one without `registries` to ask what if";
        return Err(Error::new(ErrorCode::BadRequest, message));
    }
    Ok(())
}

fn subject(
    session: &mut Session,
    kind: Kind,
    namespace: &Option<String>,
    name: &str,
) -> Result<Name, Error> {
    only_on_files(session)?;
    resolve(session.view()?, kind, one_namespace(namespace), name)
}

fn labels(what: &str, text: &str) -> Result<Labels, Error> {
    let message = || format!("invalid {what}: give each key one value, as in app=web,tier=front");
    selector::<Selector>(what, Some(text))?
        .to_labels()
        .ok_or_else(|| Error::new(ErrorCode::BadSelector, message()))
}
