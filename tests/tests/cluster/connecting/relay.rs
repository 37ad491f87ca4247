//! What may stand between a client and the shared control plane. Whatever a client asks for, it
//! leads only there.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use headcount_tests::{ControlPlane, free_port};

/// The user and the password that the proxies want, as a URL has them.
pub const LOGIN: &str = "me:p%40ss";

#[derive(Clone, Copy)]
pub enum Relay {
    Connect,
    Socks,
    /// Carries this many bytes a second from the server on each connection.
    Slow(usize),
    /// Each connection falls silent after this many bytes from the server.
    DiesAfter(u64),
    /// Closes each connection whose TLS greeting offers HTTP/2.
    OnlyHttp1,
    /// Closes each of the others.
    OnlyHttp2,
}

impl Relay {
    /// Gives the loopback port on which it listens.
    pub fn start(self) -> u16 {
        let port = free_port();
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).unwrap();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                thread::spawn(move || self.serve(client));
            }
        });
        port
    }

    fn serve(self, mut client: TcpStream) -> io::Result<()> {
        match self {
            Relay::Connect => greet_connect(&mut client)?,
            Relay::Socks => greet_socks(&mut client)?,
            Relay::OnlyHttp1 if offers_http2(&client)? => return Ok(()),
            Relay::OnlyHttp2 if !offers_http2(&client)? => return Ok(()),
            Relay::Slow(_) | Relay::DiesAfter(_) | Relay::OnlyHttp1 | Relay::OnlyHttp2 => {}
        }
        let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, ControlPlane::shared().port()))?;
        let mut from = client.try_clone()?;
        let mut to = server.try_clone()?;
        thread::spawn(move || {
            let _ = io::copy(&mut from, &mut to);
            to.shutdown(Shutdown::Both)
        });
        match self {
            Relay::Connect | Relay::Socks | Relay::OnlyHttp1 | Relay::OnlyHttp2 => {
                io::copy(&mut server, &mut client)?;
            }
            Relay::DiesAfter(bytes) => drop(io::copy(&mut server.take(bytes), &mut client)?),
            Relay::Slow(rate) => {
                let mut buffer = vec![0; rate / 10];
                while let length @ 1.. = server.read(&mut buffer)? {
                    client.write_all(&buffer[..length])?;
                    thread::sleep(Duration::from_millis(100));
                }
            }
        }
        Ok(())
    }
}

fn offers_http2(client: &TcpStream) -> io::Result<bool> {
    const PROTOCOLS: &[u8] = b"\x02h2\x08http/1.1";
    let mut greeting = [0; 4096];
    let length = client.peek(&mut greeting)?;
    Ok(greeting[..length]
        .windows(PROTOCOLS.len())
        .any(|it| it == PROTOCOLS))
}

fn take(client: &mut TcpStream, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    client.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn take_counted(client: &mut TcpStream) -> io::Result<Vec<u8>> {
    let length = take(client, 1)?[0];
    take(client, length.into())
}

fn greet_connect(client: &mut TcpStream) -> io::Result<()> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(take(client, 1)?[0].into());
    }
    assert!(
        head.starts_with("CONNECT 127.0.0.1:") && head.contains(&BASE64_STANDARD.encode("me:p@ss")),
        "{head}"
    );
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")
}

fn greet_socks(client: &mut TcpStream) -> io::Result<()> {
    const BY_PASSWORD: u8 = 2;
    assert_eq!(take(client, 1)?, [5]);
    assert!(take_counted(client)?.contains(&BY_PASSWORD));
    client.write_all(&[5, BY_PASSWORD])?;
    assert_eq!(take(client, 1)?, [1]);
    assert_eq!(take_counted(client)?, b"me");
    assert_eq!(take_counted(client)?, b"p@ss");
    client.write_all(&[1, 0])?;
    assert_eq!(take(client, 10)?[..8], [5, 1, 0, 1, 127, 0, 0, 1]);
    client.write_all(&[5, 0, 0, 1, 127, 0, 0, 1, 0, 0])
}
