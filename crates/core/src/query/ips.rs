//! Whose address this is.

use std::net::IpAddr;

use super::View;
use super::answer::IpOwner;
use crate::model::{AddressRole, Arrange, Kind, Name};
use crate::store::{EndpointRow, SliceRow};

impl View<'_> {
    /// The objects that have an address, live ones first. An EndpointSlice is named only where no
    /// pod or Service is.
    pub fn ip_owners(self, ip: IpAddr) -> Vec<IpOwner> {
        let ip = ip.to_canonical();
        let store = &self.cluster.store;
        let owner = |kind, Name { namespace, name }, role, live| IpOwner {
            kind,
            namespace,
            name,
            role,
            live,
        };
        let mut pods: Vec<_> = store.pods.with_ip(ip).collect();
        // A terminating pod may already have given its address to a new one.
        pods.arrange_by_key(|pod| (pod.terminating, pod.namespace(), &pod.name));
        let mut owners = Vec::new();
        for pod in pods {
            let role = if pod.spec.host_network {
                AddressRole::HostNetwork
            } else {
                AddressRole::Pod
            };
            owners.push(owner(
                Kind::Pod,
                pod.full_name(),
                role,
                !pod.phase.is_finished(),
            ));
        }
        let mut services: Vec<_> = store
            .services
            .with_ip(ip)
            .filter(|s| self.cluster.shows_service(s))
            .collect();
        services.arrange_by_key(|service| &service.name);
        for service in services {
            if let Some((role, _)) = service.addresses.iter().find(|(_, address)| *address == ip) {
                owners.push(owner(Kind::Service, service.name.clone(), *role, true));
            }
        }
        if !owners.iter().any(|owner| owner.live) {
            // An endpoint of a finished pod is stale, and no owner.
            let is_of_its_own = |slice: &&SliceRow| {
                let is_of_pod = |it: &EndpointRow| {
                    store
                        .pods
                        .with_ip(ip)
                        .any(|pod| it.is_pod(&slice.name.namespace, pod))
                };
                slice
                    .endpoints
                    .iter()
                    .any(|endpoint| endpoint.ip == Some(ip) && !is_of_pod(endpoint))
            };
            let mut slices: Vec<_> = store
                .slices
                .with_ip(ip)
                .filter(is_of_its_own)
                .map(|slice| &slice.name)
                .collect();
            slices.arrange_by(Ord::cmp);
            for name in slices {
                let role = AddressRole::Endpoint;
                owners.push(owner(Kind::EndpointSlice, name.clone(), role, true));
            }
        }
        owners.retain(|owner| self.cluster.shows_namespace(&owner.namespace));
        owners.arrange_by_key(|owner| !owner.live);
        owners
    }
}
