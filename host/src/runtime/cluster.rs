//! The way to an API server: its address, credentials and connections, and responses as raw bytes.

mod connector;
mod credentials;
mod identity;
mod kubeconfig;
mod overrides;
mod plugin;
mod pool;
mod proxy;
mod stored;
mod target;
mod transport;

use std::error::Error;
use std::io;
use std::time::{Duration, SystemTime};

use async_compression::tokio::bufread::GzipDecoder;
use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use headcount_api::{Cause, Fault};
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderMap, Request, Uri, Version};
use http_body_util::BodyExt;
use kube::client::AuthError;
use tokio::time::{Instant, timeout_at};
use tokio_util::io::{ReaderStream, StreamReader};

pub use self::kubeconfig::Text;
pub use self::overrides::Overrides;
use self::pool::Lane;
use crate::runtime::failure::{Failure, find_cause, root_cause};

/// How much of a compressed body is inflated at a time.
const INFLATED_CHUNK: usize = 64 * 1024;

type Body = BoxStream<'static, Result<Bytes, Fault>>;

/// A response whose body is still arriving.
pub struct Response {
    pub status: u16,
    pub content_type: String,
    /// How long the server asks us to wait.
    pub retry_after: Option<Duration>,
    /// Whether pings watch over the connection, so that the body fails if the connection dies in
    /// silence.
    pub is_pinged: bool,
    pub body: Body,
}

/// A real API server, or the demo's.
#[async_trait]
pub trait ApiServer: Send + Sync {
    /// With `compressed`, the body may travel as gzip. It is handed over inflated.
    async fn get(&self, path: &str, accept: &str, compressed: bool) -> Result<Response, Fault>;
}

/// The cluster of the current context.
#[derive(Clone)]
pub struct Cluster {
    pub client: kube::Client,
    pub server: String,
    may_compress: bool,
    timeout: Option<Duration>,
}

impl Cluster {
    /// Reads the kubeconfig and gets the first credential, which may wait for a person. No request
    /// is made yet.
    pub async fn open(overrides: &Overrides) -> Result<Self, Failure> {
        let target = target::find(overrides)?;
        let server = origin(&target.config.cluster_url);
        let may_compress = !target.config.disable_compression;
        match transport::client(target).await {
            Ok(client) => Ok(Cluster {
                client,
                server,
                may_compress,
                timeout: overrides.timeout,
            }),
            Err(error) => Err(Failure::unavailable(fault(&server, &*error).message)),
        }
    }
}

/// A URL without its path, and without the password that it may hold.
fn origin(url: &Uri) -> String {
    let port = url
        .port()
        .map(|port| format!(":{port}"))
        .unwrap_or_default();
    format!(
        "{}://{}{port}",
        url.scheme_str().unwrap_or("https"),
        url.host().unwrap_or_default()
    )
}

/// Why a request failed, and what to do about it.
fn fault(server: &str, error: &(dyn Error + 'static)) -> Fault {
    let no_credentials = |why: &str| Fault {
        cause: Cause::Unauthorized,
        message: format!("cannot get credentials for {server}: {why}"),
    };
    if let Some(credentials::Unavailable(why)) = find_cause(error) {
        return no_credentials(why);
    }
    if let Some(error) = find_cause::<AuthError>(error) {
        let why = match error {
            // Its own text holds the command's stdout, where the credentials would be.
            AuthError::AuthExecRun { cmd, out } => plugin::failure(cmd, out),
            other => other.to_string(),
        };
        return no_credentials(&format!("{why}; they may have expired, so log in again"));
    }
    // After an unanswered ping, hyper tells a request that it timed out, and a body that its pipe
    // is broken.
    let is_lost = find_cause(error).is_some_and(hyper::Error::is_timeout)
        || find_cause(error)
            .and_then(h2::Error::get_io)
            .is_some_and(|io| io.kind() == io::ErrorKind::BrokenPipe);
    let why = if is_lost {
        "the connection was closed or no longer answers".to_owned()
    } else {
        root_cause(error)
    };
    let advice = if why.contains("peer certificate") {
        "check the kubeconfig's certificate-authority and tls-server-name, and that its context is the right one"
    } else {
        "check that the cluster is up and that the kubeconfig's context is the right one"
    };
    Fault {
        cause: Cause::Unreachable,
        message: format!("cannot reach the API server at {server}: {why}; {advice}"),
    }
}

#[async_trait]
impl ApiServer for Cluster {
    async fn get(&self, path: &str, accept: &str, compressed: bool) -> Result<Response, Fault> {
        let request = self.request(path, accept, compressed);
        let Some(limit) = self.timeout else {
            return request.await;
        };
        let deadline = Instant::now() + limit;
        let late = Fault {
            cause: Cause::Unreachable,
            message: format!(
                "the API server at {} has not answered in {limit:?}; check that it is up, or raise --request-timeout",
                self.server
            ),
        };
        let mut response = timeout_at(deadline, request)
            .await
            .or(Err(late.clone()))??;
        if !matches!(Lane::of(path), Lane::Watch | Lane::CountedWatch) {
            response.body = ending_by(deadline, late, response.body);
        }
        Ok(response)
    }
}

/// The body, which fails with `late` if it is still arriving at the deadline.
fn ending_by(deadline: Instant, late: Fault, body: Body) -> Body {
    let chunks = stream::try_unfold((body, late), move |(mut body, late)| async move {
        match timeout_at(deadline, body.try_next()).await {
            Ok(chunk) => Ok(chunk?.map(|chunk| (chunk, (body, late)))),
            Err(_) => Err(late),
        }
    });
    chunks.boxed()
}

impl Cluster {
    async fn request(&self, path: &str, accept: &str, compressed: bool) -> Result<Response, Fault> {
        let encoding = if compressed && self.may_compress {
            "gzip"
        } else {
            "identity"
        };
        let request = Request::get(path)
            .header(ACCEPT, accept)
            .header(ACCEPT_ENCODING, encoding)
            .extension(Lane::of(path))
            .body(kube::client::Body::empty());
        let request = request.map_err(|error| Fault {
            cause: Cause::Garbled,
            message: format!("cannot ask for {path}: {error}"),
        })?;
        let (head, body) = self
            .client
            .send(request)
            .await
            .map_err(|error| fault(&self.server, &error))?
            .into_parts();
        let header = |name| {
            head.headers
                .get(name)
                .and_then(|value| value.to_str().ok())
                .unwrap_or_default()
        };
        let server = self.server.clone();
        let mut body = body
            .into_data_stream()
            .map_err(move |error| fault(&server, &error))
            .boxed();
        if header(CONTENT_ENCODING).eq_ignore_ascii_case("gzip") {
            body = inflate(body);
        }
        Ok(Response {
            status: head.status.as_u16(),
            content_type: header(CONTENT_TYPE).to_owned(),
            retry_after: retry_after(&head.headers),
            is_pinged: head.version == Version::HTTP_2,
            body,
        })
    }
}

/// How long a response asks us to wait.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    parse_wait(headers.get(RETRY_AFTER)?.to_str().ok()?, SystemTime::now())
}

/// The API server gives seconds, and a proxy may give a date.
fn parse_wait(header: &str, now: SystemTime) -> Option<Duration> {
    match header.parse::<u32>() {
        Ok(seconds) => Some(Duration::from_secs(seconds.into())),
        Err(_) => httpdate::parse_http_date(header)
            .ok()?
            .duration_since(now)
            .ok(),
    }
}

fn inflate(body: Body) -> Body {
    let mut decoder = GzipDecoder::new(StreamReader::new(body.map_err(io::Error::other)));
    // A server that flushes may start a new member each time.
    decoder.multiple_members(true);
    // A fault of the connection comes through the decoder wrapped, and keeps its cause.
    let explain = |error: io::Error| {
        error.downcast().unwrap_or_else(|error| Fault {
            cause: Cause::Garbled,
            message: format!(
                "the API server's answer is not sound gzip: {error}; check any proxy in between"
            ),
        })
    };
    ReaderStream::with_capacity(decoder, INFLATED_CHUNK)
        .map_err(explain)
        .boxed()
}

#[cfg(test)]
mod tests {
    use async_compression::tokio::bufread::GzipEncoder;
    use tokio::io::AsyncReadExt;

    use super::*;

    async fn gzip(text: &[u8]) -> Vec<u8> {
        let mut packed = Vec::new();
        GzipEncoder::new(text)
            .read_to_end(&mut packed)
            .await
            .unwrap();
        packed
    }

    async fn inflated(packed: &[u8], end: Option<Fault>) -> Result<Vec<Bytes>, Fault> {
        let chunks: Vec<_> = packed
            .chunks(7)
            .map(Bytes::copy_from_slice)
            .map(Ok)
            .chain(end.map(Err))
            .collect();
        inflate(stream::iter(chunks).boxed()).try_collect().await
    }

    #[tokio::test]
    async fn every_member_is_inflated_in_bounded_chunks() {
        let large = vec![b'x'; 1 << 20];
        let chunks = inflated(&[gzip(&large).await, gzip(b"end").await].concat(), None)
            .await
            .unwrap();
        assert!(chunks.iter().all(|chunk| chunk.len() <= INFLATED_CHUNK));
        assert!(chunks.concat() == [&large[..], b"end"].concat());
    }

    #[tokio::test]
    async fn a_cut_body_never_passes_for_a_whole_one() {
        let packed = gzip(b"a list").await;
        let cut = &packed[..packed.len() - 3];
        assert_eq!(inflated(cut, None).await.unwrap_err().cause, Cause::Garbled);
        let lost = Fault {
            cause: Cause::Unreachable,
            message: "lost".to_owned(),
        };
        assert_eq!(inflated(cut, Some(lost.clone())).await, Err(lost));
    }

    #[test]
    fn a_wait_is_given_in_seconds_or_as_a_date() {
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(10);
        let seconds = |header| parse_wait(header, now).map(|wait| wait.as_secs());
        assert_eq!(seconds("20"), Some(20));
        assert_eq!(seconds("Thu, 01 Jan 1970 00:01:00 GMT"), Some(50));
        for header in ["", "-1", "soon", "Thu, 01 Jan 1970 00:00:05 GMT"] {
            assert_eq!(seconds(header), None);
        }
    }
}
