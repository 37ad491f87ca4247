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
        let (old, new) = (old.into_iter().flatten(), new.into_iter().flatten());
        if old.clone().eq(new.clone()) {
            return;
        }
        for (ip, has) in old.map(|ip| (ip, false)).chain(new.map(|ip| (ip, true))) {
            match ip {
                IpAddr::V4(ip) => set(&mut self.v4, (ip.into(), id), has),
                IpAddr::V6(ip) => set(&mut self.v6, (ip.octets(), id), has),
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

fn set<T: Ord>(entries: &mut Sorted<T>, entry: T, has: bool) {
    match (entries.find(|other| other.cmp(&entry)), has) {
        (Ok(at), false) => drop(entries.remove(at)),
        (Err(at), true) => entries.insert(at, entry),
        _ => {}
    }
}

fn ids<A: Ord + Copy>(entries: &Sorted<(A, Id)>, address: A) -> impl Iterator<Item = Id> {
    let (Ok(first) | Err(first)) = entries.find(|other| other.cmp(&(address, 0)));
    entries
        .starting_at(first)
        .take_while(move |(other, _)| *other == address)
        .map(|(_, id)| *id)
}
