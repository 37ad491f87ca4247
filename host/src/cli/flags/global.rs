//! The flags of every command: the source, the output, the log and the sandbox.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use headcount_api::ops::Configure;
use headcount_console::notes::NO_NAMESPACES;
use headcount_console::subject::namespace;
use headcount_core::{Kind, Millis, parse_duration};
use tracing::level_filters::LevelFilter;

use super::connection::ConnectionOptions;
use crate::cli::output::{Format, FormatParser};
use crate::runtime::cluster::{Cluster, Overrides};
use crate::runtime::failure::Failure;
use crate::runtime::session::{Core, WasmSettings};
use crate::runtime::{files, log};

/// What every command takes, before or after its name, as kubectl's do.
#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Source")]
pub struct Global {
    /// A YAML file of flags. Every flag is also a variable: HEADCOUNT_MIN_INTERVAL for
    /// --min-interval
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the pod's own account]
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,
    /// Read saved objects instead of a cluster; repeatable
    #[arg(
        short = 'f',
        long = "filename",
        global = true,
        value_name = "FILE|DIR|-"
    )]
    pub files: Vec<PathBuf>,
    /// Leave out the files and folders of -f that match; repeatable
    #[arg(long, global = true, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// Ask a running daemon instead of a cluster
    #[arg(long, global = true, value_name = "URL")]
    pub daemon: Option<String>,
    /// A file that holds the daemon's token [default: $HEADCOUNT_TOKEN]
    #[arg(long, global = true, value_name = "FILE")]
    pub daemon_token_file: Option<PathBuf>,
    /// Trust this authority for an https:// daemon, in place of the system's
    #[arg(long, global = true, value_name = "FILE")]
    pub daemon_ca_file: Option<PathBuf>,
    /// Only this namespace; repeatable
    #[arg(short = 'n', long = "namespace", global = true, value_name = "NAME", value_parser = namespace)]
    pub namespaces: Vec<String>,
    /// Every namespace
    #[arg(short = 'A', long, global = true)]
    pub all_namespaces: bool,
    /// Only the namespaces with these labels
    #[arg(long, global = true, value_name = "SELECTOR")]
    pub namespace_selector: Option<String>,
    /// Only the Services with these labels
    #[arg(long, global = true, value_name = "SELECTOR")]
    pub service_selector: Option<String>,
    /// The output format
    #[arg(
        short,
        long,
        global = true,
        value_name = "FORMAT",
        value_parser = FormatParser,
        help_heading = "Output"
    )]
    pub output: Option<Format>,
    /// Print tables without their first line
    #[arg(long, global = true, help_heading = "Output")]
    pub no_headers: bool,
    #[command(flatten)]
    pub logging: Logging,
    #[command(flatten)]
    pub connection: ConnectionOptions,
    #[command(flatten)]
    pub wasm: WasmOptions,
}

impl Global {
    /// The core's settings as far as these flags give them.
    pub fn settings(&self) -> Configure {
        let mut settings = Configure::default();
        settings.seed = fastrand::u32(..);
        settings.namespaces = self
            .namespaces
            .iter()
            .map(|namespace| namespace.as_str().into())
            .collect();
        settings.namespace_selector = self.namespace_selector.clone();
        settings.service_selector = self.service_selector.clone();
        settings
    }

    /// A core with those settings, which checks them.
    pub fn open_core(&self) -> Result<Core, Failure> {
        let mut core = Core::open(self.wasm.settings())?;
        core.call(self.settings())?;
        Ok(core)
    }

    pub async fn open_cluster(&self) -> Result<Cluster, Failure> {
        let overrides = Overrides {
            kubeconfig: self.kubeconfig.clone(),
            context: self.context.clone().into(),
            ..self.connection.overrides()
        };
        Cluster::open(&overrides).await
    }

    /// Loads what `-f` names.
    pub fn load_files(&self, core: &mut Core) -> Result<(), Failure> {
        files::load(core, &self.files, &self.exclude)?;
        self.check_namespaces(core)
    }

    /// Without Namespace objects, a selector of them would hide everything.
    pub fn check_namespaces(&self, core: &mut Core) -> Result<(), Failure> {
        if self.namespace_selector.is_some() && files::count(core, Kind::Namespace)? == 0 {
            return Err(Failure::usage(NO_NAMESPACES));
        }
        Ok(())
    }
}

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

impl Logging {
    pub fn settings(&self, is_daemon: bool) -> log::Settings {
        let usual = if is_daemon {
            LevelFilter::INFO
        } else {
            LevelFilter::WARN
        };
        log::Settings {
            level: self.log_level.unwrap_or(usual),
            is_json: matches!(self.log_format, LogFormat::Json),
            is_daemon,
        }
    }
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Sandbox")]
pub struct WasmOptions {
    /// Run the core from this headcount.wasm, under wasmtime
    #[arg(long, global = true, value_name = "FILE", conflicts_with = "daemon")]
    wasm_module: Option<PathBuf>,
    /// The most memory that the module may use, in MiB
    #[arg(long, global = true, value_name = "MIB", default_value_t = 2048)]
    #[arg(value_parser = clap::value_parser!(u16).range(2..=4095))]
    wasm_memory: u16,
    /// How long one call into the module may run
    #[arg(long, global = true, value_name = "DURATION", value_parser = parse_duration, default_value = "10s")]
    wasm_deadline: Millis,
}

impl WasmOptions {
    /// `None` without `--wasm-module`.
    pub fn settings(&self) -> Option<WasmSettings> {
        Some(WasmSettings {
            module: self.wasm_module.clone()?,
            memory_bytes: usize::from(self.wasm_memory) << 20,
            deadline: Duration::from_millis(self.wasm_deadline),
        })
    }
}
