//! Admission webhooks that fail closed, and cannot be reached.

use super::Reference;
use crate::model::related::{Webhook, WriteRule};
use crate::model::{Labels, Str, distinct};
use crate::query::answer::{Code, Finding, Severity};
use crate::query::explain::templates::Templates;
use crate::query::explain::words::list;
use crate::query::explain::{Words, kubectl};
use crate::store::ServiceRow;

fn has(items: &[Str], wanted: &str) -> bool {
    items.iter().any(|item| item == wanted || item == "*")
}

fn covers_new_pods(rule: &WriteRule) -> bool {
    has(&rule.operations, "CREATE")
        && has(&rule.groups, "")
        && has(&rule.versions, "v1")
        && (has(&rule.resources, "pods")
            || has(&rule.resources, "*/*")
            || has(&rule.resources, "pods/*"))
        && rule.scope != "Cluster"
}

/// `CREATE and UPDATE of pods`.
fn writes(webhooks: &[&Webhook]) -> String {
    let words = |field: fn(&WriteRule) -> &[Str], all| {
        let rules = webhooks.iter().flat_map(|webhook| &webhook.rules);
        let mut words = distinct(rules.flat_map(field).map(Str::as_str));
        if words.iter().any(|word| word.starts_with('*')) {
            words = vec![all];
        }
        list(words)
    };
    let operations = words(|rule| &rule.operations, "any change");
    format!(
        "{operations} of {}",
        words(|rule| &rule.resources, "any resource of its groups")
    )
}

impl Reference<'_> {
    /// `cause` is how sure it is that the port cannot be reached. With the Service, it can be told
    /// whether the webhook blocks its own pods.
    pub(super) fn blocked_writes(
        &self,
        cause: Severity,
        service: Option<(&ServiceRow, &Templates<'_>)>,
    ) -> Option<Finding> {
        let webhooks = self.alike().filter_map(|it| self.row.webhooks.get(it.part));
        let closed: Vec<_> = webhooks
            .filter(|it| !it.fails_open && !it.rules.is_empty())
            .collect();
        if closed.is_empty() || cause < Severity::Error {
            return None;
        }
        let refuses = if closed.iter().all(|it| it.has_conditions) {
            "may refuse"
        } else {
            "refuses"
        };
        let is_narrowed =
            |it: &&Webhook| !it.namespace_selector.is_empty() || !it.object_selector.is_empty();
        let mut message = format!(
            "{} fails closed and cannot reach Service {}, so the API server {refuses} {}{}",
            self.row.title(),
            self.name,
            writes(&closed),
            if closed.iter().all(is_narrowed) {
                " where its selectors match"
            } else {
                ""
            }
        );
        let mut summary = "a webhook blocks writes";
        let mut fix = "Bring the Service's backends back. If that cannot wait".to_owned();
        let verdicts = service.map(|(service, templates)| {
            let labels = self.pod_labels(service, templates);
            closed
                .iter()
                .filter_map(move |it| self.blocks_pods(it, &labels))
                .max()
        });
        if let Some(is_sure) = verdicts.flatten() {
            let verb = if is_sure { "blocks" } else { "may block" };
            message +=
                &format!("; it {verb} its own pods, and then the cluster cannot recover alone");
            summary = "a webhook blocks its own pods";
            fix = "Until its pods are back".to_owned();
        }
        let words = Words {
            summary: summary.into(),
            message,
            fix: format!(
                "{fix}, and writes may go unchecked, set failurePolicy to Ignore: {}",
                kubectl::on_cluster("edit", self.row.kind.plural(), &self.row.name.name)
            ),
        };
        Some(self.finding(Code::WebhookBlocksWrites, Severity::Error, "", words))
    }

    /// The labels that a new pod of the Service would have, as far as they are known.
    fn pod_labels(&self, service: &ServiceRow, templates: &Templates<'_>) -> Labels {
        let matching = service.pod_selector().map(|it| templates.matching(&it));
        let pods = self.view.cluster.store.selected_by(service);
        match (
            matching.unwrap_or_default().first(),
            pods.min_by_key(|pod| &pod.name),
        ) {
            (Some(template), _) => template.labels.clone(),
            (None, Some(pod)) => pod.labels.clone(),
            (None, None) => service.selector.clone(),
        }
    }

    /// `None` if it lets such pods through, and else whether it is sure not to.
    fn blocks_pods(&self, webhook: &Webhook, labels: &Labels) -> Option<bool> {
        let cluster = self.view.cluster;
        let in_namespace =
            cluster.selects_namespace(&webhook.namespace_selector, &self.name.namespace);
        let may_block = !labels.is_empty()
            && in_namespace != Some(false)
            && webhook.object_selector.matches(labels)
            && webhook.rules.iter().any(covers_new_pods);
        may_block.then_some(in_namespace.is_some() && !webhook.has_conditions)
    }
}
