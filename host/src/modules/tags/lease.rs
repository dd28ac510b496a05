//! The record that the replicas of one Service share, in a Lease of its own.
//!
//! It is a Lease because replicas may write those already. They may list them, and not get one.

use k8s_openapi::api::coordination::v1::Lease;
use kube::{
    Api, Client, ResourceExt,
    api::{ListParams, Patch, PatchParams},
};
use serde_json::json;
use tokio::sync::Mutex;
use wadmit_core::{config::ConfigVersion, oci::ModuleReference};

use super::record::Record;
use crate::kube::api::{self, Error, MANAGER};

const RECORD: &str = "wadmit.dev/tags";
/// Each conflict means that another replica has got a write in.
const ATTEMPTS: usize = 16;

pub struct TagLease {
    api: Api<Lease>,
    name: String,
    /// So that this replica's own pulls do not conflict.
    writing: Mutex<()>,
}

impl TagLease {
    pub fn new(client: &Client, namespace: &str, service: &str) -> Self {
        // With a dot, so that it is no replica's.
        let name = format!("{service}.tags");
        Self { api: Api::namespaced(client.clone(), namespace), name, writing: Mutex::new(()) }
    }

    pub(super) async fn read(&self) -> Result<Record, Error> {
        Ok(record(self.get().await?.as_ref()))
    }

    /// Records `digest` unless another is recorded already, and returns the one that is.
    pub(super) async fn agree(
        &self,
        tag: &ModuleReference,
        config: &ConfigVersion,
        digest: &str,
    ) -> Result<String, Error> {
        for _ in 0..ATTEMPTS {
            // Read without the lock first: with the API server away, pulls must not time out in turn.
            if let Some(agreed) = self.read().await?.find(tag, config) {
                return Ok(agreed);
            }
            let _writing = self.writing.lock().await;
            let lease = self.get().await?;
            let mut record = record(lease.as_ref());
            if record.find(tag, config).is_none() {
                record.set(tag, config, digest);
                match self.write(lease, &record).await {
                    Err(Error::Conflict(_)) => {}
                    written => return written.map(|()| digest.into()),
                }
            }
        }
        Err(Error::Conflict(format!("update Lease {}", self.name)))
    }

    async fn get(&self) -> Result<Option<Lease>, Error> {
        let named = ListParams::default().fields(&format!("metadata.name={}", self.name));
        Ok(api::call(format!("read Lease {}", self.name), self.api.list(&named)).await?.items.pop())
    }

    /// Fails with a conflict unless the Lease is still as it was `read`.
    async fn write(&self, read: Option<Lease>, record: &Record) -> Result<(), Error> {
        let action = format!("update Lease {}", self.name);
        let Some(read) = read else {
            let mut lease = Lease::default();
            lease.metadata.name = Some(self.name.clone());
            lease.annotations_mut().insert(RECORD.into(), record.to_json());
            return api::call(action, self.api.create(&api::update(), &lease)).await.map(drop);
        };
        let patch = Patch::Merge(json!({"metadata": {
            "resourceVersion": read.resource_version(), "annotations": {RECORD: record.to_json()},
        }}));
        let params = PatchParams { field_manager: Some(MANAGER.into()), ..PatchParams::default() };
        api::call(action, self.api.patch(&self.name, &params, &patch)).await.map(drop)
    }
}

fn record(lease: Option<&Lease>) -> Record {
    let json = lease.and_then(|lease| lease.annotations().get(RECORD));
    Record::from_json(json.map_or(&[][..], String::as_bytes))
}
