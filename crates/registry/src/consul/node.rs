//! The node that holds one owner's instances.

use std::collections::HashMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::agent::Agent;
use super::instance::{Check, Instance};
use crate::Error;
use crate::mirror::{Metadata, OWNER_KEY};

pub(super) const PREFIX: &str = "headcount-";

pub(super) struct Node {
    pub name: String,
    pub owner: String,
    pub exists: bool,
    /// About how many instances it has. It only says when to look whether the node can go.
    pub instances: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listing {
    node: Heading,
    services: HashMap<String, Instance>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Heading {
    node: String,
    meta: Option<Metadata>,
}

/// An instance with its node and checks, as `health/service/NAME` lists it.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Listed {
    node: Heading,
    pub service: Instance,
    checks: Vec<Check>,
}

impl Listed {
    pub fn node(&self) -> &str {
        &self.node.node
    }

    /// The status of the check that has the instance's own ID.
    pub fn status(&self) -> Option<&str> {
        self.checks
            .iter()
            .find(|check| check.id == self.service.id)
            .map(|check| check.status.as_str())
    }
}

impl Node {
    pub fn new(owner: &str) -> Self {
        let label = owner
            .to_ascii_lowercase()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        Node {
            name: format!("{PREFIX}{label}"),
            owner: owner.to_owned(),
            exists: false,
            instances: 0,
        }
    }

    /// Everything on it. `is_in_use` says that the catalog has services with its tag.
    pub async fn read(&mut self, agent: &Agent, is_in_use: bool) -> Result<Vec<Listed>, Error> {
        let listing = self.listing(agent).await?;
        if listing.is_none() && is_in_use {
            return Err(Error::server(format!(
                "Consul hides the node {}; give the token node:write on it",
                self.name
            )));
        }
        let checks: Vec<Check> = agent.get(&format!("health/node/{}", self.name)).await?;
        let mut checks: HashMap<_, _> = checks
            .into_iter()
            .map(|check| (check.id.clone(), check))
            .collect();
        self.exists = listing.is_some();
        let mut all = Vec::new();
        let services = listing.map(|listing| listing.services).unwrap_or_default();
        for service in services.into_values() {
            let checks = checks.remove(&service.id).into_iter().collect();
            all.push(Listed {
                node: Heading {
                    node: self.name.clone(),
                    meta: None,
                },
                service,
                checks,
            });
        }
        self.instances = all.len();
        Ok(all)
    }

    async fn listing(&self, agent: &Agent) -> Result<Option<Listing>, Error> {
        agent.get(&format!("catalog/node/{}", self.name)).await
    }

    pub async fn register(&mut self, agent: &Agent) -> Result<(), Error> {
        let meta =
            json!({"external-node": "true", "external-source": "headcount", OWNER_KEY: self.owner});
        let node = json!({"Node": self.name, "Address": "127.0.0.1", "NodeMeta": meta, "SkipNodeUpdate": true});
        let reply = agent
            .put("catalog/register", &agent.in_tenancy(node))
            .await?;
        agent.parse::<IgnoredAny>(&reply)?;
        self.exists = true;
        Ok(())
    }

    /// Deregistering a node takes everything on it along, so it is read once more first.
    pub async fn remove_if_empty(&mut self, agent: &Agent) -> Result<(), Error> {
        // Namespaces share their nodes, and a listing shows one namespace's instances alone.
        if self.instances > 0 || agent.has_namespace() {
            return Ok(());
        }
        let Some(Listing { node, services }) = self.listing(agent).await? else {
            self.exists = false;
            return Ok(());
        };
        self.instances = services.len();
        let meta = node.meta.unwrap_or_default();
        let is_ours = meta
            .get(OWNER_KEY)
            .is_some_and(|owner| *owner == *self.owner);
        if services.is_empty() && is_ours {
            self.exists = false;
            let node = agent.in_tenancy(json!({"Node": self.name}));
            let reply = agent.put("catalog/deregister", &node).await?;
            agent.parse::<IgnoredAny>(&reply)?;
        }
        Ok(())
    }
}
