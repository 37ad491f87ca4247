//! Cloud Map as moto emulates it, behind a front that adds what moto leaves out: pages, throttling,
//! rights, operations that take time, instances that are registered anew, and the refusal to delete
//! a service with instances.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use headcount_tests::{Namespace, Process, Proxy, Reply, free_port, http, tool};
use serde_json::{Value, json};

use super::server::{Handler, Request, Server};
use super::{Listing, Subject, Traffic, items, text};

/// moto keeps regions apart, so each test has one of its own.
const REGIONS: &str = "us-east-1 us-east-2 us-west-1 us-west-2 eu-west-1 eu-west-2 eu-west-3 eu-central-1 eu-north-1 \
    ap-south-1 ap-northeast-1 ap-northeast-2 ap-southeast-1 ap-southeast-2 ca-central-1 sa-east-1 \
    ap-northeast-3 eu-south-1 af-south-1 ap-east-1";
const PAGE: usize = 2;

static MOTO: LazyLock<(u16, Process)> = LazyLock::new(|| {
    let port = free_port();
    let mut process =
        Process::spawn(tool("moto_server").args(["-H", "127.0.0.1", "-p", &port.to_string()]));
    // The first call loads the service, which takes longer than a daemon would wait.
    process.wait_until(|| try_call(port, "us-east-1", "ListNamespaces", &json!({})).is_ok());
    (port, process)
});

pub fn try_call(port: u16, region: &str, operation: &str, body: &Value) -> reqwest::Result<Reply> {
    let scope =
        format!("AWS4-HMAC-SHA256 Credential=test/20260101/{region}/servicediscovery/aws4_request");
    let request = http()
        .post(format!("http://127.0.0.1:{port}/"))
        .header("authorization", scope);
    let request = request.header(
        "x-amz-target",
        format!("Route53AutoNaming_v20170314.{operation}"),
    );
    Reply::to(
        request
            .header("content-type", "application/x-amz-json-1.1")
            .body(body.to_string()),
    )
}

fn call(region: &str, operation: &str, body: &Value) -> Value {
    serde_json::from_str(
        &try_call(MOTO.0, region, operation, body)
            .unwrap()
            .success()
            .body,
    )
    .unwrap_or_default()
}

pub struct CloudMap {
    region: &'static str,
    front: Server<Front>,
}

#[derive(Default)]
struct Front {
    region: &'static str,
    traffic: Traffic,
    throttle_next: usize,
    /// The IDs of the resources about which every request is denied.
    hidden: Vec<String>,
    /// Operations that have been reported as pending once.
    polled: BTreeSet<String>,
    /// Operations that have begun and have not been reported as done.
    pending: BTreeSet<String>,
}

impl Handler for Front {
    fn answer(&mut self, request: &Request) -> (u16, Value) {
        let operation = request.header("x-amz-target").rsplit('.').next().unwrap();
        let refuse = |code| {
            (
                400,
                json!({"__type": code, "message": "refused by the test's front"}),
            )
        };
        if self.throttle_next > 0 {
            self.throttle_next -= 1;
            return refuse("ThrottlingException");
        }
        let subjects = ["Id", "ServiceId", "ResourceARN"].map(|field| text(&request.body[field]));
        if self
            .hidden
            .iter()
            .any(|id| subjects.iter().any(|subject| subject.ends_with(id)))
        {
            return refuse("AccessDeniedException");
        }
        self.traffic.writes +=
            usize::from(!(operation.starts_with("List") || operation.starts_with("Get")));
        let id = &request.body["Id"];
        let operation_id = text(&request.body["OperationId"]);
        match operation {
            "GetOperation" if self.polled.insert(operation_id.clone()) => {
                return (200, json!({"Operation": {"Status": "PENDING"}}));
            }
            "GetOperation" => drop(self.pending.remove(&operation_id)),
            "RegisterInstance" => {
                let old = json!({"ServiceId": request.body["ServiceId"], "InstanceId": request.body["InstanceId"]});
                try_call(MOTO.0, self.region, "DeregisterInstance", &old).unwrap();
            }
            "DeleteService"
                if call(self.region, "ListInstances", &json!({"ServiceId": id}))["Instances"]
                    != json!([]) =>
            {
                return refuse("ResourceInUse");
            }
            "ListNamespaces" | "ListServices" if request.body["NextToken"].is_null() => {
                self.traffic.reads += usize::from(operation == "ListNamespaces");
                return (200, json!({"NextToken": "0"}));
            }
            _ => {}
        }
        let (status, mut body) = request.forward(MOTO.0);
        if let Some(id) = body["OperationId"].as_str() {
            self.pending.insert(id.to_owned());
        }
        if let "ListNamespaces" | "ListServices" = operation {
            let field = &operation["List".len()..];
            let start = text(&request.body["NextToken"]).parse().unwrap();
            let page: Vec<_> = items(&body[field]).skip(start).take(PAGE).collect();
            body = json!({field: page, "NextToken": (page.len() == PAGE).then(|| (start + PAGE).to_string())});
        }
        (status, body)
    }
}

impl CloudMap {
    pub fn throttle_next(&self, requests: usize) {
        self.front.state().throttle_next = requests;
    }

    /// Denies every request about a service, or without a name about its namespace.
    pub fn hide(&self, shop: &Namespace, name: Option<&str>) {
        let id = name.map_or_else(
            || text(&self.namespace_id(shop).unwrap()),
            |name| self.birth(shop, name),
        );
        self.front.state().hidden.push(id);
    }

    /// Whether the daemon has seen the end of every operation that it began.
    pub fn is_settled(&self) -> bool {
        self.front.state().pending.is_empty()
    }

    fn namespace_id(&self, shop: &Namespace) -> Option<Value> {
        let all = call(self.region, "ListNamespaces", &json!({}));
        items(&all["Namespaces"])
            .find(|namespace| namespace["Name"] == shop.name())
            .map(|found| found["Id"].clone())
    }

    fn service(&self, shop: &Namespace, name: &str) -> Option<Value> {
        let namespace = self.namespace_id(shop)?;
        let all = call(self.region, "ListServices", &json!({}));
        let named = items(&all["Services"]).filter(|service| service["Name"] == name);
        let mut named = named
            .map(|service| self.ask("GetService", &json!({"Id": service["Id"]}))["Service"].take());
        named.find(|service| service["NamespaceId"] == namespace)
    }

    /// The daemon may delete what is being asked about, so an error is an answer too.
    fn ask(&self, operation: &str, body: &Value) -> Value {
        try_call(MOTO.0, self.region, operation, body)
            .unwrap()
            .json()
    }
}

impl Subject for CloudMap {
    fn start() -> Self {
        static USED: AtomicUsize = AtomicUsize::new(0);
        let region = REGIONS
            .split(' ')
            .nth(USED.fetch_add(1, Ordering::Relaxed))
            .expect("an unused region");
        LazyLock::force(&MOTO);
        Self {
            region,
            front: Server::start(Front {
                region,
                ..Front::default()
            }),
        }
    }

    fn port(&self) -> u16 {
        self.front.port
    }

    fn connect(&self, command: &mut Command, proxy: &Proxy) {
        command.args(["--registry", &format!("cloudmap://{}", self.region)]);
        command.env(
            "AWS_ENDPOINT_URL",
            format!("http://127.0.0.1:{}", proxy.port()),
        );
        command
            .env("AWS_ACCESS_KEY_ID", "test")
            .env("AWS_SECRET_ACCESS_KEY", "test");
    }

    fn listing(&self, shop: &Namespace, name: &str) -> Option<Listing> {
        let service = self.service(shop, name)?;
        let tags = self.ask(
            "ListTagsForResource",
            &json!({"ResourceARN": service["Arn"]}),
        );
        let tags = items(&tags["Tags"])
            .map(|tag| (text(&tag["Key"]), tag["Value"].clone()))
            .collect();
        let instances = self.ask("ListInstances", &json!({"ServiceId": service["Id"]}));
        let endpoints = items(&instances["Instances"]).map(|instance| {
            let [v4, v6, port] = ["IPV4", "IPV6", "PORT"]
                .map(|k| text(&instance["Attributes"][format!("AWS_INSTANCE_{k}")]));
            format!("{}:{port}", if v6.contains(':') { v6 } else { v4 })
        });
        Some(Listing::new(&Value::Object(tags), endpoints))
    }

    fn birth(&self, shop: &Namespace, name: &str) -> String {
        text(&self.service(shop, name).unwrap()["Id"])
    }

    fn plant(&self, shop: &Namespace, name: &str, owner: &str) {
        if self.namespace_id(shop).is_none() {
            call(
                self.region,
                "CreateHttpNamespace",
                &json!({"Name": shop.name()}),
            );
        }
        let tags = json!([{"Key": "owner", "Value": owner}, {"Key": "count", "Value": "7"}]);
        call(
            self.region,
            "CreateService",
            &json!({"Name": name, "NamespaceId": self.namespace_id(shop), "Tags": tags}),
        );
    }

    fn tamper(&self, shop: &Namespace, name: &str) {
        let tags = json!([{"Key": "count", "Value": "99"}, {"Key": "extra", "Value": "x"}]);
        call(
            self.region,
            "TagResource",
            &json!({"ResourceARN": self.service(shop, name).unwrap()["Arn"], "Tags": tags}),
        );
    }

    fn erase(&self, shop: &Namespace, name: &str) {
        let service = self.service(shop, name).unwrap();
        call(self.region, "DeleteService", &json!({"Id": service["Id"]}));
        // moto would go on showing its tags.
        self.ask(
            "UntagResource",
            &json!({"ResourceARN": service["Arn"], "TagKeys": ["owner"]}),
        );
    }

    fn is_empty(&self, shop: &Namespace) -> bool {
        self.namespace_id(shop).is_none()
            && call(self.region, "ListServices", &json!({}))["Services"] == json!([])
    }

    fn traffic(&self) -> Traffic {
        self.front.state().traffic
    }
}
