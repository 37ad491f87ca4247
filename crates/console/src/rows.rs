//! Services and pods as the rows of a table.

use std::sync::Arc;

use headcount_api::answer::{PodItem, ServiceItem};
use headcount_core::{Labels, Name};
use serde::Serialize;

use crate::table::{NONE, Table, joined};

/// An item of a list, as a table shows it.
pub trait Row: Serialize {
    /// What several are called.
    const PLURAL: &str;
    /// The titles.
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

/// A Service's addresses as a cell.
pub fn cluster_ips(service: &ServiceItem) -> String {
    if service.headless {
        "None".to_owned()
    } else {
        joined(&service.cluster_ips)
    }
}

/// Labels as a cell.
pub fn labels(labels: &Labels) -> String {
    if labels.is_empty() {
        NONE.to_owned()
    } else {
        labels.to_string()
    }
}

/// A pod's phase as a cell.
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
pub struct Columns {
    table: Table,
    shown: Vec<bool>,
}

impl Columns {
    /// The columns that say something about these items.
    pub fn new<T: Row>(items: &[T], wide: bool, one_namespace: bool) -> Self {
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

    /// The same for items that were named, whose namespaces may differ.
    pub fn of_named<T: Row>(items: &[T], wide: bool, all_namespaces: bool) -> Self {
        let one_namespace = items
            .windows(2)
            .all(|pair| pair[0].full_name().namespace == pair[1].full_name().namespace);
        Columns::new(items, wide, one_namespace && !all_namespaces)
    }

    /// Writes a row for each item, with the `remark` after it.
    pub fn write<T: Row>(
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
