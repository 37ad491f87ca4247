//! The order of the modules in the two large crates: each may name only itself and those before it.

use super::tokens::{Token, tokens};

struct Crate {
    sources: &'static str,
    /// Its top-level modules, lowest first.
    layers: &'static [&'static str],
}

const CRATES: [Crate; 2] = [
    Crate {
        sources: "crates/core/src/",
        layers: &[
            "model", "store", "backends", "tracker", "publish", "query", "fleet", "engine",
        ],
    },
    Crate {
        sources: "host/src/",
        layers: &["runtime", "serve", "demo", "cli"],
    },
];

/// What is wrong in one file, whose `path` starts at the workspace's root.
pub fn check(path: &str, source: &str) -> Vec<String> {
    let Some(krate) = CRATES.iter().find(|krate| path.starts_with(krate.sources)) else {
        return Vec::new();
    };
    let module = path[krate.sources.len()..].trim_end_matches(".rs");
    let module: Vec<_> = module.trim_end_matches("/mod").split('/').collect();
    let tokens = tokens(source);

    let mut faults = Vec::new();
    if let Some(own) = krate.layers.iter().position(|layer| *layer == module[0]) {
        for name in named_from_root(&tokens) {
            let reason = match krate.layers.iter().position(|layer| *layer == name.text) {
                Some(named) if named <= own => continue,
                Some(_) => format!("comes after `{}`, which may not name it", module[0]),
                None => "could hide a cycle; write `crate::FOLDER::…`".to_owned(),
            };
            faults.push((name.line, format!("`crate::{}` {reason}", name.text)));
        }
        for line in climbs_to_root(&tokens, module.len()) {
            let fault = "`super` climbs to the crate's root; write `crate::FOLDER::…`";
            faults.push((line, fault.to_owned()));
        }
    } else if !matches!(module[..], ["lib" | "main"]) {
        let layers = krate.layers.join(", ");
        faults.push((1, format!("this file belongs in one of {layers}")));
    }
    if module[0] != "cli" {
        for token in &tokens {
            if token.text == "clap" || token.text.starts_with("clap_") {
                let fault = "clap belongs in the host's `cli`; pass plain settings down";
                faults.push((token.line, fault.to_owned()));
            }
        }
    }
    faults
        .iter()
        .map(|(line, fault)| format!("{path}:{line}: {fault}"))
        .collect()
}

/// The first segment after each `crate::`, and of each member of a `crate::{…}`.
fn named_from_root<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut names = Vec::new();
    for (at, window) in tokens.windows(3).enumerate() {
        match [window[0].text, window[1].text, window[2].text] {
            ["crate", "::", "{"] => names.extend(members(&tokens[at + 2..])),
            ["crate", "::", _] => names.push(window[2]),
            // Another name for the root.
            ["crate", "as", _] | ["crate", "self", "as"] => names.push(Token {
                text: "self",
                line: window[0].line,
            }),
            _ => {}
        }
    }
    names
}

/// The first token of each member of the group that `tokens` starts with.
fn members<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut members = Vec::new();
    let mut depth = 0;
    for pair in tokens.windows(2) {
        match pair[0].text {
            "{" => depth += 1,
            "}" => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            break;
        }
        if depth == 1 && matches!(pair[0].text, "{" | ",") && pair[1].text != "}" {
            members.push(pair[1]);
        }
    }
    members
}

/// The lines on which `super` means the crate's root, in a file that is `depth` modules below it.
fn climbs_to_root(tokens: &[Token], mut depth: usize) -> Vec<usize> {
    let mut lines = Vec::new();
    // The depth outside each open brace.
    let mut outer = Vec::new();
    // How many `super`s the path at hand has had.
    let mut climbed = 0;
    for (at, token) in tokens.iter().enumerate() {
        let before = |distance| Some(tokens[at.checked_sub(distance)?].text);
        match token.text {
            "::" => continue,
            // `pub(super)` names nothing.
            "super" if tokens.get(at + 1).is_some_and(|next| next.text != ")") => {
                climbed += 1;
                if climbed == depth {
                    lines.push(token.line);
                }
                continue;
            }
            "{" => {
                outer.push(depth);
                if before(2) == Some("mod") {
                    depth += 1;
                } else {
                    // The members of `super::{…}` start where that path has got to.
                    depth = depth.saturating_sub(climbed);
                }
            }
            "}" => depth = outer.pop().unwrap_or(depth),
            _ => {}
        }
        climbed = 0;
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::check;

    const STORE: &str = "crates/core/src/store.rs";
    const TABLE: &str = "crates/core/src/store/table.rs";

    #[track_caller]
    fn assert_allowed(path: &str, source: &str) {
        assert_eq!(check(path, source), [""; 0]);
    }

    #[track_caller]
    fn assert_refused(path: &str, source: &str, words: &str) {
        let faults = check(path, source);
        assert!(
            faults.len() == 1 && faults[0].contains(words),
            "{source}: {faults:#?}"
        );
    }

    #[test]
    fn a_module_names_itself_and_earlier_ones() {
        assert_allowed(TABLE, "use crate::model::Pod; use crate::store::Id;");
        assert_allowed(TABLE, "use crate::{model::{Name, Pod}, store,};");
        assert_allowed(TABLE, "pub(crate) struct A(pub(in crate::store) u8);");
        assert_allowed("host/src/cli/run.rs", "use crate::demo::Cluster;");
        assert_allowed("crates/core/src/lib.rs", "pub use crate::engine::Engine;");
        assert_allowed("crates/wire/src/json.rs", "use crate::Error;");
    }

    #[test]
    fn a_later_module_is_refused_with_its_line() {
        let source = "/* a\n b */\nfn f() { crate::query::why(); }";
        assert_refused(TABLE, source, "table.rs:3: `crate::query` comes after");
        assert_refused(STORE, "use crate::{model::{A, B}, engine};", "engine");
        assert_refused(STORE, r#"#[serde(with = "crate::query::x")]"#, "query");
        assert_refused("host/src/runtime/jobs.rs", "use crate::serve;", "serve");
    }

    #[test]
    fn a_name_from_the_root_is_refused() {
        for source in [
            "use crate::Engine;",
            "use crate::{model::Pod, Engine};",
            "use crate::*;",
            "use crate as root;",
            "macro_rules! m { () => { $crate::Engine } }",
        ] {
            assert_refused(TABLE, source, "could hide a cycle");
        }
    }

    #[test]
    fn super_stops_short_of_the_root() {
        assert_allowed(TABLE, "use super::Id; use super::{A, B};");
        assert_allowed(STORE, "pub(super) fn f() {} mod tests { use super::*; }");
        assert_allowed(TABLE, "mod tests { use super::super::Id; }");
        for (path, source) in [
            (STORE, "use super::Engine;"),
            (STORE, "mod tests { fn f() {} } use super::Engine;"),
            (STORE, "mod tests { use super::super::Engine; }"),
            (TABLE, "use super::super::model::Pod;"),
            (TABLE, "use super::{Id, super::Engine};"),
            ("crates/core/src/store/mod.rs", "use super::Engine;"),
        ] {
            assert_refused(path, source, "climbs");
        }
    }

    #[test]
    fn comments_and_literals_name_nothing_and_hide_nothing() {
        for text in [
            "/// See [`crate::Engine`] and clap.\n",
            "/* /* nested */ crate::Engine */",
            r#"f("a \" crate::Engine // é");"#,
            r##"f(br#"a " crate::Engine \"#);"##,
            r#"fn f<'a>(_: &'a str) { ['"', '\'', '{', 'é']; }"#,
        ] {
            assert_allowed(STORE, text);
            assert_refused(STORE, &format!("{text} use crate::query;"), "query");
        }
    }

    #[test]
    fn a_file_outside_the_layers_is_refused() {
        assert_allowed("host/src/main.rs", "mod cli;");
        assert_refused("host/src/failure.rs", "", "belongs in one of runtime");
        assert_refused("crates/core/src/util/ids.rs", "", "belongs in one of");
    }

    #[test]
    fn clap_stays_in_cli() {
        assert_allowed("host/src/cli.rs", "use clap::Parser;");
        assert_refused("host/src/serve.rs", "#[derive(clap::Args)]", "clap");
        assert_refused("host/src/main.rs", "use clap_complete::Shell;", "clap");
    }
}
