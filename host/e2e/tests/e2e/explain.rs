//! Follows `docs/why.md` for one pod: the API server's audit log, the records and the trace.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    Cluster, Host, Site, blocks, collector::Collector, config, eventually, merged, pod, scripted,
    webhook,
};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_audit_log_names_each_plugin_and_the_api_servers_trace_goes_on() {
    let (collector, files) = (Collector::start().await, Site::empty());
    let shown =
        |kind| blocks("docs/why.md", "yaml").into_iter().find(|it| it.contains(kind)).unwrap();
    files.write("audit.yaml", shown("kind: Policy"));
    let tracing = json!({
        "apiVersion": "apiserver.config.k8s.io/v1beta1", "kind": "TracingConfiguration",
        "endpoint": collector.address, "samplingRatePerMillion": 1_000_000,
    });
    files.write("tracing.yaml", tracing.to_string());
    let flags = format!(
        "--audit-policy-file={0}/audit.yaml --audit-log-path={0}/audit.log --tracing-config-file={0}/tracing.yaml",
        files.root().display()
    );
    let cluster = Cluster::private().api_flags(&flags).start().await;
    let ns = cluster.namespace().await;

    let plugin = |name: &str, script| merged(scripted(script), json!({"name": name}));
    let setting = |path| json!({"patch": [{"op": "add", "path": path, "value": "hunter2"}]});
    let chain = [
        plugin("mirror", setting("/spec/containers/0/image")),
        plugin("quiet", json!({})),
        plugin("host name", setting("/spec/hostname")),
    ];
    let host = Host::with(config([webhook("/pods", chain)]));
    let host = host.args(["--otlp-endpoint", &collector.url()]).start().await;
    let _registered = ns.register(&host).await;
    ns.create(&pod("web")).await.ok();

    let event = eventually("the audit event", async || {
        let log = fs::read_to_string(files.path("audit.log")).unwrap_or_default();
        let mut events = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        events.find(|event| event["objectRef"]["name"] == "web").ok_or(log.clone())
    })
    .await;
    let annotations = event["annotations"].as_object().unwrap().iter();
    let ours = annotations
        .filter(|(key, _)| key.contains("/wadmit."))
        .map(|(k, v)| (k.clone(), v.clone()));
    let expected = json!({
        "pods.test.wadmit.dev/wadmit.mutated.mirror": "/spec/containers/0/image",
        "pods.test.wadmit.dev/wadmit.mutated.host-name": "/spec/hostname",
    });
    assert_eq!(Value::Object(ours.collect()), expected);
    assert!(!event.to_string().contains("hunter2"));

    let record = host.wait_for_log("plugin mutated").await;
    assert_eq!([&record["user"], &record["name"]], [&event["user"]["username"], &json!("web")]);
    let trace = &record["trace_id"];
    let ours = collector.span(json!({"trace": trace, "name": "admit /pods"})).await;
    collector.span(json!({"parent": ours["id"], "name": "plugin mirror"})).await;
    let mut span = ours;
    while span["name"] != "Call mutating webhook" {
        span = collector.span(json!({"trace": trace, "id": span["parent"]})).await;
        assert_eq!(span["service.name"], "apiserver");
    }
}
