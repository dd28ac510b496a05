//! Finds the policies in a policy-server's `policies.yml`, or in manifests.

use std::path::PathBuf;

use serde_json::Value;
use wadmit_core::{json::pointer, yaml};

use super::state::ImportState;
use crate::manifest_files::{self, FileError};

const API_GROUP: &str = "policies.kubewarden.io/";

#[derive(Debug, thiserror::Error)]
pub(super) enum ReadError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{origin}: this {kind} has no `metadata.name`")]
    Unnamed { origin: String, kind: String },
}

/// A file, and what it holds.
pub struct Source {
    pub file: PathBuf,
    pub bytes: Vec<u8>,
}

/// One policy or group.
pub(super) struct Entry {
    /// What policy-server calls it in its URL.
    pub id: String,
    pub name: String,
    pub form: Form,
    pub spec: Value,
    /// `file:line`
    origin: String,
}

pub(super) enum Form {
    /// An entry of `policies.yml`, which does not say which requests it gets.
    Server,
    ClusterWide,
    Namespaced(String),
}

impl Entry {
    pub fn is_manifest(&self) -> bool {
        !matches!(self.form, Form::Server)
    }

    pub fn label(&self) -> String {
        match &self.form {
            Form::Namespaced(namespace) => format!("{namespace}/{}", self.name),
            _ => self.name.clone(),
        }
    }

    pub fn describe(&self) -> String {
        format!("{}: {}", self.origin, self.label())
    }
}

pub(super) fn entries(
    source: &Source,
    import: &mut ImportState<'_>,
) -> Result<Vec<Entry>, ReadError> {
    let documents = manifest_files::parse_from(&source.bytes, &source.file)?;
    if let [only] = &documents[..]
        && only.value.as_object().is_some_and(|map| !map.values().any(Value::is_string))
    {
        return from_server(source, &only.positions);
    }
    let mut entries = Vec::new();
    for document in documents {
        for object in manifest_files::objects_of(document, &source.file)? {
            if object.value["kind"] == "ConfigMap" {
                entries.extend(from_config_map(&object, import)?);
            } else {
                entries.extend(from_manifest(&object, import)?);
            }
        }
    }
    Ok(entries)
}

/// Kubewarden's chart keeps manifests in one, and its controller each server's `policies.yml`.
fn from_config_map(
    map: &manifest_files::Object,
    import: &mut ImportState<'_>,
) -> Result<Vec<Entry>, ReadError> {
    let mut found = Vec::new();
    for (key, text) in map.value["data"].as_object().into_iter().flatten() {
        let text = text.as_str().unwrap_or_default();
        let is_servers = matches!(key.as_str(), "policies.yml" | "policies.yaml");
        if is_servers || text.contains(API_GROUP) && text.contains("apiVersion") {
            let file = format!("{}: {key}", map.origin()).into();
            found.extend(entries(&Source { file, bytes: text.into() }, import)?);
        }
    }
    if found.is_empty() {
        let name = map.value["metadata"]["name"].as_str().unwrap_or_default();
        import.warn(&format!("ConfigMap {name}"), "not carried over: it holds no policy");
    }
    Ok(found)
}

fn from_server(source: &Source, positions: &yaml::Positions) -> Result<Vec<Entry>, ReadError> {
    let file = source.file.display();
    // policy-server reads YAML 1.2, in which a setting of `no` is text. To kubectl it is false.
    let policies = yaml::parse_1_2(&source.bytes)
        .map_err(|cause| FileError::Invalid { file: source.file.clone(), cause })?;
    let entry = |(name, spec): (String, Value)| {
        let mut at = String::new();
        pointer::push(&mut at, &name);
        let origin = format!("{file}:{}", positions.of(&at).line);
        Entry { id: name.clone(), name, form: Form::Server, spec, origin }
    };
    Ok(policies.into_iter().map(entry).collect())
}

fn from_manifest(
    object: &manifest_files::Object,
    import: &mut ImportState<'_>,
) -> Result<Option<Entry>, ReadError> {
    let text = |at| object.value.pointer(at).and_then(Value::as_str).unwrap_or_default();
    let (kind, name, origin) = (text("/kind"), text("/metadata/name"), object.origin());
    let is_kubewardens = text("/apiVersion").starts_with(API_GROUP);
    let group = if kind.ends_with("Group") { "group-" } else { "" };
    let (id, form) = match kind.strip_suffix("Group").unwrap_or(kind) {
        "ClusterAdmissionPolicy" if is_kubewardens => {
            (format!("clusterwide-{group}{name}"), Form::ClusterWide)
        }
        "AdmissionPolicy" if is_kubewardens => {
            let mut namespace = text("/metadata/namespace");
            if namespace.is_empty() {
                namespace = "default";
                import.warn(name, "it names no namespace, so it is taken to be in `default`");
            }
            (format!("namespaced-{group}{namespace}-{name}"), Form::Namespaced(namespace.into()))
        }
        _ => {
            import.warn(&format!("{kind} {name}"), "not carried over: it is not a policy");
            return Ok(None);
        }
    };
    if name.is_empty() {
        return Err(ReadError::Unnamed { origin, kind: kind.into() });
    }
    Ok(Some(Entry { id, name: name.into(), form, spec: object.value["spec"].clone(), origin }))
}
