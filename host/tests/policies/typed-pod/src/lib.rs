//! Edits a pod through k8s-openapi's types, which forget the fields that they do not know.

use k8s_openapi::api::core::v1::Pod;
use kubewarden_policy_sdk::{
    mutate_request, request::ValidationRequest, settings::Validatable, wapc_guest::CallResult,
};
use serde::Deserialize;

exports::policy!();

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Settings {
    /// Goes in front of every image that does not start with it.
    prefix: String,
    /// The name of a variable to take out of every container.
    remove_env: Option<String>,
}

impl Validatable for Settings {
    fn validate(&self) -> Result<(), String> {
        Ok(())
    }
}

fn validate(payload: &[u8]) -> CallResult {
    let ValidationRequest::<Settings> { settings, request } = ValidationRequest::new(payload)?;
    let mut pod: Pod = serde_json::from_value(request.object)?;
    let spec = pod.spec.get_or_insert_default();
    for container in spec.containers.iter_mut().chain(spec.init_containers.iter_mut().flatten()) {
        if let Some(image) = &mut container.image
            && !image.starts_with(&settings.prefix)
        {
            image.insert_str(0, &settings.prefix);
        }
        if let (Some(env), Some(name)) = (&mut container.env, &settings.remove_env) {
            env.retain(|variable| variable.name != *name);
        }
    }
    mutate_request(serde_json::to_value(pod)?)
}
