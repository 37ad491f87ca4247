//! The name of a Service, a pod or a namespace, as it is typed.

use std::str::FromStr;

use headcount_core::Kind;

const FORMS: &str = "write NAME, NAMESPACE/NAME, KIND/NAME or KIND/NAMESPACE/NAME";

/// A Service or a pod.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subject {
    /// Its namespace, if that was typed.
    pub namespace: Option<String>,
    /// Its name.
    pub name: String,
}

impl FromStr for Subject {
    type Err = &'static str;

    /// Reads `NAME` or `NAMESPACE/NAME`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split('/').collect::<Vec<_>>()[..] {
            ["." | "..", ..] | [.., "." | ".."] => {
                Err("write NAME or NAMESPACE/NAME, and not a path")
            }
            [name] if !name.is_empty() => Ok(Subject {
                namespace: None,
                name: name.to_owned(),
            }),
            [namespace, name] if !namespace.is_empty() && !name.is_empty() => Ok(Subject {
                namespace: Some(namespace.to_owned()),
                name: name.to_owned(),
            }),
            _ => Err(FORMS),
        }
    }
}

impl Subject {
    /// Reads a Service's name.
    pub fn service(text: &str) -> Result<Self, &'static str> {
        Subject::of(Kind::Service, text)
    }

    /// Reads a pod's name.
    pub fn pod(text: &str) -> Result<Self, &'static str> {
        Subject::of(Kind::Pod, text)
    }

    /// Also reads the kind before a name. A word that could be a namespace's is kept as that.
    fn of(kind: Kind, text: &str) -> Result<Self, &'static str> {
        match text.split_once('/') {
            Some((word, rest))
                if is_word_for(kind, word)
                    && (rest.contains('/') || word.contains(char::is_uppercase)) =>
            {
                rest.parse()
            }
            _ => text.parse(),
        }
    }

    /// The namespace that each reading of these names brings, if it does.
    pub fn namespaces(subjects: &[Subject], kind: Kind) -> Vec<Option<String>> {
        let readings = subjects
            .iter()
            .flat_map(|it| [Some(it.clone()), it.without(kind)]);
        readings.flatten().map(|it| it.namespace).collect()
    }

    /// What `svc/web` means unless a namespace is called `svc`.
    pub fn without(&self, kind: Kind) -> Option<Subject> {
        is_word_for(kind, self.namespace.as_deref()?).then(|| Subject {
            namespace: None,
            name: self.name.clone(),
        })
    }
}

fn is_word_for(kind: Kind, word: &str) -> bool {
    let short = if kind == Kind::Pod { "po" } else { "svc" };
    [short, kind.name(), kind.plural()]
        .iter()
        .any(|it| it.eq_ignore_ascii_case(word))
}

/// Reads the value of `-n`.
pub fn namespace(text: &str) -> Result<String, &'static str> {
    let is_plain = text
        .chars()
        .all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'));
    if !is_plain || !(1..=63).contains(&text.len()) {
        return Err(
            "a namespace has up to 63 lower-case letters, digits and '-'; repeat -n to name several",
        );
    }
    Ok(text.to_owned())
}
