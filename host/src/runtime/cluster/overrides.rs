//! What the command line says about the way to the API server, laid over a kubeconfig as kubectl
//! lays it.

use std::path::PathBuf;
use std::time::Duration;

use super::kubeconfig::{Cluster, Text, User};
use crate::runtime::failure::Failure;

#[derive(Default)]
pub struct Overrides {
    pub kubeconfig: Option<PathBuf>,
    pub context: Text,
    pub cluster: Text,
    pub user: Text,
    pub server: Text,
    pub authority: Option<PathBuf>,
    pub is_insecure: bool,
    pub token: Text,
    pub as_user: Text,
    pub as_groups: Vec<String>,
    /// For a whole list, or for the head of a watch.
    pub timeout: Option<Duration>,
}

impl Overrides {
    /// Whether a cluster can be reached without a context.
    pub(super) fn names_a_cluster(&self) -> bool {
        self.server.get().is_some() || self.cluster.get().is_some()
    }

    pub(super) fn apply(&self, cluster: &mut Cluster, user: &mut User) -> Result<(), Failure> {
        self.apply_trust(cluster)?;
        if let Some(server) = self.server.get() {
            let uses_tls = cluster.insecure_skip_tls_verify == Some(true)
                || cluster.certificate_authority.get().is_some()
                || cluster.certificate_authority_data.get().is_some();
            let server = match (server.contains("://"), uses_tls) {
                (true, _) => server.to_owned(),
                (false, true) => format!("https://{server}"),
                (false, false) => format!("http://{server}"),
            };
            // As with `kubectl proxy`. The kubeconfig's credentials must not travel in the clear.
            if !server.to_lowercase().starts_with("https://") {
                *user = User::default();
            }
            cluster.server = Some(server).into();
            cluster.tls_server_name = Text::default();
        }
        if self.token.get().is_some() {
            user.token = self.token.clone();
            user.token_file = Text::default();
        }
        if self.as_user.get().is_some() {
            user.as_user = self.as_user.clone();
        }
        if !self.as_groups.is_empty() {
            if user.as_user.get().is_none() {
                return Err(Failure::usage("--as-group needs a user; add --as USER"));
            }
            user.as_groups = Some(self.as_groups.clone());
        }
        Ok(())
    }

    /// Either flag replaces all that the kubeconfig says about trust.
    fn apply_trust(&self, cluster: &mut Cluster) -> Result<(), Failure> {
        let file = match (&self.authority, self.is_insecure) {
            (None, false) => return Ok(()),
            (None, true) => None,
            (Some(file), false) => Some(std::fs::canonicalize(file).map_err(|error| {
                let file = file.display();
                Failure::usage(format!(
                    "cannot read --certificate-authority {file}: {error}"
                ))
            })?),
            (Some(_), true) => {
                return Err(Failure::usage(
                    "--certificate-authority and --insecure-skip-tls-verify disagree; give only one",
                ));
            }
        };
        cluster.certificate_authority = file.map(|file| file.display().to_string()).into();
        cluster.certificate_authority_data = Text::default();
        cluster.insecure_skip_tls_verify = Some(self.is_insecure);
        Ok(())
    }
}
