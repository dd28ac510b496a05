//! From the whole object that a policy returns to a patch for the guard.

use std::borrow::Cow;

use wadmit_core::{
    failure::Failure,
    json::{Document, Kind, Node, Prune},
    verdict::{Patch, malformed},
};

use super::timestamps;

/// `None` if the policy changed nothing. Otherwise the guard finds out what it changed, and keeps
/// what its types left out.
pub(crate) fn patch(given: Option<Node<'_>>, mutated: Node<'_>) -> Result<Option<Patch>, Failure> {
    if mutated.kind() != Kind::Map {
        return Err(malformed("`mutated_object` must be an object"));
    }
    let respelled = match given.map(|given| timestamps::as_given(given, mutated)) {
        Some(Cow::Owned(text)) => Some(Document::parse(text).map_err(malformed)?),
        _ => None,
    };
    let mutated = respelled.as_ref().map_or(mutated, Document::root);
    // Types always write these, and the requests that policies are tested with often lack them.
    let lacking = |key: &&str| given.is_some_and(|given| given.get(key).is_none());
    let added = Vec::from_iter(["apiVersion", "kind"].into_iter().filter(lacking));
    let value = without_nulls(mutated, &added);
    let ops = [r#"[{"op":"replace","path":"","value":"#, &value, "}]"].concat();
    let document = Document::parse(ops).map_err(malformed)?;
    let unchanged = given.zip(document.root().pointer("/0/value")).is_some_and(|(given, value)| {
        match without_nulls(given, &[]) {
            Cow::Borrowed(_) => given.same_as(value),
            Cow::Owned(given) => Document::parse(given).is_ok_and(|it| it.root().same_as(value)),
        }
    });
    let ops = document.root().id();
    Ok((!unchanged).then(|| Patch::new(document, ops).omitting_zeros()))
}

/// A guest's types write null for some absent fields and nothing for some null ones, which means
/// no change. `""`, `false` and `{}` stay: a policy may mean those.
fn without_nulls<'a>(value: Node<'a>, or_keys: &[&str]) -> Cow<'a, str> {
    if or_keys.is_empty() && !value.raw().contains("null") {
        return value.raw().into();
    }
    let mut out = String::with_capacity(value.raw().len());
    Without(or_keys).write(value, &mut out);
    out.into()
}

/// Leaves out every null, and these keys at the top.
struct Without<'a>(&'a [&'a str]);

impl Prune for Without<'_> {
    fn enter(&self, key: &str, value: Node<'_>) -> Option<Self> {
        (!value.is_null() && !self.0.contains(&key)).then_some(Self(&[]))
    }
}
