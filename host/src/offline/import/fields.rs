//! A map from which each key is taken as it is carried over, so that none can be overlooked.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::error::PolicyError;

pub(super) struct Fields(Map<String, Value>);

impl Fields {
    pub fn of(value: &Value) -> Result<Self, PolicyError> {
        let map = value.as_object().ok_or(PolicyError::Invalid("a policy must be a map".into()))?;
        let set = map.iter().filter(|(_, value)| !value.is_null());
        Ok(Self(set.map(|(key, value)| (key.clone(), value.clone())).collect()))
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn take<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>, PolicyError> {
        let value = self.0.shift_remove(key).map(serde_json::from_value);
        value.transpose().map_err(|error| PolicyError::Invalid(format!("`{key}`: {error}")))
    }

    pub fn require<T: DeserializeOwned>(&mut self, key: &str) -> Result<T, PolicyError> {
        self.take(key)?.ok_or_else(|| PolicyError::Invalid(format!("it has no `{key}`")))
    }

    /// A warning for each key that is left.
    pub fn leftovers(&self) -> impl Iterator<Item = String> {
        self.0.keys().map(|key| format!("`{key}` is not carried over: it is no known key there"))
    }
}
