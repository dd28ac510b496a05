//! One kind's OpenAPI schema, cut down to what the guard uses: types, list keys and one-ofs.

mod model;
mod openapi;
#[cfg(test)]
pub(crate) mod tests;

pub use model::Schema;
pub(crate) use model::{Expect, Shape};
pub use openapi::OpenApi;
