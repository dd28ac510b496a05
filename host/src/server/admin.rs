//! The admin port: probes, metrics and status.

use std::sync::Arc;

use axum::{Router, extract, response::IntoResponse, routing::get};
use http::{StatusCode, header::CONTENT_TYPE};
use prometheus_client::{encoding::text, metrics::gauge::Gauge, registry::Registry};
use serde_json::{Value, json};

use super::{memory_metrics, state::ServerState};

type Shared = extract::State<Arc<ServerState>>;

pub(super) fn router(state: Arc<ServerState>) -> Router {
    Router::new()
        // The threads that answer this are the ones that answer reviews.
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .route("/status", get(status))
        .fallback(async || {
            (StatusCode::NOT_FOUND, "unknown path: try /healthz, /readyz, /metrics or /status\n")
        })
        .with_state(state)
}

async fn ready(state: Shared) -> (StatusCode, String) {
    match state.unready() {
        reasons if reasons.is_empty() => (StatusCode::OK, "ok\n".into()),
        reasons => (StatusCode::SERVICE_UNAVAILABLE, reasons.join("\n") + "\n"),
    }
}

async fn metrics(state: Shared) -> impl IntoResponse {
    let mut body = String::new();
    let encoded = text::encode_registry(&mut body, &state.registry.lock());
    let encoded = encoded.and_then(|()| text::encode(&mut body, &served(&state)));
    let kind = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    encoded.map(|()| ([(CONTENT_TYPE, kind)], body)).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}

/// Read off what is being served, so that a plugin's series go when the plugin does.
fn served(state: &ServerState) -> Registry {
    let mut registry = Registry::with_prefix("wadmit");
    registry.register_collector(Box::new(state.webhooks.load_full()));
    memory_metrics::register(&mut registry);
    let mut gauge = |name, help, value| {
        let gauge: Gauge = Gauge::default();
        gauge.set(value);
        registry.register(name, help, gauge);
    };
    gauge("ready", "1 if /readyz passes", state.unready().is_empty().into());
    if let Some(tls) = &*state.tls.load() {
        gauge(
            "certificate_expiry_timestamp_seconds",
            "When the serving certificate expires",
            tls.not_after.as_second(),
        );
    }
    registry
}

async fn status(state: Shared) -> impl IntoResponse {
    let webhooks = state.webhooks.load();
    let described = webhooks.iter().map(|webhook| {
        let plugins: Value = webhook.plugins.iter().map(|plugin| plugin.status()).collect();
        let labels = webhook.namespaces.status();
        json!({"path": webhook.config.path, "plugins": plugins, "namespaceLabels": labels})
    });
    let transitions = webhooks.transitions.iter().map(|(path, it)| (path.clone(), it.status()));
    let unready = state.unready();
    let mut status = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "ready": unready.is_empty(),
        "unready": unready,
        "certificateExpiry": state.tls.load().as_ref().map(|tls| tls.not_after),
        "webhooks": described.collect::<Value>(),
        "transitions": transitions.collect::<Value>(),
        "problems": webhooks.problems().map(ToString::to_string).collect::<Value>(),
    });
    for (key, section) in state.sections() {
        status[key] = section;
    }
    ([(CONTENT_TYPE, "application/json")], format!("{status:#}\n"))
}
