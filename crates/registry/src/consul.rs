//! Consul's catalog. Each owner has a node of its own, and each instance on it carries its Service's metadata.

mod agent;
mod instance;
mod node;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use async_trait::async_trait;
use headcount_core::Name;
use headcount_core::publish::{Entry, Outcome};
use reqwest::StatusCode;
use serde::Deserialize;
use serde::de::IgnoredAny;
use url::form_urlencoded::byte_serialize;

use self::agent::Agent;
use self::instance::{Instance, PLACEHOLDER, cost, identify, namesakes, operations, service_name};
use self::node::{Listed, Node};
use crate::error::one_line;
use crate::limits::{MetadataLimits, Rule, check_labels};
use crate::mirror::{
    Action, Fault, Id, Ledger, Place, Reading, Record, Scope, Step, Store, Version, Wanted,
};
use crate::{Error, Options};

/// Starts the [`Id`] of an instance on the former owner's node. No such ID is ever wanted, so a write registers the
/// instance on our node and then deletes this one, in the same transaction where they fit.
const FORMER: &str = "former/";
/// A DNS label holds no more.
const MAX_DNS_NAME: usize = 63;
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
                && key
                    .bytes()
                    .all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b))
                && !key.starts_with("consul-")
        },
        "up to 128 letters, digits, `_` and `-`, not starting with `consul-`",
    ),
    value: Rule(|value| value.len() <= 512, "up to 512 bytes"),
};

pub(crate) struct Consul {
    agent: Agent,
    count_key: String,
    node: Node,
    adopt_owner: Option<String>,
    /// That owner's node, unless it is ours as well.
    former: Option<Node>,
    /// Whom each service name is for, since `a-b` in `c` and `a` in `b-c` would share one.
    claims: HashMap<String, Claim>,
    /// The names that another owner registered at the same moment, and that we give up.
    yielded: HashSet<String>,
    /// The names of ours that a stranger has joined, each with the stranger's node.
    joined: BTreeMap<String, String>,
    /// The last name that was searched for strangers.
    searched: String,
}

struct Claim {
    service: Name,
    /// How many of our instances, or of the former owner's, have the name.
    instances: usize,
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
        let node = Node::new(&options.owner);
        Ok(Consul {
            agent: Agent::new(host, options)?,
            count_key: options.count_key.clone(),
            former: options
                .adopt_owner
                .as_deref()
                .map(Node::new)
                .filter(|former| former.name != node.name),
            node,
            adopt_owner: options.adopt_owner.clone(),
            claims: HashMap::new(),
            yielded: HashSet::new(),
            joined: BTreeMap::new(),
            searched: String::new(),
        })
    }

    /// The tags of every service in the catalog, by its name in lower case since Consul ignores case.
    async fn catalog(&self) -> Result<HashMap<String, Vec<String>>, Error> {
        let names: HashMap<String, Option<Vec<String>>> =
            self.agent.get("catalog/services").await?;
        // ACLs filter a read where they could refuse it, and the catalog always holds `consul` itself.
        if names.is_empty() && agent::token()?.is_none() {
            return Err(Error::server(
                "Consul shows no service at all, so its ACLs hide them; set CONSUL_HTTP_TOKEN",
            ));
        }
        Ok(names
            .into_iter()
            .map(|(name, tags)| (name.to_lowercase(), tags.unwrap_or_default()))
            .collect())
    }

    async fn instances(&self, name: &str) -> Result<Vec<Listed>, Error> {
        self.agent.get(&format!("health/service/{name}")).await
    }

    fn is_former(&self, node: &str) -> bool {
        self.former
            .as_ref()
            .is_some_and(|former| former.name == node)
    }

    /// Whether an instance is ours, or ours to take over.
    fn manages(&self, listed: &Listed) -> bool {
        let (Some(owner), Some(_)) = (listed.service.owner(), listed.service.place()) else {
            return false;
        };
        let is_adoptable = self.adopt_owner.as_deref() == Some(owner);
        if listed.node() == self.node.name {
            owner == self.node.owner || is_adoptable
        } else {
            self.is_former(listed.node()) && is_adoptable
        }
    }

    /// The node and the ID of the instance at `place`.
    fn locate(&self, place: &Place) -> (&str, String) {
        if let (Some(former), Place::Endpoint(service, Id::Other(id))) = (&self.former, place)
            && let Some(id) = id.strip_prefix(FORMER)
        {
            return (
                &former.name,
                identify(&Place::Endpoint(service.clone(), Id::parse(id))),
            );
        }
        (&self.node.name, identify(place))
    }

    fn claim(&mut self, service: &Name) -> &mut Claim {
        self.claims
            .entry(service_name(service))
            .or_insert_with(|| Claim {
                service: service.clone(),
                instances: 0,
            })
    }

    /// Notes the instances on our node, and those to take over. Any of `names` that has none of ours is someone
    /// else's service.
    fn note(
        &mut self,
        found: &[Listed],
        names: HashSet<String>,
        scope: Scope,
        ledger: &mut Ledger,
    ) {
        for listed in found {
            let Some((service, mut id)) = listed.service.place() else {
                continue;
            };
            let is_managed = self.manages(listed);
            if is_managed {
                self.claim(&service).instances += 1;
            }
            if listed.node() != self.node.name {
                if !is_managed {
                    continue;
                }
                id = Id::Other(format!("{FORMER}{id}").into());
            }
            if scope.holds(&service) {
                let reading = listed.service.reading(
                    &self.node.name,
                    &service,
                    listed.status(),
                    &self.count_key,
                );
                ledger.note(Place::Endpoint(service, id), &reading);
            }
        }
        for name in names
            .iter()
            .filter(|name| !self.claims.contains_key(*name) || self.yielded.contains(*name))
        {
            for service in namesakes(name).filter(|service| scope.holds(service)) {
                ledger.note(Place::Service(service), &Reading::default());
            }
        }
    }

    /// `found` is every instance of the service `name`.
    fn note_strangers(&mut self, name: &str, found: &[Listed]) {
        match found.iter().find(|listed| !self.manages(listed)) {
            Some(stranger) if self.claims.contains_key(name) => {
                self.joined
                    .insert(name.to_owned(), stranger.node().to_owned());
            }
            _ => drop(self.joined.remove(name)),
        }
    }

    /// Looks for strangers in our services. `found` is what our nodes hold.
    ///
    /// Consul before 1.14 ignores the filter, which makes every service a suspect. So each read asks about as many as
    /// the rate limit allows at once, and the next goes on from there.
    async fn search_for_strangers(&mut self, found: &[Listed]) -> Result<(), Error> {
        let nodes = [&self.node].into_iter().chain(&self.former);
        let filter = nodes
            .map(|node| format!("Node != \"{}\"", node.name))
            .collect::<Vec<_>>()
            .join(" and ");
        let filter: String = byte_serialize(filter.as_bytes()).collect();
        let elsewhere: HashMap<String, IgnoredAny> = self
            .agent
            .get(&format!("catalog/services?filter={filter}"))
            .await?;
        let guests = found
            .iter()
            .filter(|listed| !self.manages(listed))
            .map(|listed| &listed.service.service);
        let mut suspects: BTreeSet<_> = elsewhere
            .keys()
            .chain(guests)
            .map(|name| name.to_lowercase())
            .collect();
        suspects.retain(|name| self.claims.contains_key(name));
        self.joined.retain(|name, _| suspects.contains(name));

        let (earlier, later): (Vec<_>, Vec<_>) = suspects
            .into_iter()
            .partition(|name| *name <= self.searched);
        for name in later.into_iter().chain(earlier).take(self.agent.burst()) {
            let instances = self.instances(&name).await?;
            self.note_strangers(&name, &instances);
            self.searched = name;
        }
        Ok(())
    }

    async fn transact(&mut self, steps: &[Step]) -> Result<HashMap<String, Version>, Fault> {
        let put = steps.iter().filter(|step| step.record().is_some());
        let names: HashSet<_> = put
            .filter_map(|step| step.place.service())
            .map(service_name)
            .collect();
        let new: Vec<_> = names
            .iter()
            .filter(|name| self.claims.get(*name).is_none_or(|c| c.instances == 0))
            .collect();
        if !new.is_empty() {
            // No transaction can ask that a name be unused, and joining a stranger's service would divert its traffic.
            let taken = self.catalog().await?;
            if new.iter().any(|name| taken.contains_key(*name)) {
                return Err(Fault::Stale);
            }
        }
        if !names.is_empty() && !self.node.exists {
            self.node.register(&self.agent).await?;
        }
        let mut transaction = Vec::new();
        for step in steps {
            let (node, id) = self.locate(&step.place);
            transaction.extend(operations(&self.agent, node, &id, step, &self.count_key));
        }
        let reply = self.agent.put("txn", &transaction.into()).await?;
        let outcome: TxnReply = match (reply.status, reply.json()) {
            (StatusCode::CONFLICT, Ok(rolled_back)) => rolled_back,
            (StatusCode::PAYLOAD_TOO_LARGE, _) => return Err(refused(&reply.excerpt())),
            _ => self.agent.parse(&reply)?,
        };
        if let Some(TxnError { what }) = outcome.errors.iter().flatten().next() {
            self.node.exists = false;
            let is_stale = ["stale", "missing", "doesn't exist"]
                .iter()
                .any(|sign| what.to_lowercase().contains(sign));
            return Err(if is_stale {
                Fault::Stale
            } else {
                refused(what)
            });
        }
        steps.iter().for_each(|step| self.tally(step));
        for node in [&mut self.node]
            .into_iter()
            .chain(&mut self.former)
            .filter(|node| node.exists)
        {
            if let Err(error) = node.remove_if_empty(&self.agent).await {
                tracing::warn!(node = node.name, %error, "the empty node stays in Consul");
            }
        }
        let written = outcome
            .results
            .into_iter()
            .flatten()
            .filter_map(|result| result.service);
        Ok(written
            .map(|instance| (instance.id, instance.modify_index))
            .collect())
    }

    /// Counts the instance that a step has added or deleted.
    fn tally(&mut self, step: &Step) {
        let Some(service) = step.place.service() else {
            return;
        };
        let change =
            isize::from(step.seen.is_none()) - isize::from(matches!(step.action, Action::Delete));
        let is_former = self.is_former(self.locate(&step.place).0);
        let node = match &mut self.former {
            Some(former) if is_former => former,
            _ => &mut self.node,
        };
        node.instances = node.instances.saturating_add_signed(change);
        let claim = self.claim(service);
        claim.instances = claim.instances.saturating_add_signed(change);
    }
}

fn refused(cause: &str) -> Fault {
    Fault::Rejected(format!(
        "Consul refused it: {cause}; check the metadata, and the token's node and service rules"
    ))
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
            return Err(format!(
                "its name in Consul, {name}, is taken by {}; rename one of them",
                claim.service
            ));
        }
        let mut endpoints = tree.endpoints;
        endpoints
            .iter_mut()
            .for_each(|(_, record)| record.metadata = shared.metadata.clone());
        if endpoints.is_empty() {
            endpoints.push((Id::parse(PLACEHOLDER), shared));
        }
        if self.yielded.contains(&name) {
            endpoints.clear();
        }
        Ok(Wanted {
            namespace: None,
            service: None,
            endpoints,
        })
    }

    fn flaw(&self, service: &Name) -> Option<Outcome> {
        let name = service_name(service);
        if let Some(node) = self.joined.get(&name) {
            return Some(Outcome::Conflict(one_line(&format!(
                "an instance of another owner on the node {node} has joined the service {name} and shares its \
                 traffic; ours stay current. Deregister it, or rename one of the two"
            ))));
        }
        (name.len() > MAX_DNS_NAME).then(|| {
            Outcome::Rejected(format!(
                "it is registered as {name}, which DNS cannot serve since it has more than {MAX_DNS_NAME} characters; \
                 shorten the name of the Service or of its namespace"
            ))
        })
    }

    fn path(&self, place: &Place) -> String {
        let (node, id) = self.locate(place);
        match place {
            Place::Endpoint(..) => format!("{node}/{id}"),
            _ => format!("the service {id}"),
        }
    }

    fn fits(&self, batch: &[Step], next: &Step) -> bool {
        let steps = || batch.iter().chain([next]);
        steps().map(cost).sum::<usize>() <= MAX_OPERATIONS
            && steps()
                .filter_map(Step::record)
                .map(Record::size)
                .sum::<usize>()
                <= MAX_BYTES
    }

    async fn load(&mut self, scope: Scope<'_>, ledger: &mut Ledger) -> Result<(), Error> {
        if let Scope::Service(service) = scope {
            let name = service_name(service);
            let found = self.instances(&name).await?;
            self.claims.remove(&name);
            let names = if found.is_empty() {
                HashSet::new()
            } else {
                HashSet::from([name.clone()])
            };
            self.note(&found, names, scope, ledger);
            self.note_strangers(&name, &found);
            return Ok(());
        }
        let catalog = self.catalog().await?;
        let mut found = Vec::new();
        for node in [&mut self.node].into_iter().chain(&mut self.former) {
            let is_in_use = catalog.values().any(|tags| tags.contains(&node.name));
            found.extend(node.read(&self.agent, is_in_use).await?);
        }
        // Two owners that found a name free at once have both registered it. The first in order keeps it.
        let is_prior = |tag: &String| {
            tag.starts_with(node::PREFIX) && *tag < self.node.name && !self.is_former(tag)
        };
        let lost = catalog
            .iter()
            .filter(|(_, tags)| tags.contains(&self.node.name) && tags.iter().any(is_prior));
        self.yielded = lost.map(|(name, _)| name.clone()).collect();
        self.claims.clear();
        self.note(&found, catalog.into_keys().collect(), scope, ledger);
        self.search_for_strangers(&found).await
    }

    async fn apply(&mut self, steps: &[Step]) -> Vec<Result<Version, Fault>> {
        let versions = self.transact(steps).await;
        let version = |step: &Step| {
            Ok(versions
                .as_ref()?
                .get(&identify(&step.place))
                .copied()
                .unwrap_or_default())
        };
        steps
            .iter()
            .map(|step| version(step).map_err(Fault::clone))
            .collect()
    }
}
