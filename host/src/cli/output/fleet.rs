//! The fleet, with a row for each cluster of each Service.

use std::io::{self, Write};
use std::time::Duration;

use headcount_core::Name;
use headcount_core::fleet::{FleetService, FleetSummary};
use tokio::time::{Instant, sleep, timeout};

use super::{Format, Sorting, Table, emit, joined, json, json_line, note, yaml};
use crate::runtime::failure::Failure;
use crate::runtime::fleet::SharedFleet;

/// The end of a grace is no event, so a follower looks this often.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
const SHORTEST_WAIT: Duration = Duration::from_millis(100);

pub fn print(
    format: Format,
    shared: &SharedFleet,
    namespaces: &[String],
    sorting: &Sorting,
) -> Result<(), Failure> {
    let mut summary = summary(shared, namespaces);
    sorting.sort(&mut summary.items)?;
    emit(|out| match format {
        Format::Json => json(out, &summary),
        Format::Yaml => yaml(out, &summary),
        Format::Projected(it) => it.printer().write(out, &summary, None),
        _ => Rows::new(format).write(out, &[], &summary.items),
    })
}

/// Prints the whole fleet, and after each change either all of it again as data, or the rows of
/// the Services that changed.
pub async fn follow(
    format: Format,
    mut shared: SharedFleet,
    namespaces: &[String],
) -> Result<(), Failure> {
    let mut rows = Rows::new(format);
    let mut shown: Option<FleetSummary> = None;
    loop {
        let started = Instant::now();
        let summary = summary(&shared, namespaces);
        if !shown.as_ref().is_some_and(|it| says_the_same(it, &summary)) {
            let before = shown.as_ref().map_or(&[][..], |it| &it.items);
            emit(|out| match format {
                Format::Json => json_line(out, &summary),
                Format::Yaml => writeln!(out, "---").and_then(|()| yaml(out, &summary)),
                Format::Projected(it) => it.printer().write(out, &summary, None),
                _ => rows.write(out, before, &summary.items),
            })?;
            shown = Some(summary);
        }
        // The reader shares this thread, and needs its turn in a large fleet too.
        sleep(started.elapsed().max(SHORTEST_WAIT)).await;
        let _ = timeout(LONGEST_WAIT, shared.changed()).await;
    }
}

fn summary(shared: &SharedFleet, namespaces: &[String]) -> FleetSummary {
    let passes =
        |name: &Name| namespaces.is_empty() || namespaces.iter().any(|it| name.namespace == **it);
    shared.read(|fleet, now| fleet.summary(now, &passes))
}

/// The age of a loss changes all the time.
fn says_the_same(a: &FleetSummary, b: &FleetSummary) -> bool {
    (&a.owners, &a.items, &a.unreadable, a.stale) == (&b.owners, &b.items, &b.unreadable, b.stale)
}

struct Rows {
    table: Table,
    is_wide: bool,
    is_first: bool,
}

impl Rows {
    fn new(format: Format) -> Self {
        let is_wide = format == Format::Wide;
        let mut header = vec![
            "NAMESPACE",
            "NAME",
            "TOTAL",
            "CLUSTER",
            "STATE",
            "PUBLISHED",
            "WEIGHT",
            "SHARE",
        ];
        header.extend(is_wide.then_some("ADDRESSES"));
        Rows {
            table: Table::new(&header).sparing(&["WEIGHT", "TOTAL"]),
            is_wide,
            is_first: true,
        }
    }

    /// Writes the Services that differ between two sorted lists.
    fn write(
        &mut self,
        out: &mut dyn Write,
        before: &[FleetService],
        after: &[FleetService],
    ) -> io::Result<()> {
        if std::mem::take(&mut self.is_first) && after.is_empty() {
            note("No Services found. Each cluster's daemon needs this URL as a --registry.");
        }
        let changed = after.iter().filter(|it| find(before, it) != Some(it));
        let mut rows: Vec<_> = changed.flat_map(|it| self.cells(it)).collect();
        for gone in before.iter().filter(|it| find(after, it).is_none()) {
            let cells = [&*gone.namespace, &*gone.name, "0", "(removed)"];
            rows.push(cells.map(str::to_owned).into());
        }
        if rows.is_empty() {
            return Ok(());
        }
        self.table.write(out, rows)
    }

    fn cells(&self, service: &FleetService) -> Vec<Vec<String>> {
        let rows = service.clusters.iter().map(|cluster| {
            let mut cells = vec![
                service.namespace.to_string(),
                service.name.to_string(),
                service.total.to_string(),
                cluster.owner.to_string(),
                cluster.state.name().to_owned(),
                cluster.published.to_string(),
                rounded(cluster.weight, 3),
                format!("{}%", rounded(cluster.share * 100.0, 1)),
            ];
            cells.extend(self.is_wide.then(|| joined(&cluster.addresses)));
            cells
        });
        rows.collect()
    }
}

fn find<'a>(sorted: &'a [FleetService], like: &FleetService) -> Option<&'a FleetService> {
    let key = (&like.namespace, &like.name);
    let at = sorted.binary_search_by(|it| (&it.namespace, &it.name).cmp(&key));
    at.ok().map(|at| &sorted[at])
}

/// Only what gets no traffic reads 0.
fn rounded(number: f64, decimals: i32) -> String {
    let scale = 10_f64.powi(decimals);
    match (number * scale).round() {
        0.0 if number > 0.0 => format!("<{}", scale.recip()),
        scaled => (scaled / scale).to_string(),
    }
}
