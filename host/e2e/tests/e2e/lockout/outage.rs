//! The worst case: the chart, fail-closed on everything in the cluster, and every replica down.

use std::net::TcpListener;

use serde_json::{Value, json};

use super::{CALLED, on_everything, sent_by};
use crate::support::{
    Cluster, Cmd, Namespace, Release, config, crd, eventually, guest, merged, node, pod, repo,
    wadmit,
};

const RBAC: &str = "rbac.authorization.k8s.io";

#[tokio::test]
async fn with_every_replica_down_the_cluster_comes_up_and_cleans_up() {
    let cluster = Cluster::private().controllers().start().await;
    let (own, tenant, cni) = tokio::join!(
        cluster.namespace_named("wadmit"),
        cluster.namespace(),
        cluster.namespace_named("calico-system")
    );
    cluster
        .install_crd(&merged(crd("cilium.io", "CiliumNode"), json!({"spec": {"scope": "Cluster"}})))
        .await;
    let claims = merged(crd("karpenter.sh", "NodeClaim"), json!({"spec": {"scope": "Cluster"}}));
    cluster.install_crd(&claims).await;
    cluster.namespace_named("karpenter").await;
    let roles = json!({"apiGroups": [RBAC], "resources": ["roles"], "verbs": ["create"]});
    cluster.grant("tenant", vec![roles]).await;
    tenant.create(&pod("idle")).await.ok();
    let held =
        json!({"metadata": {"finalizers": ["example.com/hold"]}, "spec": {"nodeName": "n1"}});
    tenant.create(&merged(pod("stopping"), held)).await.ok();
    tenant.kubectl(["delete", "pod/stopping", "--wait=false"]).await.ok();

    // Held on another address, so that nothing can be listening on the Service's.
    let reserved = TcpListener::bind("127.0.0.1:0").unwrap();
    let values = json!({
        "config": config([on_everything("/mutate", "mutating"), on_everything("/validate", "validating")]),
        "service": {"port": reserved.local_addr().unwrap().port()},
        "extraArgs": ["--settle-time=0s"],
    });
    let release = Release::install(&own, "wadmit", values.clone()).await;
    release.upload("scripted.wasm", &guest("scripted")).await;
    let replica = release.replica("wadmit-0").await.start().await;
    eventually("both registrations", async || {
        let kinds = "mutatingwebhookconfigurations,validatingwebhookconfigurations";
        let both = cluster.kubectl(["get", kinds, "-o=jsonpath={..path}"]).await.ok().stdout;
        if both == "/mutate /validate" { Ok(()) } else { Err(both) }
    })
    .await;
    replica.kill();

    cluster.stop_api().await;
    cluster.start_api().await;
    let built_in = || cluster.kubectl(["create", "priorityclass", "built-in"]);
    built_in().await.refused(CALLED);
    sent_by(built_in(), "system:apiserver", &[]).await.ok();
    tenants_are_still_refused(&tenant).await;
    a_node_joins(&cluster).await;
    an_autoscaler_finishes_it(&tenant).await;
    leases_renew(&cluster).await;
    helm_changes_the_hosts_roles(&release, values, &tenant).await;
    system_pods_are_created(&own, &cni).await;
    a_terminating_pod_goes(&tenant).await;
    doctor_passes_ours_and_flags_others(&own).await;

    // A busy API server may still call the deleted webhooks when Helm gets to the cluster roles.
    eventually("the uninstall", async || {
        let output = release.helm(&["uninstall", "wadmit"], json!({})).await;
        output.result().map_err(|output| output.says("failed to delete"))
    })
    .await;
    let left = cluster.kubectl([
        "get",
        "mutatingwebhookconfigurations,validatingwebhookconfigurations",
        "-o=name",
    ]);
    assert_eq!(left.await.ok().stdout, "");
    eventually("the tenant's pod", async || tenant.create(&pod("web")).await.result()).await;
}

fn by_kubelet(command: Cmd) -> Cmd {
    sent_by(command, "system:node:n1", &["system:nodes"])
}

fn by_account(command: Cmd, namespace: &str, name: &str) -> Cmd {
    let group = format!("system:serviceaccounts:{namespace}");
    sent_by(command, &format!("system:serviceaccount:{namespace}:{name}"), &[&group])
}

async fn tenants_are_still_refused(tenant: &Namespace<'_>) {
    let create = || tenant.create(&pod("web"));
    create().await.refused(CALLED);
    by_account(create(), "kube-system", "replicaset-controller").await.refused(CALLED);
    by_kubelet(create()).await.refused(CALLED);
    by_account(tenant.cluster.create(&node("rogue", "amd64")), &tenant.name, "default")
        .await
        .refused(CALLED);
    // CONNECT, whose object has no metadata.
    by_kubelet(tenant.kubectl(["exec", "idle", "--", "true"])).await.refused(CALLED);
}

async fn a_node_joins(cluster: &Cluster) {
    let request =
        rcgen::CertificateParams::default().serialize_request(&rcgen::KeyPair::generate().unwrap());
    let pem = k8s_openapi::ByteString(request.unwrap().pem().unwrap().into());
    let csr = json!({
        "apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest", "metadata": {"name": "n1"},
        "spec": {"request": pem, "signerName": "example.com/nodes", "usages": ["client auth"]},
    });
    sent_by(cluster.create(&csr), "system:bootstrap:abcdef", &["system:bootstrappers"]).await.ok();
    by_account(
        cluster.kubectl(["certificate", "approve", "n1"]),
        "kube-system",
        "certificate-controller",
    )
    .await
    .ok();

    by_kubelet(cluster.create(&node("n1", "amd64"))).await.ok();
    let status = r#"{"status": {"capacity": {"pods": "111"}}}"#;
    by_kubelet(cluster.kubectl(["patch", "node/n1", "--subresource=status", "-p", status]))
        .await
        .ok();
    for namespace in ["kube-system", "calico-system"] {
        by_account(
            cluster.kubectl(["annotate", "node/n1", &format!("{namespace}=up")]),
            namespace,
            "cni",
        )
        .await
        .ok();
    }
    let record =
        json!({"apiVersion": "cilium.io/v1", "kind": "CiliumNode", "metadata": {"name": "n1"}});
    by_account(cluster.create(&record), "kube-system", "cilium").await.ok();
    let lift = || cluster.kubectl(["taint", "nodes", "n1", "node.kubernetes.io/not-ready-"]);
    lift().await.refused(CALLED);
    by_account(lift(), "kube-system", "node-controller").await.ok();
}

async fn an_autoscaler_finishes_it(tenant: &Namespace<'_>) {
    let cluster = tenant.cluster;
    let karpenter = |command| by_account(command, "karpenter", "karpenter");
    let untaint = || cluster.kubectl(["patch", "node/n1", r#"-p={"spec": {"taints": null}}"#]);
    karpenter(cluster.kubectl(["taint", "nodes", "n1", "karpenter.sh/unregistered:NoExecute"]))
        .await
        .ok();
    by_account(untaint(), "karpenter", "default").await.refused(CALLED);
    by_account(untaint(), &tenant.name, "karpenter").await.refused(CALLED);
    karpenter(untaint()).await.ok();
    by_account(untaint(), "cluster-autoscaler", "cluster-autoscaler").await.ok();

    let object =
        |version, kind| json!({"apiVersion": version, "kind": kind, "metadata": {"name": "a"}});
    let claim = object("karpenter.sh/v1", "NodeClaim");
    cluster.create(&claim).await.refused(CALLED);
    by_account(cluster.create(&claim), "kube-system", "gitops").await.refused(CALLED);
    karpenter(cluster.create(&claim)).await.ok();
    by_account(cluster.kubectl(["label", "nodeclaim/a", "a=b"]), "kube-system", "karpenter")
        .await
        .ok();
    let at_home = |object| karpenter(cluster.create(&object).arg("-n=karpenter"));
    at_home(object("coordination.k8s.io/v1", "Lease")).await.ok();
    // Whoever makes a namespace and an account of that name gains nothing else.
    for other in [pod("web"), object("v1", "Endpoints"), object("v1", "ConfigMap")] {
        at_home(other).await.refused(CALLED);
    }
}

async fn helm_changes_the_hosts_roles(
    release: &Release<'_>,
    values: Value,
    tenant: &Namespace<'_>,
) {
    let roles =
        || tenant.kubectl(["get", "clusterrole,role", "wadmit-lookups", "--ignore-not-found"]);
    let mut granted = values.clone();
    let lookups = json!(["nodes", {"resource": "pods", "namespaces": [tenant.name]}]);
    granted["config"]["webhooks"][0]["plugins"][0]["lookups"] = lookups;
    release.upgrade(granted).await;
    roles().await.ok().says("clusterrole.").says("\nrole.");
    release.upgrade(values).await;
    assert_eq!(roles().await.ok().stdout, "");

    let rules = json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]);
    let role = |name| json!({"apiVersion": format!("{RBAC}/v1"), "kind": "Role", "metadata": {"name": name}, "rules": rules});
    tenant.create(&role("wadmit-lookups")).as_user("tenant", &[]).await.refused(CALLED);
    tenant.create(&role("wadmit-other")).await.refused(CALLED);

    // Nor does a tenant gain by having an administrator's controller apply them.
    let (role, binding) = ("role wadmit-lookups --resource=pods", "rolebinding wadmit-lookups");
    let create = |args: &str| tenant.kubectl(["create", "--dry-run=server"]).args(args.split(' '));
    create(&format!("{role} --verb=get")).await.ok();
    for args in [
        format!("{role} --verb=get,create"),
        format!("{binding} --clusterrole=cluster-admin --serviceaccount=wadmit:wadmit"),
        format!("{binding} --role=wadmit-lookups --serviceaccount=default:default"),
        format!("{binding} --role=wadmit-lookups --user=tenant"),
        "role wadmit --resource=pods --verb=get".into(),
    ] {
        create(&args).await.refused(CALLED);
    }
}

async fn leases_renew(cluster: &Cluster) {
    for time in ["2030-01-01T00:00:00.000000Z", "2030-01-01T00:00:10.000000Z"] {
        let lease = |namespace| {
            cluster.apply(json!({
                "apiVersion": "coordination.k8s.io/v1", "kind": "Lease",
                "metadata": {"name": "n1", "namespace": namespace}, "spec": {"renewTime": time},
            }))
        };
        by_kubelet(lease("kube-node-lease")).await.ok();
        sent_by(lease("kube-system"), "system:kube-scheduler", &[]).await.ok();
    }
}

/// By the real controllers.
async fn system_pods_are_created(own: &Namespace<'_>, cni: &Namespace<'_>) {
    let labels = json!({"app": "cni"});
    let template = json!({"metadata": {"labels": labels}, "spec": pod("")["spec"]});
    let spec = json!({"selector": {"matchLabels": labels}, "template": template});
    cni.create(&json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "cni"}, "spec": spec})).await.ok();
    own.kubectl(["delete", "pods", "--all"]).await.ok();
    for (namespace, expected) in [(cni, 1), (own, 2)] {
        eventually("the controller's pods", async || {
            let count = namespace.get("pods").await["items"].as_array().unwrap().len();
            if count == expected { Ok(()) } else { Err((&namespace.name, count)) }
        })
        .await;
    }
}

async fn a_terminating_pod_goes(tenant: &Namespace<'_>) {
    let stopped = r#"{"status": {"phase": "Succeeded"}}"#;
    by_kubelet(tenant.kubectl(["patch", "pod/stopping", "--subresource=status", "-p", stopped]))
        .await
        .ok();
    by_kubelet(tenant.kubectl(["delete", "pod/stopping", "--force", "--wait=false"])).await.ok();
    tenant
        .kubectl([
            "patch",
            "pod/stopping",
            "--type=merge",
            r#"-p={"metadata": {"finalizers": null}}"#,
        ])
        .await
        .ok();
    tenant.kubectl(["get", "pod/stopping"]).await.refused("NotFound");
}

async fn doctor_passes_ours_and_flags_others(own: &Namespace<'_>) {
    let cluster = own.cluster;
    let doctor = || wadmit(["doctor", "--strict", "--kubeconfig"]).arg(cluster.kubeconfig());
    doctor()
        .await
        .exits(1)
        .says("has no ready endpoints")
        .says("2 webhooks: 2 dangers, 0 warnings");

    // What two ready pods would give. The API server dials the Service's address, never these.
    let endpoints: [Value; 2] =
        ["192.0.2.1", "192.0.2.2"].map(|address| json!({"addresses": [address]}));
    own.create(&json!({
        "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4", "endpoints": endpoints,
        "metadata": {"name": "ready", "labels": {"kubernetes.io/service-name": "wadmit"}},
    }))
    .await
    .ok();
    doctor().await.ok().says("2 webhooks: 0 dangers, 0 warnings");

    // Its verdict is the API server's: this one does block the network plugin.
    let capsule = repo("host/tests/data/doctor/node-webhook.yaml");
    cluster.kubectl(["create", "-f"]).arg(&capsule).await.ok();
    doctor().await.exits(1).says("DANGER node-lockout: nodes.tenancy").says("does not exist");
    eventually("the lock-out", async || {
        let annotate = cluster.kubectl(["annotate", "node/n1", "a=b", "--dry-run=server"]);
        let output = by_account(annotate, "kube-system", "cni").await;
        if output.stderr.contains("nodes.tenancy") { Ok(()) } else { Err(output) }
    })
    .await;
    cluster.kubectl(["delete", "-f"]).arg(&capsule).await.ok();
}
