//! What the driver's tasks report to it, and the task that brings one list or watch.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::StreamExt;
use headcount_api::ops::Transport;
use headcount_api::{Fault, StreamId};
use headcount_core::publish::{Remarks, Reply};
use tokio::sync::mpsc;

use crate::runtime::cluster::ApiServer;

pub enum Input {
    Head {
        transport: Transport,
        status: u16,
        content_type: String,
    },
    Bytes(StreamId, Bytes),
    End(StreamId, Option<Fault>),
    /// From the registry with this index.
    Reply(usize, Remarks, Reply),
}

/// A request that the core has asked for.
pub struct Get {
    pub stream: StreamId,
    pub path: String,
    pub accept: String,
    pub compressed: bool,
}

/// Passes a response on as it arrives. However it ends, the last input says so.
pub async fn fetch(server: Arc<dyn ApiServer>, get: Get, inputs: mpsc::Sender<Input>) {
    let stream = get.stream;
    tracing::debug!(path = get.path, "GET");
    let mut response = match server.get(&get.path, &get.accept, get.compressed).await {
        Ok(response) => response,
        Err(fault) => {
            let _ = inputs.send(Input::End(stream, Some(fault))).await;
            return;
        }
    };
    let mut transport = Transport::default();
    transport.stream = stream;
    transport.retry_after_ms = response
        .retry_after
        .map(|wait| wait.as_secs().saturating_mul(1000));
    transport.pinged = response.is_pinged;
    let mut input = Input::Head {
        transport,
        status: response.status,
        content_type: response.content_type,
    };
    loop {
        let is_last = matches!(input, Input::End(..));
        // The next chunk is read only once there was room for this one, so a busy core slows the
        // server down.
        if inputs.send(input).await.is_err() || is_last {
            return;
        }
        input = match response.body.next().await {
            Some(Ok(chunk)) => Input::Bytes(stream, chunk),
            Some(Err(fault)) => Input::End(stream, Some(fault)),
            None => Input::End(stream, None),
        };
    }
}
