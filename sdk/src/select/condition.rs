//! A query's `where`.

use super::{Pointer, QueryError, Result, Scalar};
use crate::text::{self, Kind};

/// Each reads every candidate.
const MOST_CONDITIONS: usize = 8;

/// Holds if any value at the pointer is one of `values`.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Condition {
    pub pointer: Pointer,
    /// Sorted and distinct.
    pub values: Vec<Scalar<'static>>,
}

impl Condition {
    pub(super) fn parse_all(json: &str) -> Result<Vec<Self>> {
        if text::kind(json) != Kind::Map {
            return Err(QueryError("`where` must map JSON pointers to lists of values".into()));
        }
        if text::members(json).count() > MOST_CONDITIONS {
            return Err(QueryError(format!("`where` has at most {MOST_CONDITIONS} pointers")));
        }
        text::members(json).map(|(pointer, values)| Self::parse(&pointer, values)).collect()
    }

    fn parse(pointer: &str, list: &str) -> Result<Self> {
        let pointer = Pointer::parse(pointer)?;
        let values: Option<Vec<_>> =
            text::items(list).map(|value| Scalar::new(value).map(Scalar::into_owned)).collect();
        let Some(mut values) = values.filter(|_| text::kind(list) == Kind::List) else {
            return Err(QueryError(format!(
                "`where` needs a list of strings, numbers or booleans for {pointer}"
            )));
        };
        values.sort_unstable();
        values.dedup();
        Ok(Self { pointer, values })
    }

    pub(super) fn matches(&self, json: &str) -> Result<bool> {
        let (values, mut found): (&[Scalar<'_>], _) = (&self.values, false);
        self.pointer.for_each(json, |value| found |= values.binary_search(&value).is_ok())?;
        Ok(found)
    }
}
