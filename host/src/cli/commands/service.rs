//! `headcount service`: Services and their backends.

use std::collections::BTreeSet;
use std::io::{self, Write};

use clap::Args;
use headcount_api::answer::{BackendItem, Registration, ServiceDetail};
use headcount_api::report::wrap;
use headcount_api::{Need, ops};
use headcount_core::Kind;

use crate::cli::flags::Global;
use crate::cli::output::{self, Format, Table, counted, fields, joined, rows};
use crate::cli::source::{Found, Subject, ask_about};
use crate::runtime::failure::Failure;
use crate::runtime::{clock, terminal};

/// With more healthy backends than this, a terminal gets their sum.
const MOST_HEALTHY: usize = 10;

#[derive(Debug, Args)]
pub struct Options {
    /// NAME, NAMESPACE/NAME or service/NAME
    #[arg(value_name = "NAME", value_parser = Subject::service, required = true)]
    names: Vec<Subject>,
}

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        output::described(format, find(global, &self.names).await?, describe)
    }
}

pub async fn find(global: &Global, names: &[Subject]) -> Result<Found<ServiceDetail>, Failure> {
    let op = |namespace, name| ops::Service { namespace, name };
    ask_about(
        global,
        Kind::Service,
        names,
        |name| Need::Service { name },
        op,
    )
    .await
}

fn describe(out: &mut dyn Write, detail: &ServiceDetail) -> io::Result<()> {
    let service = &detail.service;
    let mut published = String::new();
    if let Some(count) = service.published {
        published = count.to_string();
        if let Some(hold) = service.hold {
            let seconds = hold.until.since(clock::now()).div_ceil(1000);
            published += &format!(" (held; becomes {} in {seconds}s)", hold.next);
        }
    }
    let mut fqdns = String::new();
    if !detail.fqdns.is_empty() {
        fqdns = format!("{} (not counted)", joined(&detail.fqdns));
    }
    let counts = format!(
        "{} ready, {} serving, {} terminating, {} total",
        service.ready, service.serving, service.terminating, service.total
    );
    let summary = vec![
        ("Name", service.name.to_string()),
        ("Namespace", service.namespace.to_string()),
        ("Type", service.service_type.to_string()),
        (
            "External name",
            detail
                .external_name
                .as_deref()
                .unwrap_or_default()
                .to_owned(),
        ),
        ("Cluster IP", rows::cluster_ips(service)),
        ("Selector", rows::labels(&service.selector)),
        ("Backends", counts),
        ("Published", published),
        ("Host names", fqdns),
    ];
    fields(out, summary)?;
    if !service.ports.is_empty() {
        writeln!(out)?;
        let name = |name: &str| {
            if name.is_empty() {
                "<unnamed>".to_owned()
            } else {
                name.to_owned()
            }
        };
        let ports = service.ports.iter().map(|port| {
            vec![
                name(&port.name),
                format!("{}/{}", port.port, port.protocol),
                port.ready.to_string(),
            ]
        });
        Table::new(&["PORT", "NUMBER", "READY"]).write(out, ports)?;
    }
    if !detail.dependents.is_empty() {
        writeln!(out)?;
        let dependents = detail.dependents.iter().map(|dependent| {
            let port = dependent.port.map(|port| port.to_string());
            vec![dependent.object.to_string(), port.unwrap_or_default()]
        });
        Table::new(&["DEPENDENT", "PORT"]).write(out, dependents)?;
    }
    if !detail.registries.is_empty() {
        writeln!(out)?;
        let row = |entry: &Registration| {
            vec![
                entry.name.clone(),
                entry.state.name().to_owned(),
                entry.message.clone(),
            ]
        };
        Table::new(&["REGISTRY", "STATE", "REASON"])
            .write(out, detail.registries.iter().map(row))?;
    }
    backends(out, &detail.backends)
}

/// A terminal gets what is in trouble first.
fn backends(out: &mut dyn Write, all: &[BackendItem]) -> io::Result<()> {
    let is_healthy = |backend: &&BackendItem| backend.ready && !backend.terminating;
    let mut listed = Vec::from_iter(all);
    if terminal::width().is_some() {
        listed.sort_by_key(is_healthy);
    }
    let healthy = Vec::from_iter(all.iter().filter(is_healthy));
    let sums_up = output::is_fitted() && healthy.len() > MOST_HEALTHY;
    if sums_up {
        listed.retain(|backend| !is_healthy(backend));
    }
    if !listed.is_empty() {
        writeln!(out)?;
        let header = [
            "BACKEND",
            "ADDRESSES",
            "PORT(S)",
            "READY",
            "SERVING",
            "TERMINATING",
            "NODE",
            "ZONE",
        ];
        Table::new(&header)
            .sparing(&["ZONE", "PORT(S)", "SERVING", "NODE"])
            .write(out, listed.into_iter().map(backend_row))?;
    }
    if sums_up {
        writeln!(out, "\n{}", wrap(&sum(&healthy), 0, terminal::width()))?;
    }
    Ok(())
}

fn sum(healthy: &[&BackendItem]) -> String {
    let nodes = BTreeSet::from_iter(healthy.iter().flat_map(|it| &it.node));
    let zones = BTreeSet::from_iter(healthy.iter().flat_map(|it| &it.zone));
    let mut text = format!("{} backends are ready", healthy.len());
    for (word, number, noun) in [("on", nodes.len(), "Node"), ("in", zones.len(), "zone")] {
        if number > 0 {
            text += &format!(" {word} {}", counted(number, noun));
        }
    }
    text + "; -o wide lists them."
}

fn backend_row(backend: &BackendItem) -> Vec<String> {
    let target = backend.target_ref.iter().map(|target| match &*target.kind {
        "Pod" | "" => target.name.to_string(),
        kind => format!("{kind}/{}", target.name),
    });
    let ports = backend
        .ports
        .iter()
        .map(|port| format!("{}/{}", port.port, port.protocol));
    vec![
        joined(target),
        joined(&backend.addresses),
        joined(ports),
        backend.ready.to_string(),
        backend.serving.to_string(),
        backend.terminating.to_string(),
        joined(&backend.node),
        joined(&backend.zone),
    ]
}
