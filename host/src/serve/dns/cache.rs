//! Encoded answers, kept until the view changes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::message::Question;
use super::records::Answer;

/// A full cache starts again, so that questions about made-up names cannot fill the memory.
const MOST_BYTES: usize = 8 << 20;
/// What an entry costs beside its name and its records.
const OVERHEAD: usize = 256;

#[derive(Default)]
pub struct Cache(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    /// The engine's generation, at which the answers hold.
    generation: u64,
    answers: HashMap<Question, Arc<Answer>>,
    bytes: usize,
}

impl Cache {
    fn lock(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(&self, generation: u64, question: &Question) -> Option<Arc<Answer>> {
        let mut entries = self.lock();
        if entries.generation != generation || entries.bytes > MOST_BYTES {
            *entries = Entries {
                generation,
                ..Entries::default()
            };
        }
        entries.answers.get(question).cloned()
    }

    /// Keeps an answer that was asked for at `generation`, unless the view has changed since.
    pub fn put(&self, generation: u64, question: &Question, answer: Answer) -> Arc<Answer> {
        let answer = Arc::new(answer);
        let mut entries = self.lock();
        if entries.generation == generation {
            entries.bytes += OVERHEAD + question.name.len() + answer.size();
            entries.answers.insert(question.clone(), answer.clone());
        }
        answer
    }
}

#[cfg(test)]
mod tests {
    use hickory_proto::op::ResponseCode;

    use super::*;

    fn question(number: usize) -> Question {
        Question {
            name: number.to_string(),
            kind: Default::default(),
        }
    }

    #[test]
    fn an_answer_from_before_a_change_is_never_served_after_it() {
        let cache = Cache::default();
        cache.put(0, &question(1), Answer::failure(ResponseCode::NXDomain));
        assert!(cache.get(0, &question(1)).is_some() && cache.get(1, &question(1)).is_none());
        cache.put(0, &question(1), Answer::failure(ResponseCode::NXDomain));
        assert!(cache.get(1, &question(1)).is_none());
    }

    #[test]
    fn made_up_names_take_bounded_room() {
        let cache = Cache::default();
        for question in (0..2 * MOST_BYTES / OVERHEAD).map(question) {
            assert!(cache.get(0, &question).is_none());
            cache.put(0, &question, Answer::failure(ResponseCode::NXDomain));
        }
        assert!(cache.lock().answers.len() <= MOST_BYTES / OVERHEAD);
    }
}
