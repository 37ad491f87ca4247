//! `headcount demo`: a daemon on the simulated cluster, with a running commentary.

use std::collections::BTreeMap;
use std::io::Write;

use clap::Args;
use headcount_api::answer::ServiceItem;
use headcount_api::ops::{Follow, WatchServices};

use crate::cli::flags::{DebounceOptions, Global, ServerOptions, ZoneOptions};
use crate::cli::output::{Format, Table, emit, fleet, joined, note};
use crate::demo;
use crate::runtime::clock;
use crate::runtime::driver::{self, Wiring};
use crate::runtime::failure::Failure;
use crate::runtime::feed::{Event, Feed};
use crate::runtime::handle::Handle;
use crate::runtime::session::Core;
use crate::serve::daemon;
use crate::serve::server::Server;
use crate::serve::steer::Steer;

/// Short, so that a held fall is released while someone is still looking.
const WINDOW_MS: u64 = 10_000;

#[derive(Debug, Args)]
#[command(mut_arg("window", |arg| arg.help("How long a fall waits before it is published [default: 10s]")))]
pub struct Options {
    /// Steer three simulated clusters instead: one scales, one is drained, one falls silent
    #[arg(long)]
    fleet: bool,
    /// With --fleet, where to answer HAProxy's agent checks
    #[arg(long, value_name = "ADDRESS:PORT", requires = "fleet")]
    agent_listen: Option<String>,
    #[command(flatten)]
    debounce: DebounceOptions,
    #[command(flatten)]
    server: ServerOptions,
    #[command(flatten)]
    zone: ZoneOptions,
}

impl Options {
    pub async fn run(mut self, global: &Global) -> Result<(), Failure> {
        if self.fleet {
            return daemon::until_stopped(self.steer()).await;
        }
        let window = *self.debounce.window.get_or_insert(WINDOW_MS);
        let mut core = Core::open(global.wasm.settings())?;
        let mut settings = global.settings();
        settings.debounce = Some(self.debounce.rule());
        core.call(settings)?;
        core.call(Follow::default())?;
        let server = Server::bind(self.server.settings(&self.zone)).await?;
        let (cluster, life) = demo::start()?;
        let core = driver::spawn(
            core,
            Wiring {
                server: Some(cluster),
                ..Wiring::default()
            },
        );
        let url = server.url();
        note(&format!("A simulated cluster is served at {url}/"));
        note(&format!(
            "A rise is published at once, and a fall after {}s. Ctrl-C stops it.",
            window as f64 / 1000.0
        ));
        note(&format!(
            "In another terminal, try: headcount --daemon {url} why shop/checkout"
        ));
        note("");
        daemon::until_stopped(async {
            tokio::try_join!(
                daemon::serve(core.clone(), None, server),
                life,
                narrate(core)
            )?;
            Ok(())
        })
        .await
    }

    async fn steer(&self) -> Result<(), Failure> {
        let settings = self.server.settings(&self.zone);
        let steer = Steer::bind(settings, self.agent_listen.as_deref()).await?;
        note(&format!(
            "Three simulated clusters are served at {}/",
            steer.url()
        ));
        note(&format!(
            "A silent one loses its weight after {}s. Ctrl-C stops it.",
            demo::fleet::GRACE / 1000
        ));
        note("");
        let (shared, life) = demo::fleet::start(note);
        tokio::select! {
            never = steer.serve(shared.clone()) => match never {},
            never = life => match never {},
            outcome = fleet::follow(Format::Table, shared, &[]) => outcome,
        }
    }
}

/// Prints a row whenever a Service's ready or published count moves.
async fn narrate(mut core: Handle) -> Result<(), Failure> {
    core.wait_for(|state| state.synced).await?;
    let mut feed = Feed::new(core, WatchServices::default());
    let started = clock::now();
    let mut table = Table::new(&["SECOND", "SERVICE", "READY", "PUBLISHED", "NOTE"]);
    let mut shown = BTreeMap::new();
    loop {
        let mut rows = Vec::new();
        for (_, event) in feed.next().await? {
            let services = match event {
                Event::Set { items } => items,
                Event::Add { item } => vec![item],
                Event::Remove { .. } | Event::Status(_) => Vec::new(),
            };
            for service in services {
                let name = format!("{}/{}", service.namespace, service.name);
                let counts = (service.ready, service.published);
                let before = shown.insert(name.clone(), counts);
                if before != Some(counts) {
                    let second = (clock::now().since(started) / 1000).to_string();
                    rows.push(vec![
                        second,
                        name,
                        service.ready.to_string(),
                        joined(service.published),
                        remark(&service, before.and_then(|(_, published)| published)),
                    ]);
                }
            }
        }
        emit(|out: &mut dyn Write| table.write(out, rows))?;
        feed.changed().await?;
    }
}

fn remark(service: &ServiceItem, was_published: Option<u32>) -> String {
    match service.hold {
        Some(hold) if service.published > Some(service.ready) => {
            format!(
                "fall held for {}s",
                hold.until.since(clock::now()).div_ceil(1000)
            )
        }
        Some(_) => "rise waits for the minimum interval".to_owned(),
        None if service.ready == 0 => "no ready backend".to_owned(),
        None if was_published.is_none() => String::new(),
        None if service.published > was_published => "rise published".to_owned(),
        None if service.published < was_published => "fall published".to_owned(),
        None => "the dip was never published".to_owned(),
    }
}
