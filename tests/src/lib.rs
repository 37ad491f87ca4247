//! The harness of the end-to-end tests and benchmarks: real servers on loopback, and the real
//! `headcount` binary.
//!
//! Everything blocks, panics when it fails, and stops what it started when it is dropped.
//!
//! ```no_run
//! use headcount_tests::{ControlPlane, Daemon, eventually_eq};
//!
//! let plane = ControlPlane::shared();
//! let shop = plane.namespace("shop");
//! shop.service_with_backends("web", 3);
//! let daemon = Daemon::start(&["--kubeconfig", &plane.kubeconfig(), "-n", shop.name()]);
//! eventually_eq("ready backends", 3, || daemon.service(shop.name(), "web")["ready"].clone());
//! ```

mod api;
mod binary;
mod browser;
mod certificates;
mod consul;
mod control_plane;
mod daemon;
mod dns;
mod etcd;
mod folder;
mod helm;
mod http;
mod kubelet;
mod last_will;
pub mod modules;
mod namespace;
mod npm;
pub mod objects;
pub mod ordeal;
mod port;
mod process;
mod proxy;
pub mod release;
pub mod scaling;
mod site;
mod tool;
mod wait;

pub use api::Api;
pub use binary::{Output, headcount, headcount_command};
pub use browser::{Browser, StaticSite};
pub use certificates::Certificates;
pub use consul::ConsulAgent;
pub use control_plane::ControlPlane;
pub use daemon::Daemon;
pub use dns::{CoreDns, Dig};
pub use etcd::Etcd;
pub use folder::Folder;
pub use helm::HelmPlugin;
pub use http::{Reply, answers, http};
pub use kubelet::Kubelet;
pub use namespace::Namespace;
pub use npm::NpmProject;
pub use port::free_port;
pub use process::Process;
pub use proxy::Proxy;
pub use site::Site;
pub use tool::{corpus, dist, target, tool, tool_path, workspace};
pub use wait::{eventually, eventually_eq, eventually_some, never};
