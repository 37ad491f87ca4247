//! Finds the cluster and the user to be: the kubeconfig's context, or the pod's own account.

use std::collections::BTreeMap;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::USER_AGENT;
use http::{HeaderValue, Uri};
use kube::config::{AuthInfo, AuthProviderConfig};
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};

use super::credentials::Source;
use super::kubeconfig::{Cluster, Context, Exec, Kubeconfig, Text, User};
use super::overrides::Overrides;
use super::plugin::Plugin;
use super::proxy::{self, Proxy};
use super::stored::{Pem, Stored};
use crate::runtime::environment::variable;
use crate::runtime::failure::Failure;

/// The extension of a cluster that its credential plugin is given.
const PLUGIN_EXTENSION: &str = "client.authentication.k8s.io/exec";
const POD_AUTHORITY: &str = "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt";

/// A server, the way to it, and who we are there.
pub struct Target {
    /// Its user has only what is left to kube: impersonation, a password and `auth-provider`.
    pub config: kube::Config,
    pub proxy: Option<Proxy>,
    pub source: Box<dyn Source>,
}

pub fn find(overrides: &Overrides) -> Result<Target, Failure> {
    let paths = match &overrides.kubeconfig {
        Some(file) => vec![file.to_owned()],
        None => default_paths(),
    };
    let mut kubeconfig = Kubeconfig::default();
    for path in &paths {
        let unreadable = |why| {
            Failure::usage(format!(
                "cannot read the kubeconfig {}: {why}",
                path.display()
            ))
        };
        kubeconfig.add(path).map_err(unreadable)?;
    }
    let asked = overrides.context.owned();
    let mut target = match asked.or(kubeconfig.current_context.take()) {
        Some(name) if !paths.is_empty() => {
            let context = take(&mut kubeconfig.contexts, "context", &name)?;
            of_context(kubeconfig, &context, overrides)?
        }
        None if overrides.names_a_cluster() => {
            of_context(kubeconfig, &Context::default(), overrides)?
        }
        None if variable("KUBERNETES_SERVICE_HOST").is_some() => of_pod(overrides)?,
        None if !paths.is_empty() => {
            let why = format!(
                "the kubeconfig has no current context; {}",
                choice(&kubeconfig.contexts, "context")
            );
            return Err(Failure::unavailable(format!(
                "no cluster is configured: {why}"
            )));
        }
        _ => {
            return Err(Failure::unavailable(
                "no cluster is configured: no kubeconfig was found at $KUBECONFIG or ~/.kube/config.\n\
                 Pass --kubeconfig FILE, read saved objects with -f FILE, or try `headcount demo`.",
            ));
        }
    };
    let agent = HeaderValue::from_static(concat!("headcount/", env!("CARGO_PKG_VERSION")));
    target.config.headers.push((USER_AGENT, agent));
    Ok(target)
}

/// As kubectl does, this passes over the files that do not exist.
fn default_paths() -> Vec<PathBuf> {
    let mut paths: Vec<_> = match std::env::var_os("KUBECONFIG") {
        Some(list) if !list.is_empty() => std::env::split_paths(&list).collect(),
        _ => std::env::home_dir()
            .map(|home| home.join(".kube/config"))
            .into_iter()
            .collect(),
    };
    paths.retain(|path| path.exists());
    paths
}

fn choice<T>(entries: &BTreeMap<String, T>, flag: &str) -> String {
    let names: Vec<_> = entries.keys().map(String::as_str).collect();
    if names.is_empty() {
        "it has none".to_owned()
    } else {
        format!("pass --{flag} with one of: {}", names.join(", "))
    }
}

/// The context, cluster or user that `flag` names.
fn take<T>(entries: &mut BTreeMap<String, T>, flag: &str, name: &str) -> Result<T, Failure> {
    entries.remove(name).ok_or_else(|| {
        let choice = choice(entries, flag);
        Failure::usage(format!("the kubeconfig has no {flag} {name:?}; {choice}"))
    })
}

fn unusable(why: impl std::fmt::Display) -> Failure {
    Failure::usage(format!("cannot use the kubeconfig: {why}"))
}

/// Reads the pod's ServiceAccount as if it were a kubeconfig's entries.
fn of_pod(overrides: &Overrides) -> Result<Target, Failure> {
    let mounted = kube::Config::incluster().map_err(|error| {
        let advice = "set automountServiceAccountToken, or pass --kubeconfig";
        Failure::unavailable(format!(
            "cannot use the pod's ServiceAccount: {error}; {advice}"
        ))
    })?;
    let mut cluster = Cluster {
        server: Some(mounted.cluster_url.to_string()).into(),
        certificate_authority: Some(POD_AUTHORITY.to_owned()).into(),
        tls_server_name: mounted.tls_server_name.into(),
        ..Cluster::default()
    };
    let mut user = User {
        token_file: mounted.auth_info.token_file.into(),
        ..User::default()
    };
    overrides.apply(&mut cluster, &mut user)?;
    of_entries("", &cluster, user, mounted.default_namespace.trim())
}

fn of_context(
    mut kubeconfig: Kubeconfig,
    context: &Context,
    overrides: &Overrides,
) -> Result<Target, Failure> {
    let name = overrides.cluster.get().or(context.cluster.get());
    let name = name.unwrap_or_default();
    let mut cluster = match take(&mut kubeconfig.clusters, "cluster", name) {
        Err(_) if overrides.server.get().is_some() && overrides.cluster.get().is_none() => {
            Cluster::default()
        }
        found => found?,
    };
    let mut user = match overrides.user.get() {
        Some(name) => take(&mut kubeconfig.users, "user", name)?,
        // Without a user, the requests are anonymous.
        None => kubeconfig
            .users
            .remove(context.user.or_empty())
            .unwrap_or_default(),
    };
    overrides.apply(&mut cluster, &mut user)?;
    let namespace = context.namespace.get().unwrap_or("default");
    let mut target = of_entries(name, &cluster, user, namespace)?;
    target.proxy = proxy::choose(&target.config.cluster_url, cluster.proxy_url.get())?;
    Ok(target)
}

/// The server is reached directly.
fn of_entries(
    cluster_name: &str,
    cluster: &Cluster,
    user: User,
    namespace: &str,
) -> Result<Target, Failure> {
    let authority = pem(
        "certificate-authority",
        &cluster.certificate_authority_data,
        &cluster.certificate_authority,
        &cluster.folder,
    )?;
    let authority = match authority {
        Some(pem) => Some(pem.read().map_err(unusable)?),
        None => None,
    };

    let mut config = kube::Config::new(server_url(cluster_name, cluster)?);
    namespace.clone_into(&mut config.default_namespace);
    config.root_cert = authority.as_deref().map(roots).transpose()?;
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or_default();
    config.tls_server_name = cluster.tls_server_name.owned();
    config.disable_compression = cluster.disable_compression.unwrap_or_default();
    config.auth_info = left_to_kube(&user);
    Ok(Target {
        config,
        proxy: None,
        source: source(user, cluster, authority.as_deref())?,
    })
}

fn server_url(name: &str, cluster: &Cluster) -> Result<Uri, Failure> {
    let server = cluster
        .server
        .get()
        .ok_or_else(|| unusable(format!("the cluster {name:?} has no `server`")))?;
    let url = if server.contains("://") {
        server.parse()
    } else {
        format!("http://{server}").parse::<Uri>()
    };
    match url {
        Ok(url) if matches!(url.scheme_str(), Some("http" | "https")) && url.query().is_none() => {
            Ok(url)
        }
        _ => Err(unusable(format!(
            "--server, or the `server` of the cluster {name:?}, is not a URL such as https://HOST:6443"
        ))),
    }
}

/// What a field such as `client-key` gives, as data or else as a file.
fn pem(field: &str, data: &Text, file: &Text, folder: &Path) -> Result<Option<Pem>, Failure> {
    let Some(data) = data.get() else {
        return Ok(file.get().map(|file| Pem::File(folder.join(file))));
    };
    // Go passes over the line breaks that `base64` writes.
    let decoded = BASE64_STANDARD.decode(data.replace(['\r', '\n'], ""));
    let decoded = decoded.map_err(|_| unusable(format!("`{field}-data` is not base64")))?;
    Ok(Some(Pem::Data(decoded)))
}

/// Go passes over those certificates of a bundle that it cannot use.
fn roots(bundle: &[u8]) -> Result<Vec<Vec<u8>>, Failure> {
    let mut roots: Vec<_> = CertificateDer::pem_slice_iter(bundle).flatten().collect();
    roots.retain(|root| RootCertStore::empty().add(root.clone()).is_ok());
    if roots.is_empty() && !bundle.is_empty() {
        return Err(unusable(
            "its certificate authority holds no certificate in PEM form",
        ));
    }
    Ok(roots.iter().map(|root| root.to_vec()).collect())
}

fn has_token(user: &User) -> bool {
    user.token.get().is_some() || user.token_file.get().is_some()
}

fn left_to_kube(user: &User) -> AuthInfo {
    let mut info = AuthInfo::default();
    if let Some(name) = user.as_user.owned() {
        info.impersonate = Some(name);
        info.impersonate_uid = user.as_uid.owned();
        info.impersonate_groups = user.as_groups.clone();
        let extra = user
            .as_user_extra
            .iter()
            .flatten()
            .filter_map(|(key, values)| Some((key.clone(), values.clone()?)));
        info.impersonate_user_extra = Some(extra.collect());
    }
    // A token wins over a password and a provider.
    if has_token(user) {
        return info;
    }
    info.username = user.username.owned();
    info.password = Some(user.password.or_empty().into());
    info.auth_provider = user
        .auth_provider
        .as_ref()
        .map(|provider| AuthProviderConfig {
            name: provider.name.or_empty().to_owned(),
            config: provider
                .config
                .iter()
                .flatten()
                .filter_map(|(key, value)| Some((key.clone(), value.owned()?)))
                .collect(),
            other: Default::default(),
        });
    info
}

/// As in client-go, a plugin runs only for a user that has no other credential.
fn source(
    user: User,
    cluster: &Cluster,
    authority: Option<&[u8]>,
) -> Result<Box<dyn Source>, Failure> {
    let certificate = pem(
        "client-certificate",
        &user.client_certificate_data,
        &user.client_certificate,
        &user.folder,
    )?;
    let key = pem(
        "client-key",
        &user.client_key_data,
        &user.client_key,
        &user.folder,
    )?;
    if certificate.is_some() && key.is_none() {
        return Err(unusable(
            "the user has a client-certificate and no client-key",
        ));
    }
    let has_other = has_token(&user)
        || certificate.is_some()
        || user.username.get().is_some()
        || user.auth_provider.is_some();
    if !has_other && let Some(exec) = user.exec {
        return Ok(Box::new(plugin(exec, &user.folder, cluster, authority)?));
    }
    let token_file = user.token_file.get().map(|file| user.folder.join(file));
    Ok(Box::new(
        Stored::new(user.token.get(), token_file, certificate.zip(key)).map_err(unusable)?,
    ))
}

fn plugin(
    exec: Exec,
    folder: &Path,
    cluster: &Cluster,
    authority: Option<&[u8]>,
) -> Result<Plugin, Failure> {
    let command = exec
        .command
        .get()
        .ok_or_else(|| unusable("the user's `exec` has no `command`"))?;
    // A bare name is looked for in PATH.
    let program = if command.contains(MAIN_SEPARATOR) {
        folder.join(command)
    } else {
        command.into()
    };
    let cluster =
        (exec.provide_cluster_info == Some(true)).then(|| cluster_info(cluster, authority));
    Ok(Plugin {
        program,
        exec,
        cluster,
    })
}

fn cluster_info(cluster: &Cluster, authority: Option<&[u8]>) -> Value {
    let extension = cluster
        .extensions
        .iter()
        .flatten()
        .find(|extension| extension.name.get() == Some(PLUGIN_EXTENSION));
    let fields = [
        ("server", json!(cluster.server.get())),
        ("tls-server-name", json!(cluster.tls_server_name.get())),
        (
            "insecure-skip-tls-verify",
            json!(cluster.insecure_skip_tls_verify),
        ),
        (
            "certificate-authority-data",
            json!(authority.map(|pem| BASE64_STANDARD.encode(pem))),
        ),
        ("proxy-url", json!(cluster.proxy_url.get())),
        ("disable-compression", json!(cluster.disable_compression)),
        (
            "config",
            json!(extension.map(|extension| &extension.extension)),
        ),
    ];
    fields
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .collect()
}
