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
use crate::mirror::{Fault, Id, Metadata, Place, Record, Scope, Wanted};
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
        Record::new(
            self.annotations,
            self.address
                .parse()
                .ok()
                .map(|ip| SocketAddr::new(ip, self.port)),
        )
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
        wanted
            .namespace
            .iter()
            .try_for_each(|record| LABELS.check(record))?;
        wanted
            .service
            .iter()
            .try_for_each(|record| ANNOTATIONS.check(record))?;
        let pairs = wanted
            .service
            .iter()
            .flat_map(|record| record.metadata.iter());
        match pairs
            .map(|(key, value)| key.len() + value.chars().count())
            .sum()
        {
            ..=MAX_SERVICE_CHARACTERS => Ok(()),
            size => Err(format!(
                "its metadata has {size} characters and Service Directory holds 2,000; shorten it"
            )),
        }
    }

    async fn list(
        &self,
        parent: Option<&Place>,
        _: Scope<'_>,
    ) -> Result<Vec<(Place, Record)>, Fault> {
        let collection = match parent {
            None => "namespaces".to_owned(),
            Some(parent @ Place::Namespace(_)) => format!("{}/services", parent.path()),
            Some(parent) => format!("{}/endpoints", parent.path()),
        };
        let (mut children, mut token) = (Vec::new(), String::new());
        loop {
            let query = [("pageSize", "500"), ("pageToken", &token)];
            let page: Page = self
                .api
                .call(Method::GET, &collection, &query, None)
                .await?;
            for resource in page.endpoints {
                let id = resource.name.rsplit('/').next().unwrap_or_default();
                let place = match parent.map(|parent| (parent.namespace(), parent.service())) {
                    None => Place::Namespace(id.into()),
                    Some((namespace, None)) => Place::Service(Name::new(namespace.clone(), id)),
                    Some((_, Some(service))) => {
                        Place::Endpoint(service.clone(), Id::from_name(&service.name, id))
                    }
                };
                children.push((place, resource.record()));
            }
            if page.next_page_token.is_empty() {
                return Ok(children);
            }
            token = page.next_page_token;
        }
    }

    async fn get(&self, place: &Place) -> Result<Record, Fault> {
        self.api
            .call(Method::GET, &place.path(), &[], None)
            .await
            .map(Resource::record)
    }

    async fn put(
        &self,
        place: &Place,
        record: &Record,
        current: Option<&Record>,
    ) -> Result<(), Fault> {
        let metadata = &record.metadata;
        let (id_parameter, mask, body) = match (place, record.socket) {
            (Place::Namespace(_), _) => ("namespaceId", "labels", json!({"labels": metadata})),
            (_, None) => ("serviceId", "annotations", json!({"annotations": metadata})),
            (_, Some(socket)) => (
                "endpointId",
                "annotations,address,port",
                json!({"annotations": metadata, "address": socket.ip(), "port": socket.port()}),
            ),
        };
        let path = place.path();
        let (method, path, query) = match path.rsplit_once('/') {
            Some((collection, id)) if current.is_none() => {
                (Method::POST, collection, (id_parameter, id))
            }
            _ => (Method::PATCH, path.as_str(), ("updateMask", mask)),
        };
        self.api
            .call::<IgnoredAny>(method, path, &[query], Some(&body))
            .await
            .map(drop)
    }

    async fn delete(&self, place: &Place) -> Result<(), Fault> {
        self.api
            .call::<IgnoredAny>(Method::DELETE, &place.path(), &[], None)
            .await
            .map(drop)
    }
}

fn is_annotation_key(key: &str) -> bool {
    let (prefix, name) = key.split_once('/').unwrap_or(("a", key));
    let name = name.to_ascii_lowercase().replace(['_', '.'], "-");
    prefix.len() <= 253 && prefix.split('.').all(is_label) && is_label(&name)
}
