//! OpenTelemetry traces of requests. Until they are [started](start), a span is a null pointer.

mod export;
mod span;

pub use export::{Exporting, register_metrics, start};
pub use span::{Parent, Span};
