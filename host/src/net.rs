//! What the clients for the API server and for registries share.

use std::{error::Error, net::IpAddr};

use reqwest::Url;

pub fn is_loopback(host: &str) -> bool {
    let Ok(url) = Url::parse(&format!("https://{host}")) else { return false };
    let name = url.host_str().unwrap_or_default();
    let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
    name == "localhost" || address.is_ok_and(|address| address.is_loopback())
}

/// An error with its causes, since the outermost of an HTTP client's says little.
pub fn with_causes(error: &dyn Error) -> String {
    let mut text = error.to_string();
    for cause in causes(error) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    with_advice(text, error)
}

/// Only the innermost cause.
pub fn root_cause(error: &dyn Error) -> String {
    with_advice(causes(error).last().map_or_else(|| error.to_string(), ToString::to_string), error)
}

fn with_advice(text: String, error: &dyn Error) -> String {
    match causes(error).find_map(crate::tls::advice) {
        Some(advice) => format!("{text}. {advice}"),
        None => text,
    }
}

fn causes(error: &dyn Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(error.source(), |&error| error.source())
}
