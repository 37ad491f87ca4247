//! A list of ports. A media server has thousands, and each of its Service's is looked for.

use std::ops::Deref;

use super::NameIndex;
use crate::model::object::Port;

/// Up to here a scan is as quick as an index.
pub(super) const FEW_PORTS: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Ports {
    ports: Box<[Port<'static>]>,
    by_name: Option<Box<NameIndex>>,
}

impl Ports {
    /// The first of this name that fits.
    pub fn named(&self, name: &str, fits: &dyn Fn(&Port<'_>) -> bool) -> Option<&Port<'static>> {
        let Some(index) = &self.by_name else {
            return self.ports.iter().find(|it| it.name == name && fits(it));
        };
        let named = index.find(name, &|at| self.ports[at].name.as_str());
        named
            .iter()
            .map(|at| &self.ports[*at as usize])
            .find(|it| fits(it))
    }
}

impl FromIterator<Port<'static>> for Ports {
    fn from_iter<I: IntoIterator<Item = Port<'static>>>(ports: I) -> Self {
        let ports = Box::<[Port<'static>]>::from_iter(ports);
        let mut names = ports.iter().map(|port| port.name.as_str());
        let by_name = (ports.len() > FEW_PORTS).then(|| NameIndex::new(&mut names).into());
        Ports { ports, by_name }
    }
}

impl Deref for Ports {
    type Target = [Port<'static>];

    fn deref(&self) -> &Self::Target {
        &self.ports
    }
}
