//! A schema in its compact form, and a cursor into it.

/// The schema of one kind. Types refer to each other by index, as some contain themselves.
#[derive(Debug)]
pub struct Schema {
    /// The kind's own comes first.
    pub(super) types: Box<[Type]>,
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
    pub(super) refuses_null: bool,
    /// Whether a field that is not listed is dropped.
    pub(super) drops_unknown: bool,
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
        let mut shape = self.root();
        for key in path {
            match key.map_or(shape.item(), |key| shape.field(key)) {
                Some(next) => shape = next,
                None => return key.is_some() && shape.of.drops_unknown,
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
            size_of::<Type>() + fields.chain(keys).chain(sides).sum::<usize>()
        };
        self.types.iter().map(of_type).sum()
    }
}

/// What a [`Schema`] says about one place in an object.
#[derive(Clone, Copy)]
pub(crate) struct Shape<'s> {
    schema: &'s Schema,
    pub(super) of: &'s Type,
}

impl<'s> Shape<'s> {
    fn at(self, index: u32) -> Self {
        Self { of: &self.schema.types[index as usize], ..self }
    }

    pub fn expect(self) -> Expect {
        self.of.expect
    }

    pub fn refuses_null(self) -> bool {
        self.of.refuses_null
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
