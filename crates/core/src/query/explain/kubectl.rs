//! The commands that fixes suggest. A manifest can give anything as a name, and people paste these
//! into a shell.

/// `kubectl describe pod -n NAMESPACE NAME`, for a `verb` and the `kind` as kubectl calls it.
pub(super) fn on(verb: &str, kind: &str, namespace: &str, name: &str) -> String {
    if is_mistakable(name) {
        return on_path(verb, kind, namespace, name);
    }
    format!(
        "kubectl {verb} {kind} -n {} {}",
        word(namespace),
        word(name)
    )
}

/// `kubectl scale -n NAMESPACE deployments/NAME`.
pub(super) fn on_path(verb: &str, kind: &str, namespace: &str, name: &str) -> String {
    format!(
        "kubectl {verb} -n {} {}",
        word(namespace),
        word(&format!("{kind}/{name}"))
    )
}

/// `kubectl edit apiservices/NAME`, for a kind without a namespace.
pub(super) fn on_cluster(verb: &str, kind: &str, name: &str) -> String {
    format!("kubectl {verb} {}", word(&format!("{kind}/{name}")))
}

/// The command that shows a container's log.
pub(super) fn logs(namespace: &str, pod: &str, container: &str) -> String {
    let pod = if is_mistakable(pod) {
        format!("pod/{pod}")
    } else {
        pod.to_owned()
    };
    format!(
        "kubectl logs -n {} {} -c {}",
        word(namespace),
        word(&pod),
        word(container)
    )
}

/// The command that shows the labels of a namespace's pods.
pub(super) fn pod_labels(namespace: &str) -> String {
    format!("kubectl get pods -n {} --show-labels", word(namespace))
}

/// Whether kubectl would take this name for a flag, such as `--all`, or for an object of another
/// kind.
fn is_mistakable(name: &str) -> bool {
    name.starts_with('-') || name.contains('/')
}

/// Text as one word of a shell.
fn word(text: &str) -> String {
    if !text.is_empty()
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-._/".contains(&byte))
    {
        return text.to_owned();
    }
    let mut word = String::from("'");
    for character in text.chars() {
        match character {
            // fish reads a backslash within quotes as an escape, so that goes outside them too.
            '\'' | '\\' => word.extend(['\'', '\\', character, '\'']),
            _ => word.push(character),
        }
    }
    word + "'"
}
