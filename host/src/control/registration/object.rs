//! Reading and updating one of the two webhook configurations. Neither is ever created here.

use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, ValidatingWebhookConfiguration,
};
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject, PostParams},
};
use serde_json::json;

use super::plan::Content;
use crate::kube::api::{self, Error};

/// While either configuration has this annotation, the host keeps both empty.
pub(super) const BREAK_GLASS: &str = "wadmit.dev/break-glass";

/// The chart's copy of that annotation, which outlives a forced upgrade. A rollback brings an old
/// copy back, so it counts only on a configuration that lacks [`JOINED`].
pub(super) const BREAK_GLASS_AT_UPGRADE: &str = "wadmit.dev/break-glass-at-upgrade";

/// Every starting replica writes this once, after its Lease. A peer that listed the Leases too
/// early to see it then loses its own write, and cannot register a path behind the newcomer's back.
pub(super) const JOINED: &str = "wadmit.dev/joined";

/// These hold [`Content::written`] and [`Content::amended`].
const WRITTEN: &str = "wadmit.dev/written";
const AMENDED: &str = "wadmit.dev/amended";

pub(super) struct Configuration {
    api: Api<DynamicObject>,
    name: String,
    /// Its kind and name, for messages.
    pub title: String,
    pub mutating: bool,
}

/// A configuration as it was read. Writing it back fails if it has changed since.
#[derive(Clone)]
pub(super) struct Snapshot {
    pub object: DynamicObject,
    pub content: Content,
}

impl Configuration {
    pub fn both(client: &Client, name: &str) -> [Self; 2] {
        [
            (true, ApiResource::erase::<MutatingWebhookConfiguration>(&())),
            (false, ApiResource::erase::<ValidatingWebhookConfiguration>(&())),
        ]
        .map(|(mutating, resource)| Self {
            api: Api::all_with(client.clone(), &resource),
            name: name.to_owned(),
            title: format!("{} {name}", resource.kind),
            mutating,
        })
    }

    pub async fn read(&self) -> Result<Option<Snapshot>, Error> {
        let object =
            api::call(format!("read {}", self.title), self.api.get_opt(&self.name)).await?;
        Ok(object.map(Snapshot::of))
    }

    /// Gives what was stored.
    pub async fn write(&self, snapshot: Snapshot) -> Result<Snapshot, Error> {
        self.replace(snapshot, api::update()).await
    }

    /// Gives what would be stored.
    pub async fn dry_run(&self, snapshot: Snapshot) -> Result<Snapshot, Error> {
        let sent = snapshot.content.entries.len();
        let stored = self.replace(snapshot, PostParams { dry_run: true, ..api::update() }).await?;
        if stored.content.entries.len() < sent {
            let title = &self.title;
            return Err(Error::Refused(format!(
                "cannot update {title}: the cluster drops a webhook"
            )));
        }
        Ok(stored)
    }

    async fn replace(&self, snapshot: Snapshot, params: PostParams) -> Result<Snapshot, Error> {
        let Snapshot { mut object, content } = snapshot;
        object.data["webhooks"] = json!(content.entries);
        for (key, digests) in [(WRITTEN, content.written), (AMENDED, content.amended)] {
            if digests.is_empty() {
                object.annotations_mut().remove(key);
            } else {
                object.annotations_mut().insert(key.into(), json!(digests).to_string());
            }
        }
        let action = format!("update {}", self.title);
        api::call(action, self.api.replace(&self.name, &params, &object)).await.map(Snapshot::of)
    }
}

impl Snapshot {
    fn of(object: DynamicObject) -> Self {
        let entries = serde_json::from_value(object.data["webhooks"].clone()).unwrap_or_default();
        let [written, amended] = [WRITTEN, AMENDED].map(|key| {
            let text = object.annotations().get(key);
            text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
        });
        Self { content: Content { entries, written, amended }, object }
    }
}
