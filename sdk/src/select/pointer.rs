//! JSON pointers in which `*` is any one key or item.

use std::{borrow::Cow, fmt, iter::once};

use super::{QueryError, Result};
use crate::text::{self, Kind};

/// Each takes a stack frame, and a pass over the value that it enters.
const MOST_SEGMENTS: usize = 64;
pub(super) const ANY: &str = "*";

#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Pointer(Vec<String>);

/// A string, number or boolean, in a form that is equal where the values are.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Scalar<'a> {
    is_string: bool,
    text: Cow<'a, str>,
}

impl<'a> Scalar<'a> {
    pub(super) fn new(json: &'a str) -> Option<Self> {
        match text::kind(json) {
            Kind::String => Some(Self { is_string: true, text: text::unquote(json) }),
            // Kubernetes stores 1.0 as 1.
            Kind::Number | Kind::Bool => {
                Some(Self { is_string: false, text: json.trim_end_matches(".0").into() })
            }
            Kind::Null | Kind::List | Kind::Map => None,
        }
    }

    pub(super) fn into_owned(self) -> Scalar<'static> {
        Scalar { is_string: self.is_string, text: self.text.into_owned().into() }
    }
}

impl Pointer {
    pub fn parse(text: &str) -> Result<Self> {
        let escaped = text.split('~').skip(1).all(|after| after.starts_with(['0', '1']));
        let Some(rest) = text.strip_prefix('/').filter(|_| escaped) else {
            return Err(QueryError(format!(
                "{text:?} is not a JSON pointer to a field, such as /spec/rules/*/host; \
                 within a key, write ~1 for / and ~0 for ~"
            )));
        };
        Self::new(rest.split('/').map(|key| key.replace("~1", "/").replace("~0", "~")))
    }

    pub(super) fn new(segments: impl IntoIterator<Item: Into<String>>) -> Result<Self> {
        let segments: Vec<_> = segments.into_iter().map(Into::into).collect();
        if segments.len() > MOST_SEGMENTS {
            return Err(QueryError(format!("a field is at most {MOST_SEGMENTS} levels deep")));
        }
        Ok(Self(segments))
    }

    pub fn label(key: &str) -> Self {
        Self(["metadata", "labels", key].map(Into::into).into())
    }

    pub(super) fn segments(&self) -> &[String] {
        &self.0
    }

    pub(super) fn starts_with(&self, keys: &[&str]) -> bool {
        self.0.get(..keys.len()).is_some_and(|start| start == keys)
    }

    /// Whether all that `other` can reach lies at or beneath this.
    pub(super) fn covers(&self, other: &Self) -> bool {
        self.0.len() <= other.0.len()
            && self.0.iter().zip(&other.0).all(|(ours, theirs)| ours == ANY || ours == theirs)
    }

    /// Whether some value lies at or beneath both.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(a, b)| a == ANY || b == ANY || a == b)
    }

    /// Hands over each value that this reaches in `json`, which must be valid. Null is no value.
    pub fn for_each<'j>(&self, json: &'j str, mut each: impl FnMut(Scalar<'j>)) -> Result<()> {
        self.walk(0, json, false, &mut each)
    }

    /// A map's values differ in type, so a list that `*` finds among them is no mistake.
    fn walk<'j>(
        &self,
        depth: usize,
        json: &'j str,
        is_any_member: bool,
        each: &mut impl FnMut(Scalar<'j>),
    ) -> Result<()> {
        let mistake = |what| {
            let place = Self(self.0[..depth].to_vec());
            Err(QueryError(format!("{place} is a {what}, so {self} needs /* after it")))
        };
        let Some(segment) = self.0.get(depth) else {
            return match text::kind(json) {
                Kind::List => mistake("list"),
                Kind::Map => mistake("map"),
                _ => {
                    Scalar::new(json).into_iter().for_each(each);
                    Ok(())
                }
            };
        };
        let mut enter = |value, is_any_member| self.walk(depth + 1, value, is_any_member, each);
        match (text::kind(json), segment == ANY) {
            (Kind::Map, true) => text::members(json).try_for_each(|(_, value)| enter(value, true)),
            (Kind::List, true) => text::items(json).try_for_each(|item| enter(item, false)),
            (Kind::List, false) => match position(segment) {
                Some(at) => text::items(json).nth(at).map_or(Ok(()), |item| enter(item, false)),
                None if is_any_member => Ok(()),
                None => mistake("list"),
            },
            _ => text::under(json, once(&**segment)).map_or(Ok(()), |value| enter(value, false)),
        }
    }
}

/// A position in a list: digits with no sign and no leading zero.
pub(super) fn position(segment: &str) -> Option<usize> {
    segment.parse().ok().filter(|_| segment == "0" || !segment.starts_with(['0', '+']))
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .try_for_each(|key| write!(f, "/{}", key.replace('~', "~0").replace('/', "~1")))
    }
}
