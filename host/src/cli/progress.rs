//! Shows on a terminal how far a long first sync has come.

use std::time::Duration;

use headcount_api::ops;
use indicatif::{ProgressBar, ProgressFinish};

use crate::runtime::handle::Handle;
use crate::runtime::log;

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
        spinner.set_message(log::describe_listing(&status));
        spinner.tick();
        tokio::time::sleep(REFRESH).await;
    }
    drop(spinner);
    std::future::pending().await
}
