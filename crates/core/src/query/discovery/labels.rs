//! A target's `__meta_kubernetes_*` labels, under the names that Prometheus' own Kubernetes
//! discovery gives them.

use crate::backends::roster::PortEndpoint;
use crate::model::object::{Container, Port, Role};
use crate::model::{Labels, Str};
use crate::store::{PodRow, ServiceRow};

const PREFIX: &str = "__meta_kubernetes_";

/// Labels in the making. Of two with one name, the later wins.
#[derive(Clone, Default)]
pub(super) struct Meta(Vec<(Str, Str)>);

impl Meta {
    pub fn finish(self) -> Labels {
        self.0.into_iter().collect()
    }

    /// Prometheus takes an empty label for a missing one, so it is left out.
    fn put(&mut self, name: &[&str], value: &str) {
        if value.is_empty() {
            return;
        }
        let mut key = String::with_capacity(96);
        key.push_str(PREFIX);
        for part in name {
            key.extend(
                part.chars()
                    .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }),
            );
        }
        self.0.push((key.into(), value.into()));
    }

    fn put_all(&mut self, set: &str, pairs: &[(&str, &str)]) {
        for (name, value) in pairs {
            self.put(&[set, name], value);
        }
    }

    fn metadata(&mut self, set: &str, labels: &Labels, annotations: &Labels) {
        for (kind, pairs) in [("label", labels), ("annotation", annotations)] {
            for (key, value) in pairs.iter() {
                self.put(&[set, kind, "_", key], value);
                self.put(&[set, kind, "present_", key], "true");
            }
        }
    }

    pub fn namespace(namespace: &str) -> Self {
        let mut meta = Meta::default();
        meta.put(&["namespace"], namespace);
        meta
    }

    pub fn service(&mut self, service: &ServiceRow) {
        self.put(&["service_name"], &service.name.name);
        self.metadata("service_", &service.labels, &service.annotations);
    }

    pub fn endpoint(&mut self, endpoint: PortEndpoint<'_, '_>) {
        let PortEndpoint {
            backend,
            listing,
            port,
            ..
        } = endpoint;
        let target = backend.main().endpoint;
        let details = &listing.endpoint.details;
        let conditions = backend.conditions();
        let pairs = [
            ("name", listing.slice.name.name.as_str()),
            ("address_type", listing.slice.address_type.name()),
            ("address_target_kind", &target.details.kind),
            ("address_target_name", &target.name),
            ("port", &port.number.to_string()),
            ("port_name", &port.name),
            ("port_protocol", port.protocol.name()),
            ("port_app_protocol", &port.app_protocol),
            ("endpoint_conditions_ready", truth(conditions.ready)),
            ("endpoint_conditions_serving", truth(conditions.serving)),
            (
                "endpoint_conditions_terminating",
                truth(conditions.terminating),
            ),
            ("endpoint_hostname", &details.hostname),
            ("endpoint_node_name", &details.node),
            ("endpoint_zone", &details.zone),
        ];
        self.put_all("endpointslice_", &pairs);
    }

    pub fn pod(&mut self, pod: &PodRow) {
        let pairs = [
            ("name", pod.name.as_str()),
            (
                "ip",
                &pod.ips.first().map(ToString::to_string).unwrap_or_default(),
            ),
            ("uid", &pod.uid.to_string()),
            ("phase", pod.phase.name()),
            ("ready", pod.ready.map_or("unknown", truth)),
            ("node_name", &pod.placement.node),
            ("host_ip", &pod.placement.host_ip),
        ];
        self.put_all("pod_", &pairs);
        if let Some(owner) = &pod.origin.owner {
            self.put_all(
                "pod_controller_",
                &[("kind", &owner.kind), ("name", &owner.name)],
            );
        }
        self.metadata("pod_", &pod.labels, &pod.origin.annotations);
    }

    pub fn container(&mut self, container: &Container<'_>, port: Option<&Port<'_>>) {
        let init = truth(container.role != Role::Main);
        self.put_all(
            "pod_container_",
            &[
                ("name", &container.name),
                ("image", &container.image),
                ("init", init),
            ],
        );
        if let Some(Port {
            name,
            number,
            protocol,
            ..
        }) = port
        {
            let pairs = [
                ("name", name.as_str()),
                ("number", &number.to_string()),
                ("protocol", protocol.name()),
            ];
            self.put_all("pod_container_port_", &pairs);
        }
    }
}

fn truth(value: bool) -> &'static str {
    if value { "true" } else { "false" }
}
