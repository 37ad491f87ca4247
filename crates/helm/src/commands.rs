//! `check`, `why` and `services`. Helm needs a message for every failure, so each has its cause.

use std::slice;

use headcount_api::answer::{ServiceItem, Severity};
use headcount_api::ops::{self, Findings, Viewed};
use headcount_api::report::{self, Verdict};
use headcount_api::{Error, Session};
use headcount_console::check::CheckFlags;
use headcount_console::rows::{Columns, Row};
use headcount_console::services::Choice;
use headcount_console::subject::Subject;
use headcount_console::why::{Names, Target, is_unrouted, trace};
use headcount_console::{notes, several};
use headcount_core::Kind;

use crate::Outcome;
use crate::manifests::Manifests;
use crate::printer::{Format, Printer};

pub fn check(flags: &CheckFlags, manifests: Manifests<'_>, printer: &mut Printer<'_>) -> Outcome {
    let namespace = manifests.namespace();
    let audit = flags.audit(namespace.clone());
    let answer = manifests.load(printer)?.call(audit)?;
    printer.findings(&answer, slice::from_ref(&answer))?;
    // Whoever typed no -n would not know why Services are left out.
    let left_out = &answer.coverage.services_left_out;
    if let Some(namespace) = namespace
        && left_out.keys().any(|it| it.as_str() != namespace)
    {
        printer.warn(&format!(
            "Helm's namespace is {namespace}, from -n, HELM_NAMESPACE or the kubeconfig's context; -A checks the others too"
        ));
    }
    if printer.format != Format::Json || answer.checked == 0 {
        printer.note(&report::tally(&answer));
    }
    match flags.gate().verdict(&answer) {
        Verdict::Passed => Ok(()),
        Verdict::Empty => Err(
            "--fail-on-empty wants a Service; look at the command that made the input, and at -n"
                .into(),
        ),
        _ => Err(cause(&answer, flags.gate().fail_on).into()),
    }
}

/// The first of the gravest findings, and how many others fail the check.
fn cause(answer: &Findings, least: Option<Severity>) -> String {
    let failing = answer
        .findings
        .iter()
        .filter(|it| Some(it.severity) >= least);
    let mut text = "the check failed".to_owned();
    if let Some(gravest) = failing.clone().rev().max_by_key(|it| it.severity) {
        let sentence = report::sentence(gravest);
        text += &format!(
            ": {} [{}]",
            report::printable(&sentence),
            gravest.code.name()
        );
    }
    if let others @ 1.. = failing.skip(1).count() {
        text += &format!(" and {}", report::counted(others, "more finding"));
    }
    text
}

pub fn why(names: Names, manifests: Manifests<'_>, printer: &mut Printer<'_>) -> Outcome {
    let targets = names.targets()?;
    let usual = manifests.namespace();
    let is_several = targets.len() > 1;
    let own = Vec::from_iter(targets.iter().flat_map(Target::namespaces));
    let mut session = manifests.widened(&own).load(printer)?;
    let (answers, found) = gather(targets.into_iter().map(|target| match target {
        Target::Service(Subject { namespace, name }) => {
            let namespace = namespace.or(usual.clone());
            session.call(ops::Why { namespace, name })
        }
        Target::Other { text, .. } => session.call(trace(text, usual.clone())),
    }));
    if !answers.is_empty() {
        printer.findings(&several::findings(&answers, is_several), &answers)?;
    }
    found?;
    if is_unrouted(&answers) {
        return Err("no Ingress or route that was read takes this request".into());
    }
    Ok(())
}

pub fn services(
    choice: Choice,
    all_namespaces: bool,
    manifests: Manifests<'_>,
    printer: &mut Printer<'_>,
) -> Outcome {
    if !choice.names.is_empty() {
        return named_services(&choice.names, all_namespaces, manifests, printer);
    }
    let namespace = manifests.namespace();
    let mut op = ops::Services::default();
    op.namespace.clone_from(&namespace);
    op.label_selector = choice.selector;
    let list = load_and_warn(manifests, printer)?.call(op)?;
    if list.items.is_empty() && printer.format != Format::Json {
        let plural = <std::sync::Arc<ServiceItem>>::PLURAL;
        printer.note(&notes::none_found(plural, namespace.as_deref()));
    }
    Ok(printer.answer(&list, |out, wide| match &list.items[..] {
        [] => Ok(()),
        items => Columns::new(items, wide, namespace.is_some()).write(out, items, None),
    })?)
}

fn named_services(
    names: &[Subject],
    all_namespaces: bool,
    manifests: Manifests<'_>,
    printer: &mut Printer<'_>,
) -> Outcome {
    let usual = manifests.namespace();
    let own = Subject::namespaces(names, Kind::Service);
    let mut session = load_and_warn(manifests.widened(&own), printer)?;
    let mut ask = |Subject { namespace, name }| {
        let namespace = namespace.or(usual.clone());
        session.call(ops::Service { namespace, name })
    };
    let (answers, found) = gather(names.iter().map(|name| {
        ask(name.clone()).or_else(|error| name.without(Kind::Service).map_or(Err(error), &mut ask))
    }));
    if !answers.is_empty() {
        let items = Vec::from_iter(answers.iter().map(|it| it.service.clone()));
        printer.answer(&several::as_data(&answers, names.len() > 1), |out, wide| {
            Columns::of_named(&items, wide, all_namespaces).write(out, &items, None)
        })?;
    }
    found
}

/// Findings come with their own account of what was not read, and lists do not.
fn load_and_warn(manifests: Manifests<'_>, printer: &mut Printer<'_>) -> Outcome<Session> {
    let mut session = manifests.load(printer)?;
    for line in session.call(ops::LeftOut {})? {
        printer.warn(&format!("input left out: {line}"));
    }
    Ok(session)
}

/// The distinct answers, and whether every name had one.
fn gather<T: PartialEq>(
    results: impl Iterator<Item = Result<Viewed<T>, Error>>,
) -> (Vec<Viewed<T>>, Outcome) {
    let (mut answers, mut failures) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(answer) if answers.contains(&answer) => {}
            Ok(answer) => answers.push(answer),
            Err(error) => failures.push(error.message),
        }
    }
    match failures[..] {
        [] => (answers, Ok(())),
        _ => (answers, Err(failures.join("\n").into())),
    }
}
