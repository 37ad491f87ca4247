//! A client certificate with its key.

use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use rustls::{Error, InconsistentKeys};

#[derive(Clone)]
pub struct Identity(Arc<CertifiedKey>);

impl Identity {
    /// The parser's own errors are dropped, since they may quote the key.
    pub fn from_pem(certificates: &[u8], key: &[u8]) -> Result<Self, &'static str> {
        let chain = CertificateDer::pem_slice_iter(certificates)
            .collect::<Result<Vec<_>, _>>()
            .unwrap_or_default();
        if chain.is_empty() {
            return Err("the client certificate is not in PEM form");
        }
        let key = PrivateKeyDer::from_pem_slice(key)
            .or(Err("the client key is not an unencrypted key in PEM form"))?;
        let provider =
            rustls::crypto::CryptoProvider::get_default().expect("main installs a provider");
        let key = provider.key_provider.load_private_key(key);
        let key = key.or(Err(
            "the client key is not RSA of 2048 bits or more, P-256, P-384 or Ed25519",
        ))?;
        let pair = CertifiedKey::new(chain, key);
        // Other errors are the server's to judge. It takes the version 1 certificates that rustls
        // does not parse.
        if pair.keys_match() == Err(Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) {
            return Err("the client key does not belong to the client certificate");
        }
        Ok(Identity(Arc::new(pair)))
    }

    pub fn key(&self) -> Arc<CertifiedKey> {
        self.0.clone()
    }
}

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        self.0.cert == other.0.cert
    }
}
