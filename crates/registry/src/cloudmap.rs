//! AWS Cloud Map, as the CN-WAN operator v0.7.0 fills it: HTTP namespaces and services with tags,
//! and instances.

mod api;
mod handles;
mod read;
mod shape;

use std::collections::BTreeMap;

use async_trait::async_trait;
use aws_sdk_servicediscovery::types::{OperationTargetType, ServiceTypeOption};
use futures_util::future::join_all;
use headcount_core::{Name, Str};

use self::api::Api;
use self::handles::{Handle, Handles, Tags};
use crate::limits::is_label;
use crate::mirror::{Fault, Location, Record, Scope, Wanted};
use crate::tree::Tree;
use crate::{Error, Options};

/// How many resources of one list have their tags read at once.
const TAG_READS: usize = 8;

pub(crate) struct CloudMap {
    api: Api,
    /// Ours, and the one whose entries are taken over.
    owners: Vec<String>,
    handles: Handles,
}

impl CloudMap {
    pub async fn new(region: &str, options: &Options) -> Result<Self, Error> {
        let mut owners = vec![options.owner.clone()];
        if let Some(former) = &options.adopt_owner {
            owners.push(former.clone());
        }
        Ok(CloudMap {
            api: Api::new(region, options).await?,
            owners,
            handles: Handles::default(),
        })
    }

    async fn create_namespace(&self, name: &Str, record: &Record) -> Result<Handle, Fault> {
        let request = self
            .api
            .client
            .create_http_namespace()
            .name(name.as_str())
            .set_tags(Some(shape::tags(record)));
        let started = self.api.call(request.send()).await?;
        let operation = self.api.finish(started.operation_id).await?;
        let id = operation
            .targets
            .and_then(|mut targets| targets.remove(&OperationTargetType::Namespace));
        let request = self.api.client.get_namespace().set_id(id.clone());
        let created = self.api.call(request.send()).await?;
        Ok(Handle {
            id,
            arn: created.namespace.and_then(|namespace| namespace.arn),
            is_dns: false,
            tags: Tags::Ours,
        })
    }

    async fn create_service(&self, service: &Name, record: &Record) -> Result<Handle, Fault> {
        let namespace = self
            .handles
            .get(&Location::Namespace(service.namespace.clone()))?;
        let request = self
            .api
            .client
            .create_service()
            .name(service.name.as_str())
            .set_namespace_id(namespace.id)
            .r#type(ServiceTypeOption::Http)
            .set_tags(Some(shape::tags(record)));
        let answer = self.api.call(request.send()).await?;
        let created = answer.service.ok_or(Fault::Stale)?;
        Ok(Handle {
            id: created.id,
            arn: created.arn,
            is_dns: false,
            tags: Tags::Ours,
        })
    }

    /// Creates or replaces the instance at `location`, whose ID is `id`.
    async fn register_instance(
        &self,
        location: &Location,
        id: String,
        record: &Record,
    ) -> Result<(), Fault> {
        let service = self.handles.get(location)?;
        let request = self
            .api
            .client
            .register_instance()
            .set_service_id(service.id)
            .instance_id(id)
            .set_attributes(Some(shape::attributes(record)));
        let started = self.api.call(request.send()).await?;
        self.api.finish(started.operation_id).await?;
        Ok(())
    }

    /// Old tags go first, to make room within the limit.
    async fn retag(
        &self,
        location: &Location,
        record: &Record,
        current: &Record,
    ) -> Result<(), Fault> {
        let client = &self.api.client;
        let arn = self.handles.get(location)?.arn;
        let old: Vec<_> = current
            .metadata
            .keys()
            .filter(|key| record.get(key).is_none())
            .map(Str::to_string)
            .collect();
        if !old.is_empty() {
            let request = client
                .untag_resource()
                .set_resource_arn(arn.clone())
                .set_tag_keys(Some(old));
            self.api.call(request.send()).await?;
        }
        let request = client
            .tag_resource()
            .set_resource_arn(arn)
            .set_tags(Some(shape::tags(record)));
        self.api.call(request.send()).await?;
        Ok(())
    }
}

#[async_trait]
impl Tree for CloudMap {
    fn check(&self, service: &Name, wanted: &Wanted) -> Result<(), String> {
        shape::check(service, wanted)
    }

    async fn list(
        &self,
        parent: Option<&Location>,
        scope: Scope<'_>,
    ) -> Result<Vec<(Location, Record)>, Fault> {
        let found = match parent {
            None => self.namespaces().await?,
            Some(namespace @ Location::Namespace(_)) => self.services(namespace, scope).await?,
            Some(Location::Service(service) | Location::Endpoint(service, _)) => {
                return self.instances(service).await;
            }
        };
        let found: BTreeMap<_, _> = found
            .into_iter()
            .filter(|(name, _)| scope.holds(name))
            .collect();
        let location = |name: &Name| match parent {
            None => Location::Namespace(name.namespace.clone()),
            Some(_) => Location::Service(name.clone()),
        };
        let locations: Vec<_> = found.keys().map(location).collect();
        self.handles.remember(found);
        // A list shows no tags, so each resource costs one more request.
        let mut children = Vec::new();
        for locations in locations.chunks(TAG_READS) {
            let records = join_all(locations.iter().map(|location| self.get(location))).await;
            for (location, record) in locations.iter().zip(records) {
                match record {
                    Ok(record) => children.push((location.clone(), record)),
                    // It has gone since it was listed.
                    Err(Fault::Stale) => {}
                    Err(fault) => return Err(fault),
                }
            }
        }
        Ok(children)
    }

    async fn get(&self, location: &Location) -> Result<Record, Fault> {
        let client = &self.api.client;
        let handle = self.handles.get(location)?;
        if let Location::Endpoint(service, id) = location {
            let request = client
                .get_instance()
                .set_service_id(handle.id)
                .instance_id(id.name(&service.name));
            let instance = self.api.call(request.send()).await?.instance;
            return Ok(shape::from_attributes(
                instance.and_then(|instance| instance.attributes),
            ));
        }
        let name = match location.service() {
            Some(service) => &service.name,
            None => location.namespace(),
        };
        // `owner` is a common tag in AWS, so what we cannot have made is foreign whatever it says.
        if handle.is_dns || !is_label(name) {
            return Ok(Record::default());
        }
        self.read_tags(location, &handle).await
    }

    async fn put(
        &self,
        location: &Location,
        record: &Record,
        current: Option<&Record>,
    ) -> Result<(), Fault> {
        let created = match (location, current) {
            (Location::Endpoint(service, id), _) => {
                // Registering replaces whatever has the ID, so a new one is checked to be free.
                if current.is_none() {
                    match self.get(location).await {
                        Err(Fault::Stale) => {}
                        Ok(_) => return Err(Fault::Stale),
                        Err(fault) => return Err(fault),
                    }
                }
                return self
                    .register_instance(location, id.name(&service.name), record)
                    .await;
            }
            (_, Some(current)) => return self.retag(location, record, current).await,
            (Location::Namespace(name), None) => self.create_namespace(name, record).await?,
            (Location::Service(service), None) => self.create_service(service, record).await?,
        };
        self.handles.insert(location, created);
        Ok(())
    }

    async fn delete(&self, location: &Location) -> Result<(), Fault> {
        let client = &self.api.client;
        let id = self.handles.get(location)?.id;
        match location {
            Location::Endpoint(service, endpoint) => {
                let request = client
                    .deregister_instance()
                    .set_service_id(id)
                    .instance_id(endpoint.name(&service.name));
                let started = self.api.call(request.send()).await?;
                self.api.finish(started.operation_id).await?;
            }
            Location::Service(_) => {
                let request = client.delete_service().set_id(id);
                self.api.call(request.send()).await?;
                self.handles.remove(location);
            }
            Location::Namespace(_) => {
                let request = client.delete_namespace().set_id(id);
                let started = self.api.call(request.send()).await?;
                self.api.finish(started.operation_id).await?;
                self.handles.remove(location);
            }
        }
        Ok(())
    }
}
