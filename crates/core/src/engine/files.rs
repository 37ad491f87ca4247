//! Input from files: all of a file or none of it, and predicted slices where the input has no real ones.

use std::mem::take;

use crate::object::Object;
use crate::predict::{predict_slices, stand_in_pods, wanted_replicas};
use crate::store::{Basis, PodRow, Row};
use crate::{Engine, InvalidObject, Kind, Level, Name, Place, Provider, Time};

/// The most pods that workloads may stand for: Kubernetes' largest cluster, with a Deployment and its ReplicaSet both
/// counted, and room to spare.
const MAX_STAND_INS: u64 = 500_000;

/// The objects of a file, read and not yet applied. Dropping it leaves the engine as it was.
#[derive(Debug, Default)]
pub struct Staged(Vec<Row>);

/// Manifests that ask for more pods than a cluster can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the workloads ask for {0} replicas in all, and at most {MAX_STAND_INS} can be predicted; lower `replicas`"
)]
pub struct TooManyReplicas(u64);

#[derive(Debug, Default)]
pub(crate) struct Prediction {
    /// Whether slices are predicted: the input is files, and none has brought a slice.
    pub is_on: bool,
    outdated: bool,
    pods: Vec<Name>,
    slices: Vec<Name>,
}

impl Prediction {
    pub fn is_outdated(&self) -> bool {
        self.outdated
    }
}

impl Engine {
    /// Adds an object to `staged`.
    ///
    /// # Errors
    /// When Kubernetes would have refused the object.
    pub fn stage(
        &mut self,
        staged: &mut Staged,
        object: Object<'_>,
        place: Option<Place>,
    ) -> Result<(), InvalidObject> {
        staged.0.push(self.prepare(object, place)?);
        Ok(())
    }

    /// Checks an object as [`apply`](Self::apply) would, and changes nothing.
    ///
    /// # Errors
    /// When Kubernetes would have refused the object.
    pub fn validate(&mut self, object: Object<'_>) -> Result<(), InvalidObject> {
        self.prepare(object, None).map(drop)
    }

    /// Applies a file's objects. While no input has brought an EndpointSlice, slices are predicted.
    ///
    /// # Errors
    /// When its workloads would stand for too many pods. Nothing is applied then.
    pub fn commit(&mut self, now: Time, staged: Staged) -> Result<(), TooManyReplicas> {
        self.advance(now);
        let has_slices = !self.prediction.is_on && !self.store.slices.table.is_empty();
        let predicts = self.scopes.is_empty()
            && !has_slices
            && !staged.0.iter().any(|row| matches!(row, Row::Slice(_)));
        if predicts {
            let new = staged.0.iter().filter_map(|row| {
                if let Row::Workload(row) = row {
                    Some(&**row)
                } else {
                    None
                }
            });
            let replicas = wanted_replicas(&self.store, new);
            if replicas > MAX_STAND_INS {
                self.discard(staged);
                return Err(TooManyReplicas(replicas));
            }
        }
        self.stop_predicting();
        for row in staged.0 {
            self.warn_of_second_manifest(&row);
            self.put(row);
        }
        (self.prediction.is_on, self.prediction.outdated) = (predicts, predicts);
        Ok(())
    }

    /// Holds one more object to the limit on replicas. Counting them all for a small one would be quadratic.
    pub(super) fn check_stand_ins(&self, row: Row) -> Result<Row, InvalidObject> {
        if let Row::Workload(new) = &row
            && self.prediction.is_on
            && new.replicas > 100
            && let replicas = wanted_replicas(&self.store, std::iter::once(&**new))
            && replicas > MAX_STAND_INS
        {
            return Err(InvalidObject {
                kind: new.kind,
                name: new.name.clone(),
                reason: TooManyReplicas(replicas).to_string(),
            });
        }
        Ok(row)
    }

    /// In a kustomize folder, a patch would pass for the whole object.
    fn warn_of_second_manifest(&mut self, row: &Row) {
        let (old, new) = match row {
            Row::Service(new) if new.uid.is_none() => (
                self.store.services.get(&new.name).map(|old| &old.place),
                &new.place,
            ),
            Row::Workload(new) if new.uid.is_none() => {
                let old = self
                    .store
                    .workload(new.kind, &new.name.namespace, &new.name.name);
                (old.map(|old| &old.place), &new.place)
            }
            _ => return,
        };
        if let (Some(Some(old)), Some(new)) = (old, new)
            && old != new
        {
            let ((kind, name), [old, new]) = (
                row.identity(),
                [old, new].map(|at| format!("{}:{}", at.file, at.line)),
            );
            let advice = "if it is a patch, give the output of kustomize build";
            self.notice(
                Level::Warning,
                format!("{kind} {name} at {new} replaces the one at {old}; {advice}"),
            );
        }
    }

    /// Notes what else a committed file held that may provide backends.
    pub fn add_providers(&mut self, providers: Vec<Provider>) {
        self.store.providers.extend(providers);
    }

    /// Frees what a file that will not be committed has used.
    pub fn discard(&mut self, staged: Staged) {
        let rows = staged.0.len();
        drop(staged);
        self.pool.release(4 * rows);
    }

    /// Takes the predicted objects out ahead of a change to the input.
    pub(super) fn prepare_for_change(&mut self, kind: Kind) {
        if self.prediction.is_on {
            self.stop_predicting();
            let predicts = kind != Kind::EndpointSlice;
            (self.prediction.is_on, self.prediction.outdated) = (predicts, predicts);
        }
    }

    pub(super) fn stop_predicting(&mut self) {
        let Prediction { pods, slices, .. } = take(&mut self.prediction);
        for (kind, names) in [(Kind::Pod, pods), (Kind::EndpointSlice, slices)] {
            for name in &names {
                self.remove(kind, name);
            }
        }
    }

    /// Once one stand-in is written to, its workload has a pod and stands for no more. So its siblings must stay.
    pub(super) fn keep_stand_ins_of(&mut self, written: &PodRow) {
        let pods = &self.store.pods.table;
        let is_sibling = |name: &Name| {
            pods.get(&name.namespace, &name.name).is_some_and(|pod| {
                pod.origin.owner == written.origin.owner && pod.namespace() == written.namespace()
            })
        };
        if pods
            .get(written.namespace(), &written.name)
            .is_some_and(|pod| pod.basis == Basis::Template)
        {
            self.prediction.pods.retain(|name| !is_sibling(name));
        }
    }

    pub(super) fn predict_if_outdated(&mut self) {
        if !take(&mut self.prediction.outdated) {
            return;
        }
        for pod in stand_in_pods(&self.store, &mut self.pool) {
            self.prediction.pods.push(pod.full_name());
            self.put(Row::Pod(pod));
        }
        for slice in predict_slices(&self.store, &mut self.pool) {
            self.prediction.slices.push(slice.name.clone());
            self.put(Row::Slice(slice));
        }
    }
}
