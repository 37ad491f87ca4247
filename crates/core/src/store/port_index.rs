//! Finds a port by its name or number among thousands, and leaves their list in its order.

use super::NameIndex;
use super::ports::FEW_PORTS;
use crate::model::Arrange;
use crate::model::related::PortRef;

/// Reads the name and number at a position of the list.
type PortAt<'f, 'a> = &'f dyn Fn(usize) -> (&'a str, u16);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PortIndex {
    Few(usize),
    Many(Box<(NameIndex, Vec<u32>)>),
}

impl PortIndex {
    pub fn new(length: usize, port_at: PortAt<'_, '_>) -> Self {
        if length <= FEW_PORTS {
            return PortIndex::Few(length);
        }
        let by_name = NameIndex::new(&mut (0..length).map(|at| port_at(at).0));
        let mut by_number = Vec::from_iter(0..length as u32);
        by_number.arrange_by_key(|at| port_at(*at as usize).1);
        PortIndex::Many(Box::new((by_name, by_number)))
    }

    /// The first position that is wanted and fits. Only a sole port is found without being named.
    pub fn find(
        &self,
        port_at: PortAt<'_, '_>,
        wanted: &PortRef,
        fits: &dyn Fn(usize) -> bool,
    ) -> Option<usize> {
        let (by_name, by_number) = match self {
            PortIndex::Many(indexes) => &**indexes,
            PortIndex::Few(length) => {
                let is_wanted = |at: usize| match wanted {
                    PortRef::Name(name) => name == port_at(at).0,
                    PortRef::Number(number) => *number == port_at(at).1,
                    PortRef::Unset => *length == 1,
                };
                return (0..*length).find(|at| is_wanted(*at) && fits(*at));
            }
        };
        let positions = match wanted {
            PortRef::Name(name) => by_name.find(name, &|at| port_at(at).0),
            PortRef::Number(number) => by_number.run(&|at| port_at(*at as usize).1.cmp(number)),
            PortRef::Unset => &[],
        };
        positions.iter().map(|at| *at as usize).find(|at| fits(*at))
    }

    /// The first position with one of these numbers, or with this name unless it is empty.
    pub fn first_like(
        &self,
        port_at: PortAt<'_, '_>,
        name: &str,
        numbers: &[u16],
    ) -> Option<usize> {
        let name = (!name.is_empty()).then(|| PortRef::Name(name.into()));
        let wanted = numbers.iter().map(|it| PortRef::Number(*it)).chain(name);
        wanted
            .filter_map(|it| self.find(port_at, &it, &|_| true))
            .min()
    }
}
