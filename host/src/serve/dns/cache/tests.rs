use headcount_api::Session;
use headcount_api::ops::{Poll, Resolve, Touched};
use headcount_core::Time;
use headcount_core::discovery::RecordType;
use hickory_proto::op::ResponseCode;
use serde_json::{Value, json};

use super::*;

fn question(name: &str, kind: RecordType) -> Question {
    Question {
        name: name.replace('@', "headcount.internal"),
        kind,
    }
}

/// A session that publishes, and the cache before it.
#[derive(Default)]
struct Server {
    session: Session,
    cache: Cache,
    now: u64,
}

impl Server {
    fn start() -> Self {
        let mut server = Server::default();
        server
            .call(json!({"op": "configure", "debounce": {"windowMs": 3_000, "minIntervalMs": 0}}));
        server
    }

    fn call(&mut self, request: Value) {
        let reply = self.session.call_json(request.to_string().as_bytes());
        let reply = String::from_utf8(reply).unwrap();
        assert!(reply.starts_with(r#"{"ok""#), "{reply}");
    }

    /// Applies an event, and lets a second pass.
    fn apply(&mut self, event: &str, object: Value) {
        self.call(json!({"op": "apply", "at": self.now + 1, "type": event, "object": object}));
        self.now += 1_000;
        let now = Time(self.now);
        let pulse = self.session.call(Poll { now }).unwrap().pulse;
        let mut touched = Touched::default();
        touched.since = self.cache.generation();
        let services = self.session.call(touched.clone()).unwrap();
        self.cache.advance(touched.since, pulse, services);
    }

    /// Whether the cache had the answer, which must then equal a fresh one.
    fn hits(&mut self, question: &Question) -> bool {
        let resolve = Resolve {
            name: question.name.clone(),
            kind: question.kind,
            zone: Zone::default(),
        };
        let resolution = self.session.call(resolve).unwrap();
        let fresh = Arc::new(Answer::encode(&question.name, &resolution, &[], 5).unwrap());
        let generation = self.cache.generation();
        if let Some(kept) = self.cache.get(generation, question) {
            assert_eq!(kept, fresh, "{:?} {}", question.kind, question.name);
            return true;
        }
        if let Some(bases) = bases(&Zone::default(), question, &resolution) {
            self.cache.put(generation, question, bases, &fresh);
        }
        false
    }
}

fn service(namespace: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"namespace": namespace, "name": name});
    json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})
}

fn plain() -> Value {
    json!({"ports": [{"name": "http", "port": 80}]})
}

fn slice(namespace: &str, name: &str, service: &str, hosts: &[u8]) -> Value {
    let labels = json!({"kubernetes.io/service-name": service});
    let endpoint = |host| json!({"addresses": [format!("10.0.0.{host}")]});
    json!({
        "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4",
        "metadata": {"namespace": namespace, "name": name, "labels": labels},
        "ports": [{"name": "http", "port": 8080}],
        "endpoints": Vec::from_iter(hosts.iter().map(endpoint)),
    })
}

fn pod(version: usize) -> Value {
    let metadata = json!({"namespace": "x", "name": "a", "labels": {"v": version.to_string()}});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata})
}

#[test]
fn a_change_drops_only_the_answers_that_rest_on_it() {
    let questions = [
        question("a.x.svc.@", RecordType::A),
        question("a.x.svc.@", RecordType::Aaaa),
        question("_http._tcp.x.svc.@", RecordType::Ptr),
        question("1.0.0.10.in-addr.arpa", RecordType::Ptr),
    ];
    let mut server = Server::start();
    server.apply("ADDED", slice("x", "a", "a", &[1]));
    server.apply("ADDED", service("x", "a", plain()));
    for (object, kept) in [
        (pod(0), [false; 4]),
        (pod(1), [true; 4]),
        (service("y", "a", plain()), [true, true, true, false]),
        (service("x", "b", plain()), [true, true, false, false]),
        (slice("x", "a", "a", &[2]), [false; 4]),
    ] {
        server.apply("MODIFIED", object);
        assert_eq!(questions.each_ref().map(|it| server.hits(it)), kept);
    }
}

#[test]
fn whatever_changes_a_kept_answer_equals_a_fresh_one() {
    use RecordType::{A, Any, Ptr, Soa, Srv, Txt};
    let names = "@ svc.@ x.svc.@ a.x.svc.@ b.x.svc.@ a.y.svc.@ _http._tcp.a.x.svc.@ 10-0-0-1.b.x.svc.@ \
        _http._tcp.x.svc.@ a._http._tcp.x.svc.@ _services._dns-sd._udp.y.svc.@ b._dns-sd._udp.@ \
        1.0.0.10.in-addr.arpa example.com";
    let mut random = fastrand::Rng::with_seed(1);
    let mut server = Server::start();
    let mut hits = 0;
    for step in 0..400 {
        let [namespace, other] = [(); 2].map(|()| ["x", "y"][random.usize(..2)]);
        let [name, target] = [(); 2].map(|()| ["a", "b"][random.usize(..2)]);
        let alias = format!("{target}.{other}.svc.headcount.internal");
        let hosts = Vec::from_iter((1..4).filter(|_| random.bool()));
        let object = match random.u8(..7) {
            0 => pod(step),
            1 => service(
                namespace,
                name,
                json!({"type": "ExternalName", "externalName": alias}),
            ),
            2 | 3 => service(namespace, name, plain()),
            _ => slice(namespace, name, target, &hosts),
        };
        server.apply(
            if random.u8(..6) == 0 {
                "DELETED"
            } else {
                "MODIFIED"
            },
            object,
        );
        for name in names.split(' ').filter(|_| random.bool()) {
            for kind in [A, Any, Ptr, Soa, Srv, Txt] {
                hits += usize::from(server.hits(&question(name, kind)));
            }
        }
    }
    assert!(hits > 4_000, "{hits}");
}

#[test]
fn an_answer_that_a_change_has_overtaken_is_not_kept() {
    let cache = Cache::default();
    let question = question("a.x.svc.@", RecordType::A);
    let answer = Arc::new(Answer::failure(ResponseCode::NXDomain));
    cache.put(0, &question, Vec::new(), &answer);
    assert!(cache.get(0, &question).is_some() && cache.get(2, &question).is_none());
    cache.advance(0, 4, None);
    cache.advance(0, 2, Some(Vec::new()));
    cache.put(2, &question, Vec::new(), &answer);
    assert!(cache.generation() == 4 && cache.get(4, &question).is_none());
}

#[test]
fn made_up_names_take_bounded_room() {
    let cache = Cache::default();
    let answer = Arc::new(Answer::failure(ResponseCode::NXDomain));
    for number in 0..2 * MOST_BYTES / OVERHEAD {
        let question = question(&number.to_string(), RecordType::A);
        cache.put(0, &question, Vec::new(), &answer);
    }
    assert!(cache.lock().answers.len() <= MOST_BYTES / OVERHEAD);
}
