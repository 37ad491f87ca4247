//! Credentials that the kubeconfig holds, or that lie in files and may be rotated there.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use http::HeaderValue;

use super::credentials::{Credential, Source, Unavailable, bearer};
use super::identity::Identity;

const READ_AGAIN_AFTER: Duration = Duration::from_secs(10);

/// Certificates or a key.
pub enum Pem {
    Data(Vec<u8>),
    File(PathBuf),
}

impl Pem {
    pub fn read(&self) -> Result<Vec<u8>, Unavailable> {
        match self {
            Pem::Data(data) => Ok(data.clone()),
            Pem::File(path) => read(path),
        }
    }
}

fn read(path: &Path) -> Result<Vec<u8>, Unavailable> {
    fs::read(path).map_err(|error| Unavailable(format!("cannot read {}: {error}", path.display())))
}

/// A file that cannot be used keeps its last good content, since it may be half way through a
/// rotation.
pub struct Stored {
    token_file: Option<PathBuf>,
    certificate_and_key: Option<(Pem, Pem)>,
    bearer: Option<HeaderValue>,
    identity: Option<Identity>,
}

impl Stored {
    /// As in client-go, `token` serves only until `token_file` can be read.
    pub fn new(
        token: Option<&str>,
        token_file: Option<PathBuf>,
        certificate_and_key: Option<(Pem, Pem)>,
    ) -> Result<Self, Unavailable> {
        Ok(Stored {
            token_file,
            certificate_and_key,
            bearer: token.map(bearer).transpose()?,
            identity: None,
        })
    }
}

impl Source for Stored {
    fn fetch(&mut self) -> Result<Credential, Unavailable> {
        if let Some(path) = &self.token_file {
            update(&mut self.bearer, read_token(path))?;
        }
        if let Some((certificate, key)) = &self.certificate_and_key {
            update(&mut self.identity, read_identity(certificate, key))?;
        }
        let expires = Some(SystemTime::now() + READ_AGAIN_AFTER);
        Ok(Credential {
            bearer: self.bearer.clone(),
            identity: self.identity.clone(),
            expires,
        })
    }

    fn name(&self) -> String {
        "the files that hold the credentials".to_owned()
    }
}

fn update<T>(last_good: &mut Option<T>, read: Result<T, Unavailable>) -> Result<(), Unavailable> {
    match read {
        Ok(value) => *last_good = Some(value),
        Err(error) if last_good.is_none() => return Err(error),
        Err(error) => tracing::debug!("keeping the credential in use: {error}"),
    }
    Ok(())
}

fn read_token(path: &Path) -> Result<HeaderValue, Unavailable> {
    let bytes = read(path)?;
    match String::from_utf8_lossy(&bytes).trim() {
        "" => Err(Unavailable(format!(
            "the token file {} is empty",
            path.display()
        ))),
        token => bearer(token),
    }
}

fn read_identity(certificate: &Pem, key: &Pem) -> Result<Identity, Unavailable> {
    Identity::from_pem(&certificate.read()?, &key.read()?).map_err(|why| {
        Unavailable(format!(
            "{why}; check the kubeconfig's client-certificate and client-key"
        ))
    })
}
