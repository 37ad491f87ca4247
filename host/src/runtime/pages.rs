//! Reads a large answer from the core in parts, each only when the reader wants it.

use std::sync::Arc;

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use headcount_api::answer::{PodItem, ServiceItem};
use headcount_api::ops::{List, Pods, Services, Viewed};
use headcount_api::{Error, Op};
use serde::Serialize;

use crate::runtime::handle::Handle;

/// So many items hold the engine for a few milliseconds at most.
const PAGE: u32 = 512;

/// A part of an answer.
pub struct Page<A> {
    pub answer: A,
    pub is_first: bool,
    pub is_last: bool,
}

/// An answer whose first part is there, so that it was not refused.
pub struct Pages<A> {
    pub first: Page<A>,
    later: BoxStream<'static, Result<Page<A>, Error>>,
}

impl<A: Send + 'static> Pages<A> {
    /// `follow` makes the next request from an answer, unless that is the last.
    pub async fn read<O: Op<Answer = A> + Send + 'static>(
        core: Handle,
        op: O,
        mut follow: impl FnMut(&mut A) -> Option<O> + Send + 'static,
    ) -> Result<Self, Error> {
        let mut answer = core.ask_in_turn(op).await?;
        let next = follow(&mut answer);
        let first = Page {
            answer,
            is_first: true,
            is_last: next.is_none(),
        };
        let later = stream::try_unfold((core, next, follow), |(core, op, mut follow)| async move {
            let Some(op) = op else { return Ok(None) };
            let mut answer = core.ask_in_turn(op).await?;
            let next = follow(&mut answer);
            let page = Page {
                answer,
                is_first: false,
                is_last: next.is_none(),
            };
            Ok(Some((page, (core, next, follow))))
        });
        let later = later.boxed();
        Ok(Pages { first, later })
    }

    /// It ends with the last part or with an error.
    pub fn all(self) -> impl Stream<Item = Result<Page<A>, Error>> + Send {
        stream::iter([Ok(self.first)]).chain(self.later)
    }
}

/// A request for a list.
pub trait Listed: Op<Answer = Viewed<List<Self::Item>>> + Clone + Send + 'static {
    type Item: Serialize + Send + 'static;

    /// Its `limit` and `continue`.
    fn paging(&mut self) -> (&mut Option<u32>, &mut Option<String>);
}

impl Listed for Services {
    type Item = Arc<ServiceItem>;

    fn paging(&mut self) -> (&mut Option<u32>, &mut Option<String>) {
        (&mut self.limit, &mut self.next)
    }
}

impl Listed for Pods {
    type Item = PodItem;

    fn paging(&mut self) -> (&mut Option<u32>, &mut Option<String>) {
        (&mut self.limit, &mut self.next)
    }
}

/// A list, or the page of it that `op` asks for. The last part has that page's `continue`.
pub async fn list<O: Listed>(core: Handle, mut op: O) -> Result<Pages<O::Answer>, Error> {
    let (limit, _) = op.paging();
    let mut left = limit.filter(|limit| *limit > 0).unwrap_or(u32::MAX);
    *limit = Some(left.min(PAGE));
    let first = op.clone();
    let follow = move |page: &mut O::Answer| {
        left = left.saturating_sub(page.items.len() as u32);
        let token = page.next.clone().filter(|_| left > 0)?;
        let (limit, next) = op.paging();
        (*limit, *next) = (Some(left.min(PAGE)), Some(token));
        Some(op.clone())
    };
    Pages::read(core, first, follow).await
}
