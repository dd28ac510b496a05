//! Denies images with a banned tag. An image named `panic` makes it panic.

use std::collections::HashMap;

use kubewarden_policy_sdk::{
    accept_request, logging::KubewardenDrain, reject_request, request::ValidationRequest,
    settings::Validatable, wapc_guest::CallResult,
};
use serde::Deserialize;
use slog::{Logger, o, warn};

exports::policy!();

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// `latest` if absent.
    tag: Option<String>,
}

impl Validatable for Settings {
    fn validate(&self) -> Result<(), String> {
        match self.tag.as_deref() {
            Some("") => Err("tag must not be empty".into()),
            _ => Ok(()),
        }
    }
}

fn validate(payload: &[u8]) -> CallResult {
    let ValidationRequest::<Settings> { settings, request } = ValidationRequest::new(payload)?;
    let tag = settings.tag.as_deref().unwrap_or("latest");
    for container in request.object["spec"]["containers"].as_array().into_iter().flatten() {
        let [name, image] = ["name", "image"].map(|key| container[key].as_str().unwrap_or(""));
        assert_ne!(image, "panic");
        if image.ends_with(&format!(":{tag}")) {
            warn!(Logger::root(KubewardenDrain::new(), o!()), "banned tag"; "container" => name);
            return reject_request(
                Some(format!("container {name} uses the tag {tag}")),
                Some(422),
                Some(HashMap::from([("banned-tag".into(), tag.into())])),
                Some(vec!["pin your images".into()]),
            );
        }
    }
    accept_request()
}
