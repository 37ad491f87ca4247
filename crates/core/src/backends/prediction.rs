//! Input from files: all of a file or none of it, and predicted slices where the input has none
//! that a cluster made.
//!
//! Predicted pods and slices are ordinary rows, so that counting and explaining need not know of
//! them. They are taken out before the input changes, and made again when the counts are next
//! needed.

use std::mem::take;

use super::alternatives;
use super::predict::predict_slices;
use super::size::{self, TooLargeToPredict, wanted_replicas};
use super::stand_ins::{stand_in_pods, standing_in};
use crate::model::resource::Resource;
use crate::model::{Kind, Name, Notices, Place};
use crate::store::{Basis, Cluster, Editor, InvalidObject, PodRow, Row, SliceRow, Store};

/// The most pods that workloads may stand for: Kubernetes' largest cluster, with a Deployment and
/// its ReplicaSet both counted, and room to spare.
const MAX_STAND_INS: u64 = 500_000;

/// The objects of a file, read and not yet applied. Dropping it leaves the engine as it was.
#[derive(Debug, Default)]
pub struct Staged(Vec<Row>);

impl Staged {
    pub(crate) fn add(
        &mut self,
        cluster: &mut Cluster,
        resource: Resource<'_>,
        place: Option<Place>,
    ) -> Result<(), InvalidObject> {
        self.0.push(cluster.make_row(resource, place)?);
        Ok(())
    }

    pub(crate) fn discard(self, cluster: &mut Cluster) {
        let rows = self.0.len();
        drop(self);
        cluster.pool.release(4 * rows);
    }
}

/// Manifests that ask for more pods than a cluster can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the workloads ask for {0} replicas in all, and at most {MAX_STAND_INS} can be predicted; lower `replicas`"
)]
pub struct TooManyReplicas(u64);

#[derive(Debug, Default)]
enum State {
    /// The input is a cluster, or has brought a slice.
    #[default]
    Off,
    /// Files have come, and may prove to be a dump. That takes a look at all rows, so it waits for
    /// the last file.
    Undecided,
    /// The predicted rows have yet to be made.
    Outdated,
    Current,
    /// There would be too many. None is made until the input changes.
    Refused(TooLargeToPredict),
}

#[derive(Debug, Default)]
pub(crate) struct Prediction {
    state: State,
    pods: Vec<Name>,
    slices: Vec<Name>,
}

impl Prediction {
    /// Whether slices are predicted: the input is files, and none has brought a cluster's slice.
    pub fn is_on(&self) -> bool {
        !matches!(self.state, State::Off)
    }

    /// Whether answers rest on it. They do not where hand-written slices are all there is.
    pub fn has_effect(&self, store: &Store) -> bool {
        let has_made_rows = !self.pods.is_empty() || !self.slices.is_empty();
        self.is_on() && (has_made_rows || store.slices.table.is_empty())
    }

    pub fn is_outdated(&self) -> bool {
        matches!(self.state, State::Undecided | State::Outdated)
    }

    pub fn refusal(&self) -> Option<TooLargeToPredict> {
        match self.state {
            State::Refused(refusal) => Some(refusal),
            _ => None,
        }
    }

    fn decide(&mut self, store: &Store) {
        if let State::Undecided = self.state {
            self.state = if lists_observed_pods(store) {
                State::Off
            } else {
                State::Outdated
            };
        }
    }

    /// Applies a file's objects, or none of them.
    pub fn commit(
        &mut self,
        editor: &mut Editor<'_>,
        staged: Staged,
        notices: &mut Notices,
    ) -> Result<(), TooManyReplicas> {
        let Cluster { store, scopes, .. } = &*editor.cluster;
        // While it is on, the slices that are not hand-written are its own.
        let had_slices = !self.is_on() && store.slices.table.rows().any(|it| !it.is_hand_written);
        let is_saved_slice = |row: &Row| matches!(row, Row::Slice(it) if !it.is_hand_written);
        let predicts = scopes.is_empty() && !had_slices && !staged.0.iter().any(is_saved_slice);
        if predicts {
            let mut workloads = staged.0.iter().filter_map(|row| match row {
                Row::Workload(workload) => Some(&**workload),
                _ => None,
            });
            let replicas = wanted_replicas(store, &mut workloads);
            if replicas > MAX_STAND_INS {
                staged.discard(editor.cluster);
                return Err(TooManyReplicas(replicas));
            }
        }
        self.stop(editor);
        for row in staged.0 {
            if alternatives::admit(&mut editor.cluster.store, &row, notices) {
                editor.put(row);
            }
        }
        if predicts {
            self.state = State::Undecided;
        }
        Ok(())
    }

    /// Holds one more object to the limit on replicas.
    pub fn check_stand_ins(&self, store: &Store, row: Row) -> Result<Row, InvalidObject> {
        if let Row::Workload(new) = &row
            && self.is_on()
            && let replicas = wanted_replicas(store, &mut std::iter::once(&**new))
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

    /// Takes the predicted objects out ahead of a change to the input. A real slice ends the
    /// prediction.
    pub fn prepare_for_change(&mut self, editor: &mut Editor<'_>, kind: Kind) {
        self.decide(&editor.cluster.store);
        if !self.is_on() {
            return;
        }
        self.stop(editor);
        if kind != Kind::EndpointSlice {
            self.state = State::Outdated;
        }
    }

    pub fn stop(&mut self, editor: &mut Editor<'_>) {
        let Prediction { pods, slices, .. } = take(self);
        for pod in &pods {
            editor.remove(Kind::Pod, pod);
        }
        for slice in &slices {
            editor.remove(Kind::EndpointSlice, slice);
        }
    }

    /// Stores a changed copy of a pod's row, which may be a stand-in's.
    pub fn rewrite_pod(&mut self, editor: &mut Editor<'_>, pod: PodRow) {
        let pods = &editor.cluster.store.pods.table;
        let is_stand_in = pods
            .get(pod.namespace(), &pod.name)
            .is_some_and(|stored| stored.basis == Basis::Template);
        // Its workload then has a pod and stands for no more, so its siblings must stay.
        if is_stand_in {
            let is_sibling = |other: &PodRow| {
                other.origin.owner == pod.origin.owner && other.namespace() == pod.namespace()
            };
            self.pods.retain(|name| {
                !pods
                    .get(&name.namespace, &name.name)
                    .is_some_and(is_sibling)
            });
        }
        self.prepare_for_change(editor, Kind::Pod);
        editor.put(Row::Pod(pod));
    }

    /// Makes the predicted rows, if they are due.
    pub fn update(&mut self, editor: &mut Editor<'_>) {
        self.decide(&editor.cluster.store);
        if !self.is_outdated() {
            return;
        }
        self.state = match self.make_rows(editor) {
            Ok(()) => State::Current,
            Err(refusal) => {
                self.stop(editor);
                State::Refused(refusal)
            }
        };
    }

    fn make_rows(&mut self, editor: &mut Editor<'_>) -> Result<(), TooLargeToPredict> {
        let Cluster { store, pool, .. } = &mut *editor.cluster;
        let workloads = standing_in(store);
        size::check(store, &workloads, pool)?;
        for pod in stand_in_pods(store, &workloads, pool) {
            self.pods.push(pod.full_name());
            editor.put(Row::Pod(pod));
        }
        for slice in predict_slices(&editor.cluster.store, &mut editor.cluster.pool)? {
            self.slices.push(slice.name.clone());
            editor.put(Row::Slice(slice));
        }
        Ok(())
    }
}

/// Whether the input is a dump whose slices have lost the marks of their controller.
fn lists_observed_pods(store: &Store) -> bool {
    let has_selector = |slice: &SliceRow| {
        let service = store
            .services
            .table
            .get(&slice.name.namespace, &slice.service);
        service.is_some_and(|service| !service.selector.is_empty())
    };
    store.slices.table.rows().any(has_selector)
        && store
            .pods
            .table
            .rows()
            .any(|pod| pod.basis == Basis::Observed)
}
