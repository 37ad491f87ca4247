//! Edits that ask "what if". A dump's slices do not follow its pods, so the engine stands in for the controller.

use std::sync::Arc;

use crate::object::{Condition, PodStatus};
use crate::predict::predict_slices_of;
use crate::store::{Row, ServiceRow, SliceRow};
use crate::{Engine, Kind, Labels, Millis, Name, Time};

impl Engine {
    /// Gives a Service another selector, and the slices that the controller would then make.
    pub fn suppose_selector(&mut self, now: Time, name: &Name, selector: Labels) {
        self.advance(now);
        let Some(service) = self.store.services.get(name).cloned() else {
            return;
        };
        self.prepare_for_change(Kind::Service);
        self.put(Row::Service(
            ServiceRow {
                selector,
                ..service
            }
            .into(),
        ));
        self.slice_again(name);
    }

    /// Gives a pod other labels or another readiness, and its Services the slices that the controller would then make.
    pub fn suppose_pod(
        &mut self,
        now: Time,
        name: &Name,
        labels: Option<Labels>,
        ready: Option<bool>,
    ) {
        self.advance(now);
        self.recount();
        let Some(before) = self.store.pods.table.get(&name.namespace, &name.name) else {
            return;
        };
        let mut pod = before.clone();
        if let Some(labels) = labels {
            pod.labels = self.pool.labels(
                &labels
                    .iter()
                    .map(|(key, value)| ((&**key).into(), (&**value).into()))
                    .collect(),
            );
        }
        if let Some(ready) = ready.filter(|ready| *ready != pod.is_ready()) {
            let message = "marked not ready in a what-if".into();
            let conditions = vec![Condition {
                name: "Ready".into(),
                status: Some(false),
                message,
                ..Condition::default()
            }];
            pod.ready = Some(ready);
            pod.trouble = (!ready).then(|| {
                Arc::new(PodStatus {
                    conditions,
                    ..PodStatus::default()
                })
            });
        }
        let selecting = [before, &pod]
            .into_iter()
            .flat_map(|pod| self.store.services.selecting(pod));
        let services: Vec<_> = selecting.map(|service| service.name.clone()).collect();
        self.keep_stand_ins_of(&pod);
        self.prepare_for_change(Kind::Pod);
        self.put(Row::Pod(pod));
        services
            .iter()
            .for_each(|service| self.slice_again(service));
    }

    /// Changes the debounce window, also for the falls that are being held. A fall that was released stays so.
    pub fn suppose_window(&mut self, now: Time, window_ms: Millis) {
        self.advance(now);
        self.config
            .debounce
            .iter_mut()
            .for_each(|rule| rule.window_ms = window_ms);
        self.store
            .services
            .table
            .rows()
            .for_each(|service| self.tracker.touch(service.name.clone()));
    }

    /// Replaces the controller's slices of a Service. Like the controller, it leaves one without a selector alone.
    fn slice_again(&mut self, name: &Name) {
        let service = self
            .store
            .services
            .get(name)
            .filter(|service| service.pod_selector().is_some());
        // Where all slices are predicted, they are about to be predicted again.
        let Some(service) = service.filter(|_| !self.prediction.is_on) else {
            return;
        };
        let new = predict_slices_of(&self.store, &mut self.pool, service);
        let old = self
            .store
            .slices
            .of(name)
            .into_iter()
            .filter(|slice| slice.managed_by == SliceRow::CONTROLLER);
        for slice in Vec::from_iter(old.map(|slice| slice.name.clone())) {
            self.remove(Kind::EndpointSlice, &slice);
        }
        for slice in new {
            self.put(Row::Slice(slice));
        }
    }
}
