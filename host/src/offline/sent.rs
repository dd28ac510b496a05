//! What the API server fills into a manifest before it calls a webhook.

use std::sync::LazyLock;

use jiff::Timestamp;
use serde_json::{Value, json};
use wadmit_core::config::WebhookType;

use super::{
    manifest::text,
    request::{GENERATED, SimulatedRequest, UID},
};

static NOW: LazyLock<String> = LazyLock::new(|| format!("{:.0}", Timestamp::now()));

impl SimulatedRequest {
    /// The request as a webhook of this type gets it.
    pub(super) fn as_sent(&self, to: WebhookType) -> Self {
        let mut sent = self.clone();
        // A CONNECT's options have no metadata.
        if self.is_recorded || self.text("/operation") == "CONNECT" {
            return sent;
        }
        let request = sent.fields_mut();
        let is_stored = to == WebhookType::Validating || self.text("/operation") != "CREATE";
        let mut metadata = json!({});
        if self.is_namespaced() {
            metadata["namespace"] = self.text("/namespace").into();
        } else if self.text("/kind/kind") == "Namespace" && !self.text("/name").is_empty() {
            metadata["labels"] = json!({"kubernetes.io/metadata.name": self.text("/name")});
        }
        if is_stored && !matches!(self.text("/subResource"), "binding" | "eviction" | "token") {
            let old = &request["oldObject"]["metadata"];
            for (key, default) in [("uid", UID), ("creationTimestamp", &NOW)] {
                metadata[key] = old[key].as_str().unwrap_or(default).into();
            }
            let prefix = text(self.object(), "/metadata/generateName");
            if self.text("/name").is_empty() && !prefix.is_empty() {
                metadata["name"] = format!("{prefix}{GENERATED}").into();
                request["name"] = metadata["name"].clone();
            }
        }
        let defaults = json!({"metadata": metadata});
        for side in ["object", "oldObject"] {
            if request[side].is_object() {
                fill(&mut request[side], &defaults);
            }
        }
        sent
    }
}

/// Sets what `value` leaves out, null or empty.
fn fill(value: &mut Value, defaults: &Value) {
    match (value, defaults) {
        (Value::Object(map), Value::Object(defaults)) => {
            for (key, default) in defaults {
                fill(map.entry(key).or_insert(Value::Null), default);
            }
        }
        (value, default) if value.is_null() || *value == "" => *value = default.clone(),
        _ => {}
    }
}

/// Takes out of `result` what was filled into `written` to make `sent`, unless a plugin changed it.
/// A manifest that names no namespace can then still be applied to any.
pub(super) fn unfill(result: &mut Value, sent: &Value, written: &Value) {
    let (Some(result), Some(sent)) = (result.as_object_mut(), sent.as_object()) else { return };
    for (key, sent) in sent.iter().filter(|(key, sent)| written.get(*key) != Some(*sent)) {
        match (result.get_mut(key), written.get(key)) {
            (Some(value), Some(written)) if value == sent => *value = written.clone(),
            (Some(value), None) if value == sent => _ = result.shift_remove(key),
            (Some(value), _) => unfill(value, sent, &written[key]),
            (None, _) => {}
        }
    }
}
