//! A Pod's spec and status.

use headcount_core::Text;
use headcount_core::object::{
    Condition, Container, ContainerState, ContainerStatus, Phase, Pod, PodSpec, PodStatus, Port,
    Protocol, Role, TargetPort,
};
use headcount_core::resource::{Field, Probe};

use crate::source::{Value, fields};

/// A pod with nothing but the server's defaults.
pub(super) fn blank<'a>() -> Pod<'a> {
    let spec = PodSpec {
        restart_policy: "Always".into(),
        scheduler: "default-scheduler".into(),
        ..PodSpec::default()
    };
    Pod {
        spec,
        ..Pod::default()
    }
}

pub(super) fn protocol(value: Value<'_, '_>) -> Protocol {
    value.choice(Protocol::from_name, "TCP, UDP or SCTP")
}

fn replace_default<'a>(field: &mut Text<'a>, text: Text<'a>) {
    if !text.is_empty() {
        *field = text;
    }
}

pub(super) fn spec<'a>(value: Value<'_, 'a>, pod: &mut Pod<'a>, probes: &mut Vec<Probe<'a>>) {
    let spec = &mut pod.spec;
    let mut init = Vec::new();
    let mut old_account = Text::default();
    fields!(value {
        "containers" / 2 => value.items(&mut |value| spec.containers.push(container(value, Role::Main, probes))),
        "restartPolicy" / 3 => replace_default(&mut spec.restart_policy, value.text()),
        "serviceAccountName" / 8 => spec.service_account = value.text(),
        "serviceAccount" / 9 => old_account = value.text(),
        "nodeName" / 10 => pod.node = value.text(),
        "hostNetwork" / 11 => spec.host_network = value.flag() == Some(true),
        "hostname" / 16 => pod.hostname = value.text(),
        "subdomain" / 17 => spec.subdomain = value.text(),
        "schedulerName" / 19 => replace_default(&mut spec.scheduler, value.text()),
        "initContainers" / 20 => value.items(&mut |value| init.push(container(value, Role::Init, probes))),
        "readinessGates" / 28 => value.items(&mut |value| {
            fields!(value {
                "conditionType" / 1 => spec.readiness_gates.push(value.text()),
            });
        }),
    });
    spec.containers.append(&mut init);
    if spec.service_account.is_empty() {
        spec.service_account = old_account;
    }
}

fn container<'a>(value: Value<'_, 'a>, role: Role, probes: &mut Vec<Probe<'a>>) -> Container<'a> {
    let mut container = Container {
        role,
        ..Container::default()
    };
    let mut readiness = None;
    let mut liveness = None;
    let mut startup = None;
    fields!(value {
        "name" / 1 => container.name = value.text(),
        "image" / 2 => container.image = value.text(),
        "ports" / 6 => value.items(&mut |value| container.ports.push(port(value))),
        "livenessProbe" / 10 => liveness = probed_port(value),
        "readinessProbe" / 11 => readiness = probed_port(value),
        "startupProbe" / 22 => startup = probed_port(value),
        "restartPolicy" / 24 => if value.text() == "Always" && role == Role::Init {
            container.role = Role::Sidecar;
        },
    });
    if let Some((port, place)) = readiness {
        value.mark_at(place, || Field::Probe(container.name.to_str()));
        let mut probe = Probe::new(container.name.clone(), port);
        let mut others = liveness.iter().chain(&startup);
        probe.is_seconded = others.any(|(other, _)| *other == probe.port);
        probes.push(probe);
    }
    container
}

/// The port that a probe asks, and its place. A fault in a probe is no reason to lose the pod.
fn probed_port<'a>(value: Value<'_, 'a>) -> Option<(TargetPort<'a>, usize)> {
    let mut port = (0, Text::default());
    let mut place = 0;
    value.leniently(|value| {
        let mut read = |value: Value<'_, 'a>, is_number: bool| {
            place = value.place();
            if is_number {
                port.0 = value.number().unwrap_or(0);
            } else {
                port = value.port_or_name();
            }
        };
        let mut handler = |value: Value<'_, 'a>| {
            fields!(value {
                "httpGet" / 2 => fields!(value { "port" / 2 => read(value, false), }),
                "tcpSocket" / 3 => fields!(value { "port" / 1 => read(value, false), }),
                "grpc" / 4 => fields!(value { "port" / 1 => read(value, true), }),
            });
        };
        // JSON has the handler's fields inline.
        if value.is_protobuf() {
            fields!(value { "handler" / 1 => handler(value), });
        } else {
            handler(value);
        }
    });
    match port {
        (_, name) if !name.is_empty() => Some((TargetPort::Name(name), place)),
        (0, _) => None,
        (number, _) => Some((TargetPort::Number(number), place)),
    }
}

fn port<'a>(value: Value<'_, 'a>) -> Port<'a> {
    let mut port = Port::default();
    fields!(value {
        "name" / 1 => port.name = value.text(),
        "containerPort" / 3 => port.number = value.number().unwrap_or(0),
        "protocol" / 4 => port.protocol = protocol(value),
    });
    port
}

/// Reads a pod's `status`.
pub(crate) fn status<'a>(value: Value<'_, 'a>) -> PodStatus<'a> {
    let mut status = PodStatus::default();
    let mut init = Vec::new();
    let mut phase = Text::default();
    let mut first_ip = Text::default();
    fields!(value {
        "phase" / 1 => phase = value.text(),
        "conditions" / 2 => value.items(&mut |value| status.conditions.push(condition(value))),
        "message" / 3 => status.message = value.text(),
        "reason" / 4 => status.reason = value.text(),
        "hostIP" / 5 => status.host_ip = value.text(),
        "podIP" / 6 => first_ip = value.text(),
        "containerStatuses" / 8 => value.items(&mut |value| status.containers.push(container_status(value, false))),
        "initContainerStatuses" / 10 => value.items(&mut |value| init.push(container_status(value, true))),
        "nominatedNodeName" / 11 => status.nominated_node = value.text(),
        "podIPs" / 12 => value.items(&mut |value| {
            fields!(value {
                "ip" / 1 => status.ips.push(value.text()),
            });
        }),
    });
    // The server stores any word as a phase.
    status.phase = (!phase.is_empty()).then(|| Phase::from_name(&phase).unwrap_or(Phase::Unknown));
    status.containers.append(&mut init);
    status.ips.retain(|ip| !ip.is_empty());
    if status.ips.is_empty() && !first_ip.is_empty() {
        status.ips.push(first_ip);
    }
    status
}

fn condition<'a>(value: Value<'_, 'a>) -> Condition<'a> {
    let mut condition = Condition::default();
    fields!(value {
        "type" / 1 => condition.name = value.text(),
        "status" / 2 => condition.status = match value.text().as_str() {
            "True" => Some(true),
            "False" => Some(false),
            _ => None,
        },
        "reason" / 5 => condition.reason = value.text(),
        "message" / 6 => condition.message = value.text(),
    });
    condition
}

fn container_status<'a>(value: Value<'_, 'a>, init: bool) -> ContainerStatus<'a> {
    let mut status = ContainerStatus {
        init,
        ..ContainerStatus::default()
    };
    fields!(value {
        "name" / 1 => status.name = value.text(),
        "state" / 2 => {
            let (state, reason, message) = container_state(value);
            status.state = state;
            status.reason = reason;
            status.message = message;
        },
        "lastState" / 3 => if let (ContainerState::Terminated(code), reason, _) = container_state(value) {
            status.last_exit = Some((code, reason));
        },
        "ready" / 4 => status.ready = value.flag() == Some(true),
        // The server does not check a status, and an odd count is no reason to lose the pod.
        "restartCount" / 5 => status.restarts = value.number::<i64>().unwrap_or(0).try_into().unwrap_or(0),
    });
    status
}

/// A state, its reason and its message.
fn container_state<'a>(value: Value<'_, 'a>) -> (ContainerState, Text<'a>, Text<'a>) {
    let mut running = false;
    let mut terminated = false;
    let mut code = None;
    let mut reason = Text::default();
    let mut message = Text::default();
    fields!(value {
        "waiting" / 1 => fields!(value {
            "reason" / 1 => reason = value.text(),
            "message" / 2 => message = value.text(),
        }),
        "running" / 2 => running = value.fields(&mut |_, _| {}),
        "terminated" / 3 => terminated = fields!(value {
            "exitCode" / 1 => code = value.number(),
            "reason" / 3 => reason = value.text(),
        }),
    });
    match (terminated, running) {
        (true, _) => (
            ContainerState::Terminated(code.unwrap_or(0)),
            reason,
            Text::default(),
        ),
        (false, true) => (ContainerState::Running, Text::default(), Text::default()),
        // Only this message names what is missing. Keeping the others would cost memory.
        (false, false) if reason == "CreateContainerConfigError" => {
            (ContainerState::Waiting, reason, message)
        }
        (false, false) => (ContainerState::Waiting, reason, Text::default()),
    }
}
