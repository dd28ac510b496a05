//! A namespace for one test.

use std::{ffi::OsStr, path::PathBuf};

use k8s_openapi::api::core::v1::ServiceAccount;
use serde_json::{Value, json};
use wadmit_harness::{Cmd, eventually, unique};

use super::cluster::Cluster;

pub struct Namespace<'a> {
    pub cluster: &'a Cluster,
    pub name: String,
}

impl Cluster {
    /// A new namespace that is ready for pods.
    pub async fn namespace(&self) -> Namespace<'_> {
        self.namespace_named(&unique("test")).await
    }

    /// The same, under this name. It may exist already.
    pub async fn namespace_named(&self, name: &str) -> Namespace<'_> {
        self.apply(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}))
            .await
            .ok();
        if self.controllers {
            let accounts = kube::Api::<ServiceAccount>::namespaced(self.client().await, name);
            eventually("the default service account", async || accounts.get("default").await).await;
        }
        Namespace { cluster: self, name: name.into() }
    }
}

impl Namespace<'_> {
    pub fn kubectl(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Cmd {
        self.cluster.kubectl(["-n", &self.name]).args(args)
    }

    /// Prints the stored object as JSON; warnings go to stderr.
    pub fn create(&self, object: &Value) -> Cmd {
        self.cluster.create(object).args(["-n", &self.name])
    }

    pub fn apply(&self, objects: impl ToString) -> Cmd {
        self.cluster.apply(objects).args(["-n", &self.name])
    }

    /// One object (`pod/web`) or a list (`pods`).
    pub async fn get(&self, what: &str) -> Value {
        self.kubectl(["get", "-o=json", what]).await.ok().json()
    }

    /// A kubeconfig for a new service account with just these cluster-wide RBAC rules.
    pub async fn service_account(&self, name: &str, rules: Vec<Value>) -> PathBuf {
        self.kubectl(["create", "serviceaccount", name]).await.ok();
        self.cluster.grant(&format!("system:serviceaccount:{}:{name}", self.name), rules).await;
        self.cluster.kubeconfig_of(&self.name, name).await
    }
}
