//! `headcount service`: one Service and its backends.

use std::io::{self, Write};

use clap::Args;
use headcount_api::answer::{BackendItem, Registration, ServiceDetail};
use headcount_api::{Need, ops};

use crate::cli::flags::Global;
use crate::cli::output::{self, Format, Table, fields, joined, rows};
use crate::cli::source::{Question, Source, Subject};
use crate::runtime::clock;
use crate::runtime::failure::Failure;

#[derive(Debug, Args)]
pub struct Options {
    /// NAME or NAMESPACE/NAME
    name: Subject,
}

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        let Subject { namespace, name } = self.name;
        let question = Question::about(namespace, Need::Service { name: name.clone() });
        let source = Source::open(global, question).await?;
        let namespace = source.namespace.clone();
        let detail = source.ask(ops::Service { namespace, name }).await?;
        output::answer(format, &detail, |out, _| describe(out, &detail))
    }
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
    if !detail.backends.is_empty() {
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
        Table::new(&header).write(out, detail.backends.iter().map(backend_row))?;
    }
    Ok(())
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
