//! Addresses that a support bundle hides. A backend needs one to count, so it gets a made-up one
//! from a range that is never routed.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::{Ipv4Addr, Ipv6Addr};

use headcount_core::Text;
use headcount_core::object::{AddressType, Body, Endpoint, Meta};
use headcount_core::resource::{Details, Resource};

/// Whether an address was blanked on purpose. A mistyped one is still an error.
fn is_redacted(address: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_hexdigit() || ".:".contains(c);
    if address.chars().all(is_plain) {
        return false;
    }
    let address = address.to_ascii_lowercase();
    let is_crossed_out = |part: &str| !part.is_empty() && part.chars().all(|c| c == 'x');
    address.contains(['*', '<', '#'])
        || address.split(['.', ':', '-']).any(is_crossed_out)
        || ["redact", "hidden", "mask", "removed", "obfuscat"]
            .iter()
            .any(|word| address.contains(word))
}

/// Replaces or drops an object's redacted addresses, and tells whether it had any.
pub(super) fn replace(resource: &mut Resource<'_>) -> bool {
    let meta = &resource.meta;
    let mut found = false;
    match (&mut resource.body, &mut resource.details) {
        (Some(Body::Pod(pod)), _) => {
            for (place, ip) in pod.status.ips.iter_mut().enumerate() {
                found |= make_up(ip, (&meta.namespace, &meta.name, 0), place > 0);
            }
        }
        (Some(Body::Service(service)), _) => {
            // The pods' families are hidden too, so the Service must take either.
            if service.cluster_ips.iter().any(|ip| is_redacted(ip)) {
                service.families.clear();
            }
            for ips in [
                &mut service.cluster_ips,
                &mut service.external_ips,
                &mut service.ingress_ips,
            ] {
                found |= ips.iter().any(|ip| is_redacted(ip));
                ips.retain(|ip| !is_redacted(ip));
            }
        }
        (Some(Body::EndpointSlice(slice)), _) if slice.address_type != AddressType::FQDN => {
            let is_v6 = slice.address_type == AddressType::IPv6;
            found = replace_in(slice.endpoints.iter_mut(), meta, is_v6);
        }
        (_, Details::Endpoints(subsets)) => {
            let endpoints = subsets.iter_mut().flat_map(|subset| &mut subset.endpoints);
            found = replace_in(endpoints, meta, false);
        }
        _ => {}
    }
    found
}

/// An endpoint gets the address that its pod gets.
fn replace_in<'e, 'a: 'e>(
    endpoints: impl Iterator<Item = &'e mut Endpoint<'a>>,
    meta: &Meta<'_>,
    is_v6: bool,
) -> bool {
    let mut found = false;
    for (place, endpoint) in endpoints.enumerate() {
        let owner = match &endpoint.target {
            Some(target) => (&*meta.namespace, &*target.name, 0),
            None => (&*meta.namespace, &*meta.name, place as u32 + 1),
        };
        found |= make_up(&mut endpoint.address, owner, is_v6);
    }
    found
}

fn make_up(address: &mut Text<'_>, owner: (&str, &str, u32), is_v6: bool) -> bool {
    if !is_redacted(address) {
        return false;
    }
    let mut hasher = DefaultHasher::new();
    (owner.0, owner.1).hash(&mut hasher);
    let bits = (hasher.finish() as u32).wrapping_add(owner.2) & 0x07ff_ffff;
    *address = if is_v6 {
        Ipv6Addr::from_bits(0x100 << 112 | u128::from(bits))
            .to_string()
            .into()
    } else {
        Ipv4Addr::from_bits(0xf000_0000 | bits).to_string().into()
    };
    true
}
