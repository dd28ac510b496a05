//! What a policy says about itself, in the section that `kwctl annotate` adds.

use serde_json::{Value, json};
use wadmit_core::{config::LookupGrant, json::Document};

use super::capabilities::{ACCESS_REVIEW_CALL, REGISTRY_CALLS, UNSUPPORTED_CALLS, covers};

pub(crate) const SECTION: &str = "io.kubewarden.metadata";

/// The resources that it asks for, as the needs of ABI v1.
pub(crate) fn needs(metadata: &Value) -> Option<Document> {
    Document::parse(json!({"kinds": metadata.get("contextAwareResources")?}).to_string()).ok()
}

/// What else it asks for that it will not get.
pub(crate) fn cautions(
    metadata: &Value,
    has_registries: bool,
    has_reviews: bool,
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
    let registries = asked(&REGISTRY_CALLS).filter(|_| !has_registries).map(|calls| {
        format!("its metadata asks for {calls}; add `registries: [HOST]` for its images' hosts")
    });
    let reviews = asked(&[ACCESS_REVIEW_CALL]).filter(|_| !has_reviews).map(|call| {
        format!("its metadata asks for {call}; add `lookups: [{}]`", LookupGrant::ACCESS_REVIEWS)
    });
    let mutates = (validating && metadata["mutating"] == true).then(|| {
        "its metadata says that it mutates, and on a validating webhook each change is a failure; \
         write `type: mutating` if its settings make it change objects"
            .to_owned()
    });
    let raw = (metadata["policyType"] == "raw").then(|| {
        "its metadata says that it is a raw policy, but it will be given AdmissionRequests".into()
    });
    [unsupported, registries, reviews, mutates, raw].into_iter().flatten().collect()
}

/// Why a module without a known entry point is refused, if it is some other kind of policy.
pub(crate) fn other_mode(metadata: Option<&Value>, exports: &[&str]) -> Option<&'static str> {
    let mode = metadata.and_then(|metadata| metadata["executionMode"].as_str());
    if matches!(mode, Some("opa" | "gatekeeper"))
        || exports.iter().any(|name| name.starts_with("opa_"))
    {
        Some("the module is Rego that does not export `opa_eval`; build it with a current OPA")
    } else if mode == Some("wasi") {
        Some(
            "the module's metadata says that it is a WASI command, but it does not export `_start`",
        )
    } else {
        None
    }
}
