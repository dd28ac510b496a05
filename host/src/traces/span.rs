//! Spans, which are handed down explicitly, because a request's work moves between runtimes.
//!
//! An attribute never holds an object's values or a plugin's text.

use std::{
    fmt::Arguments,
    sync::{Arc, OnceLock},
};

use http::HeaderMap;
use opentelemetry::{
    Context, KeyValue, TraceId,
    propagation::TextMapPropagator,
    trace::{Span as _, SpanBuilder, SpanKind, Status, TraceContextExt},
};
use opentelemetry_http::HeaderExtractor;
use opentelemetry_sdk::{propagation::TraceContextPropagator, trace as sdk};

/// A client chooses a request's names, and spans wait in a queue that is bounded by their number.
const ATTRIBUTE_BYTES: usize = 256;

pub(super) static TRACER: OnceLock<sdk::SdkTracer> = OnceLock::new();

/// Ends when it is dropped. `None` unless the request is sampled.
#[derive(Default)]
pub struct Span(Option<Box<sdk::Span>>);

/// Where further spans belong. It does not keep its span open.
#[derive(Clone, Default)]
pub struct Parent(Option<Arc<Context>>);

impl Span {
    /// A request's own span, in its caller's trace if the headers name one.
    pub fn of_request(path: &str, headers: &HeaderMap) -> Self {
        let Some(tracer) = TRACER.get() else { return Self(None) };
        let caller = TraceContextPropagator::new().extract(&HeaderExtractor(headers));
        let builder = SpanBuilder::from_name(format!("admit {path}")).with_kind(SpanKind::Server);
        let span = builder.start_with_context(tracer, &caller);
        Self(span.is_recording().then(|| Box::new(span)))
    }

    pub fn is_recording(&self) -> bool {
        self.0.is_some()
    }

    pub fn as_parent(&self) -> Parent {
        let context =
            |span: &sdk::Span| Context::new().with_remote_span_context(span.span_context().clone());
        Parent(self.0.as_deref().map(context).map(Arc::new))
    }

    /// An empty `value` is left out.
    pub fn set(&mut self, key: &'static str, value: &str) {
        if let Some(span) = self.0.as_mut().filter(|_| !value.is_empty()) {
            let value = &value[..value.floor_char_boundary(ATTRIBUTE_BYTES)];
            span.set_attribute(KeyValue::new(key, value.to_owned()));
        }
    }

    pub fn fail(&mut self, cause: &'static str) {
        self.set("error.type", cause);
        if let Some(span) = &mut self.0 {
            span.set_status(Status::error(cause));
        }
    }
}

impl Parent {
    pub fn child(&self, name: Arguments<'_>) -> Span {
        Span(self.0.as_ref().and_then(|parent| {
            let builder = SpanBuilder::from_name(name.to_string());
            Some(Box::new(builder.start_with_context(TRACER.get()?, parent)))
        }))
    }

    pub fn trace_id(&self) -> Option<TraceId> {
        self.0.as_ref().map(|parent| parent.span().span_context().trace_id())
    }
}
