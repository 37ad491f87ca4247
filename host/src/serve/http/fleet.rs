//! The routes of `steer`.

use std::time::Duration;

use axum::Router;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::middleware::from_fn_with_state;
use axum::response::Response;
use axum::routing::{get, post};
use headcount_api::{Error, ErrorCode};
use headcount_core::fleet::{Fleet, FleetSummary};
use headcount_core::{Name, Time};
use schemars::JsonSchema;
use serde::Deserialize;

use super::access::Access;
use super::limits::{Slots, concurrency};
use super::openapi::{Routes, json, text};
use super::refusal::Refusal;
use super::{body, envoy, fleet_metrics, page, routes};
use crate::runtime::fleet::SharedFleet;

/// How many Services of a list are worked out at a time.
const BATCH: usize = 16;
const ITEMS: &str = r#""items":["#;

pub fn router(fleet: SharedFleet, access: Access) -> Router {
    let room = |most, refusal| {
        let slots = Slots::new(most, Duration::from_secs(5), refusal);
        from_fn_with_state(slots, concurrency)
    };
    let ready = async |State(fleet): State<SharedFleet>| synced(&fleet, |_, _| "ok\n");
    // These need no token, so they must show nothing of the fleet.
    let open = routes::health(page::files(page::FLEET), get(ready));
    // Envoy's own documents describe this one.
    let envoy = Router::new().route(
        "/v3/discovery:endpoints",
        post(envoy::endpoints).layer(room(64, "too many discovery requests are under way")),
    );
    let private = Routes::beside(envoy)
        .get::<Filter>(
            "/api/v1/fleet",
            "Each Service's total and each cluster's share",
            json::<FleetSummary>,
            get(list),
        )
        .get::<()>(
            "/metrics",
            "Prometheus metrics",
            text,
            get(fleet_metrics::page).layer(room(4, "too many scrapes are under way")),
        );
    routes::join(open, private, access, envoy::BODIES).with_state(fleet)
}

/// Asks the fleet, once it has been listed. On a 503 Envoy keeps what it had.
pub(super) fn synced<T>(
    fleet: &SharedFleet,
    ask: impl FnOnce(&Fleet, Time) -> T,
) -> Result<T, Refusal> {
    let answer = fleet.read(|fleet, now| fleet.is_synced().then(|| ask(fleet, now)));
    let refusal = || Error::new(ErrorCode::NotSynced, "the first list is not complete yet");
    Ok(answer.ok_or_else(refusal)?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Filter {
    namespace: Option<String>,
    name: Option<String>,
}

/// Services are worked out as the client reads them, so a large fleet is never held twice.
async fn list(
    State(fleet): State<SharedFleet>,
    filter: Result<Query<Filter>, QueryRejection>,
) -> Result<Response, Refusal> {
    let Query(Filter { namespace, name }) = filter?;
    let passes = |it: &&Name| {
        namespace
            .as_ref()
            .is_none_or(|wanted| it.namespace == wanted.as_str())
            && name
                .as_ref()
                .is_none_or(|wanted| it.name == wanted.as_str())
    };
    let (frame, names) = synced(&fleet, |fleet, now| {
        let names = Vec::from_iter(fleet.names().filter(passes).cloned());
        (fleet.summary(now, &|_| false), names)
    })?;
    let mut head = body::json(&frame);
    let tail = head.split_off(head.find(ITEMS).expect("a summary has items") + ITEMS.len());
    let mut written = 0;
    let items = (0..names.len()).step_by(BATCH).flat_map(move |start| {
        let batch = names[start..].iter().take(BATCH);
        let items =
            fleet.read(|fleet, now| Vec::from_iter(batch.filter_map(|it| fleet.service(now, it))));
        let before = written;
        written += items.len();
        body::elements(items, before)
    });
    let chunks = [head.into_bytes()]
        .into_iter()
        .chain(items)
        .chain([tail.into_bytes()]);
    Ok(body::streamed(
        "application/json",
        futures_util::stream::iter(chunks),
    ))
}
