//! Registries that are a tree of resources with no transactions and no conditional writes: the two
//! cloud ones.
//!
//! In place of a condition, each record is read again just before it is changed, and a parent is
//! listed just before it is deleted.

use async_trait::async_trait;
use futures_util::future::{join_all, try_join_all};
use headcount_core::Name;
use headcount_core::publish::Entry;

use crate::mirror::{
    Action, Fault, Ledger, Location, Mirror, OWNER_KEY, PlanStep, Reading, Record, Scope, Store,
};
use crate::mirror::{Version, Wanted};
use crate::{Error, Options, Registry};

/// How many requests are under way at once.
const CONCURRENCY: usize = 16;

/// Plain requests. Where a record or its parent is missing, or a new one exists already, the fault
/// is `Stale`.
#[async_trait]
pub(crate) trait Tree: Send + Sync + 'static {
    /// Says why the registry cannot hold these records, if it cannot.
    fn check(&self, service: &Name, wanted: &Wanted) -> Result<(), String>;

    /// The records directly under `parent`, or the namespaces. Those outside `scope` may be left
    /// out.
    async fn list(
        &self,
        parent: Option<&Location>,
        scope: Scope<'_>,
    ) -> Result<Vec<(Location, Record)>, Fault>;

    async fn get(&self, location: &Location) -> Result<Record, Fault>;

    /// Replaces `current`, or creates the record if there is none.
    async fn put(
        &self,
        location: &Location,
        record: &Record,
        current: Option<&Record>,
    ) -> Result<(), Fault>;

    async fn delete(&self, location: &Location) -> Result<(), Fault>;
}

pub(crate) fn open(tree: impl Tree, options: &Options) -> Result<Box<dyn Registry>, Error> {
    let store = Checked {
        tree,
        owner: options.owner.clone(),
        adopt_owner: options.adopt_owner.clone(),
    };
    Mirror::open(store, options)
}

/// Makes a [`Store`] of a [`Tree`], by checking each step's condition with a read.
struct Checked<T> {
    tree: T,
    owner: String,
    adopt_owner: Option<String>,
}

impl<T: Tree> Checked<T> {
    async fn children(
        &self,
        parent: Option<&Location>,
        scope: Scope<'_>,
    ) -> Result<Vec<(Location, Record)>, Error> {
        match self.tree.list(parent, scope).await {
            // The parent has gone since it was listed.
            Err(Fault::Stale) if parent.is_some() => Ok(Vec::new()),
            result => result.map_err(Fault::into_error),
        }
    }

    async fn carry_out(&self, step: &PlanStep) -> Result<Version, Fault> {
        let mut current = None;
        if let Some(seen) = step.seen {
            let expected = if seen.is_ours() {
                Some(self.owner.as_str())
            } else {
                self.adopt_owner.as_deref()
            };
            let record = self.tree.get(&step.location).await?;
            if record.get(OWNER_KEY) != expected {
                return Err(Fault::Stale);
            }
            current = Some(record);
        }
        match &step.action {
            Action::Put(record) => {
                self.tree
                    .put(&step.location, record, current.as_ref())
                    .await?
            }
            Action::Delete => {
                // Service Directory would delete the children too, whoever owns them.
                if !matches!(step.location, Location::Endpoint(..)) {
                    let everything = Scope::Namespaces(&[]);
                    let children = self.tree.list(Some(&step.location), everything).await?;
                    if !children.is_empty() {
                        return Err(Fault::Stale);
                    }
                }
                self.tree.delete(&step.location).await?;
            }
            Action::Verify => {}
        }
        Ok(0)
    }
}

#[async_trait]
impl<T: Tree> Store for Checked<T> {
    fn shape(&mut self, service: &Name, _: &Entry, tree: Wanted) -> Result<Wanted, String> {
        self.tree.check(service, &tree)?;
        Ok(tree)
    }

    fn path(&self, location: &Location) -> String {
        location.path()
    }

    /// The steps of a batch run side by side, so they must be on one level, and all puts or none.
    fn fits(&self, batch: &[PlanStep], next: &PlanStep) -> bool {
        let kind = |step: &PlanStep| {
            (
                std::mem::discriminant(&step.location),
                step.record().is_some(),
            )
        };
        batch.len() < CONCURRENCY && batch.iter().all(|step| kind(step) == kind(next))
    }

    async fn load(&mut self, scope: Scope<'_>, ledger: &mut Ledger) -> Result<(), Error> {
        // What is still to be listed. `None` is the root, whose children are the namespaces.
        let mut parents = vec![None];
        while !parents.is_empty() {
            let next = parents.split_off(parents.len().saturating_sub(CONCURRENCY));
            let lists = try_join_all(
                next.iter()
                    .map(|parent| self.children(parent.as_ref(), scope)),
            )
            .await?;
            for (location, record) in lists.into_iter().flatten() {
                if !scope.holds(&location.name()) {
                    continue;
                }
                let reading = Reading {
                    record,
                    ..Reading::default()
                };
                let foreign = ledger.note(location.clone(), &reading);
                match location {
                    Location::Endpoint(..) => {}
                    // Listing every stranger's endpoints would use up the quota. Ours matter after
                    // a change of hands.
                    Location::Service(_) if foreign && matches!(scope, Scope::Namespaces(_)) => {}
                    parent => parents.push(Some(parent)),
                }
            }
        }
        Ok(())
    }

    async fn apply(&mut self, steps: &[PlanStep]) -> Vec<Result<Version, Fault>> {
        join_all(steps.iter().map(|step| self.carry_out(step))).await
    }
}
