//! The pure part of lookups: a guest's query, the objects that it runs on, and the answer.

mod access_review;
mod answer;
mod filter;
mod masks;
mod object;
mod query;
mod signers;
mod spec;

pub use access_review::AccessReview;
pub use answer::{Answer, LookupError, LookupResult, Miss, check_size, malformed, not_granted};
pub use filter::{Filter, Reach};
pub use object::Object;
pub use query::{ImageParts, Query, ResourceRef};
pub use signers::{Signer, Signers};
pub use spec::CacheSpec;
pub use wadmit_sdk::__syntax::{Condition, Pointer, QueryError, Scalar};
