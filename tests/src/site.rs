//! The usual scene of a publishing test: one namespace of a cluster, and an etcd to publish it to.

use std::process::Command;

use crate::control_plane::unique;
use crate::{ControlPlane, Daemon, Etcd, Namespace, eventually_eq, headcount_command};

/// A namespace and an empty registry, both the test's own.
pub struct Site {
    /// The namespace that the daemon watches.
    pub shop: Namespace,
    /// The registry.
    pub etcd: Etcd,
    /// The kubeconfig of daemons started from now on.
    pub kubeconfig: String,
}

impl Site {
    /// The owner id with which the daemon publishes.
    pub const OWNER: &str = "prod-eu";

    /// A site on the shared control plane.
    pub fn shared() -> Self {
        Self::on(ControlPlane::shared())
    }

    /// A site on any control plane.
    pub fn on(plane: &ControlPlane) -> Self {
        Self {
            shop: plane.namespace("shop"),
            etcd: Etcd::start(),
            kubeconfig: plane.kubeconfig(),
        }
    }

    /// `headcount run` with the site's cluster and registry, and no namespace chosen.
    pub fn command(&self, owner: &str, arguments: &[&str]) -> Command {
        let mut run = headcount_command(&[
            "run",
            "--kubeconfig",
            &self.kubeconfig,
            "--min-interval",
            "10ms",
        ]);
        run.args(["--registry", &self.etcd.registry(), "--owner", owner])
            .args(arguments);
        run
    }

    /// Starts a daemon that publishes the namespace, and does not wait for its first sync.
    pub fn spawn(&self, arguments: &[&str]) -> Daemon {
        Daemon::spawn(
            self.command(Self::OWNER, arguments)
                .args(["-n", self.shop.name()]),
        )
    }

    /// Starts a daemon that publishes the namespace, and waits until it is ready.
    pub fn start(&self, arguments: &[&str]) -> Daemon {
        self.spawn(arguments).ready()
    }

    /// The etcd key of a Service, named `NAME` or `NAMESPACE/NAME`.
    pub fn key(&self, service: &str) -> String {
        let (namespace, name) = service
            .split_once('/')
            .unwrap_or((self.shop.name(), service));
        format!("/service-registry/namespaces/{namespace}/services/{name}")
    }

    /// The count in the registry, or `None` without an entry.
    pub fn count(&self, service: &str) -> Option<usize> {
        self.etcd
            .get(&self.key(service))
            .map(|entry| count_in(&entry))
    }

    /// Waits until the registry has this count, or with `None` no entry.
    #[track_caller]
    pub fn wait_for(&self, service: &str, count: impl Into<Option<usize>>) {
        eventually_eq(
            &format!("the count of {service} in etcd"),
            count.into(),
            || self.count(service),
        );
    }

    /// Every count that the registry has had since the entry first appeared, in order, with `None`
    /// for a deletion. It comes from etcd's own history, so it misses no value, however brief.
    pub fn history(&self, service: &str) -> Vec<Option<usize>> {
        let entries = (1..=self.etcd.revision())
            .map(|revision| self.etcd.get_at(&self.key(service), revision));
        let mut counts: Vec<_> = entries
            .skip_while(Option::is_none)
            .map(|entry| Some(count_in(&entry?)))
            .collect();
        counts.dedup();
        counts
    }

    /// Passes a new Service through the daemon into the registry, and takes it out again. What the
    /// daemon was going to write for earlier changes, it has then written.
    #[track_caller]
    pub fn settle(&self) {
        let marker = unique("marker");
        self.shop.service_with_backends(&marker, 1);
        self.wait_for(&marker, 1);
        self.shop.delete("Service", &marker);
        self.wait_for(&marker, None);
    }
}

pub(crate) fn count_in(entry: &str) -> usize {
    let count = entry.lines().find_map(|line| {
        line.strip_prefix("    count: \"")?
            .strip_suffix('"')?
            .parse()
            .ok()
    });
    count.unwrap_or_else(|| panic!("no count in the entry:\n{entry}"))
}
