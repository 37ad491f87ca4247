//! The authoritative DNS server. The core decides which records exist; this moves them over UDP and TCP.

mod cache;
mod message;
mod records;

use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Once};
use std::time::Duration;

use clap::Args;
use headcount_api::ops::Resolve;
use headcount_core::discovery::{Domain, Zone};
use headcount_registry::DnsOptions;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UdpSocket};

use self::cache::Cache;
use self::message::{Question, Request, Transport};
use self::records::Answer;
use crate::connections;
use crate::driver::Handle;
use crate::failure::Failure;

/// A larger datagram is cut off, and then reads as malformed.
const LARGEST_QUERY: usize = 4096;
const MOST_CONNECTIONS: usize = 128;
/// How long a TCP client has to send a question and take its answer.
const PATIENCE: Duration = Duration::from_secs(10);

/// The zone that `--dns-listen` serves and `skydns://` writes.
#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "DNS")]
pub struct ZoneOptions {
    /// The zone of --dns-listen and skydns://
    #[arg(long, value_name = "ZONE", default_value_t = DnsOptions::default().zone)]
    dns_zone: Domain,
    /// How long a record may be cached
    #[arg(long, value_name = "DURATION", value_parser = seconds, default_value = "5s")]
    dns_ttl: u32,
}

fn seconds(text: &str) -> Result<u32, String> {
    match headcount_core::parse_duration(text).map_err(|error| error.to_string())? {
        millis @ ..=86_400_000 if millis % 1000 == 0 => Ok((millis / 1000) as u32),
        _ => Err("it must be whole seconds, and at most 24h".to_owned()),
    }
}

impl ZoneOptions {
    pub fn for_registries(&self) -> DnsOptions {
        DnsOptions {
            zone: self.dns_zone.clone(),
            ttl: self.dns_ttl,
        }
    }
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "DNS")]
pub struct ListenOptions {
    /// Where to serve DNS, over UDP and TCP
    #[arg(long, value_name = "ADDRESS:PORT")]
    dns_listen: Option<String>,
    /// An address of the zone's name server, ns.dns.ZONE; repeatable [default: that of --dns-listen]
    #[arg(long, value_name = "ADDRESS", requires = "dns_listen")]
    dns_advertise: Vec<IpAddr>,
}

/// Bound sockets.
pub struct Server {
    udp: UdpSocket,
    tcp: TcpListener,
    pub address: SocketAddr,
    zone: Zone,
    ttl: u32,
}

impl ListenOptions {
    /// `check` may refuse the address before anything listens on it.
    pub async fn bind(
        &self,
        options: &ZoneOptions,
        check: impl Fn(SocketAddr) -> Result<(), Failure>,
    ) -> Result<Option<Server>, Failure> {
        let Some(listen) = &self.dns_listen else {
            return Ok(None);
        };
        let (tcp, address) = connections::bind(listen, "--dns-listen", check).await?;
        let udp = UdpSocket::bind(address)
            .await
            .map_err(connections::cannot_listen(listen, "--dns-listen"))?;
        let mut zone = Zone::default();
        (zone.name, zone.server_addresses) = (options.dns_zone.clone(), self.dns_advertise.clone());
        if zone.server_addresses.is_empty() && !address.ip().is_unspecified() {
            zone.server_addresses.push(address.ip());
        }
        Ok(Some(Server {
            udp,
            tcp,
            address,
            zone,
            ttl: options.dns_ttl,
        }))
    }
}

impl Server {
    pub async fn serve(self, core: Handle) -> Infallible {
        let Server {
            udp,
            tcp,
            address,
            zone,
            ttl,
        } = self;
        tracing::info!(%address, zone = zone.name.as_str(), "serving DNS");
        let responder = Arc::new(Responder {
            core,
            zone,
            ttl,
            cache: Cache::default(),
            overflow: Once::new(),
        });
        let streams = connections::accept(tcp, MOST_CONNECTIONS, |stream, _| {
            responder.clone().converse(stream)
        });
        tokio::select! {
            never = responder.serve_datagrams(&udp) => never,
            never = streams => never,
        }
    }
}

struct Responder {
    core: Handle,
    zone: Zone,
    ttl: u32,
    cache: Cache,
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

    async fn converse(self: Arc<Self>, mut stream: TcpStream) {
        while let Ok(Some(())) = tokio::time::timeout(PATIENCE, self.exchange(&mut stream)).await {}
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
            Ok(question) => self.answer(question).await,
            Err(code) => Arc::new(Answer::failure(*code)),
        };
        let (reply, is_whole) = request.reply(&answer, transport).ok()?;
        if let (Ok(Question { name, .. }), Transport::Tcp, false) = (&question, transport, is_whole)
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

    async fn answer(&self, question: &Question) -> Arc<Answer> {
        // Read before asking, so that an answer is never kept under a later pulse than its own.
        let pulse = self.core.state().pulse;
        if let Some(answer) = self.cache.get(pulse, question) {
            return answer;
        }
        let op = Resolve {
            name: question.name.clone(),
            kind: question.kind,
            zone: self.zone.clone(),
        };
        let resolution = self.core.call(op).await.ok();
        match resolution
            .and_then(|resolution| Answer::encode(&question.name, &resolution, self.ttl).ok())
        {
            Some(answer) => self.cache.put(pulse, question, answer),
            None => Arc::new(Answer::failure(hickory_proto::op::ResponseCode::ServFail)),
        }
    }
}
