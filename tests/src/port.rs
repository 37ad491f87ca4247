//! Loopback ports that no other test, in this process or another, is given.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::ops::Range;

use socket2::{Domain, Socket, Type};

/// Below the range from which the kernel picks, so no outgoing connection takes the port of a
/// stopped server.
const PORTS: Range<u16> = 12_000..22_000;

/// A port that is free for TCP and UDP, and stays reserved until this process exits.
pub fn free_port() -> u16 {
    for port in std::iter::repeat_with(|| fastrand::u16(PORTS)).take(PORTS.len()) {
        // Holding a twin port is the reservation: it is atomic, and the kernel ends it however we
        // exit.
        let twin = port + (PORTS.end - PORTS.start);
        let Ok(reservation) = TcpListener::bind((Ipv4Addr::LOCALHOST, twin)) else {
            continue;
        };
        if probe_tcp(port).is_ok() && UdpSocket::bind((Ipv4Addr::LOCALHOST, port)).is_ok() {
            std::mem::forget(reservation);
            return port;
        }
    }
    panic!("no free port in {PORTS:?}");
}

/// Binds, and does not listen. A child that another thread is starting holds a copy of this socket
/// until it executes its program, and a listening copy would keep our caller from the port.
fn probe_tcp(port: u16) -> io::Result<()> {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, port)).into())
}
