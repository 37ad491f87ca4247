//! From a name as a person gave it to one object, or to an error that helps.

use headcount_core::{Kind, Name, View};

use crate::{Error, ErrorCode};

/// Finds a Service or a pod. Without a namespace, the name must be in only one.
pub(crate) fn resolve(view: View<'_>, kind: Kind, namespace: Option<&str>, name: &str) -> Result<Name, Error> {
    let mut found = view.find(kind, namespace, name);
    if found.len() > 1 {
        let message =
            format!("{} namespaces have a {kind} named {name:?}; name one, such as {}", found.len(), listed(&found));
        return Err(Error::new(ErrorCode::BadRequest, message));
    }
    found.pop().ok_or_else(|| {
        let place = namespace.map(|namespace| format!(" in namespace {namespace:?}")).unwrap_or_default();
        let nearest = view.nearest_names(kind, namespace, name);
        let hint = if nearest.is_empty() { String::new() } else { format!("; did you mean {}?", listed(&nearest)) };
        Error::new(ErrorCode::NotFound, format!("there is no {kind} named {name:?}{place}{hint}"))
    })
}

fn listed(names: &[Name]) -> String {
    names.iter().take(3).map(Name::to_string).collect::<Vec<_>>().join(" or ")
}
