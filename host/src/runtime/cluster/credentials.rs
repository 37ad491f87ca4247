//! Keeps the current credential, and gets the next when it expires or is refused.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use http::{HeaderValue, StatusCode};
use tokio::time::Instant;

use super::identity::Identity;
use crate::runtime::terminal::printable;

/// The pause before another try after one that failed or was refused. It doubles until a credential
/// is accepted.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How long a credential is used that had expired when it came. Its issuer's clock may differ from
/// ours.
const BENEFIT_OF_DOUBT: Duration = Duration::from_secs(10);
/// How long a renewal may take before the log says that requests are waiting for it.
const SLOW_RENEWAL: Duration = Duration::from_secs(30);

/// What a request presents.
pub struct Credential {
    pub bearer: Option<HeaderValue>,
    pub identity: Option<Identity>,
    /// By the wall clock, which runs on while a laptop sleeps.
    pub expires: Option<SystemTime>,
}

impl Credential {
    pub fn is_same_as(&self, other: &Credential) -> bool {
        self.bearer == other.bearer && self.identity == other.identity
    }

    fn has_expired(&self) -> bool {
        self.expires
            .is_some_and(|expires| expires <= SystemTime::now())
    }
}

/// The `Authorization` header for a token.
pub fn bearer(token: &str) -> Result<HeaderValue, Unavailable> {
    let mut header = HeaderValue::try_from(format!("Bearer {}", token.trim())).map_err(|_| {
        Unavailable("the token has a line break or a control character in it; copy it again".into())
    })?;
    header.set_sensitive(true);
    Ok(header)
}

/// Why there is no credential, and what to do. It never quotes a secret.
#[derive(Clone, Debug)]
pub struct Unavailable(pub String);

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unavailable {}

/// Where credentials come from.
pub trait Source: Send {
    /// Gets a new one. It may block.
    fn fetch(&mut self) -> Result<Credential, Unavailable>;
    /// Its name in the log.
    fn name(&self) -> String;
}

type Outcome = Result<Arc<Credential>, Unavailable>;

pub struct Credentials {
    /// Locked for as long as a renewal runs.
    source: Arc<tokio::sync::Mutex<Box<dyn Source>>>,
    latest: Mutex<Option<Latest>>,
}

/// The latest renewal.
struct Latest {
    outcome: Outcome,
    ended: Instant,
    is_refused: bool,
    /// How long a failure or a refused credential stands, from `ended`.
    pause: Duration,
    was_accepted: bool,
}

impl Latest {
    /// Whether the outcome is still to be used, in place of another renewal.
    fn stands(&self) -> bool {
        match &self.outcome {
            Ok(credential) if credential.has_expired() => false,
            Ok(_) if !self.is_refused => true,
            _ => self.ended.elapsed() < self.pause,
        }
    }

    fn was_in_vain(&self) -> bool {
        self.outcome.is_err() || (self.is_refused && !self.was_accepted)
    }
}

impl Credentials {
    pub fn new(source: Box<dyn Source>) -> Arc<Self> {
        Arc::new(Credentials {
            source: Arc::new(tokio::sync::Mutex::new(source)),
            latest: Mutex::default(),
        })
    }

    /// The credential to use now. All callers share one renewal, which goes on even if they all
    /// give up.
    pub async fn current(self: &Arc<Self>) -> Outcome {
        if let Some(outcome) = self.standing() {
            return outcome;
        }
        let mut source = self.source.clone().lock_owned().await;
        // Whoever held the lock may have renewed it meanwhile.
        if let Some(outcome) = self.standing() {
            return outcome;
        }
        let this = self.clone();
        let name = source.name();
        let is_first = self.latest().is_none();
        // The lock moves to the thread, and is freed only once the outcome is kept.
        let mut renewal = tokio::task::spawn_blocking(move || this.keep(source.fetch()));
        let watched = tokio::spawn(async move {
            if let Ok(outcome) = tokio::time::timeout(SLOW_RENEWAL, &mut renewal).await {
                return outcome;
            }
            // At the start, a person may be logging in.
            if !is_first {
                tracing::warn!(
                    "requests to the API server are still waiting for {}",
                    printable(&name)
                );
            }
            renewal.await
        });
        watched
            .await
            .flatten()
            .unwrap_or_else(|error| Err(Unavailable(error.to_string())))
    }

    /// Notes what the server made of a credential. News of one that has been replaced is too old to
    /// matter.
    pub fn handle_status(&self, credential: &Arc<Credential>, status: StatusCode) {
        let Some(latest) = &mut *self.latest() else {
            return;
        };
        if !latest
            .outcome
            .as_ref()
            .is_ok_and(|current| Arc::ptr_eq(current, credential))
        {
            return;
        }
        if status == StatusCode::UNAUTHORIZED {
            latest.is_refused = true;
        } else if status.is_success() {
            latest.was_accepted = true;
            latest.pause = FIRST_PAUSE;
        }
    }

    fn standing(&self) -> Option<Outcome> {
        self.latest()
            .as_ref()
            .filter(|latest| latest.stands())
            .map(|latest| latest.outcome.clone())
    }

    /// Stores the outcome of a renewal.
    fn keep(&self, mut fetched: Result<Credential, Unavailable>) -> Outcome {
        if let Ok(credential) = &mut fetched
            && credential.has_expired()
        {
            credential.expires = Some(SystemTime::now() + BENEFIT_OF_DOUBT);
        }
        let outcome = fetched.map(Arc::new);
        let mut latest = self.latest();
        // A refusal may be all that the log has told so far. The first failure ends the command,
        // which reports it.
        if let Err(Unavailable(why)) = &outcome
            && let Some(before) = &*latest
            && before.outcome.is_ok()
        {
            tracing::warn!("cannot renew the credentials: {}", printable(why));
        }
        let pause = match &*latest {
            Some(before) if before.was_in_vain() => LONGEST_PAUSE.min(before.pause * 2),
            _ => FIRST_PAUSE,
        };
        let ended = Instant::now();
        *latest = Some(Latest {
            outcome: outcome.clone(),
            ended,
            is_refused: false,
            pause,
            was_accepted: false,
        });
        outcome
    }

    fn latest(&self) -> MutexGuard<'_, Option<Latest>> {
        self.latest.lock().expect("nothing panics with the lock")
    }
}
