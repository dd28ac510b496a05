//! A failure never denies what the cluster needs to come up. `lockout::failing` in `host/e2e`
//! shows it on a real API server.

use serde_json::{Value, json};

use super::named;
use crate::support::*;

const KUBELET: &str = "system:node:n1";

fn on_nodes(path: &str, plugins: impl IntoIterator<Item = Value>) -> Value {
    merged(webhook(path, plugins), json!({"rules": [rule("", "nodes", &["CREATE"])]}))
}

fn crashing(on_failure: &str) -> Value {
    named("first", json!({"fault": "panic"}), json!({"onFailure": on_failure}))
}

fn registration(group: &str) -> Review {
    let sender = json!({"namespace": null, "userInfo": {"username": KUBELET, "groups": [group]}});
    Review::create(node("n1", "amd64")).with(sender)
}

#[tokio::test]
async fn a_failure_of_any_cause_spares_a_kubelet_and_no_tenant_and_a_denial_still_counts() {
    let closed = |script, keys| named("first", script, merged(json!({"onFailure": "deny"}), keys));
    let removal = json!({"patch": [{"op": "remove", "path": "/metadata/labels"}]});
    let failing = [
        ("/deny", "trap", crashing("deny")),
        ("/error", "trap", crashing("error")),
        (
            "/hung",
            "timeout",
            closed(json!({"fault": "loop"}), json!({"limits": {"timeout": "50ms"}})),
        ),
        ("/removing", "removal", closed(removal, json!({"onRemove": "fail"}))),
        ("/missing", "not_loaded", closed(json!({}), json!({"module": "absent.wasm"}))),
    ];
    let paths = failing.iter().map(|(path, _, plugin)| on_nodes(path, [plugin.clone()]));
    let denying = on_nodes("/denying", [crashing("deny"), scripted(json!({"deny": "no"}))]);
    let host = Host::with(config(paths.chain([denying]))).start().await;

    for (path, cause, _) in failing {
        let spared = host.admit(path, &registration("system:nodes")).await;
        assert!(spared.allowed() && spared.warnings()[0].contains("cluster needs"), "{spared:?}");
        assert_eq!(spared.response()["auditAnnotations"], json!({"wadmit.failure.first": cause}));
        let refused = host.admit(path, &registration("tenants")).await;
        assert!(refused.status == 500 || refused.denial().contains(cause), "{refused:?}");
        assert_eq!(
            host.metrics().await.sum("wadmit_waived_failures_total", &[("path", path)]),
            1.0
        );
    }
    assert_eq!(host.admit("/denying", &registration("system:nodes")).await.denial(), "no");
}

#[test]
fn run_spares_what_serve_does() {
    let site = Site::new(config([on_nodes("/p", [crashing("deny")])]));
    site.write("node.json", node("n1", "amd64").to_string());
    let run =
        |group| site.wadmit(["run", "-c", "config.yaml", "node.json"]).as_user(KUBELET, &[group]);
    run("system:nodes").run().ok().says("cluster needs");
    run("tenants").run().exits(1).says("failed (trap)");
}
