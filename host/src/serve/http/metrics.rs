//! `/metrics`, made from the core's answers at each scrape. The Services are read in pages as the
//! client takes them, once for each of their two metrics.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, TryStreamExt, stream};
use headcount_api::answer::ServiceItem;
use headcount_api::{Error, ErrorCode, ops};
use headcount_core::Status;
use headcount_core::publish::RegistryStatus;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

use super::body;
use super::refusal::Refusal;
use crate::runtime::handle::Handle;
use crate::runtime::{log, pages};

const TEXT: &str = "text/plain; version=0.0.4; charset=utf-8";
const END: &str = "# EOF\n";

/// A part of the page.
#[derive(Debug)]
enum Section {
    Backends(Vec<Arc<ServiceItem>>),
    Published(Vec<Arc<ServiceItem>>),
    /// With the number of held falls.
    Daemon(Status, usize),
}

pub async fn page(State(core): State<Handle>) -> Result<Response, Refusal> {
    let status = core.call(ops::Status {}).await?;
    if !status.synced {
        // Without Services, since a zero would be a wrong count.
        let mut page = samples(Section::Backends(Vec::new()), true)?;
        page += &samples(Section::Published(Vec::new()), true)?;
        page += &encode(Section::Daemon(status, 0))?;
        return Ok(([(CONTENT_TYPE, TEXT)], page).into_response());
    }
    let backends = pages::list(core.clone(), ops::Services::default()).await?;
    let backends = backends.all().map(|page| {
        let page = page?;
        samples(Section::Backends(page.answer.body.items), page.is_first)
    });
    let services = stream::once(pages::list(core, ops::Services::default()));
    let mut held = 0;
    let rest = services.map_ok(pages::Pages::all).try_flatten();
    let rest = rest.map(move |page| {
        let page = page?;
        let services = page.answer.body.items;
        for service in &services {
            held += usize::from(service.published > Some(service.ready));
        }
        let mut text = samples(Section::Published(services), page.is_first)?;
        if page.is_last {
            text += &encode(Section::Daemon(status.clone(), held))?;
        }
        Ok(text)
    });
    let chunks = backends.chain(rest).map_ok(String::into_bytes);
    Ok(body::fallible(TEXT, chunks))
}

/// A section that others follow. Only a metric's first has its description.
fn samples(section: Section, is_first: bool) -> Result<String, Error> {
    let text = encode(section)?;
    let lines = text.split_inclusive('\n');
    let is_kept = |line: &&str| *line != END && (is_first || !line.starts_with('#'));
    Ok(lines.filter(is_kept).collect())
}

fn encode(collector: impl Collector) -> Result<String, Error> {
    let mut registry = Registry::with_prefix("headcount");
    registry.register_collector(Box::new(collector));
    let mut page = String::new();
    text::encode(&mut page, &registry)
        .map_err(|error| Error::new(ErrorCode::Unavailable, error))?;
    Ok(page)
}

pub(super) fn render(snapshot: impl Collector) -> Result<Response, Refusal> {
    Ok(([(CONTENT_TYPE, TEXT)], encode(snapshot)?).into_response())
}

/// Writes one metric with all its samples. A name that ends in `_total` is a counter.
///
/// Every scraper reads the classic text format, in which a counter's description has its full name.
/// So its samples go out as a gauge's do, with no suffix added.
pub(super) fn metric<'a, const N: usize>(
    out: &mut DescriptorEncoder<'_>,
    name: &str,
    help: &str,
    samples: impl IntoIterator<Item = ([(&'a str, &'a str); N], f64)>,
) -> fmt::Result {
    let metric_type = if name.ends_with("_total") {
        MetricType::Counter
    } else {
        MetricType::Gauge
    };
    let mut family = out.encode_descriptor(name, help, None, metric_type)?;
    for (labels, value) in samples {
        if labels.is_empty() {
            sample(&mut family, value)?;
        } else {
            sample(&mut family.encode_family(&labels)?, value)?;
        }
    }
    Ok(())
}

fn sample(out: &mut MetricEncoder<'_>, value: f64) -> fmt::Result {
    if value.fract() == 0.0 {
        out.encode_gauge(&(value as i64))
    } else {
        out.encode_gauge(&value)
    }
}

fn service_labels(service: &ServiceItem) -> [(&str, &str); 2] {
    [
        ("namespace", &service.namespace),
        ("service", &service.name),
    ]
}

impl Collector for Section {
    fn encode(&self, mut out: DescriptorEncoder<'_>) -> fmt::Result {
        match self {
            Section::Backends(services) => encode_backends(&mut out, services),
            Section::Published(services) => encode_published(&mut out, services),
            Section::Daemon(status, held) => {
                metric(
                    &mut out,
                    "held_falls",
                    "Services whose published count is above their ready count",
                    [([], *held as f64)],
                )?;
                encode_daemon(&mut out, status)?;
                encode_registries(&mut out, &status.registries)
            }
        }
    }
}

fn encode_backends(out: &mut DescriptorEncoder<'_>, services: &[Arc<ServiceItem>]) -> fmt::Result {
    let backends = services.iter().flat_map(|service| {
        let [namespace, name] = service_labels(service);
        let states = [
            ("ready", service.ready),
            ("serving", service.serving),
            ("terminating", service.terminating),
            ("total", service.total),
        ];
        states.map(|(state, count)| ([namespace, name, ("state", state)], count.into()))
    });
    metric(
        out,
        "service_backends",
        "A Service's backends in each state. The states overlap",
        backends,
    )
}

fn encode_published(out: &mut DescriptorEncoder<'_>, services: &[Arc<ServiceItem>]) -> fmt::Result {
    let published = services
        .iter()
        .filter_map(|service| Some((service_labels(service), service.published?.into())));
    metric(
        out,
        "service_published",
        "A Service's steadied count",
        published,
    )
}

fn encode_daemon(out: &mut DescriptorEncoder<'_>, status: &Status) -> fmt::Result {
    metric(
        out,
        "synced",
        "Whether the first lists are complete",
        [([], u8::from(status.synced).into())],
    )?;
    let namespaces: BTreeSet<_> = status
        .watches
        .iter()
        .filter_map(|watch| watch.namespace.as_ref())
        .collect();
    let namespaces = namespaces.into_iter().map(|namespace| {
        let is_synced = status.synced && !status.unread_namespaces.contains(namespace);
        (
            [("namespace", namespace.as_str())],
            u8::from(is_synced).into(),
        )
    });
    metric(
        out,
        "namespace_synced",
        "Whether the first lists of a chosen namespace are complete",
        namespaces,
    )?;
    metric(
        out,
        "leader",
        "Whether this daemon writes, and is no standby",
        [([], u8::from(!status.standby).into())],
    )?;
    let stale_ms = status
        .watches
        .iter()
        .filter_map(|watch| watch.stale_for_ms)
        .max()
        .unwrap_or(0);
    metric(
        out,
        "stale_seconds",
        "How long a watch has been lost, lagging or listing again",
        [([], stale_ms as f64 / 1000.0)],
    )?;
    let watches = || {
        status.watches.iter().map(|watch| {
            (
                [
                    ("kind", watch.kind.name()),
                    ("namespace", watch.namespace.as_deref().unwrap_or("")),
                ],
                watch,
            )
        })
    };
    metric(
        out,
        "relists_total",
        "Lists begun after the first complete one",
        watches().map(|(labels, watch)| (labels, watch.relists as f64)),
    )?;
    metric(
        out,
        "watch_failures_total",
        "Lists and watches that failed",
        watches().map(|(labels, watch)| (labels, watch.failures as f64)),
    )?;
    metric(
        out,
        "objects",
        "Objects in the view",
        status
            .objects
            .iter()
            .map(|(kind, count)| ([("kind", kind.name())], *count as f64)),
    )?;
    metric(
        out,
        "unreadable_objects",
        "Objects whose newest state cannot be decoded",
        [([], status.unreadable as f64)],
    )?;
    let tasks = tokio::runtime::Handle::current()
        .metrics()
        .num_alive_tasks();
    metric(
        out,
        "tasks",
        "Asynchronous tasks that are alive",
        [([], tasks as f64)],
    )?;
    let dropped = log::dropped_lines() as f64;
    metric(
        out,
        "log_lines_dropped_total",
        "Log lines that stderr did not take",
        [([], dropped)],
    )
}

fn encode_registries(
    out: &mut DescriptorEncoder<'_>,
    registries: &[RegistryStatus],
) -> fmt::Result {
    type Figure = fn(&RegistryStatus) -> u64;
    let figures: [(&str, &str, Figure); 7] = [
        (
            "registry_up",
            "Whether the registry is reconciled and nothing has failed since",
            |registry| registry.healthy.into(),
        ),
        (
            "registry_writes_total",
            "Changes to a Service's records",
            |registry| registry.writes,
        ),
        (
            "registry_errors_total",
            "Reads and writes that failed",
            |registry| registry.errors,
        ),
        (
            "registry_conflicts",
            "Services whose name another owner holds",
            |registry| registry.conflicts,
        ),
        (
            "registry_rejected",
            "Services that the registry cannot hold",
            |registry| registry.rejected,
        ),
        (
            "registry_spared",
            "Services that the guard against mass deletion has kept",
            |registry| registry.spared,
        ),
        (
            "registry_pending",
            "Services that wait to be compared or written",
            |registry| registry.pending,
        ),
    ];
    for (name, help, figure) in figures {
        let samples = registries.iter().map(|registry| {
            (
                [("registry", registry.name.as_str())],
                figure(registry) as f64,
            )
        });
        metric(out, name, help, samples)?;
    }
    Ok(())
}
