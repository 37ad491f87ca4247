//! What a folder's kustomizations make of its files. Patches are not applied.

use std::collections::{BTreeMap, BTreeSet};

use headcount_core::object::{Body, Pairs};
use headcount_core::resource::Resource;
use headcount_core::{Kind, Str};
use headcount_wire::Kustomization;

/// Bases that list each other can have more routes than any real tree.
const STEP_LIMIT: usize = 100_000;
const DEPTH_LIMIT: usize = 32;

/// What kustomize does to the objects of one file.
#[derive(Default)]
pub(crate) struct Overlay {
    /// Empty leaves each in its own.
    pub namespace: Str,
    labels: BTreeMap<Str, Str>,
    template_labels: BTreeMap<Str, Str>,
}

impl Overlay {
    /// Adds the common labels where kustomize does.
    pub fn label(&self, resource: &mut Resource<'_>) {
        if let Some(Body::Workload(_, workload)) = &mut resource.body
            && let Some(template) = &mut workload.template
        {
            add(&self.template_labels, &mut template.labels);
        }
        if self.labels.is_empty() {
            return;
        }
        add(&self.labels, &mut resource.meta.labels);
        match &mut resource.body {
            Some(Body::Service(service)) => add(&self.labels, &mut service.selector),
            Some(Body::Workload(kind, workload)) => {
                if let Some(template) = &mut workload.template {
                    add(&self.labels, &mut template.labels);
                }
                if workload.template.is_some() && *kind != Kind::Job {
                    add(
                        &self.labels,
                        &mut workload.selector.get_or_insert_default().labels,
                    );
                } else if let Some(selector) = &mut workload.selector
                    && !selector.labels.is_empty()
                {
                    add(&self.labels, &mut selector.labels);
                }
            }
            _ => {}
        }
    }
}

fn add(labels: &BTreeMap<Str, Str>, pairs: &mut Pairs<'_>) {
    for (key, value) in labels {
        match pairs.binary_search_by(|(other, _)| other.as_str().cmp(key)) {
            Ok(at) => pairs[at].1 = value.clone().into(),
            Err(at) => pairs.insert(at, (key.clone().into(), value.clone().into())),
        }
    }
}

pub(super) struct Plan {
    /// Each listed file, once for each namespace that it is put in.
    pub resources: BTreeMap<String, Vec<Overlay>>,
    /// Patches and the like.
    pub inputs: BTreeSet<String>,
}

/// The folders of the kustomizations that lead to a file, the outermost first.
type Route<'k> = Vec<&'k str>;

/// Takes the kustomizations by their folders.
pub(super) fn plan(all: &BTreeMap<String, Kustomization>) -> Plan {
    let listed = |paths: fn(&Kustomization) -> &Vec<String>| {
        let mut listed = BTreeSet::new();
        for (folder, it) in all {
            listed.extend(paths(it).iter().map(|path| join(folder, path)));
        }
        listed
    };
    let mut bases = BTreeSet::new();
    for path in listed(|it| &it.resources) {
        bases.insert(as_folder(&path));
    }
    let mut walk = Walk {
        all,
        routes: BTreeMap::new(),
        steps: 0,
    };
    for root in all.keys().filter(|folder| !bases.contains(*folder)) {
        walk.visit(&mut vec![root]);
    }
    // Overlays that share a file in one namespace are alternatives. The labels of none of them
    // apply, not even to their own files, which must go on matching the shared one.
    let mut rivals = BTreeSet::<&str>::new();
    for routes in walk.routes.values() {
        let mut counts = BTreeMap::<&str, usize>::new();
        for folder in routes.iter().flatten() {
            *counts.entry(folder).or_default() += 1;
        }
        counts.retain(|_, count| *count < routes.len());
        rivals.extend(counts.keys());
    }
    let mut resources = BTreeMap::<String, Vec<Overlay>>::new();
    for ((path, namespace), routes) in walk.routes {
        let agreed = routes[0]
            .iter()
            .rev()
            .filter(|folder| !rivals.contains(*folder));
        let gather = |labels: fn(&Kustomization) -> &Vec<(String, String)>| {
            let mut gathered = BTreeMap::new();
            for (key, value) in agreed.clone().flat_map(|folder| labels(&all[*folder])) {
                gathered.insert(key.as_str().into(), value.as_str().into());
            }
            gathered
        };
        resources.entry(path).or_default().push(Overlay {
            namespace: namespace.into(),
            labels: gather(|it| &it.common_labels),
            template_labels: gather(|it| &it.template_labels),
        });
    }
    let inputs = listed(|it| &it.inputs);
    Plan { resources, inputs }
}

struct Walk<'k> {
    all: &'k BTreeMap<String, Kustomization>,
    /// By the file and the namespace that they give it.
    routes: BTreeMap<(String, &'k str), Vec<Route<'k>>>,
    steps: usize,
}

impl<'k> Walk<'k> {
    fn visit(&mut self, route: &mut Route<'k>) {
        let all = self.all;
        let folder = route[route.len() - 1];
        let mut namespaces = route.iter().map(|folder| all[*folder].namespace.as_str());
        let namespace = namespaces.find(|name| !name.is_empty()).unwrap_or_default();
        for path in &all[folder].resources {
            self.steps += 1;
            if self.steps > STEP_LIMIT {
                return;
            }
            let path = join(folder, path);
            match all.get_key_value(&as_folder(&path)) {
                Some((base, _)) if route.len() == DEPTH_LIMIT || route.contains(&base.as_str()) => {
                }
                Some((base, _)) => {
                    route.push(base);
                    self.visit(route);
                    route.pop();
                }
                None => self
                    .routes
                    .entry((path, namespace))
                    .or_default()
                    .push(route.clone()),
            }
        }
    }
}

pub(super) fn is_remote(path: &str) -> bool {
    path.contains([':', '?']) || path.starts_with("github.com/")
}

/// Follows a path from a folder. A remote address stays as it is.
fn join(folder: &str, path: &str) -> String {
    if is_remote(path) {
        return path.to_owned();
    }
    let mut parts: Vec<_> = folder.split_terminator('/').collect();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

fn as_folder(path: &str) -> String {
    if path.is_empty() {
        String::new()
    } else {
        format!("{path}/")
    }
}
