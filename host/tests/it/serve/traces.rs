//! OpenTelemetry traces. `explain` in `host/e2e` has the API server's part.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{following, named, setting};
use crate::support::{
    collector::{Collector, decode},
    mock::Mock,
    *,
};

const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
const CALLER: &str = "b7ad6b7169203331";

fn plain() -> HostBuilder {
    Host::with(config([webhook("/p", [scripted(json!({}))])])).env("OTEL_BSP_SCHEDULE_DELAY", "50")
}

async fn admit_under(host: &Host, traceparent: &str, review: &Review) {
    let call = host.client(Http::V1).post(host.url("/p")).header("traceparent", traceparent);
    assert!(Reply::read(call.json(&review.0).send().await.unwrap()).await.allowed());
}

/// Which also sends its last spans.
async fn stop(host: &Host) {
    host.signal("TERM");
    assert!(host.wait_for_exit().await.success());
    assert!(!host.log_text().contains("panicked"), "{}", host.log_text());
}

#[tokio::test]
async fn the_callers_trace_goes_on_with_a_span_for_each_plugin_lookup_and_guard_check() {
    let collector = Collector::start().await;
    let queries = json!({"lookups": [{"resource": "nodes", "name": "n1"}, {"resource": "hunter2", "name": "a"}]});
    let chain = [
        named("reader", queries, json!({"lookups": ["nodes"]})),
        named("changer", setting("hostname"), json!({})),
        named("broken", json!({"answer": {"error": "hunter2"}}), json!({"mode": "shadow"})),
    ];
    let host = Host::with(config([webhook("/p", chain)]))
        .file("node.json", node("n1", "amd64").to_string())
        .args(["--objects=node.json", "--otlp-endpoint", &collector.url()])
        .env("OTEL_BSP_SCHEDULE_DELAY", "50");
    let (host, review) = (host.start().await, Review::create(pod("web")));
    admit_under(&host, &format!("00-{}-{CALLER}-00", "1".repeat(32)), &review).await;
    admit_under(&host, &format!("00-{TRACE}-{CALLER}-01"), &review).await;

    let under = async |parent: &Value, fields: Value| {
        collector.span(merged(fields, json!({"trace": TRACE, "parent": parent["id"]}))).await
    };
    let request = json!({
        "name": "admit /p", "service.name": "wadmit", "wadmit.request.name": "web", "wadmit.decision": "mutated",
    });
    let request = under(&json!({"id": CALLER}), request).await;
    let reader = under(&request, json!({"name": "plugin reader", "failed": false})).await;
    under(
        &reader,
        json!({"name": "lookup", "wadmit.lookup.of": "nodes", "wadmit.lookup.result": "found"}),
    )
    .await;
    under(&reader, json!({"name": "lookup", "wadmit.lookup.result": "notGranted", "failed": true}))
        .await;
    let changer =
        under(&request, json!({"name": "plugin changer", "wadmit.decision": "mutated"})).await;
    under(&changer, json!({"name": "guard"})).await;
    under(&request, json!({"wadmit.plugin.mode": "shadow", "error.type": "error", "failed": true}))
        .await;
    let record = host.wait_for_log_where(|line| line["trace_id"] == TRACE).await;
    assert_eq!(record["sha256"], changer["wadmit.plugin.sha256"]);

    let spans = json!(collector.spans());
    assert!(
        spans.as_array().unwrap().len() == 7 && !spans.to_string().contains("hunter2"),
        "{spans}"
    );
    admit_under(&host, "nonsense", &review).await;
    collector.span(json!({"name": "admit /p", "parent": ""})).await;
}

#[tokio::test]
async fn the_standard_variables_are_enough_and_the_last_spans_are_sent_on_exit() {
    let (ca, spans) = (Authority::generate(), Arc::new(Mutex::new(Vec::new())));
    let received = spans.clone();
    let collector = Mock::start(&ca, move |request| {
        assert_eq!(request.uri.path(), "/otlp/v1/traces");
        received.lock().extend(decode(request.extensions.get::<bytes::Bytes>().unwrap()));
        mock::body(200, "")
    })
    .await;
    let host = plain()
        .file("collector.crt", ca.pem())
        .args(["--shutdown-delay=1ms"])
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("https://{}/otlp", collector.host))
        .env("OTEL_EXPORTER_OTLP_CERTIFICATE", "collector.crt")
        .env("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Bearer%20t")
        .env("OTEL_SERVICE_NAME", "admission")
        .env("OTEL_RESOURCE_ATTRIBUTES", "k8s.pod.name=one")
        .env("OTEL_TRACES_SAMPLER", "parentbased_always_off")
        .env("OTEL_BSP_SCHEDULE_DELAY", "3600000");
    let (host, review) = (host.start().await, following(json!({})));
    host.admit("/p", &review).await;
    admit_under(&host, &format!("00-{TRACE}-{CALLER}-01"), &review).await;
    stop(&host).await;

    let spans = spans.lock();
    let fields = json!({"trace": TRACE, "service.name": "admission", "k8s.pod.name": "one"});
    assert!(spans.len() == 2 && merged(spans[0].clone(), fields) == spans[0], "{spans:?}");
    assert_eq!(collector.authorizations(), ["Bearer t"]);
}

#[tokio::test]
async fn a_collector_that_hangs_or_is_gone_holds_up_no_request_and_no_exit() {
    // It never accepts, so the first export waits for as long as the test runs.
    let hung = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let flags = [
        format!("--otlp-endpoint=http://{}", hung.local_addr().unwrap()),
        "--shutdown-delay=1ms".into(),
    ];
    let host = plain().args(&flags).env("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000");
    let host = host.env("OTEL_BSP_MAX_QUEUE_SIZE", "4").start().await;
    for _ in 0..20 {
        assert!(host.admit("/p", &following(json!({}))).await.allowed());
    }
    stop(&host).await;

    let host = plain().args(&flags).env("OTEL_EXPORTER_OTLP_TIMEOUT", "50").start().await;
    drop(hung);
    assert!(host.admit("/p", &following(json!({}))).await.allowed());
    host.wait_for_log("cannot send traces").await;
    stamping::metric_becomes(&host, "wadmit_trace_spans_total", &[("result", "failed")], 2.0).await;
}

#[tokio::test]
async fn a_bad_variable_turns_traces_off_and_a_bad_flag_is_refused() {
    let collector = Collector::start().await;
    for (name, value, said) in [
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "speaks only http/protobuf"),
        ("OTEL_EXPORTER_OTLP_TRACES_CERTIFICATE", "config.yaml", "holds no certificate"),
        ("OTEL_SDK_DISABLED", "TRUE", "serving"),
    ] {
        let host = plain().args(["--shutdown-delay=1ms", "--otlp-endpoint", &collector.url()]);
        let host = host.env(name, value).start().await;
        host.wait_for_log(said).await;
        assert!(host.admit("/p", &following(json!({}))).await.allowed());
        stop(&host).await;
    }
    assert_eq!(json!(collector.spans()), json!([]));
    wadmit(["serve", "-c=absent", "--otlp-endpoint=collector:4318"]).await.exits(2).says("http://");
}
