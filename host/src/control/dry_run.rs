//! Whether a cluster would accept a config's registration, found out without writing to it.

use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind, PostParams},
};
use serde_json::{Value, json};
use wadmit_core::config::Config;

use super::manifests::{Target, configurations};
use crate::kube::api::{self, Error};

/// The path of each webhook that the API server refuses, with its answer.
///
/// An error means that the question could not be put, as for want of RBAC.
pub async fn refused_webhooks(
    client: &Client,
    config: &Config,
) -> Result<Vec<(String, String)>, Error> {
    let [name, namespace, service] = ["wadmit"; 3].map(String::from);
    let both =
        configurations(config, &Target { name, namespace, service, port: 443, ca_bundle: None });
    let mut refused = Vec::new();
    for configuration in [json!(both.mutating), json!(both.validating)] {
        let kind = configuration["kind"].as_str().unwrap_or_default();
        let Some(entries) = configuration["webhooks"].as_array() else { continue };
        // If even this is refused, no entry is at fault.
        create(client, kind, json!([])).await?;
        for entry in entries {
            let path = entry["clientConfig"]["service"]["path"].as_str().unwrap_or_default();
            match create(client, kind, json!([entry])).await {
                Err(Error::Refused(why)) => refused.push((path.to_owned(), why)),
                other => other?,
            }
        }
    }
    Ok(refused)
}

async fn create(client: &Client, kind: &str, webhooks: Value) -> Result<(), Error> {
    let kind = GroupVersionKind::gvk("admissionregistration.k8s.io", "v1", kind);
    let resource = ApiResource::from_gvk(&kind);
    let object =
        DynamicObject::new("wadmit-dry-run", &resource).data(json!({"webhooks": webhooks}));
    let api = Api::<DynamicObject>::all_with(client.clone(), &resource);
    let params = PostParams { dry_run: true, ..api::update() };
    api::call(format!("register a {}", resource.kind), api.create(&params, &object)).await.map(drop)
}
