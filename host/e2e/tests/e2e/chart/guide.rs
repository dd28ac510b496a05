//! Follows `docs/install.md`, by the route of someone who tries a config first.

use std::{
    net::{SocketAddr, TcpListener},
    os::unix::fs::symlink,
};

use serde_json::{Value, json};

use crate::support::{
    Cluster, Namespace, Proxy, Release, Site, blocks, documented, eventually, plugin, pod, repo,
    tool_path,
};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_config_is_tried_then_installed_and_the_probe_shows_it_at_work() {
    let cluster = Cluster::private().controllers().start().await;
    let site = Site::empty();
    let shell = |script: &str| {
        cluster
            .shell(&format!("PATH=$PATH:$HELM\n{script}"))
            .env("HELM", tool_path("helm"))
            .dir(site.root())
    };
    let shown = blocks("docs/install.md", "yaml").remove(0).replace(" /plugins/", " ../plugins/");
    let mut values: Value = serde_saphyr::from_str(&shown).unwrap();
    let mut config = values.as_object_mut().unwrap().remove("config").unwrap();
    config["modules"] = json!("../modules");
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    (values["service"], values["extraArgs"]) = (json!({"port": port}), json!(["--settle-time=0s"]));
    site.write("values.yaml", values.to_string());
    site.write("config/config.yaml", serde_saphyr::to_string(&config).unwrap());
    site.write("plugins/image-mirror.wasm", plugin("image-mirror"));
    site.write("pod.yaml", pod("web").to_string());
    std::fs::create_dir(site.path("modules")).unwrap();
    symlink(repo("deploy"), site.path("deploy")).unwrap();

    let mirrored = "harbor.example.com/hub/library/nginx";
    shell(&documented("install", "wadmit check")).await.ok().says(mirrored);
    let install = documented("install", "helm upgrade");
    shell(&format!("{} --set-file configText=config/config.yaml", install.trim_end())).await.ok();

    let namespace = Namespace { cluster: &cluster, name: "wadmit".into() };
    let release = Release { namespace: &namespace, name: "wadmit".into() };
    let service = namespace.get("service/wadmit").await;
    let ip = service["spec"]["clusterIP"].as_str().unwrap().parse().unwrap();
    let proxy = Proxy::bind(SocketAddr::new(ip, port)).await;
    let replica = release.replica("wadmit-0").await;
    let replica = replica.file("plugins/image-mirror.wasm", plugin("image-mirror")).start().await;
    proxy.add(replica.address, replica.admin_address);
    eventually("the probe", async || {
        let probe = shell(&documented("install", "run probe")).await;
        if probe.stdout.starts_with(mirrored) { Ok(()) } else { Err(probe) }
    })
    .await;

    shell(&documented("install", "wadmit manifests").replace("config.yaml", "config/config.yaml"))
        .await
        .ok()
        .says("/mutate-pods");
    shell(&documented("install", "helm uninstall")).await.ok();
}
