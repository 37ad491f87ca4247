//! Three kube-rs reflectors with the full types, on the cluster of `$KUBECONFIG`. Prints `synced`
//! and the number of pods when all are ready. With `--slim`, managed fields and annotations are
//! dropped.

use std::error::Error;
use std::fmt::Debug;

use futures_util::StreamExt;
use k8s_openapi::api::core::v1::{Pod, Service};
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::runtime::reflector::{self, Store};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;

fn reflect<K>(client: &Client, slim: bool) -> Store<K>
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static,
{
    let (store, writer) = reflector::store();
    // From the server's cache, like the other peers, which is the faster choice.
    let events = watcher(
        Api::<K>::all(client.clone()),
        watcher::Config::default().any_semantic(),
    );
    let events = events.default_backoff().modify(move |object| {
        if slim {
            (
                object.meta_mut().managed_fields,
                object.meta_mut().annotations,
            ) = (None, None);
        }
    });
    tokio::spawn(events.reflect(writer).for_each(async |_| ()));
    store
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let client = Client::try_default().await?;
    let slim = std::env::args().any(|argument| argument == "--slim");
    let pods = reflect::<Pod>(&client, slim);
    let services = reflect::<Service>(&client, slim);
    let slices = reflect::<EndpointSlice>(&client, slim);
    tokio::try_join!(
        pods.wait_until_ready(),
        services.wait_until_ready(),
        slices.wait_until_ready()
    )?;
    println!("synced {}", pods.len());
    std::future::pending().await
}
