//! From a name as a person gave it to one object, or to an error that helps.

use headcount_core::{Kind, Name, View};

use crate::{Error, ErrorCode, Session};

/// An empty namespace means all, as in Kubernetes.
pub(crate) fn one_namespace(namespace: &Option<String>) -> Option<&str> {
    namespace
        .as_deref()
        .filter(|namespace| !namespace.is_empty())
}

impl Session {
    /// The view for a question about one object, and that object's full name.
    pub(crate) fn find(
        &mut self,
        kind: Kind,
        namespace: &Option<String>,
        name: &str,
    ) -> Result<(View<'_>, Name), Error> {
        let namespace = one_namespace(namespace);
        let view = self.view_of(namespace)?;
        let name = resolve(view, kind, namespace, name)?;
        Ok((view, name))
    }
}

/// Finds a Service or a pod. Without a namespace, the name must be in only one.
pub(crate) fn resolve(
    view: View<'_>,
    kind: Kind,
    namespace: Option<&str>,
    name: &str,
) -> Result<Name, Error> {
    let mut found = view.find(kind, namespace, name);
    if found.len() > 1 {
        let message = format!(
            "{} namespaces have a {kind} named {name:?}; name one, such as {}",
            found.len(),
            listed(&found)
        );
        return Err(Error::new(ErrorCode::BadRequest, message));
    }
    if let Some(name) = found.pop() {
        return Ok(name);
    }
    let place = namespace
        .map(|namespace| format!(" in namespace {namespace:?}"))
        .unwrap_or_default();
    let nearest = view.nearest_names(kind, namespace, name);
    let hint = if nearest.is_empty() {
        String::new()
    } else {
        format!("; did you mean {}?", listed(&nearest))
    };
    let remark = remark(view, kind, namespace, name);
    Err(Error::new(
        ErrorCode::NotFound,
        format!("there is no {kind} named {name:?}{place}{remark}{hint}"),
    ))
}

/// Where an object that the view lacks may still be.
fn remark(view: View<'_>, kind: Kind, namespace: Option<&str>, name: &str) -> String {
    let Some(namespace) = namespace else {
        let unread = view.caveats().unread_namespaces;
        return unread
            .first()
            .map(|first| format!(", unless in {first}, which cannot be read"))
            .unwrap_or_default();
    };
    let registrations = if kind == Kind::Service {
        view.registrations(&Name::new(namespace, name))
    } else {
        Vec::new()
    };
    registrations
        .iter()
        .map(|entry| {
            format!(
                "; in {} it is {}: {}",
                entry.name,
                entry.state.name(),
                entry.message
            )
        })
        .collect()
}

pub(crate) fn listed(names: &[Name]) -> String {
    names
        .iter()
        .take(3)
        .map(Name::to_string)
        .collect::<Vec<_>>()
        .join(" or ")
}
