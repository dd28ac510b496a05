//! The expressions in other people's resources: CEL, and Go's regular expressions.
//!
//! The `cel` crate parses and interprets. This module adds Kubernetes' types and functions, and a
//! bound on the cost of a CRD's rule. Whatever might come out differently on the API server is left
//! undecided, which is `None` throughout.

mod budget;
mod collections;
pub mod env;
mod group;
mod instrument;
mod library;
mod lint;
mod meter;
mod pattern;
mod rule;
mod scalar;
pub mod syntax;

pub use budget::{Budget, STEPS};
pub use collections::{Object, Unordered, all};
pub use group::{GroupExpression, InvalidExpression, Undecided};
pub use lint::{Mistake, mistake_in_condition};
pub use pattern::Pattern;
pub use rule::{Rule, Value};
pub use scalar::Scalar;
