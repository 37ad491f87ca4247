//! The daemon keeps an etcd true to a cluster, through changes, restarts, handovers and faults.

mod choosing;
mod cnwan;
mod daemon_restart;
mod etcd_outage;
mod fleet;
mod ordeal;
mod ownership;
mod recording;
mod refusals;
mod rolling_update;
mod scaling;
mod standby;
mod status;
