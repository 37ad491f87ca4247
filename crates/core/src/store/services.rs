//! Services, indexed by selector and by address.

use std::net::IpAddr;
use std::sync::Arc;

use super::ip_index::IpIndex;
use super::port_index::PortIndex;
use super::selector_index::SelectorIndex;
use super::table::{Mark, Put, Table};
use super::{PodRow, Pool, Uid, read_ip};
use crate::model::dns::Domain;
use crate::model::object::{AddressType, Meta, Service, ServicePort, ServiceType};
use crate::model::related::PortRef;
use crate::model::traffic::Traffic;
use crate::model::{AddressRole, Labels, Location, Name, Selector, Str};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ServiceRow {
    pub name: Name,
    pub uid: Uid,
    pub labels: Labels,
    pub annotations: Labels,
    pub service_type: ServiceType,
    pub selector: Labels,
    pub ports: Box<[ServicePort<'static>]>,
    pub port_index: PortIndex,
    pub headless: bool,
    pub publish_not_ready: bool,
    pub traffic: Traffic,
    pub families: Box<[AddressType]>,
    pub addresses: Box<[(AddressRole, IpAddr)]>,
    pub external_name: Str,
    pub ingress_hostnames: Box<[Str]>,
    /// The codes that its annotation silences.
    pub ignored: Str,
    pub location: Option<Arc<Location>>,
}

impl ServiceRow {
    pub fn new(
        meta: &Meta<'_>,
        service: &Service<'_>,
        traffic: Traffic,
        ignored: Str,
        location: Option<Arc<Location>>,
        pool: &mut Pool,
    ) -> Result<Self, String> {
        let mut addresses = Vec::new();
        for (role, field, ips) in [
            (
                AddressRole::Cluster,
                "spec.clusterIPs",
                &service.cluster_ips,
            ),
            (
                AddressRole::External,
                "spec.externalIPs",
                &service.external_ips,
            ),
            (
                AddressRole::LoadBalancer,
                "status.loadBalancer.ingress",
                &service.ingress_ips,
            ),
        ] {
            for ip in ips {
                addresses.push((role, read_ip(field, ip)?));
            }
        }
        let port = |port: &ServicePort<'_>| ServicePort {
            name: pool.text(&port.name),
            app_protocol: pool.text(&port.app_protocol),
            target: pool.target(&port.target),
            ..*port
        };
        Ok(ServiceRow {
            ports: service.ports.iter().map(port).collect(),
            port_index: PortIndex::new(service.ports.len(), &|at| {
                (&service.ports[at].name, service.ports[at].number)
            }),
            name: Name::new(pool.str(&meta.namespace), pool.str(&meta.name)),
            uid: Uid::new(&meta.uid, pool),
            labels: pool.labels(&meta.labels),
            annotations: pool.labels(&meta.annotations),
            service_type: service.service_type,
            selector: pool.labels(&service.selector),
            headless: service.headless,
            publish_not_ready: service.publish_not_ready,
            traffic,
            families: service.families[..].into(),
            addresses: addresses[..].into(),
            external_name: pool.str(&service.external_name),
            ingress_hostnames: service
                .ingress_hostnames
                .iter()
                .map(|hostname| pool.str(hostname))
                .collect(),
            ignored,
            location,
        })
    }

    /// What the EndpointSlice controller selects pods by. It skips ExternalName and selectorless
    /// Services.
    pub fn pod_selector(&self) -> Option<Selector> {
        let selects = !self.selector.is_empty() && self.service_type != ServiceType::ExternalName;
        selects.then(|| Selector::from_labels(&self.selector))
    }

    /// The position of the first port that is wanted and fits.
    pub fn find_port(&self, wanted: &PortRef, fits: &dyn Fn(usize) -> bool) -> Option<usize> {
        let port_at = |at: usize| (self.ports[at].name.as_str(), self.ports[at].number);
        self.port_index.find(&port_at, wanted, fits)
    }

    /// Whether a ready backend counts even if it is listed under none of the ports.
    pub fn needs_no_port(&self) -> bool {
        self.headless || self.ports.is_empty()
    }

    /// The name that an ExternalName Service stands for, if it is a valid one.
    pub fn alias(&self) -> Option<Domain> {
        if self.service_type != ServiceType::ExternalName {
            return None;
        }
        self.external_name.parse().ok()
    }

    pub fn cluster_ips(&self) -> impl Iterator<Item = IpAddr> {
        self.addresses
            .iter()
            .filter(|(role, _)| *role == AddressRole::Cluster)
            .map(|(_, ip)| *ip)
    }

    fn ips(&self) -> impl Iterator<Item = IpAddr> + Clone {
        self.addresses.iter().map(|(_, ip)| *ip)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Services {
    pub table: Table<ServiceRow>,
    selectors: SelectorIndex,
    ips: IpIndex,
}

impl Services {
    /// Stores a Service, and tells whether that changed anything.
    pub fn put(&mut self, service: ServiceRow, mark: Mark) -> bool {
        let Put::Changed(id, old) = self.table.put(service.name.clone(), service, mark) else {
            return false;
        };
        let new = &self.table[id];
        self.ips
            .update(id, old.as_ref().map(ServiceRow::ips), Some(new.ips()));
        self.selectors
            .set(&new.name.namespace, id, new.pod_selector());
        true
    }

    pub fn remove(&mut self, name: &Name) -> bool {
        let Some((id, old)) = self.table.remove(name) else {
            return false;
        };
        self.ips.update(id, Some(old.ips()), None);
        self.selectors.set(&name.namespace, id, None);
        true
    }

    pub fn get(&self, name: &Name) -> Option<&ServiceRow> {
        self.table.get(&name.namespace, &name.name)
    }

    /// The Services whose selectors match a pod, in no useful order.
    pub fn selecting<'a>(&'a self, pod: &PodRow) -> impl Iterator<Item = &'a ServiceRow> + use<'a> {
        self.selecting_labels(pod.namespace(), &pod.labels)
    }

    /// The same for a pod that would have these labels.
    pub fn selecting_labels<'a>(
        &'a self,
        namespace: &str,
        labels: &Labels,
    ) -> impl Iterator<Item = &'a ServiceRow> + use<'a> {
        self.selectors
            .matching(namespace, labels)
            .into_iter()
            .map(|id| &self.table[id])
    }

    pub fn with_ip(&self, ip: IpAddr) -> impl Iterator<Item = &ServiceRow> {
        self.ips.get(ip).map(|id| &self.table[id])
    }
}
