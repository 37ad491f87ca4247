//! A reflector with a pretend clock, and the bytes that a server would send it.

use headcount_core::{Kind, Time};
use headcount_wire::{Action, Cause, Event, Fault, Reflector, Watch};

pub const JSON: &str = "application/json";
pub const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";

pub fn watch_of(kind: Kind) -> Watch {
    Watch {
        kind,
        namespace: None,
        label_selector: None,
        field_selector: None,
        once: false,
        protobuf: true,
    }
}

pub fn pods() -> Pretend {
    Pretend::new(watch_of(Kind::Pod), 1)
}

/// The same for a one-shot command.
pub fn pods_once() -> Pretend {
    let watch = Watch {
        once: true,
        ..watch_of(Kind::Pod)
    };
    Pretend::new(watch, 1)
}

pub struct Pretend {
    pub reflector: Reflector,
    pub now: Time,
    pub id: u32,
    pub cancelled: Vec<u32>,
    pub chunk_size: usize,
    pub log: Log,
}

#[derive(Default)]
pub struct Log {
    events: Vec<String>,
    pub message: String,
}

impl Log {
    fn note(&mut self, event: Event<'_>) {
        self.events.push(match event {
            Event::ListStarted => "started".into(),
            Event::Applied(object) => format!("+{}", object.meta.name),
            Event::Deleted(name) => format!("-{}", name.name),
            Event::Unreadable { name, reason } => {
                self.message = reason;
                format!("?{}", name.name)
            }
            Event::ListCompleted => "completed".into(),
            Event::Live => "live".into(),
            Event::Lost(fault) => {
                self.message = fault.message;
                format!("{:?}", fault.cause)
            }
        });
    }
}

impl Pretend {
    pub fn new(watch: Watch, seed: u64) -> Self {
        let reflector = Reflector::new(watch, seed);
        Pretend {
            reflector,
            now: Time(1),
            id: 0,
            cancelled: Vec::new(),
            chunk_size: usize::MAX,
            log: Log::default(),
        }
    }

    /// Has listed pod `a` at version 10, and waits for the answer to its watch.
    pub fn watching() -> Self {
        let mut pretend = Pretend::new(watch_of(Kind::Pod), 1);
        pretend.exchange(200, JSON, json_list("Pod", 10, &["a"]));
        assert_eq!(pretend.events(), "started +a completed live");
        pretend.request();
        pretend
    }

    /// The events since the last call.
    pub fn events(&mut self) -> String {
        std::mem::take(&mut self.log.events).join(" ")
    }

    /// Runs the clock until the next request, and returns its path.
    pub fn request(&mut self) -> String {
        loop {
            match self.reflector.poll_action(self.now) {
                Some(Action::Get { id, path, .. }) => {
                    self.id = id;
                    return path;
                }
                Some(Action::Cancel { id }) => self.cancelled.push(id),
                None => self.tick(),
            }
        }
    }

    /// Jumps to the next deadline.
    pub fn tick(&mut self) {
        let due = self
            .reflector
            .poll_timeout()
            .expect("the reflector has stopped");
        self.wait(due.since(self.now));
    }

    pub fn wait(&mut self, millis: u64) {
        self.now = self.now + millis;
        self.reflector
            .handle_timeout(self.now, &mut |event| self.log.note(event));
    }

    pub fn respond(&mut self, status: u16, content_type: &str) {
        self.reflector
            .handle_response(self.now, self.id, status, content_type, &mut |event| {
                self.log.note(event)
            });
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        for chunk in bytes.as_ref().chunks(self.chunk_size) {
            self.reflector
                .handle_bytes(self.now, self.id, chunk, &mut |event| self.log.note(event));
        }
    }

    pub fn end(&mut self) {
        self.reflector
            .handle_end(self.now, self.id, None, &mut |event| self.log.note(event));
    }

    pub fn cut(&mut self) {
        let fault = Fault {
            cause: Cause::Unreachable,
            message: "connection reset".into(),
        };
        self.reflector
            .handle_end(self.now, self.id, Some(fault), &mut |event| {
                self.log.note(event)
            });
    }

    pub fn answer(&mut self, status: u16, content_type: &str, body: impl AsRef<[u8]>) {
        self.respond(status, content_type);
        self.send(body);
        self.end();
    }

    /// Answers the next request in full, and returns its path.
    pub fn exchange(&mut self, status: u16, content_type: &str, body: impl AsRef<[u8]>) -> String {
        let path = self.request();
        self.answer(status, content_type, body);
        path
    }
}

pub fn json_item(name: &str, version: u64) -> String {
    format!(
        r#"{{"metadata":{{"name":"{name}","namespace":"shop","resourceVersion":"{version}"}}}}"#
    )
}

pub fn json_list(kind: &str, version: u64, names: &[&str]) -> String {
    let items = names
        .iter()
        .map(|name| json_item(name, 1))
        .collect::<Vec<_>>()
        .join(",");
    format!(
        r#"{{"kind":"{kind}List","metadata":{{"resourceVersion":"{version}"}},"items":[{items}]}}"#
    )
}

pub fn json_event(what: &str, object: &str) -> String {
    format!("{{\"type\":\"{what}\",\"object\":{object}}}\n")
}

pub fn json_status(code: u16, message: &str) -> String {
    format!(
        r#"{{"kind":"Status","apiVersion":"v1","metadata":{{}},"status":"Failure","message":"{message}","code":{code}}}"#
    )
}

pub fn varint(number: usize) -> Vec<u8> {
    if number < 0x80 {
        vec![number as u8]
    } else {
        [vec![number as u8 | 0x80], varint(number >> 7)].concat()
    }
}

/// A protobuf field that holds bytes.
pub fn field(number: usize, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [
        varint(number << 3 | 2),
        varint(bytes.as_ref().len()),
        bytes.as_ref().to_vec(),
    ]
    .concat()
}

pub fn envelope(kind: &str, message: &[u8]) -> Vec<u8> {
    [
        b"k8s\0".to_vec(),
        field(1, [field(1, "v1"), field(2, kind)].concat()),
        field(2, message),
    ]
    .concat()
}

pub fn protobuf_item(name: &str, version: u64) -> Vec<u8> {
    field(
        1,
        [
            field(1, name),
            field(3, "shop"),
            field(6, version.to_string()),
            field(17, [b'x'; 200]),
        ]
        .concat(),
    )
}

pub fn protobuf_list(version: u64, items: &[Vec<u8>]) -> Vec<u8> {
    let items = items.iter().flat_map(|item| field(2, item));
    envelope(
        "PodList",
        &field(1, field(2, version.to_string()))
            .into_iter()
            .chain(items)
            .collect::<Vec<_>>(),
    )
}

pub fn protobuf_event(what: &str, message: &[u8]) -> Vec<u8> {
    let frame = [field(1, what), field(2, field(1, envelope("Pod", message)))].concat();
    [(frame.len() as u32).to_be_bytes().to_vec(), frame].concat()
}
