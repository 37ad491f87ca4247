//! What ties a Service to pods besides its selector: names, labels, ports and folders. These tell a
//! mistake from a selector that is meant for pods which the input does not show.

use super::Case;
use super::label_diff::{has_words, is_placeholder, tells_the_leader, tells_the_role};
use super::ports::{declares, resolves};
use super::templates::Template;
use crate::model::Location;
use crate::query::answer::{Label, Severity};

/// Whether `long` is `short` and more words.
pub(super) fn extends(long: &str, short: &str) -> bool {
    long.strip_prefix(short)
        .is_some_and(|rest| rest.starts_with('-'))
}

/// How near to a Service the nearest manifest lies that it selects.
#[derive(Clone, Copy)]
pub(super) enum Nearest {
    /// This tells only where manifests have replaced others.
    InFile,
    InFolder,
    Further,
}

impl<'t, 'a> Case<'t, 'a> {
    /// The nearest manifests whose pods it would select, and that keep running.
    pub(super) fn own_manifests(&self) -> impl Iterator<Item = &'t Template<'a>> {
        self.matching.iter().copied().filter(|template| {
            let is_saved = template.workload().is_some_and(|it| it.status.is_some());
            self.view.prediction.is_on()
                && !is_saved
                && !template.is_batch()
                && !self.is_alternative(template.location)
        })
    }

    /// Whether the Service's name has this value, as `web-canary` has `canary`.
    pub(super) fn is_named_after(&self, value: &str) -> bool {
        has_words(&self.service.name.name, value)
    }

    /// Whether the Service itself has this label.
    pub(super) fn is_labelled(&self, label: &Label) -> bool {
        self.service.labels.get(&label.key) == Some(&label.value)
    }

    /// Whether the template has every port that the Service targets by name.
    pub(super) fn has_named_ports_of(&self, template: &Template<'_>) -> bool {
        let mut ports = self.service.ports.iter();
        template
            .spec
            .is_none_or(|spec| ports.all(|port| resolves(spec, port)))
    }

    /// Whether the template also declares a port that the Service targets.
    pub(super) fn fits_ports_of(&self, template: &Template<'_>) -> bool {
        let mut ports = self.service.ports.iter();
        self.has_named_ports_of(template)
            && template
                .spec
                .is_some_and(|spec| ports.any(|port| declares(spec, port)))
    }

    /// Whether such pods may give themselves this label when they elect a leader.
    pub(super) fn may_elect(template: &Template<'_>, key: &str, value: &str) -> bool {
        tells_the_leader(key, value) || (template.kind == "StatefulSet" && tells_the_role(key))
    }

    /// Whether a label's value or a port's name that manifests lack is proved to stay missing. It is
    /// not if it is a placeholder, or a patch that was not applied mentions it.
    pub(super) fn weigh_missing(&self, word: &str) -> Severity {
        let is_patched = self.view.cluster.store.aside.patched.contains(word);
        if self.is_manifest && (is_patched || is_placeholder(word)) {
            Severity::Warning
        } else {
            Severity::Error
        }
    }

    pub(super) fn is_in_same_file(&self, other: Option<&Location>) -> bool {
        self.location().map(Location::file) == other.map(Location::file)
    }

    pub(super) fn is_in_same_folder(&self, other: Option<&Location>) -> bool {
        self.location().map(Location::folder) == other.map(Location::folder)
    }

    /// Whether a manifest that matches lies further from the Service than another that matches: in
    /// another folder, or in another file where it replaced the nearer one.
    pub(super) fn is_alternative(&self, other: Option<&Location>) -> bool {
        self.is_manifest
            && match self.nearest.get_or_init(|| self.find_nearest()) {
                Nearest::InFile => !self.is_in_same_file(other),
                Nearest::InFolder => !self.is_in_same_folder(other),
                Nearest::Further => false,
            }
    }

    fn find_nearest(&self) -> Nearest {
        let has_copies = self.is_replaced || self.matching.iter().any(|it| it.is_replaced());
        let mut nearest = Nearest::Further;
        for template in &self.matching {
            if has_copies && self.is_in_same_file(template.location) {
                return Nearest::InFile;
            }
            if self.is_in_same_folder(template.location) {
                nearest = Nearest::InFolder;
            }
        }
        nearest
    }

    /// Whether a manifest lies in another folder, while the Service's has workloads of its own.
    /// Such folders are often examples or overlays that are never applied together.
    pub(super) fn is_apart(&self, other: &Template<'_>) -> bool {
        let is_own = |it: &Template<'_>| self.is_in_same_folder(it.location);
        // The only workload of the Service's name is its own, wherever it lies.
        if self.service.name.name == other.name && !self.templates.named(other.name).any(is_own) {
            return false;
        }
        self.is_manifest
            && other.location.is_some()
            && !self.is_in_same_folder(other.location)
            && self
                .location()
                .is_some_and(|own| self.templates.folders.binary_search(&own.folder()).is_ok())
    }
}
