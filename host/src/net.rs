//! What the clients for the API server and for registries share.

use std::net::IpAddr;

use reqwest::Url;

pub fn is_loopback(host: &str) -> bool {
    let Ok(url) = Url::parse(&format!("https://{host}")) else { return false };
    let name = url.host_str().unwrap_or_default();
    let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
    name == "localhost" || address.is_ok_and(|address| address.is_loopback())
}

/// An error with its causes, since the outermost of an HTTP client's says little.
pub fn with_causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |error| error.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
