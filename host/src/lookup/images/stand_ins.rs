//! Images described in files, standing in for registries.

use std::{collections::HashMap, sync::Arc};

use serde::Deserialize;
use serde_json::Value;

use super::image::Image;
use crate::registry::{InvalidReference, Reference, RegistryError};

#[derive(Default)]
pub(in crate::lookup) struct StandIns(HashMap<Reference, Arc<Image>>);

#[derive(Deserialize)]
struct Described {
    image: String,
    digest: Option<String>,
    platforms: Option<Vec<String>>,
    manifest: Option<Value>,
    config: Option<Value>,
}

#[derive(Debug, thiserror::Error)]
pub(in crate::lookup) enum StandInError {
    #[error("Image: {0}")]
    Fields(#[from] serde_json::Error),
    #[error(transparent)]
    Reference(#[from] InvalidReference),
}

impl StandIns {
    /// Takes an object of kind `Image`.
    pub fn add(&mut self, object: &Value) -> Result<(), StandInError> {
        let described = Described::deserialize(object)?;
        let reference = Reference::parse(&described.image)?;
        let digest = described.digest.or_else(|| reference.digest().map(Into::into));
        let platforms = described.platforms.unwrap_or_else(|| vec!["linux/amd64".into()]);
        let manifest = described.manifest.map_or("{}".into(), |manifest| manifest.to_string());
        let mut image = Image::new(digest.as_deref(), platforms, manifest);
        image.config = described.config.map(|config| config.to_string());
        let image = Arc::new(image);
        if let Some(version) = digest {
            self.0.insert(Reference { version, ..reference.clone() }, image.clone());
        }
        self.0.insert(reference, image);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn get(&self, reference: &Reference) -> Result<Arc<Image>, RegistryError> {
        self.0.get(reference).cloned().ok_or(RegistryError::NotFound)
    }
}
