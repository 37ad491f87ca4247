//! The DNS server, as `dig` sees it.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::{TcpStream, UdpSocket};

use headcount_tests::{
    ControlPlane, Daemon, Dig, Folder, eventually_eq, free_port, headcount, objects, workspace,
};
use serde_json::json;

/// A daemon that serves `tests/data/discovery.yaml`, and Services with 100 and 5,000 backends in
/// `default`.
struct Server {
    daemon: Daemon,
    port: u16,
}

impl Server {
    fn start(arguments: &[&str]) -> Self {
        let port = free_port();
        let folder = Folder::default();
        for (name, ready) in [("hundred", 100), ("huge", 5000)] {
            let objects = [
                objects::service_without_selector(name),
                objects::slice(name, name, ready),
            ];
            folder.write(
                &format!("{name}.json"),
                format!("{}\n{}", objects[0], objects[1]),
            );
        }
        let shop = workspace().join("tests/data/discovery.yaml");
        let listen = format!("127.0.0.1:{port}");
        let fixed = [
            "-f",
            shop.to_str().unwrap(),
            "-f",
            &folder.path(""),
            "--dns-listen",
            &listen,
        ];
        Self {
            daemon: Daemon::start(&[&fixed, arguments].concat()),
            port,
        }
    }

    fn dig(&self, question: &str) -> Dig {
        Dig::ask(self.port, question)
    }
}

#[test]
fn every_type_of_record_is_served_over_udp_and_tcp() {
    let server = Server::start(&[]);
    let first = "0 1 8080 web-0.web.shop.svc.@";
    let second = "0 1 8081 10-0-0-2.web.shop.svc.@";
    let cases: [(&str, &[&str]); 24] = [
        ("A web.shop.svc.@", &["10.0.0.1", "10.0.0.2"]),
        ("AAAA web.shop.svc.@", &["fd00::1"]),
        ("SRV _http._tcp.web.shop.svc.@", &[first, second]),
        ("SRV web.shop.svc.@", &[first, second]),
        (
            "SRV _53._udp.resolver.shop.svc.@",
            &["0 1 5353 198-51-100-7.resolver.shop.svc.@"],
        ),
        ("A web-0.web.shop.svc.@", &["10.0.0.1"]),
        ("AAAA web-0.web.shop.svc.@", &["fd00::1"]),
        ("A 10-0-0-2.web.shop.svc.@", &["10.0.0.2"]),
        ("TXT web.shop.svc.@", &["\"count=2\""]),
        ("-x 10.0.0.2", &["10-0-0-2.web.shop.svc.@"]),
        ("-x fd00::1", &["web-0.web.shop.svc.@"]),
        ("-x 198.51.100.7", &["198-51-100-7.resolver.shop.svc.@"]),
        ("CNAME payments.shop.svc.@", &["pay.example.com."]),
        ("A payments.shop.svc.@", &["pay.example.com."]),
        (
            "A www.shop.svc.@",
            &["10.0.0.1", "10.0.0.2", "web.shop.svc.@"],
        ),
        ("NS @", &["ns.dns.@"]),
        ("A ns.dns.@", &["127.0.0.1"]),
        ("TXT dns-version.@", &["\"1.1.0\""]),
        ("ANY web.shop.svc.@", &["10.0.0.1", "10.0.0.2"]),
        ("PTR b._dns-sd._udp.@", &["default.svc.@", "shop.svc.@"]),
        (
            "PTR _services._dns-sd._udp.shop.svc.@",
            &["_53._udp.shop.svc.@", "_http._tcp.shop.svc.@"],
        ),
        (
            "PTR _http._tcp.shop.svc.@",
            &["empty._http._tcp.shop.svc.@", "web._http._tcp.shop.svc.@"],
        ),
        ("TXT empty._http._tcp.shop.svc.@", &["\"count=0\""]),
        (
            "PTR _services._dns-sd._udp.web.shop.svc.@",
            &["_http._tcp.web.shop.svc.@"],
        ),
    ];
    for transport in ["+notcp", "+tcp"] {
        for (question, data) in cases {
            let reply = server.dig(&format!("{transport} {question}"));
            assert_eq!(reply.data(), data, "{question}");
            assert_eq!(reply.flags, "qr aa rd", "{question}");
        }
    }
    assert!(server.dig("SOA @").data()[0].starts_with("ns.dns.@ hostmaster.@ "));
}

#[test]
fn browsing_a_service_gives_each_backend_with_all_that_resolves_it() {
    let reply = Server::start(&[]).dig("PTR _http._tcp.web.shop.svc.@");
    assert_eq!(
        reply.data(),
        [
            "10-0-0-2._http._tcp.web.shop.svc.@",
            "web-0._http._tcp.web.shop.svc.@"
        ]
    );
    let additional = [
        "10-0-0-2._http._tcp.web.shop.svc.@ SRV 0 1 8081 10-0-0-2.web.shop.svc.@",
        "10-0-0-2._http._tcp.web.shop.svc.@ TXT \"count=2\"",
        "web-0._http._tcp.web.shop.svc.@ SRV 0 1 8080 web-0.web.shop.svc.@",
        "web-0._http._tcp.web.shop.svc.@ TXT \"count=2\"",
        "10-0-0-2.web.shop.svc.@ A 10.0.0.2",
        "web-0.web.shop.svc.@ A 10.0.0.1",
        "web-0.web.shop.svc.@ AAAA fd00::1",
    ];
    assert_eq!(reply.additional, additional);
}

#[test]
fn a_missing_name_differs_from_a_missing_type_and_both_carry_the_soa() {
    let server = Server::start(&[]);
    for (question, status, apex) in [
        ("A nothing.shop.svc.@", "NXDOMAIN", "@"),
        ("A empty.shop.svc.@", "NXDOMAIN", "@"),
        ("A 10-0-0-3.web.shop.svc.@", "NXDOMAIN", "@"),
        ("SRV _http._udp.web.shop.svc.@", "NXDOMAIN", "@"),
        ("A nowhere.svc.@", "NXDOMAIN", "@"),
        ("A web\\.shop.svc.@", "NXDOMAIN", "@"),
        ("A *.shop.svc.@", "NXDOMAIN", "@"),
        ("-x 10.0.0.3", "NXDOMAIN", "10.in-addr.arpa."),
        ("AAAA resolver.shop.svc.@", "NOERROR", "@"),
        ("MX web.shop.svc.@", "NOERROR", "@"),
        ("A _tcp.web.shop.svc.@", "NOERROR", "@"),
        ("A shop.svc.@", "NOERROR", "@"),
        ("A svc.@", "NOERROR", "@"),
        ("A @", "NOERROR", "@"),
        ("NS 0.0.10.in-addr.arpa", "NOERROR", "10.in-addr.arpa."),
    ] {
        let reply = server.dig(question);
        assert_eq!(
            (&*reply.status, &*reply.flags, reply.answer.len()),
            (status, "qr aa rd", 0),
            "{question}"
        );
        assert!(
            reply.authority[0].starts_with(&format!("{apex} SOA ")),
            "{}",
            reply.text
        );
    }
}

#[test]
fn other_zones_and_other_work_are_turned_down() {
    let server = Server::start(&[]);
    for (question, status) in [
        ("A example.com", "REFUSED"),
        ("NS .", "REFUSED"),
        ("A not@", "REFUSED"),
        ("A x\\.@", "REFUSED"),
        ("-x 203.0.113.9", "REFUSED"),
        ("CH TXT dns-version.@", "REFUSED"),
        ("+comments AXFR @", "REFUSED"),
        ("+opcode=update SOA @", "NOTIMP"),
        ("+header-only", "FORMERR"),
        ("+edns=1 +noednsnegotiation SOA @", "BADVERS"),
    ] {
        let reply = server.dig(question);
        assert_eq!(
            (&*reply.status, reply.answer.len()),
            (status, 0),
            "{}",
            reply.text
        );
        assert!(
            !reply.flags.contains("aa") && !reply.flags.contains("ra"),
            "{}",
            reply.text
        );
    }
}

#[test]
fn names_come_back_in_the_letter_case_that_was_asked() {
    let server = Server::start(&[]);
    for name in [
        "rEsolver.SHOP.svc.HeadCount.internal.",
        "RESOLVER.shop.Svc.headcount.INTERNAL.",
    ] {
        assert_eq!(
            server.dig(&format!("A {name}")).answer,
            [format!("{name} A 198.51.100.7")]
        );
    }
}

#[test]
fn an_answer_is_cut_to_what_the_client_can_take_and_says_so() {
    let server = Server::start(&[]);
    let shape = |question: &str| {
        let reply = server.dig(question);
        (
            reply.answer.len(),
            reply.flags.contains("tc"),
            reply.text.contains("OPT PSEUDOSECTION"),
        )
    };
    // The header and the question take 56 bytes, an OPT record 11 and each address 16.
    assert_eq!(
        shape("+ignore +noedns A hundred.default.svc.@"),
        ((512 - 56) / 16, true, false)
    );
    assert_eq!(
        shape("+ignore +bufsize=100 A hundred.default.svc.@"),
        ((512 - 67) / 16, true, true)
    );
    assert_eq!(
        shape("+ignore +bufsize=4096 A hundred.default.svc.@"),
        ((1232 - 67) / 16, true, true)
    );
    assert_eq!(shape("A hundred.default.svc.@"), (100, false, true));
    assert_eq!(
        shape("+noedns +ignore PTR _http._tcp.web.shop.svc.@"),
        (2, false, false)
    );
    assert_eq!(
        shape("+tcp A huge.default.svc.@"),
        ((65535 - 64) / 16, true, true)
    );
    server.daemon.wait_for_log(&["64 KiB", "huge.default"]);
}

#[test]
fn every_backend_gets_to_come_first() {
    let server = Server::start(&[]);
    let firsts: BTreeSet<_> = (0..40)
        .map(|_| server.dig("A web.shop.svc.@").answer.remove(0))
        .collect();
    assert_eq!(firsts.len(), 2);
}

#[test]
fn a_malformed_packet_or_a_silent_connection_harms_no_other_client() {
    let server = Server::start(&[]);
    let idle: Vec<_> = (0..200)
        .map(|_| TcpStream::connect(("127.0.0.1", server.port)).unwrap())
        .collect();
    // One question, whose name points at itself.
    let looping = b"\x12\x34\0\0\0\x01\0\0\0\0\0\0\xc0\x0c\0\x01\0\x01";
    let formerr = b"\x12\x34\x80\x01\0\0\0\0\0\0\0\0";
    let (udp, mut reply) = (UdpSocket::bind("127.0.0.1:0").unwrap(), [0; 14]);
    // A fragment and a response get no reply, so the first that comes is the last packet's.
    for packet in [
        &b""[..],
        b"\x01\x02\x03",
        b"\x56\x78\x80\0\0\0\0\0\0\0\0\0",
        looping,
    ] {
        udp.send_to(packet, ("127.0.0.1", server.port)).unwrap();
    }
    let length = udp.recv(&mut reply).unwrap();
    assert_eq!(&reply[..length], formerr);

    let mut tcp = TcpStream::connect(("127.0.0.1", server.port)).unwrap();
    tcp.write_all(&[&[0, looping.len() as u8], &looping[..]].concat().repeat(2))
        .unwrap();
    for _ in 0..2 {
        tcp.read_exact(&mut reply).unwrap();
        assert_eq!(&reply[2..], formerr);
    }
    assert_eq!(server.dig("+tcp A web.shop.svc.@").data().len(), 2);
    drop(idle);
}

#[test]
fn the_zone_its_server_and_the_ttl_can_be_chosen() {
    let server = Server::start(&[
        "--dns-zone",
        "Pods.Example.",
        "--dns-ttl",
        "1m",
        "--dns-advertise",
        "2001:db8::53",
    ]);
    assert_eq!(
        server.dig("+ttlid AAAA web.shop.svc.pods.example").answer,
        ["web.shop.svc.pods.example. 60 AAAA fd00::1"]
    );
    assert_eq!(
        server.dig("NS pods.example").additional,
        ["ns.dns.pods.example. AAAA 2001:db8::53"]
    );
    assert_eq!(server.dig("A web.shop.svc.@").status, "REFUSED");
    headcount(&["run", "--dns-zone", "a..b"]).failure(2, &["--dns-zone", "headcount.internal"]);
    headcount(&["run", "--dns-ttl", "500ms"]).failure(2, &["--dns-ttl", "whole seconds"]);
}

#[test]
fn an_edns_option_is_ignored_whatever_it_holds() {
    let server = Server::start(&[]);
    for option in [
        "+subnet=0",
        "+subnet=192.0.2.0/24",
        "+ednsopt=8",
        "+ednsopt=8:00030000",
        "+ednsopt=65001:ff",
    ] {
        for transport in ["+notcp", "+tcp"] {
            let reply = server.dig(&format!("{transport} {option} A web.shop.svc.@"));
            assert_eq!(reply.data(), ["10.0.0.1", "10.0.0.2"], "{option}");
            assert!(reply.text.contains("EDNS: version: 0"), "{}", reply.text);
        }
    }
}

#[test]
fn a_kept_answer_follows_its_service_through_an_alias() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("shop");
    let mut alias = objects::service_without_selector("www");
    let target = format!("web.{}.svc.headcount.internal", shop.name());
    alias["spec"] = json!({"type": "ExternalName", "externalName": target});
    shop.create(&alias);
    let port = free_port();
    let listen = format!("127.0.0.1:{port}");
    let kubeconfig = plane.kubeconfig();
    let _daemon = Daemon::start(&[
        "--kubeconfig",
        &kubeconfig,
        "-n",
        shop.name(),
        "--dns-listen",
        &listen,
    ]);
    let records = || {
        Dig::ask(port, &format!("A www.{}.svc.@", shop.name()))
            .answer
            .len()
    };
    assert_eq!(records(), 1);
    shop.service_with_backends("web", 0);
    for ready in [2, 5, 0, 1] {
        shop.set_backends("web", ready);
        eventually_eq("the alias and the addresses", 1 + ready, records);
    }
}
