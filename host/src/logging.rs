//! The log, on stderr.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::{Args, ValueEnum};
use headcount_core::{Change, Level, Notice};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::EnvFilter;

use crate::output::printable;

#[derive(Clone, Copy, Debug, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Output")]
pub struct Logging {
    /// How the log is written
    #[arg(long, global = true, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    /// error, warn, info, debug or off [default: info for a daemon, else warn]
    #[arg(long, global = true, value_name = "LEVEL")]
    log_level: Option<LevelFilter>,
}

static IS_JSON: AtomicBool = AtomicBool::new(false);

/// Whether stderr is read as JSON lines, so that the last error must be one too.
pub fn is_json() -> bool {
    IS_JSON.load(Ordering::Relaxed)
}

impl Logging {
    /// Starts the log. Only our own crates write to it: those of others can quote a request with its credentials.
    pub fn start(&self, is_daemon: bool) {
        let level = self.log_level.unwrap_or(if is_daemon { LevelFilter::INFO } else { LevelFilter::WARN });
        let colour = crate::output::has_colour(&io::stderr());
        let log = tracing_subscriber::fmt().with_env_filter(EnvFilter::new(format!("headcount={level}")));
        let log = log.with_writer(io::stderr).with_target(false).with_ansi(colour).log_internal_errors(false);
        IS_JSON.store(matches!(self.log_format, LogFormat::Json) && level != LevelFilter::OFF, Ordering::Relaxed);
        match self.log_format {
            LogFormat::Json => log.json().flatten_event(true).init(),
            LogFormat::Text if is_daemon => log.init(),
            LogFormat::Text => log.without_time().init(),
        }
    }
}

/// Logs what the core has to say.
pub fn notice(notice: &Notice) {
    match notice.level {
        Level::Info => tracing::info!("{}", printable(&notice.message)),
        Level::Warning => tracing::warn!("{}", printable(&notice.message)),
    }
}

/// Logs new published values. A first sync brings thousands, which get one line.
pub fn changes(changes: &[Change]) {
    const MOST_LINES: usize = 20;
    if changes.len() > MOST_LINES && !tracing::enabled!(tracing::Level::DEBUG) {
        return tracing::info!(services = changes.len(), "published");
    }
    for Change { namespace, name, published, .. } in changes {
        let (namespace, service) = (printable(namespace), printable(name));
        match published {
            Some(count) => tracing::info!(%namespace, %service, count, "published"),
            None => tracing::info!(%namespace, %service, "withdrawn"),
        }
    }
}
