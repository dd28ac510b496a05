//! Objects that tests often need.

use crate::{Value, json};

/// A node of a platform such as `linux/arm64`, with the labels that a kubelet gives it.
///
/// ```
/// let node = wadmit_sdk::testing::node("n1", "linux/arm64");
/// assert_eq!(node["metadata"]["labels"]["kubernetes.io/arch"], "arm64");
/// ```
pub fn node(name: &str, platform: &str) -> Value {
    let (os, arch) = platform.split_once('/').unwrap_or(("linux", platform));
    let labels =
        json!({"kubernetes.io/hostname": name, "kubernetes.io/os": os, "kubernetes.io/arch": arch});
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "status": {"nodeInfo": {"operatingSystem": os, "architecture": arch}},
    })
}

/// `object`, with `owner` as its controller.
///
/// ```
/// # use wadmit_sdk::{json, testing::owned_by};
/// let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j"}});
/// let pod = owned_by(json!({"kind": "Pod"}), &job);
/// assert_eq!(pod["metadata"]["ownerReferences"][0]["name"], "j");
/// ```
pub fn owned_by(mut object: Value, owner: &Value) -> Value {
    object["metadata"]["ownerReferences"] = json!([{
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "uid": owner["metadata"]["uid"],
        "controller": true,
    }]);
    object
}

pub(super) fn platform(node: &Value) -> Option<String> {
    let part = |label: &str, field: &str| {
        node["metadata"]["labels"][label].as_str().or(node["status"]["nodeInfo"][field].as_str())
    };
    Some(format!(
        "{}/{}",
        part("kubernetes.io/os", "operatingSystem")?,
        part("kubernetes.io/arch", "architecture")?
    ))
}

/// The `resource.group` of an object, or of anything else with an `apiVersion` and a `kind`.
pub(super) fn resource(object: &Value) -> String {
    let plural = plural(object["kind"].as_str().unwrap_or_default());
    match object["apiVersion"].as_str().and_then(|api_version| api_version.split_once('/')) {
        Some((group, _)) => format!("{plural}.{group}"),
        None => plural,
    }
}

pub(super) fn plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if kind == "endpoints" => kind,
        _ if ["s", "x", "ch", "sh"].iter().any(|end| kind.ends_with(end)) => kind + "es",
        _ => kind + "s",
    }
}
