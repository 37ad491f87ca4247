//! kubectl's flags for the way to the API server. Each replaces a part of the kubeconfig.

use std::convert::Infallible;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use headcount_core::parse_duration;

use crate::runtime::cluster::{Overrides, Text};

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Connection")]
pub struct ConnectionOptions {
    /// The API server's address
    #[arg(
        short,
        long,
        global = true,
        value_name = "URL",
        conflicts_with = "daemon"
    )]
    server: Option<String>,
    /// The kubeconfig's cluster to use
    #[arg(long, global = true, value_name = "NAME", conflicts_with = "daemon")]
    cluster: Option<String>,
    /// The kubeconfig's user to be
    #[arg(long, global = true, value_name = "NAME", conflicts_with = "daemon")]
    user: Option<String>,
    /// A bearer token for the API server, or for --daemon
    #[arg(long, global = true, value_name = "TOKEN", value_parser = token, allow_hyphen_values = true)]
    pub token: Option<Text>,
    /// Act as this user or ServiceAccount
    #[arg(
        long = "as",
        global = true,
        value_name = "USER",
        conflicts_with = "daemon"
    )]
    as_user: Option<String>,
    /// Act as a member of this group; repeatable
    #[arg(long, global = true, value_name = "GROUP", conflicts_with = "daemon")]
    pub as_group: Vec<String>,
    /// Trust this authority for the API server
    #[arg(long, global = true, value_name = "FILE", conflicts_with = "daemon")]
    certificate_authority: Option<PathBuf>,
    /// Do not check the API server's certificate, so that anyone on the way can pose as it
    #[arg(long, global = true, value_name = "BOOL", conflicts_with = "daemon")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    insecure_skip_tls_verify: Option<bool>,
    /// How long a list, or the start of a watch, may take; 0 sets no limit
    #[arg(long, global = true, value_name = "DURATION", value_parser = timeout)]
    request_timeout: Option<Duration>,
}

/// It refuses nothing, since clap would print what it refuses.
fn token(text: &str) -> Result<Text, Infallible> {
    Ok(Text::from(Some(text.trim().to_owned())))
}

/// To kubectl, a bare number is seconds.
fn timeout(text: &str) -> Result<Duration, String> {
    match text.parse::<u32>() {
        Ok(seconds) => Ok(Duration::from_secs(seconds.into())),
        Err(_) => parse_duration(text)
            .map(Duration::from_millis)
            .map_err(|error| error.to_string()),
    }
}

impl ConnectionOptions {
    pub fn timeout(&self) -> Option<Duration> {
        self.request_timeout.filter(|limit| !limit.is_zero())
    }

    pub fn overrides(&self) -> Overrides {
        Overrides {
            server: self.server.clone().into(),
            cluster: self.cluster.clone().into(),
            user: self.user.clone().into(),
            token: self.token.clone().unwrap_or_default(),
            as_user: self.as_user.clone().into(),
            as_groups: self.as_group.clone(),
            authority: self.certificate_authority.clone(),
            is_insecure: self.insecure_skip_tls_verify == Some(true),
            timeout: self.timeout(),
            ..Overrides::default()
        }
    }
}
