use super::*;

const MIRRORED: &str = "m.io/hub/library/nginx:1.27";

async fn serve(cluster: &Cluster, mirror: Value, hook: Value) -> Host {
    let mirror = merged(json!({"matches": [r"^docker\.io/"], "replace": "m.io/hub"}), mirror);
    let plugin =
        plugin("image-mirror", json!({"settings": {"rules": [mirror]}, "lookups": ["nodes"]}));
    Host::with(strict(plugin, hook)).kubeconfig(&cluster.kubeconfig()).start().await
}

fn workload(kind: &str, name: &str, spec: Value) -> Value {
    let labels = json!({"app": name});
    let template =
        json!({"metadata": {"labels": labels}, "spec": pod_with(&["nginx:1.27"], spec)["spec"]});
    let spec = json!({"selector": {"matchLabels": labels}, "template": template});
    json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

#[tokio::test]
async fn pods_are_mirrored_unless_they_are_or_could_be_on_a_platform_that_the_rule_lacks() {
    let cluster = Cluster::shared().await;
    let (ns, pool) = (cluster.namespace().await, Pool::create(cluster).await);
    let host = serve(cluster, json!({"platforms": ["linux/amd64"]}), json!({})).await;
    let _registered = ns.register(&host).await;

    let only_amd = json!({"nodeSelector": {"kubernetes.io/hostname": pool.amd}});
    let deployment =
        merged(workload("Deployment", "web", only_amd), json!({"spec": {"replicas": 2}}));
    let in_pool =
        json!({"nodeSelector": {"pool": pool.name}, "tolerations": [{"operator": "Exists"}]});
    ns.create(&list_of([deployment, workload("DaemonSet", "agent", in_pool.clone())])).await.ok();
    for pod in pods(&ns, "app=web", 2).await {
        assert_eq!(images(&pod), [MIRRORED]);
    }
    for pod in pods(&ns, "app=agent", 2).await {
        let on_amd = pod["spec"]["affinity"].to_string().contains(&pool.amd);
        assert_eq!(images(&pod), [if on_amd { MIRRORED } else { "nginx:1.27" }]);
    }

    for (spec, want) in [
        (json!({"nodeName": pool.amd}), MIRRORED),
        (json!({"nodeName": pool.arm}), "nginx:1.27"),
        (in_pool, "nginx:1.27"),
        (json!({}), "nginx:1.27"),
        (json!({"nodeName": unique("gone")}), MIRRORED),
    ] {
        let created = ns.create(&pod_with(&["nginx:1.27"], spec.clone())).await.ok();
        assert_eq!((images(&created.json()), &*created.stderr), (vec![want], ""), "{spec}");
    }
    host.wait_for_log("no node tells the platform").await;
}

#[tokio::test]
async fn an_update_has_only_its_own_images_rewritten_and_a_digest_keeps_its_tag() {
    let cluster = Cluster::shared().await;
    let ns = cluster.namespace().await;
    let before = ns.create(&pod_with(&["nginx:1.27", "redis"], json!({}))).await.ok().json();
    let rules =
        ["pods", "pods/ephemeralcontainers"].map(|pods| rule("", pods, &["CREATE", "UPDATE"]));
    let host = serve(cluster, json!({}), json!({"rules": rules})).await;
    let _registered = ns.register(&host).await;

    let name = format!("pod/{}", before["metadata"]["name"].as_str().unwrap());
    ns.kubectl(["label", &name, "a=b"]).await.ok();
    assert_eq!(ns.get(&name).await["spec"], before["spec"]);

    let pinned = format!("redis:8@sha256:{}", "a".repeat(64));
    let change = format!("{}={pinned}", before["spec"]["containers"][1]["name"].as_str().unwrap());
    ns.kubectl(["set", "image", &name, &change]).await.ok();
    ns.kubectl(["debug", &name, "--profile=general", "--image=nginx:1.27"]).await.ok();
    let after = ns.get(&name).await;
    assert_eq!(images(&after), ["nginx:1.27", &format!("m.io/hub/library/{pinned}")]);
    assert_eq!(after["spec"]["ephemeralContainers"][0]["image"], MIRRORED);
}

#[tokio::test]
async fn a_deployment_older_than_the_webhook_rolls_out_with_one_new_replica_set() {
    let cluster = Cluster::shared().await;
    let ns = cluster.namespace().await;
    ns.create(&workload("Deployment", "web", json!({}))).await.ok();
    pods(&ns, "app=web", 1).await;
    // The Deployment is left as it is, so its ReplicaSet is the first thing that would be changed.
    let rules = [rule("apps", "replicasets", &["CREATE", "UPDATE"])];
    let host = serve(cluster, json!({}), json!({"rules": rules})).await;
    let _registered = ns.register(&host).await;

    ns.kubectl(["rollout", "restart", "deployment/web"]).await.ok();
    assert_eq!(host.wait_for_log("changes left out").await["paths"], "/spec/template");
    // The controller counts a pod as updated only in a ReplicaSet that equals the Deployment.
    let status = eventually("the new pod", async || {
        let status = ns.get("deployment/web").await["status"].take();
        let is_rolling = status["replicas"] == 2 && status["updatedReplicas"] == 1;
        if is_rolling { Ok(status) } else { Err(status) }
    })
    .await;
    assert_eq!(status["collisionCount"], Value::Null);
    assert_eq!(ns.get("replicasets").await["items"].as_array().unwrap().len(), 2);
}
