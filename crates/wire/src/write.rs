//! Writes an object back as Kubernetes-shaped JSON that holds only the fields of the model.
//!
//! The model is shaped unlike the JSON, so deriving would need a second set of types. serde_json
//! escapes the strings, and this file adds only the punctuation.

use headcount_core::object::{
    Body, Container, ContainerState, ContainerStatus, Endpoint, LabelSelector, Meta, Object, Pairs,
    Pod, PodSpec, PodStatus, Port, Role, Service, Slice, TargetPort, Workload,
};
use headcount_core::{Kind, Text};

/// One line of JSON that reads back to an equal object.
pub fn to_json(object: &Object<'_>) -> String {
    Map::build(|map| map.object(object))
}

/// The object as an item of a typed list, with no `apiVersion` or `kind`.
pub(crate) fn without_type(object: &Object<'_>) -> String {
    Map::build(|map| map.contents(object))
}

/// A JSON map that is being written. Like Kubernetes, it leaves out empty strings and lists.
pub(crate) struct Map(String);

impl Map {
    pub fn build(fill: impl FnOnce(&mut Map)) -> String {
        let mut map = Map(String::new());
        map.braces(fill);
        map.0
    }

    fn braces(&mut self, fill: impl FnOnce(&mut Map)) {
        self.0.push('{');
        fill(self);
        self.0.push('}');
    }

    fn comma(&mut self) {
        if !self.0.ends_with(['{', '[']) {
            self.0.push(',');
        }
    }

    fn string(&mut self, text: &str) {
        self.0
            .push_str(&serde_json::to_string(text).expect("a string always serializes"));
    }

    fn key(&mut self, key: &str) {
        self.comma();
        self.string(key);
        self.0.push(':');
    }

    /// Writes a number or a boolean.
    pub fn bare(&mut self, key: &str, value: &dyn std::fmt::Display) {
        self.key(key);
        self.0.push_str(&value.to_string());
    }

    fn flag(&mut self, key: &str, flag: Option<bool>) {
        if let Some(flag) = flag {
            self.bare(key, &flag);
        }
    }

    pub fn text(&mut self, key: &str, text: &str) {
        if !text.is_empty() {
            self.key(key);
            self.string(text);
        }
    }

    pub fn map(&mut self, key: &str, fill: impl FnOnce(&mut Map)) {
        self.key(key);
        self.braces(fill);
    }

    fn list<T>(
        &mut self,
        key: &str,
        items: impl IntoIterator<Item = T>,
        write: impl Fn(&mut Map, T),
    ) {
        let mut items = items.into_iter().peekable();
        if items.peek().is_some() {
            self.key(key);
            self.0.push('[');
            for item in items {
                self.comma();
                write(self, item);
            }
            self.0.push(']');
        }
    }

    fn maps<T>(
        &mut self,
        key: &str,
        items: impl IntoIterator<Item = T>,
        fill: impl Fn(&mut Map, T),
    ) {
        self.list(key, items, |list, item| list.braces(|map| fill(map, item)));
    }

    fn texts(&mut self, key: &str, texts: &[Text<'_>]) {
        self.list(key, texts, |list, text| list.string(text));
    }

    fn pairs(&mut self, key: &str, pairs: &Pairs<'_>) {
        if !pairs.is_empty() {
            self.map(key, |map| {
                for (key, value) in pairs {
                    map.key(key);
                    map.string(value);
                }
            });
        }
    }

    pub fn type_of(&mut self, kind: Kind) {
        self.text("apiVersion", kind.api_version());
        self.text("kind", kind.name());
    }

    pub fn object(&mut self, object: &Object<'_>) {
        self.type_of(object.kind());
        self.contents(object);
    }

    fn contents(&mut self, object: &Object<'_>) {
        self.map("metadata", |map| meta(map, &object.meta));
        match &object.body {
            Body::Pod(body) => pod(self, body),
            Body::Service(body) => service(self, body),
            Body::EndpointSlice(body) => slice(self, body),
            Body::Workload(kind, body) => self.map("spec", |map| workload(map, *kind, body)),
            Body::Namespace | Body::Node => {}
        }
    }
}

fn meta(map: &mut Map, meta: &Meta<'_>) {
    map.text("name", &meta.name);
    map.text("namespace", &meta.namespace);
    map.text("uid", &meta.uid);
    map.text("resourceVersion", &meta.resource_version);
    if meta.terminating {
        // The model keeps only whether there is one.
        map.text("deletionTimestamp", "1970-01-01T00:00:00Z");
    }
    map.pairs("labels", &meta.labels);
    map.pairs("annotations", &meta.annotations);
    map.maps("ownerReferences", &meta.owner, |map, owner| {
        map.text("kind", &owner.kind);
        map.text("name", &owner.name);
        map.text("uid", &owner.uid);
    });
}

fn pod(map: &mut Map, pod: &Pod<'_>) {
    map.map("spec", |map| {
        map.text("nodeName", &pod.node);
        map.text("hostname", &pod.hostname);
        pod_spec(map, &pod.spec);
    });
    map.map("status", |map| pod_status(map, &pod.status));
}

fn pod_spec(map: &mut Map, spec: &PodSpec<'_>) {
    for (key, is_main) in [("containers", true), ("initContainers", false)] {
        map.maps(
            key,
            spec.containers
                .iter()
                .filter(|container| (container.role == Role::Main) == is_main),
            container,
        );
    }
    map.flag("hostNetwork", spec.host_network.then_some(true));
    map.text("subdomain", &spec.subdomain);
    map.text("restartPolicy", &spec.restart_policy);
    map.text("schedulerName", &spec.scheduler);
    map.text("serviceAccountName", &spec.service_account);
    map.maps("readinessGates", &spec.readiness_gates, |map, gate| {
        map.key("conditionType");
        map.string(gate);
    });
}

fn container(map: &mut Map, container: &Container<'_>) {
    map.text("name", &container.name);
    map.text("image", &container.image);
    if container.role == Role::Sidecar {
        map.text("restartPolicy", "Always");
    }
    ports(map, "containerPort", &container.ports);
}

fn ports(map: &mut Map, number_key: &str, ports: &[Port<'_>]) {
    map.maps("ports", ports, |map, port| {
        map.text("name", &port.name);
        map.text("protocol", port.protocol.name());
        if port.number != 0 {
            map.bare(number_key, &port.number);
        }
        map.text("appProtocol", &port.app_protocol);
    });
}

fn pod_status(map: &mut Map, status: &PodStatus<'_>) {
    map.text("phase", status.phase.map_or("", |phase| phase.name()));
    map.text("reason", &status.reason);
    map.text("message", &status.message);
    map.text("hostIP", &status.host_ip);
    map.text("nominatedNodeName", &status.nominated_node);
    map.maps("podIPs", &status.ips, |map, ip| map.text("ip", ip));
    map.maps("conditions", &status.conditions, |map, condition| {
        map.text("type", &condition.name);
        map.text(
            "status",
            condition
                .status
                .map_or("Unknown", |holds| if holds { "True" } else { "False" }),
        );
        map.text("reason", &condition.reason);
        map.text("message", &condition.message);
    });
    for (key, init) in [
        ("containerStatuses", false),
        ("initContainerStatuses", true),
    ] {
        map.maps(
            key,
            status
                .containers
                .iter()
                .filter(|container| container.init == init),
            container_status,
        );
    }
}

fn container_status(map: &mut Map, status: &ContainerStatus<'_>) {
    map.text("name", &status.name);
    map.bare("ready", &status.ready);
    map.bare("restartCount", &status.restarts);
    let terminated = |map: &mut Map, code: i32, reason: &str| {
        map.map("terminated", |map| {
            map.bare("exitCode", &code);
            map.text("reason", reason);
        });
    };
    map.map("state", |map| match status.state {
        ContainerState::Waiting => map.map("waiting", |map| {
            map.text("reason", &status.reason);
            map.text("message", &status.message);
        }),
        ContainerState::Running => map.map("running", |_| {}),
        ContainerState::Terminated(code) => terminated(map, code, &status.reason),
    });
    if let Some((code, reason)) = &status.last_exit {
        map.map("lastState", |map| terminated(map, *code, reason));
    }
}

fn service(map: &mut Map, service: &Service<'_>) {
    map.map("spec", |map| {
        map.text("type", service.service_type.name());
        map.pairs("selector", &service.selector);
        map.maps("ports", &service.ports, |map, port| {
            map.text("name", &port.name);
            map.text("protocol", port.protocol.name());
            map.bare("port", &port.number);
            match &port.target {
                TargetPort::Number(number) => map.bare("targetPort", number),
                TargetPort::Name(name) => map.text("targetPort", name),
            }
            map.text("appProtocol", &port.app_protocol);
        });
        map.text("clusterIP", if service.headless { "None" } else { "" });
        map.texts("clusterIPs", &service.cluster_ips);
        map.list("ipFamilies", &service.families, |list, family| {
            list.string(family.name())
        });
        map.texts("externalIPs", &service.external_ips);
        map.text("externalName", &service.external_name);
        map.flag(
            "publishNotReadyAddresses",
            service.publish_not_ready.then_some(true),
        );
    });
    let ips = service.ingress_ips.iter().map(|ip| ("ip", ip));
    let ingress = ips.chain(
        service
            .ingress_hostnames
            .iter()
            .map(|name| ("hostname", name)),
    );
    map.map("status", |map| {
        map.map("loadBalancer", |map| {
            map.maps("ingress", ingress, |map, (key, address)| {
                map.text(key, address)
            })
        });
    });
}

fn slice(map: &mut Map, slice: &Slice<'_>) {
    map.text("addressType", slice.address_type.name());
    ports(map, "port", &slice.ports);
    map.maps("endpoints", &slice.endpoints, endpoint);
}

fn endpoint(map: &mut Map, endpoint: &Endpoint<'_>) {
    map.texts("addresses", std::slice::from_ref(&endpoint.address));
    map.map("conditions", |map| {
        map.flag("ready", endpoint.ready);
        map.flag("serving", endpoint.serving);
        map.flag("terminating", endpoint.terminating);
    });
    if let Some(target) = &endpoint.target {
        map.map("targetRef", |map| {
            map.text("kind", &target.kind);
            map.text("namespace", &target.namespace);
            map.text("name", &target.name);
            map.text("uid", &target.uid);
        });
    }
    map.text("hostname", &endpoint.hostname);
    map.text("nodeName", &endpoint.node);
    map.text("zone", &endpoint.zone);
}

fn workload(map: &mut Map, kind: Kind, workload: &Workload<'_>) {
    match kind {
        Kind::DaemonSet | Kind::PodDisruptionBudget | Kind::NetworkPolicy => {}
        Kind::Job => map.bare("parallelism", &workload.replicas),
        _ => map.bare("replicas", &workload.replicas),
    }
    if workload.first_ordinal != 0 {
        map.map("ordinals", |map| map.bare("start", &workload.first_ordinal));
    }
    match (&workload.selector, kind) {
        (None, _) => {}
        (Some(selector), Kind::ReplicationController) => map.pairs("selector", &selector.labels),
        (Some(selector), Kind::NetworkPolicy) => {
            map.map("podSelector", |map| label_selector(map, selector))
        }
        (Some(selector), _) => map.map("selector", |map| label_selector(map, selector)),
    }
    if let Some(template) = &workload.template {
        map.map("template", |map| {
            map.map("metadata", |map| map.pairs("labels", &template.labels));
            map.map("spec", |map| pod_spec(map, &template.spec));
        });
    }
}

fn label_selector(map: &mut Map, selector: &LabelSelector<'_>) {
    map.pairs("matchLabels", &selector.labels);
    map.maps(
        "matchExpressions",
        &selector.expressions,
        |map, expression| {
            map.text("key", &expression.key);
            map.text("operator", &expression.operator);
            map.texts("values", &expression.values);
        },
    );
}
