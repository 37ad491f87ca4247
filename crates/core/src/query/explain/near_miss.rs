//! Pods that were probably meant to match a selector.
//!
//! Either every label of the selector is there, some misspelled or under another key, or all but
//! one are there exactly and that one is missing or stale. Pods that plainly belong to another
//! Service are no near miss.

use super::all_but_one::AllButOne;
use super::candidates::Candidates;
use super::kinship::extends;
use super::label_diff::{
    is_misspelling, is_other_key_for, is_shared, may_be_set_at_run_time, may_be_stale,
    names_the_application,
};
use super::spellings::Spellings;
use super::templates::{Template, Templates};
use super::words::{HAS, list, subject};
use super::{Case, Words};
use crate::model::resource::Field;
use crate::model::{Arrange, Labels, Str, grouped};
use crate::query::answer::{Code, Finding, Label, Severity};
use crate::store::{Group, LabelIndex, PodRow, Pods};

/// With more different near misses than this, the selector resembles too much to point at anything.
const MOST: usize = 3;
/// Labels that more label sets than this have in common say nothing about a pod. It also bounds the
/// work per Service.
const CROWD: usize = 1000;

/// Each label of the selector that the pods lack, and what they have in its place.
type Difference = Vec<(Label, Option<Label>)>;

pub(super) fn label(key: &Str, value: &Str) -> Label {
    Label {
        key: key.clone(),
        value: value.clone(),
    }
}

/// Where to look: among pods, or among templates that have none.
#[derive(Clone, Copy)]
enum Among<'s> {
    Pods(&'s Pods),
    Templates(&'s Templates<'s>),
}

impl<'s> Among<'s> {
    fn is_live(self, group: &Group) -> bool {
        match self {
            Among::Pods(pods) => pods.of(group).any(PodRow::is_live),
            Among::Templates(templates) => templates.sample(group).is_some(),
        }
    }

    fn miss(self, group: &'s Group, difference: Difference) -> Option<Miss<'s>> {
        let mut pods = Vec::new();
        let sample = match self {
            Among::Pods(all) => {
                pods.extend(all.of(group).filter(|pod| pod.is_live()));
                Template::of_pod(pods.iter().min_by_key(|pod| &pod.name)?)
            }
            Among::Templates(templates) => templates.sample(group)?.clone(),
        };
        Some(Miss {
            difference,
            sample,
            pods,
        })
    }
}

/// One label set that nearly matches.
struct Miss<'s> {
    difference: Difference,
    /// One that has it, and speaks for the rest.
    sample: Template<'s>,
    pods: Vec<&'s PodRow>,
}

impl Miss<'_> {
    /// Whether the pods have the selector's label, as a slip of the hand would leave it.
    fn is_slip(&self) -> bool {
        let (wanted, found) = &self.difference[0];
        found.as_ref().is_some_and(|found| {
            found.key != wanted.key || is_misspelling(&wanted.value, &found.value)
        })
    }
}

impl<'a> Case<'_, 'a> {
    pub(super) fn near_misses(&self, candidates: &mut Candidates<'a>) -> Vec<Finding> {
        let namespace = &self.service.name.namespace;
        let pods = &self.view.cluster.store.pods;
        let mut misses = Vec::new();
        if let Some(index) = pods.labels(namespace) {
            let spellings = candidates.spellings(namespace, index);
            misses = self.misses(Among::Pods(pods), index, spellings);
        }
        if misses.is_empty() && self.is_manifest {
            let templates = self.templates;
            let among = Among::Templates(templates);
            misses = self.misses(among, &templates.index, templates.spellings());
        }
        if misses.iter().any(|miss| !self.is_apart(&miss.sample)) {
            misses.retain(|miss| !self.is_apart(&miss.sample));
        }
        grouped(
            misses
                .into_iter()
                .map(|miss| (miss.difference.clone(), miss)),
        )
        .into_iter()
        .take(MOST)
        .filter_map(|(_, misses)| self.near_miss(&misses))
        .collect()
    }

    /// A Job that has the right labels does not excuse a server that has a slip in them.
    pub(super) fn slips_beside_jobs(&self, candidates: &mut Candidates<'a>) -> Vec<Finding> {
        let is_batch = |pod: &PodRow| Template::of_pod(pod).is_batch();
        let has_jobs = !self.matching.is_empty() || self.live_pods().next().is_some();
        if !has_jobs
            || !self.matching.iter().all(|it| it.is_batch())
            || !self.live_pods().all(is_batch)
        {
            return Vec::new();
        }
        let mut slips = self.near_misses(candidates);
        slips.retain(|it| {
            let labels = it.wanted.as_ref().zip(it.found.as_ref());
            labels.is_some_and(|(wanted, found)| is_misspelling(&wanted.value, &found.value))
        });
        slips
    }

    fn misses<'s>(
        &self,
        among: Among<'s>,
        index: &'s LabelIndex,
        spellings: &Spellings,
    ) -> Vec<Miss<'s>> {
        let mut misses = self.misspelled(among, index, spellings);
        misses.retain(|miss| !self.is_sibling(miss));
        if misses.is_empty() {
            misses = self.all_but_one(among, index);
            misses.retain(|miss| !self.is_sibling(miss));
        }
        misses
    }

    /// What a pod may have for one label of the selector, the label itself first.
    fn variants<'s>(&self, label: &'s (Str, Str), spellings: &'s Spellings) -> Vec<&'s (Str, Str)> {
        let (key, value) = label;
        let mut variants = vec![label];
        for other in spellings.like(key, value) {
            let (its_key, its_value) = other;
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
                variants.push(other);
            }
        }
        variants
    }

    /// The label sets that have every label of the selector, some of them in a variant.
    fn misspelled<'s>(
        &self,
        among: Among<'s>,
        index: &'s LabelIndex,
        spellings: &Spellings,
    ) -> Vec<Miss<'s>> {
        let selector = self.service.selector.iter();
        let variants: Vec<_> = selector
            .map(|label| self.variants(label, spellings))
            .collect();
        let size = |labels: &&Vec<&(Str, Str)>| {
            let sizes = labels
                .iter()
                .map(|(key, value)| index.with_label(key, value).0);
            sizes.sum::<usize>()
        };
        // A near miss has a variant of every label, so the rarest label's variants lead to them
        // all.
        let Some(rarest) = variants.iter().min_by_key(size) else {
            return Vec::new();
        };
        let mut groups: Vec<_> = rarest
            .iter()
            .flat_map(|(key, value)| index.with_label(key, value).1)
            .collect();
        // A label set's address tells it from the others.
        groups.arrange_by_key(|group| group.labels.as_ptr());
        groups.dedup_by_key(|group| group.labels.as_ptr());
        let mut misses = Vec::new();
        for group in groups {
            if let Some(difference) = difference(&variants, &group.labels)
                && !difference.is_empty()
            {
                misses.extend(among.miss(group, difference));
            }
        }
        misses
    }

    /// The label sets that match but for one label, which is missing or stale.
    fn all_but_one<'s>(&self, among: Among<'s>, index: &'s LabelIndex) -> Vec<Miss<'s>> {
        let mut misses = Vec::new();
        let selector = &self.service.selector;
        let is_telling =
            |(key, value): &&(Str, Str)| !is_shared(key) && index.with_label(key, value).0 <= CROWD;
        let telling = Vec::from_iter(selector.iter().filter(is_telling));
        if telling.is_empty() {
            return misses;
        }
        let near = AllButOne::new(selector, index);
        for (key, value) in selector.iter() {
            // What is left must still point at one application.
            if telling.iter().all(|(other, _)| other == key)
                || self.resource_named_by(key, value).is_some()
            {
                continue;
            }
            let groups = near.without(key).into_iter();
            let live = groups.filter(|group| among.is_live(group));
            let by_value = grouped(live.map(|group| (group.labels.get(key), group)));
            if by_value.len() > MOST {
                continue;
            }
            for (found, mut groups) in by_value {
                let found = found.map(|found| label(key, &found.into()));
                let has_other_name = |(other, _): &(Str, Str)| {
                    names_the_application(other) && selector.get(other).is_none()
                };
                groups.retain(|group| match &found {
                    Some(found) => may_be_stale(key, value, &found.value),
                    // Pods that give their name under another key are another application.
                    None if names_the_application(key) => !group.labels.iter().any(has_other_name),
                    None => true,
                });
                for group in groups {
                    misses.extend(among.miss(group, vec![(label(key, value), found.clone())]));
                }
            }
        }
        misses
    }

    /// Whether the pods are another Service's, and this one's selector is meant. A neighbour is no
    /// excuse where names, labels or ports tie the pods to this Service too.
    fn is_sibling(&self, miss: &Miss<'_>) -> bool {
        let name = self.service.name.name.as_str();
        let labels = &miss.sample.labels;
        let (wanted, found) = &miss.difference[0];
        let is_meant = self.is_named_after(&wanted.value);
        let is_tied = match found {
            None => !is_meant,
            Some(found) if found.key != wanted.key => true,
            Some(found) if self.is_labelled(found) => true,
            Some(_) => !is_meant && miss.is_slip() && self.fits_ports_of(&miss.sample),
        };
        let is_namesake = labels.iter().any(|(key, value)| {
            value == name || (!is_meant && names_the_application(key) && extends(name, value))
        });
        let services = &self.view.cluster.store.services;
        let mut others = services.selecting_labels(&self.service.name.namespace, labels);
        others.any(|other| {
            // Blue and green Services differ on purpose.
            let asks_for_other_value =
                found.is_some() && !miss.is_slip() && other.selector.get(&wanted.key).is_some();
            let is_particular = other.selector.iter().any(|(key, _)| !is_shared(key));
            let is_akin = is_tied || is_namesake || (!is_meant && extends(&other.name.name, name));
            asks_for_other_value || (is_particular && !is_akin)
        })
    }

    /// In manifests, a slip is proved. A label that is missing or stale is not, if something may
    /// yet set it or bring other pods.
    fn weigh_miss(&self, miss: &Miss<'_>) -> Severity {
        let (wanted, found) = &miss.difference[0];
        let may_come = if miss.is_slip() {
            false
        } else if found.is_none() && may_be_set_at_run_time(&wanted.key, &wanted.value) {
            true
        } else {
            self.is_named_after(&wanted.value) && self.service.name.name != miss.sample.name
        };
        if self.is_apart(&miss.sample) || (self.is_manifest && may_come) {
            Severity::Warning
        } else if miss.is_slip() {
            Severity::Error
        } else {
            self.weigh_missing(&wanted.value)
        }
    }

    /// One finding for misses that have the same difference.
    fn near_miss(&self, misses: &[Miss<'_>]) -> Option<Finding> {
        let miss = misses.iter().min_by_key(|miss| {
            let Template { kind, name, .. } = miss.sample;
            (kind == "Pod", kind, name)
        })?;
        let pods: Vec<_> = misses.iter().flat_map(|miss| &miss.pods).copied().collect();
        let wanted = list(miss.difference.iter().map(|(wanted, _)| wanted));
        let found = list(
            miss.difference
                .iter()
                .filter_map(|(_, found)| found.as_ref()),
        );
        let have = match pods.len() {
            0 => format!("the pod template of {} has", miss.sample.title()),
            pods => subject(pods, "pod", HAS),
        };
        let relabel = self.where_to_relabel(&miss.sample);
        let (first_wanted, first_found) = miss.difference[0].clone();
        let words = if found.is_empty() {
            let fix = if Self::may_elect(&miss.sample, &first_wanted.key, &first_wanted.value) {
                format!(
                    "Keep {wanted} in the selector: the members set it when they have elected a \
                     leader. If none has it, read their logs."
                )
            } else if may_be_set_at_run_time(&first_wanted.key, &first_wanted.value)
                || self.is_named_after(&first_wanted.value)
            {
                format!(
                    "Check whatever should set {wanted} or bring such pods. If these are the ones, \
                     add it to {relabel}."
                )
            } else {
                format!("Remove {wanted} from the selector, or add it to {relabel}.")
            };
            Words {
                summary: format!("pods lack {wanted}"),
                message: format!(
                    "selector wants {wanted}; {have} its other labels and no {}",
                    first_wanted.key
                ),
                fix,
            }
        } else {
            Words {
                summary: format!("wants {wanted}, pods have {found}"),
                message: format!("selector wants {wanted}; {have} {found}"),
                fix: format!("Put {wanted} on {relabel}, or change the selector to {found}."),
            }
        };
        Some(Finding {
            fix_at: self.place_of(&Field::SelectorLabel(first_wanted.key.clone())),
            wanted: Some(first_wanted),
            found: first_found,
            ..self.finding(Code::SelectorNearMiss, self.weigh_miss(miss), pods, words)
        })
    }

    /// Where such pods get their labels from, for a fix.
    fn where_to_relabel(&self, sample: &Template<'_>) -> String {
        if sample.kind == "Pod" {
            return "the pods".to_owned();
        }
        // A saved pod does not know where its workload is written.
        let mut templates = self.templates.named(sample.name);
        let workload = templates.find(|it| it.kind == sample.kind);
        match (sample.location, workload) {
            (None, Some(workload)) => workload.place(),
            _ => sample.place(),
        }
    }
}

/// How these labels differ from a selector, if they have one of the variants of each of its labels.
fn difference(variants: &[Vec<&(Str, Str)>], labels: &Labels) -> Option<Difference> {
    let is_wanted = |value: &str| variants.iter().any(|variants| variants[0].1 == value);
    let mut difference = Vec::new();
    for of_label in variants {
        let (wanted_key, wanted_value) = of_label[0];
        let (key, value) = of_label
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
        if key != wanted_key || value != wanted_value {
            difference.push((label(wanted_key, wanted_value), Some(label(key, value))));
        }
    }
    Some(difference)
}
