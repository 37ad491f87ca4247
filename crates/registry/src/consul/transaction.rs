//! Writes a batch of steps to Consul's catalog as one transaction.

use std::collections::HashMap;

use reqwest::StatusCode;
use serde::Deserialize;

use super::Consul;
use super::instance::{Instance, is_failing, operations, service_name};
use crate::mirror::{Action, Fault, PlanStep, Version};

/// The limit before Consul 1.14, which doubled it.
const MAX_OPERATIONS: usize = 64;
/// The metadata in one transaction. With JSON's escapes it stays within Consul's 512 KiB a request.
const MAX_BYTES: usize = 64 * 1024;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct TxnReply {
    results: Option<Vec<TxnResult>>,
    errors: Option<Vec<TxnError>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct TxnResult {
    service: Option<Instance>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct TxnError {
    what: String,
}

impl Consul {
    /// Whether one transaction can take `next` as well as `batch`.
    pub(super) fn has_room(&self, batch: &[PlanStep], next: &PlanStep) -> bool {
        let steps = || batch.iter().chain([next]);
        let cost = |step| 1 + usize::from(self.touches_check(step));
        let operations: usize = steps().map(cost).sum();
        let bytes: usize = steps().map(PlanStep::size).sum();
        operations <= MAX_OPERATIONS && bytes <= MAX_BYTES
    }

    /// Whether a step has to set its instance's check, or to delete one that it may have.
    fn touches_check(&self, step: &PlanStep) -> bool {
        let (Some(record), Some(service)) = (step.record(), step.location.service()) else {
            return false;
        };
        is_failing(record, &self.count_key)
            || (step.seen.is_some() && self.checked.contains(service))
    }

    /// Carries out all of the steps or none. Returns the instances' new versions, by ID.
    pub(super) async fn transact(
        &mut self,
        steps: &[PlanStep],
    ) -> Result<HashMap<String, Version>, Fault> {
        let put = steps.iter().filter(|step| step.record().is_some());
        let names: HashMap<_, _> = put
            .filter_map(|step| step.location.service())
            .map(|service| (service_name(service), service))
            .collect();
        let new: Vec<_> = names
            .iter()
            .filter(|(name, _)| self.claims.get(*name).is_none_or(|c| c.instances == 0))
            .collect();
        if !new.is_empty() {
            // No transaction can ask that a name be unused, and joining a stranger's service would
            // divert its traffic.
            let taken = self.catalog().await?;
            for (name, service) in new {
                if taken.contains_key(name)
                    && !(self.shares_names && self.may_join(&self.instances(name).await?, service))
                {
                    return Err(Fault::Stale);
                }
            }
        }
        if !names.is_empty() && !self.node.exists {
            self.node.register(&self.agent).await?;
        }
        let mut transaction = Vec::new();
        for step in steps {
            let (node, id) = self.locate(&step.location);
            let (on_instance, on_check) = operations(&self.agent, node, &id, step, &self.count_key);
            transaction.push(on_instance);
            if self.touches_check(step) {
                transaction.extend(on_check);
                self.checked.extend(step.location.service().cloned());
            }
        }
        let reply = self.agent.put("txn", &transaction.into()).await?;
        let outcome: TxnReply = match (reply.status, reply.json()) {
            (StatusCode::CONFLICT, Ok(rolled_back)) => rolled_back,
            (StatusCode::PAYLOAD_TOO_LARGE, _) => return Err(refused(&reply.excerpt())),
            _ => self.agent.parse(&reply)?,
        };
        if let Some(TxnError { what }) = outcome.errors.iter().flatten().next() {
            // The node may be what is missing, so the next write registers it again.
            self.node.exists = false;
            // Consul gives its errors no codes.
            let is_stale = ["stale", "missing", "doesn't exist"]
                .iter()
                .any(|sign| what.to_lowercase().contains(sign));
            if is_stale {
                return Err(Fault::Stale);
            }
            return Err(refused(what));
        }
        for step in steps {
            self.tally(step);
        }
        for node in [&mut self.node].into_iter().chain(&mut self.former) {
            if !node.exists {
                continue;
            }
            if let Err(error) = node.remove_if_empty(&self.agent).await {
                tracing::warn!(node = node.name, %error, "the empty node stays in Consul");
            }
        }
        let written = outcome
            .results
            .into_iter()
            .flatten()
            .filter_map(|result| result.service);
        Ok(written
            .map(|instance| (instance.id, instance.modify_index))
            .collect())
    }

    /// Counts the instance that a step has added or deleted.
    fn tally(&mut self, step: &PlanStep) {
        let Some(service) = step.location.service() else {
            return;
        };
        let is_added = step.seen.is_none();
        let is_deleted = matches!(step.action, Action::Delete);
        let change = isize::from(is_added) - isize::from(is_deleted);
        let is_former = self.is_former(self.locate(&step.location).0);
        let node = match &mut self.former {
            Some(former) if is_former => former,
            _ => &mut self.node,
        };
        node.instances = node.instances.saturating_add_signed(change);
        let claim = self.claim(service);
        claim.instances = claim.instances.saturating_add_signed(change);
    }
}

fn refused(cause: &str) -> Fault {
    Fault::Rejected(format!(
        "Consul refused it: {cause}; check the metadata, and the token's node and service rules"
    ))
}
