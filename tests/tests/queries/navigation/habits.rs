//! What a kubectl user types without thinking: names, selectors, sorting and output formats.

use headcount_tests::{
    ControlPlane, Daemon, Folder, Output, Process, corpus, eventually_eq, headcount,
    headcount_command, objects, tool,
};
use serde_json::{Value, json};

use super::each;

fn run(command: &str, source: &[&str]) -> Output {
    Output::of(headcount_command(&Vec::from_iter(command.split(' '))).args(source))
}

fn on_faults(command: &str) -> Output {
    run(command, &["-f", &corpus("faults.json")])
}

fn labelled(name: &str, team: &str) -> Value {
    let mut service = objects::service(name);
    service["metadata"]["labels"] = json!({"team": team});
    service
}

#[test]
fn a_cluster_files_and_a_daemon_take_the_same_names() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("habits");
    shop.create(&labelled("web", "front"));
    shop.create(&labelled("db", "back"));
    shop.create(&objects::deployment("web", 0));
    shop.run_pod(&objects::pod("db-0", "db"), true);
    shop.run_pod(&objects::pod("db-1", "db"), true);
    // It may read this namespace alone, and so none that is called `svc`.
    let rules = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["list", "watch"]}]);
    let kubeconfig = plane.kubeconfig_for(&shop.token(&rules));
    let cluster = ["--kubeconfig", &kubeconfig, "-n", shop.name()];
    run("wait svc/db --ready 2 --timeout 60s", &cluster).success();

    let kinds = "svc,po,deploy,endpointslices";
    let dump = plane.kubectl(&["get", kinds, "-n", shop.name(), "-o", "json"]);
    let folder = Folder::default();
    let dump = folder.write("dump.json", dump.success().stdout);
    let admin = plane.kubeconfig();
    let daemon = Daemon::start(&["--kubeconfig", &admin, "-n", shop.name(), "--watch-related"]);
    let url = daemon.url("");
    for source in [&cluster[..], &["-f", &dump], &["--daemon", &url]] {
        for (command, expected) in [
            ("svc web db -o name", "service/web\nservice/db\n"),
            (
                "service svc/db -o jsonpath={.backends[*].targetRef.name}",
                "db-0 db-1",
            ),
            ("services Service/db -o jsonpath={.ready}", "2"),
            (
                "po pod/db-1 db-0 --sort-by .name -o name",
                "pod/db-0\npod/db-1\n",
            ),
            ("pod po/db-0 -o jsonpath={.services[0].name}", "db"),
            ("services -l team=front -o name", "service/web\n"),
            ("services -l team!=front -o name", "service/db\n"),
            (
                "services --sort-by=.ready -o custom-columns=N:.name,R:ready --no-headers",
                "web   0\ndb    2\n",
            ),
            ("why svc/db -o jsonpath={.service.name}", "db"),
            (
                "why deployment.apps/web -o jsonpath={.path[*].kind}/{.findings[*].code}",
                "Deployment Service/scaled-to-zero",
            ),
            (
                "why pod/db-0 -o jsonpath={.path[*].name}/{.path[1].ready}",
                "db-0 db/2",
            ),
            (
                "why db service/web -o jsonpath={.checked}/{.findings[*].service}",
                "2/web",
            ),
            (
                "graph svc/db web -o name",
                "pod/db-0\npod/db-1\nservice/db\nservice/web\n",
            ),
        ] {
            assert_eq!(
                run(command, source).success().stdout,
                expected,
                "{command} {source:?}"
            );
        }
        let partly = run("svc nothing db -o json", source).failure(1, &["nothing"]);
        assert_eq!(each(&partly.json()["items"], "/name"), ["db"]);
        run("why deploy/wbe", source).failure(1, &["no Deployment", "/web"]);
        run("services -l a=b=c", source).failure(2, &["selector"]);
    }
}

#[test]
fn a_watch_follows_names_and_labels() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("relabel");
    shop.create(&labelled("a", "front"));
    shop.create(&labelled("b", "back"));
    let kubeconfig = plane.kubeconfig();
    let daemon = Daemon::start(&["--kubeconfig", &kubeconfig, "-n", shop.name()]);
    let watchers = [["--kubeconfig", &kubeconfig], ["--daemon", &daemon.url("")]].map(|source| {
        [&["-l", "team=front"][..], &["svc/b"]].map(|filter| {
            let mut command = headcount_command(&["svc", "-w", "-n", shop.name(), "--no-headers"]);
            command.args(["-o", "custom-columns=N:.name,R:.ready"]);
            Process::spawn(command.args(source).args(filter))
        })
    });
    let wait_for = |expected: [&str; 2]| {
        for (watcher, expected) in watchers.iter().flat_map(|pair| pair.iter().zip(expected)) {
            eventually_eq("the rows", expected.to_owned(), || {
                watcher.stdout().replace("   ", " ")
            });
        }
    };
    let relabel = |name, team| {
        shop.patch(
            "Service",
            name,
            &json!({"metadata": {"labels": {"team": team}}}),
        )
    };
    wait_for(["a 0\n", "b 0\n"]);
    relabel("b", "front");
    wait_for(["a 0\nb 0\n", "b 0\n"]);
    relabel("a", "back");
    wait_for(["a 0\nb 0\na 0 (removed)\n", "b 0\n"]);
    shop.delete("Service", "b");
    wait_for([
        "a 0\nb 0\na 0 (removed)\nb 0 (removed)\n",
        "b 0\nb 0 (removed)\n",
    ]);
}

#[test]
fn a_namespace_that_is_called_like_a_kind_goes_first() {
    let manifests = [("svc", "web"), ("shop", "web"), ("shop", "db")].map(|(namespace, name)| {
        let mut service = objects::service(name);
        service["metadata"]["namespace"] = json!(namespace);
        service.to_string()
    });
    let mut command = headcount_command(&["svc", "svc/web", "svc/db", "svc/shop/web"]);
    command.args(["-n", "shop", "-f", "-", "-o", "json"]);
    let answer = Output::with_input(&mut command, manifests.join("\n"))
        .success()
        .json();
    assert_eq!(
        each(&answer["items"], "/namespace"),
        ["svc", "shop", "shop"]
    );
}

#[test]
fn one_name_is_an_object_and_several_are_a_list() {
    let one = on_faults("service search -o json").json();
    assert_eq!(on_faults("svc search -o json").json(), one);
    assert_eq!(
        on_faults("service search dual -o json").json()["items"][0],
        one
    );
    let owners = on_faults("ip 10.244.0.6 fd00:244::5 -o json").json();
    assert_eq!(
        each(&owners["owners"], "/address"),
        ["10.244.0.6", "fd00:244::5"]
    );
    let alone = ["why search", "why checkout"].map(|it| on_faults(it).stdout);
    assert_eq!(on_faults("why search checkout").stdout, alone.join("\n"));
}

#[test]
fn why_of_a_pod_finds_the_service_that_nearly_selects_it() {
    let answer = on_faults("why po/checkout-0 -o json").success().json();
    assert_eq!(each(&answer["findings"], "/code"), ["selector-near-miss"]);
}

#[test]
fn why_of_a_node_or_a_zone_points_to_impact_unless_a_service_has_that_name() {
    for target in ["node/worker-1", "Node/a.example", "no/a", "zone/a"] {
        let advice = format!("headcount impact {target}");
        on_faults(&format!("why {target}")).failure(1, &["there is no Service", &advice]);
    }
    let mistyped = on_faults("why nod/a").failure(1, &["there is no Service"]);
    assert!(!mistyped.stderr.contains("impact"), "{mistyped:#?}");

    let service = "{apiVersion: v1, kind: Service, metadata: {name: a, namespace: node}}";
    let mut command = headcount_command(&["why", "node/a", "-f", "-"]);
    let found = Output::with_input(&mut command, service).success();
    assert!(found.stdout.starts_with("node/a "), "{found:#?}");
}

#[test]
fn templates_and_columns_give_what_kubectl_gives() {
    let mut service = objects::service("web");
    service["spec"]["selector"] = json!({"app.kubernetes.io/name": "web", "tier-1": "a"});
    service["spec"]["ports"] = json!([
        {"name": "http", "port": 80, "protocol": "TCP"},
        {"name": "dns", "port": 53, "protocol": "UDP"},
    ]);
    let folder = Folder::default();
    let file = folder.write("web.json", service.to_string());
    for template in [
        "{.metadata.name}: {.spec.ports[*].port}{.missing}",
        r#"{range .spec.ports[*]}{.name}{"\t"}{@.port}{'\n'}{end}{"}"}"#,
        r#"{.spec.ports[?(@.name=="dns")].port} {.spec.ports[?(@.port > 60)].name}"#,
        "{.spec.ports[?(@.protocol != 'TCP')].name} {.spec.ports[?(@.name)].port}",
        r"{.spec.selector.app\.kubernetes\.io/name} {.spec.selector.tier-1}",
        r"{.spec.selector['app\.kubernetes\.io/name']} {.spec.selector}",
        "{..port} {.spec.ports[-1:].port} {.spec.ports[].name} {.spec.ports.*.name}",
        "{ $.spec.ports[0]['name','port'] } {.spec.ports[1,0].port}",
    ] {
        let format = format!("jsonpath={template}");
        let mut kubectl = tool("kubectl");
        kubectl.args(["label", "--local", "a=b", "-f", &file, "-o", &format]);
        assert_eq!(
            headcount(&["svc", "web", "-f", &file, "-o", &format])
                .success()
                .stdout,
            Output::of(&mut kubectl).success().stdout,
            "{template}"
        );
    }
    let columns = "custom-columns=NAME:metadata.name,PORTS:{.ports[0,1].port},X:.missing";
    assert_eq!(
        headcount(&["svc", "-f", &file, "-o", columns]).stdout,
        "NAME   PORTS   X\nweb    80,53   <none>\n"
    );
}

#[test]
fn a_namespace_that_is_called_like_a_kind_goes_before_the_flag() {
    let folder = Folder::default();
    for namespace in ["jobs", "pod", "deploy"] {
        let mut service = objects::service("db");
        service["metadata"]["namespace"] = json!(namespace);
        let file = folder.write("service.json", service.to_string());
        let command = format!("why {namespace}/db -n shop -o jsonpath={{.service.namespace}}");
        assert_eq!(run(&command, &["-f", &file]).success().stdout, namespace);
    }
}

#[test]
fn numbers_in_names_sort_as_numbers() {
    let command = "pods -l app=big --sort-by .metadata.name -o jsonpath={.items[8:12].name}";
    assert_eq!(on_faults(command).stdout, "big-8 big-9 big-10 big-11");
}

#[test]
fn a_bad_path_is_refused_with_the_reason() {
    let deep = format!(
        "svc -o jsonpath={{.a[?{}@.b{}]}}",
        "(".repeat(9000),
        ")".repeat(9000)
    );
    for (command, reason) in [
        ("svc -o jsonpath={.items", "not closed"),
        ("svc -o jsonpath={.items[x]}", "not a path"),
        ("svc -o jsonpath={end}", "no {range}"),
        ("svc -o jsonpath=.items", "braces"),
        ("svc -o custom-columns=NAME", "TITLE:PATH"),
        ("svc -o go-template=x", "jsonpath="),
        ("svc --sort-by .redy", ".ready"),
        (&deep, "not a path"),
    ] {
        on_faults(command).failure(2, &[reason]);
    }
}
