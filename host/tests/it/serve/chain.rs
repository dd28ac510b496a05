//! Several plugins on one path, shadow mode, and what the client hears of the guard.

use serde_json::{Value, json};

use super::{named, setting};
use crate::support::*;

fn patching(name: &str, patch: Value) -> Value {
    named(name, json!({"patch": patch}), json!({}))
}

#[tokio::test]
async fn each_plugin_sees_the_guarded_object_of_the_one_before() {
    let mut pod = pod("web");
    pod["spec"]["volumes"] = json!([{"name": "tmp", "emptyDir": {}}]);
    let secret = json!({"name": "s", "secret": {"secretName": "s"}});
    let prepend = json!([
        {"op": "add", "path": "/spec/volumes/0", "value": secret},
        {"op": "remove", "path": "/spec/containers/0/image"},
    ]);
    let limit =
        json!([{"op": "add", "path": "/spec/volumes/1/emptyDir/sizeLimit", "value": "1Gi"}]);
    let reader = json!({"request": ["", "/object", "/objects"], "report": "denial"});
    let host = Host::with(config([
        webhook("/edit", [patching("a", prepend.clone()), patching("b", limit.clone())]),
        webhook("/read", [patching("a", prepend), patching("b", limit), scripted(reader)]),
    ]));
    let (host, review) = (host.start().await, Review::create(pod.clone()));

    pod["spec"]["volumes"] = json!([secret, {"name": "tmp", "emptyDir": {"sizeLimit": "1Gi"}}]);
    let edited = host.admit("/edit", &review).await;
    assert_eq!(edited.object(), pod);
    assert_eq!(
        edited.warnings(),
        ["wadmit: dropped removals by plugin a: /spec/containers/0/image"]
    );
    let noted = json!({
        "wadmit.dropped-removals.a": "/spec/containers/0/image",
        "wadmit.mutated.a": "/spec/volumes/0", "wadmit.mutated.b": "/spec/volumes/1/emptyDir/sizeLimit",
    });
    assert_eq!(edited.response()["auditAnnotations"], noted);
    assert_eq!(host.wait_for_log("removals dropped").await["paths"], "/spec/containers/0/image");
    assert_eq!(host.metrics().await.sum("wadmit_dropped_removals_total", &[("plugin", "a")]), 1.0);

    let read = host.admit("/read", &review).await;
    let mut request = review.0["request"].clone();
    request["object"] = pod.clone();
    assert_eq!(
        serde_json::from_str::<Value>(&read.denial()).unwrap(),
        json!([request, pod, "absent"])
    );
    assert_eq!(read.patch(), None);
}

#[tokio::test]
async fn changes_that_undo_each_other_send_no_patch() {
    let image =
        |image| json!([{"op": "replace", "path": "/spec/containers/0/image", "value": image}]);
    let chain = [patching("a", image("other")), patching("b", image("nginx:1.27"))];
    let host = Host::with(config([webhook("/p", chain)])).start().await;
    let response = host.admit("/p", &Review::create(pod("web"))).await.response();
    let image = "/spec/containers/0/image";
    let noted = json!({"wadmit.mutated.a": image, "wadmit.mutated.b": image});
    assert_eq!(
        response,
        json!({"uid": response["uid"], "allowed": true, "auditAnnotations": noted})
    );
}

#[tokio::test]
async fn the_first_denial_ends_the_chain() {
    let denying = |name| named(name, json!({"deny": name}), json!({}));
    let host = Host::with(config([webhook("/p", [denying("a"), denying("b")])])).start().await;
    assert_eq!(host.admit("/p", &Review::create(pod("web"))).await.denial(), "a");
    let metrics = host.metrics().await;
    assert_eq!(metrics.sum("wadmit_decisions_total", &[]), 1.0);
    assert_eq!(
        metrics.sum("wadmit_requests_total", &[("path", "/p"), ("decision", "denied")]),
        1.0
    );
}

#[tokio::test]
async fn a_patch_where_kubernetes_takes_none_is_a_failure() {
    let mutating = webhook("/mutate", [scripted(setting("hostname"))]);
    let validating = merged(mutating.clone(), json!({"path": "/validate", "type": "validating"}));
    let host = Host::with(config([mutating, validating])).start().await;
    let mut nothing = Review::recorded("pod-delete");
    nothing.0["request"]["oldObject"] = Value::Null;
    for (path, review) in [
        ("/validate", Review::create(pod("web"))),
        ("/mutate", Review::recorded("pod-delete")),
        ("/mutate", Review::recorded("pod-exec-connect")),
        ("/mutate", nothing),
    ] {
        let reply = host.admit(path, &review).await;
        assert!(reply.allowed() && reply.patch().is_none(), "{reply:?}");
        assert_eq!(reply.response()["auditAnnotations"]["wadmit.failure.scripted"], "bad_patch");
    }
}

#[tokio::test]
async fn taking_a_finalizer_off_calls_no_plugin_unless_asked() {
    let skipping = webhook("/skip", [scripted(json!({"deny": "no"}))]);
    let checking =
        merged(skipping.clone(), json!({"path": "/check", "checkFinalizerRemoval": true}));
    let host = Host::with(config([skipping, checking])).start().await;
    let mut review = Review::recorded("pod-update-terminating-finalizer");
    assert!(host.admit("/skip", &review).await.allowed());
    assert_eq!(host.admit("/check", &review).await.denial(), "no");
    review.0["request"]["object"]["metadata"]["labels"]["smuggled"] = json!("in");
    assert_eq!(host.admit("/skip", &review).await.denial(), "no");
}

#[tokio::test]
async fn a_shadow_plugin_is_reported_but_leaves_no_trace_in_the_reply() {
    let shadow = |name, script| named(name, script, json!({"mode": "shadow", "onFailure": "deny"}));
    let chain = [
        shadow("denied", json!({"deny": "no"})),
        shadow("mutated", setting("subdomain")),
        shadow("failed", json!({"fault": "panic"})),
        shadow("allowed", json!({"answer": {"allowed": true, "warnings": ["hello"]}})),
        named("real", setting("hostname"), json!({})),
    ];
    let host = Host::with(config([webhook("/p", chain)])).start().await;
    let reply = host.admit("/p", &Review::create(pod("web"))).await;
    assert_eq!(reply.patch().unwrap(), setting("hostname")["patch"]);
    assert!(reply.warnings().is_empty());
    assert_eq!(
        reply.response()["auditAnnotations"],
        json!({"wadmit.mutated.real": "/spec/hostname"})
    );
    for name in ["denied", "mutated", "failed", "allowed"] {
        eventually("the shadow's verdict", async || {
            let labels = [("plugin", name), ("verdict", name)];
            let count = host.metrics().await.sum("wadmit_shadow_verdicts_total", &labels);
            if count == 1.0 { Ok(()) } else { Err(name) }
        })
        .await;
    }
    let denial = host.wait_for_log("plugin denied").await;
    assert_eq!((&denial["shadow"], &denial["text"]), (&json!(true), &json!("no")));
}
