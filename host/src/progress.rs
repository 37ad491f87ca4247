//! Shows on a terminal how far a long first sync has come.

use std::time::Duration;

use headcount_api::ops;
use headcount_core::Status;
use indicatif::{HumanCount, ProgressBar, ProgressFinish};

use crate::driver::Handle;

const QUIET_START: Duration = Duration::from_millis(700);
const REFRESH: Duration = Duration::from_millis(120);

/// Runs until it is dropped, which clears the line. Where stderr is no terminal it draws nothing.
pub async fn show(core: Handle) -> std::convert::Infallible {
    tokio::time::sleep(QUIET_START).await;
    let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    // A failing watch is logged instead, and would share its line with the spinner.
    while !spinner.is_hidden()
        && core.state().fault.is_none()
        && let Ok(status) = core.call(ops::Status {}).await
    {
        spinner.set_message(describe(&status));
        spinner.tick();
        tokio::time::sleep(REFRESH).await;
    }
    drop(spinner);
    std::future::pending().await
}

/// How many objects of each watched kind have arrived.
pub fn describe(status: &Status) -> String {
    let held = status
        .objects
        .iter()
        .filter(|(kind, _)| status.watches.iter().any(|watch| watch.kind == **kind));
    let held: Vec<_> = held
        .map(|(kind, count)| format!("{} {}", HumanCount(*count), kind.plural()))
        .collect();
    format!("listing: {}", held.join(", "))
}
