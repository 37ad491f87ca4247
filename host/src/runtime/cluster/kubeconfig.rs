//! Reads kubeconfig files and merges them, by client-go's rules.
//!
//! To Go, a field that is absent, null or empty is the same. kube's types tell them apart, so they
//! are not used here.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use headcount_wire::Utf8Stream;
use serde::Deserialize;
use serde_json::Value;
use serde_saphyr::DuplicateKeyPolicy;

/// A string, which is not given if it is empty. It may be a secret, so `Debug` hides it.
#[derive(Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Text(Option<String>);

impl From<Option<String>> for Text {
    fn from(text: Option<String>) -> Self {
        Text(text)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Text").finish_non_exhaustive()
    }
}

impl Text {
    pub fn get(&self) -> Option<&str> {
        self.0.as_deref().filter(|text| !text.is_empty())
    }

    pub fn or_empty(&self) -> &str {
        self.0.as_deref().unwrap_or_default()
    }

    pub fn owned(&self) -> Option<String> {
        self.get().map(str::to_owned)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Document {
    current_context: Text,
    clusters: Option<Vec<Named>>,
    users: Option<Vec<Named>>,
    contexts: Option<Vec<Named>>,
}

/// An item of any of a kubeconfig's lists.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    name: Text,
    cluster: Option<Cluster>,
    user: Option<User>,
    context: Option<Context>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Context {
    pub cluster: Text,
    pub user: Text,
    pub namespace: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Cluster {
    pub server: Text,
    pub certificate_authority: Text,
    pub certificate_authority_data: Text,
    pub insecure_skip_tls_verify: Option<bool>,
    pub tls_server_name: Text,
    pub proxy_url: Text,
    pub disable_compression: Option<bool>,
    pub extensions: Option<Vec<Extension>>,
    /// Where its relative paths start.
    #[serde(skip)]
    pub folder: PathBuf,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Extension {
    pub name: Text,
    pub extension: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct User {
    pub token: Text,
    #[serde(rename = "tokenFile")]
    pub token_file: Text,
    pub client_certificate: Text,
    pub client_certificate_data: Text,
    pub client_key: Text,
    pub client_key_data: Text,
    pub username: Text,
    pub password: Text,
    pub auth_provider: Option<AuthProvider>,
    pub exec: Option<Exec>,
    #[serde(rename = "as")]
    pub as_user: Text,
    pub as_uid: Text,
    pub as_groups: Option<Vec<String>>,
    pub as_user_extra: Option<HashMap<String, Option<Vec<String>>>>,
    /// Where its relative paths start.
    #[serde(skip)]
    pub folder: PathBuf,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct AuthProvider {
    pub name: Text,
    pub config: Option<HashMap<String, Text>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Exec {
    pub api_version: Text,
    pub command: Text,
    pub args: Option<Vec<Text>>,
    pub env: Option<Vec<Variable>>,
    pub install_hint: Text,
    pub interactive_mode: Text,
    pub provide_cluster_info: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Variable {
    pub name: Text,
    pub value: Text,
}

/// Several files as one. The first to give a name has the whole of that entry.
#[derive(Default)]
pub struct Kubeconfig {
    pub current_context: Option<String>,
    pub contexts: BTreeMap<String, Context>,
    pub clusters: BTreeMap<String, Cluster>,
    pub users: BTreeMap<String, User>,
}

impl Kubeconfig {
    /// Adds what a file has and the earlier ones have not.
    pub fn add(&mut self, path: &Path) -> Result<(), String> {
        let bytes = fs::read(path).map_err(|error| error.to_string())?;
        let path = std::path::absolute(path).map_err(|error| error.to_string())?;
        let folder = path.parent().unwrap_or(&path);
        for document in parse(&bytes)? {
            if self.current_context.is_none() {
                self.current_context = document.current_context.owned();
            }
            for Named { name, context, .. } in document.contexts.into_iter().flatten() {
                self.contexts
                    .entry(name.or_empty().to_owned())
                    .or_insert(context.unwrap_or_default());
            }
            for Named { name, cluster, .. } in document.clusters.into_iter().flatten() {
                let cluster = Cluster {
                    folder: folder.to_owned(),
                    ..cluster.unwrap_or_default()
                };
                self.clusters
                    .entry(name.or_empty().to_owned())
                    .or_insert(cluster);
            }
            for Named { name, user, .. } in document.users.into_iter().flatten() {
                let user = User {
                    folder: folder.to_owned(),
                    ..user.unwrap_or_default()
                };
                self.users.entry(name.or_empty().to_owned()).or_insert(user);
            }
        }
        Ok(())
    }
}

fn parse(bytes: &[u8]) -> Result<Vec<Document>, String> {
    let mut stream = Utf8Stream::new();
    let mut text = stream.feed(bytes)?.into_owned();
    text.extend(stream.finish()?);
    let options = serde_saphyr::options! { duplicate_keys: DuplicateKeyPolicy::LastWins };
    serde_saphyr::from_multiple_with_options(&String::from_utf8_lossy(&text), options).map_err(
        |error| {
            // The parser's own words may quote a token.
            let position = match error.location() {
                Some(at) => format!(" at line {}, column {}", at.line(), at.column()),
                None => String::new(),
            };
            format!("the YAML is malformed{position}, or is not what a kubeconfig has there")
        },
    )
}
