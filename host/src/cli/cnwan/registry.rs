//! The one registry that the operator's settings name.

use std::net::Ipv6Addr;

use headcount_registry::Address;

use super::schema::{Etcd, Gcloud, Registries, filled};

/// Where the operator published.
#[derive(Debug)]
pub(super) struct Registry {
    pub address: Address,
    /// Whether etcd wants a user and a password.
    pub needs_login: bool,
}

pub(super) fn read(registries: Registries, old: Option<Gcloud>) -> Result<Registry, String> {
    let Registries {
        etcd,
        directory,
        cloud_map,
        ..
    } = registries;
    let old = old.and_then(|old| old.directory);
    let (url, needs_login) = match (etcd, directory, cloud_map) {
        (Some(etcd), None, None) => etcd_url(etcd)?,
        (None, None, Some(cloud_map)) => {
            let region = filled(cloud_map.region)
                .ok_or("serviceRegistry.awsCloudMap has no defaultRegion; add it")?;
            (format!("cloudmap://{region}"), false)
        }
        (None, None, None) if old.is_none() => {
            return Err("serviceRegistry names no registry; add one".into());
        }
        (None, directory, None) => {
            let new = directory.unwrap_or_default();
            let old = old.unwrap_or_default();
            let project = filled(new.project).or(filled(old.project));
            let region = filled(new.region).or(filled(old.region));
            let (project, region) = project.zip(region).ok_or(
                "Headcount does not ask a metadata server for Service Directory's project and region; \
                 set serviceRegistry.gcpServiceDirectory.projectID and .defaultRegion",
            )?;
            (format!("servicedirectory://{project}/{region}"), false)
        }
        _ => return Err(
            "serviceRegistry names several registries, and the operator takes one; keep that one"
                .into(),
        ),
    };
    let address = url
        .parse()
        .map_err(|error| format!("serviceRegistry: {error}; correct it"))?;
    Ok(Registry {
        address,
        needs_login,
    })
}

fn etcd_url(etcd: Etcd) -> Result<(String, bool), String> {
    let (mut tls, needs_login) = match filled(etcd.authentication).as_deref() {
        None => (false, false),
        Some("WithUsernameAndPassword") => (false, true),
        Some("WithTLS") => (true, false),
        Some(_) => {
            return Err(
                "serviceRegistry.etcd.authentication is unknown; write WithUsernameAndPassword or WithTLS".into()
            );
        }
    };
    let mut members = Vec::new();
    for endpoint in etcd.endpoints.into_iter().flatten().flatten() {
        let Some(host) = filled(endpoint.host) else {
            continue;
        };
        if host.starts_with("https://") {
            tls = true;
        }
        let host = host
            .trim_start_matches("https://")
            .trim_start_matches("http://");
        if host.contains(['/', ',']) {
            return Err("a host in serviceRegistry.etcd.endpoints holds `/` or `,`; write one name or address".into());
        }
        let host = if host.parse::<Ipv6Addr>().is_ok() {
            format!("[{host}]")
        } else {
            host.to_owned()
        };
        let member = format!("{host}:{}", endpoint.port.unwrap_or(2379));
        if !members.contains(&member) {
            members.push(member);
        }
    }
    if members.is_empty() {
        return Err("serviceRegistry.etcd.endpoints has no host; add one".into());
    }
    let prefix = etcd
        .prefix
        .map(|prefix| format!("/{prefix}"))
        .unwrap_or_default();
    let scheme = if tls { "etcds" } else { "etcd" };
    let url = format!("{scheme}://{}{prefix}", members.join(","));
    Ok((url, needs_login))
}
