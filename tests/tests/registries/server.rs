//! A small HTTP server, for a fake or for a front that watches the requests to a real server.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::thread;

use headcount_tests::{Reply, free_port, http};
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName};
use serde_json::Value;

#[derive(Clone)]
pub struct Request {
    pub method: String,
    pub url: Url,
    pub headers: HeaderMap,
    /// Null when there is none.
    pub body: Value,
    /// The body, read as a form.
    pub form: BTreeMap<String, String>,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    }

    pub fn query(&self, name: &str) -> String {
        self.url
            .query_pairs()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.into())
            .unwrap_or_default()
    }

    /// Passes the request to the server on a loopback port.
    pub fn forward(&self, port: u16) -> (u16, Value) {
        let mut url = self.url.clone();
        url.set_port(Some(port)).unwrap();
        let request = http()
            .request(self.method.parse().unwrap(), url)
            .headers(self.headers.clone());
        let reply = Reply::to(if self.body.is_null() {
            request
        } else {
            request.body(self.body.to_string())
        })
        .unwrap();
        (
            reply.status,
            serde_json::from_str(&reply.body).unwrap_or(Value::String(reply.body)),
        )
    }
}

/// Answers one request at a time.
pub trait Handler: Send + 'static {
    fn answer(&mut self, request: &Request) -> (u16, Value);
}

pub struct Server<H> {
    pub port: u16,
    handler: Arc<Mutex<H>>,
}

impl<H: Handler> Server<H> {
    pub fn start(handler: H) -> Self {
        let port = free_port();
        let handler = Arc::new(Mutex::new(handler));
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        let weak = Arc::downgrade(&handler);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let weak = weak.clone();
                thread::spawn(move || serve(&stream, &weak));
            }
        });
        Self { port, handler }
    }

    pub fn state(&self) -> MutexGuard<'_, H> {
        self.handler.lock().unwrap()
    }
}

fn serve(mut stream: &TcpStream, handler: &Weak<Mutex<impl Handler>>) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let (Some((first, rest)), Some(handler)) = (head.split_first(), handler.upgrade()) else {
        return Ok(());
    };
    let [method, target, _] = first.split(' ').collect::<Vec<_>>()[..] else {
        return Ok(());
    };
    let pairs = rest.iter().filter_map(|line| line.split_once(": "));
    let mut headers: HeaderMap = pairs
        .map(|(k, v)| (k.parse::<HeaderName>().unwrap(), v.parse().unwrap()))
        .collect();
    let mut body =
        vec![
            0;
            headers
                .remove("content-length")
                .map_or(0, |n| n.to_str().unwrap().parse().unwrap())
        ];
    reader.read_exact(&mut body)?;
    // The target of a CONNECT is a host and a port.
    let url = format!("http://127.0.0.1/{}", target.trim_start_matches('/'))
        .parse()
        .unwrap();
    let mut form: Url = "http://127.0.0.1/".parse().unwrap();
    form.set_query(Some(&String::from_utf8_lossy(&body)));
    let form = form.query_pairs().into_owned().collect();
    let body = serde_json::from_slice(&body).unwrap_or_default();
    let (status, body) = handler.lock().unwrap().answer(&Request {
        method: method.into(),
        url,
        headers,
        body,
        form,
    });
    let body = if body == "" {
        String::new()
    } else {
        body.to_string()
    };
    let head = format!(
        "HTTP/1.1 {status} Status\r\nconnection: close\r\ncontent-length: {}",
        body.len()
    );
    stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes())
}
