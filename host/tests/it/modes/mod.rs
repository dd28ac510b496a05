//! `warn`, `skip` and `overrides`, in the server and in the offline commands.

mod labels;
mod offline;
mod serve;

use serde_json::{Value, json};

use crate::support::{parrot::*, *};

/// A plugin that denies everything, in this mode.
fn policy(mode: &str, overrides: Value) -> Value {
    merged(denying("no latest"), json!({"mode": mode, "overrides": overrides}))
}

fn by_tier(tier: &str, mode: &str) -> Value {
    json!({"namespaceSelector": {"matchLabels": {"tier": tier}}, "mode": mode, "reason": tier})
}

fn namespace(name: &str, tier: &str) -> Value {
    let metadata = json!({"name": name, "labels": {"tier": tier}});
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
}

fn in_days(days: i64) -> jiff::Timestamp {
    jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * days)
}

fn host(site: Site) -> HostBuilder {
    Host::at(site).args(["--config", "wadmit.yaml"])
}

/// What the client gets for a pod in `namespace`.
async fn treatment(host: &Host, path: &str, namespace: &str) -> &'static str {
    let reply = host.admit(path, &Review::create(pod_in(namespace))).await;
    match (reply.allowed(), reply.warnings().is_empty()) {
        (false, _) => "denied",
        (true, false) => "warned",
        (true, true) => "nothing",
    }
}
