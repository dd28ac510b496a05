//! An OpenTelemetry collector on loopback. It takes traces by OTLP over HTTP, as the host sends
//! them, and over gRPC, as the API server does.

use std::{net::SocketAddr, sync::Arc};

use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, service::service_fn};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use opentelemetry_proto::tonic::{
    collector::trace::v1::ExportTraceServiceRequest,
    common::v1::{KeyValue, any_value},
};
use parking_lot::Mutex;
use prost::Message;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::wait::eventually;

/// An empty message, after gRPC's flag and length.
const GRPC_REPLY: [u8; 5] = [0; 5];

/// It ends with the test's runtime.
pub struct Collector {
    pub address: SocketAddr,
    spans: Arc<Mutex<Vec<Value>>>,
}

impl Collector {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let collector = Self { address: listener.local_addr().unwrap(), spans: Arc::default() };
        let spans = collector.spans.clone();
        let service = service_fn(move |request: Request<Incoming>| {
            let spans = spans.clone();
            async move {
                let is_grpc = request.uri().path().ends_with("TraceService/Export");
                assert!(is_grpc || request.uri().path() == "/v1/traces", "{request:?}");
                let kind = request.headers()["content-type"].clone();
                let body = request.into_body().collect().await?.to_bytes();
                let frame = if is_grpc { &GRPC_REPLY[..] } else { &[] };
                spans.lock().extend(decode(&body[frame.len()..]));
                let status = HeaderMap::from_iter([("grpc-status".parse().unwrap(), 0.into())]);
                let body = Full::new(Bytes::from_static(frame))
                    .with_trailers(std::future::ready(is_grpc.then_some(Ok(status))));
                Ok::<_, hyper::Error>(
                    Response::builder().header("content-type", kind).body(body).unwrap(),
                )
            }
        });
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (server, service) = (auto::Builder::new(TokioExecutor::new()), service.clone());
                tokio::spawn(async move {
                    _ = server.serve_connection(TokioIo::new(stream), service).await;
                });
            }
        });
        collector
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Those so far, as [`decode`] gives them.
    pub fn spans(&self) -> Vec<Value> {
        self.spans.lock().clone()
    }

    /// The first span, past or future, that has all these fields.
    pub async fn span(&self, fields: Value) -> Value {
        let has =
            |span: &Value| fields.as_object().unwrap().iter().all(|(key, it)| span[key] == *it);
        eventually(&format!("the span {fields}"), async || {
            self.spans.lock().iter().find(|span| has(span)).cloned().ok_or("not sent")
        })
        .await
    }
}

/// Each span as a flat map: `name`, `trace`, `id`, `parent`, `failed`, and the text attributes of
/// it and its resource.
pub fn decode(body: &[u8]) -> Vec<Value> {
    let hex = |id: &[u8]| String::from_iter(id.iter().map(|byte| format!("{byte:02x}")));
    let mut all = Vec::new();
    for group in ExportTraceServiceRequest::decode(body).unwrap().resource_spans {
        let common = group.resource.unwrap_or_default().attributes;
        for span in group.scope_spans.into_iter().flat_map(|scope| scope.spans) {
            let mut flat = json!({
                "name": span.name, "trace": hex(&span.trace_id), "id": hex(&span.span_id),
                "parent": hex(&span.parent_span_id), "failed": span.status.is_some_and(|it| it.code == 2),
            });
            for KeyValue { key, value, .. } in common.iter().cloned().chain(span.attributes) {
                if let Some(any_value::Value::StringValue(text)) = value.and_then(|it| it.value)
                    && flat.get(&key).is_none()
                {
                    flat[key] = text.into();
                }
            }
            all.push(flat);
        }
    }
    all
}
