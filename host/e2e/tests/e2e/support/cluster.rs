//! A real control plane, run by `deploy/local/cluster.sh`.

use std::{
    env,
    ffi::OsStr,
    fs,
    io::{self, BufRead, BufReader},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::LazyLock,
};

use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use wadmit_harness::{Cmd, eventually, repo, tool, tool_path, unique};

const SCRIPT: &str = "deploy/local/cluster.sh";

/// Stops when dropped, or when the test process ends in any way.
pub struct Cluster {
    folder: PathBuf,
    script: Child,
    pub(super) controllers: bool,
}

#[must_use]
pub struct ClusterBuilder {
    controllers: bool,
    scheduler: bool,
    api_flags: String,
}

impl ClusterBuilder {
    pub fn controllers(self) -> Self {
        Self { controllers: true, ..self }
    }

    pub fn scheduler(self) -> Self {
        Self { scheduler: true, ..self }
    }

    /// Further kube-apiserver flags, split on spaces.
    pub fn api_flags(self, flags: &str) -> Self {
        Self { api_flags: flags.into(), ..self }
    }

    pub async fn start(self) -> Cluster {
        spawn_blocking(|| self.launch()).await.unwrap()
    }

    fn launch(self) -> Cluster {
        let folder = env::temp_dir().join(unique("wadmit-cluster"));
        let (output, writer) = io::pipe().unwrap();
        let script = Command::new(repo(SCRIPT))
            .arg("run")
            .arg(&folder)
            .env("CONTROLLERS", u8::from(self.controllers).to_string())
            .env("SCHEDULER", u8::from(self.scheduler).to_string())
            .env("APISERVER_FLAGS", self.api_flags)
            // Out of reach of a signal to the test's group, so that it lives to clean up.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .spawn()
            .unwrap();
        let cluster = Cluster { folder, script, controllers: self.controllers };
        let mut lines = BufReader::new(output).lines().map_while(Result::ok);
        let up = lines.any(|line| {
            eprintln!("{line}");
            line.ends_with("/kubeconfig")
        });
        assert!(up, "the control plane did not start");
        cluster
    }
}

impl Cluster {
    /// The one that all tests share, with controllers and no scheduler.
    pub async fn shared() -> &'static Self {
        static SHARED: LazyLock<Cluster> =
            LazyLock::new(|| Cluster::private().controllers().launch());
        spawn_blocking(|| &*SHARED).await.unwrap()
    }

    /// One for this test alone; without controllers unless asked.
    pub fn private() -> ClusterBuilder {
        ClusterBuilder { controllers: false, scheduler: false, api_flags: String::new() }
    }

    pub async fn stop_api(&self) {
        Cmd::new(repo(SCRIPT)).arg("stop-api").arg(&self.folder).await.ok();
    }

    /// On the same port, with the same data.
    pub async fn start_api(&self) {
        Cmd::new(repo(SCRIPT)).arg("start-api").arg(&self.folder).await.ok();
    }

    pub async fn back_up_etcd(&self) {
        Cmd::new(repo(SCRIPT)).arg("back-up").arg(&self.folder).await.ok();
    }

    /// The API server is left as it is, running or not.
    pub async fn restore_etcd(&self) {
        Cmd::new(repo(SCRIPT)).arg("restore").arg(&self.folder).await.ok();
    }

    /// The administrator's.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.join("kubeconfig")
    }

    /// A kubeconfig with a token of this service account, which must exist.
    pub async fn kubeconfig_of(&self, namespace: &str, account: &str) -> PathBuf {
        let token = self.kubectl(["create", "token", "-n", namespace, account]).await.ok().stdout;
        let mut config: Value =
            serde_saphyr::from_str(&fs::read_to_string(self.kubeconfig()).unwrap()).unwrap();
        config["users"][0]["user"]["token"] = token.trim().into();
        config["contexts"][0]["context"]["namespace"] = namespace.into();
        let file = self.folder.join(unique("kubeconfig"));
        fs::write(&file, config.to_string()).unwrap();
        file
    }

    /// The administrator's; far cheaper than kubectl for many requests.
    pub async fn client(&self) -> kube::Client {
        Self::client_from(&self.kubeconfig()).await
    }

    pub async fn client_from(kubeconfig: &Path) -> kube::Client {
        wadmit::crypto::install();
        let (file, options) =
            (Kubeconfig::read_from(kubeconfig).unwrap(), KubeConfigOptions::default());
        kube::Config::from_custom_kubeconfig(file, &options).await.unwrap().try_into().unwrap()
    }

    pub fn kubectl(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Cmd {
        self.command(tool("kube", "kubectl")).args(args)
    }

    /// A shell script in which `kubectl` talks to this cluster, and `wadmit` is on `PATH`.
    pub fn shell(&self, script: &str) -> Cmd {
        let built = wadmit_harness::binary().parent().unwrap().display();
        let bash = self.command("bash").env("PATH", format!("{built}:{}", tool_path("kube")));
        bash.args(["-euo", "pipefail", "-c", script])
    }

    fn command(&self, program: impl AsRef<OsStr>) -> Cmd {
        let command = Cmd::new(program).env("KUBECONFIG", self.kubeconfig());
        command.env("KUBECACHEDIR", self.folder.join("cache"))
    }

    /// Prints the stored object as JSON; warnings go to stderr.
    pub fn create(&self, object: &Value) -> Cmd {
        self.kubectl(["create", "--validate=false", "-o=json", "-f=-"]).stdin(object.to_string())
    }

    /// Creates or updates objects, given as a JSON value or YAML text.
    pub fn apply(&self, objects: impl ToString) -> Cmd {
        self.kubectl([
            "apply",
            "--server-side",
            "--force-conflicts",
            "--validate=false",
            "-o=json",
            "-f=-",
        ])
        .stdin(objects.to_string())
    }

    /// Applies a CustomResourceDefinition and waits until its kind is served.
    pub async fn install_crd(&self, crd: &Value) {
        self.apply(crd).await.ok();
        let name = crd["metadata"]["name"].as_str().unwrap();
        eventually(name, async || self.kubectl(["get", name]).await.result()).await;
    }

    /// Gives a user these RBAC rules in every namespace, and waits until they are in force.
    /// A service account is `system:serviceaccount:NAMESPACE:NAME`.
    pub async fn grant(&self, user: &str, mut rules: Vec<Value>) {
        let (name, rbac) = (unique("grant"), "rbac.authorization.k8s.io");
        let url = format!("/{name}");
        rules.push(json!({"nonResourceURLs": [url], "verbs": ["get"]}));
        let object = |kind| json!({"apiVersion": format!("{rbac}/v1"), "kind": kind, "metadata": {"name": name}});
        let (mut role, mut binding) = (object("ClusterRole"), object("ClusterRoleBinding"));
        role["rules"] = rules.into();
        binding["roleRef"] = json!({"apiGroup": rbac, "kind": "ClusterRole", "name": name});
        binding["subjects"] = json!([{"kind": "User", "name": user}]);
        self.create(&json!({"apiVersion": "v1", "kind": "List", "items": [role, binding]}))
            .await
            .ok();
        let allowed = || self.kubectl(["auth", "can-i", "get", &url]).as_user(user, &[]);
        eventually("the grant", async || allowed().await.result()).await;
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Waiting closes the script's standard input, which is its cue to stop.
        _ = self.script.wait();
    }
}
