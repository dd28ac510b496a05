//! The host is up, and its fail-closed plugin crashes: `failurePolicy: Ignore` with `onFailure: deny`.

use serde_json::json;

use super::sent_by;
use crate::support::{
    Cluster, Cmd, Host, config, merged, node, pod, rule, scripted, unique, webhook, with_script,
};

const FAILED: &str = "plugin scripted failed (trap)";

#[tokio::test]
async fn a_crashing_plugin_stops_tenants_and_no_kubelet_whose_denials_still_count() {
    let ns = Cluster::shared().await.namespace().await;
    let (cluster, name) = (ns.cluster, unique("node"));
    let marked = |object| merged(object, json!({"metadata": {"labels": {"failing": ns.name}}}));
    let stopped = merged(pod("stopped"), json!({"spec": {"nodeName": name}}));

    let plugin = merged(scripted(json!({"fault": "panic"})), json!({"onFailure": "deny"}));
    let rules = [rule("", "nodes", &["CREATE"]), rule("", "pods", &["CREATE", "DELETE"])];
    let hook = merged(webhook("/p", [plugin]), json!({"type": "validating", "rules": rules}));
    let host = Host::with(config([hook])).start().await;
    let _registered = cluster.register_labelled(&host, "failing", &ns.name).await;
    let by_kubelet =
        |command: Cmd| sent_by(command, &format!("system:node:{name}"), &["system:nodes"]);

    let joining = marked(node(&name, "amd64"));
    sent_by(cluster.create(&joining), &format!("system:node:{name}"), &[]).await.refused(FAILED);
    let unwanted = with_script(joining.clone(), json!({"deny": "not this node"}));
    by_kubelet(cluster.create(&unwanted)).await.refused("not this node");
    by_kubelet(cluster.create(&joining)).await.ok().says("cluster needs");

    // Controllers make tenants' pods under a system account.
    let account = "system:serviceaccount:kube-system:replicaset-controller";
    let web = ns.create(&marked(pod("web")));
    sent_by(web, account, &["system:serviceaccounts:kube-system"]).await.refused(FAILED);

    ns.create(&stopped).await.ok();
    ns.kubectl(["label", "pod/stopped", &format!("failing={}", ns.name)]).await.ok();
    let delete = || ns.kubectl(["delete", "pod/stopped", "--force", "--wait=false"]);
    delete().await.refused(FAILED);
    by_kubelet(delete()).await.ok().says("cluster needs");
    cluster.kubectl(["delete", "node", &name]).await.ok();
}
