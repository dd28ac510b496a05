use super::*;
use crate::support::{Review, crd};

const QUEUE: &str = "kueue.x-k8s.io/queue-name";

fn queued(object: Value) -> Value {
    merged(object, json!({"metadata": {"labels": {QUEUE: "gpu"}}}))
}

fn ray(kind: &str, name: &str) -> Value {
    json!({"apiVersion": "ray.io/v1", "kind": kind, "metadata": {"name": name}, "spec": {"futureField": {"x": 1}}})
}

#[tokio::test]
async fn queued_jobs_are_suspended_and_their_children_are_left_alone() {
    let cluster = Cluster::shared().await;
    let ns = cluster.namespace().await;
    let lookups = ["rayjobs.ray.io", "localqueues.kueue.x-k8s.io"];
    let rules = [rule("batch", "jobs", &["CREATE"]), rule("ray.io", "*", &["CREATE"])];
    let config = strict(plugin("job-queue", json!({"lookups": lookups})), json!({"rules": rules}));
    let host = Host::with(config).kubeconfig(&cluster.kubeconfig()).start().await;
    let _registered = ns.register(&host).await;
    let create = async |object: Value| ns.create(&object).await.ok().json();

    assert_eq!(create(queued(job("queued"))).await["spec"]["suspend"], true);
    assert_eq!(create(job("free")).await["spec"]["suspend"], false);

    for (group, kind) in
        [("ray.io", "RayJob"), ("ray.io", "RayCluster"), ("kueue.x-k8s.io", "LocalQueue")]
    {
        cluster.install_crd(&crd(group, kind)).await;
    }
    let parent = create(queued(ray("RayJob", "parent"))).await;
    assert_eq!(parent["spec"], json!({"futureField": {"x": 1}, "suspend": true}));
    let reply = host.admit("/p", &Review::create(queued(ray("RayJob", "parent")))).await;
    assert_eq!(reply.patch(), Some(json!([{"op": "add", "path": "/spec/suspend", "value": true}])));

    let child = create(owned_by(queued(ray("RayCluster", "child")), &parent)).await;
    assert_eq!(child["spec"], json!({"futureField": {"x": 1}}));
    let free_parent = create(ray("RayJob", "free")).await;
    let child = create(owned_by(queued(ray("RayCluster", "child-of-free")), &free_parent)).await;
    assert_eq!(child["spec"]["suspend"], true);

    create(json!({"apiVersion": "kueue.x-k8s.io/v1", "kind": "LocalQueue", "metadata": {"name": "default"}})).await;
    eventually("the default queue", async || {
        let job = create(job(&unique("defaulted"))).await;
        let defaulted =
            job["metadata"]["labels"][QUEUE] == "default" && job["spec"]["suspend"] == true;
        if defaulted { Ok(()) } else { Err(job) }
    })
    .await;
}
