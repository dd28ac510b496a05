//! Turning an OpenAPI schema into its compact form.

use std::{borrow::Cow, collections::HashMap};

use super::{
    constraints::{Constraints, Programs, is_set},
    model::{Expect, Schema, Type},
};
use crate::json::{Document, Node, NodeId};

/// The named schemas that others may refer to.
#[derive(Default)]
pub(super) struct Components<'a>(pub HashMap<Cow<'a, str>, Node<'a>>);

impl<'a> Components<'a> {
    /// Works through a queue, so neither depth nor a type that contains itself costs stack.
    pub fn compile(&self, root: Node<'a>, custom: bool, has_status: bool) -> Schema {
        let queue = vec![Pending { node: root, name: "", custom }];
        let mut compiler = Compiler { api: self, queue, shared: HashMap::new() };
        let (mut types, mut programs) = (Vec::new(), Programs::default());
        while let Some(&pending) = compiler.queue.get(types.len()) {
            types.push(compiler.read(pending, &mut programs));
        }
        types[0].is_resource = custom;
        Schema { types: types.into(), has_status, program_bytes: programs.bytes }
    }

    /// The component that `node` refers to, and its name.
    fn referent(&self, node: Node<'a>) -> Option<(&str, Node<'a>)> {
        let reference = node.text("$ref").or_else(|| node.pointer("/allOf/0")?.text("$ref"))?;
        let name = reference.strip_prefix("#/components/schemas/")?;
        let (name, component) = self.0.get_key_value(&Cow::Owned(name.to_owned()))?;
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
    api: &'c Components<'a>,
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

    fn read(&mut self, pending: Pending<'a, 'c>, programs: &mut Programs) -> Type {
        let Pending { node, custom, .. } = pending;
        let expect = expect(pending);
        let properties = node.get("properties").into_iter().flat_map(Node::entries);
        let mut fields: Vec<(Box<str>, u32)> =
            properties.map(|(name, field)| (name.into(), self.index(field, custom))).collect();
        fields.sort_unstable();
        let rest = node.get(if expect == Expect::List { "items" } else { "additionalProperties" });
        let default = node.get("default").and_then(Node::non_null).filter(|_| custom);
        let constraints = match custom {
            true => Constraints::custom(node, programs, |branch| self.index(branch, custom)),
            false => Constraints::built_in(node),
        };
        Type {
            expect,
            is_custom: custom,
            is_nullable: is_set(node, "nullable"),
            is_resource: is_set(node, "x-kubernetes-embedded-resource"),
            drops_unknown: if custom { expect == Expect::Map } else { !fields.is_empty() },
            keeps_unknown: is_set(node, "x-kubernetes-preserve-unknown-fields"),
            default: default.and_then(|it| Document::parse(it.raw()).ok()).map(Box::new),
            constraints: (!constraints.is_empty()).then(|| Box::new(constraints)),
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
