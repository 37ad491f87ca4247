//! Chooses which files of a folder to read, in which order and how. Kustomizations come first,
//! since they decide about the others.

mod exclude;
mod kustomize;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use headcount_wire::Kustomization;

use self::exclude::Exclusions;
pub(crate) use self::kustomize::Overlay;
use crate::left_out::{Omissions, Reason};
use crate::ops::OpenFolder;
use crate::{Error, ErrorCode, StreamId};

const EXTENSIONS: [&str; 5] = ["json", "jsonl", "ndjson", "yaml", "yml"];
const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// A file to read.
pub(crate) struct Member {
    pub index: usize,
    pub name: String,
    pub role: Role,
}

pub(crate) enum Role {
    /// The kustomization at this path.
    Kustomization(String),
    /// It is not applied. What it mentions may come to be.
    Patch,
    Objects(Leniency, Overlay),
}

/// When a file that cannot be read is left out, and is no error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Leniency {
    Never,
    IfForeign,
    /// It lies in a chart, whose templates may draw on any of its files.
    IfForeignOrTemplate,
    /// Nothing says that it was meant to be a manifest.
    Always,
}

pub(crate) struct Folder {
    /// What goes before a path to make a file's name.
    prefix: String,
    /// The files that may be read, by path.
    files: BTreeMap<String, usize>,
    /// The paths of the files that may not.
    passed_over: BTreeSet<String>,
    /// The charts' folders.
    charts: BTreeSet<String>,
    /// The kustomizations by their folders, until the other files are queued.
    kustomizations: Option<BTreeMap<String, Kustomization>>,
    queue: VecDeque<Member>,
    /// The stream of the last file.
    pub stream: Option<StreamId>,
    pub omissions: Omissions,
}

impl Folder {
    pub fn new(request: OpenFolder) -> Result<Self, Error> {
        let exclusions = Exclusions::new(&request.exclude)?;
        let name = request.name.unwrap_or_default();
        let is_bare = name.is_empty() || name.ends_with(['/', '\\']);
        let charts = request.files.iter().map(|path| split(path));
        let charts = charts.filter(|(_, file)| *file == "Chart.yaml");
        let mut folder = Folder {
            prefix: if is_bare {
                name.clone()
            } else {
                format!("{name}/")
            },
            files: BTreeMap::new(),
            passed_over: BTreeSet::new(),
            charts: charts.map(|(chart, _)| chart.to_owned()).collect(),
            kustomizations: Some(BTreeMap::new()),
            queue: VecDeque::new(),
            stream: None,
            omissions: Omissions::default(),
        };
        let mut has_manifests = request.strict;
        for (index, path) in request.files.into_iter().enumerate() {
            if !request.strict && path.split('/').any(is_hidden) {
                folder.passed_over.insert(path);
                continue;
            }
            has_manifests |= is_manifest(&path) || folder.is_picked(&path);
            if let Some(excluded) = exclusions.find(&folder.prefix, &path) {
                folder.leave_out(Reason::Excluded, excluded);
                folder.passed_over.insert(path);
            } else if request.strict {
                folder.enqueue(
                    index,
                    &path,
                    Role::Objects(Leniency::Never, Overlay::default()),
                );
            } else if let Some(chart) = folder.chart_that_owns(&path) {
                folder.leave_out(Reason::Chart, &format!("{chart}templates"));
                folder.passed_over.insert(path);
            } else if KUSTOMIZATIONS.contains(&split(&path).1) {
                folder.enqueue(index, &path, Role::Kustomization(path.clone()));
            } else if let Some(twin) = folder.files.insert(path.clone(), index) {
                // Files that were picked from several places may share a name.
                folder.enqueue(
                    twin,
                    &path,
                    Role::Objects(Leniency::IfForeign, Overlay::default()),
                );
            }
        }
        if !has_manifests {
            let name = if name.is_empty() { "the folder" } else { &name };
            let message = format!(
                "{name} holds no file that ends in .{}",
                EXTENSIONS.join(", .")
            );
            return Err(Error::new(ErrorCode::BadInput, message));
        }
        Ok(folder)
    }

    /// Takes the kustomization that was read from `path`.
    pub fn add_kustomization(&mut self, path: &str, kustomization: Kustomization) {
        if kustomization.has_inline_patch {
            self.leave_out(Reason::Patch, path);
        }
        if let Some(all) = &mut self.kustomizations {
            all.insert(split(path).0.to_owned(), kustomization);
        }
    }

    pub fn next(&mut self) -> Option<Member> {
        if self.queue.is_empty()
            && let Some(kustomizations) = self.kustomizations.take()
        {
            self.enqueue_objects(&kustomizations);
        }
        self.queue.pop_front()
    }

    fn enqueue_objects(&mut self, kustomizations: &BTreeMap<String, Kustomization>) {
        let mut plan = kustomize::plan(kustomizations);
        let mut files = Vec::from_iter(std::mem::take(&mut self.files));
        // The order of a walk through the folder, which decides between two objects of one name.
        files.sort_unstable_by(|(a, _), (b, _)| a.split('/').cmp(b.split('/')));
        for (path, index) in files {
            let leniency = if self.charts_around(&path).next().is_some() {
                Leniency::IfForeignOrTemplate
            } else {
                Leniency::IfForeign
            };
            if let Some(overlays) = plan.resources.remove(&path) {
                for overlay in overlays {
                    self.enqueue(index, &path, Role::Objects(leniency, overlay));
                }
            } else if plan.inputs.contains(&path) || is_spare_patch(&path, kustomizations) {
                self.leave_out(Reason::Patch, &path);
                if is_manifest(&path) {
                    self.enqueue(index, &path, Role::Patch);
                }
            } else if is_manifest(&path) {
                self.enqueue(index, &path, Role::Objects(leniency, Overlay::default()));
            } else if self.is_picked(&path) {
                self.enqueue(
                    index,
                    &path,
                    Role::Objects(Leniency::Always, Overlay::default()),
                );
            } else if path
                .rsplit_once('.')
                .is_some_and(|(stem, _)| is_manifest(stem))
            {
                self.leave_out(Reason::Unrendered, &path);
            }
        }
        for path in plan.resources.into_keys() {
            if kustomize::is_remote(&path) {
                self.omissions.add(Reason::Absent, without_secrets(&path));
            } else if !self.was_passed_over(&path) {
                self.leave_out(Reason::Absent, &path);
            }
        }
    }

    fn enqueue(&mut self, index: usize, path: &str, role: Role) {
        let name = format!("{}{path}", self.prefix);
        self.queue.push_back(Member { index, name, role });
    }

    fn leave_out(&mut self, reason: Reason, path: &str) {
        self.omissions.add(reason, format!("{}{path}", self.prefix));
    }

    fn is_picked(&self, path: &str) -> bool {
        self.prefix.is_empty() && !path.contains('/')
    }

    fn was_passed_over(&self, path: &str) -> bool {
        let within = format!("{path}/");
        let next = self.passed_over.range(within.clone()..).next();
        self.passed_over.contains(path) || next.is_some_and(|next| next.starts_with(&within))
    }

    /// The charts' folders above a file, the outermost first.
    fn charts_around<'p>(&self, path: &'p str) -> impl Iterator<Item = &'p str> {
        folders_above(path).filter(|folder| self.charts.contains(*folder))
    }

    /// Other files in a chart's folder, such as `crds` and examples, are ordinary manifests.
    fn chart_that_owns<'p>(&self, path: &'p str) -> Option<&'p str> {
        self.charts_around(path)
            .find(|chart| match path[chart.len()..].split_once('/') {
                Some((folder, _)) => ["templates", "charts", "ci"].contains(&folder),
                None => ["Chart.", "values", "requirements."]
                    .iter()
                    .any(|start| path[chart.len()..].starts_with(start)),
            })
    }
}

/// A path's folder, which is empty or ends in `/`, and its last part.
fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |at| at + 1))
}

fn is_hidden(part: &str) -> bool {
    part.starts_with('.') && part != "." && part != ".."
}

fn is_manifest(path: &str) -> bool {
    let extension = split(path).1.rsplit_once('.').unwrap_or_default().1;
    EXTENSIONS
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}

/// A patch that its kustomization lists only in a comment, ready to be switched on.
fn is_spare_patch(path: &str, kustomizations: &BTreeMap<String, Kustomization>) -> bool {
    let nearest = folders_above(path)
        .filter(|folder| kustomizations.contains_key(*folder))
        .last();
    let mut words = nearest
        .into_iter()
        .flat_map(|folder| path[folder.len()..].split(['/', '.', '-', '_']));
    is_manifest(path) && words.any(|word| word == "patch" || word == "patches")
}

/// The outermost first.
fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    let ends = path.match_indices('/').map(|(at, _)| at + 1);
    [0].into_iter().chain(ends).map(|end| &path[..end])
}

/// A remote base's address may have a token before its host or in its query.
fn without_secrets(url: &str) -> String {
    let url = url.split('?').next().unwrap_or_default();
    url.rsplit('@').next().unwrap_or_default().to_owned()
}
