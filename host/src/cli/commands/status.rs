//! `headcount status`: how a running daemon stands, and whether that is well.

use std::io::{self, Write};

use headcount_api::ops;
use headcount_core::Status;
use serde::Serialize;

use crate::cli::flags::Global;
use crate::cli::output::{self, Format, Table};
use crate::cli::source::Remote;
use crate::runtime::failure::Failure;
use crate::serve::http::status::DaemonStatus;

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    daemon: DaemonStatus,
    troubles: Vec<String>,
}

pub async fn run(global: &Global, format: Format) -> Result<(), Failure> {
    let url = global.daemon.as_deref().ok_or_else(|| {
        Failure::usage(
            "status asks a running daemon; add --daemon URL, such as http://127.0.0.1:8470",
        )
    })?;
    let daemon: DaemonStatus = Remote::new(url, global)?.ask(&ops::Status {}).await?;
    let mut troubles = daemon.status.troubles();
    if let Some(leader) = daemon.leader.as_ref().filter(|it| it.holder.is_none()) {
        troubles.push(format!(
            "nobody is known to hold the Lease {}; the daemon's log says why",
            leader.lease
        ));
    }
    let answer = ops::Viewed {
        body: Report { daemon, troubles },
        caveats: Default::default(),
    };
    let Report { daemon, troubles } = &answer.body;
    output::answer(format, &answer, |out, is_wide| {
        output::fields(out, summary(daemon))?;
        watches(out, &daemon.status, is_wide)?;
        registries(out, &daemon.status)
    })?;
    if troubles.is_empty() {
        return Ok(());
    }
    let troubles = troubles.join("\n  ");
    Err(Failure::negative(format!(
        "the daemon is unwell:\n  {troubles}"
    )))
}

fn summary(DaemonStatus { status, leader }: &DaemonStatus) -> Vec<(&'static str, String)> {
    let lost = status.watches.iter().filter_map(|it| it.stale_for_ms).max();
    let view = match (status.synced, lost) {
        (false, _) => "not synced".to_owned(),
        (true, Some(age)) if status.stale => format!("stale for {}s", age / 1000),
        (true, _) => "current".to_owned(),
    };
    let objects = status.objects.iter().filter(|(_, count)| **count > 0);
    let objects = objects.map(|(kind, count)| match count {
        1 => format!("1 {}", kind.name().to_lowercase()),
        _ => format!("{count} {}", kind.plural()),
    });
    let holder = leader.as_ref().and_then(|it| it.holder.as_deref());
    let holder = match (holder, status.standby) {
        (Some(holder), false) => format!("{holder} (this daemon)"),
        (Some(holder), true) => format!("{holder} (this daemon stands by)"),
        (None, true) => "unknown (this daemon stands by)".to_owned(),
        (None, false) => "this daemon".to_owned(),
    };
    let lease = leader.as_ref().map(|it| it.lease.clone());
    vec![
        ("View", view),
        ("Objects", Vec::from_iter(objects).join(", ")),
        ("Leader", holder),
        ("Lease", lease.unwrap_or_default()),
    ]
}

/// The watches that are not live, or with `-o wide` all.
fn watches(out: &mut dyn Write, status: &Status, is_wide: bool) -> io::Result<()> {
    let mut rows = Vec::new();
    for watch in &status.watches {
        let state = match (watch.listed, watch.stale_for_ms) {
            (false, _) => "not listed".to_owned(),
            (true, Some(age)) => format!("lost for {}s", age / 1000),
            (true, None) if is_wide => "live".to_owned(),
            (true, None) => continue,
        };
        rows.push(vec![
            watch.kind.plural().to_owned(),
            watch.namespace.as_deref().unwrap_or("<all>").to_owned(),
            state,
            watch.failures.to_string(),
            watch.relists.to_string(),
        ]);
    }
    section(
        out,
        &["WATCH", "NAMESPACE", "STATE", "FAILURES", "RELISTS"],
        rows,
    )
}

fn registries(out: &mut dyn Write, status: &Status) -> io::Result<()> {
    let rows = status.registries.iter().map(|registry| {
        let state = match (status.standby, &registry.error, registry.healthy) {
            (true, ..) => "standby",
            (_, Some(_), _) => "failing",
            (_, None, false) => "starting",
            (_, None, true) => "healthy",
        };
        let counts = [registry.writes, registry.errors, registry.pending];
        let mut row = vec![registry.name.clone(), state.to_owned()];
        row.extend(counts.map(|count| count.to_string()));
        row
    });
    section(
        out,
        &["REGISTRY", "STATE", "WRITES", "ERRORS", "PENDING"],
        rows.collect(),
    )
}

fn section(out: &mut dyn Write, header: &[&str], rows: Vec<Vec<String>>) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(out)?;
    Table::new(header).write(out, rows)
}
