//! What a policy says about itself, in the section that `kwctl annotate` adds.

use serde_json::{Value, json};

use super::callbacks::{REGISTRY_CALLS, UNSUPPORTED_CALLS};
use crate::{config, json::Document, sandbox::module::Outline};

pub(in crate::sandbox) const SECTION: &str = "io.kubewarden.metadata";

/// The resources that it asks for, as the needs of ABI v1.
pub(in crate::sandbox) fn needs(metadata: &Value) -> Option<Document> {
    Document::parse(json!({"kinds": metadata.get("contextAwareResources")?}).to_string()).ok()
}

/// What else it asks for that `plugin` will not get.
pub(in crate::sandbox) fn cautions(
    metadata: &Value,
    plugin: &config::Plugin,
    validating: bool,
) -> Vec<String> {
    let patterns = metadata["hostCapabilities"].as_array().into_iter().flatten();
    let patterns: Vec<_> = patterns.filter_map(Value::as_str).collect();
    let asked = |calls: &[&str]| {
        let asked = calls.iter().filter(|call| patterns.iter().any(|each| covers(each, call)));
        Some(asked.copied().collect::<Vec<_>>().join(", ")).filter(|calls| !calls.is_empty())
    };
    let unsupported = asked(&UNSUPPORTED_CALLS).map(|calls| {
        format!("its metadata asks for {calls}, which wadmit answers with an error: not supported")
    });
    let registries = asked(&REGISTRY_CALLS).filter(|_| plugin.registries.is_empty()).map(|calls| {
        format!("its metadata asks for {calls}; add `registries: [HOST]` for its images' hosts")
    });
    let mutates = (validating && metadata["mutating"] == true).then(|| {
        "its metadata says that it mutates, and on a validating webhook each change is a failure; \
         write `type: mutating` if its settings make it change objects"
            .to_owned()
    });
    let raw = (metadata["policyType"] == "raw").then(|| {
        "its metadata says that it is a raw policy, but it will be given AdmissionRequests".into()
    });
    [unsupported, registries, mutates, raw].into_iter().flatten().collect()
}

/// Whether a host capability, such as `oci/*`, includes `call`.
pub fn covers(capability: &str, call: &str) -> bool {
    let capability = capability.trim();
    capability.strip_suffix('*').map_or(capability == call, |start| call.starts_with(start))
}

/// Why a module without a known entry point is refused, if it is some other kind of policy.
pub(in crate::sandbox) fn other_mode(outline: &Outline<'_>) -> Option<&'static str> {
    let mode = outline.metadata.as_ref().and_then(|metadata| metadata["executionMode"].as_str());
    if matches!(mode, Some("opa" | "gatekeeper"))
        || outline.exports.iter().any(|name| name.starts_with("opa_"))
    {
        Some("the module is a Rego (OPA or Gatekeeper) build, which is not supported")
    } else if mode == Some("wasi") || outline.exports.contains(&"_start") {
        Some(
            "the module is a WASI command (Kubewarden's `wasi` execution mode), which is not \
             supported; a wadmit plugin is a library that exports `wadmit_v1_admit`",
        )
    } else {
        None
    }
}
