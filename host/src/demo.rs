//! A simulated cluster. It answers lists and watches with JSON, so the demo runs the daemon's own
//! decoder and engine.

mod api_server;
mod control_plane;
pub mod fleet;
mod script;

use std::sync::Arc;
use std::time::Duration;

use self::api_server::Simulated;
use self::control_plane::ControlPlane;
use crate::runtime::cluster::ApiServer;
use crate::runtime::failure::Failure;

type Ended = Result<(), Failure>;

/// The cluster's API server, and the future that keeps things happening in it.
pub fn start() -> Result<(Arc<dyn ApiServer>, impl Future<Output = Ended>), Failure> {
    let server = Arc::new(Simulated::default());
    let mut plane = ControlPlane::new(server.clone())?;
    let mut script = script::Script::begin(&mut plane)?;
    let life = async move {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            script.next_second(&mut plane)?;
        }
    };
    Ok((server, life))
}
