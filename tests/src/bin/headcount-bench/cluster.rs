//! A control plane filled with a generated cluster.

use std::collections::BTreeMap;
use std::fmt;
use std::process::Stdio;

use headcount_tests::{ControlPlane, answers, eventually, tool, workspace};
use reqwest::Method;

/// The collections that Headcount lists.
pub const LISTS: [&str; 3] = [
    "/api/v1/pods",
    "/api/v1/services",
    "/apis/discovery.k8s.io/v1/endpointslices",
];

pub struct Cluster {
    pub plane: ControlPlane,
    /// Ready backends by `namespace/name`.
    pub expected: BTreeMap<String, u64>,
}

impl Cluster {
    pub fn generate(arguments: &[String]) -> Self {
        Self::generate_on("etcd", arguments)
    }

    /// `etcd` is the name of an installed program.
    pub fn generate_on(etcd: &'static str, arguments: &[String]) -> Self {
        let mut plane = ControlPlane::start_on(etcd, &[]);
        plane.stop_api();
        eprintln!("filling etcd");
        let mut populate = tool("python");
        populate
            .arg(workspace().join("tests/tools/populate.py"))
            .arg(format!("--etcd-port={}", plane.etcd().port()));
        let output = populate
            .args(arguments)
            .stderr(Stdio::inherit())
            .output()
            .expect("Python starts");
        assert!(output.status.success(), "populate.py failed");
        let expected = serde_json::from_slice(&output.stdout).expect("the expected counts");

        plane.restart_api();
        for list in LISTS {
            // The server answers 429 until it has cached the collection.
            let path = format!("{list}?resourceVersion=0&fieldSelector=metadata.name=none");
            let cached = || answers(plane.api().request(Method::GET, &path));
            eventually("the API server's cache", cached);
        }
        Self { plane, expected }
    }

    pub fn pods(&self) -> usize {
        self.plane.etcd().count("/registry/pods/")
    }
}

impl fmt::Display for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} pods and {} Services",
            self.pods(),
            self.expected.len()
        )
    }
}
