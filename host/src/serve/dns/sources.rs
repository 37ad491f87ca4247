//! Where answers come from.

use std::sync::Arc;

use headcount_api::ops::{Resolve, Touched};
use headcount_core::discovery::Zone;
use hickory_proto::op::ResponseCode;

use super::cache::{Cache, bases};
use super::message::Question;
use super::records::Answer;
use crate::runtime::fleet::SharedFleet;
use crate::runtime::handle::Handle;

pub enum Source {
    Cluster(Handle, Cache),
    /// It has no cache, which would freeze the draw.
    Fleet(SharedFleet),
}

impl Source {
    pub fn cluster(core: Handle) -> Self {
        Source::Cluster(core, Cache::default())
    }

    /// Waits for a fleet's first list, while questions wait in the socket. A forwarder passes
    /// SERVFAIL on to its client, but after silence it asks the next replica.
    pub(super) async fn ready(mut self) -> Self {
        if let Source::Fleet(fleet) = &mut self {
            fleet.wait_until_synced().await;
        }
        self
    }

    pub(super) async fn answer(&self, question: &Question, zone: &Zone, ttl: u32) -> Arc<Answer> {
        let answer = match self {
            Source::Cluster(core, cache) => of_cluster(core, cache, question, zone, ttl).await,
            Source::Fleet(fleet) => of_fleet(fleet, question, zone, ttl),
        };
        answer.unwrap_or_else(|| Arc::new(Answer::failure(ResponseCode::ServFail)))
    }
}

async fn of_cluster(
    core: &Handle,
    cache: &Cache,
    question: &Question,
    zone: &Zone,
    ttl: u32,
) -> Option<Arc<Answer>> {
    // Read before asking, so that an answer is never kept under a later generation than its own.
    let generation = core.state().generation;
    let since = cache.generation();
    if since != generation {
        let mut touched = Touched::default();
        touched.since = since;
        // A core that cannot say, such as the `--wasm-module` of an earlier release, empties it.
        cache.advance(since, generation, core.call(touched).await.ok().flatten());
    }
    if let Some(answer) = cache.get(generation, question) {
        return Some(answer);
    }
    let op = Resolve {
        name: question.name.clone(),
        kind: question.kind,
        zone: zone.clone(),
    };
    let resolution = core.call(op).await.ok()?;
    let answer = Arc::new(Answer::encode(&question.name, &resolution, &[], ttl).ok()?);
    if let Some(bases) = bases(zone, question, &resolution) {
        cache.put(generation, question, bases, &answer);
    }
    Some(answer)
}

fn of_fleet(
    fleet: &SharedFleet,
    question: &Question,
    zone: &Zone,
    ttl: u32,
) -> Option<Arc<Answer>> {
    let Question { name, kind } = question;
    let found = fleet.read(|fleet, now| fleet.resolve(now, zone, name, *kind, fastrand::f64()))?;
    let answer = Answer::encode(name, &found.resolution, &found.weights, ttl);
    answer.ok().map(Arc::new)
}
