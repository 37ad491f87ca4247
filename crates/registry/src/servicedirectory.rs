//! Google Service Directory v1, as the CN-WAN operator v0.7.0 fills it.

mod api;
mod credentials;

use std::net::SocketAddr;

use async_trait::async_trait;
use headcount_core::Name;
use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use self::api::Api;
use crate::limits::{MetadataLimits, Rule, is_label};
use crate::mirror::{Fault, Id, Location, Metadata, Record, Scope, Wanted};
use crate::tree::Tree;
use crate::{Error, Options};

const MAX_SERVICE_CHARACTERS: usize = 2000;

/// Its limit on the owner also keeps every endpoint within its 512 characters.
const LABELS: MetadataLimits = MetadataLimits {
    registry: "Service Directory",
    pairs: 64,
    key: Rule(|key| key.len() <= 63, "up to 63 characters"),
    value: Rule(|value| value.chars().count() <= 63, "up to 63 characters"),
};

const ANNOTATIONS: MetadataLimits = MetadataLimits {
    registry: "Service Directory",
    pairs: MAX_SERVICE_CHARACTERS,
    key: Rule(
        is_annotation_key,
        "the form of a Kubernetes annotation's key",
    ),
    value: Rule(
        |value| value.chars().count() < MAX_SERVICE_CHARACTERS,
        "fewer than 2,000 characters",
    ),
};

pub(crate) struct ServiceDirectory {
    api: Api,
}

/// A namespace, a service or an endpoint. Google leaves out every empty or zero field.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Resource {
    name: String,
    #[serde(alias = "labels")]
    annotations: Metadata,
    address: String,
    port: u16,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Page {
    #[serde(alias = "namespaces", alias = "services")]
    endpoints: Vec<Resource>,
    next_page_token: String,
}

impl Resource {
    fn record(self) -> Record {
        let ip = self.address.parse().ok();
        let socket = ip.map(|ip| SocketAddr::new(ip, self.port));
        Record::new(self.annotations, socket)
    }
}

impl ServiceDirectory {
    pub fn new(project: &str, region: &str, options: &Options) -> Result<Self, Error> {
        Ok(ServiceDirectory {
            api: Api::new(project, region, options)?,
        })
    }
}

#[async_trait]
impl Tree for ServiceDirectory {
    fn check(&self, service: &Name, wanted: &Wanted) -> Result<(), String> {
        // Every endpoint's ID is as long as the first.
        let endpoint = wanted
            .endpoints
            .first()
            .map(|(id, _)| id.name(&service.name));
        let mut ids = [&*service.namespace, &*service.name]
            .into_iter()
            .chain(endpoint.as_deref());
        if let Some(id) =
            ids.find(|id| !is_label(id) || id.starts_with(|c: char| c.is_ascii_digit()))
        {
            return Err(format!(
                "Service Directory cannot hold the ID {id:?}; use up to 63 lower-case letters, digits and `-`, with a \
                 letter first"
            ));
        }
        if let Some(record) = &wanted.namespace {
            LABELS.check(record)?;
        }
        let Some(record) = &wanted.service else {
            return Ok(());
        };
        ANNOTATIONS.check(record)?;
        let size: usize = record
            .metadata
            .iter()
            .map(|(key, value)| key.len() + value.chars().count())
            .sum();
        if size > MAX_SERVICE_CHARACTERS {
            return Err(format!(
                "its metadata has {size} characters and Service Directory holds 2,000; shorten it"
            ));
        }
        Ok(())
    }

    async fn list(
        &self,
        parent: Option<&Location>,
        _: Scope<'_>,
    ) -> Result<Vec<(Location, Record)>, Fault> {
        let collection = match parent {
            None => "namespaces".to_owned(),
            Some(parent @ Location::Namespace(_)) => format!("{}/services", parent.path()),
            Some(parent) => format!("{}/endpoints", parent.path()),
        };
        let mut children = Vec::new();
        let mut token = String::new();
        loop {
            let query = [("pageSize", "500"), ("pageToken", &token)];
            let page: Page = self
                .api
                .call(Method::GET, &collection, &query, None)
                .await?;
            for resource in page.endpoints {
                let id = resource.name.rsplit('/').next().unwrap_or_default();
                let location = match parent {
                    None => Location::Namespace(id.into()),
                    Some(Location::Namespace(namespace)) => {
                        Location::Service(Name::new(namespace.clone(), id))
                    }
                    Some(Location::Service(service) | Location::Endpoint(service, _)) => {
                        Location::Endpoint(service.clone(), Id::from_name(&service.name, id))
                    }
                };
                children.push((location, resource.record()));
            }
            if page.next_page_token.is_empty() {
                return Ok(children);
            }
            token = page.next_page_token;
        }
    }

    async fn get(&self, location: &Location) -> Result<Record, Fault> {
        self.api
            .call(Method::GET, &location.path(), &[], None)
            .await
            .map(Resource::record)
    }

    async fn put(
        &self,
        location: &Location,
        record: &Record,
        current: Option<&Record>,
    ) -> Result<(), Fault> {
        let metadata = &record.metadata;
        let (id_parameter, mask, body) = match (location, record.socket) {
            (Location::Namespace(_), _) => ("namespaceId", "labels", json!({"labels": metadata})),
            (_, None) => ("serviceId", "annotations", json!({"annotations": metadata})),
            (_, Some(socket)) => (
                "endpointId",
                "annotations,address,port",
                json!({"annotations": metadata, "address": socket.ip(), "port": socket.port()}),
            ),
        };
        let path = location.path();
        let (method, path, query) = match path.rsplit_once('/') {
            Some((collection, id)) if current.is_none() => {
                (Method::POST, collection, (id_parameter, id))
            }
            _ => (Method::PATCH, path.as_str(), ("updateMask", mask)),
        };
        self.api
            .call::<IgnoredAny>(method, path, &[query], Some(&body))
            .await?;
        Ok(())
    }

    async fn delete(&self, location: &Location) -> Result<(), Fault> {
        self.api
            .call::<IgnoredAny>(Method::DELETE, &location.path(), &[], None)
            .await?;
        Ok(())
    }
}

fn is_annotation_key(key: &str) -> bool {
    let (prefix, name) = key.split_once('/').unwrap_or(("a", key));
    let name = name.to_ascii_lowercase().replace(['_', '.'], "-");
    prefix.len() <= 253 && prefix.split('.').all(is_label) && is_label(&name)
}
