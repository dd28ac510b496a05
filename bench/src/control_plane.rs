//! A real etcd and API server, which end with this program.

use std::{
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use anyhow::Context;
use axum::http::Request;
use serde_json::Value;

use crate::site::{Site, repo};

pub struct ControlPlane {
    script: Child,
    client: kube::Client,
    /// What connects a wadmit to it.
    pub flag: String,
}

impl ControlPlane {
    pub async fn start(site: &Site, api_server_flags: &str) -> anyhow::Result<Self> {
        let mut script = Command::new(repo("deploy/local/cluster.sh"))
            .arg("run")
            .arg(site.folder.join(format!("cluster-{}", std::process::id())))
            .envs([("CONTROLLERS", "0"), ("APISERVER_FLAGS", api_server_flags)])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let printed = script.stdout.take().and_then(|out| BufReader::new(out).lines().next());
        let kubeconfig = PathBuf::from(printed.context("the control plane did not start")??);
        let client = wadmit::kube::connect_as_kubectl(Some(&kubeconfig)).await?;
        Ok(Self { script, client, flag: format!("--kubeconfig={}", kubeconfig.display()) })
    }

    /// Gives the object as it was stored.
    pub async fn create(&self, collection: &str, object: &Value) -> anyhow::Result<Value> {
        let request = Request::post(collection).header("content-type", "application/json");
        let created = self.client.request(request.body(serde_json::to_vec(object)?)?).await;
        created.with_context(|| format!("POST {collection}"))
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        // This closes the script's input, on which it cleans up.
        _ = self.script.wait();
    }
}
