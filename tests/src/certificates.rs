//! A certificate authority for servers and clients on loopback.

use std::time::{Duration, SystemTime};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::Folder;

/// The paths of PEM files that last as long as this value. One certificate serves both ends of a
/// connection.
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
        let authority = authority(KeyPair::generate().expect("a key"));
        let key = KeyPair::generate().expect("a key");
        let cert = CertificateParams::new([host.to_owned()])
            .and_then(|leaf| leaf.signed_by(&key, &authority));
        let folder = Folder::default();
        Self {
            ca: folder.write("ca.pem", authority.pem()),
            cert: folder.write("cert.pem", cert.expect("a certificate").pem()),
            key: folder.write("key.pem", key.serialize_pem()),
            _folder: folder,
        }
    }
}

fn authority(key: KeyPair) -> CertifiedIssuer<'static, KeyPair> {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority
        .distinguished_name
        .push(DnType::CommonName, "test authority");
    CertifiedIssuer::self_signed(authority, key).expect("a CA")
}

/// Puts the authority whose clients an API server trusts into its folder.
pub(crate) fn write_client_authority(folder: &Folder) {
    let key = KeyPair::generate().expect("a key");
    folder.write("clients.key", key.serialize_pem());
    folder.write("clients.crt", authority(key).pem());
}

/// A certificate of that authority, and its key.
pub(crate) fn issue_to_administrator(folder: &Folder, life: Duration) -> (String, String) {
    let authority =
        authority(KeyPair::from_pem(&folder.read("clients.key")).expect("the authority's key"));
    let mut client = CertificateParams::default();
    client
        .distinguished_name
        .push(DnType::OrganizationName, "system:masters");
    client.not_after = (SystemTime::now() + life).into();
    let key = KeyPair::generate().expect("a key");
    let cert = client.signed_by(&key, &authority).expect("a certificate");
    (cert.pem(), key.serialize_pem())
}
