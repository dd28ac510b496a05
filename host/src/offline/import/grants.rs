//! Context-aware resources and host capabilities, as grants.

use serde::Deserialize;
use wadmit_core::{
    config::LookupGrant,
    kinds::{group_of, is_built_in, plural},
};
use wadmit_sandbox::{
    ACCESS_REVIEW_CALL, CLUSTER_CALLS, REGISTRY_CALLS, UNSUPPORTED_CALLS, covers,
};

use super::{error::PolicyError, fields::Fields, read::Form};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ContextAwareResource {
    pub api_version: String,
    pub kind: String,
}

/// A plugin's `lookups`. Nothing is granted that the policy could not read before.
pub(super) fn lookups(
    form: &Form,
    spec: &mut Fields,
    mut warn: impl FnMut(String),
) -> Result<Vec<String>, PolicyError> {
    // The controller gives `*` to the policies in manifests, and older servers have no such key.
    let capabilities: Vec<String> = match form {
        Form::Server => spec.take("hostCapabilities")?,
        _ => None,
    }
    .unwrap_or(vec!["*".into()]);
    let allowed = |calls: &[&'static str]| -> Vec<&str> {
        let allowed = calls.iter().filter(|call| capabilities.iter().any(|it| covers(it, call)));
        allowed.copied().collect()
    };
    let may_review = !allowed(&[ACCESS_REVIEW_CALL]).is_empty();
    let mut lookups = Vec::new();
    if capabilities.iter().any(|capability| capability.trim() == "*") {
        warn(ANY_CALL.into());
    } else {
        lookups.extend(may_review.then(|| LookupGrant::ACCESS_REVIEWS.to_owned()));
        if !allowed(&REGISTRY_CALLS).is_empty() {
            warn("it could ask any registry; name those it needs: `registries: [HOST]`".into());
        }
        if let calls @ [_, ..] = &allowed(&UNSUPPORTED_CALLS)[..] {
            warn(format!("these host calls are not supported: {}", calls.join(", ")));
        }
    }

    let resources: Vec<ContextAwareResource> = match form {
        Form::Namespaced(_) => None,
        _ => spec.take("contextAwareResources")?,
    }
    .unwrap_or_default();
    match allowed(&CLUSTER_CALLS).len() {
        _ if resources.is_empty() => {}
        0 => {
            warn(
                "it gets no lookups of objects: its hostCapabilities let it neither get nor list"
                    .into(),
            );
            return Ok(lookups);
        }
        count if count < CLUSTER_CALLS.len() => {
            warn(
                "its lookups let it get and list, which is more than its hostCapabilities did"
                    .into(),
            );
        }
        _ => {}
    }
    for grant in resources.iter().filter_map(|resource| grant(resource, &mut warn)) {
        if !lookups.contains(&grant) && (may_review || grant != LookupGrant::ACCESS_REVIEWS) {
            lookups.push(grant);
        }
    }
    Ok(lookups)
}

const ANY_CALL: &str = "host calls to registries now need `registries: [HOST]`, can_i needs \
    `lookups: [subjectaccessreviews.authorization.k8s.io]`, and those for certificates and DNS are \
    not supported; `wadmit check` names the modules whose metadata asks for any";

pub(super) fn grant(
    ContextAwareResource { api_version, kind }: &ContextAwareResource,
    warn: &mut impl FnMut(String),
) -> Option<String> {
    let (group, plural) = (group_of(api_version), plural(kind));
    let grant = if group.is_empty() { plural } else { format!("{plural}.{group}") };
    match &*grant {
        "secrets" => {
            warn(SECRETS.into());
            return None;
        }
        "nodes" => warn(NODES.into()),
        _ if !is_built_in(group) => {
            warn(format!(
                "{kind} is taken to be the resource {grant}; see `kubectl api-resources`"
            ));
        }
        _ => {}
    }
    Some(grant)
}

const SECRETS: &str = "Secrets are not granted, as wadmit grants them only by namespace; add \
    `{resource: secrets, namespaces: [NAME]}` to its lookups";

const NODES: &str = "a Node now has only its name, labels, annotations, taints, unschedulable, \
    readiness, architecture, OS, kubelet version, capacity and allocatable";
