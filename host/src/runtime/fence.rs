//! Keeps a registry's job within the term in which it was planned.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use headcount_core::election::Term;
use tokio::sync::watch;

use crate::runtime::clock;

/// The leader's term, as the jobs see it.
#[derive(Clone)]
pub struct Fence(pub(super) watch::Receiver<Option<Term>>);

impl Fence {
    /// Runs `job` to its end, or drops it with `None` once the present term is over.
    ///
    /// The clock is read before every step of the job. After a pause of the process the job may be
    /// the first to wake, before the election has noticed anything.
    pub fn guard<F: Future>(mut self, job: F) -> impl Future<Output = Option<F::Output>> {
        let planned_in = *self.0.borrow();
        async move {
            let number = planned_in?.number;
            let terms = self.0.clone();
            let mut job = pin!(job);
            let fenced = poll_fn(|context| {
                let may_write = terms
                    .borrow()
                    .is_some_and(|term| term.number == number && clock::now() < term.until);
                if may_write {
                    job.as_mut().poll(context)
                } else {
                    // No waker is needed: the other branch wakes the task when the term ends.
                    Poll::Pending
                }
            });
            tokio::select! {
                biased;
                _ = self.0.wait_for(|term| term.is_none_or(|term| term.number != number)) => None,
                output = fenced => Some(output),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use headcount_core::Time;

    use super::*;

    #[test]
    fn a_job_takes_no_step_after_the_deadline_even_before_anyone_has_noticed() {
        let term = watch::Sender::new(Some(Term {
            number: 1,
            until: Time(u64::MAX),
        }));
        assert_eq!(
            Fence(term.subscribe()).guard(async { 7 }).now_or_never(),
            Some(Some(7))
        );

        term.send_replace(Some(Term {
            number: 1,
            until: Time(0),
        }));
        let mut job = pin!(Fence(term.subscribe()).guard(async { 7 }));
        assert_eq!(job.as_mut().now_or_never(), None);
        term.send_replace(Some(Term {
            number: 2,
            until: Time(u64::MAX),
        }));
        assert_eq!(job.now_or_never(), Some(None));
    }
}
