//! A second Secret with the same content, for when a forced Helm upgrade empties the first.
//!
//! The first owns it. So it goes when that is deleted, and is never restored into a successor.

use k8s_openapi::api::core::v1::Secret;
use kube::{
    Api, Resource, ResourceExt,
    api::{ObjectMeta, Patch, PatchParams},
};
use tracing::warn;

use super::stored::{Data, Stored};
use crate::kube::api::{self, Error};

pub(super) struct Backup {
    api: Api<Secret>,
    name: String,
    /// The version of the first Secret that needs no copying.
    kept: Option<String>,
}

impl Backup {
    pub fn new(api: Api<Secret>, original: &str) -> Self {
        Self { api, name: format!("{original}-backup"), kept: None }
    }

    /// What `original` held, if that was copied and can be used.
    pub async fn read(&self, original: &Secret, host: &str) -> Result<Option<Data>, Error> {
        let backup = match self.get().await {
            Err(Error::Refused(_)) => None,
            backup => backup?,
        };
        let is_its_copy = |backup: &Secret| {
            backup.owner_references().iter().any(|it| Some(&it.uid) == original.meta().uid.as_ref())
        };
        let data = backup.filter(is_its_copy).and_then(|backup| backup.data);
        Ok(data.filter(|data| matches!(Stored::read(data, host), Ok(Some(_)))))
    }

    /// The host works without a backup, so a failure is only logged.
    pub async fn keep(&mut self, original: &Secret) {
        if self.kept == original.resource_version() {
            return;
        }
        let written = self.write(original).await;
        if let Err(error) = &written {
            warn!("the certificate has no backup: {error}");
        }
        if matches!(written, Ok(()) | Err(Error::Refused(_))) {
            self.kept = original.resource_version();
        }
    }

    async fn write(&self, original: &Secret) -> Result<(), Error> {
        let is_foreign = |other: Secret| {
            other.owner_references().iter().all(|owner| owner.name != original.name_any())
        };
        if self.get().await?.is_some_and(is_foreign) {
            return Err(Error::Refused(format!("Secret {} has some other use", self.name)));
        }
        let metadata = ObjectMeta {
            name: Some(self.name.clone()),
            owner_references: original.owner_ref(&()).map(|owner| vec![owner]),
            ..ObjectMeta::default()
        };
        let copy = Secret { metadata, data: original.data.clone(), ..Secret::default() };
        let (params, patch) = (PatchParams::apply(api::MANAGER).force(), Patch::Apply(copy));
        let action = format!("write Secret {}", self.name);
        api::call(action, self.api.patch(&self.name, &params, &patch)).await.map(drop)
    }

    async fn get(&self) -> Result<Option<Secret>, Error> {
        api::call(format!("read Secret {}", self.name), self.api.get_opt(&self.name)).await
    }
}
