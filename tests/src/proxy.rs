//! A TCP proxy between two loopback ports that fails the way networks do.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use crate::free_port;

/// Forwards connections to a server until told otherwise.
pub struct Proxy {
    port: u16,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    mode: Mode,
    /// The server's loopback port.
    target: u16,
    /// The bytes a second that each connection carries each way, if that is limited.
    rate: Option<u32>,
    /// How many connections were forwarded. Each is known by its place in that order.
    connections: usize,
    /// Connections before this one stay silent in every mode.
    abandoned: usize,
    /// Connections before this one were cut.
    severed: usize,
    sockets: Vec<Arc<TcpStream>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    #[default]
    Forward,
    Silent,
    Cut,
    Dropped,
}

impl Proxy {
    /// Starts forwarding to the loopback port `target`.
    pub fn start(target: u16) -> Self {
        let port = free_port();
        let shared = Arc::<Shared>::default();
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).expect("a reserved port");
        shared.lock().target = target;
        let accepting = shared.clone();
        thread::spawn(move || accept(&listener, &accepting));
        Self { port, shared }
    }

    /// The port that clients connect to.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Closes every connection, and each new one at once.
    pub fn cut(&self) {
        self.change(|state| state.sever(Mode::Cut));
    }

    /// Keeps connections open and accepts new ones, but holds back every byte.
    pub fn silence(&self) {
        self.change(|state| state.mode = Mode::Silent);
    }

    /// Silences the open connections for good, as a firewall that forgets them does. New ones are
    /// not affected.
    pub fn abandon_connections(&self) {
        self.change(|state| state.abandoned = state.connections);
    }

    /// Closes every connection, and leads new ones to another server.
    pub fn redirect(&self, target: u16) {
        self.change(|state| {
            state.sever(Mode::Forward);
            state.target = target;
        });
    }

    /// Limits each connection to so many bytes a second, or with `None` lifts the limit.
    pub fn throttle(&self, rate: Option<u32>) {
        self.change(|state| state.rate = rate);
    }

    /// Ends a cut or a silence.
    pub fn resume(&self) {
        self.change(|state| state.mode = Mode::Forward);
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.shared.lock());
        self.shared.changed.notify_all();
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.change(|state| state.sever(Mode::Dropped));
        // Wakes the accepting thread, which then ends.
        let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}

impl State {
    fn sever(&mut self, mode: Mode) {
        self.mode = mode;
        self.severed = self.connections;
        for socket in self.sockets.drain(..) {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no thread panics with the lock")
    }

    fn wait_while_silent(&self, connection: usize) {
        let silent = |state: &mut State| {
            connection >= state.severed
                && (state.mode == Mode::Silent || connection < state.abandoned)
        };
        drop(self.changed.wait_while(self.lock(), silent));
    }
}

fn accept(listener: &TcpListener, shared: &Arc<Shared>) {
    for client in listener.incoming().flatten() {
        let mut state = shared.lock();
        match state.mode {
            Mode::Dropped => return,
            Mode::Cut => continue,
            Mode::Forward | Mode::Silent => {}
        }
        let Ok(server) = TcpStream::connect((Ipv4Addr::LOCALHOST, state.target)) else {
            continue;
        };
        let client = Arc::new(client);
        let server = Arc::new(server);
        let connection = state.connections;
        state.connections += 1;
        // Closes the sockets that no thread copies any more.
        state.sockets.retain(|socket| Arc::strong_count(socket) > 1);
        for (from, to) in [(client.clone(), server.clone()), (server, client)] {
            state.sockets.push(from.clone());
            let shared = shared.clone();
            thread::spawn(move || copy(&from, &to, connection, &shared));
        }
    }
}

fn copy(mut from: &TcpStream, mut to: &TcpStream, connection: usize, shared: &Shared) {
    let _ = to.set_nodelay(true);
    let mut buffer = [0; 16 * 1024];
    loop {
        let room = shared
            .lock()
            .rate
            .map_or(buffer.len(), |rate| buffer.len().min(rate as usize / 10));
        let length = from.read(&mut buffer[..room]).unwrap_or(0);
        let rate = shared.lock().rate;
        if let Some(rate) = rate {
            thread::sleep(Duration::from_secs(length as u64) / rate);
        }
        // A silence holds back the end of the stream too.
        shared.wait_while_silent(connection);
        if length == 0 || to.write_all(&buffer[..length]).is_err() {
            let _ = to.shutdown(Shutdown::Write);
            return;
        }
    }
}
