//! `headcount pod`

use std::io::{self, Write};

use clap::Args;
use headcount_api::answer::{Membership, PodDetail, Reference};
use headcount_api::{Need, ops};

use crate::cli::Global;
use crate::failure::Failure;
use crate::output::{self, Format, Table, fields, joined, rows};
use crate::source::{Question, Source, Subject};

#[derive(Debug, Args)]
pub struct Options {
    /// NAME or NAMESPACE/NAME
    name: Subject,
}

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        let Subject { namespace, name } = self.name;
        let source = Source::open(
            global,
            Question {
                namespace,
                ..Question::new(Need::Pod { name: name.clone() })
            },
        )
        .await?;
        let detail = source
            .ask(ops::Pod {
                namespace: source.namespace.clone(),
                name,
            })
            .await?;
        output::answer(format, &detail, |out, _| describe(out, &detail))
    }
}

fn references(references: &[Reference], separator: &str) -> String {
    let names: Vec<_> = references
        .iter()
        .map(|reference| format!("{}/{}", reference.kind, reference.name))
        .collect();
    joined((!names.is_empty()).then(|| names.join(separator)))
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
        let name = service.namespace.as_ref().map_or_else(
            || service.name.to_string(),
            |namespace| format!("{namespace}/{}", service.name),
        );
        [name]
            .into_iter()
            .chain([service.selected, service.listed, service.ready].map(|flag| flag.to_string()))
            .collect()
    };
    writeln!(out)?;
    Table::new(&["SERVICE", "SELECTED", "LISTED", "READY"])
        .write(out, detail.services.iter().map(row))
}
