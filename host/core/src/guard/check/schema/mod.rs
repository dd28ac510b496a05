//! What the kind's schema forbids.
//!
//! For a custom resource the schema is the whole of the API server's validation. A built-in kind is
//! decoded into Go types and validated by code, of which its schema tells little more than types.

mod custom;
mod defaulted;
mod formats;
mod lists;
mod published;
mod rules;
mod types;
mod values;

use super::place::Place;
use crate::schema::Schema;

pub(super) fn check<'a>(root: Place<'a>, schema: &'a Schema, group: &str, kind: &str) {
    if schema.root().is_custom() {
        custom::check(root, schema);
    } else {
        types::check(root, schema.root());
        published::check(root, schema.root(), group, kind);
    }
}
