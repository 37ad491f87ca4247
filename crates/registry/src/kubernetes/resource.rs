//! The BackendCount resource. Its definition is `host/chart/crds/backendcounts.yaml`.

use headcount_core::{Name, Str};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct List {
    pub metadata: Meta,
    pub items: Vec<BackendCount>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct BackendCount {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}

/// Of a list or an object.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Meta {
    pub namespace: Str,
    pub name: Str,
    pub resource_version: Str,
    pub r#continue: String,
    owner_references: Vec<OwnerReference>,
}

#[derive(Deserialize)]
struct OwnerReference {
    kind: Str,
    uid: Str,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Spec {
    pub owner: Str,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct Status {
    /// Sent as null when there is none, which removes it.
    pub published: Option<u32>,
    /// The mark of the guard against mass deletion.
    pub unconfirmed: Option<bool>,
    pub conditions: Vec<Condition>,
}

#[derive(Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Condition {
    r#type: Str,
    status: Str,
    reason: Str,
    last_transition_time: Str,
}

impl BackendCount {
    /// The object to create. `uid` is its Service's, or empty.
    pub fn manifest(service: &Name, uid: &str, owner: &str) -> Value {
        let reference =
            json!({"apiVersion": "v1", "kind": "Service", "name": service.name, "uid": uid});
        json!({
            "apiVersion": "headcount.dev/v1alpha1",
            "kind": "BackendCount",
            "metadata": {
                "name": service.name,
                "labels": {"app.kubernetes.io/managed-by": "headcount"},
                "ownerReferences": if uid.is_empty() { json!([]) } else { json!([reference]) },
            },
            "spec": {"owner": owner},
        })
    }

    /// The UID of the Service that owns it, or nothing.
    pub fn service_uid(&self) -> Str {
        let service = self
            .metadata
            .owner_references
            .iter()
            .find(|reference| reference.kind == "Service");
        service
            .map(|reference| reference.uid.clone())
            .unwrap_or_default()
    }
}

impl Status {
    /// The status that follows this one. A condition that stays as it was keeps its time.
    pub fn next(&self, published: Option<u32>, now: &str) -> Status {
        let (is_published, available, reason) = match published {
            None => ("False", "Unknown", "NotCounted"),
            Some(0) => ("True", "False", "NoReadyBackends"),
            Some(_) => ("True", "True", "ReadyBackends"),
        };
        let condition = |kind: &str, status: &str, reason: &str| {
            let same = self
                .conditions
                .iter()
                .find(|old| old.r#type == kind && old.status == status);
            let last_transition_time =
                same.map_or_else(|| now.into(), |old| old.last_transition_time.clone());
            Condition {
                r#type: kind.into(),
                status: status.into(),
                reason: reason.into(),
                last_transition_time,
            }
        };
        let counted = if published.is_some() {
            "Counted"
        } else {
            reason
        };
        let conditions = vec![
            condition("Published", is_published, counted),
            condition("Available", available, reason),
        ];
        Status {
            published,
            unconfirmed: None,
            conditions,
        }
    }

    /// Whether the conditions are those that go with the count.
    pub fn is_consistent(&self) -> bool {
        self.next(self.published, "").conditions == self.conditions
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_condition_takes_a_new_time_only_when_it_changes() {
        let times = |status: &Status| -> Vec<_> {
            status
                .conditions
                .iter()
                .map(|c| c.last_transition_time.clone())
                .collect()
        };
        let risen = Status::default()
            .next(Some(1), "first")
            .next(Some(2), "second");
        assert_eq!(times(&risen), ["first", "first"]);
        assert_eq!(times(&risen.next(Some(0), "third")), ["first", "third"]);
        assert!(
            risen.is_consistent()
                && !Status {
                    published: Some(0),
                    ..risen
                }
                .is_consistent()
        );
    }
}
