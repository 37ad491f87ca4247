//! Certificates and keys from files.

use std::path::Path;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::Error;

/// PEM text that is known to hold what it should.
pub(crate) struct Pems {
    /// The certificates to trust.
    pub ca: Option<Vec<u8>>,
    /// A client certificate and its key.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
}

impl Pems {
    /// Reads the files. `server` names the registry in errors.
    pub fn read(
        server: &str,
        ca: Option<&Path>,
        cert: Option<&Path>,
        key: Option<&Path>,
    ) -> Result<Self, Error> {
        let load = |what: &str, path: &Path, valid: fn(&[u8]) -> bool| match std::fs::read(path) {
            Ok(pem) if valid(&pem) => Ok(pem),
            Ok(_) => Err(Error::usage(format!(
                "{} holds no {what} for {server}; give a PEM file",
                path.display()
            ))),
            Err(cause) => Err(Error::usage(format!(
                "cannot read the {what} for {server} from {}: {cause}; check the path",
                path.display()
            ))),
        };
        let is_certificate = |pem: &[u8]| CertificateDer::from_pem_slice(pem).is_ok();
        let is_key = |pem: &[u8]| PrivateKeyDer::from_pem_slice(pem).is_ok();
        let identity = match (cert, key) {
            (Some(cert), Some(key)) => Some((
                load("client certificate", cert, is_certificate)?,
                load("private key", key, is_key)?,
            )),
            (None, None) => None,
            _ => {
                return Err(Error::usage(format!(
                    "a client certificate for {server} goes with its key; give both"
                )));
            }
        };
        Ok(Pems {
            ca: ca
                .map(|path| load("CA certificate", path, is_certificate))
                .transpose()?,
            identity,
        })
    }
}
