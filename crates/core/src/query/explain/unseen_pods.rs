//! Pods that manifests cannot show, since something else makes or labels them. They are no cause
//! for alarm. A cluster, and a dump of one, would show them.

use super::all_but_one::AllButOne;
use super::label_diff::{
    fold, is_one_edit, may_be_set_at_run_time, tells_the_leader, tells_the_role,
};
use super::templates::Source;
use super::{Case, Words};
use crate::model::object::TargetPort;
use crate::model::{Provider, Str};
use crate::query::answer::{Code, Finding, Severity};

impl<'a> Case<'_, 'a> {
    fn provider(&self, name: &str, fits: impl Fn(&Provider) -> bool) -> Option<&'a Provider> {
        let store = &self.view.cluster.store;
        store
            .providers_from(&self.service.name.namespace, name)
            .take_while(|provider| provider.name.name == name)
            .find(|provider| self.is_manifest && fits(provider))
    }

    /// The custom resource that a label names, as `prometheus=main` or `strimzi.io/cluster=main` do.
    pub(super) fn resource_named_by(&self, key: &str, value: &str) -> Option<&'a Provider> {
        self.provider(value, |provider| {
            let (domain, name) = key.split_once('/').unwrap_or(("", key));
            let kind = provider.kind.to_ascii_lowercase();
            let is_in_group = !domain.is_empty()
                && (provider.group.ends_with(domain) || domain.ends_with(provider.group.as_str()));
            // `rook_object_store` is the key for a `CephObjectStore`.
            let last_word = name.rsplit(['-', '_']).next().unwrap_or(name);
            is_in_group || kind == fold(name) || (last_word != name && kind.ends_with(last_word))
        })
    }

    /// A template matches, and its pods are not predicted: that of a kind that we do not read, or
    /// of a workload that a later manifest replaced.
    pub(super) fn made_from_template(&self) -> Option<Finding> {
        self.matching
            .iter()
            .find_map(|template| match template.source {
                Source::Provider => {
                    self.not_shown(&format!("{} may make such pods", template.title()))
                }
                Source::Replaced => self.not_shown(&format!(
                    "{} does, and a later manifest of that name replaces it",
                    template.place()
                )),
                Source::Workload(_) | Source::Pod => None,
            })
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
        let named = || {
            let mut labels = selector.iter();
            labels.find_map(|(key, value)| self.resource_named_by(key, value))
        };
        let provider = names
            .find_map(|name| self.provider(name, may_match))
            .or_else(named)?;
        self.not_shown(&format!(
            "{} {} may make such pods",
            provider.kind, provider.name.name
        ))
    }

    /// The members of a StatefulSet, such as Patroni's or Vault's, label whichever of them leads.
    pub(super) fn labelled_at_run_time(&self) -> Option<Finding> {
        let selector = &self.service.selector;
        if !self.is_manifest || selector.len() < 2 {
            return None;
        }
        let mut near = None;
        for (key, value) in selector.iter() {
            if !tells_the_leader(key, value) && !tells_the_role(key) {
                continue;
            }
            let near = near.get_or_insert_with(|| AllButOne::new(selector, &self.templates.index));
            for template in self.templates.of(&near.without(key)) {
                if template.kind == "StatefulSet"
                    && template.labels.get(key).is_none()
                    && !template
                        .labels
                        .iter()
                        .any(|(other, its)| its == value && is_one_edit(other, key))
                {
                    let title = template.title();
                    return self
                        .not_shown(&format!("the pods of {title} may set {key} as they run"));
                }
            }
        }
        None
    }

    /// A workload has the ports that the Service names, and the selector is one label of a kind
    /// that pods give themselves.
    pub(super) fn labels_itself(&self) -> Option<Finding> {
        let [(key, value)] = &self.service.selector[..] else {
            return None;
        };
        let mut targets = self.service.ports.iter().map(|port| &port.target);
        if !self.is_manifest
            || !may_be_set_at_run_time(key, value)
            || !targets.any(|target| matches!(target, TargetPort::Name(_)))
        {
            return None;
        }
        let mut templates = self.templates.rows.iter();
        let template =
            templates.find(|it| it.labels.get(key).is_none() && self.fits_ports_of(it))?;
        self.not_shown(&format!(
            "the pods of {} have its ports, and may set {key} as they run",
            template.title()
        ))
    }

    pub(super) fn comes_with_cluster(&self) -> Option<Finding> {
        if self.service.name.namespace != "kube-system" {
            return None;
        }
        self.not_shown("such pods may come with the cluster")
    }

    fn not_shown(&self, why: &str) -> Option<Finding> {
        if !self.is_manifest {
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
