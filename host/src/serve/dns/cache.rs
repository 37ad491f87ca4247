//! Encoded answers, each kept until a Service that it rests on changes.

#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use headcount_core::Name;
use headcount_core::discovery::{Data, Record, Resolution, Zone};

use super::message::Question;
use super::records::Answer;

/// A full cache starts again, so that questions about made-up names cannot fill the memory.
const MOST_BYTES: usize = 8 << 20;
/// What an entry or a change costs beside its names and its records.
const OVERHEAD: usize = 256;

#[derive(Default)]
pub struct Cache(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    /// The engine's generation, up to which changes are known.
    generation: u64,
    /// When each [basis](Zone::basis_of) last changed.
    changes: HashMap<Name, u64>,
    answers: HashMap<Question, Entry>,
    bytes: usize,
}

struct Entry {
    answer: Arc<Answer>,
    /// Those of the question and of each alias that was followed.
    bases: Vec<Name>,
    /// The last generation at which it is known to hold.
    generation: u64,
    bytes: usize,
}

impl Cache {
    fn lock(&self) -> MutexGuard<'_, Entries> {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if entries.bytes > MOST_BYTES {
            entries.clear();
        }
        entries
    }

    pub fn generation(&self) -> u64 {
        self.lock().generation
    }

    /// Moves on to a later generation, given the Services that changed, or `None` if any may have.
    pub fn advance(&self, from: u64, to: u64, touched: Option<Vec<Name>>) {
        let mut entries = self.lock();
        // Another question has moved it meanwhile.
        if entries.generation != from {
            return;
        }
        entries.generation = to;
        let Some(touched) = touched else {
            return entries.clear();
        };
        for service in touched {
            let namespace = Name::new(service.namespace.clone(), "");
            for basis in [service, namespace, Name::default()] {
                if entries.changes.insert(basis, to).is_none() {
                    entries.bytes += OVERHEAD;
                }
            }
        }
    }

    pub fn get(&self, generation: u64, question: &Question) -> Option<Arc<Answer>> {
        let entries = &mut *self.lock();
        if entries.generation != generation {
            return None;
        }
        let entry = entries.answers.get_mut(question)?;
        if entry.generation != generation {
            let mut changes = entry.bases.iter().filter_map(|it| entries.changes.get(it));
            if changes.any(|at| *at > entry.generation) {
                return None;
            }
            entry.generation = generation;
            if !entry.answer.authority.is_empty() {
                // The zone's serial is the generation, and wraps.
                entry.answer = Arc::new(entry.answer.with_serial(generation as u32));
            }
        }
        Some(entry.answer.clone())
    }

    /// Keeps an answer that was asked for at `generation`, unless the cache has moved on since.
    pub fn put(
        &self,
        generation: u64,
        question: &Question,
        bases: Vec<Name>,
        answer: &Arc<Answer>,
    ) {
        let mut entries = self.lock();
        if entries.generation != generation {
            return;
        }
        let bytes = OVERHEAD + (1 + bases.len()) * question.name.len() + answer.size();
        let entry = Entry {
            answer: answer.clone(),
            bases,
            generation,
            bytes,
        };
        let replaced = entries.answers.insert(question.clone(), entry);
        entries.bytes += bytes;
        entries.bytes -= replaced.map_or(0, |entry| entry.bytes);
    }
}

impl Entries {
    fn clear(&mut self) {
        *self = Entries {
            generation: self.generation,
            ..Entries::default()
        };
    }
}

/// What an answer rests on. `None` if it is the SOA record, which changes with everything.
pub fn bases(zone: &Zone, question: &Question, resolution: &Resolution) -> Option<Vec<Name>> {
    let is_soa = |record: &Record| matches!(record.data, Data::Soa { .. });
    if resolution.answers.iter().any(is_soa) {
        return None;
    }
    let targets = resolution.aliases.iter().filter_map(|it| match &it.data {
        Data::Cname(target) => Some(target),
        _ => None,
    });
    let names = targets.chain([&question.name]);
    Some(names.filter_map(|name| zone.basis_of(name)).collect())
}
