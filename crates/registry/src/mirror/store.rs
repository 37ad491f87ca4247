//! What differs from one registry to the next.

use std::time::Instant;

use async_trait::async_trait;
use headcount_core::Name;
use headcount_core::publish::{Entry, Outcome};

use super::ledger::{Ledger, Version};
use super::plan::PlanStep;
use super::record::{Location, Wanted};
use crate::Error;

/// A registry's limits and requests. It holds no rule about ownership or order.
#[async_trait]
pub(crate) trait Store: Send + 'static {
    /// Whether readers watch for deleted endpoints, and then look up their service.
    const IS_WATCHED: bool = false;
    /// Whether the registry deletes a Service's records by itself when that Service goes.
    const COLLECTS_GARBAGE: bool = false;
    /// Whether a Service has only endpoints, which all carry its count, so that a large one is
    /// better written in turns.
    const TAKES_TURNS: bool = false;

    fn now(&self) -> Instant {
        Instant::now()
    }

    /// Turns CN-WAN's tree for `entry` into the records that this registry would give back once it
    /// is written. An error says why it cannot hold them.
    fn shape(&mut self, service: &Name, entry: &Entry, tree: Wanted) -> Result<Wanted, String>;

    /// What to report about a Service although all of its records are written.
    fn flaw(&self, _service: &Name) -> Option<Outcome> {
        None
    }

    /// What this registry's users call the record at `location`.
    fn path(&self, location: &Location) -> String;

    /// Whether `next` may go in the same call to [`Store::apply`] as `batch`, which is not empty.
    fn fits(&self, batch: &[PlanStep], next: &PlanStep) -> bool;

    /// Notes every record in `scope`, a parent before its children.
    async fn load(&mut self, scope: Scope<'_>, ledger: &mut Ledger) -> Result<(), Error>;

    /// Carries out the steps, and returns the record's new version or a fault for each.
    async fn apply(&mut self, steps: &[PlanStep]) -> Vec<Result<Version, Fault>>;
}

/// What to read.
#[derive(Clone, Copy)]
pub(crate) enum Scope<'a> {
    /// These namespaces, or all if there are none.
    Namespaces(&'a [String]),
    /// One Service and its namespace record.
    Service(&'a Name),
}

/// Why a step was not carried out.
#[derive(Clone, Debug)]
pub(crate) enum Fault {
    /// The registry is not as it was seen. Reading it again will help.
    Stale,
    /// The registry will not take this step, or another in the same transaction.
    Rejected(String),
    /// The registry takes nothing at present.
    Failed(Error),
}

impl Fault {
    /// The same fault, met while reading.
    pub fn into_error(self) -> Error {
        match self {
            Fault::Stale => Error::server(
                "the registry knows no such place; check the address given to --registry",
            ),
            Fault::Rejected(reason) => Error::server(reason),
            Fault::Failed(error) => error,
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Fault::Failed(error)
    }
}

impl Scope<'_> {
    /// Whether the Service is in scope, or for an empty name its namespace.
    pub fn holds(self, service: &Name) -> bool {
        match self {
            Scope::Namespaces(names) => {
                names.is_empty() || names.iter().any(|name| service.namespace == name.as_str())
            }
            Scope::Service(only) => {
                only.namespace == service.namespace && (service.name.is_empty() || only == service)
            }
        }
    }
}
