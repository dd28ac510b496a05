//! Reading schemas out of what the API server publishes under `/openapi/v3`.

use std::{borrow::Cow, collections::HashMap};

use super::model::{Expect, Schema, Type};
use crate::json::{Node, NodeId};

/// The OpenAPI v3 document of one API group version.
pub struct OpenApi<'a> {
    components: HashMap<Cow<'a, str>, Node<'a>>,
}

impl<'a> OpenApi<'a> {
    pub fn new(document: Node<'a>) -> Self {
        let components = document.pointer("/components/schemas");
        Self { components: components.into_iter().flat_map(Node::entries).collect() }
    }

    /// The schema of every kind of this group and version, by the kind's name.
    pub fn kinds(&self, group: &str, version: &str) -> impl Iterator<Item = (String, Schema)> {
        let reversed = Vec::from_iter(group.rsplit('.')).join(".");
        self.components.iter().filter_map(move |(name, &root)| {
            let is_ours = |gvk: &Node<'_>| {
                gvk.text("group").unwrap_or_default() == group
                    && gvk.text("version").unwrap_or_default() == version
            };
            let kind = root.get("x-kubernetes-group-version-kind")?.items().find(is_ours)?;
            let kind = kind.text("kind")?.into_owned();
            // A list is never admitted, and would hold a second copy of its kind's schema.
            if kind.ends_with("List") && root.pointer("/properties/items").is_some() {
                return None;
            }
            // Built-in types are named for their Go package, custom resources for their group.
            let custom = *name == format!("{reversed}.{version}.{kind}");
            Some((kind, self.compile(root, custom)))
        })
    }

    /// Works through a queue, so neither depth nor a type that contains itself costs stack.
    fn compile(&self, root: Node<'a>, custom: bool) -> Schema {
        let mut compiler = Compiler { api: self, queue: Vec::new(), shared: HashMap::new() };
        compiler.queue.push(Pending { node: root, name: "", custom });
        let mut types = Vec::new();
        while let Some(&pending) = compiler.queue.get(types.len()) {
            types.push(compiler.read(pending));
        }
        Schema { types: types.into() }
    }

    /// The component that `node` refers to, and its name.
    fn referent(&self, node: Node<'a>) -> Option<(&str, Node<'a>)> {
        let reference = node.text("$ref").or_else(|| node.pointer("/allOf/0")?.text("$ref"))?;
        let name = reference.strip_prefix("#/components/schemas/")?;
        let (name, component) = self.components.get_key_value(&Cow::Owned(name.to_owned()))?;
        Some((name, *component))
    }
}

#[derive(Clone, Copy)]
struct Pending<'a, 'c> {
    node: Node<'a>,
    /// Of the component; empty for a type that is written in place.
    name: &'c str,
    /// Validated against the schema, as opposed to decoded into a Go type.
    custom: bool,
}

struct Compiler<'a, 'c> {
    api: &'c OpenApi<'a>,
    queue: Vec<Pending<'a, 'c>>,
    shared: HashMap<NodeId, u32>,
}

impl<'a, 'c> Compiler<'a, 'c> {
    fn index(&mut self, node: Node<'a>, custom: bool) -> u32 {
        let pending = match self.api.referent(node) {
            Some((name, node)) => Pending { node, name, custom: false },
            None => Pending { node, name: "", custom },
        };
        *self.shared.entry(pending.node.id()).or_insert_with(|| {
            self.queue.push(pending);
            self.queue.len() as u32 - 1
        })
    }

    fn read(&mut self, pending: Pending<'a, 'c>) -> Type {
        let Pending { node, custom, .. } = pending;
        let expect = expect(pending);
        let properties = node.get("properties").into_iter().flat_map(Node::entries);
        let mut fields: Vec<(Box<str>, u32)> =
            properties.map(|(name, field)| (name.into(), self.index(field, custom))).collect();
        fields.sort_unstable();
        let rest = node.get(if expect == Expect::List { "items" } else { "additionalProperties" });
        Type {
            expect,
            // Go reads null as a zero value. A custom resource's null gives way to a default.
            refuses_null: custom
                && expect != Expect::Any
                && !is_set(node, "nullable")
                && node.get("default").is_none(),
            drops_unknown: !custom && !fields.is_empty(),
            fields: fields.into(),
            list_keys: rest.map(|item| self.list_keys(node, item)).unwrap_or_default(),
            rest: rest.map(|rest| self.index(rest, custom)),
            one_of: one_of(node).unwrap_or_default(),
        }
    }

    fn list_keys(&self, list: Node<'a>, item: Node<'a>) -> Box<[(Box<str>, Box<str>)]> {
        let item = self.api.referent(item).map_or(item, |(_, item)| item);
        let keys: Vec<_> = match list.get("x-kubernetes-list-map-keys") {
            Some(keys) => keys.items().filter_map(Node::as_str).collect(),
            None => list.text("x-kubernetes-patch-merge-key").into_iter().collect(),
        };
        let default = |key: &str| item.get("properties")?.get(key)?.text("default");
        keys.iter().map(|key| ((**key).into(), default(key).unwrap_or_default().into())).collect()
    }
}

fn is_set(node: Node<'_>, flag: &str) -> bool {
    node.get(flag).and_then(Node::as_bool) == Some(true)
}

fn expect(Pending { node, name, custom }: Pending<'_, '_>) -> Expect {
    // These decode themselves, and not as their published type says.
    match name.strip_prefix("io.k8s.apimachinery.pkg.") {
        Some("api.resource.Quantity") => return Expect::Quantity,
        Some("util.intstr.IntOrString") => return Expect::Int32OrString,
        Some("apis.meta.v1.MicroTime") => return Expect::MicroTime,
        Some("runtime.RawExtension" | "apis.meta.v1.FieldsV1") => return Expect::Any,
        _ => {}
    }
    if is_set(node, "x-kubernetes-int-or-string") {
        return Expect::WholeNumberOrString;
    }
    let format = node.text("format").filter(|_| !custom).unwrap_or_default();
    match (&*node.text("type").unwrap_or_default(), &*format) {
        ("object", _) => Expect::Map,
        ("array", _) => Expect::List,
        ("boolean", _) => Expect::Bool,
        ("number", _) => Expect::Number,
        ("integer", _) if custom => Expect::WholeNumber,
        ("integer", "int32") => Expect::Int32,
        ("integer", _) => Expect::Int64,
        ("string", "int-or-string") => Expect::Int32OrString,
        ("string", "byte") => Expect::Base64,
        ("string", "date-time") => Expect::Time,
        ("string", _) => Expect::String,
        _ => Expect::Any,
    }
}

/// The fields of a `oneOf` in which each choice requires one of them.
fn one_of(node: Node<'_>) -> Option<Box<[Box<str>]>> {
    let side = |choice: Node<'_>| {
        let mut required = choice.get("required")?.items();
        let only = required.next().filter(|_| required.next().is_none())?;
        Some(only.as_str()?.into())
    };
    node.get("oneOf")?.items().map(side).collect()
}
