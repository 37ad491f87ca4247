//! A certificate authority for servers and clients on loopback.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::Folder;

/// The paths of PEM files that last as long as this value. One certificate serves both ends of a connection.
pub struct Certificates {
    /// The authority's certificate.
    pub ca: String,
    /// A certificate that the authority signed.
    pub cert: String,
    /// That certificate's key.
    pub key: String,
    _folder: Folder,
}

impl Certificates {
    /// A new authority, and a certificate for a host name or an IP address.
    pub fn issue(host: &str) -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "test authority");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().expect("a key")).expect("a CA");
        let key = KeyPair::generate().expect("a key");
        let cert = CertificateParams::new([host.to_owned()]).and_then(|leaf| leaf.signed_by(&key, &authority));
        let folder = Folder::default();
        Self {
            ca: folder.write("ca.pem", authority.pem()),
            cert: folder.write("cert.pem", cert.expect("a certificate").pem()),
            key: folder.write("key.pem", key.serialize_pem()),
            _folder: folder,
        }
    }
}
