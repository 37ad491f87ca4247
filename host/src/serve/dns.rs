//! The authoritative DNS server. The core decides which records exist; this moves them over UDP and
//! TCP.

mod cache;
mod message;
mod records;
mod sources;

use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Once};
use std::time::Duration;

use headcount_core::discovery::{Domain, Zone};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UdpSocket};

use self::message::{Question, Request, Transport};
use self::records::Answer;
pub use self::sources::Source;
use crate::runtime::failure::Failure;
use crate::serve::connections;

/// A larger datagram is cut off, and then reads as malformed.
const LARGEST_QUERY: usize = 4096;
const MOST_CONNECTIONS: usize = 128;
/// How long a TCP client has to send a question and take its answer.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(10);

/// Where to serve which zone.
pub struct Settings {
    /// `ADDRESS:PORT`, for UDP and TCP.
    pub listen: String,
    pub zone: Domain,
    /// In seconds.
    pub ttl: u32,
    /// The addresses of the zone's name server. Without any, that of `listen` stands in.
    pub advertised: Vec<IpAddr>,
}

/// Bound sockets.
pub struct Server {
    udp: UdpSocket,
    tcp: TcpListener,
    pub address: SocketAddr,
    zone: Zone,
    ttl: u32,
}

impl Server {
    /// `check` may refuse the address before anything listens on it.
    pub async fn bind(
        settings: Settings,
        check: impl Fn(SocketAddr) -> Result<(), Failure>,
    ) -> Result<Self, Failure> {
        let listen = &settings.listen;
        // TCP goes first, so that with port 0 both get the port that it is given.
        let (tcp, address) = connections::bind(listen, "--dns-listen", check).await?;
        let udp = UdpSocket::bind(address)
            .await
            .map_err(connections::cannot_listen(listen, "--dns-listen"))?;
        let mut zone = Zone::default();
        zone.name = settings.zone;
        zone.server_addresses = settings.advertised;
        if zone.server_addresses.is_empty() && !address.ip().is_unspecified() {
            zone.server_addresses.push(address.ip());
        }
        Ok(Server {
            udp,
            tcp,
            address,
            zone,
            ttl: settings.ttl,
        })
    }

    pub async fn serve(self, source: Source) -> Infallible {
        let Server {
            udp,
            tcp,
            address,
            zone,
            ttl,
        } = self;
        tracing::info!(%address, zone = zone.name.as_str(), "serving DNS");
        let source = source.ready().await;
        let responder = Arc::new(Responder {
            source,
            zone,
            ttl,
            overflow: Once::new(),
        });
        let streams = connections::accept(tcp, MOST_CONNECTIONS, |stream, _| {
            responder.clone().serve_connection(stream)
        });
        tokio::select! {
            never = responder.serve_datagrams(&udp) => never,
            never = streams => never,
        }
    }
}

struct Responder {
    source: Source,
    zone: Zone,
    ttl: u32,
    overflow: Once,
}

impl Responder {
    async fn serve_datagrams(&self, socket: &UdpSocket) -> Infallible {
        let mut packet = vec![0; LARGEST_QUERY];
        loop {
            // An error concerns one datagram, such as an earlier reply that could not be delivered.
            let Ok((length, client)) = socket.recv_from(&mut packet).await else {
                continue;
            };
            if let Some(reply) = self.reply(&packet[..length], Transport::Udp).await {
                let _ = socket.send_to(&reply, client).await;
            }
        }
    }

    async fn serve_connection(self: Arc<Self>, mut stream: TcpStream) {
        while let Ok(Some(())) =
            tokio::time::timeout(CLIENT_TIMEOUT, self.exchange(&mut stream)).await
        {}
    }

    async fn exchange(&self, stream: &mut TcpStream) -> Option<()> {
        let mut packet = vec![0; stream.read_u16().await.ok()?.into()];
        stream.read_exact(&mut packet).await.ok()?;
        let reply = self.reply(&packet, Transport::Tcp).await?;
        let length = u16::try_from(reply.len()).ok()?;
        stream
            .write_all(&[&length.to_be_bytes(), &reply[..]].concat())
            .await
            .ok()
    }

    async fn reply(&self, packet: &[u8], transport: Transport) -> Option<Vec<u8>> {
        let (request, question) = Request::read(packet)?;
        let answer = match &question {
            Ok(question) => self.source.answer(question, &self.zone, self.ttl).await,
            Err(code) => Arc::new(Answer::failure(*code)),
        };
        let (reply, is_whole) = request.reply(&answer, transport).ok()?;
        if !is_whole
            && matches!(transport, Transport::Tcp)
            && let Ok(Question { name, .. }) = &question
        {
            self.overflow.call_once(|| {
                tracing::warn!(
                    name,
                    "a DNS answer is cut off at 64 KiB; /sd/prometheus lists a Service of any size"
                );
            });
        }
        Some(reply)
    }
}
