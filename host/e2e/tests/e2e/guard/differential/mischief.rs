//! Patches from a seed: some useful, many destructive or broken.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::guard::oracle::*;

pub fn patch_for(random: &mut Rng, object: &Value) -> Vec<Value> {
    let (mut ops, mut wanted) = patch(random, object, edit);
    ops.truncate(random.usize(1..4));
    wanted = applied(object, &ops).unwrap_or(wanted);
    match random.u8(..10) {
        // A plugin whose types lack some fields, answering with the whole spec or a positional diff.
        0 => {
            forget(random, &mut wanted["spec"]);
            ops = vec![replace("/spec", wanted["spec"].take())];
        }
        1 => {
            forget(random, &mut wanted["spec"]);
            ops = positional(object, &wanted);
        }
        2 => ops.insert(random.usize(..=ops.len()), forbidden(random)),
        _ => {}
    }
    ops
}

fn pick(random: &mut Rng, choices: Value) -> Value {
    random.choice(choices.as_array().unwrap()).unwrap().clone()
}

fn edit(random: &mut Rng, object: &Value, at: &str) -> Option<Value> {
    // The API server itself discards a container's restart policy if it does not know the value.
    let value = object.pointer(at).filter(|_| !at.ends_with("/restartPolicy"))?;
    let sibling = pointers(object).into_iter().filter(|other| parent(other) == parent(at));
    let sibling = random.choice(Vec::from_iter(sibling))?;
    Some(match random.u8(..16) {
        0..3 => remove(at),
        3 => replace(at, pick(random, json!([null, {}, []]))),
        4 => replace(
            at,
            pick(random, json!(["text", 7, 1.5, true, {"a": "b"}, ["a"], [{"name": "x"}]])),
        ),
        5 => shift(&sibling, at),
        6 => copy(&sibling, at),
        7..10 => replace(at, like(random, value)?),
        _ => useful(random, object),
    })
}

/// Another value of the same type. Never a zero, which the API server would leave out of its reply.
fn like(random: &mut Rng, value: &Value) -> Option<Value> {
    match value {
        Value::String(_) => {
            Some(pick(random, json!(["x", "app", "tmp", "/tmp", "2", "500Mi", "no good!"])))
        }
        Value::Number(_) => Some(pick(random, json!([1, 80, 700, 1_u64 << 40]))),
        _ => None,
    }
}

/// What real plugins do, done rightly and wrongly.
fn useful(random: &mut Rng, object: &Value) -> Value {
    let custom = json!([
        ["/spec/size", 3], ["/spec/size", "3"], ["/spec/size", null], ["/spec/note", null], ["/spec/mode", "safe"],
        ["/spec/port", 8080], ["/spec/tags/0", "first"], ["/spec/weights/c", 2.5], ["/spec/weights", {"c": 3}],
        ["/spec/routes/0", {"zone": "c"}], ["/spec/routes", [{"zone": "b", "share": 9}]], ["/spec/future", {"new": 1}],
        ["/spec/future/groups", [{"groupName": "g0"}, {"groupName": "g2"}]], ["/spec/future/steps/1", {"run": "lint"}],
    ]);
    let pod = json!([
        ["/spec/containers/0/image", "mirror.example/nginx:1.27"], ["/spec/initContainers/1/image", "mirror.example/envoy"],
        ["/spec/containers/0", {"name": "agent", "image": "agent"}], ["/spec/containers/-", {"name": "proxy", "image": "envoy"}],
        ["/spec/initContainers", [{"name": "first", "image": "i"}]], ["/spec/volumes/0", {"name": "certs", "emptyDir": {}}],
        ["/spec/volumes", [{"name": "conf", "secret": {"secretName": "s"}}]],
        ["/spec/containers/0/volumeMounts/-", {"name": "certs", "mountPath": "/certs"}],
        ["/spec/containers/0/volumeMounts/0", {"name": "conf", "mountPath": "/tmp"}],
        ["/spec/containers/0/env", [{"name": "B", "value": "2"}, {"name": "C", "value": "3"}]],
        ["/spec/containers/0/envFrom", [{"configMapRef": {"name": "keys"}}]],
        ["/spec/containers/0/livenessProbe", {"exec": {"command": ["true"]}}],
        ["/spec/containers/0/resources", {"requests": {"cpu": "2"}}], ["/spec/containers/0/resources/limits/memory", "2GB"],
        ["/spec/tolerations", [{"key": "spot", "operator": "Exists"}]],
        ["/spec/tolerations", [{"key": "gpu", "operator": "Exists", "effect": "NoExecute"}]],
        ["/spec/securityContext", {"seccompProfile": {"type": "RuntimeDefault"}, "runAsNonRoot": true}],
        ["/spec/nodeSelector", {"arch": "arm64"}], ["/spec/activeDeadlineSeconds", 300],
    ]);
    let any = json!([
        ["/metadata/labels/team", "a"], ["/metadata/labels", {"only": "this"}], ["/metadata/annotations", {"a.io/b": "c d"}],
        ["/metadata/finalizers", ["example.com/hold"]],
    ]);
    let has_pod = |at: &&str| object.pointer(&format!("{at}/spec/containers")).is_some();
    let pod_at =
        ["", "/spec/template", "/spec/jobTemplate/spec/template"].into_iter().find(has_pod);
    let (at, choices) = match pod_at {
        Some(at) if random.u8(..4) > 0 => (at, pod),
        None if object["kind"] == "Widget" && random.u8(..4) > 0 => ("", custom),
        _ => ("", any),
    };
    let choice = pick(random, choices);
    add(&format!("{at}{}", choice[0].as_str().unwrap()), choice[1].clone())
}

fn forbidden(random: &mut Rng) -> Value {
    let choices = json!([
        add("/spec/absent/child", json!(1)), add("/spec/absent/-", json!(1)), add("spec/a", json!(1)),
        replace("/spec/containers/-1/image", json!("x")), copy("/spec/absent", "/metadata/labels"),
        {"op": "test", "path": "/kind", "value": "Other"}, {"op": "Remove", "path": "/spec"}, {"op": "add", "path": "/spec"},
        replace("/kind", json!("Secret")), replace("/apiVersion", json!("v2")), add("/metadata/namespace", json!("default")),
        add("/metadata/uid", json!("1")), add("/metadata/resourceVersion", json!("1")), add("/metadata/name", json!("other")),
        add("/metadata/deletionTimestamp", json!("2024-01-01T00:00:00Z")), add("/metadata/labels/no good", json!("")),
        add("/metadata/annotations/a~1b~1c", json!("")), add("/metadata/ownerReferences", json!("me")),
        remove(""), remove("/metadata"), replace("", json!({})), replace("/spec", Value::Null),
    ]);
    pick(random, choices)
}
