//! Chooses the proxy that leads to the API server.

use std::net::IpAddr;

use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};

use crate::runtime::environment::variable;
use crate::runtime::failure::Failure;

const SCHEMES: [&str; 4] = ["http", "https", "socks5", "socks5h"];
const ADVICE: &str =
    "set HTTPS_PROXY or the kubeconfig's proxy-url to an http://, https:// or socks5:// one";

pub struct Proxy {
    pub address: Intercept,
    /// It is used only if the server cannot be reached without it.
    pub is_second_choice: bool,
}

/// The kubeconfig's `proxy-url`, or else the environment's proxy unless `NO_PROXY` exempts the
/// server.
pub fn choose(server: &Uri, proxy_url: Option<&str>) -> Result<Option<Proxy>, Failure> {
    if let Some(url) = proxy_url {
        return Ok(Some(Proxy {
            address: parse(url, server)?,
            is_second_choice: false,
        }));
    }
    let Some(url) = variable("HTTPS_PROXY").or_else(|| variable("https_proxy")) else {
        return Ok(None);
    };
    let no_proxy = variable("NO_PROXY").or_else(|| variable("no_proxy"));
    if is_exempt(server, &no_proxy.unwrap_or_default()) {
        return Ok(None);
    }
    // kubectl reaches a local cluster directly. Where nothing listens here, the far end of a tunnel
    // may be meant.
    Ok(Some(Proxy {
        address: parse(&url, server)?,
        is_second_choice: is_loopback(server),
    }))
}

/// No message quotes the URL, which may hold a password.
fn parse(url: &str, server: &Uri) -> Result<Intercept, Failure> {
    let malformed = || Failure::usage(format!("the proxy's URL is malformed; {ADVICE}"));
    let uri: Uri = url.parse().map_err(|_| malformed())?;
    if let Some(scheme) = uri.scheme_str()
        && !SCHEMES.contains(&scheme)
    {
        return Err(Failure::unavailable(format!(
            "cannot use a {scheme}:// proxy; {ADVICE}"
        )));
    }
    Matcher::builder()
        .all(url)
        .build()
        .intercept(server)
        .ok_or_else(malformed)
}

fn is_loopback(server: &Uri) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost")
        || host
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback())
}

/// hyper knows domains, addresses and networks. Go also knows ports and stars.
fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    let default_port = if server.scheme_str() == Some("http") {
        80
    } else {
        443
    };
    let port = format!(":{}", server.port_u16().unwrap_or(default_port));
    for entry in no_proxy.split([',', ' ']) {
        if entry == "*" {
            return true;
        }
        let hosts = entry
            .strip_suffix(&port)
            .unwrap_or(entry)
            .trim_start_matches('*')
            .trim_matches(['[', ']']);
        // The matcher tells only whether it would use a proxy, so it is given a made-up one.
        let matcher = Matcher::builder().all("http://proxy").no(hosts).build();
        if matcher.intercept(server).is_none() {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (server, no_proxy, expected) in [
            ("https://api.example.test", "", false),
            ("https://api.example.test", ",,", false),
            ("https://api.example.test", "other, example.test,", true),
            ("https://api.example.test", "*.example.test", true),
            ("https://api.example.test", ".EXAMPLE.test:443", true),
            ("https://api.example.test", "example.test:6443", false),
            ("https://api.example.test", "ample.test", false),
            ("https://192.0.2.1:6443", "*", true),
            ("https://192.0.2.1:6443", "<local>,10.*,192.0.2.0/24", true),
            ("https://192.0.2.1:6443", "192.0.2.1:6443", true),
            ("https://192.0.2.1:6443", "192.0.2.10", false),
            ("https://[2001:db8::1]:6443", "[2001:db8::1]:6443", true),
            ("https://[2001:db8::1]:6443", "2001:db8::/32", true),
        ] {
            assert_eq!(
                is_exempt(&Uri::from_static(server), no_proxy),
                expected,
                "{server} with {no_proxy}"
            );
        }
    }
}
