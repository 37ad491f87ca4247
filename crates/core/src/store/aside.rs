//! Manifests that take no part in counting and are checked all the same: those that a later one of
//! their name replaced, which in a folder are often alternatives, and the pod templates of kinds
//! that we do not read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::spec::asks_for_proxy;
use super::{Pool, ServiceRow, Spec, WorkloadRow};
use crate::model::object::PodSpec;
use crate::model::resource::ForeignTemplate;
use crate::model::{Kind, Labels, Location, Name, Place, Str};

/// A name, a kind and a file. A file that is loaded again takes its earlier entries' place.
type Key = (Name, Str, Str);

#[derive(Debug)]
pub(crate) struct Shelf<R>(BTreeMap<Key, R>);

impl<R> Default for Shelf<R> {
    fn default() -> Self {
        Shelf(BTreeMap::new())
    }
}

impl<R> Shelf<R> {
    pub fn put(&mut self, name: &Name, kind: &str, file: &str, row: R) {
        self.0.insert((name.clone(), kind.into(), file.into()), row);
    }

    pub fn remove(&mut self, name: &Name, kind: &str, file: &str) {
        self.0.remove(&(name.clone(), kind.into(), file.into()));
    }

    fn from(&self, first: Name) -> impl Iterator<Item = (&Key, &R)> {
        self.0.range((first, Str::default(), Str::default())..)
    }

    pub fn in_namespace<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = &'a R> {
        self.from(Name::new(namespace, ""))
            .take_while(move |((name, ..), _)| name.namespace == namespace)
            .map(|(_, row)| row)
    }

    pub fn named<'a>(&'a self, wanted: &'a Name) -> impl Iterator<Item = &'a R> {
        self.from(wanted.clone())
            .take_while(move |((name, ..), _)| name == wanted)
            .map(|(_, row)| row)
    }
}

#[derive(Debug)]
pub(crate) struct ForeignRow {
    pub kind: Str,
    pub name: Name,
    pub labels: Labels,
    pub spec: Arc<Spec>,
    pub location: Location,
}

#[derive(Debug, Default)]
pub(crate) struct Aside {
    pub services: Shelf<ServiceRow>,
    pub workloads: Shelf<WorkloadRow>,
    pub foreign: Shelf<ForeignRow>,
    /// The kinds and names of the related objects that replaced one from another file.
    pub rivals: Vec<(Kind, Name)>,
    /// The words of the patches that were not applied.
    pub patched: BTreeSet<Str>,
}

impl Aside {
    pub fn add_patch(&mut self, text: &str) {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_./".contains(c));
        self.patched.extend(words.map(Str::from));
    }

    pub fn add_template(&mut self, file: &Str, template: ForeignTemplate, pool: &mut Pool) {
        let is_injected = asks_for_proxy(&template.labels, &template.annotations);
        let spec = PodSpec {
            containers: template.containers,
            ..PodSpec::default()
        };
        let row = ForeignRow {
            kind: template.kind.clone(),
            name: template.name.clone(),
            labels: pool.labels(&template.labels),
            spec: pool.spec(&spec, &template.probes, is_injected),
            location: Location {
                start: Place {
                    file: file.clone(),
                    line: template.line,
                },
                lines: template.lines.into(),
            },
        };
        self.foreign.put(&template.name, &template.kind, file, row);
    }
}
