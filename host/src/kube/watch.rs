//! Reading the events of one watch.

use std::time::Duration;

use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    collection::{Collection, Position},
    reader::{ApiError, BODY_BYTES, parse},
};

/// A watch that the server has accepted.
pub struct Events(Body);

pub enum Change<'a> {
    Applied(&'a RawValue),
    Deleted(&'a RawValue),
    /// Nothing but the version has changed.
    Bookmark,
    /// The server ends the watch, and it cannot be resumed.
    Failed(ApiError),
}

#[derive(Deserialize)]
struct Event<'a> {
    r#type: &'a str,
    object: &'a RawValue,
}

#[derive(Deserialize)]
struct Versioned {
    metadata: Position,
}

impl Collection<'_> {
    /// Watches from `version` on. The server ends the watch after `time`.
    pub async fn watch(&self, version: &str, time: Duration) -> Result<Events, ApiError> {
        let url = self.url(&[
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("resourceVersion", version),
            ("timeoutSeconds", &time.as_secs().to_string()),
        ]);
        self.reader.open(&url).await.map(Events)
    }
}

impl Events {
    /// Hands over each change, with the version to go on from after it, until the watch ends.
    pub async fn for_each<E: From<ApiError>>(
        mut self,
        mut each: impl FnMut(Change<'_>, String) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut line = Vec::new();
        while let Some(frame) = self.0.frame().await {
            let frame = frame.map_err(|error| ApiError::CutOff(error.to_string()))?;
            let Ok(data) = frame.into_data() else { continue };
            for piece in data.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                if line.len() > BODY_BYTES {
                    return Err(ApiError::TooLarge(BODY_BYTES).into());
                }
                if piece.ends_with(b"\n") {
                    let line = std::mem::take(&mut line);
                    let (change, version) = read(&line)?;
                    each(change, version)?;
                }
            }
        }
        Ok(())
    }
}

fn read(line: &[u8]) -> Result<(Change<'_>, String), ApiError> {
    let Event { r#type, object } = parse(line)?;
    let json = object.get().as_bytes();
    let change = match r#type {
        "ERROR" => return Ok((Change::Failed(ApiError::from_status(None, json)), String::new())),
        "BOOKMARK" => Change::Bookmark,
        "DELETED" => Change::Deleted(object),
        _ => Change::Applied(object),
    };
    Ok((change, parse::<Versioned>(json)?.metadata.resource_version))
}
