//! One question about each of several names, and their answers as one.

use headcount_api::answer::Caveats;
use headcount_api::ops::{Findings, Viewed};
use serde::Serialize;

/// Changes the namespaces of `-n` to those that must be in view. Each name may bring its `own`.
pub fn widen(namespaces: &mut Vec<String>, own: &[Option<String>]) {
    if !own.contains(&None) {
        namespaces.clear();
    } else if namespaces.is_empty() {
        return;
    }
    unite(namespaces, &Vec::from_iter(own.iter().flatten().cloned()));
}

/// What holds for any of the answers.
pub fn caveats<T>(answers: &[Viewed<T>]) -> Caveats {
    let mut all = Caveats::default();
    for Viewed { caveats, .. } in answers {
        all.predicted |= caveats.predicted;
        all.stale |= caveats.stale;
        all.stale_for_ms = all.stale_for_ms.max(caveats.stale_for_ms);
        unite(&mut all.omitted, &caveats.omitted);
        unite(&mut all.unserved, &caveats.unserved);
        unite(&mut all.unread_namespaces, &caveats.unread_namespaces);
    }
    all
}

#[derive(Serialize)]
#[serde(untagged)]
enum Data<'a, T> {
    One(&'a T),
    Several { items: Vec<&'a T> },
}

/// One answer by itself, and as `items` if several names were given.
pub fn as_data<T: Serialize>(answers: &[Viewed<T>], is_plural: bool) -> Viewed<impl Serialize> {
    match answers {
        [only] if !is_plural => Viewed {
            body: Data::One(&only.body),
            caveats: only.caveats.clone(),
        },
        _ => Viewed {
            body: Data::Several {
                items: answers.iter().map(|it| &it.body).collect(),
            },
            caveats: caveats(answers),
        },
    }
}

/// All findings as one answer, for programs.
pub fn findings(answers: &[Viewed<Findings>], is_plural: bool) -> Viewed<Findings> {
    let mut parts = answers.iter().map(|it| &it.body);
    let mut body = parts.next().cloned().unwrap_or_default();
    if is_plural {
        body.service = None;
    }
    parts.for_each(|part| merge(&mut body, part));
    Viewed {
        body,
        caveats: caveats(answers),
    }
}

fn merge(all: &mut Findings, part: &Findings) {
    all.checked += part.checked;
    unite(&mut all.findings, &part.findings);
    unite(&mut all.notes, &part.notes);
    unite(&mut all.near_misses, &part.near_misses);
    if let Some(path) = &part.path {
        all.path.get_or_insert_default().extend_from_slice(path);
    }
    let coverage = &mut all.coverage;
    unite(&mut coverage.examined, &part.coverage.examined);
    unite(&mut coverage.unexamined, &part.coverage.unexamined);
    coverage
        .examined
        .retain(|it| !coverage.unexamined.contains(it));
}

/// Appends those of `more` that are not there yet.
pub fn unite<T: Clone + PartialEq>(all: &mut Vec<T>, more: &[T]) {
    for item in more {
        if !all.contains(item) {
            all.push(item.clone());
        }
    }
}
