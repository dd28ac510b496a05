//! What a query's `fieldSelector`, `where` and `fields` mean. The host and the test fake both run
//! this, so they cannot disagree.

mod cached;
mod condition;
mod error;
mod field_selector;
mod fields;
mod pointer;

use std::borrow::Cow;

pub use cached::Cached;
pub use condition::Condition;
pub use error::QueryError;
use error::Result;
use field_selector::FieldSelector;
pub use fields::Fields;
pub use pointer::{Pointer, Scalar};

/// Which objects a query wants by their fields, and which fields of them.
#[doc(hidden)]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selection {
    field_selector: FieldSelector,
    conditions: Vec<Condition>,
    fields: Option<Fields>,
}

impl Selection {
    /// `conditions` and `fields` are the valid JSON of `where` and `fields`.
    pub fn parse(
        field_selector: Option<&str>,
        conditions: Option<&str>,
        fields: Option<&str>,
    ) -> Result<Self> {
        Ok(Self {
            field_selector: FieldSelector::parse(field_selector.unwrap_or_default())?,
            conditions: conditions.map(Condition::parse_all).transpose()?.unwrap_or_default(),
            fields: fields.map(Fields::parse).transpose()?,
        })
    }

    pub fn conditions(&self) -> &[Condition] {
        &self.conditions
    }

    /// Refuses to select by what is not cached, for which every object would seem to have no value.
    /// `labels` are the keys that the query's label selector reads.
    pub fn check<'a>(&self, labels: impl Iterator<Item = &'a str>, cached: &Cached) -> Result<()> {
        let refuse = |reader: &str, pointer: &Pointer| {
            Err(QueryError(format!(
                "{reader} reads {pointer}, which is not cached; add it to `fields` in the grant"
            )))
        };
        if let Some(label) = labels.map(Pointer::label).find(|label| !cached.holds(label)) {
            return refuse("the label selector", &label);
        }
        if let Some(field) = self.field_selector.pointers().find(|field| !cached.holds(field)) {
            return refuse("the field selector", field);
        }
        if let Some(each) = self.conditions.iter().find(|each| !cached.holds(&each.pointer)) {
            return refuse("`where`", &each.pointer);
        }
        let mut wanted = self.fields.iter().flat_map(Fields::pointers);
        wanted.find(|field| !cached.holds_part_of(field)).map_or(Ok(()), |f| refuse("`fields`", f))
    }

    /// The wanted fields of an object, or `None` if it does not match. `json` must be valid.
    pub fn apply<'j>(&self, json: &'j str) -> Result<Option<Cow<'j, str>>> {
        for condition in &self.conditions {
            if !condition.matches(json)? {
                return Ok(None);
            }
        }
        let wanted = || self.fields.as_ref().map_or(json.into(), |fields| fields.of(json).into());
        Ok(self.field_selector.matches(json)?.then(wanted))
    }
}
