//! The paths and headers of list and watch requests.

use std::fmt::Write;

use super::Watch;

impl Watch {
    /// The namespace that narrows the requests.
    pub(super) fn scope(&self) -> Option<&str> {
        self.namespace.as_deref().filter(|_| self.kind.is_namespaced())
    }

    /// Whether the schema can read this kind from protobuf, and the caller wants that.
    pub(super) fn uses_protobuf(&self) -> bool {
        self.protobuf && !self.kind.is_workload()
    }

    pub(super) fn accept(&self) -> &'static str {
        if self.uses_protobuf() { "application/vnd.kubernetes.protobuf, application/json" } else { "application/json" }
    }

    /// The collection's path, with these parameters and the selectors. Empty parameters are left out.
    pub(super) fn path(&self, parameters: &[(&str, &str)]) -> String {
        let api_version = self.kind.api_version();
        let mut path = format!("/{}/{api_version}/", if api_version.contains('/') { "apis" } else { "api" });
        if let Some(namespace) = self.scope() {
            path.push_str("namespaces/");
            escape(&mut path, namespace);
            path.push('/');
        }
        path.push_str(self.kind.plural());
        let selectors = [("labelSelector", &self.label_selector), ("fieldSelector", &self.field_selector)]
            .map(|(name, selector)| (name, selector.as_deref().unwrap_or("")));
        for (index, (name, value)) in parameters.iter().chain(&selectors).filter(|pair| !pair.1.is_empty()).enumerate()
        {
            path.extend([if index == 0 { "?" } else { "&" }, name, "="]);
            escape(&mut path, value);
        }
        path
    }
}

fn escape(path: &mut String, text: &str) {
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) {
            path.push(byte.into());
        } else {
            let _ = write!(path, "%{byte:02X}");
        }
    }
}
