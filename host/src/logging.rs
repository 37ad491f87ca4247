//! The log, on stderr.

use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use clap::{Args, ValueEnum};
use headcount_core::publish::Receipt;
use headcount_core::{Change, Level, Notice};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::EnvFilter;

use crate::output::printable;
use crate::spool::Spool;

/// How much of a daemon's log may wait for stderr.
const MOST_WAITING: usize = 256 << 10;
/// A first sync brings thousands of values, which get one line.
const MOST_LINES: usize = 20;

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
/// Only a daemon has one.
static SPOOL: OnceLock<Spool> = OnceLock::new();
static DROPPED_LINES: AtomicU64 = AtomicU64::new(0);

/// Stderr, for one whole line at a time. A daemon drops the line rather than wait.
pub struct Stderr;

impl Write for Stderr {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let Some(spool) = SPOOL.get() else {
            return io::stderr().write(line);
        };
        if !spool.push(line.to_vec()) {
            DROPPED_LINES.fetch_add(1, Ordering::Relaxed);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// How many lines stderr has not taken.
pub fn dropped_lines() -> u64 {
    DROPPED_LINES.load(Ordering::Relaxed)
}

fn write_or_count(line: &[u8]) {
    if io::stderr().write_all(line).is_err() {
        DROPPED_LINES.fetch_add(1, Ordering::Relaxed);
    }
}

/// Whether stderr is read as JSON lines, so that the last error must be one too.
pub fn is_json() -> bool {
    IS_JSON.load(Ordering::Relaxed)
}

impl Logging {
    /// Starts the log. Only our own crates write to it: those of others can quote a request with its credentials.
    pub fn start(&self, is_daemon: bool) {
        let level = self.log_level.unwrap_or(if is_daemon {
            LevelFilter::INFO
        } else {
            LevelFilter::WARN
        });
        if is_daemon {
            SPOOL.get_or_init(|| Spool::start(MOST_WAITING, write_or_count));
        }
        let colour = crate::output::has_colour(&io::stderr());
        let log =
            tracing_subscriber::fmt().with_env_filter(EnvFilter::new(format!("headcount={level}")));
        let log = log
            .with_writer(|| Stderr)
            .with_target(false)
            .with_ansi(colour)
            .log_internal_errors(false);
        IS_JSON.store(
            matches!(self.log_format, LogFormat::Json) && level != LevelFilter::OFF,
            Ordering::Relaxed,
        );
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

/// Logs the steadied counts of a daemon that has no registry to publish them to.
pub fn changes(changes: &[Change]) {
    if changes.len() > MOST_LINES && !tracing::enabled!(tracing::Level::DEBUG) {
        return tracing::info!(services = changes.len(), "counted");
    }
    for Change {
        namespace,
        name,
        published,
        ..
    } in changes
    {
        let namespace = printable(namespace);
        let service = printable(name);
        match published {
            Some(count) => tracing::info!(%namespace, %service, count, "counted"),
            None => tracing::info!(%namespace, %service, "no longer counted"),
        }
    }
}

/// Logs what registries have taken.
pub fn receipts(receipts: &[Receipt]) {
    for receipts in receipts.chunk_by(|a, b| a.registry == b.registry) {
        let registry = &receipts[0].registry;
        if receipts.len() > MOST_LINES && !tracing::enabled!(tracing::Level::DEBUG) {
            let withdrawn = receipts.iter().filter(|receipt| receipt.removed).count();
            for (services, what) in [
                (receipts.len() - withdrawn, "published"),
                (withdrawn, "withdrawn"),
            ] {
                if services > 0 {
                    tracing::info!(services, %registry, "{what}");
                }
            }
            continue;
        }
        for Receipt {
            namespace,
            name,
            count,
            removed,
            ..
        } in receipts
        {
            let namespace = printable(namespace);
            let service = printable(name);
            let what = if *removed { "withdrawn" } else { "published" };
            tracing::info!(%namespace, %service, count, %registry, "{what}");
        }
    }
}
