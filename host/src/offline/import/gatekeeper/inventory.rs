//! The lookups that fill a template's `data.inventory`.

use serde::Deserialize;
use wadmit_core::kinds::is_built_in;

use super::template::Template;
use crate::offline::import::grants::{ContextAwareResource, grant};

/// One way to meet a requirement of the annotation `requires-sync-data`.
#[derive(Deserialize)]
struct Alternative {
    groups: Vec<String>,
    kinds: Vec<String>,
}

const UNKNOWN: &str = "it reads data.inventory, but nothing says which kinds; add them to its \
    `lookups`, or import Gatekeeper's Config or SyncSets with it";

pub(super) fn kind(group: &str, version: &str, kind: &str) -> ContextAwareResource {
    let api_version = if group.is_empty() { version.into() } else { format!("{group}/{version}") };
    ContextAwareResource { api_version, kind: kind.into() }
}

/// The kinds that the template declares and names. Where it computes a kind, all that were synced.
pub(super) fn lookups(
    template: &Template,
    synced: &[ContextAwareResource],
    warn: &mut impl FnMut(String),
) -> Vec<String> {
    let mut kinds = declared(&template.requires);
    let is_declared = !kinds.is_empty();
    let code =
        template.sources.iter().flat_map(|it| it.lines()).filter(|it| !it.trim().starts_with('#'));
    let code = Vec::from_iter(code).join("\n");
    let code = code.replace(r#"data["inventory"]"#, "data.inventory");
    let code = code.replace(r#"data, "inventory""#, "data.inventory");
    for reference in code.split("data.inventory").skip(1) {
        let keys = keys(reference);
        let key = |index| keys.get(index).copied().flatten();
        let at = if key(0) == Some("namespace") { 2 } else { 1 };
        if let (Some(_), Some(api_version), Some(name)) = (key(0), key(at), key(at + 1)) {
            kinds.push(kind("", api_version, name));
            continue;
        }
        let fitting = synced.iter().filter(|it| key(at + 1).is_none_or(|name| it.kind == name));
        let fitting = Vec::from_iter(fitting.map(|it| kind("", &it.api_version, &it.kind)));
        if fitting.is_empty() && !is_declared {
            warn(UNKNOWN.into());
        }
        kinds.extend(fitting);
    }
    if code.contains("namespaceObject") {
        kinds.push(kind("", "v1", "Namespace"));
    }
    let mut lookups = Vec::from_iter(kinds.iter().filter_map(|kind| grant(kind, warn)));
    lookups.sort();
    lookups.dedup();
    lookups
}

fn declared(requires: &str) -> Vec<ContextAwareResource> {
    let requirements: Vec<Vec<Alternative>> = serde_json::from_str(requires).unwrap_or_default();
    let mut kinds = Vec::new();
    for alternatives in &requirements {
        let groups =
            alternatives.iter().flat_map(|it| it.groups.iter().map(move |group| (group, it)));
        // Such as `extensions`, which Kubernetes no longer serves.
        let has_current = groups.clone().any(|(group, _)| is_built_in(group));
        for (group, it) in groups.filter(|(group, _)| !has_current || is_built_in(group)) {
            kinds.extend(it.kinds.iter().map(|name| kind(group, "v1", name)));
        }
    }
    kinds
}

/// The keys that a reference goes on with, as in `.namespace[name]["v1"].Pod`. A variable is `None`.
fn keys(mut rest: &str) -> Vec<Option<&str>> {
    let mut keys = Vec::new();
    loop {
        if let Some(name) = rest.strip_prefix('.') {
            rest = name.trim_start_matches(|it: char| it.is_alphanumeric() || it == '_');
            keys.push(Some(&name[..name.len() - rest.len()]));
        } else if let Some((key, after)) = rest.strip_prefix('[').and_then(|it| it.split_once(']'))
            && !key.contains('[')
        {
            keys.push(key.trim().strip_prefix('"').and_then(|key| key.strip_suffix('"')));
            rest = after;
        } else {
            return keys;
        }
    }
}
