//! Endpoints objects. Counts never come from them directly: in files, they are mirrored to slices.

use std::sync::Arc;

use super::{Pool, SliceRow, read_ip};
use crate::model::object::{Meta, Slice, value_of};
use crate::model::resource::Subset;
use crate::model::{Arrange, Location, Name, family, grouped};

const SKIP_MIRROR_LABEL: &str = "endpointslice.kubernetes.io/skip-mirror";
const LEADER_ANNOTATION: &str = "control-plane.alpha.kubernetes.io/leader";
/// The mirroring controller drops the rest of a subset, ready addresses last.
const MOST_MIRRORED: usize = 1000;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct EndpointsRow {
    pub name: Name,
    /// Whether it is a manifest. A saved one is most often the controller's.
    pub is_manifest: bool,
    /// Whether the mirroring controller would pass it over.
    pub skips_mirror: bool,
    /// What that controller would make of it: a slice for each subset and IP family.
    pub slices: Vec<SliceRow>,
    pub location: Option<Arc<Location>>,
}

impl EndpointsRow {
    pub fn new(
        meta: &Meta<'_>,
        subsets: &[Subset<'_>],
        location: Option<Arc<Location>>,
        pool: &mut Pool,
    ) -> Result<Self, String> {
        let mut slices = Vec::new();
        for subset in subsets {
            let mut endpoints = subset.endpoints.clone();
            endpoints.arrange_by_key(|endpoint| endpoint.ready == Some(false));
            endpoints.truncate(MOST_MIRRORED);
            let mut by_family = Vec::new();
            for endpoint in endpoints {
                let ip = read_ip("subsets[].addresses[].ip", &endpoint.address)?;
                by_family.push((family(ip), endpoint));
            }
            for (address_type, endpoints) in grouped(by_family) {
                let slice = Slice {
                    address_type,
                    ports: subset.ports.clone(),
                    endpoints,
                };
                let mut row = SliceRow::new(meta, &slice, pool)?;
                row.name.name = format!("{}-mirrored-{}", meta.name, slices.len()).into();
                row.service = pool.str(&meta.name);
                row.managed_by = pool.str(SliceRow::MIRROR);
                row.is_hand_written = false;
                slices.push(row);
            }
        }
        Ok(EndpointsRow {
            name: Name::new(pool.str(&meta.namespace), pool.str(&meta.name)),
            is_manifest: meta.uid.is_empty() && meta.resource_version.is_empty(),
            skips_mirror: value_of(&meta.labels, SKIP_MIRROR_LABEL) == Some("true")
                || value_of(&meta.annotations, LEADER_ANNOTATION).is_some(),
            slices,
            location,
        })
    }
}
