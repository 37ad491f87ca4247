//! The name of a Service or a pod, as it is typed.

use std::str::FromStr;

use headcount_core::Kind;

const FORMS: &str = "write NAME, NAMESPACE/NAME, KIND/NAME or KIND/NAMESPACE/NAME";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subject {
    pub namespace: Option<String>,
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
    pub fn service(text: &str) -> Result<Self, &'static str> {
        Subject::of(Kind::Service, text)
    }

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
