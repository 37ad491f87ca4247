//! `headcount ip`: whose address this is.

use std::net::IpAddr;

use clap::Args;
use headcount_api::answer::{AddressRole, IpOwner};
use headcount_api::{Need, ops};

use crate::cli::flags::Global;
use crate::cli::output::{self, Format, Table};
use crate::cli::source::{Question, Source};
use crate::runtime::failure::Failure;

#[derive(Debug, Args)]
pub struct Options {
    /// An IPv4 or IPv6 address. It is looked for in every namespace unless -n is given
    #[arg(value_parser = address)]
    address: IpAddr,
}

fn address(text: &str) -> Result<IpAddr, &'static str> {
    headcount_core::parse_ip(text).ok_or("give an IP address without a port, such as 10.0.0.5")
}

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        let address = self.address.to_string();
        let question = Question {
            cluster_wide: true,
            ..Question::new(Need::Ip {
                address: address.clone(),
            })
        };
        let mut answer = Source::open(global, question)
            .await?
            .ask(ops::Ip { address })
            .await?;
        // A daemon answers for all that it watches.
        let namespaces = &global.namespaces;
        answer.body.owners.retain(|owner| {
            namespaces.is_empty() || namespaces.iter().any(|it| owner.namespace == **it)
        });
        if answer.owners.is_empty() {
            return Err(Failure::negative(format!(
                "nothing in {} has the address {}",
                namespaces.join(", "),
                self.address
            )));
        }
        output::answer(format, &answer, |out, _| {
            Table::new(&["KIND", "NAMESPACE", "NAME", "AS"])
                .write(out, answer.owners.iter().map(row))
        })
    }
}

fn row(owner: &IpOwner) -> Vec<String> {
    let role = match owner.role {
        _ if !owner.live => "former IP of a finished pod",
        AddressRole::Pod => "pod IP",
        AddressRole::HostNetwork => "Node IP (hostNetwork)",
        AddressRole::Cluster => "cluster IP",
        AddressRole::External => "external IP",
        AddressRole::LoadBalancer => "load balancer IP",
        _ => "endpoint",
    };
    vec![
        owner.kind.to_string(),
        owner.namespace.to_string(),
        owner.name.to_string(),
        role.to_owned(),
    ]
}
