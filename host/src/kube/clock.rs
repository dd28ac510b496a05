//! The API server's clock, which judges the host's certificate. This machine's may be far off.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use kube::client::Body;
use parking_lot::Mutex;

use super::api::{self, Error};

/// A reading is carried forward on the monotonic clock, which stands still while a machine sleeps.
const FRESH: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct ServerClock {
    client: kube::Client,
    reading: Arc<Mutex<Option<(Timestamp, Instant)>>>,
}

impl ServerClock {
    pub fn new(client: kube::Client) -> Self {
        Self { client, reading: Arc::default() }
    }

    /// Up to a second or so behind. It asks the server unless it has done so lately.
    pub async fn now(&self) -> Result<Timestamp, Error> {
        let is_fresh = self.reading.lock().is_some_and(|(_, at)| at.elapsed() < FRESH);
        if let Some(now) = self.estimate().filter(|_| is_fresh) {
            return Ok(now);
        }
        // Even a refusal is dated, so this needs no permission.
        let mut request = http::Request::new(Body::empty());
        *request.uri_mut() = http::Uri::from_static("/version");
        let action = "read the API server's clock";
        let response = api::call(action.into(), self.client.send(request)).await?;
        let date = response.headers().get(http::header::DATE);
        let now = date.and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
        let undated = || Error::Failed(format!("cannot {action}: its answer has no Date header"));
        let now = now.ok_or_else(undated)?;
        *self.reading.lock() = Some((now, Instant::now()));
        Ok(now)
    }

    /// From the last reading, however old.
    pub fn estimate(&self) -> Option<Timestamp> {
        self.reading.lock().and_then(|(time, at)| time.checked_add(at.elapsed()).ok())
    }
}
