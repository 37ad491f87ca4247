//! From an address to the rows that have it.

use std::collections::BTreeSet;
use std::net::IpAddr;

use super::ids::Id;

/// The families are kept apart because an IPv4 entry then takes 8 bytes instead of 24.
#[derive(Debug, Default)]
pub(crate) struct IpIndex {
    v4: BTreeSet<(u32, Id)>,
    v6: BTreeSet<([u8; 16], Id)>,
}

impl IpIndex {
    /// Replaces a row's `old` addresses by its `new` ones.
    pub fn update<I: Iterator<Item = IpAddr> + Clone>(&mut self, id: Id, old: Option<I>, new: Option<I>) {
        let (old, new) = (old.into_iter().flatten(), new.into_iter().flatten());
        if old.clone().eq(new.clone()) {
            return;
        }
        for ip in old {
            match ip {
                IpAddr::V4(ip) => self.v4.remove(&(ip.into(), id)),
                IpAddr::V6(ip) => self.v6.remove(&(ip.octets(), id)),
            };
        }
        for ip in new {
            match ip {
                IpAddr::V4(ip) => self.v4.insert((ip.into(), id)),
                IpAddr::V6(ip) => self.v6.insert((ip.octets(), id)),
            };
        }
    }

    pub fn get(&self, ip: IpAddr) -> impl Iterator<Item = Id> + '_ {
        let (v4, v6) = match ip {
            IpAddr::V4(ip) => (Some(self.v4.range((ip.into(), 0)..=(ip.into(), Id::MAX))), None),
            IpAddr::V6(ip) => (None, Some(self.v6.range((ip.octets(), 0)..=(ip.octets(), Id::MAX)))),
        };
        v4.into_iter().flatten().map(|(_, id)| *id).chain(v6.into_iter().flatten().map(|(_, id)| *id))
    }
}
