//! Sending spans to a collector, by OTLP over HTTP, from a thread that no request waits for.
//!
//! The OpenTelemetry crates read the variables for the endpoint, headers, compression, sampler,
//! batches and resource. The others are read here.

use std::{
    env, fs,
    sync::{
        LazyLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Context, ensure};
use opentelemetry::{KeyValue, trace::TracerProvider};
use opentelemetry_otlp::{WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    resource::{EnvResourceDetector, TelemetryResourceDetector},
    trace::{SdkTracerProvider, SpanData, SpanExporter},
};
use prometheus_client::{
    metrics::{counter::Counter, family::Family},
    registry::Registry,
};
use reqwest::{Certificate, Client, Identity, Url};
use tokio::runtime::Runtime;
use tracing::{error, info, warn};

use super::span::TRACER;

const TRACES_PATH: &str = "/v1/traces";
const DEFAULT_TIMEOUT_MILLISECONDS: u64 = 10_000;

/// How long a collector can hold up the host's exit.
const LAST_EXPORT: Duration = Duration::from_secs(1);

static SPANS: LazyLock<Family<[(&str, &str); 1], Counter>> = LazyLock::new(Family::default);

/// Sends the spans that are left when it is dropped.
pub struct Exporting(SdkTracerProvider);

impl Drop for Exporting {
    fn drop(&mut self) {
        // The exporter has logged why.
        _ = self.0.shutdown_with_timeout(LAST_EXPORT);
    }
}

pub fn register_metrics(registry: &mut Registry) {
    for result in ["sent", "failed"] {
        SPANS.get_or_create(&[("result", result)]).inc_by(0);
    }
    registry.register("trace_spans", "Spans that were due for the collector", SPANS.clone());
}

/// Starts tracing if `endpoint` or a variable names a collector.
///
/// Variables may be injected by others, so a bad one is logged and does not stop the host.
pub fn start(endpoint: Option<&Url>) -> Option<Exporting> {
    let is = |name, text: &str| variable(name).is_some_and(|it| it.eq_ignore_ascii_case(text));
    let is_off = is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none");
    if is_off || endpoint.is_none() && otlp_variable("ENDPOINT").is_none() {
        return None;
    }
    let exporter =
        Exporter::new(endpoint).inspect_err(|why| error!("traces are off: {why:#}")).ok()?;
    let resource = Resource::builder_empty()
        .with_service_name("wadmit")
        .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")))
        .with_detectors(&[
            Box::new(TelemetryResourceDetector),
            Box::new(EnvResourceDetector::new()),
        ])
        .with_attributes(variable("OTEL_SERVICE_NAME").map(|it| KeyValue::new("service.name", it)));
    let provider =
        SdkTracerProvider::builder().with_resource(resource.build()).with_batch_exporter(exporter);
    let provider = provider.build();
    TRACER.get_or_init(|| provider.tracer("wadmit"));
    info!("sending traces");
    Some(Exporting(provider))
}

#[derive(Debug)]
struct Exporter {
    otlp: opentelemetry_otlp::SpanExporter,
    /// Its own, so that no thread that answers requests spends time on a collector.
    runtime: Runtime,
    is_failing: AtomicBool,
}

impl Exporter {
    fn new(endpoint: Option<&Url>) -> anyhow::Result<Self> {
        if let Some(protocol) = otlp_variable("PROTOCOL") {
            ensure!(
                protocol.eq_ignore_ascii_case("http/protobuf"),
                "OTEL_EXPORTER_OTLP_PROTOCOL is {protocol:?}, and wadmit speaks only \
                 http/protobuf, which collectors take on port 4318"
            );
        }
        let mut otlp =
            opentelemetry_otlp::SpanExporter::builder().with_http().with_http_client(client()?);
        if let Some(mut url) = endpoint.cloned() {
            let base = url.path().trim_end_matches('/').trim_end_matches(TRACES_PATH);
            url.set_path(&format!("{base}{TRACES_PATH}"));
            otlp = otlp.with_endpoint(url);
        }
        let otlp = otlp.build()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { otlp, runtime, is_failing: AtomicBool::new(false) })
    }
}

impl SpanExporter for Exporter {
    /// Blocks the batch processor's thread, which is there for that.
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let count = batch.len() as u64;
        let sent = self.runtime.block_on(self.otlp.export(batch));
        let result = if sent.is_ok() { "sent" } else { "failed" };
        SPANS.get_or_create(&[("result", result)]).inc_by(count);
        match (&sent, self.is_failing.swap(sent.is_err(), Relaxed)) {
            (Err(why), false) => warn!(detail = why.to_string(), "cannot send traces"),
            (Ok(()), true) => info!("traces are being sent again"),
            (Ok(()), false) | (Err(_), true) => {}
        }
        sent
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.otlp.set_resource(resource);
    }
}

fn client() -> anyhow::Result<Client> {
    let read = |name| {
        let read = |file: String| {
            fs::read(&file).with_context(|| format!("cannot read OTEL_EXPORTER_OTLP_{name} {file}"))
        };
        otlp_variable(name).map(read).transpose()
    };
    let timeout = otlp_variable("TIMEOUT").map(|text| text.parse()).transpose();
    let timeout = timeout.context("OTEL_EXPORTER_OTLP_TIMEOUT must be in milliseconds")?;
    let mut client = Client::builder()
        .timeout(Duration::from_millis(timeout.unwrap_or(DEFAULT_TIMEOUT_MILLISECONDS)));
    if let Some(pem) = read("CERTIFICATE")? {
        let roots = Certificate::from_pem_bundle(&pem).ok().filter(|roots| !roots.is_empty());
        client = client
            .tls_certs_only(roots.context("OTEL_EXPORTER_OTLP_CERTIFICATE holds no certificate")?);
    }
    if let Some(pem) = read("CLIENT_CERTIFICATE")? {
        let key = read("CLIENT_KEY")?.unwrap_or_default();
        let identity = Identity::from_pem(&[pem, key].join(&b'\n'));
        client = client.identity(identity.context("cannot use OTEL_EXPORTER_OTLP_CLIENT_KEY")?);
    }
    Ok(client.build()?)
}

/// The form for traces alone wins.
fn otlp_variable(name: &str) -> Option<String> {
    ["TRACES_", ""]
        .iter()
        .find_map(|signal| variable(&format!("OTEL_EXPORTER_OTLP_{signal}{name}")))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
