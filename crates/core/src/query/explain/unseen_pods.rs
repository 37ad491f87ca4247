//! Pods that manifests cannot show, since something else makes or labels them. They are no cause
//! for alarm.

use super::candidates::Candidates;
use super::label_diff::tells_the_leader;
use super::{Case, Words};
use crate::model::{Kind, Name, Provider, Selector, Str};
use crate::query::answer::{Code, Finding, Severity};

impl<'a> Case<'a> {
    /// The objects of other kinds in the Service's namespace, from this name on.
    fn providers_from(&self, name: &str) -> impl Iterator<Item = &'a Provider> + use<'a> {
        let namespace = &self.service.name.namespace;
        let first = Provider {
            name: Name::new(namespace.clone(), name),
            ..Provider::default()
        };
        self.view
            .cluster
            .store
            .providers
            .range(first..)
            .take_while(move |provider| provider.name.namespace == *namespace)
    }

    fn provider(&self, name: &str, fits: impl Fn(&Provider) -> bool) -> Option<&'a Provider> {
        self.providers_from(name)
            .take_while(|provider| provider.name.name == name)
            .find(|provider| fits(provider))
    }

    pub(super) fn has_endpoints_object(&self) -> bool {
        self.provider(&self.service.name.name, |provider| {
            provider.kind == Provider::ENDPOINTS
        })
        .is_some()
    }

    /// A kind that we do not read, such as a Rollout or a CronJob, has a template that matches.
    pub(super) fn made_from_template(&self) -> Option<Finding> {
        let matches = |provider: &&Provider| {
            self.service
                .selector
                .iter()
                .all(|label| provider.template.contains(label))
        };
        self.made_by(self.providers_from("").find(matches)?)
    }

    /// An operator names its pods' labels and its Services after its resource.
    pub(super) fn made_by_operator(&self) -> Option<Finding> {
        let selector = &self.service.selector;
        let may_match = |provider: &Provider| {
            let agrees =
                |(key, value): &(Str, Str)| selector.get(key).is_none_or(|wanted| *value == wanted);
            provider.has_pods && provider.template.iter().all(agrees)
        };
        let names = selector
            .iter()
            .map(|(_, value)| value)
            .chain([&self.service.name.name]);
        let mut names = names.flat_map(|name| {
            name.match_indices('-')
                .map(|(at, _)| &name[..at])
                .chain([name.as_str()])
        });
        // As in `prometheus=main`, or `strimzi.io/cluster=main`.
        let is_key_of = |key: &str, provider: &Provider| match key.split_once('/') {
            Some((domain, _)) => provider.group.ends_with(domain),
            None => provider.kind.eq_ignore_ascii_case(key),
        };
        if let Some(provider) = names.find_map(|name| self.provider(name, may_match)) {
            return self.made_by(provider);
        }
        let provider = selector
            .iter()
            .find_map(|(key, value)| self.provider(value, |it| is_key_of(key, it)))?;
        self.made_by(provider)
    }

    fn made_by(&self, provider: &Provider) -> Option<Finding> {
        self.not_shown(&format!(
            "{} {} may make such pods",
            provider.kind, provider.name.name
        ))
    }

    /// The members of a StatefulSet, such as Patroni's or Vault's, label whichever of them leads.
    pub(super) fn labelled_at_run_time(&self, candidates: &mut Candidates<'a>) -> Option<Finding> {
        let selector = &self.service.selector;
        let (key, _) = selector
            .iter()
            .find(|(key, value)| tells_the_leader(key, value))?;
        let rest = selector.without(key);
        if !self.view.is_predicted || rest.is_empty() {
            return None;
        }
        let workloads =
            candidates.workloads(&self.service.name.namespace, &Selector::from_labels(&rest));
        let members = workloads.iter().find(|workload| {
            workload.kind == Kind::StatefulSet
                && workload
                    .template
                    .iter()
                    .all(|(labels, _)| labels.get(key).is_none())
        })?;
        self.not_shown(&format!(
            "the pods of StatefulSet {} may set {key} as they run",
            members.name.name
        ))
    }

    pub(super) fn comes_with_cluster(&self) -> Option<Finding> {
        if self.service.name.namespace != "kube-system" {
            return None;
        }
        self.not_shown("such pods may come with the cluster")
    }

    fn not_shown(&self, why: &str) -> Option<Finding> {
        if !self.view.is_predicted {
            return None;
        }
        let words = Words {
            summary: "pods are not in the input".into(),
            message: format!(
                "no pod in the input matches {}; {why}",
                self.service.selector
            ),
            fix: format!(
                "Ask again once it is applied: headcount why {}",
                self.service.name
            ),
        };
        Some(self.finding(Code::NoMatchingPods, Severity::Info, [], words))
    }
}
