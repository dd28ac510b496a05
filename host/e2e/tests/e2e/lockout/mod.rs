//! Generated registrations under `failurePolicy: Fail`, on a real API server, with no host to call.
//!
//! A request that is sent to the webhook is refused with [`CALLED`]. Any other outcome that is not
//! success, such as an error in a matchCondition, fails the test.

mod exemptions;
mod failing;
mod finalizers;
mod outage;

use serde_json::{Value, json};

use crate::support::{Cmd, Namespace, Site, config, eventually, merged, on_everything};

const CALLED: &str = "failed calling webhook";

/// Impersonates a user who is allowed anything, so that only admission can refuse.
fn sent_by(command: Cmd, user: &str, groups: &[&str]) -> Cmd {
    command.as_user(user, &[groups, &["system:masters"]].concat())
}

/// A registration from `wadmit manifests`, to a Service that does not exist, for labelled objects.
struct Outage<'a>(&'a Namespace<'a>);

impl<'a> Outage<'a> {
    async fn begin(ns: &'a Namespace<'a>, exempt: Value, webhook: Value) -> Self {
        let outage = Self(ns);
        let webhook = merged(webhook, json!({"objectSelector": {"matchLabels": outage.labels()}}));
        let site = Site::new(merged(config([webhook]), json!({"exempt": exempt})));
        let args = ["manifests", "-c", "config.yaml", "-n", "absent", "--name", &ns.name];
        ns.cluster.apply(site.wadmit(args).await.ok().stdout).await.ok();
        eventually("the registration", async || {
            let output = ns.create(&outage.config_map("probe")).arg("--dry-run=server").await;
            if output.stderr.contains(CALLED) { Ok(()) } else { Err(output) }
        })
        .await;
        outage
    }

    fn labels(&self) -> Value {
        labels(self.0)
    }

    fn config_map(&self, name: &str) -> Value {
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": self.labels()}})
    }
}

impl Drop for Outage<'_> {
    fn drop(&mut self) {
        let kinds = "mutatingwebhookconfigurations,validatingwebhookconfigurations";
        self.0.cluster.kubectl(["delete", kinds, &self.0.name]).run();
    }
}

fn labels(ns: &Namespace) -> Value {
    json!({"outage": ns.name})
}
