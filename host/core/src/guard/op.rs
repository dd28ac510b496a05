//! Reading one RFC 6902 operation.

use std::borrow::Cow;

use super::error::BadPatch;
use crate::{
    json::{Kind, Node, pointer},
    limits::NESTING,
};

pub(super) struct Op<'a> {
    pub path: Pointer<'a>,
    pub action: Action<'a>,
}

pub(super) enum Action<'a> {
    Add(Node<'a>),
    Remove,
    Replace(Node<'a>),
    Move(Pointer<'a>),
    Copy(Pointer<'a>),
    Test(Node<'a>),
}

pub(super) struct Pointer<'a> {
    text: Cow<'a, str>,
    pub segments: Vec<Cow<'a, str>>,
}

impl<'a> Op<'a> {
    pub fn parse(op: Node<'a>) -> Result<Self, BadPatch> {
        const MEMBERS: [&str; 4] = ["op", "path", "from", "value"];
        if op.kind() != Kind::Map {
            return Err(BadPatch::new("it must be an object"));
        }
        let mut members = [None; 4];
        for (key, value) in op.entries() {
            let known = MEMBERS.iter().position(|member| *member == key);
            if known.is_some_and(|at| members[at].replace(value).is_some()) {
                return Err(BadPatch::new(format!("`{key}` is given twice")));
            }
        }
        let [name, path, from, value] = members;
        let value = || value.ok_or_else(|| BadPatch::new("`value` is missing"));
        let action = match &*name.and_then(Node::as_str).unwrap_or_default() {
            "add" => Action::Add(value()?),
            "remove" => Action::Remove,
            "replace" => Action::Replace(value()?),
            "move" => Action::Move(Pointer::parse(from, "from")?),
            "copy" => Action::Copy(Pointer::parse(from, "from")?),
            "test" => Action::Test(value()?),
            _ => {
                return Err(BadPatch::new("`op` must be add, remove, replace, move, copy or test"));
            }
        };
        Ok(Self { path: Pointer::parse(path, "path")?, action })
    }
}

impl<'a> Pointer<'a> {
    fn parse(node: Option<Node<'a>>, member: &str) -> Result<Self, BadPatch> {
        let text = node.and_then(Node::as_str);
        let text = text.ok_or_else(|| BadPatch::new(format!("`{member}` must be a string")))?;
        let segments = match &text {
            Cow::Borrowed(text) => split(text),
            Cow::Owned(text) => split(text)
                .map(|segments| segments.into_iter().map(|s| s.into_owned().into()).collect()),
        };
        let segments = segments.ok_or_else(|| {
            BadPatch::at(&text, "a JSON pointer starts with `/`, and has `~` only in `~0` and `~1`")
        })?;
        Ok(Self { text, segments })
    }

    pub fn refuse(&self, rule: &str) -> BadPatch {
        BadPatch::at(&self.text, rule)
    }
}

/// No object is deep enough for the segments that this leaves out to be reached.
fn split(text: &str) -> Option<Vec<Cow<'_, str>>> {
    Some(pointer::segments(text)?.take(NESTING + 2).collect())
}
