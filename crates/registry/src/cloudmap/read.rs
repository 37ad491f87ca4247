//! Lists Cloud Map's namespaces, services and instances, and reads their tags.

use aws_sdk_servicediscovery::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_servicediscovery::types::{
    FilterCondition, NamespaceType, ServiceFilter, ServiceFilterName,
};
use headcount_core::Name;

use super::handles::{Handle, Tags};
use super::{CloudMap, shape};
use crate::mirror::{Fault, Id, Location, OWNER_KEY, Record, Scope};

const PAGE: i32 = 100;

impl CloudMap {
    pub(super) async fn namespaces(&self) -> Result<Vec<(Name, Handle)>, Fault> {
        let mut found = all_pages(|token| async {
            let request = self
                .api
                .client
                .list_namespaces()
                .max_results(PAGE)
                .set_next_token(token);
            let page = self.api.call(request.send()).await?;
            Ok((page.namespaces, page.next_token))
        })
        .await?;
        // Private DNS namespaces can share a name. The oldest comes last and wins, so the choice
        // never changes.
        found.sort_by_key(|namespace| std::cmp::Reverse(namespace.create_date));
        let mut namespaces = Vec::new();
        for namespace in found {
            let is_dns = matches!(
                namespace.r#type,
                Some(NamespaceType::DnsPrivate | NamespaceType::DnsPublic)
            );
            let name = Name::new(namespace.name.unwrap_or_default(), "");
            let handle = Handle {
                id: namespace.id,
                arn: namespace.arn,
                is_dns,
                tags: Tags::Unread,
            };
            namespaces.push((name, handle));
        }
        Ok(namespaces)
    }

    pub(super) async fn services(
        &self,
        namespace: &Location,
        scope: Scope<'_>,
    ) -> Result<Vec<(Name, Handle)>, Fault> {
        let id = self.handles.get(namespace)?.id.unwrap_or_default();
        let filter = ServiceFilter::builder()
            .name(ServiceFilterName::NamespaceId)
            .condition(FilterCondition::Eq);
        let filters = filter.values(&id).build().ok().map(|filter| vec![filter]);
        let found = all_pages(|token| async {
            let request = self
                .api
                .client
                .list_services()
                .set_filters(filters.clone())
                .max_results(PAGE)
                .set_next_token(token);
            let page = self.api.call(request.send()).await?;
            Ok((page.services, page.next_token))
        })
        .await?;
        let mut services = Vec::new();
        for service in found {
            let name = Name::new(
                namespace.namespace().clone(),
                service.name.unwrap_or_default(),
            );
            let known = self.handles.has(&name, &service.id);
            if scope.holds(&name) && (known || self.is_in(&id, &service.id).await?) {
                let is_dns = service
                    .dns_config
                    .is_some_and(|dns| !dns.dns_records.is_empty());
                let handle = Handle {
                    id: service.id,
                    arn: service.arn,
                    is_dns,
                    tags: Tags::Unread,
                };
                services.push((name, handle));
            }
        }
        Ok(services)
    }

    /// A listed service does not name its namespace, and emulators ignore the filter. Taking `web`
    /// in one namespace for `web` in another would publish a wrong count, so each service is asked
    /// about once.
    async fn is_in(&self, namespace_id: &str, service_id: &Option<String>) -> Result<bool, Fault> {
        let request = self.api.client.get_service().set_id(service_id.clone());
        match self.api.call_if_allowed(request.send()).await {
            Ok(Some(answer)) => {
                let actual = answer.service().and_then(|service| service.namespace_id());
                Ok(actual == Some(namespace_id))
            }
            // Only AWS itself checks rights, and it heeds the filter.
            Ok(None) => Ok(true),
            Err(Fault::Stale) => Ok(false),
            Err(fault) => Err(fault),
        }
    }

    /// A call about a resource. A refusal fails it only if the resource is known to be ours: one
    /// that we may not look at is a stranger's.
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
    pub(super) async fn read_tags(
        &self,
        location: &Location,
        handle: &Handle,
    ) -> Result<Record, Fault> {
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
        let is_named = |owner: &String| record.get(OWNER_KEY) == Some(owner);
        let tags = match answer {
            None => Tags::Hidden,
            Some(_) if self.owners.iter().any(is_named) => Tags::Ours,
            Some(_) => Tags::Foreign,
        };
        if tags == Tags::Hidden && handle.tags != Tags::Hidden {
            tracing::warn!(
                "Cloud Map hides the tags of {}, so it counts as another owner's; if it is ours, grant \
                 servicediscovery:ListTagsForResource on it",
                location.path()
            );
        }
        self.handles.set_tags(location, tags);
        Ok(record)
    }

    pub(super) async fn instances(&self, service: &Name) -> Result<Vec<(Location, Record)>, Fault> {
        let handle = self.handles.get(&Location::Service(service.clone()))?;
        let found = all_pages(|token| async {
            let request = self
                .api
                .client
                .list_instances()
                .set_service_id(handle.id.clone())
                .max_results(PAGE)
                .set_next_token(token);
            match self.ask(&handle, request.send()).await? {
                Some(page) => Ok((page.instances, page.next_token)),
                None => Ok((None, None)),
            }
        })
        .await?;
        let mut instances = Vec::new();
        for instance in found {
            let id = Id::from_name(&service.name, instance.id().unwrap_or_default());
            let record = shape::from_attributes(instance.attributes);
            instances.push((Location::Endpoint(service.clone(), id), record));
        }
        Ok(instances)
    }
}

/// Filters apply after paging, so only the lack of a token ends a list: an empty page does not.
async fn all_pages<T, F>(page: impl Fn(Option<String>) -> F) -> Result<Vec<T>, Fault>
where
    F: Future<Output = Result<(Option<Vec<T>>, Option<String>), Fault>>,
{
    let mut all = Vec::new();
    let mut token = None;
    loop {
        let (items, next) = page(token).await?;
        all.extend(items.into_iter().flatten());
        token = next.filter(|token| !token.is_empty());
        if token.is_none() {
            return Ok(all);
        }
    }
}
