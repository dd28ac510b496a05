//! Applies a reply's patch with another implementation than the guard's, and so checks the guard.

use serde_json::Value;
use wadmit_core::json::{self, Document};

/// Each names a place and never a value, which may be a Secret.
#[derive(Debug, thiserror::Error)]
pub enum PatchError {
    #[error("a bug in wadmit: the patch that it would send is not JSON")]
    Syntax(#[from] json::Error),
    #[error("a bug in wadmit: the patch that it would send is not a JSON Patch")]
    Malformed,
    #[error("a bug in wadmit: the patch that it would send does not apply")]
    Inapplicable(#[from] json_patch::PatchError),
    #[error("a bug in wadmit: the patch that it would send and the guard's result differ at {0:?}")]
    Differs(String),
}

/// `object` with `patch` applied, which must give `guarded`.
pub fn apply(object: &Value, patch: &str, guarded: &Value) -> Result<Value, PatchError> {
    // serde_json by itself stops at 128 levels.
    let patch: json_patch::Patch =
        Document::parse(patch)?.root().decode().map_err(|_| PatchError::Malformed)?;
    let mut patched = object.clone();
    json_patch::patch(&mut patched, &patch)?;
    if patched != *guarded {
        let first = json_patch::diff(&patched, guarded).first().map(|op| op.path().to_string());
        return Err(PatchError::Differs(first.unwrap_or_default()));
    }
    Ok(restore_order(patched, guarded))
}

/// `value` with its keys in the order of its equal, `model`. A removal by json-patch shuffles them.
fn restore_order(mut value: Value, model: &Value) -> Value {
    match model {
        Value::Object(map) => {
            map.iter().map(|(key, it)| (key, restore_order(value[key].take(), it))).collect()
        }
        Value::Array(items) => {
            items.iter().enumerate().map(|(at, it)| restore_order(value[at].take(), it)).collect()
        }
        _ => value,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_patch_that_does_not_give_the_guards_result_is_an_error_without_values() {
        let (object, guarded) = (json!({"a": "secret"}), json!({"a": "secret", "n": u64::MAX}));
        let add = |path, value: Value| json!([{"op": "add", "path": path, "value": value}]);
        let apply = |patch: Value| apply(&object, &patch.to_string(), &guarded);
        assert_eq!(apply(add("/n", u64::MAX.into())).unwrap(), guarded);
        for (patch, cause) in [
            (add("/n", (u64::MAX - 1).into()), r#"differ at "/n""#),
            (add("/n", (u64::MAX as f64).into()), r#"differ at "/n""#),
            (json!([]), r#"differ at "/n""#),
            (add("/x/y", "secret".into()), "does not apply: operation '/0' failed at path '/x/y'"),
            (json!(["secret"]), "is not a JSON Patch"),
        ] {
            let error = format!("{:#}", anyhow::Error::from(apply(patch).unwrap_err()));
            assert!(error.contains(cause) && !error.contains("secret"), "{error}");
        }
    }
}
