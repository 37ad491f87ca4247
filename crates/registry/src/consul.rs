//! Consul's catalog. Each owner has a node of its own, and each instance on it carries its Service's metadata.

mod agent;
mod instance;

use std::collections::{HashMap, HashSet};

use async_trait::async_trait;
use headcount_core::Name;
use headcount_core::publish::Entry;
use reqwest::StatusCode;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use self::agent::Agent;
use self::instance::{Instance, PLACEHOLDER, identify, namesakes, operations, service_name};
use crate::limits::{MetadataLimits, Rule, check_labels};
use crate::mirror::{
    Action, Fault, Id, Ledger, Metadata, OWNER_KEY, Place, Reading, Record, Scope, Step, Store, Version, Wanted,
};
use crate::{Error, Options};

const NODE_PREFIX: &str = "headcount-";
/// The limit before Consul 1.14, which doubled it.
const MAX_OPERATIONS: usize = 64;
/// The metadata in one transaction. With JSON's escapes it stays within Consul's 512 KiB a request.
const MAX_BYTES: usize = 64 * 1024;

const META: MetadataLimits = MetadataLimits {
    registry: "Consul",
    pairs: 64,
    key: Rule(
        |key| {
            (1..=128).contains(&key.len())
                && key.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b))
                && !key.starts_with("consul-")
        },
        "up to 128 letters, digits, `_` and `-`, not starting with `consul-`",
    ),
    value: Rule(|value| value.len() <= 512, "up to 512 bytes"),
};

pub(crate) struct Consul {
    agent: Agent,
    owner: String,
    node: String,
    node_exists: bool,
    /// About how many instances the node has. It only says when to look whether the node can go.
    instances: usize,
    /// Whom each service name is for, since `a-b` in `c` and `a` in `b-c` would share one.
    claims: HashMap<String, Claim>,
    /// The names that another owner registered at the same moment, and that we give up.
    yielded: HashSet<String>,
}

struct Claim {
    service: Name,
    /// How many of ours have the name.
    instances: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct NodeListing {
    node: Node,
    services: HashMap<String, Instance>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Node {
    node: String,
    meta: Option<Metadata>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listed {
    node: Node,
    service: Instance,
    checks: Vec<Check>,
}

#[derive(Deserialize)]
struct Check {
    #[serde(rename = "CheckID")]
    id: String,
    #[serde(rename = "Status")]
    status: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct TxnReply {
    results: Option<Vec<TxnResult>>,
    errors: Option<Vec<TxnError>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct TxnResult {
    service: Option<Instance>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct TxnError {
    what: String,
}

impl Consul {
    pub fn new(host: &str, options: &Options) -> Result<Self, Error> {
        let node = options.owner.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        Ok(Consul {
            agent: Agent::new(host, options)?,
            owner: options.owner.clone(),
            node: format!("{NODE_PREFIX}{node}"),
            node_exists: false,
            instances: 0,
            claims: HashMap::new(),
            yielded: HashSet::new(),
        })
    }

    /// The tags of every service in the catalog, by its name in lower case since Consul ignores case.
    async fn catalog(&self) -> Result<HashMap<String, Vec<String>>, Error> {
        let names: HashMap<String, Option<Vec<String>>> = self.agent.get("catalog/services").await?;
        // ACLs filter a read where they could refuse it, and the catalog always holds `consul` itself.
        if names.is_empty() && agent::token()?.is_none() {
            return Err(Error::server("Consul shows no service at all, so its ACLs hide them; set CONSUL_HTTP_TOKEN"));
        }
        Ok(names.into_iter().map(|(name, tags)| (name.to_lowercase(), tags.unwrap_or_default())).collect())
    }

    async fn node_listing(&self) -> Result<Option<NodeListing>, Error> {
        self.agent.get(&format!("catalog/node/{}", self.node)).await
    }

    fn claim(&mut self, service: &Name) -> &mut Claim {
        self.claims.entry(service_name(service)).or_insert_with(|| Claim { service: service.clone(), instances: 0 })
    }

    /// Notes the instances on our node. Any of `names` that has none of ours is someone else's service.
    fn note(
        &mut self,
        found: Vec<Instance>,
        checks: &[Check],
        names: HashSet<String>,
        scope: Scope,
        ledger: &mut Ledger,
    ) {
        let critical: HashSet<_> = checks.iter().filter(|check| check.status == "critical").map(|c| &c.id).collect();
        for instance in found {
            let Some((service, id)) = instance.place() else { continue };
            let is_critical = critical.contains(&instance.id);
            let reading = instance.reading(&self.node, &service, is_critical);
            if reading.record.get(OWNER_KEY) == Some(&self.owner) {
                self.claim(&service).instances += 1;
            }
            if scope.holds(&service) {
                ledger.note(Place::Endpoint(service, id), &reading);
            }
        }
        for name in names.iter().filter(|name| !self.claims.contains_key(*name) || self.yielded.contains(*name)) {
            for service in namesakes(name).filter(|service| scope.holds(service)) {
                ledger.note(Place::Service(service), &Reading::default());
            }
        }
    }

    async fn transact(&mut self, steps: &[Step]) -> Result<HashMap<String, Version>, Fault> {
        let put = steps.iter().filter(|step| step.record().is_some());
        let names: HashSet<_> = put.filter_map(|step| step.place.service()).map(service_name).collect();
        let new: Vec<_> = names.iter().filter(|name| self.claims.get(*name).is_none_or(|c| c.instances == 0)).collect();
        if !new.is_empty() {
            // No transaction can ask that a name be unused, and joining a stranger's service would divert its traffic.
            let taken = self.catalog().await?;
            if new.iter().any(|name| taken.contains_key(*name)) {
                return Err(Fault::Stale);
            }
        }
        if !names.is_empty() && !self.node_exists {
            let meta = json!({"external-node": "true", "external-source": "headcount", OWNER_KEY: self.owner});
            let node = json!({"Node": self.node, "Address": "127.0.0.1", "NodeMeta": meta, "SkipNodeUpdate": true});
            self.agent.parse::<IgnoredAny>(&self.agent.put("catalog/register", &node).await?)?;
            self.node_exists = true;
        }
        let reply =
            self.agent.put("txn", &steps.iter().flat_map(|step| operations(&self.node, step)).collect()).await?;
        let outcome: TxnReply = match (reply.status, reply.json()) {
            (StatusCode::CONFLICT, Ok(rolled_back)) => rolled_back,
            (StatusCode::PAYLOAD_TOO_LARGE, _) => return Err(refused(&reply.excerpt())),
            _ => self.agent.parse(&reply)?,
        };
        if let Some(TxnError { what }) = outcome.errors.iter().flatten().next() {
            self.node_exists = false;
            let is_stale = ["stale", "missing", "doesn't exist"].iter().any(|sign| what.to_lowercase().contains(sign));
            return Err(if is_stale { Fault::Stale } else { refused(what) });
        }
        for (step, service) in steps.iter().filter_map(|step| Some((step, step.place.service()?))) {
            let change = isize::from(step.seen.is_none()) - isize::from(matches!(step.action, Action::Delete));
            self.instances = self.instances.saturating_add_signed(change);
            let claim = self.claim(service);
            claim.instances = claim.instances.saturating_add_signed(change);
        }
        if self.instances == 0
            && let Err(error) = self.remove_node_if_empty().await
        {
            tracing::warn!(node = self.node, %error, "the empty node stays in Consul");
        }
        let written = outcome.results.into_iter().flatten().filter_map(|result| result.service);
        Ok(written.map(|instance| (instance.id, instance.modify_index)).collect())
    }

    /// Deregistering a node takes everything on it along, so it is read once more first.
    async fn remove_node_if_empty(&mut self) -> Result<(), Error> {
        let Some(NodeListing { node, services }) = self.node_listing().await? else { return Ok(()) };
        self.instances = services.len();
        if services.is_empty() && node.meta.unwrap_or_default().get(OWNER_KEY).is_some_and(|o| *o == *self.owner) {
            self.node_exists = false;
            self.agent
                .parse::<IgnoredAny>(&self.agent.put("catalog/deregister", &json!({"Node": self.node})).await?)?;
        }
        Ok(())
    }
}

fn refused(cause: &str) -> Fault {
    Fault::Rejected(format!("Consul refused it: {cause}; check the metadata, and the token's node and service rules"))
}

#[async_trait]
impl Store for Consul {
    fn shape(&mut self, service: &Name, _: &Entry, tree: Wanted) -> Result<Wanted, String> {
        check_labels("Consul", service)?;
        let shared = tree.service.unwrap_or_default();
        META.check(&shared)?;
        let name = service_name(service);
        let claim = self.claim(service);
        if claim.service != *service {
            return Err(format!("its name in Consul, {name}, is taken by {}; rename one of them", claim.service));
        }
        let mut endpoints = tree.endpoints;
        endpoints.iter_mut().for_each(|(_, record)| record.metadata = shared.metadata.clone());
        if endpoints.is_empty() {
            endpoints.push((Id::parse(PLACEHOLDER), shared));
        }
        if self.yielded.contains(&name) {
            endpoints.clear();
        }
        Ok(Wanted { namespace: None, service: None, endpoints })
    }

    fn path(&self, place: &Place) -> String {
        match place {
            Place::Endpoint(..) => format!("{}/{}", self.node, identify(place)),
            _ => format!("the service {}", identify(place)),
        }
    }

    fn fits(&self, batch: &[Step], next: &Step) -> bool {
        let records = || batch.iter().chain([next]).filter_map(Step::record);
        let checks = records().filter(|record| record.socket.is_none()).count();
        batch.len() + 1 + checks <= MAX_OPERATIONS && records().map(Record::size).sum::<usize>() <= MAX_BYTES
    }

    async fn load(&mut self, scope: Scope<'_>, ledger: &mut Ledger) -> Result<(), Error> {
        if let Scope::Service(service) = scope {
            let name = service_name(service);
            let listed: Vec<Listed> = self.agent.get(&format!("health/service/{name}")).await?;
            self.claims.remove(&name);
            let names = listed.first().map(|_| name).into_iter().collect();
            let ours = listed.into_iter().filter(|listed| listed.node.node == self.node);
            let (instances, checks): (_, Vec<_>) = ours.map(|listed| (listed.service, listed.checks)).unzip();
            self.note(instances, &checks.into_iter().flatten().collect::<Vec<_>>(), names, scope, ledger);
            return Ok(());
        }
        let catalog = self.catalog().await?;
        let listing = self.node_listing().await?;
        let ours = || catalog.iter().filter(|(_, tags)| tags.contains(&self.node));
        if listing.is_none() && ours().next().is_some() {
            return Err(Error::server(format!("Consul hides the node {}; give the token node:write on it", self.node)));
        }
        // Two owners that found a name free at once have both registered it. The first in order keeps it.
        let has_prior = |tags: &[String]| tags.iter().any(|tag| tag.starts_with(NODE_PREFIX) && *tag < self.node);
        self.yielded = ours().filter(|(_, tags)| has_prior(tags)).map(|(name, _)| name.clone()).collect();
        let checks: Vec<Check> = self.agent.get(&format!("health/node/{}", self.node)).await?;
        self.node_exists = listing.is_some();
        let instances: Vec<_> = listing.into_iter().flat_map(|listing| listing.services.into_values()).collect();
        self.instances = instances.len();
        self.claims.clear();
        self.note(instances, &checks, catalog.into_keys().collect(), scope, ledger);
        Ok(())
    }

    async fn apply(&mut self, steps: &[Step]) -> Vec<Result<Version, Fault>> {
        let versions = self.transact(steps).await;
        let version = |step: &Step| Ok(versions.as_ref()?.get(&identify(&step.place)).copied().unwrap_or_default());
        steps.iter().map(|step| version(step).map_err(Fault::clone)).collect()
    }
}
