//! A pod's volumes, and PersistentVolumeClaims.

use serde_json::{Value, json};

use crate::guard::{
    oracle::{add, remove},
    tests::{Trial, creating, pod},
};

fn app() -> Trial<'static> {
    pod(json!({"containers": [{"name": "app", "image": "i"}], "volumes": []}))
}

/// Adds a volume `v` with each source.
#[track_caller]
fn sources<const N: usize>(trial: &Trial<'_>, cases: [(&str, Value, &str); N]) {
    trial.judges(cases.map(|(key, source, because)| {
        ("/spec/volumes/-", json!({"name": "v", key: source}), because)
    }));
}

fn claim_spec() -> Value {
    json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "2Gi"}}})
}

fn claim(more: Value) -> Trial<'static> {
    let mut claim = json!({
        "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "c", "annotations": {}}, "spec": claim_spec(),
    });
    json_patch::merge(&mut claim, &more);
    creating(claim)
}

#[test]
#[rustfmt::skip]
fn a_volume_has_a_name_and_at_most_one_source() {
    let two = json!({"name": "v", "image": {}, "secret": {}});
    app().judges([
        ("/spec/volumes/-", json!({"name": "v"}), ""),
        ("/spec/volumes/-", json!({"name": "a.b"}), "name: it must be up to 63"),
        ("/spec/volumes", json!([null]), "name: it is required"),
        ("/spec/volumes/-", json!({"name": "v", "emptyDir": {}, "secret": {"secretName": "s"}}), "only one source"),
        ("/spec/volumes/-", two.clone(), ""),
    ]);
    Trial { minor: Some(30), ..app() }.judges([
        ("/spec/volumes/-", two, "secretName: it is required"),
        ("/spec/volumes/-", json!({"name": "v", "image": {}, "emptyDir": {}}), ""),
    ]);
    sources(&Trial { minor: Some(35), ..app() }, [
        ("image", json!({"reference": "i"}), ""),
        ("image", json!({}), "reference: it is required"),
    ]);
}

#[test]
#[rustfmt::skip]
fn files_stay_inside_their_volume() {
    let keys = |path| json!({"name": "c", "items": [{"key": "k", "path": path}]});
    let field = |path| json!({"items": [{"path": "p", "fieldRef": {"fieldPath": path}}]});
    sources(&app(), [
        ("hostPath", json!({"path": "relative/a..b", "type": ""}), ""),
        ("hostPath", json!({"path": "/a/../b"}), "`..`"),
        ("hostPath", json!({"path": "/a", "type": "directory"}), "type: it must be one of"),
        ("gitRepo", json!({"repository": "r", "directory": "/a"}), "relative path"),
        ("configMap", keys("a/..b"), ""),
        ("configMap", keys("..b"), "does not start with `..`"),
        ("secret", json!({"secretName": "Any_Name", "defaultMode": 511}), ""),
        ("secret", json!({"secretName": "s", "defaultMode": 644}), "from 0 to 511"),
        ("secret", json!({"name": "s"}), "secretName: it is required"),
        ("downwardAPI", field("metadata.labels"), ""),
        ("downwardAPI", field("spec.nodeName"), "fieldPath: it must be"),
        ("downwardAPI", json!({"items": [{"path": "p"}]}), "it needs one of"),
        ("downwardAPI", json!({"items": [{"path": "p", "resourceFieldRef": {"resource": "limits.cpu"}}]}), "containerName"),
        ("projected", json!({"sources": [{"secret": keys("p")}, {"serviceAccountToken": {"path": "p"}}, {}]}), ""),
        ("projected", json!({"sources": [{"secret": keys("p")}, {"downwardAPI": field("metadata.uid")}]}), "has this path"),
        ("projected", json!({"sources": [{"secret": keys("p"), "configMap": keys("q")}]}), "only one of"),
        ("projected", json!({"sources": [{"serviceAccountToken": {"path": "p", "expirationSeconds": 599}}]}), "from 600"),
    ]);
}

#[test]
fn a_token_needs_an_account_only_where_admission_names_none() {
    let token = json!({"sources": [{"serviceAccountToken": {"path": "p"}}]});
    for (spec, because) in [
        (json!({"volumes": []}), ""),
        (json!({"volumes": [], "priority": 0, "serviceAccountName": "default"}), ""),
        (json!({"volumes": [], "priority": 0}), "serviceAccountName"),
    ] {
        sources(&pod(spec), [("projected", token.clone(), because)]);
    }
}

#[test]
#[rustfmt::skip]
fn storage_drivers_get_what_they_need() {
    let iscsi = |iqn| json!({"targetPortal": "h", "iqn": iqn});
    let name = "iqn.2001-04.com.example:disk";
    sources(&app(), [
        ("csi", json!({"driver": "Disk.Example.com"}), ""),
        ("csi", json!({"driver": "a/b"}), "a DNS name"),
        ("nfs", json!({"server": "s", "path": "export"}), "absolute"),
        ("iscsi", iscsi(name), ""),
        ("iscsi", iscsi("eui.0123456789ABCDEF"), ""),
        ("iscsi", iscsi("iqn.2001-04.com.example"), "an iSCSI name"),
        ("iscsi", json!({"targetPortal": "h", "iqn": name, "chapAuthSession": true}), "CHAP"),
        ("iscsi", json!({"targetPortal": "h".repeat(62), "iqn": name, "initiatorName": name}), ""),
        ("iscsi", json!({"targetPortal": "h".repeat(63), "iqn": name, "initiatorName": name}), "can total"),
        ("fc", json!({"wwids": ["a"], "lun": 256}), ""),
        ("fc", json!({"targetWWNs": ["a"]}), "lun: it is required"),
        ("flexVolume", json!({"driver": "d", "options": {"notk8s.io/a": ""}}), ""),
        ("flexVolume", json!({"driver": "d", "options": {"a.K8s.io/a": ""}}), "reserved"),
        ("azureDisk", json!({"diskName": "d", "diskURI": "/subscriptions/a", "kind": "Managed"}), ""),
        ("azureDisk", json!({"diskName": "d", "diskURI": "/subscriptions/a"}), "starts with https://"),
        ("quobyte", json!({"registry": "a:1,[::1]:2", "volume": "v"}), ""),
        ("quobyte", json!({"registry": "a:1,b", "volume": "v"}), "host:port"),
        ("flocker", json!({}), "it needs one of"),
    ]);
}

#[test]
#[rustfmt::skip]
fn an_ephemeral_volume_makes_a_valid_claim_of_its_own() {
    let template = |metadata| json!({"volumeClaimTemplate": {"metadata": metadata, "spec": claim_spec()}});
    sources(&app(), [
        ("ephemeral", template(json!({"labels": {"a": "b"}, "name": "", "creationTimestamp": null})), ""),
        ("ephemeral", template(json!({"name": "c"})), "only labels and annotations"),
        ("ephemeral", json!({"volumeClaimTemplate": {}}), "spec: it is required"),
    ]);
    let mut trial = app();
    trial.object["spec"]["volumes"] = json!([
        {"name": "e", "ephemeral": template(json!({}))}, {"name": "c", "persistentVolumeClaim": {"claimName": "q-e"}},
    ]);
    trial.judges([
        ("/spec/volumes/1/persistentVolumeClaim/claimName", json!("p-e"), "ephemeral volumes"),
        ("/metadata/name", json!("q"), "ephemeral volumes"),
        ("/metadata/name", json!("p".repeat(251)), ""),
        ("/metadata/name", json!("p".repeat(252)), "up to 253"),
        ("/spec/volumes/0/ephemeral/volumeClaimTemplate/spec/dataSource", json!({"kind": "K", "name": "n"}), "apiGroup"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_new_claim_is_judged_after_its_data_source_is_dropped() {
    let other = json!({"kind": "PersistentVolumeClaim", "name": "other"});
    claim(json!({})).judges([
        ("/spec/accessModes/-", json!("ReadWriteMany"), ""),
        ("/spec/accessModes/-", json!("ReadWriteOncePod"), "another mode"),
        ("/spec/resources/requests/storage", json!("0"), "more than zero"),
        ("/spec/resources/limits", json!({"storage": "-1"}), ""),
        ("/spec/resources/limits", json!({"storage": "1GB"}), "must be a quantity"),
        ("/spec/storageClassName", json!(""), ""),
        ("/spec/storageClassName", json!("Fast"), "DNS name"),
        ("/spec/volumeMode", json!(""), "cannot be empty"),
        ("/spec/dataSource", json!({"kind": "Backup"}), ""),
        ("/spec/dataSource", json!({"kind": "PersistentVolumeClaim"}), "name: it is required"),
        ("/spec/dataSourceRef", json!({"kind": "Backup", "namespace": "n"}), ""),
        ("/spec/dataSourceRef", json!({"kind": "Backup", "name": "b"}), "apiGroup"),
    ]);
    claim(json!({"spec": {"dataSource": other, "dataSourceRef": other}}))
        .judges([("/spec/dataSourceRef/name", json!("third"), "the same object")]);
}

#[test]
#[rustfmt::skip]
fn a_stored_claim_is_frozen_but_for_its_first_class_and_volume() {
    let annotation = "/metadata/annotations/volume.beta.kubernetes.io~1storage-class";
    claim(json!({})).updating().judges([
        ("/spec/storageClassName", json!("a"), ""),
        ("/spec/volumeName", json!("v"), ""),
        ("/spec/volumeMode", json!("Filesystem"), ""),
        ("/spec/volumeMode", json!("Block"), "frozen"),
        ("/spec/accessModes/-", json!("ReadWriteMany"), "frozen"),
        ("/spec/dataSource", json!({"kind": "Backup"}), ""),
        ("/spec/dataSource", json!({"kind": "PersistentVolumeClaim", "name": "o"}), "frozen"),
        ("/spec/resources/requests/storage", json!("2048Mi"), ""),
        ("/spec/resources/requests/storage", json!("3Gi"), "bound"),
        ("/spec/volumeAttributesClassName", json!("a"), "bound"),
        (annotation, json!("a"), "frozen"),
    ]);
    claim(json!({"spec": {"storageClassName": "", "volumeName": "v"}})).updating().judges([
        ("/spec/storageClassName", json!("a"), "frozen"),
        ("/spec/volumeName", json!("w"), "frozen"),
    ]);
    let old = claim(json!({"metadata": {"annotations": {"volume.beta.kubernetes.io/storage-class": "a"}}}));
    let old = old.updating().allowing(&[annotation]);
    old.has_own_effect(&[remove(annotation), add("/spec/storageClassName", json!("a"))]);
    old.fails(&[remove(annotation)], "frozen");
    old.judges([("/spec/storageClassName", json!("b"), "frozen")]);
}

#[test]
#[rustfmt::skip]
fn a_bound_claim_can_be_resized() {
    let storage = "/spec/resources/requests/storage";
    let bound = |class| claim(json!({
        "spec": {"storageClassName": class, "volumeAttributesClassName": "a"},
        "status": {"phase": "Bound", "capacity": {"storage": "1Gi"}, "currentVolumeAttributesClassName": "a"},
    })).updating();
    bound("fast").judges([
        (storage, json!("3Gi"), ""),
        (storage, json!("1.5Gi"), ""),
        (storage, json!("1Gi"), "above the volume's capacity"),
        ("/spec/volumeAttributesClassName", json!("b"), ""),
        ("/spec/volumeAttributesClassName", json!(""), "cannot be taken away"),
    ]);
    bound("").judges([(storage, json!("3Gi"), "no storage class")]);
    Trial { minor: Some(31), ..bound("fast") }.judges([(storage, json!("1.5Gi"), "cannot be lowered")]);
}
