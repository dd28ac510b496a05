//! Kubewarden's questions about the cluster and about images, as lookups.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    callbacks::Reply,
    prune::{Filter, Masks},
};
use crate::{
    json::{Document, Node},
    sandbox::state::State,
};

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

impl Resources {
    fn write(&self, found: &Found, out: &mut String) {
        if let Some(found) = found.0.root().get("found") {
            Masks::new(self.field_masks.as_deref().unwrap_or_default()).write(found, out);
        }
    }
}

/// A lookup's answer that is no error.
struct Found(Document);

impl Found {
    /// A miss is reported as `missing`, where that is given.
    async fn ask(state: &mut State, query: Value, missing: Option<String>) -> Result<Self, String> {
        let answer = state.lookup(query.to_string().as_bytes()).await;
        let answer = Document::parse(answer).map_err(|error| error.to_string())?;
        let Some(error) = answer.root().text("error") else { return Ok(Self(answer)) };
        let message = answer.root().text("message").unwrap_or_default();
        Err(missing.filter(|_| error == "notFound").unwrap_or(format!("{error}: {message}")))
    }

    fn get(&self, key: &str) -> Result<Node<'_>, String> {
        let value = self.0.root().get("found").and_then(|found| found.get(key));
        value.ok_or_else(|| format!("the image has no {key}"))
    }
}

pub(super) async fn get(state: &mut State, request: Resources) -> Reply {
    let Resources { api_version, kind, namespace, name, .. } = &request;
    let name = name.as_deref().ok_or("bad payload: missing field `name`")?;
    let query =
        json!({"apiVersion": api_version, "kind": kind, "namespace": namespace, "name": name});
    // Policies match on this wording, which is Kubewarden's down to the `Some("…")`.
    let missing = format!(
        "Cannot find {api_version}/{kind} named '{name}' inside of namespace '{namespace:?}'"
    );
    let mut reply = String::new();
    request.write(&Found::ask(state, query, Some(missing)).await?, &mut reply);
    Ok(reply)
}

pub(super) async fn list(state: &mut State, request: Resources) -> Reply {
    let query = json!({
        "apiVersion": request.api_version,
        "kind": request.kind,
        "namespace": request.namespace,
        "selector": request.label_selector.as_deref().unwrap_or_default(),
        "fieldSelector": request.field_selector,
    });
    let found = Found::ask(state, query, None).await?;
    let (api_version, kind) = (json!(request.api_version), json!(format!("{}List", request.kind)));
    let mut reply =
        format!(r#"{{"apiVersion":{api_version},"kind":{kind},"metadata":{{}},"items":"#);
    request.write(&found, &mut reply);
    Ok(reply + "}")
}

pub(super) async fn digest(state: &mut State, image: String) -> Reply {
    let found = Found::ask(state, json!({"image": image}), None).await?;
    Ok(format!(r#"{{"digest":{}}}"#, found.get("digest")?.raw()))
}

async fn whole(state: &mut State, image: &str) -> Result<Found, String> {
    Found::ask(state, json!({"image": image, "manifest": true}), None).await
}

pub(super) async fn manifest(state: &mut State, image: String) -> Reply {
    Ok(whole(state, &image).await?.get("manifest")?.raw().to_owned())
}

/// Of an index, this describes the image for the host's own platform, as Kubewarden does.
pub(super) async fn manifest_and_config(state: &mut State, image: String) -> Reply {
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
fn own_platform(entries: Node<'_>) -> Result<String, String> {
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
    digest.ok_or_else(|| format!("the index has no image for linux/{architecture}"))
}
