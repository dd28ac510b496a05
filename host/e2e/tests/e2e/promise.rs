//! The promise, through a real API server and a Service: a plugin cannot strand a pod, block a
//! request or lose a field.

use serde_json::{Value, json};

use crate::support::{
    Cluster, Host, config, crd, eventually, merged, node, pod, rule, scripted, unique, webhook,
    with_script,
};

#[tokio::test]
async fn a_jobs_pod_disappears_after_its_node_does() {
    let cluster = Cluster::shared().await;
    let ns = cluster.namespace().await;
    let plugin = merged(
        scripted(json!({"lookupNode": true, "report": "log"})),
        json!({"lookups": ["nodes"]}),
    );
    let strict = json!({
        "rules": [rule("", "pods", &["UPDATE"])], "failurePolicy": "Fail", "checkFinalizerRemoval": true,
    });
    let host = Host::with(config([merged(webhook("/update", [plugin]), strict)]))
        .kubeconfig(&cluster.kubeconfig())
        .start()
        .await;
    let _registered = ns.register(&host).await;

    let node_name = unique("node");
    cluster.create(&node(&node_name, "amd64")).await.ok();
    let spec =
        merged(pod("")["spec"].take(), json!({"nodeName": node_name, "restartPolicy": "Never"}));
    let job = json!({"backoffLimit": 0, "template": {"spec": spec}});
    ns.create(
        &json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j"}, "spec": job}),
    )
    .await
    .ok();
    let pods =
        kube::Api::<k8s_openapi::api::core::v1::Pod>::namespaced(cluster.client().await, &ns.name);
    let list = async || pods.list(&Default::default()).await.unwrap().items;
    let created = eventually("the Job's pod", async || list().await.pop().ok_or("none")).await;
    assert_eq!(created.metadata.finalizers.unwrap(), ["batch.kubernetes.io/job-tracking"]);

    // From here it is all the control plane's doing: it collects the orphan after about a minute.
    cluster.kubectl(["delete", "node", &node_name]).await.ok();
    eventually("the pod's end", async || {
        list().await.pop().map_or(Ok(()), |pod| Err(pod.metadata.finalizers))
    })
    .await;

    let metrics = host.metrics().await;
    assert!(
        metrics.sum("wadmit_lookups_total", &[("result", "notFound")]) >= 1.0,
        "{}",
        metrics.text
    );
    assert_eq!(metrics.sum("wadmit_failures_total", &[]), 0.0);
    host.wait_for_log("notFound").await;
}

const FAULTS: [(&str, &str); 3] = [("panic", "trap"), ("loop", "timeout"), ("eatMemory", "memory")];

/// One webhook for each fault, chosen by the pod's `case` label. Only the loop gets a short timeout.
fn faulty(case: &str, on_failure: &str, failure_policy: &str) -> [Value; 3] {
    FAULTS.map(|(fault, cause)| {
        let limits = json!({"timeout": if fault == "loop" { "200ms" } else { "20s" }, "memory": "8Mi"});
        let plugin = merged(scripted(json!({})), json!({"name": "faulty", "onFailure": on_failure, "limits": limits}));
        let case = format!("{case}-{cause}");
        let registration = json!({
            "failurePolicy": failure_policy, "timeoutSeconds": 30, "objectSelector": {"matchLabels": {"case": case}},
        });
        merged(webhook(&format!("/{case}"), [plugin]), registration)
    })
}

/// Had the plugin lived to answer, it would have added a label.
fn doomed_pod(case: &str, (fault, cause): (&str, &str)) -> Value {
    let case = format!("{case}-{cause}");
    let patch = json!([{"op": "add", "path": "/metadata/labels/touched", "value": "yes"}]);
    let pod = with_script(pod(&case), json!({"fault": fault, "patch": patch}));
    merged(pod, json!({"metadata": {"labels": {"case": case}}}))
}

#[tokio::test]
async fn a_failing_plugin_admits_the_pod_unchanged_unless_told_otherwise() {
    let ns = Cluster::shared().await.namespace().await;
    let webhooks = [
        faulty("allow", "allow", "Fail"),
        faulty("ignore", "error", "Ignore"),
        faulty("fail", "error", "Fail"),
    ];
    let host = Host::with(config(webhooks.concat())).start().await;
    let _registered = ns.register(&host).await;

    for fault @ (_, cause) in FAULTS {
        for case in ["allow", "ignore"] {
            let sent = doomed_pod(case, fault);
            let created = ns.create(&sent).await.ok();
            assert_eq!(created.json()["metadata"]["labels"], sent["metadata"]["labels"]);
            let warned =
                created.stderr.starts_with("Warning: ") && created.stderr.contains("faulty");
            assert_eq!(warned, case == "allow", "{created:?}");
        }
        ns.create(&doomed_pod("fail", fault))
            .await
            .refused("failed calling webhook")
            .says("faulty");
        assert_eq!(
            host.metrics().await.sum("wadmit_failures_total", &[("cause", cause)]),
            3.0,
            "{cause}"
        );
    }
}

#[tokio::test]
async fn a_custom_resource_keeps_the_field_that_a_plugin_would_strip() {
    let cluster = Cluster::shared().await;
    let ns = cluster.namespace().await;
    let group = format!("{}.example.com", ns.name);
    cluster.install_crd(&crd(&group, "Widget")).await;
    // What a round trip through types that lack `futureField` gives.
    let patch = json!([{"op": "replace", "path": "/spec", "value": {"size": 1, "suspend": true}}]);
    let rules = json!({"rules": [rule(&group, "widgets", &["CREATE"])], "failurePolicy": "Fail"});
    let host = Host::with(config([merged(
        webhook("/widgets", [scripted(json!({"patch": patch}))]),
        rules,
    )]));
    let host = host.start().await;
    let _registered = ns.register(&host).await;

    let spec = json!({"size": 1, "futureField": {"x": 9_007_199_254_740_993_u64}});
    let widget = json!({"apiVersion": format!("{group}/v1"), "kind": "Widget", "metadata": {"name": "w"}, "spec": spec});
    ns.create(&widget).await.ok().says("/spec/futureField");
    assert_eq!(
        ns.get(&format!("widgets.{group}/w")).await["spec"],
        merged(spec, json!({"suspend": true}))
    );
}
