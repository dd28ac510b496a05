//! A cluster of containers, run by `deploy/nodes/cluster.sh`.

use std::{
    env,
    ffi::OsStr,
    fs,
    io::{BufRead, BufReader},
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Child, Command, Stdio},
    thread,
};

use futures_util::future::join_all;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::Value;
use wadmit_harness::{Cmd, eventually, install_crypto, repo, tool, tool_path, unique};

use crate::image;

const SCRIPT: &str = "deploy/nodes/cluster.sh";

/// Is removed when dropped, or when the test process ends in any way.
pub struct Cluster {
    folder: PathBuf,
    script: Child,
}

impl Cluster {
    /// A control plane and a registry, with no node yet.
    pub fn start() -> Self {
        // Otherwise the cluster would idle through the build.
        image::built();
        let folder = env::temp_dir().join(unique("wadmit-nodes"));
        let mut script = Command::new(repo(SCRIPT));
        // Out of reach of a signal to the test's group, so that it lives to clean up.
        script.arg("run").arg(&folder).process_group(0).stdin(Stdio::piped());
        let mut cluster = Self { script: script.stdout(Stdio::piped()).spawn().unwrap(), folder };
        let said = BufReader::new(cluster.script.stdout.take().unwrap()).lines().next();
        assert!(said.is_some(), "the cluster did not start");
        cluster
    }

    /// Starts these machines, and waits until their nodes are Ready.
    pub async fn join(&self, numbers: &[u8]) {
        join_all(numbers.iter().map(async |number| {
            self.script("join").arg(number.to_string()).await.ok();
            self.node_becomes(*number, "True").await;
        }))
        .await;
    }

    /// Cuts the machine's power. Its Node stays.
    pub async fn kill(&self, number: u8) {
        self.script("kill").arg(number.to_string()).await.ok();
    }

    /// Waits for the status of the node's Ready condition.
    pub async fn node_becomes(&self, number: u8, status: &str) {
        let ready = r#"{.status.conditions[?(@.type=="Ready")].status}"#;
        self.wait_for(&format!("node/node-{number}"), ready, status).await;
    }

    /// Waits until a JSONPath into an object gives this text.
    pub async fn wait_for(&self, object: &str, path: &str, want: &str) {
        let wait = ["wait", "--timeout=5m", object];
        self.kubectl(wait).arg("--for=create").await.ok();
        self.kubectl(wait).arg(format!("--for=jsonpath={path}={want}")).await.ok();
    }

    /// The address to push images to.
    pub fn registry(&self) -> String {
        fs::read_to_string(self.folder.join("registry")).unwrap().trim().into()
    }

    /// Pushes a local image as `wadmit:TAG`.
    pub async fn push(&self, image: &str, tag: &str) {
        let name = format!("{}/wadmit:{tag}", self.registry());
        Cmd::new("docker").args(["tag", image, &name]).await.ok();
        Cmd::new("docker").args(["push", &name]).await.ok();
    }

    pub async fn client(&self) -> kube::Client {
        install_crypto();
        let file = Kubeconfig::read_from(self.folder.join("kubeconfig")).unwrap();
        let config =
            kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await;
        config.unwrap().try_into().unwrap()
    }

    pub fn kubectl(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Cmd {
        self.command(tool("kube", "kubectl")).args(args)
    }

    pub fn helm(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Cmd {
        self.command(tool("helm", "helm")).args(args)
    }

    /// A script in which `kubectl` and `helm` talk to this cluster.
    pub fn shell(&self, script: &str) -> Cmd {
        let helm = tool("helm", "helm").with_file_name("");
        let path = format!("{}:{}", helm.display(), tool_path("kube"));
        self.command("bash").env("PATH", path).args(["-euo", "pipefail", "-c", script])
    }

    /// Creates an object, as soon as the cluster takes it.
    pub async fn create(&self, object: &Value) {
        let create = || self.kubectl(["create", "-f=-"]).stdin(object.to_string());
        eventually("an object's creation", async || create().await.result()).await;
    }

    fn command(&self, program: impl AsRef<OsStr>) -> Cmd {
        let command = Cmd::new(program).dir(repo(""));
        let command = command.env("KUBECONFIG", self.folder.join("kubeconfig"));
        command.env("KUBECACHEDIR", self.folder.join("cache"))
    }

    fn script(&self, action: &str) -> Cmd {
        Cmd::new(repo(SCRIPT)).arg(action).arg(&self.folder)
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if thread::panicking() {
            let state = "kubectl get nodes,pods,events --all-namespaces -o wide
                kubectl -n wadmit logs -l app.kubernetes.io/name=wadmit --prefix --tail=30 --ignore-errors";
            eprintln!("{:?}\n{}", self.shell(state).run(), self.script("logs").run().stdout);
        }
        // Waiting closes the script's standard input, which is its cue to clean up.
        _ = self.script.wait();
    }
}
