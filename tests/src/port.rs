//! Loopback ports that no other test, in this process or another, is given.

use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::ops::Range;

/// Below the range from which the kernel picks, so no outgoing connection takes the port of a
/// stopped server.
const PORTS: Range<u16> = 12_000..22_000;

/// A port that is free for TCP and UDP, and stays reserved until this process exits.
pub fn free_port() -> u16 {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    for port in std::iter::repeat_with(|| fastrand::u16(PORTS)).take(PORTS.len()) {
        // Holding a twin port is the reservation: it is atomic, and the kernel ends it however we
        // exit.
        let Ok(reservation) = bind(port + (PORTS.end - PORTS.start)) else {
            continue;
        };
        if bind(port).is_ok() && UdpSocket::bind((Ipv4Addr::LOCALHOST, port)).is_ok() {
            std::mem::forget(reservation);
            return port;
        }
    }
    panic!("no free port in {PORTS:?}");
}
