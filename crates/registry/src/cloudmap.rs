//! AWS Cloud Map, as the CN-WAN operator v0.7.0 fills it: HTTP namespaces and services with tags, and instances.

mod api;
mod shape;

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use aws_sdk_servicediscovery::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_servicediscovery::types::{
    FilterCondition, NamespaceType, OperationTargetType, ServiceFilter, ServiceFilterName,
    ServiceTypeOption,
};
use futures_util::future::join_all;
use headcount_core::{Name, Str};

use self::api::Api;
use crate::limits::is_label;
use crate::mirror::{Fault, Id, OWNER_KEY, Place, Record, Scope, Wanted};
use crate::tree::Tree;
use crate::{Error, Options};

const PAGE: i32 = 100;
/// How many resources of one list have their tags read at once.
const TAG_READS: usize = 8;

pub(crate) struct CloudMap {
    api: Api,
    /// Ours, and the one whose entries are taken over.
    owners: Vec<String>,
    /// For each namespace and service, by [`Place::name`]. Cloud Map takes no names once a resource exists.
    handles: Mutex<BTreeMap<Name, Handle>>,
}

#[derive(Clone)]
struct Handle {
    id: Option<String>,
    arn: Option<String>,
    /// Whether it is in DNS, as nothing that we make is.
    is_dns: bool,
    tags: Tags,
}

/// What a resource's tags said when they were last asked for.
#[derive(Clone, Copy, PartialEq)]
enum Tags {
    Unread,
    Ours,
    Foreign,
    Hidden,
}

impl CloudMap {
    pub async fn new(region: &str, options: &Options) -> Result<Self, Error> {
        let owners = [&options.owner]
            .into_iter()
            .chain(&options.adopt_owner)
            .cloned()
            .collect();
        Ok(CloudMap {
            api: Api::new(region, options).await?,
            owners,
            handles: Mutex::default(),
        })
    }

    fn handles(&self) -> MutexGuard<'_, BTreeMap<Name, Handle>> {
        self.handles.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// That of a namespace or a service, or of an endpoint's service.
    fn handle(&self, place: &Place) -> Result<Handle, Fault> {
        self.handles()
            .get(&place.name())
            .cloned()
            .ok_or(Fault::Stale)
    }

    async fn namespaces(&self) -> Result<Vec<(Name, Handle)>, Fault> {
        let mut found = all_pages(|token| async {
            let page = self
                .api
                .client
                .list_namespaces()
                .max_results(PAGE)
                .set_next_token(token);
            self.api
                .call(page.send())
                .await
                .map(|page| (page.namespaces, page.next_token))
        })
        .await?;
        // Private DNS namespaces can share a name. The oldest comes last and wins, so the choice never changes.
        found.sort_by_key(|namespace| std::cmp::Reverse(namespace.create_date));
        let named = found.into_iter().map(|n| {
            let is_dns = matches!(
                n.r#type,
                Some(NamespaceType::DnsPrivate | NamespaceType::DnsPublic)
            );
            (
                Name::new(n.name.unwrap_or_default(), ""),
                Handle {
                    id: n.id,
                    arn: n.arn,
                    is_dns,
                    tags: Tags::Unread,
                },
            )
        });
        Ok(named.collect())
    }

    async fn services(
        &self,
        namespace: &Place,
        scope: Scope<'_>,
    ) -> Result<Vec<(Name, Handle)>, Fault> {
        let id = self.handle(namespace)?.id.unwrap_or_default();
        let filter = ServiceFilter::builder()
            .name(ServiceFilterName::NamespaceId)
            .condition(FilterCondition::Eq);
        let filters = filter.values(&id).build().ok().map(|filter| vec![filter]);
        let found = all_pages(|token| async {
            let page = self
                .api
                .client
                .list_services()
                .set_filters(filters.clone())
                .max_results(PAGE);
            self.api
                .call(page.set_next_token(token).send())
                .await
                .map(|page| (page.services, page.next_token))
        })
        .await?;
        let mut services = Vec::new();
        for service in found {
            let name = Name::new(
                namespace.namespace().clone(),
                service.name.unwrap_or_default(),
            );
            let known = self
                .handles()
                .get(&name)
                .is_some_and(|handle| handle.id == service.id);
            if scope.holds(&name) && (known || self.is_in(&id, &service.id).await?) {
                let is_dns = service
                    .dns_config
                    .is_some_and(|dns| !dns.dns_records.is_empty());
                services.push((
                    name,
                    Handle {
                        id: service.id,
                        arn: service.arn,
                        is_dns,
                        tags: Tags::Unread,
                    },
                ));
            }
        }
        Ok(services)
    }

    /// A listed service does not name its namespace, and emulators ignore the filter. Taking `web` in one namespace
    /// for `web` in another would publish a wrong count, so each service is asked about once.
    async fn is_in(&self, namespace_id: &str, service_id: &Option<String>) -> Result<bool, Fault> {
        match self
            .api
            .call_if_allowed(
                self.api
                    .client
                    .get_service()
                    .set_id(service_id.clone())
                    .send(),
            )
            .await
        {
            Ok(Some(answer)) => {
                Ok(answer.service().and_then(|service| service.namespace_id())
                    == Some(namespace_id))
            }
            // Only AWS itself checks rights, and it heeds the filter.
            Ok(None) => Ok(true),
            Err(Fault::Stale) => Ok(false),
            Err(fault) => Err(fault),
        }
    }

    /// A call about a resource. A refusal fails it only if the resource is known to be ours: one that we may not
    /// look at is a stranger's.
    async fn ask<T, E>(
        &self,
        handle: &Handle,
        request: impl Future<Output = Result<T, SdkError<E>>>,
    ) -> Result<Option<T>, Fault>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
    {
        if handle.tags == Tags::Ours {
            self.api.call(request).await.map(Some)
        } else {
            self.api.call_if_allowed(request).await
        }
    }

    /// The record of a namespace or a service, which is empty if its tags are hidden.
    async fn read_tags(&self, place: &Place, handle: &Handle) -> Result<Record, Fault> {
        let request = self
            .api
            .client
            .list_tags_for_resource()
            .set_resource_arn(handle.arn.clone());
        let answer = self.ask(handle, request.send()).await?;
        let record = answer
            .as_ref()
            .map(|answer| shape::from_tags(answer.tags()))
            .unwrap_or_default();
        let tags = match answer {
            None => Tags::Hidden,
            Some(_)
                if self
                    .owners
                    .iter()
                    .any(|owner| record.get(OWNER_KEY) == Some(owner)) =>
            {
                Tags::Ours
            }
            Some(_) => Tags::Foreign,
        };
        if tags == Tags::Hidden && handle.tags != Tags::Hidden {
            tracing::warn!(
                "Cloud Map hides the tags of {}, so it counts as another owner's; if it is ours, grant \
                 servicediscovery:ListTagsForResource on it",
                place.path()
            );
        }
        if let Some(handle) = self.handles().get_mut(&place.name()) {
            handle.tags = tags;
        }
        Ok(record)
    }

    /// Keeps what is known about the tags of a resource that is listed again.
    fn remember(&self, found: BTreeMap<Name, Handle>) {
        let mut handles = self.handles();
        for (name, mut handle) in found {
            if let Some(known) = handles.get(&name).filter(|known| known.id == handle.id) {
                handle.tags = known.tags;
            }
            handles.insert(name, handle);
        }
    }

    async fn instances(&self, service: &Name) -> Result<Vec<(Place, Record)>, Fault> {
        let handle = self.handle(&Place::Service(service.clone()))?;
        let found = all_pages(|token| async {
            let page = self
                .api
                .client
                .list_instances()
                .set_service_id(handle.id.clone())
                .max_results(PAGE);
            let page = self.ask(&handle, page.set_next_token(token).send()).await?;
            Ok(page
                .map(|page| (page.instances, page.next_token))
                .unwrap_or_default())
        })
        .await?;
        let place = |id: &str| Place::Endpoint(service.clone(), Id::from_name(&service.name, id));
        Ok(found
            .into_iter()
            .map(|i| {
                (
                    place(i.id().unwrap_or_default()),
                    shape::from_attributes(i.attributes),
                )
            })
            .collect())
    }

    async fn create_namespace(&self, name: &Str, record: &Record) -> Result<Handle, Fault> {
        let request = self
            .api
            .client
            .create_http_namespace()
            .name(name.as_str())
            .set_tags(Some(shape::tags(record)));
        let operation = self
            .api
            .finish(self.api.call(request.send()).await?.operation_id)
            .await?;
        let id = operation
            .targets
            .and_then(|mut targets| targets.remove(&OperationTargetType::Namespace));
        let created = self
            .api
            .call(self.api.client.get_namespace().set_id(id.clone()).send())
            .await?;
        Ok(Handle {
            id,
            arn: created.namespace.and_then(|namespace| namespace.arn),
            is_dns: false,
            tags: Tags::Ours,
        })
    }

    async fn create_service(&self, service: &Name, record: &Record) -> Result<Handle, Fault> {
        let namespace = self.handle(&Place::Namespace(service.namespace.clone()))?;
        let request = self
            .api
            .client
            .create_service()
            .name(service.name.as_str())
            .set_namespace_id(namespace.id);
        let request = request
            .r#type(ServiceTypeOption::Http)
            .set_tags(Some(shape::tags(record)));
        let created = self
            .api
            .call(request.send())
            .await?
            .service
            .ok_or(Fault::Stale)?;
        Ok(Handle {
            id: created.id,
            arn: created.arn,
            is_dns: false,
            tags: Tags::Ours,
        })
    }

    /// Old tags go first, to make room within the limit.
    async fn retag(&self, place: &Place, record: &Record, current: &Record) -> Result<(), Fault> {
        let (client, arn) = (&self.api.client, self.handle(place)?.arn);
        let old: Vec<_> = current
            .metadata
            .keys()
            .filter(|key| record.get(key).is_none())
            .map(Str::to_string)
            .collect();
        if !old.is_empty() {
            self.api
                .call(
                    client
                        .untag_resource()
                        .set_resource_arn(arn.clone())
                        .set_tag_keys(Some(old))
                        .send(),
                )
                .await?;
        }
        let request = client
            .tag_resource()
            .set_resource_arn(arn)
            .set_tags(Some(shape::tags(record)));
        self.api.call(request.send()).await.map(drop)
    }
}

#[async_trait]
impl Tree for CloudMap {
    fn check(&self, service: &Name, wanted: &Wanted) -> Result<(), String> {
        shape::check(service, wanted)
    }

    async fn list(
        &self,
        parent: Option<&Place>,
        scope: Scope<'_>,
    ) -> Result<Vec<(Place, Record)>, Fault> {
        let found = match parent.map(|parent| (parent, parent.service())) {
            None => self.namespaces().await?,
            Some((namespace, None)) => self.services(namespace, scope).await?,
            Some((_, Some(service))) => return self.instances(service).await,
        };
        let found: BTreeMap<_, _> = found
            .into_iter()
            .filter(|(name, _)| scope.holds(name))
            .collect();
        let place = |name: &Name| match parent {
            None => Place::Namespace(name.namespace.clone()),
            Some(_) => Place::Service(name.clone()),
        };
        let places: Vec<_> = found.keys().map(place).collect();
        self.remember(found);
        let mut children = Vec::new();
        for places in places.chunks(TAG_READS) {
            for (place, record) in places
                .iter()
                .zip(join_all(places.iter().map(|place| self.get(place))).await)
            {
                match record {
                    Ok(record) => children.push((place.clone(), record)),
                    // It has gone since it was listed.
                    Err(Fault::Stale) => {}
                    Err(fault) => return Err(fault),
                }
            }
        }
        Ok(children)
    }

    async fn get(&self, place: &Place) -> Result<Record, Fault> {
        let (client, handle) = (&self.api.client, self.handle(place)?);
        if let Place::Endpoint(service, id) = place {
            let request = client
                .get_instance()
                .set_service_id(handle.id)
                .instance_id(id.name(&service.name));
            let instance = self.api.call(request.send()).await?.instance;
            return Ok(shape::from_attributes(
                instance.and_then(|instance| instance.attributes),
            ));
        }
        // `owner` is a common tag in AWS, so what we cannot have made is foreign whatever it says.
        if handle.is_dns
            || !is_label(
                place
                    .service()
                    .map_or(place.namespace(), |service| &service.name),
            )
        {
            return Ok(Record::default());
        }
        self.read_tags(place, &handle).await
    }

    async fn put(
        &self,
        place: &Place,
        record: &Record,
        current: Option<&Record>,
    ) -> Result<(), Fault> {
        let created = match (place, current) {
            (Place::Endpoint(service, id), _) => {
                // Registering replaces whatever has the ID, so a new one is checked to be free.
                if current.is_none() {
                    match self.get(place).await {
                        Err(Fault::Stale) => {}
                        other => return other.and(Err(Fault::Stale)),
                    }
                }
                let request = self
                    .api
                    .client
                    .register_instance()
                    .set_service_id(self.handle(place)?.id);
                let request = request
                    .instance_id(id.name(&service.name))
                    .set_attributes(Some(shape::attributes(record)));
                return self
                    .api
                    .finish(self.api.call(request.send()).await?.operation_id)
                    .await
                    .map(drop);
            }
            (_, Some(current)) => return self.retag(place, record, current).await,
            (Place::Namespace(name), None) => self.create_namespace(name, record).await?,
            (Place::Service(service), None) => self.create_service(service, record).await?,
        };
        self.handles().insert(place.name(), created);
        Ok(())
    }

    async fn delete(&self, place: &Place) -> Result<(), Fault> {
        let (client, id) = (&self.api.client, self.handle(place)?.id);
        match place {
            Place::Endpoint(service, endpoint) => {
                let request = client
                    .deregister_instance()
                    .set_service_id(id)
                    .instance_id(endpoint.name(&service.name));
                return self
                    .api
                    .finish(self.api.call(request.send()).await?.operation_id)
                    .await
                    .map(drop);
            }
            Place::Service(_) => drop(
                self.api
                    .call(client.delete_service().set_id(id).send())
                    .await?,
            ),
            Place::Namespace(_) => {
                self.api
                    .finish(
                        self.api
                            .call(client.delete_namespace().set_id(id).send())
                            .await?
                            .operation_id,
                    )
                    .await?;
            }
        }
        self.handles().remove(&place.name());
        Ok(())
    }
}

/// Filters apply after paging, so only the lack of a token ends a list: an empty page does not.
async fn all_pages<T, F>(page: impl Fn(Option<String>) -> F) -> Result<Vec<T>, Fault>
where
    F: Future<Output = Result<(Option<Vec<T>>, Option<String>), Fault>>,
{
    let (mut all, mut token) = (Vec::new(), None);
    loop {
        let (items, next) = page(token).await?;
        all.extend(items.into_iter().flatten());
        token = next.filter(|token| !token.is_empty());
        if token.is_none() {
            return Ok(all);
        }
    }
}
