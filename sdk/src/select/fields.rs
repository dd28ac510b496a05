//! Cutting an object down to some of its fields.

use std::{collections::BTreeSet, mem};

use super::{
    Pointer, QueryError, Result,
    pointer::{ANY, position},
};
use crate::text::{self, Kind};

const IDENTITY: [&str; 4] = ["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"];
/// Each is tried on every key on the way to it.
const MOST_FIELDS: usize = 64;

/// Pointers to keep, with all beneath them. Those that identify an object are always among them.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fields(BTreeSet<Pointer>);

impl Fields {
    pub fn new<'a>(pointers: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let mut all = IDENTITY.into_iter().map(Pointer::parse).collect::<Result<BTreeSet<_>>>()?;
        for pointer in pointers {
            all.insert(Pointer::parse(pointer)?);
        }
        Ok(Self(all))
    }

    pub(super) fn parse(json: &str) -> Result<Self> {
        let pointers = serde_json::from_str::<Vec<String>>(json).ok();
        let Some(pointers) = pointers.filter(|pointers| pointers.len() <= MOST_FIELDS) else {
            return Err(QueryError(format!(
                "`fields` must be a list of at most {MOST_FIELDS} JSON pointers"
            )));
        };
        Self::new(pointers.iter().map(String::as_str))
    }

    pub fn pointers(&self) -> impl Iterator<Item = &Pointer> {
        self.0.iter()
    }

    /// These fields of the valid JSON `object`, each at the pointer that it had.
    pub fn of(&self, object: &str) -> String {
        let mut out = String::new();
        write(&Vec::from_iter(self.0.iter().map(Pointer::segments)), object, &mut out);
        out
    }
}

/// Maps and lists on the way stay even if nothing in them does. So a pointer that lacks a `*`
/// still meets its list in a cached object, and a query by it is told of the mistake.
fn write(pointers: &[&[String]], json: &str, out: &mut String) {
    if text::is_plain(json) || pointers.iter().any(|rest| rest.is_empty()) {
        return out.push_str(json);
    }
    let beneath = |is_step: &dyn Fn(&str) -> bool, value: &str| {
        let entering = pointers.iter().filter(|rest| rest[0] == ANY || is_step(&rest[0]));
        // A string where a pointer expects a map is not what was asked for.
        let reaching = entering.filter(|rest| rest.len() == 1 || !text::is_plain(value));
        Some(Vec::from_iter(reaching.map(|rest| &rest[1..]))).filter(|rests| !rests.is_empty())
    };
    let is_map = text::kind(json) == Kind::Map;
    out.push(if is_map { '{' } else { '[' });
    for (key, value) in text::members(json) {
        if let Some(rests) = beneath(&|segment| segment == key, value) {
            text::quote(out, &key);
            out.push(':');
            write(&rests, value, out);
            out.push(',');
        }
    }
    let mut skipped = 0;
    for (at, item) in text::items(json).enumerate() {
        let Some(rests) = beneath(&|segment| position(segment) == Some(at), item) else {
            skipped += 1;
            continue;
        };
        out.push_str(&"null,".repeat(mem::take(&mut skipped)));
        write(&rests, item, out);
        out.push(',');
    }
    if out.ends_with(',') {
        out.pop();
    }
    out.push(if is_map { '}' } else { ']' });
}
