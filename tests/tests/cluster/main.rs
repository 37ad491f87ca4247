//! Headcount as a client of Kubernetes: connecting, rights, outages, decoding and the Helm chart.

mod api_server_outage;
mod chart;
mod connecting;
mod decoders;
mod harness;
mod release;
mod rights;
mod secrets;
