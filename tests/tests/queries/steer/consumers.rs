//! Real balancers and a real resolver, set up by the guide's own text, before two stand-in clusters.

use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::time::Duration;

use headcount_tests::{CoreDns, Folder, Process, Reply, answers, free_port, http, tool};

use super::Steer;

const GUIDE: &str = include_str!("../../../../docs/fleet.md");
pub const EAST: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 2);
pub const WEST: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 3);

/// The guide's block that starts with this comment, with other names and ports.
pub fn from_guide(title: &str, changes: &[(&str, String)]) -> String {
    let start = format!("# {title}\n");
    let block = GUIDE.split_once(&start).expect(title).1;
    let mut text = block.split_once("```").expect("its end").0.to_owned();
    for (old, new) in changes {
        assert!(text.contains(old), "{title} lacks {old}");
        text = text.replace(old, new);
    }
    assert!(!text.contains("203.0.113."), "nothing may leave loopback");
    text
}

/// Answers on [`EAST`] and [`WEST`] with the cluster's name, at the port that it returns.
pub fn start_clusters() -> u16 {
    let port = free_port();
    for (ip, name) in [(EAST, "east"), (WEST, "west")] {
        let listener = TcpListener::bind((ip, port)).unwrap();
        let reply =
            format!("HTTP/1.1 200 OK\r\nContent-Length: 4\r\nConnection: close\r\n\r\n{name}");
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let mut head = BufReader::new(&stream).lines().map_while(Result::ok);
                if head.any(|line| line.is_empty()) {
                    let _ = stream.write_all(reply.as_bytes());
                }
            }
        });
    }
    port
}

pub struct Balancer {
    url: String,
    _process: Process,
    _folder: Folder,
}

impl Balancer {
    pub fn haproxy(steer: &Steer, service: &str, clusters_port: u16) -> Self {
        let port = free_port();
        let changes = [
            ("shop/web", service.to_owned()),
            (":8080", format!(":{port}")),
            (
                "agent-port 8471",
                format!("agent-port {}", steer.agent_port),
            ),
            ("203.0.113.10:80", format!("{EAST}:{clusters_port}")),
            ("203.0.113.20:80", format!("{WEST}:{clusters_port}")),
        ];
        Self::start(
            "haproxy",
            &["-f"],
            &from_guide("haproxy.cfg", &changes),
            port,
        )
    }

    /// `edit` may change the guide's configuration.
    pub fn envoy(steer: &Steer, service: &str, edit: impl Fn(String) -> String) -> Self {
        let port = free_port();
        let changes = [
            ("shop/web", service.to_owned()),
            ("port_value: 8080", format!("port_value: {port}")),
            (
                "port_value: 8470",
                format!("port_value: {}", steer.daemon.port()),
            ),
        ];
        let flags = ["--disable-hot-restart", "--concurrency", "1", "-c"];
        Self::start(
            "envoy",
            &flags,
            &edit(from_guide("envoy.yaml", &changes)),
            port,
        )
    }

    fn start(program: &str, flags: &[&str], configuration: &str, port: u16) -> Self {
        let folder = Folder::default();
        let file = folder.write("configuration.yaml", configuration);
        let mut process = Process::spawn(tool(program).args(flags).arg(file));
        let url = format!("http://127.0.0.1:{port}/");
        process.wait_until(|| answers(http().get(&url)));
        Balancer {
            url,
            _process: process,
            _folder: folder,
        }
    }

    /// Whether east gets this percentage of the requests, within 2 points. None may fail.
    #[track_caller]
    pub fn gives_east(&self, percent: usize) -> bool {
        const REQUESTS: usize = 120;
        let mut east = 0;
        for _ in 0..REQUESTS {
            let reply = Reply::to(http().get(&self.url)).expect("a reply");
            east += usize::from(reply.success().body == "east");
        }
        is_near(east, REQUESTS, percent, 2)
    }
}

/// None and all are exact.
fn is_near(part: usize, whole: usize, percent: usize, points: usize) -> bool {
    let points = if percent.is_multiple_of(100) {
        0
    } else {
        points
    };
    (part * 100).abs_diff(percent * whole) <= points * whole
}

pub struct Resolver {
    socket: UdpSocket,
    query: Vec<u8>,
    _server: CoreDns,
}

impl Resolver {
    pub fn start(steers: &[Steer; 2], name: &str) -> Self {
        let changes = [
            (":8053", format!(":{}", steers[0].dns_port)),
            (":8054", format!(":{}", steers[1].dns_port)),
        ];
        let block = from_guide("Corefile", &changes);
        let plugins = block
            .strip_prefix("headcount.internal {")
            .expect("the zone");
        let server = CoreDns::start(plugins.trim_end().trim_end_matches('}'));
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        socket
            .connect((Ipv4Addr::LOCALHOST, server.port()))
            .unwrap();
        socket
            .set_read_timeout(Some(Duration::from_secs(30)))
            .unwrap();
        // One question, for A in class IN. `dig` would be too slow for thousands.
        let mut query = vec![0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0];
        for label in name.split('.') {
            query.push(label.len() as u8);
            query.extend(label.bytes());
        }
        query.extend([0, 0, 1, 0, 1]);
        Resolver {
            socket,
            query,
            _server: server,
        }
    }

    fn is_east(&self) -> bool {
        let mut reply = [0; 512];
        self.socket.send(&self.query).unwrap();
        let length = self.socket.recv(&mut reply).expect("a reply");
        let (code, answers) = (reply[3] & 15, reply[7]);
        assert_eq!((code, answers), (0, 1), "the code, and the answers");
        let address = &reply[length - 4..length];
        assert!(address == EAST.octets() || address == WEST.octets());
        address == EAST.octets()
    }

    /// Whether east is this percentage of the answers, within 3 points. None may fail. The draw is
    /// random, so a sample that misses is enlarged until chance cannot be the cause.
    pub fn gives_east(&self, percent: usize) -> bool {
        const SAMPLE: usize = 1000;
        let mut east = 0;
        (1..=10).any(|round| {
            east += (0..SAMPLE).filter(|_| self.is_east()).count();
            is_near(east, round * SAMPLE, percent, 3)
        })
    }
}
