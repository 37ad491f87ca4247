//! The token and the certificate. Their files are read again as they change, so a rotated Secret
//! needs no restart.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use subtle::ConstantTimeEq;
use tokio_rustls::TlsAcceptor;

use crate::runtime::failure::Failure;

/// How long what was read is used before the files are read again.
const FRESH: Duration = Duration::from_secs(1);

/// A value from files. While they are unusable, the last good one stands.
struct Reloaded<T> {
    load: Box<dyn Fn() -> Result<T, String> + Send + Sync>,
    last: Mutex<Loaded<T>>,
}

struct Loaded<T> {
    value: T,
    at: Instant,
    is_failing: bool,
}

impl<T: Clone> Reloaded<T> {
    fn new(load: impl Fn() -> Result<T, String> + Send + Sync + 'static) -> Result<Self, Failure> {
        let first = Loaded {
            value: load().map_err(Failure::usage)?,
            at: Instant::now(),
            is_failing: false,
        };
        Ok(Reloaded {
            load: Box::new(load),
            last: Mutex::new(first),
        })
    }

    fn get(&self) -> T {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if last.at.elapsed() >= FRESH {
            match (self.load)() {
                Ok(value) => {
                    last.value = value;
                    last.is_failing = false;
                }
                Err(why) => {
                    if !last.is_failing {
                        tracing::warn!("{why}; what was read before stays in use");
                    }
                    last.is_failing = true;
                }
            }
            last.at = Instant::now();
        }
        last.value.clone()
    }
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))
}

/// The tokens in a file, one on each line. There is at least one.
pub fn read_tokens(path: &Path) -> Result<Vec<String>, String> {
    let text = String::from_utf8_lossy(&read(path)?).into_owned();
    let lines = text
        .trim_start_matches('\u{feff}')
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty());
    let tokens: Vec<_> = lines.map(str::to_owned).collect();
    if tokens.is_empty()
        || !tokens
            .iter()
            .all(|token| token.bytes().all(|byte| byte.is_ascii_graphic()))
    {
        let path = path.display();
        return Err(format!(
            "{path} must hold a token of ASCII without spaces; make one with `openssl rand -hex 32`"
        ));
    }
    Ok(tokens)
}

/// The certificates in a PEM file. There is at least one.
pub fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let certificates: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read(path)?).collect();
    match certificates {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(format!(
            "{} holds no certificate; give a PEM file",
            path.display()
        )),
    }
}

pub struct Tokens(Reloaded<Arc<[String]>>);

impl Tokens {
    pub fn open(path: PathBuf) -> Result<Self, Failure> {
        Reloaded::new(move || read_tokens(&path).map(Arc::from)).map(Tokens)
    }

    pub fn accept(&self, offered: &str) -> bool {
        self.0
            .get()
            .iter()
            .any(|token| token.as_bytes().ct_eq(offered.as_bytes()).into())
    }
}

pub struct Tls(Reloaded<TlsAcceptor>);

impl Tls {
    pub fn open(cert: PathBuf, key: PathBuf) -> Result<Self, Failure> {
        Reloaded::new(move || acceptor(&cert, &key)).map(Tls)
    }

    pub fn acceptor(&self) -> TlsAcceptor {
        self.0.get()
    }
}

fn acceptor(cert: &Path, key: &Path) -> Result<TlsAcceptor, String> {
    let chain = read_certificates(cert)?;
    // The parser's own error could quote the key.
    let secret = PrivateKeyDer::from_pem_slice(&read(key)?).map_err(|_| {
        format!(
            "{} holds no private key; give a PEM file without a passphrase",
            key.display()
        )
    })?;
    let provider = CryptoProvider::get_default()
        .expect("main installs one")
        .clone();
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .and_then(|builder| {
            builder
                .with_no_client_auth()
                .with_single_cert(chain, secret)
        })
        .map_err(|error| {
            format!(
                "cannot serve {} with the key {}: {error}",
                cert.display(),
                key.display()
            )
        })?;
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}
