//! Consul's catalog. Each owner has a node of its own, and each instance on it carries its
//! Service's metadata.

mod agent;
mod instance;
mod node;
mod sharing;
mod transaction;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use headcount_core::Name;
use headcount_core::publish::{Entry, Outcome};
use serde::de::IgnoredAny;
use url::form_urlencoded::byte_serialize;

use self::agent::Agent;
use self::instance::{PLACEHOLDER, identify, namesakes, service_name};
use self::node::{Listed, Node};
use crate::error::one_line;
use crate::limits::{MetadataLimits, Rule, check_labels};
use crate::mirror::{
    Fault, Id, Ledger, Location, PlanStep, Reading, Scope, Store, Version, Wanted,
};
use crate::{Error, Options};

/// Starts the [`Id`] of an instance on the former owner's node. No such ID is ever wanted, so a
/// write registers the instance on our node and then deletes this one, in the same transaction
/// where they fit.
const FORMER: &str = "former/";
/// A DNS label holds no more.
const MAX_DNS_NAME: usize = 63;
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
    /// Whether other owners that share too may have instances in our services.
    shares_names: bool,
    node: Node,
    adopt_owner: Option<String>,
    /// That owner's node, unless it is ours as well.
    former: Option<Node>,
    /// Whom each service name is for, since `a-b` in `c` and `a` in `b-c` would share one.
    claims: HashMap<String, Claim>,
    /// The Services with an instance that may have a check, which a write then has to delete.
    checked: HashSet<Name>,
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

impl Consul {
    pub fn new(host: &str, shares_names: bool, options: &Options) -> Result<Self, Error> {
        let node = Node::new(&options.owner);
        Ok(Consul {
            agent: Agent::new(host, options)?,
            count_key: options.count_key.clone(),
            shares_names,
            former: options
                .adopt_owner
                .as_deref()
                .map(Node::new)
                .filter(|former| former.name != node.name),
            node,
            adopt_owner: options.adopt_owner.clone(),
            claims: HashMap::new(),
            checked: HashSet::new(),
            yielded: HashSet::new(),
            joined: BTreeMap::new(),
            searched: String::new(),
        })
    }

    /// The tags of every service in the catalog, by its name in lower case since Consul ignores
    /// case.
    async fn catalog(&self) -> Result<HashMap<String, Vec<String>>, Error> {
        let names: HashMap<String, Option<Vec<String>>> =
            self.agent.get("catalog/services").await?;
        // ACLs filter a read where they could refuse it, and the catalog always holds `consul`
        // itself.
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
        let Some(owner) = listed.service.owner() else {
            return false;
        };
        if listed.service.location().is_none() {
            return false;
        }
        let is_adoptable = self.adopt_owner.as_deref() == Some(owner);
        if listed.node() == self.node.name {
            owner == self.node.owner || is_adoptable
        } else {
            self.is_former(listed.node()) && is_adoptable
        }
    }

    /// The node and the ID of the instance at `location`.
    fn locate(&self, location: &Location) -> (&str, String) {
        if let Some(former) = &self.former
            && let Location::Endpoint(service, Id::Other(id)) = location
            && let Some(id) = id.strip_prefix(FORMER)
        {
            let original = Location::Endpoint(service.clone(), Id::parse(id));
            return (&former.name, identify(&original));
        }
        (&self.node.name, identify(location))
    }

    fn claim(&mut self, service: &Name) -> &mut Claim {
        self.claims
            .entry(service_name(service))
            .or_insert_with(|| Claim {
                service: service.clone(),
                instances: 0,
            })
    }

    /// Notes the instances on our node, and those to take over. Any of `names` that has none of
    /// ours is someone else's service.
    fn note(
        &mut self,
        found: &[Listed],
        names: HashSet<String>,
        scope: Scope,
        ledger: &mut Ledger,
    ) {
        for listed in found {
            let Some((service, mut id)) = listed.service.location() else {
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
            if listed.status().is_some() {
                self.checked.insert(service.clone());
            }
            if scope.holds(&service) {
                let reading = listed.service.reading(
                    &self.node.name,
                    &service,
                    listed.status(),
                    &self.count_key,
                );
                ledger.note(Location::Endpoint(service, id), &reading);
            }
        }
        for name in &names {
            if self.claims.contains_key(name) && !self.yielded.contains(name) {
                continue;
            }
            // An empty service record is a foreign one, so each namesake meets a conflict.
            for service in namesakes(name).filter(|service| scope.holds(service)) {
                ledger.note(Location::Service(service), &Reading::default());
            }
        }
    }

    /// `found` is every instance of the service `name`.
    fn note_strangers(&mut self, name: &str, found: &[Listed]) {
        let service = self.claims.get(name).map(|claim| &claim.service);
        let is_partner = |listed| service.is_some_and(|service| self.is_partner(listed, service));
        match found
            .iter()
            .find(|listed| !self.manages(listed) && !is_partner(listed))
        {
            Some(stranger) if self.claims.contains_key(name) => {
                self.joined
                    .insert(name.to_owned(), stranger.node().to_owned());
            }
            _ => {
                self.joined.remove(name);
            }
        }
    }

    /// Looks for strangers in our services. `found` is what our nodes hold.
    ///
    /// Consul before 1.14 ignores the filter, which makes every service a suspect. So each read
    /// asks about as many as the rate limit allows at once, and the next goes on from there.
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
}

#[async_trait]
impl Store for Consul {
    const TAKES_TURNS: bool = true;

    fn shape(&mut self, service: &Name, entry: &Entry, tree: Wanted) -> Result<Wanted, String> {
        check_labels("Consul", service)?;
        let mut shared = tree.service.unwrap_or_default();
        if self.shares_names {
            shared = sharing::weighed(&shared, entry);
        } else if shared.get(sharing::WEIGHT_KEY).is_some() {
            // Only the flag shares a name, never an annotation with the same key.
            Arc::make_mut(&mut shared.metadata).remove(sharing::WEIGHT_KEY);
        }
        META.check(&shared)?;
        let name = service_name(service);
        let claim = self.claim(service);
        if claim.service != *service {
            return Err(format!(
                "its name in Consul, {name}, is taken by {}; rename one of them",
                claim.service
            ));
        }
        // Consul has no record for a service, so every instance carries its metadata.
        let mut endpoints = tree.endpoints;
        for (_, record) in &mut endpoints {
            record.metadata = shared.metadata.clone();
        }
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
        if name.len() > MAX_DNS_NAME {
            return Some(Outcome::Rejected(format!(
                "it is registered as {name}, which DNS cannot serve since it has more than {MAX_DNS_NAME} characters; \
                 shorten the name of the Service or of its namespace"
            )));
        }
        None
    }

    fn path(&self, location: &Location) -> String {
        let (node, id) = self.locate(location);
        match location {
            Location::Endpoint(..) => format!("{node}/{id}"),
            _ => format!("the service {id}"),
        }
    }

    fn fits(&self, batch: &[PlanStep], next: &PlanStep) -> bool {
        self.has_room(batch, next)
    }

    async fn load(&mut self, scope: Scope<'_>, ledger: &mut Ledger) -> Result<(), Error> {
        if let Scope::Service(service) = scope {
            let name = service_name(service);
            let found = self.instances(&name).await?;
            self.claims.remove(&name);
            let names = if self.may_join(&found, service) {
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
        // Two owners that found a name free at once have both registered it. The first in order
        // keeps it.
        let is_prior = |tag: &String| {
            !self.shares_names
                && tag.starts_with(node::PREFIX)
                && *tag < self.node.name
                && !self.is_former(tag)
        };
        let lost = catalog
            .iter()
            .filter(|(_, tags)| tags.contains(&self.node.name) && tags.iter().any(is_prior));
        self.yielded = lost.map(|(name, _)| name.clone()).collect();
        self.claims.clear();
        self.checked.clear();
        // The tags of a name are those of all its instances, so a first write looks closer.
        let is_open =
            |tags: &[String]| self.shares_names && tags.iter().any(|tag| tag == sharing::TAG);
        let closed = catalog.into_iter().filter(|(_, tags)| !is_open(tags));
        let closed = closed.map(|(name, _)| name).collect();
        self.note(&found, closed, scope, ledger);
        self.search_for_strangers(&found).await
    }

    async fn apply(&mut self, steps: &[PlanStep]) -> Vec<Result<Version, Fault>> {
        let versions = match self.transact(steps).await {
            Ok(versions) => versions,
            Err(fault) => return vec![Err(fault); steps.len()],
        };
        let mut results = Vec::new();
        for step in steps {
            // A deleted instance has no version.
            let version = versions.get(&identify(&step.location)).copied();
            results.push(Ok(version.unwrap_or_default()));
        }
        results
    }
}
