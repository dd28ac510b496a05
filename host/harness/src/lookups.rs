//! Grants for lookups, and reading their answers.

use std::path::Path;

use serde_json::{Value, json};
use wadmit_core::config::{Plugin, Source};

use crate::{
    host::Host,
    objects::{config, merged, pod, rule, scripted, webhook, with_script},
    review::Review,
};

/// A plugin with these `lookups` and `registries`.
pub fn plugin(grants: Value) -> Plugin {
    let text = config([webhook("/p", [merged(json!({"module": "p.wasm"}), grants)])]).to_string();
    let mut config = Source::parse(text.as_bytes(), Path::new("config.yaml")).unwrap().config;
    config.webhooks.remove(0).plugins.remove(0)
}

pub const INGRESSES: &str = "ingresses.networking.k8s.io";
pub const HOSTS: &str = "/spec/rules/*/host";

pub fn ingress(namespace: &str, name: &str, hosts: &[&str]) -> Value {
    let backend = json!({"service": {"name": name, "port": {"number": 80}}});
    let http = json!({"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]});
    let rules = Value::from_iter(hosts.iter().map(|host| json!({"host": host, "http": http})));
    json!({
        "apiVersion": "networking.k8s.io/v1", "kind": "Ingress",
        "metadata": {"namespace": namespace, "name": name, "labels": {"app": name}},
        "spec": {"ingressClassName": "public", "rules": rules},
    })
}

/// A webhook with the `unique-hosts` guest, which sees and indexes only Ingresses' hosts.
pub fn unique_hosts(path: &str) -> Value {
    let lookups = json!([{"resource": INGRESSES, "fields": [HOSTS], "index": [HOSTS]}]);
    let plugin =
        json!({"module": "unique-hosts.wasm", "lookups": lookups, "limits": {"timeout": "8s"}});
    let rules = [rule("networking.k8s.io", "ingresses", &["CREATE", "UPDATE"])];
    let keys = json!({"type": "validating", "failurePolicy": "Fail", "timeoutSeconds": 10, "rules": rules});
    merged(webhook(path, [plugin]), keys)
}

/// The error, or the names of the objects found.
pub fn brief(answer: &Value) -> String {
    let name = |object: &Value| object["metadata"]["name"].as_str().unwrap().to_owned();
    match &answer["found"] {
        Value::Null => answer["error"].as_str().unwrap().into(),
        Value::Array(objects) => objects.iter().map(name).collect::<Vec<_>>().join(" "),
        object => name(object),
    }
}

#[track_caller]
pub fn assert_miss(answer: &Value, error: &str, cause: &str) {
    assert_eq!(answer["error"], error, "{answer}");
    assert!(answer["message"].as_str().unwrap().contains(cause), "{answer}");
}

pub async fn serve(kubeconfig: &Path) -> Host {
    let plugin = merged(scripted(json!({})), json!({"lookups": ["nodes"]}));
    Host::with(config([webhook("/p", [plugin])])).kubeconfig(kubeconfig).start().await
}

/// What a guest gets for a query.
pub async fn seen(host: &Host, query: &Value) -> String {
    let script = json!({"lookups": [query], "report": "denial"});
    let denial = host.admit("/p", &Review::create(with_script(pod("web"), script))).await.denial();
    let reports: Vec<Value> = serde_json::from_str(&denial[denial.find('[').unwrap()..]).unwrap();
    brief(&reports[0])
}
