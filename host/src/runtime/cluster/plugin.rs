//! Runs a kubeconfig's `exec` plugin, which prints a token, a client certificate or both.
//!
//! kube's own runner is not used: its errors quote the plugin's output, where the credentials are.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde::Deserialize;
use serde_json::{Value, json};

use super::credentials::{Credential, Source, Unavailable, bearer};
use super::identity::Identity;
use super::kubeconfig::{Exec, Text};

pub struct Plugin {
    pub program: PathBuf,
    pub exec: Exec,
    /// What the plugin is told about the cluster, if it asks.
    pub cluster: Option<Value>,
}

#[derive(Deserialize)]
struct ExecCredential {
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    token: Text,
    client_certificate_data: Text,
    client_key_data: Text,
    expiration_timestamp: Option<Time>,
}

impl Plugin {
    fn command(&self) -> Command {
        let may_talk = self.exec.interactive_mode.get() != Some("Never");
        let is_interactive = may_talk && io::stdin().is_terminal();
        let mut spec = json!({"interactive": is_interactive});
        if let Some(cluster) = &self.cluster {
            spec["cluster"] = cluster.clone();
        }
        let request = json!({
            "apiVersion": self.exec.api_version.get(),
            "kind": "ExecCredential",
            "spec": spec,
        });

        let mut command = Command::new(&self.program);
        command.args(self.exec.args.iter().flatten().map(Text::or_empty));
        for entry in self.exec.env.iter().flatten() {
            command.env(entry.name.or_empty(), entry.value.or_empty());
        }
        command.env("KUBERNETES_EXEC_INFO", request.to_string());
        command.stdin(if is_interactive {
            Stdio::inherit()
        } else {
            Stdio::null()
        });
        // Even without a terminal, it may show an address at which to log in.
        command.stderr(if may_talk {
            Stdio::inherit()
        } else {
            Stdio::piped()
        });
        command
    }

    fn does_not_start(&self, error: &io::Error) -> Unavailable {
        let advice = "install the program that `exec.command` names in the kubeconfig";
        let hint = self
            .exec
            .install_hint
            .get()
            .map(|hint| format!(": {}", hint.trim()))
            .unwrap_or_default();
        Unavailable(format!(
            "{} does not start: {error}; {advice}{hint}",
            self.name()
        ))
    }
}

impl Source for Plugin {
    fn fetch(&mut self) -> Result<Credential, Unavailable> {
        tracing::debug!(program = ?self.program, "running the credential plugin");
        let output = self
            .command()
            .output()
            .map_err(|error| self.does_not_start(&error))?;
        let advise =
            |why: String| Unavailable(format!("{why}; they may have expired, so log in again"));
        if !output.status.success() {
            return Err(advise(failure(&self.program.to_string_lossy(), &output)));
        }
        read(&output.stdout).map_err(|why| {
            advise(format!(
                "{} printed no usable ExecCredential: {why}",
                self.name()
            ))
        })
    }

    fn name(&self) -> String {
        format!("the credential plugin {}", self.program.display())
    }
}

/// Leaves out the arguments, the environment and stdout, where credentials may be.
pub fn failure(program: &str, output: &Output) -> String {
    let failed = format!("the credential plugin {program} failed ({})", output.status);
    match String::from_utf8_lossy(&output.stderr).trim() {
        "" => failed,
        said => format!("{failed}: {said}"),
    }
}

/// client-go takes YAML as well as JSON. The parser's own error is dropped, since it may quote the
/// token.
fn read(stdout: &[u8]) -> Result<Credential, &'static str> {
    let ExecCredential { status } =
        serde_saphyr::from_slice(stdout).or(Err("it has no well-formed `status`"))?;
    let identity = match (
        status.client_certificate_data.get(),
        status.client_key_data.get(),
    ) {
        (Some(certificate), Some(key)) => {
            Some(Identity::from_pem(certificate.as_bytes(), key.as_bytes())?)
        }
        (None, None) if status.token.get().is_some() => None,
        (None, None) => return Err("it has neither a token nor a certificate"),
        _ => return Err("it has a certificate or a key, but not both"),
    };
    let bearer = status
        .token
        .get()
        .map(bearer)
        .transpose()
        .or(Err("its token has a control character"))?;
    // Go takes its zero time, in the year 1, to mean never.
    let expires = status
        .expiration_timestamp
        .map(|Time(time)| time)
        .filter(|time| time.as_second() >= 0);
    Ok(Credential {
        bearer,
        identity,
        expires: expires.map(Into::into),
    })
}
