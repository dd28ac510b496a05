//! Reaching the API server: proxies and long lists.

use wadmit::kube::{Inventory, Listable};

use super::{
    mock::{Mock, body},
    *,
};
use crate::support::{Authority, Site, wadmit};

#[tokio::test]
async fn a_local_cluster_is_reached_through_the_kubeconfigs_proxy_but_not_the_environments() {
    let (cluster, site) = (Cluster::shared().await, Site::empty());
    let proxy = Mock::start(&Authority::generate(), |_| body(200, "")).await;
    let url = |scheme: &str| format!("{scheme}://user:hunter2@{}", proxy.host);
    let unregister = |kubeconfig: &Path| {
        let command = wadmit(["break-glass", "absent", "--kubeconfig"]).arg(kubeconfig);
        command.env("HTTPS_PROXY", url("http")).env("NO_PROXY", "example.com")
    };
    unregister(&cluster.kubeconfig()).await.says("no webhook configuration is named absent");
    assert_eq!(proxy.connections(), 0);

    let mut kubeconfig =
        cluster.kubectl(["config", "view", "--flatten", "-o=json"]).await.ok().json();
    // The mock speaks only TLS, so it is no use as a proxy.
    for (scheme, error) in
        [("http", "no answer from the API server"), ("ftp", "must start with http://")]
    {
        kubeconfig["clusters"][0]["cluster"]["proxy-url"] = url(scheme).into();
        let output =
            unregister(&site.write("kubeconfig", kubeconfig.to_string())).await.refused(error);
        assert!(!output.stderr.contains("hunter2"), "{output:?}");
    }
    assert_ne!(proxy.connections(), 0);
}

#[tokio::test]
async fn an_audits_list_goes_on_after_its_version_is_compacted() {
    let flags = "--etcd-compaction-interval=1s --watch-cache=false";
    let cluster = Cluster::private().api_flags(flags).start().await;
    let ns = cluster.namespace().await;
    let names = Vec::from_iter((10..25).map(|index| format!("m{index}")));
    ns.create(&list_of(names.iter().map(|name| config_map(name, json!({}))))).await.ok();
    let [api_version, kind, plural] = ["v1", "ConfigMap", "configmaps"].map(String::from);
    let maps = Listable { api_version, kind, plural, namespaced: true };

    let mut seen = Vec::new();
    let slowly = async |page: Vec<Value>| {
        seen.extend(page.iter().map(|map| map["metadata"]["name"].as_str().unwrap().to_owned()));
        let later = cluster.create(&crate::support::node(&format!("n{}", seen.len()), "amd64"));
        let version = later.await.ok().json()["metadata"]["resourceVersion"].take();
        let then = format!(
            "/api/v1/nodes?resourceVersionMatch=Exact&resourceVersion={}",
            version.as_str().unwrap()
        );
        eventually("the compaction", async || {
            let read = cluster.kubectl(["get", "--raw", &then]).await;
            if read.stderr.contains("too old") { Ok(()) } else { Err(read) }
        })
        .await;
    };
    Inventory::new(cluster.client().await).each_page(&maps, Some(&ns.name), slowly).await.unwrap();
    assert_eq!(seen, names);
}
