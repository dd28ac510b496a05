//! What a cache keeps of each object, and so what it can answer.

use std::collections::BTreeSet;

use wadmit_sdk::__syntax::{Cached, Pointer, QueryError, Selection};

use super::{
    answer::{LookupError, LookupResult, Miss},
    filter::Filter,
    object::Object,
};
use crate::{config::LookupGrant, selector::Selector};

/// The default keeps whole objects and has no index.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CacheSpec {
    cached: Cached,
    pub index: BTreeSet<Pointer>,
}

impl CacheSpec {
    /// For objects that all of these grants reach.
    pub fn of(grants: &[&LookupGrant]) -> Result<Self, QueryError> {
        let index = grants.iter().flat_map(|grant| &grant.index).map(|text| Pointer::parse(text));
        Ok(Self { cached: LookupGrant::cached(grants)?, index: index.collect::<Result<_, _>>()? })
    }

    /// Greater than that of any spec whose fields and index are only a part of this one's.
    pub fn breadth(&self) -> (usize, usize) {
        let fields = self.cached.fields().map_or(usize::MAX, |fields| fields.pointers().count());
        (fields, self.index.len())
    }

    /// The type is given because items in a list do not carry theirs.
    /// `None` unless `text` is a JSON map with a `metadata.name`.
    pub fn object(&self, text: &str, api_version: &str, kind: &str) -> Option<Object> {
        let mut object = Object::new(text, api_version, kind, &self.cached)?;
        for pointer in &self.index {
            let misfit = pointer.for_each(&object.json, |_| object.indexed += 1).is_err();
            object.indexed += usize::from(misfit);
        }
        Some(object)
    }

    /// Refuses a query that reads what is not kept. This holds without a cache too, where the API
    /// server would select by labels that the plugin may not see.
    pub fn check(&self, filter: &Filter) -> LookupResult<()> {
        filter.selection.check(filter.labels.keys(), &self.cached).map_err(not_granted)
    }

    pub fn check_platforms(&self, nodes: &Selector) -> LookupResult<()> {
        let Cached::Only(_) = self.cached else { return Ok(()) };
        self.cached.check_platforms().map_err(not_granted)?;
        Selection::default().check(nodes.keys(), &self.cached).map_err(not_granted)
    }
}

fn not_granted(error: QueryError) -> LookupError {
    Miss::NotGranted.because(error.to_string())
}
