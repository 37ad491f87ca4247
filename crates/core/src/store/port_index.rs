//! Finds one of a Service's ports among thousands, each of which may have a route of its own.

use super::NameIndex;
use super::ports::FEW_PORTS;
use crate::model::Arrange;
use crate::model::object::ServicePort;
use crate::model::related::PortRef;

/// Empty for few ports.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PortIndex(Option<Box<Positions>>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Positions {
    by_name: NameIndex,
    by_number: Vec<u32>,
}

impl PortIndex {
    pub fn new(ports: &[ServicePort<'_>]) -> Self {
        if ports.len() <= FEW_PORTS {
            return PortIndex(None);
        }
        let by_name = NameIndex::new(&mut ports.iter().map(|it| it.name.as_str()));
        let mut by_number = Vec::from_iter(0..ports.len() as u32);
        by_number.arrange_by_key(|at| ports[*at as usize].number);
        PortIndex(Some(Box::new(Positions { by_name, by_number })))
    }

    /// The first position that is wanted and fits. Only a sole port is found without being named.
    pub fn find(
        &self,
        ports: &[ServicePort<'_>],
        wanted: &PortRef,
        fits: &dyn Fn(usize) -> bool,
    ) -> Option<usize> {
        let Some(index) = &self.0 else {
            let is_wanted = |at: usize| match wanted {
                PortRef::Number(number) => ports[at].number == *number,
                PortRef::Name(name) => *ports[at].name == **name,
                PortRef::Unset => ports.len() == 1,
            };
            return (0..ports.len()).find(|at| is_wanted(*at) && fits(*at));
        };
        let positions = match wanted {
            PortRef::Number(number) => index
                .by_number
                .run(&|at| ports[*at as usize].number.cmp(number)),
            PortRef::Name(name) => index.by_name.find(name, &|at| ports[at].name.as_str()),
            PortRef::Unset => &[],
        };
        positions.iter().map(|at| *at as usize).find(|at| fits(*at))
    }
}
