//! The API server's side of one request: the bytes that it sends, and what each piece tells the daemon.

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
    Object(Key, Stored),
    Deleted(Key),
    Failure,
}

pub struct Connection {
    pub scope: Scope,
    /// When it can send next.
    ready_at: u64,
    queue: VecDeque<(Piece, News)>,
    /// The version that a watch has reached, and when it times out.
    watch: Option<(usize, u64)>,
    /// The answer to a probe tells the view nothing, even if it is a failure.
    is_probe: bool,
}

pub fn is_in(scope: &Scope, (kind, name): &Key) -> bool {
    scope.kind == *kind && scope.namespace.as_ref().is_none_or(|namespace| *namespace == name.namespace)
}

fn status(code: u16) -> String {
    format!(r#"{{"kind":"Status","status":"Failure","code":{code}}}"#)
}

impl Connection {
    pub fn open(path: &str, world: &mut World) -> Self {
        let (collection, query) = path.split_once('?').unwrap_or((path, ""));
        let parameter = |key| query.split('&').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='));
        let number = |key| parameter(key).map(|text| text.parse::<usize>().unwrap());
        let scope = Scope {
            kind: *Kind::ALL.iter().find(|kind| collection.ends_with(kind.plural())).unwrap(),
            namespace: collection.split('/').skip_while(|part| *part != "namespaces").nth(1).map(Into::into),
        };
        let is_probe = number("limit").is_some();
        let mut connection =
            Connection { scope, ready_at: world.now + 1, queue: VecDeque::new(), watch: None, is_probe };
        if world.dice.strikes(Fault::Refusal) {
            let code = pick(&mut world.dice.random, &[401, 403, 410, 429, 500]);
            connection.queue.push_back((Piece::Head(code), News::Nothing));
            connection.send(status(code), News::Nothing);
            connection.queue.push_back((Piece::End, News::Failure));
        } else if let Some(seconds) = number("timeoutSeconds") {
            connection.queue.push_back((Piece::Head(200), News::WatchOpened));
            connection.watch = Some((number("resourceVersion").unwrap(), world.now + 1_000 * seconds as u64));
        } else {
            let token = parameter("continue").and_then(|token| token.split_once('-'));
            connection.list(token.map(|(version, sent)| (version.parse().unwrap(), sent.parse().unwrap())), world);
        }
        connection
    }

    fn send(&mut self, text: String, news: News) {
        self.queue.push_back((Piece::Bytes(text.into_bytes()), news));
    }

    /// Queues a page. A token holds the list's version, and how many of its items were sent.
    fn list(&mut self, token: Option<(usize, usize)>, world: &mut World) {
        let history = &world.cluster.history;
        let (version, sent) = token.unwrap_or((history.len(), 0));
        let past = history[..version].iter().filter(|(key, ..)| is_in(&self.scope, key) && !self.is_probe);
        let mut snapshot = std::collections::BTreeMap::new();
        snapshot.extend(past.map(|(key, stored, is_deletion)| (key, (!is_deletion).then_some(stored))));
        let items = Vec::from_iter(snapshot.into_iter().filter_map(|(key, stored)| Some((key, stored?))));
        let end = items.len().min(sent + pick(&mut world.dice.random, &[2, 99]));
        let next = if end < items.len() { format!("{version}-{end}") } else { String::new() };

        self.queue.push_back((Piece::Head(200), if token.is_none() { News::ListStarted } else { News::Nothing }));
        let metadata = format!(r#"{{"resourceVersion":"{version}","continue":"{next}"}}"#);
        self.send(format!(r#"{{"kind":"{}List","metadata":{metadata},"items":["#, self.scope.kind), News::Nothing);
        for (at, &(key, stored)) in items[sent..end].iter().enumerate() {
            let comma = if at == 0 { "" } else { "," };
            self.send(comma.to_owned() + &stored.json(&key.1, version), News::Object(key.clone(), stored.clone()));
        }
        self.send("]}".to_owned(), News::Nothing);
        self.queue.push_back((Piece::End, if next.is_empty() { News::ListCompleted } else { News::Nothing }));
    }

    fn next_event(&self, cluster: &Cluster) -> Option<usize> {
        (self.watch?.0..cluster.history.len()).find(|at| is_in(&self.scope, &cluster.history[*at].0))
    }

    /// Queues what a watch has to say next.
    fn refill(&mut self, world: &mut World) {
        let Some((version, timeout)) = self.watch else { return };
        let event = |event_type, object| format!("{{\"type\":\"{event_type}\",\"object\":{object}}}\n");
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
            let text = event(if is_deletion { "DELETED" } else { "MODIFIED" }, stored.json(&key.1, at + 1));
            self.send(text, if is_deletion { News::Deleted(key) } else { News::Object(key, stored) });
            self.watch = Some((at + 1, timeout));
        } else {
            if world.dice.random.bool() {
                let bookmark = format!(r#"{{"metadata":{{"resourceVersion":"{}"}}}}"#, world.cluster.history.len());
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
            (Piece::Bytes(_), _) if dice.strikes(Fault::EarlyEnd) => (Piece::End, News::Nothing),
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
            _ if dice.strikes(Fault::Silence) => u64::MAX,
            _ if dice.strikes(Fault::Lag) => world.now + dice.random.u64(..4_000),
            _ => world.now + pick(&mut dice.random, &[0, 0, 0, 0, 1, 30]),
        };
        Some((piece, if self.is_probe { News::Nothing } else { news }))
    }
}
