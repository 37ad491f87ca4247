//! A real Consul agent.

use serde_json::Value;

use crate::{Folder, Process, Reply, free_port, http, tool};

/// A development agent, which keeps its catalog in memory.
pub struct ConsulAgent {
    /// The HTTP port.
    pub port: u16,
    process: Process,
    folder: Folder,
}

impl ConsulAgent {
    /// The token that may do everything, where ACLs are on.
    pub const ROOT_TOKEN: &str = "11111111-2222-4333-8444-555555555555";

    /// `config` is added to that of a development agent.
    pub fn start(mut config: Value) -> Self {
        let port = free_port();
        let folder = Folder::default();
        for (name, port) in [
            ("http", port),
            ("serf_lan", free_port()),
            ("server", free_port()),
        ] {
            config["ports"][name] = port.into();
        }
        for name in ["dns", "grpc", "serf_wan"] {
            if config["ports"][name].is_null() {
                config["ports"][name] = (-1).into();
            }
        }
        config["disable_update_check"] = true.into();
        folder.write("consul.json", config.to_string());
        Self {
            port,
            process: launch(&folder, port),
            folder,
        }
    }

    /// Starts the agent again on the same ports, with an empty catalog.
    pub fn restart_empty(&mut self) {
        self.process.kill();
        self.process = launch(&self.folder, self.port);
    }

    /// Reads a path under `/v1/`.
    pub fn get(&self, path: &str) -> Value {
        send(http().get(format!("http://127.0.0.1:{}/v1/{path}", self.port)))
    }

    /// Writes to a path under `/v1/`.
    pub fn put(&self, path: &str, body: &Value) -> Value {
        send(
            http()
                .put(format!("http://127.0.0.1:{}/v1/{path}", self.port))
                .json(body),
        )
    }
}

fn send(request: reqwest::blocking::RequestBuilder) -> Value {
    Reply::to(request.header("X-Consul-Token", ConsulAgent::ROOT_TOKEN))
        .expect("Consul answers")
        .success()
        .json()
}

fn launch(folder: &Folder, port: u16) -> Process {
    let config = folder.path("consul.json");
    let flags = [
        "agent",
        "-dev",
        "-log-level=warn",
        "-node=agent",
        "-bind=127.0.0.1",
        "-config-file",
        &config,
    ];
    let mut process = Process::spawn(tool("consul").args(flags));
    let url = format!("http://127.0.0.1:{port}/v1/catalog/services");
    let services = || {
        Reply::to(
            http()
                .get(&url)
                .header("X-Consul-Token", ConsulAgent::ROOT_TOKEN),
        )
    };
    process.wait_until(|| services().is_ok_and(|reply| reply.body.contains("\"consul\"")));
    process
}
