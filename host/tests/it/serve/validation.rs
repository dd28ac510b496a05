//! What the client hears when a change would be refused, or would set a controller looping.

use serde_json::{Value, json};

use super::{named, setting};
use crate::support::*;

fn adding(name: &str, path: &str, value: Value, keys: Value) -> Value {
    named(name, json!({"patch": [{"op": "add", "path": path, "value": value}]}), keys)
}

/// Adds a container that has no image.
fn injector(keys: Value) -> Value {
    adding("inject", "/spec/containers/-", json!({"name": "sidecar"}), keys)
}

fn repairer(keys: Value) -> Value {
    adding("repair", "/spec/containers/1/image", json!("proxy"), keys)
}

fn plain(name: &str, key: &str) -> Value {
    named(name, setting(key), json!({}))
}

#[tokio::test]
async fn a_fault_that_a_later_plugin_repairs_is_none() {
    let chain = [injector(json!({})), plain("between", "hostname"), repairer(json!({}))];
    let host = Host::with(config([webhook("/p", chain)])).start().await;
    let reply = host.admit("/p", &Review::create(pod("web"))).await;
    let spec = &reply.object()["spec"];
    assert_eq!(spec["containers"][1], json!({"name": "sidecar", "image": "proxy"}));
    assert_eq!((&spec["hostname"], reply.warnings()), (&json!("set"), vec![]));
}

#[tokio::test]
async fn an_unrepaired_change_fails_its_own_plugin_and_the_others_never_depend_on_it() {
    let reader = json!({"request": ["/object/spec/containers/1"]});
    let around = [
        plain("before", "hostname"),
        injector(json!({})),
        plain("after", "subdomain"),
        named("reader", reader, json!({})),
    ];
    let host = Host::with(config([
        webhook("/around", around),
        webhook("/shadow", [injector(json!({})), repairer(json!({"mode": "shadow"}))]),
        webhook("/strict", [injector(json!({"onFailure": "deny"})), plain("after", "subdomain")]),
    ]));
    let (host, review) = (host.start().await, Review::create(pod("web")));

    let reply = host.admit("/around", &review).await;
    let others = json!({"spec": {"hostname": "set", "subdomain": "set"}});
    assert_eq!(reply.object(), merged(pod("web"), others));
    let noted = json!({
        "wadmit.failure.inject": "bad_patch",
        "wadmit.mutated.before": "/spec/hostname", "wadmit.mutated.after": "/spec/subdomain",
    });
    assert_eq!(reply.response()["auditAnnotations"], noted);
    assert!(reply.warnings().contains(&r#""absent""#.into()), "{reply:?}");
    let logged = host.wait_for_log("plugin failed").await;
    let why = "Kubernetes would refuse its patch: /spec/containers/1/image";
    assert!(logged.to_string().contains(why), "{logged}");
    let decisions = host.metrics().await.sum("wadmit_decisions_total", &[("plugin", "after")]);
    assert_eq!(decisions, 1.0);

    assert_eq!(host.admit("/shadow", &review).await.object(), pod("web"));
    assert!(host.admit("/strict", &review).await.denial().contains("inject failed (bad_patch)"));
}

#[tokio::test]
async fn a_denial_of_an_invalid_change_does_not_count_against_the_request() {
    let denial = json!({"deny": "a container has no image"}).to_string();
    let script = json!([
        {"op": "add", "path": "/metadata/annotations", "value": {"test.wadmit.dev/script": denial}},
        {"op": "add", "path": "/spec/containers/-", "value": {"name": "sidecar"}},
    ]);
    let chain = [named("inject", json!({"patch": script}), json!({})), scripted(json!({}))];
    let host = Host::with(config([webhook("/p", chain)])).start().await;
    assert_eq!(host.admit("/p", &Review::create(pod("web"))).await.object(), pod("web"));
}

#[tokio::test]
async fn a_denial_is_not_lost_to_the_failure_of_a_change_that_awaits_its_repair() {
    let policy = named("policy", json!({"deny": "no"}), json!({}));
    let chain = [injector(json!({"onFailure": "error"})), policy, repairer(json!({}))];
    let host = Host::with(config([webhook("/p", chain)])).start().await;
    assert_eq!(host.admit("/p", &Review::create(pod("web"))).await.denial(), "no");
}

#[tokio::test]
async fn a_plugin_that_timed_out_is_not_run_again_after_a_rollback() {
    let hangs = named("hangs", json!({"fault": "loop"}), json!({"limits": {"timeout": "100ms"}}));
    let chain = [injector(json!({})), hangs, plain("after", "subdomain")];
    let host = Host::with(config([webhook("/p", chain)])).start().await;
    let reply = host.admit("/p", &Review::create(pod("web"))).await;
    let failures = json!({"wadmit.failure.inject": "bad_patch", "wadmit.failure.hangs": "timeout"});
    let changed = json!({"wadmit.mutated.after": "/spec/subdomain"});
    assert_eq!(reply.response()["auditAnnotations"], merged(failures, changed));
    let metrics = host.metrics().await;
    let calls = |name| metrics.sum("wadmit_plugin_duration_seconds_count", &[("plugin", name)]);
    assert_eq!([calls("hangs"), calls("after")], [1.0, 2.0]);
}

#[tokio::test]
async fn allow_invalid_leaves_a_value_to_a_later_webhook() {
    let plugin = injector(json!({"allowInvalid": ["/spec/containers/*/image"]}));
    let host = Host::with(config([webhook("/p", [plugin])])).start().await;
    let reply = host.admit("/p", &Review::create(pod("web"))).await;
    assert_eq!(reply.object()["spec"]["containers"][1], json!({"name": "sidecar"}));
    assert_eq!(reply.warnings(), [""; 0]);
}

#[tokio::test]
async fn the_allow_remove_line_in_the_warning_and_the_log_makes_the_change_work() {
    let ports = |port| json!([{"port": port, "protocol": "TCP"}]);
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "s"}, "spec": {"ports": ports(80)}});
    let serve = async |keys| {
        let plugin = adding("port", "/spec/ports", ports(8080), keys);
        Host::with(config([webhook("/p", [plugin])])).start().await
    };

    let host = serve(json!({})).await;
    let reply = host.admit("/p", &Review::create(service.clone())).await;
    assert_eq!(reply.object(), service);
    let warning = reply.warnings().remove(0);
    let line = &warning[warning.find("allowRemove:").expect(&warning)..];
    let keys = Value::from(wadmit_core::yaml::parse_1_2(line.as_bytes()).unwrap());
    assert_eq!(keys, json!({"allowRemove": ["/spec/ports/*"]}));
    let logged = host.wait_for_log("plugin failed").await;
    assert!(logged["detail"].as_str().is_some_and(|it| it.ends_with(line)), "{logged}");

    let reply = serve(keys).await.admit("/p", &Review::create(service)).await;
    assert_eq!(reply.object()["spec"]["ports"], ports(8080));
}

#[test]
fn check_warns_of_a_resource_of_kubernetes_own_in_the_singular() {
    let check = |group, resource| {
        let keys = json!({"rules": [rule(group, resource, &["CREATE"])], "type": "validating"});
        let site = Site::new(config([merged(webhook("/p", [scripted(json!({}))]), keys)]));
        site.wadmit(["check", "--strict", "--config", "config.yaml"]).run()
    };
    check("", "pod/status").exits(1).says("`pod`, which matches nothing; write `pods`");
    check("networking.k8s.io", "ingress").exits(1).says("write `ingresses`");
    for (group, resource) in [("", "endpoints"), ("", "*/status"), ("example.com", "sheep")] {
        check(group, resource).ok();
    }
}

#[test]
fn check_warns_of_rules_that_cover_what_a_controller_compares() {
    let check = |resource, kind| {
        let keys = json!({"rules": [rule("apps", resource, &["CREATE"])], "type": kind});
        let site = Site::new(config([merged(webhook("/p", [scripted(json!({}))]), keys)]));
        let output = site.wadmit(["check", "--config", "config.yaml"]).run().ok();
        (output.stdout + &output.stderr).contains("replicasets.apps")
    };
    assert!(check("replicasets", "mutating") && check("*", "mutating"));
    assert!(!check("deployments", "mutating") && !check("replicasets", "validating"));
}
