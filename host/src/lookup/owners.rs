//! The owners of a pod that is only simulated, which no cluster or file holds.

use std::sync::Arc;

use parking_lot::RwLock;
use serde_json::Value;
use wadmit_core::{
    kinds::ResourceName,
    lookup::{CacheSpec, Object},
};

/// Found by name, ahead of any other source and within the plugin's grants.
#[derive(Clone, Default)]
pub struct Owners(Arc<RwLock<Vec<Value>>>);

impl Owners {
    pub fn add(&self, owner: Value) {
        self.0.write().push(owner);
    }

    pub fn clear(&self) {
        self.0.write().clear();
    }

    /// The owner, cut down as a cache with this spec would hold it.
    pub(super) fn get(
        &self,
        resource: &ResourceName,
        namespace: &str,
        name: &str,
        spec: &CacheSpec,
    ) -> Option<Object> {
        self.0.read().iter().find_map(|owner| {
            let (api_version, kind) = (owner["apiVersion"].as_str()?, owner["kind"].as_str()?);
            let is_wanted = ResourceName::guess(api_version, kind) == *resource
                && owner["metadata"]["namespace"] == namespace
                && owner["metadata"]["name"] == name;
            is_wanted.then(|| spec.object(&owner.to_string(), api_version, kind))?
        })
    }
}
