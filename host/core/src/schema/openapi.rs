//! Finding schemas: in what the API server publishes under `/openapi/v3`, and in a CRD.

use super::{compile::Components, constraints::list, model::Schema};
use crate::json::Node;

const NAMES: &str = "x-kubernetes-group-version-kind";

/// The OpenAPI v3 document of one API group version.
pub struct OpenApi<'a> {
    components: Components<'a>,
    /// The kinds that have a `status` subresource, which only the paths tell.
    with_status: Vec<String>,
}

impl<'a> OpenApi<'a> {
    pub fn new(document: Node<'a>) -> Self {
        let entries = |pointer| document.pointer(pointer).into_iter().flat_map(Node::entries);
        let status = entries("/paths").filter(|(path, _)| path.ends_with("/{name}/status"));
        let kinds = status.filter_map(|(_, path)| path.get("put")?.get(NAMES)?.text("kind"));
        Self {
            components: Components(entries("/components/schemas").collect()),
            with_status: kinds.map(String::from).collect(),
        }
    }

    /// The schema of every kind of this group and version, by the kind's name.
    pub fn kinds(&self, group: &str, version: &str) -> impl Iterator<Item = (String, Schema)> {
        let reversed = Vec::from_iter(group.rsplit('.')).join(".");
        self.components.0.iter().filter_map(move |(name, &root)| {
            let is_ours = |gvk: &Node<'_>| {
                gvk.text("group").unwrap_or_default() == group
                    && gvk.text("version").unwrap_or_default() == version
            };
            let kind = root.get(NAMES)?.items().find(is_ours)?;
            let kind = kind.text("kind")?.into_owned();
            // A list is never admitted, and would hold a second copy of its kind's schema.
            if kind.ends_with("List") && root.pointer("/properties/items").is_some() {
                return None;
            }
            // Built-in types are named for their Go package, custom resources for their group.
            let custom = *name == format!("{reversed}.{version}.{kind}");
            let has_status = self.with_status.contains(&kind);
            Some((kind, self.components.compile(root, custom, has_status)))
        })
    }
}

/// The schemas in a CustomResourceDefinition, each with its group, version and kind. Any other
/// object has none.
pub fn defined_by(object: Node<'_>) -> impl Iterator<Item = ([String; 3], Schema)> {
    let is_definition = object.text("apiVersion").as_deref() == Some("apiextensions.k8s.io/v1")
        && object.text("kind").as_deref() == Some("CustomResourceDefinition");
    let spec = object.get("spec").filter(|_| is_definition);
    spec.into_iter().flat_map(|spec| {
        list(spec, "versions").filter_map(move |version| {
            let names =
                [spec.text("group")?, version.text("name")?, spec.get("names")?.text("kind")?];
            let root = version.pointer("/schema/openAPIV3Schema")?;
            let status = version.pointer("/subresources/status").and_then(Node::non_null);
            let schema = Components::default().compile(root, true, status.is_some());
            Some((names.map(String::from), schema))
        })
    })
}
