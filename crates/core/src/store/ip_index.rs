//! From an address to the rows that have it.

use std::net::IpAddr;

use super::ids::Id;
use super::sorted::Sorted;

/// The families are kept apart because an IPv4 entry then takes 8 bytes instead of 24.
#[derive(Debug, Default)]
pub(crate) struct IpIndex {
    v4: Sorted<(u32, Id)>,
    v6: Sorted<([u8; 16], Id)>,
}

impl IpIndex {
    /// Replaces a row's `old` addresses by its `new` ones.
    pub fn update<I: Iterator<Item = IpAddr> + Clone>(
        &mut self,
        id: Id,
        old: Option<I>,
        new: Option<I>,
    ) {
        let old = old.into_iter().flatten();
        let new = new.into_iter().flatten();
        if old.clone().eq(new.clone()) {
            return;
        }
        // Removals come first, so that an address in both stays.
        for ip in old {
            match ip {
                IpAddr::V4(ip) => self.v4.discard(&(ip.into(), id)),
                IpAddr::V6(ip) => self.v6.discard(&(ip.octets(), id)),
            }
        }
        for ip in new {
            match ip {
                IpAddr::V4(ip) => self.v4.add((ip.into(), id)),
                IpAddr::V6(ip) => self.v6.add((ip.octets(), id)),
            }
        }
    }

    pub fn get(&self, ip: IpAddr) -> impl Iterator<Item = Id> + '_ {
        let (v4, v6) = match ip {
            IpAddr::V4(ip) => (Some(ids(&self.v4, ip.into())), None),
            IpAddr::V6(ip) => (None, Some(ids(&self.v6, ip.octets()))),
        };
        v4.into_iter().flatten().chain(v6.into_iter().flatten())
    }
}

fn ids<A: Ord + Copy>(entries: &Sorted<(A, Id)>, address: A) -> impl Iterator<Item = Id> {
    // No id is below zero, so this is where the address's entries start.
    let (Ok(first) | Err(first)) = entries.find(|other| other.cmp(&(address, 0)));
    entries
        .starting_at(first)
        .take_while(move |(other, _)| *other == address)
        .map(|(_, id)| *id)
}
