//! The log, on stderr.

use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use headcount_core::publish::Receipt;
use headcount_core::{Change, Level, Notice, Status};
use indicatif::HumanCount;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::EnvFilter;

use crate::runtime::spool::Spool;
use crate::runtime::terminal::{has_colour, printable};

/// How much of a daemon's log may wait for stderr.
const MOST_WAITING: usize = 256 << 10;
/// A first sync brings thousands of values, which get one line.
const MOST_LINES: usize = 20;

/// How the log is written.
pub struct Settings {
    pub level: LevelFilter,
    pub is_json: bool,
    /// A daemon's lines carry the time, and it never waits for stderr.
    pub is_daemon: bool,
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

/// Starts the log. Only our own crates write to it: those of others can quote a request with its
/// credentials.
pub fn start(settings: Settings) {
    let level = settings.level;
    if settings.is_daemon {
        SPOOL.get_or_init(|| Spool::start(MOST_WAITING, write_or_count));
    }
    IS_JSON.store(
        settings.is_json && level != LevelFilter::OFF,
        Ordering::Relaxed,
    );
    let log = tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::new(format!("headcount={level}")))
        .with_writer(|| Stderr)
        .with_target(false)
        .with_ansi(has_colour(&io::stderr()))
        .log_internal_errors(false);
    if settings.is_json {
        log.json().flatten_event(true).init();
    } else if settings.is_daemon {
        log.init();
    } else {
        log.without_time().init();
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
        tracing::info!(services = changes.len(), "counted");
        return;
    }
    for change in changes {
        let namespace = printable(&change.namespace);
        let service = printable(&change.name);
        match change.published {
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
        for receipt in receipts {
            let namespace = printable(&receipt.namespace);
            let service = printable(&receipt.name);
            let count = receipt.count;
            let what = if receipt.removed {
                "withdrawn"
            } else {
                "published"
            };
            tracing::info!(%namespace, %service, count, %registry, "{what}");
        }
    }
}

/// How many objects of each watched kind have arrived.
pub fn describe_listing(status: &Status) -> String {
    let mut held = Vec::new();
    for (kind, count) in &status.objects {
        if status.watches.iter().any(|watch| watch.kind == *kind) {
            held.push(format!("{} {}", HumanCount(*count), kind.plural()));
        }
    }
    format!("listing: {}", held.join(", "))
}
