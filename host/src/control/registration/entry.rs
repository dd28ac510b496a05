//! One item of a configuration's `webhooks`. It is kept as JSON: both kinds then share the code,
//! and an entry that stays does not lose fields that this release has never heard of.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wadmit_core::digest::sha256;

use crate::control::certificate::{Ca, Pem};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(in crate::control) struct Entry(pub(super) Value);

impl Entry {
    /// Unique within a configuration.
    pub fn name(&self) -> Option<&str> {
        self.0["name"].as_str()
    }

    /// `None` if it calls a URL or has no path, which is never how wadmit writes one.
    pub fn path(&self) -> Option<&str> {
        self.0["clientConfig"]["service"]["path"].as_str()
    }

    /// The same for an entry as written and as read back with the API server's defaults, whatever
    /// its `caBundle`. Replicas of different releases compare these, so it must never change.
    pub fn digest(&self) -> String {
        let entry = &self.0;
        let or =
            |value: &Value, default: Value| if value.is_null() { default } else { value.clone() };
        let service = &entry["clientConfig"]["service"];
        let rules = entry["rules"].as_array().into_iter().flatten().map(|rule| {
            let scope = or(&rule["scope"], json!("*"));
            json!([
                rule["operations"],
                rule["apiGroups"],
                rule["apiVersions"],
                rule["resources"],
                scope
            ])
        });
        let mut essence = json!({
            "name": entry["name"],
            "service": [service["namespace"], service["name"], service["path"]],
            "port": or(&service["port"], json!(443)),
            "rules": rules.collect::<Vec<_>>(),
            "namespaceSelector": entry["namespaceSelector"],
            "objectSelector": entry["objectSelector"],
            "matchConditions": entry["matchConditions"],
            "matchPolicy": or(&entry["matchPolicy"], json!("Equivalent")),
            "failurePolicy": or(&entry["failurePolicy"], json!("Fail")),
            "reinvocationPolicy": or(&entry["reinvocationPolicy"], json!("Never")),
            "timeoutSeconds": or(&entry["timeoutSeconds"], json!(10)),
            "sideEffects": entry["sideEffects"],
            "admissionReviewVersions": entry["admissionReviewVersions"],
        });
        drop_empty(&mut essence);
        essence.sort_all_objects();
        sha256(essence.to_string().as_bytes())
    }

    /// What this entry may have been before requirements were appended to its namespace selector.
    pub fn with_shorter_selectors(&self) -> impl Iterator<Item = Self> {
        let all = self.0["namespaceSelector"]["matchExpressions"].as_array();
        let all = all.map_or(&[][..], Vec::as_slice);
        (0..all.len()).map(move |length| {
            let mut entry = self.clone();
            entry.0["namespaceSelector"]["matchExpressions"] = all[..length].into();
            entry
        })
    }

    pub fn cas(&self) -> Vec<Ca> {
        let encoded = self.0["clientConfig"]["caBundle"].as_str().unwrap_or_default();
        let bundle = BASE64_STANDARD.decode(encoded).unwrap_or_default();
        Ca::parse_all(&Pem::new("caBundle", bundle)).unwrap_or_default()
    }

    pub fn set_bundle(&mut self, bundle: &str) {
        self.0["clientConfig"]["caBundle"] = BASE64_STANDARD.encode(bundle).into();
    }

    pub fn calls(&self, namespace: &str, name: &str) -> bool {
        let service = &self.0["clientConfig"]["service"];
        service["namespace"] == namespace && service["name"] == name
    }
}

/// The API server makes no difference between an absent, null and empty field.
fn drop_empty(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_empty),
        Value::Object(fields) => fields.retain(|_, field| {
            drop_empty(field);
            !(field.is_null() || *field == json!([]) || *field == json!({}))
        }),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written() -> Value {
        json!({
            "name": "a.wadmit.dev",
            "clientConfig": {"service": {"namespace": "n", "name": "s", "path": "/a"}},
            "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}],
            "objectSelector": {"matchLabels": {}},
            "matchConditions": [],
            "sideEffects": "None",
        })
    }

    fn digest_with(change: impl FnOnce(&mut Value)) -> String {
        let mut entry = written();
        change(&mut entry);
        Entry(entry).digest()
    }

    #[test]
    fn the_digest_is_frozen_and_ignores_defaults_the_bundle_and_unknown_fields() {
        assert_eq!(
            digest_with(|_| {}),
            "b4e58505c09309581e3ef761615b5665295bab5a2e23d9c42a9690b80080c305"
        );
        let read_back = digest_with(|entry| {
            entry["clientConfig"]["caBundle"] = json!("eA==");
            entry["clientConfig"]["service"]["port"] = json!(443);
            entry["rules"][0]["scope"] = json!("*");
            entry["objectSelector"] = json!({});
            entry["matchConditions"] = Value::Null;
            entry["timeoutSeconds"] = json!(10);
            entry["later"] = json!(true);
        });
        assert_eq!(read_back, digest_with(|_| {}));
    }

    #[test]
    fn the_digest_changes_with_anything_that_changes_what_is_called() {
        let changes: [fn(&mut Value); 5] = [
            |entry| entry["clientConfig"]["service"]["name"] = json!("other"),
            |entry| entry["rules"][0]["apiGroups"] = json!(["apps"]),
            |entry| entry["objectSelector"]["matchLabels"]["a"] = json!(""),
            |entry| entry["matchConditions"] = json!([{"name": "a", "expression": "false"}]),
            |entry| entry["failurePolicy"] = json!("Ignore"),
        ];
        for change in changes {
            assert_ne!(digest_with(change), digest_with(|_| {}));
        }
    }
}
