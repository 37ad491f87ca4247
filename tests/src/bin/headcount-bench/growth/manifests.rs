//! Manifests that are large in one way each, in YAML's flow style.

use headcount_tests::Folder;

use super::joined;

fn object(api_version: &str, kind: &str, metadata: &str, spec: &str) -> String {
    format!(
        "---\n{{apiVersion: {api_version}, kind: {kind},\n metadata: {{{metadata}}}, spec: {{{spec}}}}}\n"
    )
}

fn service(name: &str, selector: &str, ports: &str) -> String {
    let metadata = format!("name: {name}, labels: {{app: {name}}}");
    let spec = format!("selector: {{{selector}}}, ports: [{ports}]");
    object("v1", "Service", &metadata, &spec)
}

fn deployment(name: &str, replicas: usize, labels: &str, ports: &str) -> String {
    let spec = format!(
        "replicas: {replicas}, selector: {{matchLabels: {{{labels}}}}}, template: {{\
         metadata: {{labels: {{{labels}}}}}, spec: {{containers: [{{name: a, image: a, ports: [{ports}]}}]}}}}"
    );
    object("apps/v1", "Deployment", &format!("name: {name}"), &spec)
}

const GATEWAY_API: &str = "gateway.networking.k8s.io/v1";
const PORT: &str = "{name: http, port: 80}";

/// A Service and its Deployment.
fn application(n: usize) -> String {
    let name = format!("a{n}");
    let labels = format!("app: {name}");
    service(&name, &labels, PORT) + &deployment(&name, 1, &labels, "")
}

/// A Service with so many ports, each with this after its number, and replicas that declare as many
/// from `first` on.
fn with_ports(count: usize, more: fn(usize) -> String, replicas: usize, first: usize) -> String {
    let wanted = joined(count, ",", |n| {
        format!("{{name: p{n}, port: {}{}}}", 1 + n, more(n))
    });
    let declared = joined(count, ",", |n| {
        format!("{{name: c{n}, containerPort: {}}}", first + n)
    });
    service("a", "app: a", &wanted) + &deployment("a", replicas, "app: a", &declared)
}

pub fn ports(folder: &Folder, count: usize) -> String {
    folder.write("a.yaml", with_ports(count, |_| String::new(), 1_000, 1))
}

pub fn named_ports(folder: &Folder, count: usize) -> String {
    let target = |n| format!(", targetPort: c{n}");
    folder.write("a.yaml", with_ports(count, target, 1_000, 1))
}

pub fn undeclared_ports(folder: &Folder, count: usize) -> String {
    folder.write("a.yaml", with_ports(count, |_| String::new(), 10, 30_000))
}

pub fn labels(folder: &Folder, count: usize) -> String {
    let labels = |count| joined(count, ",", |n| format!("k{n}: v{n}"));
    let text = service("a", &labels(count), PORT) + &deployment("b", 3, &labels(count - 1), "");
    folder.write("a.yaml", text)
}

pub fn files(folder: &Folder, count: usize) -> String {
    for n in 0..count {
        folder.write(&format!("all/{n}.yaml"), application(n));
    }
    folder.path("all")
}

pub fn workloads(folder: &Folder, count: usize) -> String {
    let each = |n| deployment(&format!("a{n}"), 1, &format!("app: a, part: p{n}"), "");
    folder.write(
        "a.yaml",
        service("a", "app: a", PORT) + &joined(count, "", each),
    )
}

fn on_one_workload(folder: &Folder, services: usize, replicas: usize) -> String {
    let services = joined(services, "", |n| service(&format!("a{n}"), "app: a", PORT));
    folder.write(
        "a.yaml",
        services + &deployment("a", replicas, "app: a", ""),
    )
}

pub fn replicas(folder: &Folder, count: usize) -> String {
    on_one_workload(folder, 100, count)
}

pub fn services_alike(folder: &Folder, count: usize) -> String {
    on_one_workload(folder, count, 10_000)
}

/// An Ingress with a path to each of so many applications.
fn with_paths(count: usize) -> String {
    let paths = joined(count, ",", |n| {
        format!("{{path: /{n}, backend: {{service: {{name: a{n}, port: {{number: 80}}}}}}}}")
    });
    let spec = format!("rules: [{{http: {{paths: [{paths}]}}}}]");
    object("networking.k8s.io/v1", "Ingress", "name: a", &spec)
}

pub fn ingress(folder: &Folder, count: usize) -> String {
    folder.write(
        "a.yaml",
        with_paths(count) + &joined(count, "", application),
    )
}

pub fn missing_services(folder: &Folder, count: usize) -> String {
    folder.write("a.yaml", with_paths(count))
}

/// A ServiceMonitor for the application of this name.
fn monitor(name: &str) -> String {
    let spec = format!("selector: {{matchLabels: {{app: {name}}}}}, endpoints: [{{port: http}}]");
    object(
        "monitoring.coreos.com/v1",
        "ServiceMonitor",
        &format!("name: {name}"),
        &spec,
    )
}

pub fn monitors(folder: &Folder, count: usize) -> String {
    let each = |n| application(n) + &monitor(&format!("a{n}"));
    folder.write("a.yaml", joined(count, "", each))
}

pub fn idle_monitors(folder: &Folder, count: usize) -> String {
    let each = |n| application(n) + &monitor(&format!("b{n}"));
    folder.write("a.yaml", joined(count, "", each))
}

pub fn missed_gateways(folder: &Folder, count: usize) -> String {
    let each = |n| {
        let parents = format!("parentRefs: [{{name: pubilc-{n}}}]");
        object(GATEWAY_API, "Gateway", &format!("name: public-{n}"), "")
            + &object(GATEWAY_API, "HTTPRoute", &format!("name: a{n}"), &parents)
    };
    folder.write("a.yaml", joined(count, "", each))
}

pub fn blocked_ports(folder: &Folder, count: usize) -> String {
    let target = |n| format!(", targetPort: {}", 30_000 + n);
    let rules = joined(count, ",", |n| format!("{{port: {}}}", 1 + n));
    let spec = format!("podSelector: {{}}, ingress: [{{ports: [{rules}]}}]");
    let policy = object("networking.k8s.io/v1", "NetworkPolicy", "name: a", &spec);
    folder.write("a.yaml", with_ports(count, target, 1, 30_000) + &policy)
}

pub fn grants(folder: &Folder, count: usize) -> String {
    let each = |n| {
        let rules =
            format!("rules: [{{backendRefs: [{{name: a{n}, namespace: default, port: 80}}]}}]");
        let route = object(
            GATEWAY_API,
            "HTTPRoute",
            &format!("name: a, namespace: n{n}"),
            &rules,
        );
        let grant = format!(
            "from: [{{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: n{n}}}], \
             to: [{{group: '', kind: Service, name: a{n}}}]"
        );
        application(n)
            + &route
            + &object(
                GATEWAY_API,
                "ReferenceGrant",
                &format!("name: a{n}"),
                &grant,
            )
    };
    folder.write("a.yaml", joined(count, "", each))
}

pub fn slips(folder: &Folder, count: usize) -> String {
    let each = |n| {
        let name = format!("a{n}");
        service(&name, &format!("app: paymnets-{n}"), PORT)
            + &deployment(&name, 1, &format!("app: payments-{n}"), "")
    };
    folder.write("a.yaml", joined(count, "", each))
}
