//! Lists of Services and pods, printed once or followed.

use headcount_api::ops::{List, Viewed};
use headcount_console::notes;
use headcount_console::rows::Columns;
pub use headcount_console::rows::{Row, cluster_ips, labels, pod_status};
use headcount_core::Name;
use serde::Serialize;

use super::{Format, Sorting, answer, answers, emit, json_line, note, note_caveats, yaml};
use crate::cli::source::Found;
use crate::runtime::failure::Failure;
use crate::runtime::feed::Event;

fn note_none<T: Row>(namespace: Option<&str>) {
    note(&notes::none_found(T::PLURAL, namespace));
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
        Columns::of_named(&items, wide, all_namespaces).write(out, &items, None)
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
