use kube::api::{
    Api, ApiResource, DeleteParams, DynamicObject, GroupVersionKind, Patch, PatchParams, PostParams,
};
use serde_json::{Value, json};

use super::{CALLED, Outage, labels, on_everything};
use crate::support::{Cluster, Namespace, crd, eventually, merged, node, pod};

const FINALIZERS: [&str; 3] = ["example.com/a", "example.com/b", "example.com/c"];

/// An object with three finalizers and the outage's label.
struct Held {
    api: Api<DynamicObject>,
    name: String,
}

impl Held {
    async fn create(ns: &Namespace<'_>, object: Value) -> Self {
        let object =
            merged(object, json!({"metadata": {"labels": labels(ns), "finalizers": FINALIZERS}}));
        let object: DynamicObject = serde_json::from_value(object).unwrap();
        let kind = GroupVersionKind::try_from(object.types.as_ref().unwrap()).unwrap();
        let (client, resource) = (ns.cluster.client().await, ApiResource::from_gvk(&kind));
        let api = match &*kind.kind {
            "Node" | "Namespace" => Api::all_with(client, &resource),
            _ => Api::namespaced_with(client, &ns.name, &resource),
        };
        api.create(&PostParams::default(), &object).await.unwrap();
        Self { api, name: object.metadata.name.unwrap() }
    }

    async fn terminating(ns: &Namespace<'_>, object: Value) -> Self {
        let held = Self::create(ns, object).await;
        held.api.delete(&held.name, &DeleteParams::default()).await.unwrap();
        held
    }

    async fn patch(&self, finalizers: &[&str], more: Value) -> kube::Result<DynamicObject> {
        let patch = Patch::Merge(merged(more, json!({"metadata": {"finalizers": finalizers}})));
        self.api.patch(&self.name, &PatchParams::default(), &patch).await
    }

    async fn assert_sent(&self, finalizers: &[&str], more: Value) {
        let error = self.patch(finalizers, more.clone()).await.unwrap_err().to_string();
        assert!(error.contains(CALLED), "{} {finalizers:?} {more}: {error}", self.name);
    }
}

#[tokio::test]
async fn only_a_pure_finalizer_removal_passes_while_the_host_is_down() {
    let cluster = Cluster::shared().await;
    for kind in ["mutating", "validating"] {
        let ns = cluster.namespace().await;
        let group = format!("{}.example.com", ns.name);
        cluster.install_crd(&crd(&group, "Widget")).await;
        let widget = json!({
            "apiVersion": format!("{group}/v1"), "kind": "Widget", "metadata": {"name": "w"},
            "spec": {"list": [1, 2.5, null, {"a": null}]}, "extra": null,
        });
        let mut objects = Vec::new();
        for (object, change) in [
            (pod("web"), json!({"spec": {"activeDeadlineSeconds": 5}})),
            (node(&ns.name, "amd64"), json!({"spec": {"unschedulable": true}})),
            (widget, json!({"spec": null})),
        ] {
            objects.push((Held::terminating(&ns, object).await, change));
        }
        let living = Held::create(&ns, pod("living")).await;
        let _outage = Outage::begin(&ns, json!({}), on_everything("/all", kind)).await;

        living.assert_sent(&[], json!({})).await;
        let deleted = living.api.delete("living", &DeleteParams::default()).await;
        assert!(deleted.unwrap_err().to_string().contains(CALLED));
        for (held, change) in objects {
            held.assert_sent(&FINALIZERS[1..], change).await;
            held.assert_sent(&[], json!({"metadata": {"annotations": {"a": "b"}}})).await;
            held.assert_sent(&[], json!({"metadata": {"labels": {"a": "b"}}})).await;
            held.assert_sent(&[FINALIZERS[2], FINALIZERS[1], FINALIZERS[0]], json!({})).await;

            // By patch, as the Job controller does, and then by update, as most operators do.
            let mut object = held.patch(&FINALIZERS[1..], json!({})).await.unwrap();
            object.metadata.finalizers = None;
            held.api.replace(&held.name, &PostParams::default(), &object).await.unwrap();
            assert!(held.api.get_opt(&held.name).await.unwrap().is_none());
        }
    }
}

#[tokio::test]
async fn a_namespace_finishes_terminating_while_the_host_is_down() {
    let ns = Cluster::shared().await.namespace().await;
    let name = format!("{}-doomed", ns.name);
    let held = Held::terminating(
        &ns,
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
    )
    .await;
    let _outage = Outage::begin(&ns, json!({}), on_everything("/all", "validating")).await;

    // The controller may be writing to it too.
    eventually("the call to finalize", async || {
        let mut object = held.api.get(&name).await.unwrap();
        object.data["spec"] = json!({});
        held.api.replace_subresource("finalize", &name, &PostParams::default(), &object).await
    })
    .await;
    held.patch(&[], json!({})).await.unwrap();
    assert!(held.api.get_opt(&name).await.unwrap().is_none());
}

#[tokio::test]
async fn check_finalizer_removal_sends_it_after_all() {
    let ns = Cluster::shared().await.namespace().await;
    let held = Held::terminating(&ns, pod("web")).await;
    let webhook = merged(on_everything("/all", "mutating"), json!({"checkFinalizerRemoval": true}));
    let _outage = Outage::begin(&ns, json!({}), webhook).await;
    held.assert_sent(&[], json!({})).await;
}
