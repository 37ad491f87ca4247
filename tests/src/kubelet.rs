//! Stands in for a kubelet, which needs a container runtime: it reports pods as running and runs
//! nothing.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use reqwest::Method;

use crate::{Namespace, Reply, objects};

/// Until it is dropped, makes a namespace's new pods ready and removes its terminating ones.
pub struct Kubelet {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Kubelet {
    /// Starts looking after the pods of `namespace`.
    pub fn start(namespace: &Namespace) -> Self {
        let namespace = namespace.clone();
        let (stop, stopped) = mpsc::channel();
        let thread = thread::spawn(move || {
            while stopped.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout)
            {
                // What fails, as when a pod has just gone or the server restarts, is tried again in
                // the next round.
                let _ = tend(&namespace);
            }
        });
        Self {
            stop,
            thread: Some(thread),
        }
    }
}

impl Drop for Kubelet {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

fn tend(namespace: &Namespace) -> reqwest::Result<()> {
    let api = &namespace.api;
    let pods = namespace.path("Pod");
    let list = Reply::to(api.request(Method::GET, &format!("{pods}?resourceVersion=0")))?.json();
    for pod in list["items"].as_array().into_iter().flatten() {
        let path = format!(
            "{pods}/{}",
            pod["metadata"]["name"].as_str().expect("a name")
        );
        if pod["metadata"]["deletionTimestamp"].is_string() {
            api.request(Method::DELETE, &format!("{path}?gracePeriodSeconds=0"))
                .send()?;
        } else if pod["status"]["podIP"].is_null() {
            let mut status = objects::running(true);
            // The list may be behind; with its version, the patch cannot give a pod a second
            // address.
            status["metadata"]["resourceVersion"] = pod["metadata"]["resourceVersion"].clone();
            api.patch_request(&format!("{path}/status"), &status)
                .send()?;
        }
    }
    Ok(())
}
