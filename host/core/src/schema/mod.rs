//! One kind's OpenAPI schema, cut down to what the guard uses.

mod compile;
mod constraints;
mod model;
mod openapi;
#[cfg(test)]
pub(crate) mod tests;

pub(crate) use constraints::{Bound, Constraints, ListType, Validation};
pub use model::Schema;
pub(crate) use model::{Expect, Shape};
pub use openapi::{OpenApi, defined_by};
