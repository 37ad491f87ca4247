//! Shares requests out among connections, so that none waits behind another or on a connection that
//! may be dead.
//!
//! hyper's own pool would put every request to a server on one HTTP/2 connection.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy::{Client, Error};
use hyper_util::rt::{TokioExecutor, TokioTimer};

use super::connector::{Connector, Versions};
use crate::runtime::failure::find_cause;

/// A connection is pinged after this long without a frame. While a list flows there is no ping to
/// queue behind it.
const PING_AFTER: Duration = Duration::from_secs(10);
const PING_TIMEOUT: Duration = Duration::from_secs(10);
/// The most that a connection holds of bodies that have not been read yet.
const WINDOW: u32 = 2 << 20;
/// Servers allow about 100 streams on a connection, and hyper would queue the rest until a watch
/// ends.
const MOST_STREAMS: usize = 32;
/// For a request that is turned away unread. A server that sheds connections at random may do so
/// several times running.
const MOST_TRIES: usize = 6;
const IDLE_LIST_CONNECTION: Duration = Duration::from_secs(30);

pub type Body = BoxBody<Bytes, hyper::Error>;

/// Requests that may share a connection. On a slow link, whatever shares one with a list waits for
/// the list's bytes.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Lane {
    /// Each has a connection to itself.
    List,
    /// All pods in one piece, over HTTP/1.1. The server writes each pod by itself, and a frame for
    /// each makes the list much slower. The core's timeout stands in for the pings.
    BulkList,
    /// A list of Services or slices. The watches that follow it get a new connection: the old one
    /// may be clogged with a backlog, or still lead to a cluster that has been replaced.
    CountedList,
    Watch,
    /// A watch of Services or slices, which must not wait behind the pods' changes.
    CountedWatch,
    /// Short requests, such as the Lease's.
    #[default]
    Call,
}

impl Lane {
    /// The lane of a list's or a watch's path.
    pub fn of(path: &str) -> Lane {
        let is_watch = path
            .split(['?', '&'])
            .any(|parameter| parameter == "watch=true");
        let collection = path
            .split('?')
            .next()
            .and_then(|path| path.rsplit('/').next());
        let is_counted = matches!(collection, Some("services" | "endpointslices"));
        let is_part = path.contains("Selector=") || path.contains("limit=");
        match (is_watch, is_counted) {
            (true, true) => Lane::CountedWatch,
            (true, false) => Lane::Watch,
            (false, true) if !path.contains("fieldSelector=") => Lane::CountedList,
            (false, _) if collection == Some("pods") && !is_part => Lane::BulkList,
            (false, _) => Lane::List,
        }
    }
}

/// One HTTP/2 connection, which is made again when it is lost, or an HTTP/1.1 connection for each
/// request.
struct Link {
    lane: Lane,
    client: Client<Connector, Full<Bytes>>,
    /// Takes no more requests.
    is_retired: AtomicBool,
}

impl Link {
    fn new(lane: Lane, versions: &Versions) -> Self {
        let (connector, most_idle) = match lane {
            // Without pings, an idle connection could die unnoticed.
            Lane::BulkList => (&versions.http1, 0),
            _ => (&versions.newest, usize::MAX),
        };
        let client = Client::builder(TokioExecutor::new())
            .timer(TokioTimer::new())
            .pool_timer(TokioTimer::new())
            .pool_max_idle_per_host(most_idle)
            // To hyper a connection is idle when no request has started, however many watches it
            // carries.
            .pool_idle_timeout((lane == Lane::List).then_some(IDLE_LIST_CONNECTION))
            .http2_keep_alive_interval(PING_AFTER)
            .http2_keep_alive_timeout(PING_TIMEOUT)
            .http2_keep_alive_while_idle(true)
            .http2_initial_stream_window_size(WINDOW)
            .http2_initial_connection_window_size(WINDOW)
            .build(connector.clone());
        Link {
            lane,
            client,
            is_retired: AtomicBool::new(false),
        }
    }

    fn has_room(self: &Arc<Self>) -> bool {
        // The pool holds one reference, and each request under way another.
        let requests = Arc::strong_count(self) - 1;
        let most = if self.lane == Lane::List {
            1
        } else {
            MOST_STREAMS
        };
        requests < most
    }
}

/// Retires a link whose request ends without an answer. A caller that gives up sooner than the
/// pings do then has a new connection for its next try.
struct Unanswered<'a>(Option<&'a Link>);

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        if let Some(link) = self.0 {
            link.is_retired.store(true, Ordering::Relaxed);
        }
    }
}

/// The connections that present one client certificate, or none. Responses outlive their pool.
pub struct Pool {
    versions: Versions,
    links: Mutex<Vec<Arc<Link>>>,
}

impl Pool {
    pub fn new(versions: Versions) -> Self {
        Pool {
            versions,
            links: Mutex::default(),
        }
    }

    /// Sends a request in the [`Lane`] that its extensions name.
    pub async fn send(&self, request: Request<Full<Bytes>>) -> Result<Response<Body>, Error> {
        let mut lane = request.extensions().get().copied().unwrap_or_default();
        for _ in 1..MOST_TRIES {
            match self.send_once(lane, request.clone()).await {
                // A proxy may speak only HTTP/2, or close a connection that waits without pings.
                Err(error) if lane == Lane::BulkList && !is_timeout(&error) => lane = Lane::List,
                Err(error) if is_turned_away(&error) => {}
                outcome => return outcome,
            }
        }
        self.send_once(lane, request).await
    }

    async fn send_once(
        &self,
        lane: Lane,
        request: Request<Full<Bytes>>,
    ) -> Result<Response<Body>, Error> {
        let link = self.link(lane);
        // A guard, since a caller gives up by dropping this future.
        let mut unanswered = Unanswered(Some(&link));
        let response = link.client.request(request).await?;
        unanswered.0 = None;
        drop(unanswered);
        // The body keeps the link, so that a watch counts against its room until it ends.
        let hold_link = move |frame| {
            let _in_use = &link;
            frame
        };
        Ok(response.map(|body| body.map_frame(hold_link).boxed()))
    }

    /// A link of the lane that has room, or else a new one.
    fn link(&self, mut lane: Lane) -> Arc<Link> {
        let mut links = self.links.lock().expect("nothing panics with the lock");
        if lane == Lane::CountedList {
            // Only forgotten: the watches under way keep their links until they end.
            links.retain(|link| link.lane != Lane::CountedWatch);
            lane = Lane::List;
        }
        links.retain(|link| !link.is_retired.load(Ordering::Relaxed));
        if let Some(link) = links
            .iter()
            .find(|link| link.lane == lane && link.has_room())
        {
            return link.clone();
        }
        let link = Arc::new(Link::new(lane, &self.versions));
        links.push(link.clone());
        link
    }
}

/// Whether nothing answered at all, so that another version of HTTP would only double the wait.
fn is_timeout(error: &Error) -> bool {
    find_cause::<io::Error>(error).is_some_and(|error| error.kind() == io::ErrorKind::TimedOut)
}

/// Whether the server promises that it did nothing with the request, as when it is closing the
/// connection in good order.
fn is_turned_away(error: &Error) -> bool {
    find_cause::<h2::Error>(error).is_some_and(|error| match error.reason() {
        Some(h2::Reason::REFUSED_STREAM) => true,
        Some(h2::Reason::NO_ERROR) => error.is_go_away() && error.is_remote(),
        _ => false,
    })
}
