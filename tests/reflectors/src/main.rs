//! Three kube-rs reflectors on the cluster of `$KUBECONFIG`, which keep only what a count needs.
//! Prints `synced` and the number of pods when all are ready.
//!
//! Each list comes in one piece from the server's cache, or with `--streaming` as a streaming list.

use std::error::Error;
use std::fmt::Debug;
use std::mem::take;

use futures_util::StreamExt;
use k8s_openapi::api::core::v1::{Pod, PodSpec, PodStatus, Service};
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::runtime::reflector::{self, Store};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;

fn reflect<K>(client: &Client, config: &watcher::Config, trim: fn(&mut K)) -> Store<K>
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static,
{
    let (store, writer) = reflector::store();
    let events = watcher(Api::<K>::all(client.clone()), config.clone());
    let events = events.modify(move |object| {
        object.meta_mut().managed_fields = None;
        object.meta_mut().annotations = None;
        trim(object);
    });
    tokio::spawn(events.reflect(writer).for_each(async |event| {
        if let Err(error) = event {
            eprintln!("{error}");
            std::process::exit(1);
        }
    }));
    store
}

fn trim_pod(pod: &mut Pod) {
    let spec = take(&mut pod.spec).unwrap_or_default();
    let status = take(&mut pod.status).unwrap_or_default();
    let conditions = status.conditions.into_iter().flatten();
    let mut ready = Vec::from_iter(conditions.filter(|condition| condition.type_ == "Ready"));
    ready.shrink_to_fit();
    pod.spec = Some(PodSpec {
        node_name: spec.node_name,
        ..PodSpec::default()
    });
    pod.status = Some(PodStatus {
        phase: status.phase,
        pod_ips: status.pod_ips,
        conditions: Some(ready),
        ..PodStatus::default()
    });
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let client = Client::try_default().await?;
    let mut config = watcher::Config::default();
    if std::env::args().any(|argument| argument == "--streaming") {
        config = config.streaming_lists();
    } else {
        // With a page size, kube-rs leaves out `resourceVersion=0`.
        config = config.any_semantic();
        config.page_size = None;
    }
    let pods = reflect(&client, &config, trim_pod);
    let services = reflect::<Service>(&client, &config, |_| ());
    let slices = reflect::<EndpointSlice>(&client, &config, |_| ());
    tokio::try_join!(
        pods.wait_until_ready(),
        services.wait_until_ready(),
        slices.wait_until_ready()
    )?;
    println!("synced {}", pods.len());
    std::future::pending().await
}
