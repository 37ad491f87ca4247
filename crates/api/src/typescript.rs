//! The requests and answers as TypeScript, for the npm package.

use std::any::{TypeId, type_name};
use std::collections::{BTreeMap, HashSet};

use headcount_core::Debounce;
use headcount_core::publish::Policy;
use serde::de::DeserializeOwned;
use ts_rs::{Config, TS, TypeVisitor};

use crate::{Error, Op, request};

const SHORTHANDS: &str = r#"/** The name of a request. */
export type Op = keyof Operations;

/** A request's fields, other than `op`. */
export type Input<O extends Op> = Operations[O]["input"];

/** What a request answers. */
export type Answer<O extends Op> = Operations[O]["answer"];
"#;

/// The text of a `.d.ts` file.
///
/// # Panics
/// When two different types have one name.
pub fn typescript() -> String {
    let config = Config::new().with_large_int("number");
    let mut all = Declarations {
        config,
        seen: HashSet::new(),
        types: BTreeMap::new(),
        operations: String::new(),
    };
    request::describe_all(&mut all);
    // No answer holds the first, and `Configure` names the others only inside `Partial`.
    all.visit::<Error>();
    all.visit::<Debounce>();
    all.visit::<Policy>();
    let operations = all.operations;
    let types = String::from_iter(all.types.into_values());
    format!(
        "// Generated from Rust.\n\nexport interface Operations {{\n{operations}}}\n\n{SHORTHANDS}{types}"
    )
}

pub(crate) struct Declarations {
    config: Config,
    seen: HashSet<TypeId>,
    types: BTreeMap<String, String>,
    operations: String,
}

impl Declarations {
    /// A request's fields are written in place, since many share a name with their answer.
    pub fn operation<O: Op<Answer: TS + 'static> + TS + DeserializeOwned + 'static>(
        &mut self,
        name: &str,
    ) {
        let mut kebab = String::new();
        for letter in name.chars() {
            if letter.is_ascii_uppercase() && !kebab.is_empty() {
                kebab.push('-');
            }
            kebab.push(letter.to_ascii_lowercase());
        }
        let input = match O::inline(&self.config) {
            fields if !fields.starts_with('{') => "object".to_owned(),
            // ts-rs does not see `#[serde(default)]` on a struct.
            fields if serde_json::from_str::<O>("{}").is_ok() => format!("Partial<{fields}>"),
            fields => fields,
        };
        let docs = O::docs().unwrap_or_default();
        let answer = O::Answer::name(&self.config);
        self.operations += &format!("{docs}{kebab:?}: {{ input: {input}; answer: {answer} }};\n");
        O::visit_dependencies(self);
        self.visit::<O::Answer>();
    }
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        if !self.seen.insert(TypeId::of::<T>()) {
            return;
        }
        // Only derived types have a path. The others are TypeScript's own.
        if T::output_path().is_some() {
            // ts-rs lets a `*/` in the text end the comment.
            let docs = T::docs().unwrap_or_default().replace("`*/", "`*\\/");
            let declaration = format!("\n{docs}export {}\n", T::decl(&self.config));
            let other = self
                .types
                .insert(T::ident(&self.config), declaration.clone());
            assert!(
                other.is_none_or(|other| other == declaration),
                "{} needs a `ts(rename)`",
                type_name::<T>()
            );
        }
        T::visit_dependencies(self);
        T::visit_generics(self);
    }
}
