//! What those who route by Consul get: health, weights and names, beside strangers and in
//! Enterprise's namespaces.

use headcount_core::publish::Outcome::{Conflict, Unchanged, Written};
use headcount_registry::Options;
use headcount_tests::{
    ConsulAgent, ControlPlane, Daemon, Output, eventually_eq, headcount_command,
};
use serde_json::{Value, json};

use super::adapter::{Adapter, options, put};
use super::consul::{AGENT, Consul};
use super::server::{Handler, Request, Server};
use super::{Stage, items, text};

fn address(port: u16) -> String {
    format!("consul://127.0.0.1:{port}")
}

/// The weight of each healthy instance.
fn weights(agent: &ConsulAgent, name: &str) -> Vec<u64> {
    let healthy = agent.get(&format!("health/service/{name}?passing"));
    items(&healthy)
        .map(|instance| instance["Service"]["Weights"]["Passing"].as_u64().unwrap())
        .collect()
}

#[test]
fn consul_weighs_an_instance_by_the_count_and_fails_it_at_zero() {
    let stage = Stage::<Consul>::new();
    stage.expose("web", 1);
    let _daemon = stage.run_unaware();
    for (ready, expected) in [(3, vec![3]), (0, vec![]), (2, vec![2])] {
        stage.shop.set_backends("web", ready);
        stage.wait_for("web", ready);
        assert_eq!(
            weights(&AGENT, &format!("web-{}", stage.shop.name())),
            expected
        );
    }
}

#[test]
fn consul_instances_without_weights_or_checks_are_mended_in_place() {
    let agent = ConsulAgent::start(json!({}));
    let node = "headcount-prod-eu";
    let services = [("none", 0), ("one", 1), ("some", 3), ("many", 70_000)];
    for (name, count) in services {
        let service = json!({
            "ID": format!("shop.{name}.970cde8619"), "Service": format!("{name}-shop"), "Tags": ["headcount", node],
            "Meta": {"owner": "prod-eu", "count": count.to_string()}, "Address": "203.0.113.7", "Port": 80,
        });
        agent.put(
            "catalog/register",
            &json!({"Node": node, "Address": "127.0.0.1", "Service": service}),
        );
    }
    let births = || {
        services.map(|(name, _)| {
            agent.get(&format!("catalog/service/{name}-shop"))[0]["CreateIndex"].take()
        })
    };
    let all_weights = || services.map(|(name, _)| weights(&agent, &format!("{name}-shop")));
    let before = births();
    let writes = services.map(|(name, count)| put(name, count, 1));
    let mut adapter = Adapter::open(&address(agent.port), &options());
    assert_eq!(
        adapter.write(&writes),
        [Written, Unchanged, Written, Written]
    );
    assert_eq!(all_weights(), [vec![], vec![1], vec![3], vec![65_535]]);
    assert_eq!(births(), before);

    for (name, status) in [("none", "passing"), ("some", "critical")] {
        let id = format!("shop.{name}.970cde8619");
        let check = json!({"CheckID": id, "ServiceID": id, "Name": "edited", "Status": status});
        agent.put(
            "catalog/register",
            &json!({"Node": node, "SkipNodeUpdate": true, "Check": check}),
        );
    }
    for expected in [
        [Written, Unchanged, Written, Unchanged],
        [const { Unchanged }; 4],
    ] {
        adapter.read().unwrap();
        assert_eq!(adapter.write(&writes), expected);
    }
    assert_eq!(all_weights(), [vec![], vec![1], vec![3], vec![65_535]]);
}

#[test]
fn consul_keeps_a_name_that_is_too_long_for_dns_current_and_reports_it() {
    let stage = Stage::<Consul>::new();
    let fitting = "a".repeat(62 - stage.shop.name().len());
    let long = format!("{fitting}b");
    stage.expose(&fitting, 1);
    stage.expose(&long, 1);
    let daemon = stage.run_unaware();
    daemon.wait_for_log(&[&long, "DNS cannot serve"]);
    stage.shop.set_backends(&long, 2);
    stage.wait_for(&long, 2);
    assert_eq!(daemon.log().matches("DNS cannot serve").count(), 1);
}

/// Applies the filter on the list of services that Consul has from 1.14 on, and counts the
/// questions about one.
struct Filtering {
    port: u16,
    heeds_filter: bool,
    questions: usize,
}

impl Handler for Filtering {
    fn answer(&mut self, request: &Request) -> (u16, Value) {
        self.questions += usize::from(request.url.path().starts_with("/v1/health/service/"));
        let (status, mut body) = request.forward(self.port);
        if self.heeds_filter && !request.query("filter").is_empty() {
            // The list of one service's instances takes the same expressions in every version.
            body.as_object_mut().unwrap().retain(|name, _| {
                let mut url = request.url.clone();
                url.set_path(&format!("/v1/catalog/service/{name}"));
                let (status, instances) = Request {
                    url,
                    ..request.clone()
                }
                .forward(self.port);
                assert_eq!(status, 200, "{instances}");
                instances != json!([])
            });
        }
        (status, body)
    }
}

#[test]
fn consul_reports_a_stranger_who_joins_our_service_and_keeps_ours_current() {
    for (heeds_filter, node) in [
        (false, "elsewhere"),
        (true, "elsewhere"),
        (true, "headcount-prod-eu"),
    ] {
        let agent = ConsulAgent::start(json!({}));
        let front = Server::start(Filtering {
            port: agent.port,
            heeds_filter,
            questions: 0,
        });
        let mut adapter = Adapter::open(&address(front.port), &options());
        adapter.write(&[put("cart", 1, 1), put("web", 1, 1)]);
        let stranger = json!({"ID": "theirs", "Service": "WEB-shop"});
        agent.put(
            "catalog/register",
            &json!({"Node": node, "Address": "192.0.2.1", "SkipNodeUpdate": true, "Service": stranger}),
        );
        adapter.read().unwrap();
        assert_eq!(front.state().questions, if heeds_filter { 1 } else { 2 });
        let writes = [put("cart", 1, 1), put("web", 5, 1)];
        let outcomes = adapter.write(&writes);
        assert!(
            matches!(&outcomes[..], [Unchanged, Conflict(why)] if why.contains(node)),
            "{outcomes:?}"
        );
        assert!(weights(&agent, "web-shop").contains(&5));

        agent.put(
            "catalog/deregister",
            &json!({"Node": node, "ServiceID": "theirs"}),
        );
        adapter.read().unwrap();
        assert_eq!(adapter.write(&writes), [Unchanged, Unchanged]);
    }
}

#[test]
fn consul_without_filters_is_searched_for_strangers_in_turns() {
    let agent = ConsulAgent::start(json!({}));
    let front = Server::start(Filtering {
        port: agent.port,
        heeds_filter: false,
        questions: 0,
    });
    let mut adapter = Adapter::open(&address(front.port), &options());
    let writes: Vec<_> = (100..250)
        .map(|number| put(&format!("s{number}"), 1, 1))
        .collect();
    adapter.write(&writes);
    agent.put(
        "catalog/register",
        &json!({"Node": "x", "Address": "192.0.2.1", "Service": {"Service": "s249-shop"}}),
    );
    adapter.read().unwrap();
    assert_eq!(front.state().questions, 100);
    for _ in 0..2 {
        adapter.read().unwrap();
        assert!(matches!(adapter.write(&writes).last(), Some(Conflict(_))));
    }
}

#[test]
fn consul_instances_move_to_the_node_of_the_owner_who_takes_them_over() {
    // The first comes before ours in the order that settles a tie, and the last has our node's
    // name.
    for former in ["a", "z", "prod.eu"] {
        let agent = ConsulAgent::start(json!({}));
        let writes = [put("cart", 0, 0), put("web", 70, 70)];
        Adapter::open(
            &address(agent.port),
            &Options {
                owner: former.into(),
                ..options()
            },
        )
        .write(&writes);
        let mut adapter = Adapter::open(
            &address(agent.port),
            &Options {
                adopt_owner: Some(former.into()),
                ..options()
            },
        );
        assert_eq!(adapter.write(&writes), [Written, Written]);
        assert_eq!(adapter.read().unwrap(), ["shop/cart=0", "shop/web=70"]);
        assert_eq!(adapter.write(&writes), [Unchanged, Unchanged]);
        assert_eq!(weights(&agent, "web-shop"), [70; 70]);
        let nodes: Vec<_> = items(&agent.get("catalog/nodes"))
            .map(|node| text(&node["Node"]))
            .collect();
        assert_eq!(nodes, ["agent", "headcount-prod-eu"]);
    }
}

/// Stands in for Consul Enterprise. It refuses whatever is not meant for the namespace `team` in
/// the partition `eu`.
struct Enterprise;

impl Handler for Enterprise {
    fn answer(&mut self, request: &Request) -> (u16, Value) {
        let mut request = request.clone();
        let mut is_placed = request.query("ns") == "team" && request.query("partition") == "eu";
        request.url.set_query(None);
        let mut objects = Vec::new();
        match &mut request.body {
            Value::Array(steps) => {
                for (kind, step) in steps
                    .iter_mut()
                    .flat_map(|step| step.as_object_mut().unwrap())
                {
                    objects.push(step[kind].as_object_mut().unwrap());
                }
            }
            Value::Object(node) => objects.push(node),
            _ => {}
        }
        for object in objects {
            is_placed &= object.remove("Namespace") == Some("team".into());
            is_placed &= object.remove("Partition") == Some("eu".into());
        }
        if is_placed {
            request.forward(AGENT.port)
        } else {
            (403, "not in this namespace".into())
        }
    }
}

#[test]
fn consul_is_used_in_the_namespace_and_partition_of_its_usual_variables() {
    let stage = Stage::<Consul>::new();
    let enterprise = Server::start(Enterprise);
    let command = |port, arguments: &[&str]| {
        let mut command = headcount_command(arguments);
        command.args([
            "--registry",
            &address(port),
            "--owner",
            stage.shop.name(),
            "-n",
            stage.shop.name(),
        ]);
        command.env("KUBECONFIG", ControlPlane::shared().kubeconfig());
        command
            .env("CONSUL_NAMESPACE", "team")
            .env("CONSUL_PARTITION", "eu");
        command
    };
    Output::of(&mut command(AGENT.port, &["purge", "--yes"]))
        .failure(3, &["CONSUL_NAMESPACE", "Enterprise"]);
    stage.expose("web", 0);
    let daemon = Daemon::spawn(&mut command(enterprise.port, &["run"]));
    stage.wait_for("web", 0);
    stage.shop.set_backends("web", 2);
    eventually_eq("the weight", [2], || {
        weights(&AGENT, &format!("web-{}", stage.shop.name()))
    });
    drop(daemon);
    Output::of(&mut command(enterprise.port, &["purge", "--yes"])).success();
    assert_eq!(stage.listing("web"), None);
    let node = AGENT.get(&format!("catalog/node/headcount-{}", stage.shop.name()));
    assert!(
        !node.is_null(),
        "the node may have instances in other namespaces"
    );
}
