//! Kubewarden's questions about the cluster and about images, as lookups.

use std::collections::BTreeMap;

use serde::{Deserialize, de::Error as _};
use serde_json::{Value, json};
use wadmit_core::{
    json::{self, Document, Node},
    limits::LOOKUP_QUERY_BYTES,
};

use crate::state::CallState;

pub(super) type Reply = Result<String, CallError>;

/// An error that the guest can handle. It receives this text.
#[derive(Debug, thiserror::Error)]
pub(super) enum CallError {
    #[error("the host call {0} is not supported by wadmit")]
    Unsupported(String),
    #[error("a payload of more than {LOOKUP_QUERY_BYTES} bytes")]
    PayloadTooLarge,
    #[error("bad payload: {0}")]
    Payload(#[from] serde_json::Error),
    #[error(transparent)]
    Answer(#[from] json::Error),
    #[error("{error}: {message}")]
    Lookup { error: String, message: String },
    /// Policies match on this wording, which is Kubewarden's down to the `Some("…")`.
    #[error("Cannot find {api_version}/{kind} named '{name}' inside of namespace '{namespace:?}'")]
    NotFound { api_version: String, kind: String, name: String, namespace: Option<String> },
    #[error("the image has no {0}")]
    ImageLacks(&'static str),
    #[error("the index has no image for linux/{0}")]
    NoPlatform(&'static str),
}

/// The payload of a get or a list. `disable_cache` is not read: a watch keeps answers fresh.
#[derive(Deserialize)]
pub(super) struct Resources {
    api_version: String,
    kind: String,
    namespace: Option<String>,
    name: Option<String>,
    label_selector: Option<String>,
    field_selector: Option<String>,
    field_masks: Option<Vec<String>>,
}

/// The payload of `can_i`.
#[derive(Deserialize)]
pub(super) struct CanI {
    subject_access_review: Subject,
    #[serde(default)]
    disable_cache: bool,
}

#[derive(Deserialize)]
struct Subject {
    user: String,
    groups: Option<Vec<String>>,
    resource_attributes: BTreeMap<String, Option<String>>,
}

/// A lookup's answer that is no error.
pub(super) struct Found(Document);

impl Found {
    pub async fn ask(state: &mut CallState, query: Value) -> Result<Self, CallError> {
        let answer = state.lookup(query.to_string().as_bytes()).await;
        let answer = Document::parse(answer)?;
        let Some(error) = answer.root().text("error") else { return Ok(Self(answer)) };
        let message = answer.root().text("message").unwrap_or_default();
        Err(CallError::Lookup { error: error.into(), message: message.into() })
    }

    fn json(&self) -> &str {
        self.0.root().get("found").map_or("null", Node::raw)
    }

    pub fn get(&self, key: &'static str) -> Result<Node<'_>, CallError> {
        let value = self.0.root().get("found").and_then(|found| found.get(key));
        value.ok_or(CallError::ImageLacks(key))
    }
}

pub(super) async fn get(state: &mut CallState, request: Resources) -> Reply {
    let Resources { api_version, kind, namespace, name, field_masks, .. } = &request;
    let name = name.as_deref().ok_or_else(|| serde_json::Error::missing_field("name"))?;
    let query = json!({
        "apiVersion": api_version,
        "kind": kind,
        "namespace": namespace,
        "name": name,
        "fieldMasks": field_masks,
    });
    let found = Found::ask(state, query).await.map_err(|error| match error {
        CallError::Lookup { error, .. } if error == "notFound" => CallError::NotFound {
            api_version: api_version.clone(),
            kind: kind.clone(),
            name: name.to_owned(),
            namespace: namespace.clone(),
        },
        other => other,
    })?;
    Ok(found.json().to_owned())
}

pub(super) async fn list(state: &mut CallState, request: Resources) -> Reply {
    let query = json!({
        "apiVersion": request.api_version,
        "kind": request.kind,
        "namespace": request.namespace,
        "selector": request.label_selector.as_deref().unwrap_or_default(),
        "fieldSelector": request.field_selector,
        "fieldMasks": request.field_masks,
    });
    let found = Found::ask(state, query).await?;
    let (api_version, kind) = (json!(request.api_version), json!(format!("{}List", request.kind)));
    let items = found.json();
    Ok(format!(r#"{{"apiVersion":{api_version},"kind":{kind},"metadata":{{}},"items":{items}}}"#))
}

pub(super) async fn can_i(state: &mut CallState, request: CanI) -> Reply {
    let Subject { user, groups, resource_attributes: mut attributes } =
        request.subject_access_review;
    attributes.retain(|_, value| value.is_some());
    let groups = groups.unwrap_or_default();
    let review = json!({"user": user, "groups": groups, "resourceAttributes": attributes});
    let query = json!({"accessReview": review, "fresh": request.disable_cache});
    Ok(Found::ask(state, query).await?.json().to_owned())
}

pub(super) async fn digest(state: &mut CallState, image: String) -> Reply {
    let found = Found::ask(state, json!({"image": image, "config": false})).await?;
    Ok(format!(r#"{{"digest":{}}}"#, found.get("digest")?.raw()))
}

async fn whole(state: &mut CallState, image: &str) -> Result<Found, CallError> {
    Found::ask(state, json!({"image": image, "manifest": true})).await
}

pub(super) async fn manifest(state: &mut CallState, image: String) -> Reply {
    let found =
        Found::ask(state, json!({"image": image, "manifest": true, "config": false})).await?;
    Ok(found.get("manifest")?.raw().to_owned())
}

/// Of an index, this describes the image for the host's own platform, as Kubewarden does.
pub(super) async fn manifest_and_config(state: &mut CallState, image: String) -> Reply {
    let mut found = whole(state, &image).await?;
    if let Some(entries) = found.get("manifest")?.get("manifests") {
        let name = image.split_once('@').map_or(&*image, |(name, _)| name);
        let pinned = format!("{name}@{}", own_platform(entries)?);
        found = whole(state, &pinned).await?;
    }
    let [manifest, digest, config] =
        ["manifest", "digest", "config"].map(|key| found.get(key).map(Node::raw));
    Ok(format!(r#"{{"manifest":{},"digest":{},"config":{}}}"#, manifest?, digest?, config?))
}

/// The digest of an index's entry for Linux on this architecture.
fn own_platform(entries: Node<'_>) -> Result<String, CallError> {
    let architecture = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    let digest = entries.items().find_map(|entry| {
        let platform = entry.get("platform")?;
        let fits =
            platform.text("os")? == "linux" && platform.text("architecture")? == architecture;
        entry.text("digest").filter(|_| fits).map(String::from)
    });
    digest.ok_or(CallError::NoPlatform(architecture))
}
