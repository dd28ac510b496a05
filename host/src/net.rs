//! What the clients for the API server and for registries share.

use std::{error::Error, net::IpAddr, time::Duration};

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Body;
use reqwest::Url;
use tokio::time::{Instant, timeout};
use wadmit_memory::{Charge, Exhausted, Purpose, budget};

/// An answer up to this size never waits for memory.
const UNCHARGED_BYTES: usize = 64 << 10;

pub enum BodyError {
    Broken(String),
    Silent,
    TooLarge(usize),
    NoMemory(Exhausted),
}

/// A body, which stays charged until it is dropped.
pub struct Charged {
    pub bytes: Vec<u8>,
    pub memory: Charge,
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Reads at most `most` bytes. It waits up to `patience` for each piece, and for memory to hold it.
pub async fn read_body(
    mut body: impl Body<Data = Bytes, Error: Error + Send> + Unpin,
    most: usize,
    patience: Duration,
) -> Result<Charged, BodyError> {
    let announced = body.size_hint().exact().and_then(|bytes| usize::try_from(bytes).ok());
    let (mut bytes, mut memory) = (Vec::new(), budget().charge(Purpose::Loading));
    while let Some(frame) = timeout(patience, body.frame()).await.map_err(|_| BodyError::Silent)? {
        let frame = frame.map_err(|error| BodyError::Broken(with_causes(&error)))?;
        let Ok(data) = frame.into_data() else { continue };
        let needed = bytes.len() + data.len();
        if needed > most {
            return Err(BodyError::TooLarge(most));
        }
        if needed > UNCHARGED_BYTES {
            // All at once if possible, so that large answers take turns and none holds half of its own.
            let room = announced.unwrap_or(needed.next_power_of_two()).clamp(needed, most);
            memory.grow_to(room, Instant::now() + patience).await.map_err(BodyError::NoMemory)?;
            bytes.reserve_exact(room - bytes.len());
        }
        bytes.extend_from_slice(&data);
    }
    Ok(Charged { bytes, memory })
}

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
