//! What the last release offered is still offered. `cargo xtask compat` runs this: see
//! docs/compatibility.md.

mod chart;
mod cli;
mod files;
mod json;
mod packages;
mod rust;

use std::collections::BTreeSet;

use headcount_tests::release;

/// Statements about a surface, such as `run --window takes DURATION`. An addition only adds some.
type Facts = BTreeSet<String>;

/// Texts from the product, each with what was asked for it.
type Texts = Vec<(String, String)>;

/// A break that the check must see: with `from` replaced by `to` in the product's texts, it reports
/// `loses`.
struct Break {
    from: &'static str,
    to: &'static str,
    loses: &'static str,
}

/// A field that was null only has to be there, with any type.
fn lost_from<'a>(released: &'a Facts, offered: &Facts) -> Vec<&'a str> {
    let mut lost = Vec::new();
    for fact in released.iter().filter(|fact| !offered.contains(*fact)) {
        let has_type = match fact.strip_suffix(" is there") {
            Some(path) => offered
                .iter()
                .any(|other| other.starts_with(&format!("{path} is "))),
            None => false,
        };
        if !has_type {
            lost.push(fact.as_str());
        }
    }
    lost
}

/// Fails unless `texts` bear out every fact of the baseline, and would not after any one of
/// `breaks`.
#[track_caller]
fn assert_kept(
    baseline: &str,
    texts: &Texts,
    describe: impl Fn(&Texts) -> Facts,
    breaks: &[Break],
) {
    let offered = describe(texts);
    let released = release::baseline_lines(baseline, || offered.clone());
    let lost = lost_from(&released, &offered);
    assert!(
        lost.is_empty(),
        "the release promised this in {baseline}, and it no longer holds:\n  {}",
        lost.join("\n  ")
    );

    for Break { from, to, loses } in breaks {
        let broken = texts
            .iter()
            .map(|(asked, text)| (asked.clone(), text.replace(from, to)))
            .collect();
        let lost = lost_from(&released, &describe(&broken));
        assert!(
            lost.contains(loses),
            "with {to:?} for {from:?}, the check misses {loses:?}; it reports {lost:#?}"
        );
    }
}

fn input(name: &str) -> String {
    release::path(&format!("inputs/{name}"))
}
