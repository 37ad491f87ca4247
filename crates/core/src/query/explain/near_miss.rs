//! Pods that were probably meant to match a selector.
//!
//! Either every label of the selector is there, some misspelled or under another key, or all but
//! one are there exactly and that one is missing or stale. Pods that plainly belong to another
//! Service are no near miss.

use super::candidates::Candidates;
use super::label_diff::{
    is_misspelling, is_other_key_for, is_shared, may_be_stale, names_the_application,
};
use super::words::{HAS, list, subject};
use super::{Case, Words};
use crate::model::{Kind, Labels, Selector, Str, grouped};
use crate::query::answer::{Code, Finding, Label, Severity};
use crate::store::{Group, LabelIndex, PodRow};

/// With more different near misses than this, the selector resembles too much to point at anything.
const MOST: usize = 3;
/// Labels that more label sets than this have in common say nothing about a pod. It also bounds the
/// work per Service.
const CROWD: usize = 1000;

/// Each label of the selector that the pods lack, and what they have in its place.
type Difference = Vec<(Label, Option<Label>)>;

type Misses<'a> = Vec<(Difference, &'a Group)>;

fn label(key: &Str, value: &Str) -> Label {
    Label {
        key: key.clone(),
        value: value.clone(),
    }
}

impl<'a> Case<'a> {
    pub(super) fn near_misses(&self, candidates: &mut Candidates<'a>) -> Vec<Finding> {
        let pods = &self.view.cluster.store.pods;
        let Some(index) = pods.labels(&self.service.name.namespace) else {
            return Vec::new();
        };
        let mut misses = self.misspelled(index, candidates);
        if misses.is_empty() {
            misses = self.all_but_one(index, candidates);
        }
        grouped(misses)
            .into_iter()
            .take(MOST)
            .map(|(difference, groups)| self.near_miss(difference, &groups))
            .collect()
    }

    /// What a pod may have for one label of the selector, the label itself first.
    fn variants(
        &self,
        key: &'a Str,
        value: &'a Str,
        candidates: &mut Candidates<'a>,
    ) -> Vec<(&'a Str, &'a Str)> {
        let mut variants = vec![(key, value)];
        for (its_key, its_value) in
            candidates.spelled_like(&self.service.name.namespace, key, value)
        {
            let is_mistake = match (its_key == key, its_value == value) {
                (true, false) => is_misspelling(value, its_value),
                // Two labels may have each other's values. Otherwise a label that is wanted anyway
                // replaces none.
                (false, true) => match self.service.selector.get(its_key) {
                    Some(wanted) => wanted != value.as_str(),
                    None => is_other_key_for(key, its_key),
                },
                (true, true) | (false, false) => false,
            };
            if is_mistake {
                variants.push((its_key, its_value));
            }
        }
        variants
    }

    /// The label sets that have every label of the selector, some of them in a variant.
    fn misspelled(&self, index: &'a LabelIndex, candidates: &mut Candidates<'a>) -> Misses<'a> {
        let selector = &self.service.selector;
        let variants: Vec<_> = selector
            .iter()
            .map(|(key, value)| self.variants(key, value, candidates))
            .collect();
        let size = |labels: &&Vec<(&Str, &Str)>| {
            labels
                .iter()
                .map(|(k, v)| index.with_label(k, v).0)
                .sum::<usize>()
        };
        // A near miss has a variant of every label, so the rarest label's variants lead to them
        // all.
        let Some(rarest) = variants.iter().min_by_key(size) else {
            return Misses::new();
        };
        let mut groups: Vec<_> = rarest
            .iter()
            .flat_map(|(key, value)| index.with_label(key, value).1)
            .collect();
        // Label sets are interned, so their addresses tell them apart.
        groups.sort_by_key(|group| group.labels.as_ptr());
        groups.dedup_by_key(|group| group.labels.as_ptr());
        let mut misses = Misses::new();
        for group in groups {
            let Some(difference) = difference(&variants, &group.labels) else {
                continue;
            };
            if difference.is_empty() {
                continue;
            }
            if candidates.is_live(group) && !self.is_sibling(group, &difference[0].0.value, None) {
                misses.push((difference, group));
            }
        }
        misses
    }

    /// The label sets that match but for one label, which is missing or stale.
    fn all_but_one(&self, index: &'a LabelIndex, candidates: &Candidates<'a>) -> Misses<'a> {
        let mut misses = Misses::new();
        for (key, value) in self.service.selector.iter() {
            let rest = self.service.selector.without(key);
            // What is left must still point at one application.
            let is_telling = |(key, value): &(Str, Str)| {
                !is_shared(key) && index.with_label(key, value).0 <= CROWD
            };
            if !rest.iter().any(is_telling) {
                continue;
            }
            let live = index
                .matching(&Selector::from_labels(&rest))
                .into_iter()
                .filter(|group| candidates.is_live(group));
            let by_value = grouped(live.map(|group| (group.labels.get(key), group)));
            if by_value.len() > MOST {
                continue;
            }
            for (found, mut groups) in by_value {
                let found = found.map(|found| label(key, &found.into()));
                let has_other_name = |(other, _): &(Str, Str)| {
                    names_the_application(other) && rest.get(other).is_none()
                };
                groups.retain(|group| match &found {
                    Some(found) => may_be_stale(key, value, &found.value),
                    // Pods that give their name under another key are another application.
                    None => {
                        !(names_the_application(key) && group.labels.iter().any(has_other_name))
                    }
                });
                groups.retain(|group| !self.is_sibling(group, value, found.as_ref()));
                for group in groups {
                    misses.push((vec![(label(key, value), found.clone())], group));
                }
            }
        }
        misses
    }

    /// Whether the pods are another Service's. They are not if the other asks for no value that
    /// looked `stale`, and they or it bear this Service's name, as when a headless Service selects
    /// them too. The start of the name will do, unless the name has the `wanted` value, as
    /// `web-canary` has: then the selector is meant.
    fn is_sibling(&self, group: &Group, wanted: &str, stale: Option<&Label>) -> bool {
        let store = &self.view.cluster.store;
        let name = self.service.name.name.as_str();
        let extends = |long: &str, short: &str| {
            long.strip_prefix(short)
                .is_some_and(|rest| rest.starts_with('-'))
        };
        let is_meant = format!("-{name}-").contains(&format!("-{wanted}-"));
        let is_namesake = group.labels.iter().any(|(key, value)| {
            value == name || (!is_meant && names_the_application(key) && extends(name, value))
        });
        // The pods of a group have the same labels, so one speaks for all.
        let Some(pod) = store.pods.of(group).next() else {
            return false;
        };
        store.services.selecting(pod).any(|other| {
            let is_particular = other.selector.iter().any(|(key, _)| !is_shared(key));
            let is_akin = is_namesake || (!is_meant && extends(&other.name.name, name));
            stale.is_some_and(|stale| other.selector.get(&stale.key).is_some())
                || (is_particular && !is_akin)
        })
    }

    /// Where these pods get their labels from, for a fix.
    fn where_to_relabel(&self, pods: &[&PodRow]) -> String {
        let Some((kind, name)) = pods.iter().filter_map(|pod| pod.workload()).min() else {
            return "the pods".to_owned();
        };
        let store = &self.view.cluster.store;
        let workload = Kind::from_name(kind)
            .and_then(|kind| store.workload(kind, &self.service.name.namespace, name));
        let template = format!("the pod template of {kind} {name}");
        match workload.and_then(|workload| Some(&workload.location.as_ref()?.start)) {
            Some(place) => format!("{template} ({}:{})", place.file, place.line),
            None => template,
        }
    }

    fn near_miss(&self, difference: Difference, groups: &[&Group]) -> Finding {
        let store = &self.view.cluster.store;
        let pods: Vec<_> = groups
            .iter()
            .flat_map(|group| store.pods.of(group))
            .filter(|pod| pod.is_live())
            .collect();
        let wanted = list(difference.iter().map(|(wanted, _)| wanted));
        let found = list(difference.iter().filter_map(|(_, found)| found.as_ref()));
        let have = subject(pods.len(), "pod", HAS);
        let relabel = self.where_to_relabel(&pods);
        let (first_wanted, first_found) = difference[0].clone();
        let words = if found.is_empty() {
            Words {
                summary: format!("pods lack {wanted}"),
                message: format!(
                    "selector wants {wanted}; {have} its other labels and no {}",
                    first_wanted.key
                ),
                fix: format!("Remove {wanted} from the selector, or add it to {relabel}."),
            }
        } else {
            Words {
                summary: format!("wants {wanted}, pods have {found}"),
                message: format!("selector wants {wanted}; {have} {found}"),
                fix: format!("Put {wanted} on {relabel}, or change the selector to {found}."),
            }
        };
        let finding = self.finding(Code::SelectorNearMiss, Severity::Error, pods, words);
        Finding {
            wanted: Some(first_wanted),
            found: first_found,
            ..finding
        }
    }
}

/// How these labels differ from a selector, if they have one of the variants of each of its labels.
fn difference(variants: &[Vec<(&Str, &Str)>], labels: &Labels) -> Option<Difference> {
    let is_wanted = |value: &str| variants.iter().any(|variants| variants[0].1 == value);
    let mut difference = Vec::new();
    for of_label in variants {
        let (wanted_key, wanted_value) = of_label[0];
        let &(key, value) = of_label
            .iter()
            .find(|(key, value)| labels.get(key) == Some(value))?;
        // A pod that has the wanted key with an unrelated value is something else, whatever its
        // other labels say.
        if key != wanted_key
            && labels
                .get(wanted_key)
                .is_some_and(|other| !is_wanted(other))
        {
            return None;
        }
        if (key, value) != of_label[0] {
            difference.push((label(wanted_key, wanted_value), Some(label(key, value))));
        }
    }
    Some(difference)
}
