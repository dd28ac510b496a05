//! A schema in its compact form, and a cursor into it.

use super::constraints::{Constraints, ListType, document_bytes};
use crate::json::{Document, Node};

/// The schema of one kind. Types refer to each other by index, as some contain themselves.
#[derive(Debug)]
pub struct Schema {
    /// The kind's own comes first.
    pub(super) types: Box<[Type]>,
    /// Whether `status` is a subresource.
    pub(crate) has_status: bool,
    /// Of its compiled patterns and rules.
    pub(super) program_bytes: usize,
}

/// What a value must be for the API server to decode it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Expect {
    #[default]
    Any,
    Map,
    List,
    Bool,
    Number,
    Int32,
    Int64,
    /// A custom resource's integer, which may also be written `5.0`.
    WholeNumber,
    Int32OrString,
    WholeNumberOrString,
    String,
    Base64,
    Time,
    /// A time with exactly six digits after the point.
    MicroTime,
    Quantity,
}

#[derive(Debug, Default)]
pub(super) struct Type {
    pub(super) expect: Expect,
    /// Validated against the schema, as opposed to decoded into a Go type.
    pub(super) is_custom: bool,
    pub(super) is_nullable: bool,
    /// A custom resource or one embedded in it, which has `apiVersion`, `kind` and `metadata`.
    pub(super) is_resource: bool,
    /// Whether a field that is not listed is dropped, unless this or its list `keeps_unknown`.
    pub(super) drops_unknown: bool,
    pub(super) keeps_unknown: bool,
    pub(super) default: Option<Box<Document>>,
    pub(super) constraints: Option<Box<Constraints>>,
    /// Sorted by name.
    pub(super) fields: Box<[(Box<str>, u32)]>,
    /// Of a list's items, or of a map's values under any other key.
    pub(super) rest: Option<u32>,
    /// The fields that identify a list's items, each with its default.
    pub(super) list_keys: Box<[(Box<str>, Box<str>)]>,
    /// Fields of which only one may be set.
    pub(super) one_of: Box<[Box<str>]>,
}

impl Schema {
    pub(crate) fn root(&self) -> Shape<'_> {
        Shape { schema: self, of: &self.types[0] }
    }

    /// Whether the API server drops what is at this path, as an unknown field. `None` is any item.
    pub(crate) fn discards<'k>(&self, path: impl Iterator<Item = Option<&'k str>>) -> bool {
        let (mut shape, mut keeps) = (self.root(), false);
        for key in path {
            keeps |= shape.of.keeps_unknown;
            let next = key.map_or(shape.item(), |key| shape.field(key));
            // A CRD need not list these, or all that is in them.
            let is_implied =
                shape.is_resource() && matches!(key, Some("apiVersion" | "kind" | "metadata"));
            match next {
                _ if is_implied && next.is_none_or(Shape::is_custom) => return false,
                Some(next) => (shape, keeps) = (next, keeps && key.is_none()),
                None => return key.is_some() && shape.of.drops_unknown && !keeps,
            }
        }
        false
    }

    /// About the memory that it takes.
    pub fn bytes(&self) -> usize {
        let of_type = |of: &Type| {
            let fields = of.fields.iter().map(|field| size_of_val(field) + field.0.len());
            let keys = of.list_keys.iter().map(|key| size_of_val(key) + key.0.len() + key.1.len());
            let sides = of.one_of.iter().map(|side| size_of_val(side) + side.len());
            let default = of.default.as_deref().map(document_bytes);
            let constraints = of.constraints.as_deref().map(Constraints::bytes);
            let parts = fields.chain(keys).chain(sides).chain(default).chain(constraints);
            size_of::<Type>() + parts.sum::<usize>()
        };
        self.program_bytes + self.types.iter().map(of_type).sum::<usize>()
    }
}

/// What a [`Schema`] says about one place in an object.
#[derive(Clone, Copy)]
pub(crate) struct Shape<'s> {
    schema: &'s Schema,
    pub(super) of: &'s Type,
}

impl<'s> Shape<'s> {
    pub fn at(self, index: u32) -> Self {
        Self { of: &self.schema.types[index as usize], ..self }
    }

    pub fn expect(self) -> Expect {
        self.of.expect
    }

    pub fn is_custom(self) -> bool {
        self.of.is_custom
    }

    pub fn is_resource(self) -> bool {
        self.of.is_resource
    }

    pub fn is_nullable(self) -> bool {
        self.of.is_nullable
    }

    /// Go reads null as a zero value. A custom resource's null gives way to a default.
    pub fn refuses_null(self) -> bool {
        let Type { is_custom, expect, is_nullable, default, .. } = self.of;
        *is_custom && *expect != Expect::Any && !is_nullable && default.is_none()
    }

    /// Only a custom resource's are kept.
    pub fn default(self) -> Option<Node<'s>> {
        self.of.default.as_deref().map(Document::root)
    }

    pub fn constraints(self) -> Option<&'s Constraints> {
        self.of.constraints.as_deref()
    }

    pub fn list_type(self) -> ListType {
        self.constraints().map_or(ListType::Atomic, |it| it.list_type)
    }

    pub fn format(self) -> &'s str {
        self.constraints().map_or("", |it| &it.format)
    }

    /// Those that it lists by name.
    pub fn fields(self) -> impl Iterator<Item = (&'s str, Self)> {
        self.of.fields.iter().map(move |(name, index)| (&**name, self.at(*index)))
    }

    /// `None` for a field that the schema does not know.
    pub fn field(self, name: &str) -> Option<Self> {
        let named = self.of.fields.binary_search_by(|(field, _)| (**field).cmp(name));
        let other = self.of.rest.filter(|_| self.of.expect != Expect::List);
        named.ok().map(|at| self.of.fields[at].1).or(other).map(|index| self.at(index))
    }

    pub fn item(self) -> Option<Self> {
        self.of.rest.filter(|_| self.of.expect == Expect::List).map(|index| self.at(index))
    }

    /// The fields that identify this list's items, each with its default or an empty text.
    pub fn list_keys(self) -> impl Iterator<Item = (&'s str, &'s str)> {
        self.of.list_keys.iter().map(|(name, default)| (&**name, &**default))
    }

    pub fn one_of(self) -> impl Iterator<Item = &'s str> {
        self.of.one_of.iter().map(|side| &**side)
    }
}
