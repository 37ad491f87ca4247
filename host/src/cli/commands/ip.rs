//! `headcount ip`: whose address this is.

use std::net::IpAddr;

use clap::Args;
use headcount_api::answer::{AddressRole, IpOwner};
use headcount_api::ops::Viewed;
use headcount_api::{Need, ops};
use serde::Serialize;

use crate::cli::flags::Global;
use crate::cli::output::{self, Format, Table};
use crate::cli::source::{Found, Lookup, Question};
use crate::runtime::failure::Failure;

#[derive(Debug, Args)]
pub struct Options {
    /// IPv4 or IPv6 addresses. They are looked for in every namespace unless -n is given
    #[arg(value_name = "ADDRESS", value_parser = address, required = true)]
    addresses: Vec<IpAddr>,
}

#[derive(PartialEq, Serialize)]
struct Owners {
    owners: Vec<Owner>,
}

#[derive(PartialEq, Serialize)]
struct Owner {
    /// Which address it has, where several were asked about.
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<IpAddr>,
    #[serde(flatten)]
    owner: IpOwner,
}

fn address(text: &str) -> Result<IpAddr, &'static str> {
    headcount_core::parse_ip(text).ok_or("give an IP address without a port, such as 10.0.0.5")
}

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        let mut lookup = Lookup::new(global, vec![None]);
        let mut found = Found::among(self.addresses.len());
        let is_plural = found.is_plural;
        for ip in self.addresses {
            let address = ip.to_string();
            let question = Question {
                cluster_wide: true,
                ..Question::new(Need::Ip {
                    address: address.clone(),
                })
            };
            let answer = lookup.ask(question, |_| ops::Ip { address }).await?;
            found.push(answer.and_then(|it| within(&global.namespaces, it, ip, is_plural)))?;
        }
        found.finish(|found| {
            let caveats = found.caveats();
            let owners = found.answers.drain(..).flat_map(|it| it.body.owners);
            let body = Owners {
                owners: owners.collect(),
            };
            let answer = Viewed { body, caveats };
            output::answer(format, &answer, |out, _| {
                let mut header = Vec::from_iter(is_plural.then_some("ADDRESS"));
                header.extend(["KIND", "NAMESPACE", "NAME", "AS"]);
                Table::new(&header).write(out, answer.owners.iter().map(row))
            })
        })
    }
}

/// A daemon answers for all that it watches.
fn within(
    namespaces: &[String],
    answer: Viewed<ops::Owners>,
    ip: IpAddr,
    is_plural: bool,
) -> Result<Viewed<Owners>, Failure> {
    let mut owners = answer.body.owners;
    owners.retain(|owner| {
        namespaces.is_empty() || namespaces.iter().any(|it| owner.namespace == **it)
    });
    if owners.is_empty() {
        return Err(Failure::negative(format!(
            "nothing in {} has the address {ip}",
            namespaces.join(", ")
        )));
    }
    let address = is_plural.then_some(ip);
    let owners = owners.into_iter().map(|owner| Owner { address, owner });
    Ok(Viewed {
        body: Owners {
            owners: owners.collect(),
        },
        caveats: answer.caveats,
    })
}

fn row(Owner { address, owner }: &Owner) -> Vec<String> {
    let role = match owner.role {
        _ if !owner.live => "former IP of a finished pod",
        AddressRole::Pod => "pod IP",
        AddressRole::HostNetwork => "Node IP (hostNetwork)",
        AddressRole::Cluster => "cluster IP",
        AddressRole::External => "external IP",
        AddressRole::LoadBalancer => "load balancer IP",
        _ => "endpoint",
    };
    let mut cells = Vec::from_iter(address.map(|it| it.to_string()));
    cells.extend([
        owner.kind.to_string(),
        owner.namespace.to_string(),
        owner.name.to_string(),
        role.to_owned(),
    ]);
    cells
}
