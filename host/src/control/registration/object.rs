//! Reading and updating one of the two webhook configurations. Neither is ever created here.

use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, ValidatingWebhookConfiguration,
};
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject},
};
use serde_json::json;

use super::plan::Content;
use crate::kube::api::{self, Error};

/// While either configuration has this annotation, the host keeps both empty.
pub(super) const BREAK_GLASS: &str = "wadmit.dev/break-glass";

/// Holds [`Content::written`].
const WRITTEN: &str = "wadmit.dev/written";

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
        Ok(object.map(|object| {
            let entries = serde_json::from_value(object.data["webhooks"].clone());
            let written = object.annotations().get(WRITTEN).map(|text| serde_json::from_str(text));
            let written = written.and_then(Result::ok).unwrap_or_default();
            Snapshot { content: Content { entries: entries.unwrap_or_default(), written }, object }
        }))
    }

    pub async fn write(&self, Snapshot { mut object, content }: Snapshot) -> Result<(), Error> {
        object.data["webhooks"] = json!(content.entries);
        if content.written.is_empty() {
            object.annotations_mut().remove(WRITTEN);
        } else {
            object.annotations_mut().insert(WRITTEN.into(), json!(content.written).to_string());
        }
        let action = format!("update {}", self.title);
        api::call(action, self.api.replace(&self.name, &api::update(), &object)).await.map(drop)
    }
}
