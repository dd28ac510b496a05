//! The error of a query that is not well formed.

use std::fmt;

/// Why a query cannot be answered.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueryError(pub(super) String);

impl fmt::Display for QueryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for QueryError {}

pub(super) type Result<T> = std::result::Result<T, QueryError>;
