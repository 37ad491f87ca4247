//! `headcount pod`: pods, their Services and their owners.

use std::io::{self, Write};

use clap::Args;
use headcount_api::answer::{Membership, PodDetail, Reference};
use headcount_api::{Need, ops};
use headcount_core::Kind;

use crate::cli::flags::Global;
use crate::cli::output::{self, Format, NONE, Table, fields, joined, rows};
use crate::cli::source::{Found, Subject, ask_about};
use crate::runtime::failure::Failure;

#[derive(Debug, Args)]
pub struct Options {
    /// NAME, NAMESPACE/NAME or pod/NAME
    #[arg(value_name = "NAME", value_parser = Subject::pod, required = true)]
    names: Vec<Subject>,
}

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        output::described(format, find(global, &self.names).await?, describe)
    }
}

pub async fn find(global: &Global, names: &[Subject]) -> Result<Found<PodDetail>, Failure> {
    let op = |namespace, name| ops::Pod { namespace, name };
    ask_about(global, Kind::Pod, names, |name| Need::Pod { name }, op).await
}

fn references(references: &[Reference], separator: &str) -> String {
    let names: Vec<_> = references
        .iter()
        .map(|reference| format!("{}/{}", reference.kind, reference.name))
        .collect();
    if names.is_empty() {
        return NONE.to_owned();
    }
    names.join(separator)
}

fn describe(out: &mut dyn Write, detail: &PodDetail) -> io::Result<()> {
    let pod = &detail.pod;
    let summary = vec![
        ("Name", pod.name.to_string()),
        ("Namespace", pod.namespace.to_string()),
        (
            "Status",
            format!(
                "{}, {}",
                rows::pod_status(pod),
                if pod.ready { "ready" } else { "not ready" }
            ),
        ),
        ("IP", joined(&pod.ips)),
        ("Node", joined(&pod.node)),
        ("Labels", rows::labels(&pod.labels)),
        ("Owners", references(&detail.owners, " < ")),
        ("Selected by", references(&detail.selected_by, ", ")),
    ];
    fields(out, summary)?;
    if detail.services.is_empty() {
        return writeln!(out, "\nNo Service selects or lists this pod.");
    }
    let row = |service: &Membership| {
        let name = match &service.namespace {
            Some(namespace) => format!("{namespace}/{}", service.name),
            None => service.name.to_string(),
        };
        vec![
            name,
            service.selected.to_string(),
            service.listed.to_string(),
            service.ready.to_string(),
        ]
    };
    writeln!(out)?;
    Table::new(&["SERVICE", "SELECTED", "LISTED", "READY"])
        .write(out, detail.services.iter().map(row))
}
