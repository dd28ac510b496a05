//! The Helm chart, installed for real. With no kubelet, [`Release`] plays its part: it writes the
//! pod's volumes to disk and runs the container's command line.

use std::ffi::OsStr;

use base64::prelude::*;
use serde_json::{Value, json};
use wadmit_harness::{Cmd, Host, HostBuilder, Site, documented, merged, repo, tool};

use super::namespace::Namespace;

/// `helm`, with these values on standard input if the arguments say `-f -`.
pub fn helm(args: impl IntoIterator<Item: AsRef<OsStr>>, values: &Value) -> Cmd {
    let values = merged(json!({"image": {"repository": "example.com/wadmit"}}), values.clone());
    let helm = Cmd::new(tool("helm", "helm")).dir(repo("")).env("KUBECONFIG", "/dev/null");
    helm.args(args).stdin(values.to_string())
}

pub struct Release<'a> {
    pub namespace: &'a Namespace<'a>,
    /// Of the release and its objects.
    pub name: String,
}

impl<'a> Release<'a> {
    /// `name` must contain `wadmit`. Unless the values say otherwise, `config.modules` is
    /// `../modules`, which is the same folder in a pod and in a [`Site`].
    pub async fn install(namespace: &'a Namespace<'a>, name: &str, values: Value) -> Self {
        let release = Self { namespace, name: name.into() };
        release.helm(&["install", name, "deploy/chart", "-f", "-"], values).await.ok();
        release
    }

    /// The values replace the earlier ones.
    pub async fn upgrade(&self, values: Value) {
        self.helm(&["upgrade", &self.name, "deploy/chart", "-f", "-"], values).await.ok();
    }

    pub async fn uninstall(&self) {
        self.helm(&["uninstall", &self.name], json!({})).await.ok();
    }

    /// Runs the upload command of `docs/install.md`.
    pub async fn upload(&self, file: &str, module: &[u8]) {
        let command = documented("install", "create configmap")
            .replace("-n wadmit", &format!("-n {}", self.namespace.name))
            .replace("wadmit-modules", &format!("{}-modules", self.name))
            .replace("my-plugin.wasm", file);
        let site = Site::empty();
        site.write(file, module);
        self.namespace.cluster.shell(&command).dir(site.root()).await.ok();
    }

    /// With a custom section that is not UTF-8, or kubectl would take so small a module for text.
    pub async fn upload_parrot(&self) {
        let module = [&wadmit_harness::parrot::parrot("")[..], b"\0\x03\x01x\xff"].concat();
        self.upload("parrot.wasm", &module).await;
    }

    /// A replica as the Deployment describes it, with the chart's own ServiceAccount. Only its
    /// addresses and the root of its paths differ.
    pub async fn replica(&self, pod_name: &str) -> HostBuilder {
        let (site, pod) = (Site::empty(), self.pod_spec().await);
        self.sync_volumes(&site).await;
        let args = pod["containers"][0]["args"]
            .as_array()
            .unwrap()
            .iter()
            .map(|arg| arg.as_str().unwrap());
        let args = args.skip(1).filter(|arg| !arg.contains("listen="));
        let args = args.map(|arg| arg.replace("=/", "=./").replace("$(POD_NAME)", pod_name));
        let account = pod["serviceAccountName"].as_str().unwrap();
        let kubeconfig = self.namespace.cluster.kubeconfig_of(&self.namespace.name, account).await;
        Host::at(site).without_tls_files().args(args).kubeconfig(&kubeconfig)
    }

    /// Brings one replica's volumes up to date with the cluster, as its kubelet would in time.
    pub async fn sync_volumes(&self, site: &Site) {
        let pod = self.pod_spec().await;
        for mount in pod["containers"][0]["volumeMounts"].as_array().unwrap() {
            let mut volumes = pod["volumes"].as_array().unwrap().iter();
            let volume = volumes.find(|volume| volume["name"] == mount["name"]).unwrap();
            let projected = volume["projected"]["sources"].as_array().into_iter().flatten();
            let mut files = Vec::new();
            for source in projected.chain([volume]) {
                if let Some(name) = source["configMap"]["name"].as_str() {
                    files.extend(self.files("configmap", name).await);
                } else if let Some(name) = source["secret"]["secretName"].as_str() {
                    files.extend(self.files("secret", name).await);
                }
            }
            site.swap_volume(&mount["mountPath"].as_str().unwrap()[1..], &files);
        }
    }

    pub async fn pod_spec(&self) -> Value {
        self.namespace.get(&format!("deployment/{}", self.name)).await["spec"]["template"]["spec"]
            .take()
    }

    async fn files(&self, kind: &str, name: &str) -> Vec<(String, Vec<u8>)> {
        let found =
            self.namespace.kubectl(["get", "-o=json", "--ignore-not-found", kind, name]).await.ok();
        let object = if found.stdout.is_empty() { Value::Null } else { found.json() };
        let mut files = Vec::new();
        for (key, encoded) in [("data", kind == "secret"), ("binaryData", true)] {
            for (file, text) in object[key].as_object().into_iter().flatten() {
                let text = text.as_str().unwrap();
                files.push((
                    file.clone(),
                    if encoded { BASE64_STANDARD.decode(text).unwrap() } else { text.into() },
                ));
            }
        }
        files
    }

    /// Any `helm` command, in the release's cluster and namespace.
    pub fn helm(&self, args: &[&str], values: Value) -> Cmd {
        helm(args, &merged(json!({"config": {"modules": "../modules"}}), values))
            .args(["-n", &self.namespace.name])
            .env("KUBECONFIG", self.namespace.cluster.kubeconfig())
    }
}
