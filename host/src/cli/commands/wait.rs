//! `headcount wait`: watches until Services have their backends, and says why if they do not.

use std::time::Duration;

use clap::Args;
use headcount_api::ops::{Unmet, Viewed, Waited};
use headcount_api::{Need, ops};
use headcount_core::object::ServiceType;
use headcount_core::{Kind, Millis, Time, parse_duration};

use crate::cli::flags::{Global, duration_of_at_least};
use crate::cli::output::{self, Format, Table, findings};
use crate::cli::source::{Question, Source, Subject, follow_cluster};
use crate::runtime::failure::Failure;
use crate::runtime::{clock, files};

/// After a timeout, so many Services are explained, within so long.
const MOST_EXPLAINED: usize = 10;
const TIME_TO_EXPLAIN: Duration = Duration::from_secs(10);

#[derive(Debug, Args)]
pub struct Options {
    /// The Services: NAME, NAMESPACE/NAME or service/NAME. -f adds those of manifests
    #[arg(value_name = "NAME", value_parser = Subject::service)]
    names: Vec<Subject>,
    /// Also wait for the Service and port of every admission webhook
    #[arg(long)]
    webhooks: bool,
    /// The fewest ready backends of each Service; 0 waits until none is ready
    #[arg(long, value_name = "N", default_value_t = 1)]
    ready: u32,
    /// Count only this port of the Service, by name or number
    #[arg(long, value_name = "PORT")]
    port: Option<String>,
    /// Count only the pods with these labels
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<String>,
    /// How long it must hold without a break
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = parse_duration)]
    stable_for: Millis,
    /// When to give up, say why, and exit with status 1
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration_of_at_least("1s"))]
    timeout: Millis,
}

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        self.check(global)?;
        let deadline = clock::now() + self.timeout;
        let mut request = ops::Wait::default();
        request.services = in_time(deadline, self.services(global)).await?;
        request.webhooks = self.webhooks;
        request.ready = Some(self.ready);
        request.port = self.port;
        request.label_selector = self.selector;
        request.stable_for_ms = self.stable_for;

        // The files only named the Services.
        let mut global = global.clone();
        global.files.clear();
        let answer = watch(global.clone(), request, deadline).await?;
        let printed = output::answer(format, &answer, |out, _| {
            let rows = answer.items.iter().map(|item| {
                vec![
                    item.namespace.to_string(),
                    item.name.to_string(),
                    item.ready.to_string(),
                    item.total.to_string(),
                ]
            });
            Table::new(&["NAMESPACE", "NAME", "READY", "TOTAL"]).write(out, rows)
        });
        if answer.done {
            return printed;
        }
        // JSON and YAML stay one document.
        if matches!(format, Format::Table | Format::Wide) && !answer.caveats.stale {
            let explained = explain(&global, format, &answer.unmet);
            let _ = tokio::time::timeout(TIME_TO_EXPLAIN, explained).await;
        }
        Err(Failure::negative(timed_out(&answer)))
    }

    fn check(&self, global: &Global) -> Result<(), Failure> {
        let problem = if global.daemon.is_some() {
            "wait watches the cluster itself, so that it misses no change; leave out --daemon"
        } else if self.names.is_empty() && global.files.is_empty() && !self.webhooks {
            "name a Service to wait for, or give -f or --webhooks"
        } else if self.stable_for >= self.timeout {
            "--stable-for must be shorter than --timeout"
        } else {
            return Ok(());
        };
        Err(Failure::usage(problem))
    }

    /// Each `NAMESPACE/NAME`, from the arguments and the manifests.
    async fn services(&self, global: &Global) -> Result<Vec<String>, Failure> {
        let mut subjects = Vec::new();
        for subject in &self.names {
            subjects.push(match subject.without(Kind::Service) {
                Some(bare) if !is_in_a_namespace(global, subject).await => bare,
                _ => subject.clone(),
            });
        }
        if !global.files.is_empty() {
            subjects.extend(manifests_services(global)?);
        }
        let home = match &global.namespaces[..] {
            _ if subjects.iter().all(|it| it.namespace.is_some()) => String::new(),
            [only] => only.clone(),
            [] if !global.all_namespaces => {
                let cluster = global.open_cluster().await?;
                cluster.client.default_namespace().to_owned()
            }
            _ => {
                return Err(Failure::usage(
                    "a Service that may not exist yet needs one namespace; give one -n, or write NAMESPACE/NAME",
                ));
            }
        };
        let full = |it: &Subject| format!("{}/{}", it.namespace.as_ref().unwrap_or(&home), it.name);
        Ok(subjects.iter().map(full).collect())
    }
}

/// Whether the first word of `svc/web` is a namespace's name. The Service may not exist yet, so any
/// Service there shows it. kubectl never prints the plural, and namespaces are often called so.
async fn is_in_a_namespace(global: &Global, subject: &Subject) -> bool {
    if subject.namespace.as_deref() == Some(Kind::Service.plural()) {
        return true;
    }
    let mut global = global.clone();
    global.files.clear();
    let question = Question::about(subject.namespace.clone(), Need::Services);
    let Ok(source) = Source::open(&global, question).await else {
        return false;
    };
    let list = source.ask(ops::Services::default()).await;
    list.is_ok_and(|list| !list.items.is_empty())
}

/// The Services of `-f` that can have backends. Those without a namespace are read as `default`'s,
/// so these go where `kubectl apply` would put them.
fn manifests_services(global: &Global) -> Result<Vec<Subject>, Failure> {
    let mut reading = global.clone();
    reading.namespaces.clear();
    let mut core = reading.open_core()?;
    reading.load_files(&mut core)?;
    files::warn_of_left_out(&mut core)?;
    let mut items = core.call(ops::Services::default())?.body.items;
    items.retain(|item| item.service_type != ServiceType::ExternalName);
    if items.is_empty() {
        return Err(Failure::usage(
            "the files have no Service to wait for; look at -f",
        ));
    }
    let subjects = items.iter().map(|item| Subject {
        namespace: (item.namespace != "default").then(|| item.namespace.to_string()),
        name: item.name.to_string(),
    });
    Ok(subjects.collect())
}

async fn in_time<T>(
    deadline: Time,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    tokio::select! {
        biased;
        outcome = work => outcome,
        () = clock::sleep_until(Some(deadline)) => {
            Err(Failure::unavailable("timed out before the API server had answered"))
        }
    }
}

/// Asks at each change, until the wait is over or the time is.
async fn watch(
    mut global: Global,
    mut request: ops::Wait,
    deadline: Time,
) -> Result<Viewed<Waited>, Failure> {
    global.namespaces.clear();
    if !request.webhooks {
        let namespaces = request.services.iter().filter_map(|it| it.split_once('/'));
        global
            .namespaces
            .extend(namespaces.map(|(namespace, _)| namespace.to_owned()));
        global.namespaces.sort();
        global.namespaces.dedup();
    }
    let need = Need::Wait {
        services: request.services.clone(),
        webhooks: request.webhooks,
        label_selector: request.label_selector.clone(),
    };
    let mut question = Question::followed(need);
    question.cluster_wide = true;
    let mut core = in_time(deadline, follow_cluster(&mut global, &question)).await?;
    loop {
        request.now = clock::now();
        let answer = core.call(request.clone()).await?;
        if answer.done || request.now >= deadline {
            return Ok(answer);
        }
        request.since = answer.since;
        let wake = answer.wake_at.map_or(deadline, |at| at.min(deadline));
        tokio::select! {
            changed = core.changed() => changed?,
            () = clock::sleep_until(Some(wake)) => {}
        }
    }
}

/// Prints `why`, which needs more of the cluster than was watched.
async fn explain(global: &Global, format: Format, unmet: &[Unmet]) {
    let mut subjects: Vec<_> = unmet.iter().map(|it| (&it.namespace, &it.name)).collect();
    subjects.dedup();
    for (namespace, name) in subjects.into_iter().take(MOST_EXPLAINED) {
        let namespace = Some(namespace.to_string());
        let name = name.to_string();
        let question = Question::about(namespace.clone(), Need::Why { name: name.clone() });
        let why = async {
            let source = Source::open(global, question).await?;
            let answer = source.ask(ops::Why { namespace, name }).await?;
            output::emit(|out| writeln!(out))?;
            findings::print(format, &answer)
        };
        // For a Service that does not exist, this has the near miss.
        if let Err(failure) = why.await {
            output::note(&failure.into_message());
        }
    }
}

fn timed_out(answer: &Viewed<Waited>) -> String {
    let mut causes = Vec::new();
    if answer.caveats.stale {
        causes.push("the view is stale, since the API server is not answering".to_owned());
    }
    for Unmet {
        namespace,
        name,
        message,
        ..
    } in &answer.unmet
    {
        causes.push(format!("{namespace}/{name} {message}"));
    }
    if causes.is_empty() {
        causes.push("it holds, but not yet for as long as --stable-for".to_owned());
    }
    format!("timed out: {}", causes.join("; "))
}
