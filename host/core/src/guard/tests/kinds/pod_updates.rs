//! What a stored pod allows, on itself and on its subresources, and what built-in admission derives.

use crate::guard::tests::*;

const FROZEN: &str = "frozen";

fn plain<'s>(more: Value) -> Trial<'s> {
    let resources = json!({"limits": {"cpu": "1", "memory": "1Gi"}});
    let mut spec = json!({"containers": [{"name": "c", "image": "i:1", "resources": resources}]});
    json_patch::merge(&mut spec, &more);
    pod(spec)
}

fn written_to<'s>(subresource: &'static str, trial: Trial<'s>) -> Trial<'s> {
    Trial { subresource, ..trial.updating() }
}

#[test]
fn an_update_may_spell_a_stored_value_another_way() {
    plain(json!({})).updating().judges([
        ("/spec/containers/0/resources/limits/cpu", json!("1000m"), ""),
        ("/spec/containers/0/resources/limits/memory", json!(1_073_741_824), ""),
        ("/spec/containers/0/resources/limits/cpu", json!("1001m"), FROZEN),
        ("/spec/containers/0/resources/requests", json!({"cpu": 1}), ""),
        ("/spec/containers/0/resources/requests", json!({"cpu": "500m"}), FROZEN),
        ("/spec/containers/0/imagePullPolicy", json!("IfNotPresent"), ""),
        ("/spec/containers/0/imagePullPolicy", json!("Always"), FROZEN),
        ("/spec/containers/0/tty", json!(false), ""),
        ("/spec/containers/0/env", json!([]), ""),
        ("/spec/dnsPolicy", json!("ClusterFirst"), ""),
        ("/spec/dnsPolicy", json!("Default"), FROZEN),
        ("/spec/nodeSelector", json!({}), ""),
        ("/spec/nodeSelector", json!({"a": ""}), FROZEN),
        ("/spec/automountServiceAccountToken", json!(false), FROZEN),
    ]);
}

#[test]
fn times_are_compared_as_instants() {
    let ending =
        plain(json!({})).with_metadata(json!({"deletionTimestamp": "2030-01-01T00:00:00Z"}));
    ending.updating().judges([
        ("/metadata/deletionTimestamp", json!("2030-01-01T01:00:00+01:00"), ""),
        ("/metadata/deletionTimestamp", json!("2030-01-01T01:00:00Z"), "cannot change"),
    ]);
}

#[test]
fn a_field_that_an_older_server_drops_is_no_change_there() {
    for (minor, because) in [(30, ""), (34, FROZEN)] {
        let stored = Trial { minor: Some(minor), ..plain(json!({})).updating() };
        stored.judges([("/spec/hostUsers", json!(false), because)]);
    }
}

#[test]
fn priority_must_be_what_admission_derives_from_the_class() {
    let admitted = plain(json!({"priority": 0, "preemptionPolicy": "PreemptLowerPriority"}));
    let class = |name: &str| add("/spec/priorityClassName", name.into());
    admitted.fails(&[class("batch")], "/spec/priority");
    admitted.fails(&[add("/spec/priority", json!(5))], "priority class");
    admitted.fails(&[add("/spec/preemptionPolicy", json!("Never"))], "priority class");
    admitted.fails(&[class("system-made-up"), add("/spec/priority", json!(5))], "no such system");
    admitted.has_own_effect(&[class("batch"), add("/spec/priority", json!(5))]);
    admitted.has_own_effect(&[
        class("system-node-critical"),
        add("/spec/priority", json!(2_000_001_000)),
    ]);
    admitted
        .allowing(&["/spec/priority"])
        .has_own_effect(&[class("batch"), remove("/spec/priority")]);
}

#[test]
fn overhead_must_be_what_admission_derives_from_the_class() {
    plain(json!({})).judges([
        ("/spec/overhead", json!({"cpu": "1"}), "runtime class"),
        ("/spec/runtimeClassName", json!("kata"), ""),
    ]);
    plain(json!({"runtimeClassName": "kata", "overhead": {"cpu": "1"}})).judges([
        ("/spec/overhead/cpu", json!("2"), "runtime class"),
        ("/spec/overhead/cpu", json!("1000m"), ""),
    ]);
}

#[test]
fn a_mirror_pod_cannot_be_given_an_account_or_a_secret() {
    let annotations = json!({"annotations": {"kubernetes.io/config.mirror": "x"}});
    plain(json!({"nodeName": "n"})).with_metadata(annotations).judges([
        ("/spec/serviceAccountName", json!("a"), "mirror pod"),
        ("/spec/imagePullSecrets", json!([{"name": "s"}]), "mirror pod"),
        ("/spec/volumes", json!([{"name": "v", "secret": {"secretName": "s"}}]), "mirror pod"),
        ("/spec/volumes", json!([{"name": "v", "emptyDir": {}}]), ""),
    ]);
}

#[test]
fn a_resize_keeps_the_qos_class() {
    let burstable =
        json!({"limits": {"cpu": "2", "memory": "1Gi"}, "requests": {"cpu": "1", "memory": "1Gi"}});
    let stored =
        plain(json!({"containers": [{"name": "c", "image": "i", "resources": burstable}]}));
    let memory = |amount: &str| {
        ["requests", "limits"]
            .map(|it| add(&format!("/spec/containers/0/resources/{it}/memory"), amount.into()))
    };
    let resize = written_to("resize", stored);
    resize.judges([
        ("/spec/containers/0/resources/requests/cpu", json!("1500m"), ""),
        ("/spec/containers/0/resources/requests/cpu", json!("2"), "QoS class"),
        ("/spec/containers/0/resources/requests/cpu", json!("3"), "above the limit"),
    ]);
    resize.has_own_effect(&memory("512Mi"));
    Trial { minor: Some(33), ..resize }.fails(&memory("512Mi"), "only with a restart");
}

#[test]
fn a_status_update_is_not_judged_by_its_spec() {
    written_to("status", plain(json!({}))).judges([
        ("/spec/containers/0/name", json!("Not a name"), ""),
        ("/metadata/labels", json!({"a": "b c"}), "/metadata/labels/a"),
        ("/metadata/finalizers", json!(["bare"]), "needs a domain"),
        ("/metadata/annotations", json!({"kubernetes.io/config.mirror": "x"}), FROZEN),
    ]);
}

#[test]
fn a_binding_names_a_node_and_an_eviction_has_valid_options() {
    let posted = |subresource, object| Trial { subresource, ..creating(object) };
    let binding = json!({"apiVersion": "v1", "kind": "Binding", "metadata": {"name": "p"}, "target": {"name": "n"}});
    posted("binding", binding).judges([
        ("/target/name", json!("other"), ""),
        ("/target/name", json!(""), "required"),
        ("/target/kind", json!("Pod"), "Node"),
    ]);
    let eviction =
        json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "p"}});
    posted("eviction", eviction).judges([
        ("/deleteOptions", json!({"gracePeriodSeconds": 5}), ""),
        ("/deleteOptions", json!({"propagationPolicy": "Now"}), "one of"),
        (
            "/deleteOptions",
            json!({"propagationPolicy": "Orphan", "orphanDependents": true}),
            "only one",
        ),
    ]);
}

#[test]
fn an_image_volume_or_a_restart_policy_that_the_server_drops_is_no_change() {
    let (image, init) = (json!({"name": "m", "image": {}}), json!([{"name": "s", "image": "i"}]));
    plain(json!({})).updating().judges([("/spec/volumes", json!([image]), "")]);
    let volumes = json!([{"name": "v", "secret": {"secretName": "s"}}]);
    let stored = plain(json!({"volumes": volumes, "initContainers": init})).updating();
    stored.judges([
        ("/spec/volumes/0", image.clone(), ""),
        ("/spec/volumes/-", json!({"name": "m"}), FROZEN),
        ("/spec/volumes/0/image", json!({}), FROZEN),
        ("/spec/initContainers/0/restartPolicy", json!("Never"), ""),
        ("/spec/initContainers/0/restartPolicy", json!("Always"), FROZEN),
    ]);
    Trial { minor: Some(30), ..stored }.judges([("/spec/volumes/-", image, FROZEN)]);
    written_to("ephemeralcontainers", plain(json!({"ephemeralContainers": init}))).judges([(
        "/spec/ephemeralContainers/0/restartPolicy",
        json!("Never"),
        "",
    )]);
}

#[test]
fn older_servers_discard_the_metadata_that_comes_with_ephemeral_containers() {
    for (minor, because) in [(30, ""), (34, "it cannot hold `/`")] {
        Trial { minor: Some(minor), ..written_to("ephemeralcontainers", plain(json!({}))) }
            .judges([("/metadata/generateName", json!("/a"), because)]);
    }
}

#[test]
fn a_resize_adds_no_claim_and_no_other_resource() {
    let container = json!({"name": "c", "image": "i", "resources": {"requests": {"cpu": "1"}}});
    written_to("resize", plain(json!({"containers": [container]}))).judges([
        ("/spec/containers/0/resources/claims", json!([{"name": "gpu"}]), "resourceClaims"),
        ("/spec/containers/0/resources/limits", json!({"a.io/gpu": "1"}), FROZEN),
        ("/spec/containers/0/resources/limits", json!({"cpu": "2"}), ""),
    ]);
}
