//! A workload in the manifests that is plainly the Service's own, and that its selector misses by
//! more than a slip. It is what proves that nothing installed elsewhere is meant.

use super::kinship::extends;
use super::label_diff::{
    fold, is_one_edit, may_be_set_at_run_time, share_a_word, tells_releases_apart,
};
use super::near_miss::label;
use super::templates::Template;
use super::words::list;
use super::{Case, Words};
use crate::model::resource::Field;
use crate::query::answer::{Code, Finding, Label};

/// In a namespace with more templates than this, none is looked for. It bounds the work per
/// Service.
const MOST_TEMPLATES: usize = 2000;

/// Why a template is taken for the Service's own, the strongest reason first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tie {
    SameName,
    ServiceLabel,
    RelatedName,
    OtherLabels,
    Unselected,
}

impl Tie {
    fn clause(self) -> &'static str {
        match self {
            Tie::SameName => "has the Service's name",
            Tie::ServiceLabel => "is labelled as the Service is",
            Tie::RelatedName => "is named like the Service",
            Tie::OtherLabels => "has the selector's other labels",
            Tie::Unselected => "has the Service's port and no Service",
        }
    }
}

impl Case<'_, '_> {
    pub(super) fn own_workload(&self) -> Option<Finding> {
        if !self.is_manifest || self.templates.rows.len() > MOST_TEMPLATES {
            return None;
        }
        let ties = self.templates.rows.iter().filter_map(|template| {
            let lacking = self.lacking(template);
            Some((self.tie(template, &lacking)?, template, lacking))
        });
        let (tie, template, lacking) = ties.min_by_key(|(tie, ..)| *tie)?;
        let wanted = list(lacking.iter().map(|(wanted, _)| wanted));
        let has = list(lacking.iter().map(|(wanted, found)| match found {
            Some(found) => found.to_string(),
            None => format!("no {}", wanted.key),
        }));
        let words = Words {
            summary: "no pod matches".into(),
            message: format!(
                "no pod template matches {}; {}, which {}, has {has}",
                self.service.selector,
                template.title(),
                tie.clause()
            ),
            fix: format!(
                "Correct the selector, or put {wanted} on {}.",
                template.place()
            ),
        };
        let Label { key, value } = lacking.first()?.0.clone();
        Some(Finding {
            fix_at: self.place_of(&Field::SelectorLabel(key)),
            ..self.finding(Code::NoMatchingPods, self.weigh_missing(&value), [], words)
        })
    }

    /// The selector's labels that a template lacks, and its own under their keys.
    fn lacking(&self, template: &Template<'_>) -> Vec<(Label, Option<Label>)> {
        let mut lacking = Vec::new();
        for (key, value) in self.service.selector.iter() {
            let found = template.labels.get(key);
            if found != Some(value) {
                let found = found.map(|found| label(key, &found.into()));
                lacking.push((label(key, value), found));
            }
        }
        lacking
    }

    /// Whether another Service picks these pods by this key, as a blue one does beside a green one.
    fn is_selected_by_key(&self, template: &Template<'_>, key: &str) -> bool {
        let services = &self.view.cluster.store.services;
        let mut others = services.selecting_labels(&self.service.name.namespace, &template.labels);
        others.any(|other| other.selector.get(key).is_some())
    }

    fn tie(&self, template: &Template<'_>, lacking: &[(Label, Option<Label>)]) -> Option<Tie> {
        let may_come = |(wanted, found): &(Label, Option<Label>)| {
            let Label { key, value } = wanted;
            Self::may_elect(template, key, value)
                || (tells_releases_apart(key) && self.is_selected_by_key(template, key))
                || (found.is_none() && may_be_set_at_run_time(key, value))
                || self.resource_named_by(key, value).is_some()
        };
        if template.is_batch()
            || self.is_apart(template)
            || !self.has_named_ports_of(template)
            || lacking.iter().any(may_come)
        {
            return None;
        }
        let name = self.service.name.name.as_str();
        // The controller of another kind may label its pods in ways of its own.
        if fold(name) == fold(template.name) && !template.is_foreign() {
            return Some(Tie::SameName);
        }
        let [(wanted, Some(found))] = lacking else {
            return None;
        };
        // `shop-agent` beside `shop` is more likely another part of the application than a mistake.
        let is_related =
            share_a_word(&wanted.value, &found.value) || share_a_word(&wanted.value, name);
        let is_related = is_related && found.value != name;
        if self.is_named_after(&wanted.value)
            || self.is_labelled(wanted)
            || (is_related && !is_one_edit(&wanted.value, &found.value))
        {
            return None;
        }
        if self.is_labelled(found) {
            Some(Tie::ServiceLabel)
        } else if name == template.name
            || extends(name, template.name)
            || extends(template.name, name)
            || self.is_named_after(&found.value)
        {
            Some(Tie::RelatedName)
        } else if !self.fits_ports_of(template) {
            None
        } else if self.service.selector.len() > 1 {
            Some(Tie::OtherLabels)
        } else {
            let services = &self.view.cluster.store.services;
            let namespace = &self.service.name.namespace;
            let mut others = services.selecting_labels(namespace, &template.labels);
            let is_unselected = others.next().is_none() && self.is_in_same_file(template.location);
            is_unselected.then_some(Tie::Unselected)
        }
    }
}
