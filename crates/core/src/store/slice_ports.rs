//! A slice's ports. A media server has thousands, and each of its Service's is looked for.

use std::ops::Deref;

use super::name_index::NameIndex;
use crate::model::object::{Port, ServicePort};

/// Up to here a scan is as quick as an index.
const FEW: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SlicePorts {
    ports: Box<[Port<'static>]>,
    by_name: Option<Box<NameIndex>>,
}

impl SlicePorts {
    /// See [`SliceRow::port_for`](super::SliceRow::port_for).
    pub(super) fn behind(&self, wanted: &ServicePort<'_>) -> Option<&Port<'static>> {
        let fits = |port: &&Port<'static>| {
            port.name == wanted.name && port.protocol == wanted.protocol && port.number != 0
        };
        let Some(index) = &self.by_name else {
            return self.ports.iter().find(fits);
        };
        let named = index.find(&wanted.name, &|at| self.ports[at].name.as_str());
        named.iter().map(|at| &self.ports[*at as usize]).find(fits)
    }
}

impl FromIterator<Port<'static>> for SlicePorts {
    fn from_iter<I: IntoIterator<Item = Port<'static>>>(ports: I) -> Self {
        let ports = Box::<[Port<'static>]>::from_iter(ports);
        let mut names = ports.iter().map(|port| port.name.as_str());
        let by_name = (ports.len() > FEW).then(|| NameIndex::new(&mut names).into());
        SlicePorts { ports, by_name }
    }
}

impl Deref for SlicePorts {
    type Target = [Port<'static>];

    fn deref(&self) -> &Self::Target {
        &self.ports
    }
}
