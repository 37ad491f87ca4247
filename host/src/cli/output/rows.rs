//! Lists of Services and pods, printed once or followed.

use std::sync::Arc;

use headcount_api::answer::{PodItem, ServiceItem};
use headcount_api::ops::{List, Viewed};
use headcount_core::{Labels, Name};
use serde::Serialize;

use super::{
    Format, NONE, Sorting, Table, answer, answers, emit, in_namespace, joined, json_line, note,
    note_caveats, yaml,
};
use crate::cli::source::Found;
use crate::runtime::failure::Failure;
use crate::runtime::feed::Event;

/// An item of a list, as a table shows it.
pub trait Row: Serialize {
    const PLURAL: &str;
    const COLUMNS: &[&str];
    /// How many of the last columns only a wide table has.
    const WIDE: usize;
    /// The columns that a narrow terminal can do without.
    const SPARE: &[&str];

    /// Its namespace and its name.
    fn full_name(&self) -> Name;

    /// One cell per column.
    fn cells(&self) -> Vec<String>;

    /// Whether a column says nothing about this item, and is left out if that holds for all.
    fn lacks(&self, _column: &str) -> bool {
        false
    }
}

impl Row for Arc<ServiceItem> {
    const PLURAL: &str = "Services";
    const COLUMNS: &[&str] = &[
        "NAMESPACE",
        "NAME",
        "TYPE",
        "READY",
        "SERVING",
        "TERMINATING",
        "TOTAL",
        "PUBLISHED",
        "PORT(S)",
        "CLUSTER-IP",
        "SELECTOR",
    ];
    const WIDE: usize = 2;
    const SPARE: &[&str] = &["SERVING", "TERMINATING", "TYPE", "PORT(S)"];

    fn full_name(&self) -> Name {
        Name::new(self.namespace.clone(), self.name.clone())
    }

    fn cells(&self) -> Vec<String> {
        let ports = self
            .ports
            .iter()
            .map(|port| format!("{}/{}", port.port, port.protocol));
        vec![
            self.namespace.to_string(),
            self.name.to_string(),
            self.service_type.to_string(),
            self.ready.to_string(),
            self.serving.to_string(),
            self.terminating.to_string(),
            self.total.to_string(),
            joined(self.published),
            joined(ports),
            cluster_ips(self),
            labels(&self.selector),
        ]
    }

    fn lacks(&self, column: &str) -> bool {
        column == "PUBLISHED" && self.published.is_none()
    }
}

impl Row for PodItem {
    const PLURAL: &str = "pods";
    const COLUMNS: &[&str] = &[
        "NAMESPACE",
        "NAME",
        "READY",
        "STATUS",
        "IP",
        "NODE",
        "LABELS",
    ];
    const WIDE: usize = 1;
    const SPARE: &[&str] = &["NODE", "IP"];

    fn full_name(&self) -> Name {
        Name::new(self.namespace.clone(), self.name.clone())
    }

    fn cells(&self) -> Vec<String> {
        vec![
            self.namespace.to_string(),
            self.name.to_string(),
            self.ready.to_string(),
            pod_status(self),
            joined(&self.ips),
            joined(&self.node),
            labels(&self.labels),
        ]
    }
}

pub fn cluster_ips(service: &ServiceItem) -> String {
    if service.headless {
        "None".to_owned()
    } else {
        joined(&service.cluster_ips)
    }
}

pub fn labels(labels: &Labels) -> String {
    if labels.is_empty() {
        NONE.to_owned()
    } else {
        labels.to_string()
    }
}

pub fn pod_status(pod: &PodItem) -> String {
    if pod.terminating {
        "Terminating".to_owned()
    } else if pod.assumed {
        "Assumed".to_owned()
    } else {
        pod.phase.to_string()
    }
}

/// A table, and which of its row type's columns it shows.
struct Columns {
    table: Table,
    shown: Vec<bool>,
}

impl Columns {
    fn new<T: Row>(items: &[T], wide: bool, one_namespace: bool) -> Self {
        let mut shown = Vec::new();
        for (index, column) in T::COLUMNS.iter().enumerate() {
            let fits = wide || index < T::COLUMNS.len() - T::WIDE;
            let is_implied = one_namespace && *column == "NAMESPACE";
            shown.push(fits && !is_implied && !items.iter().all(|item| item.lacks(column)));
        }
        Columns {
            table: Table::new(&pick(&shown, T::COLUMNS.to_vec())).sparing(T::SPARE),
            shown,
        }
    }

    fn write<T: Row>(
        &mut self,
        out: &mut dyn std::io::Write,
        items: &[T],
        remark: Option<&str>,
    ) -> std::io::Result<()> {
        let row = |item: &T| {
            let mut cells = pick(&self.shown, item.cells());
            if let Some(remark) = remark {
                cells.push(remark.to_owned());
            }
            cells
        };
        self.table.write(out, items.iter().map(row))
    }
}

fn pick<T>(shown: &[bool], all: Vec<T>) -> Vec<T> {
    all.into_iter()
        .zip(shown)
        .filter_map(|(value, shown)| shown.then_some(value))
        .collect()
}

fn note_none<T: Row>(namespace: Option<&str>) {
    let scope = in_namespace(namespace);
    note(&format!("No {} found{scope}.", T::PLURAL));
}

/// Prints a list. The table of one namespace has no column for it.
pub fn list<T: Row>(
    format: Format,
    namespace: Option<&str>,
    sorting: &Sorting,
    mut list: Viewed<List<T>>,
) -> Result<(), Failure> {
    sorting.sort(&mut list.body.items)?;
    answer(format, &list, |out, wide| {
        if list.items.is_empty() {
            note_none::<T>(namespace);
            return Ok(());
        }
        Columns::new(&list.items, wide, namespace.is_some()).write(out, &list.items, None)
    })
}

/// Prints the objects that were named, each as a row and in full as data.
pub fn named<D: Serialize, T: Row>(
    format: Format,
    all_namespaces: bool,
    sorting: &Sorting,
    found: &mut Found<D>,
    item: impl Fn(&D) -> T,
) -> Result<(), Failure> {
    sorting.sort(&mut found.answers)?;
    answers(format, found, |out, details, wide| {
        let items = Vec::from_iter(details.iter().map(|it| item(it)));
        let one_namespace = items
            .windows(2)
            .all(|pair| pair[0].full_name().namespace == pair[1].full_name().namespace);
        Columns::new(&items, wide, one_namespace && !all_namespaces).write(out, &items, None)
    })
}

/// Prints each event as it comes: a row, a line of JSON or a YAML document. With `names`, only the
/// events about these.
pub fn follower<T: Row>(
    format: Format,
    namespace: Option<&str>,
    names: &[Name],
    sorting: &Sorting,
) -> impl FnMut(Event<T>) -> Result<(), Failure> {
    let mut columns = None;
    let mut printer = match format {
        Format::Projected(projection) => Some(projection.printer()),
        _ => None,
    };
    let is_wanted = move |item: &T| names.is_empty() || names.contains(&item.full_name());
    move |mut event| {
        match &mut event {
            Event::Set { items } => {
                items.retain(is_wanted);
                sorting.sort(items)?;
            }
            Event::Add { item } | Event::Remove { item } if !is_wanted(item) => return Ok(()),
            _ => {}
        }
        let (items, remark) = match (format, event) {
            (_, Event::Status(caveats)) => {
                if caveats.stale {
                    note_caveats(&caveats)
                } else {
                    note("The view is current again.")
                }
                return Ok(());
            }
            (Format::Json, event) => return emit(|out| json_line(out, &event)),
            (Format::Yaml, event) => {
                return emit(|out| writeln!(out, "---").and_then(|()| yaml(out, &event)));
            }
            (_, Event::Set { items }) => {
                columns = None;
                (items, None)
            }
            (_, Event::Add { item }) => (vec![item], None),
            (_, Event::Remove { item }) => (vec![item], Some("(removed)")),
        };
        if items.is_empty() {
            note_none::<T>(namespace);
            return Ok(());
        }
        if let Some(printer) = &mut printer {
            return emit(|out| printer.write_each(out, &items, remark));
        }
        let columns = columns.get_or_insert_with(|| {
            Columns::new(&items, format == Format::Wide, namespace.is_some())
        });
        emit(|out| columns.write(out, &items, remark))
    }
}
