//! While a plugin runs on its last good module, the keys that the host enforces follow the config.

use std::sync::Arc;

use serde_json::{Value, json};
use wadmit::{
    lookup::Lookups,
    webhook::{Runtime, Webhooks},
};
use wadmit_core::review::Request;
use wadmit_sandbox::Options;

use super::stamping;
use crate::support::{Review, Site, config, merged, node, pod, scripted, webhook, with_script};

struct Rig {
    site: Site,
    runtime: Runtime,
    plugin: Value,
    served: Webhooks,
}

impl Rig {
    async fn new(keys: Value) -> Self {
        let lookups = Lookups::from_objects(vec![node("n1", "amd64")]).unwrap();
        let runtime = Runtime::new(lookups, Options::default()).unwrap();
        let (plugin, served) = (merged(scripted(json!({})), keys), Webhooks::default());
        let mut rig = Self { site: Site::empty(), runtime, plugin, served };
        rig.site.write("big.wasm", stamping("labels", "big"));
        assert_eq!(rig.edit(json!({})).await["state"], "loaded");
        rig
    }

    /// Merges `keys` into the plugin's config, and gives its status.
    async fn edit(&mut self, keys: Value) -> Value {
        self.plugin = merged(self.plugin.take(), keys);
        self.site.write_config(config([webhook("/p", [self.plugin.clone()])]));
        let source = wadmit::source::read(&self.site.path("config.yaml")).unwrap();
        self.served = self.runtime.load(&source, Some(&self.served)).await;
        self.served.get("/p").unwrap().plugins[0].status()
    }

    /// The reply and the steps, as text.
    async fn run(&self, script: &Value) -> String {
        let review = Review::create(with_script(pod("web"), script.clone()));
        let request = Arc::new(Request::parse(review.0.to_string().into()).unwrap());
        let webhook = self.served.get("/p").unwrap();
        format!("{:?}", webhook.explain(request, webhook.deadline(None)).await)
    }
}

#[tokio::test]
async fn each_key_of_the_hosts_takes_effect_while_the_module_is_broken() {
    let mut rig = Rig::new(json!({"lookups": ["nodes"]})).await;
    rig.site.write("scripted.wasm", "half a module");
    let lookup = json!({"lookups": [{"resource": "nodes", "name": "n1"}]});
    let removal = json!({"patch": [{"op": "remove", "path": "/metadata/annotations"}]});
    for (keys, script, sign) in [
        (json!({"lookups": null}), &lookup, "notGranted"),
        (json!({"lookups": ["nodes"]}), &lookup, "amd64"),
        (json!({"onRemove": "fail"}), &removal, "cause: Removal"),
        (json!({"allowRemove": ["/metadata/annotations"]}), &removal, "Mutated"),
        (json!({"limits": {"memory": "8Mi"}}), &json!({"allocate": 9 << 20}), "cause: Memory"),
        (json!({"onFailure": "deny"}), &json!({"fault": "panic"}), "decision: Deny"),
        (json!({"mode": "shadow"}), &json!({"deny": "no"}), "decision: Allow"),
        (json!({"limits": {"timeout": "10ms"}}), &json!({"spin": 200}), "cause: Timeout"),
    ] {
        let before = rig.run(script).await;
        assert_eq!(rig.edit(keys.clone()).await["state"], "lastGood");
        let after = rig.run(script).await;
        assert!(!before.contains(sign) && after.contains(sign), "{keys}\n{before}\n{after}");
    }
}

#[tokio::test]
async fn a_memory_limit_that_the_last_good_module_could_not_start_under_is_not_applied() {
    let mut rig = Rig::new(json!({"module": "big.wasm"})).await;
    assert_eq!(rig.edit(json!({"limits": {"memory": "1Mi"}})).await["state"], "lastGood");
    assert!(rig.run(&json!({})).await.contains("Mutated"));
}

#[tokio::test]
async fn a_revoked_registry_goes_even_if_the_settings_still_name_its_secret() {
    let needs = json!({"registries": [{"host": "m.example.com", "authSecret": "pull"}]});
    let settings = json!({"configure": {"needs": needs}});
    let registries = json!([{"host": "m.example.com", "authSecret": "pull"}]);
    let mut rig = Rig::new(json!({"settings": settings, "registries": registries})).await;
    let status = rig.edit(json!({"registries": null})).await;
    assert_eq!((&status["state"], &status["grants"]), (&json!("lastGood"), &json!([])));
}

#[tokio::test]
async fn a_revoked_registry_goes_even_if_another_grant_cannot_be_used() {
    let mut rig = Rig::new(json!({"registries": ["kept.example.com", "gone.example.com"]})).await;
    let unusable = json!({"host": "new.example.com", "caFile": "missing.pem"});
    let status = rig.edit(json!({"registries": ["kept.example.com", unusable]})).await;
    let grants = status["grants"].to_string();
    assert!(grants.contains("kept.") && !grants.contains("gone."), "{status}");
    assert_eq!(status["state"], "lastGood");
}
