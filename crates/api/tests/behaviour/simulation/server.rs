//! The API server's side of one request: the bytes that it sends, and what each piece tells the
//! daemon.

use std::collections::VecDeque;

use headcount_core::{Kind, Scope};

use super::World;
use super::cluster::{Cluster, Key, Stored};
use super::dice::Fault;
use crate::properties::pick;

pub enum Piece {
    Head(u16),
    Bytes(Vec<u8>),
    End,
    Cut,
}

/// What a daemon should know once it has all of a piece.
pub enum News {
    Nothing,
    ListStarted,
    ListCompleted,
    WatchOpened,
    /// The watch may resume after it.
    TooManyRequests,
    Object(Key, Stored),
    Deleted(Key),
    Failure,
}

pub struct Connection {
    pub scope: Scope,
    /// For a later page, as long ago as can be.
    opened: u64,
    /// When it can send next.
    ready_at: u64,
    queue: VecDeque<(Piece, News)>,
    /// The version that a watch has reached, and when it times out.
    watch: Option<(usize, u64)>,
    /// The answer to a probe tells the view nothing, even if it is a failure.
    pub is_probe: bool,
    is_throttled: bool,
    /// The last version that a watch has delivered in whole.
    delivered: usize,
}

/// How long the host's pings take to end a dead connection.
const PING_TIME: u64 = 20_000;
/// Short enough to pass for a busy watch, and not for one that has paused.
const THROTTLED_GAP: u64 = 1_500;

pub fn is_in(scope: &Scope, (kind, name): &Key) -> bool {
    scope.kind == *kind
        && scope
            .namespace
            .as_ref()
            .is_none_or(|namespace| *namespace == name.namespace)
}

fn status(code: u16) -> String {
    format!(r#"{{"kind":"Status","status":"Failure","code":{code}}}"#)
}

impl Connection {
    pub fn open(path: &str, world: &mut World) -> Self {
        let (collection, query) = path.split_once('?').unwrap_or((path, ""));
        let parameter = |key| {
            query
                .split('&')
                .find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
        };
        let number = |key| parameter(key).map(|text| text.parse::<usize>().unwrap());
        let scope = Scope {
            kind: *Kind::ALL
                .iter()
                .find(|kind| collection.ends_with(kind.plural()))
                .unwrap(),
            namespace: collection
                .split('/')
                .skip_while(|part| *part != "namespaces")
                .nth(1)
                .map(Into::into),
        };
        let is_forbidden =
            world.forbidden.contains(&scope.kind) && scope.namespace.as_deref() == Some("lab");
        let mut connection = Connection {
            scope,
            opened: if parameter("continue").is_some() {
                0
            } else {
                world.now
            },
            ready_at: world.now + 1,
            queue: VecDeque::new(),
            watch: None,
            is_probe: parameter("fieldSelector").is_some(),
            is_throttled: false,
            delivered: usize::MAX,
        };
        let token = parameter("continue")
            .map(|token| Vec::from_iter(token.split('-').map(|n| n.parse().unwrap())));
        if is_forbidden {
            connection.refuse(403);
        } else if world.dice.strikes(Fault::Refusal) {
            connection.refuse(pick(&mut world.dice.random, &[401, 410, 429, 500]));
        } else if let Some(seconds) = number("timeoutSeconds") {
            connection
                .queue
                .push_back((Piece::Head(200), News::WatchOpened));
            connection.delivered = number("resourceVersion").unwrap();
            connection.watch = Some((connection.delivered, world.now + 1_000 * seconds as u64));
            connection.is_throttled = world.dice.strikes(Fault::Throttle);
        } else {
            match token.as_deref() {
                None => connection.list(None, world),
                Some(&[of, version, sent]) if of == world.cluster.incarnation => {
                    connection.list(Some((version, sent)), world);
                }
                Some(_) => connection.refuse(410),
            }
        }
        connection
    }

    fn refuse(&mut self, code: u16) {
        self.queue.push_back((Piece::Head(code), News::Nothing));
        self.send(status(code), News::Nothing);
        self.queue.push_back((
            Piece::End,
            if code == 429 {
                News::TooManyRequests
            } else {
                News::Failure
            },
        ));
    }

    /// The server goes away. One that shuts down in good order ends its watches cleanly.
    pub fn close(&mut self, now: u64, is_graceful: bool) {
        let is_watch = self.delivered != usize::MAX;
        self.queue = [(
            if is_graceful && is_watch {
                Piece::End
            } else {
                Piece::Cut
            },
            News::Failure,
        )]
        .into();
        self.watch = None;
        self.delivered = usize::MAX;
        self.ready_at = now;
    }

    /// How long ago the oldest change happened that a watch has yet to deliver.
    pub fn lag(&self, world: &World) -> u64 {
        let Cluster { history, times, .. } = &world.cluster;
        let oldest = (self.delivered..history.len()).find(|at| is_in(&self.scope, &history[*at].0));
        oldest.map_or(0, |at| world.now - times[at])
    }

    fn send(&mut self, text: String, news: News) {
        self.queue
            .push_back((Piece::Bytes(text.into_bytes()), news));
    }

    /// Queues a page. A token holds the cluster's incarnation, the list's version, and how many of
    /// its items were sent.
    fn list(&mut self, token: Option<(usize, usize)>, world: &mut World) {
        let history = &world.cluster.history;
        let (version, sent) = token.unwrap_or((history.len(), 0));
        let past = history[..version]
            .iter()
            .filter(|(key, ..)| is_in(&self.scope, key) && !self.is_probe);
        let mut snapshot = std::collections::BTreeMap::new();
        snapshot
            .extend(past.map(|(key, stored, is_deletion)| (key, (!is_deletion).then_some(stored))));
        let items = Vec::from_iter(
            snapshot
                .into_iter()
                .filter_map(|(key, stored)| Some((key, stored?))),
        );
        let end = items
            .len()
            .min(sent + pick(&mut world.dice.random, &[2, 99]));
        let next = if end < items.len() {
            format!("{}-{version}-{end}", world.cluster.incarnation)
        } else {
            String::new()
        };

        self.queue.push_back((
            Piece::Head(200),
            if token.is_none() {
                News::ListStarted
            } else {
                News::Nothing
            },
        ));
        let metadata = format!(r#"{{"resourceVersion":"{version}","continue":"{next}"}}"#);
        self.send(
            format!(
                r#"{{"kind":"{}List","metadata":{metadata},"items":["#,
                self.scope.kind
            ),
            News::Nothing,
        );
        for (at, &(key, stored)) in items[sent..end].iter().enumerate() {
            let comma = if at == 0 { "" } else { "," };
            self.send(
                comma.to_owned() + &stored.json(&key.1, version),
                News::Object(key.clone(), stored.clone()),
            );
        }
        self.send("]}".to_owned(), News::Nothing);
        self.queue.push_back((
            Piece::End,
            if next.is_empty() {
                News::ListCompleted
            } else {
                News::Nothing
            },
        ));
    }

    fn next_event(&self, cluster: &Cluster) -> Option<usize> {
        (self.watch?.0..cluster.history.len())
            .find(|at| is_in(&self.scope, &cluster.history[*at].0))
    }

    /// Queues what a watch has to say next.
    fn refill(&mut self, world: &mut World) {
        let Some((version, timeout)) = self.watch else {
            return;
        };
        let event =
            |event_type, object| format!("{{\"type\":\"{event_type}\",\"object\":{object}}}\n");
        let next = self.next_event(&world.cluster);
        self.watch = None;
        if world.dice.strikes(Fault::Expiry) {
            world.cluster.compacted = world.cluster.history.len();
        }
        if version < world.cluster.compacted {
            self.send(event("ERROR", status(410)), News::Failure);
        } else if world.dice.strikes(Fault::Garbage) {
            self.send(event("MODIFIED", "{}".to_owned()), News::Failure);
        } else if let Some(at) = next {
            let (key, stored, is_deletion) = world.cluster.history[at].clone();
            let text = event(
                if is_deletion { "DELETED" } else { "MODIFIED" },
                stored.json(&key.1, at + 1),
            );
            self.send(
                text,
                if is_deletion {
                    News::Deleted(key)
                } else {
                    News::Object(key, stored)
                },
            );
            self.watch = Some((at + 1, timeout));
        } else {
            if world.dice.random.bool() {
                let bookmark = format!(
                    r#"{{"metadata":{{"resourceVersion":"{}"}}}}"#,
                    world.cluster.history.len()
                );
                self.send(event("BOOKMARK", bookmark), News::Nothing);
            }
            self.queue.push_back((Piece::End, News::Nothing));
        }
    }

    /// When it has something to send.
    pub fn due(&self, cluster: &Cluster) -> u64 {
        match self.watch {
            _ if !self.queue.is_empty() || self.next_event(cluster).is_some() => self.ready_at,
            Some((_, timeout)) => timeout.max(self.ready_at),
            None => u64::MAX,
        }
    }

    /// The next piece, if one is due.
    pub fn poll(&mut self, world: &mut World) -> Option<(Piece, News)> {
        if self.due(&world.cluster) > world.now {
            return None;
        }
        if self.queue.is_empty() {
            self.refill(world);
        }
        let dice = &mut world.dice;
        let (piece, news) = match self.queue.pop_front()? {
            _ if dice.strikes(Fault::Cut) => (Piece::Cut, News::Failure),
            (Piece::Bytes(_), _) if dice.strikes(Fault::EarlyEnd) => match self.queue.pop_back() {
                Some(end @ (_, News::TooManyRequests)) => end,
                _ => (Piece::End, News::Failure),
            },
            // The last two bytes stay together, since an event is whole without its line end.
            (Piece::Bytes(mut bytes), news) if bytes.len() > 2 && dice.random.u8(..4) == 0 => {
                let rest = bytes.split_off(dice.random.usize(1..bytes.len() - 1));
                self.queue.push_front((Piece::Bytes(rest), news));
                (Piece::Bytes(bytes), News::Nothing)
            }
            next => next,
        };
        self.ready_at = match piece {
            Piece::End | Piece::Cut => u64::MAX,
            _ if self.is_throttled => world.now + THROTTLED_GAP,
            _ if dice.strikes(Fault::Silence) => {
                self.queue = [(Piece::Cut, News::Failure)].into();
                self.watch = None;
                world.now + PING_TIME
            }
            _ if dice.strikes(Fault::Lag) => world.now + dice.random.u64(..4_000),
            // The session may drop a list that crawls, and says so when it is next polled.
            _ if self.delivered == usize::MAX && world.now - self.opened >= 3_000 => world.now + 1,
            _ => world.now + pick(&mut dice.random, &[0, 0, 0, 0, 1, 30]),
        };
        if let (Some((version, _)), true) = (self.watch, self.queue.is_empty()) {
            self.delivered = version;
        }
        Some((piece, news))
    }
}
