//! The pure part of lookups: a guest's query, the objects that it runs on, and the answer.

mod answer;
mod fields;
mod object;
mod query;

pub use answer::{Answer, LookupError, LookupResult, Miss, check_size, malformed};
pub use object::Object;
pub use query::{Filter, Query, ResourceRef};
