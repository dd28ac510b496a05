//! What Kubernetes would refuse. The integration tests hold these rules to a real API server.

use super::*;
use crate::schema::tests as schemas;

fn spec() -> Value {
    json!({
        "volumes": [{"name": "v", "emptyDir": {}}],
        "initContainers": [{"name": "init", "image": "i"}],
        "containers": [{
            "name": "app", "image": "i", "volumeMounts": [{"name": "v", "mountPath": "/v"}],
            "resources": {"requests": {"cpu": "200m"}, "limits": {"cpu": "1", "memory": "1Gi"}},
        }],
    })
}

#[test]
fn an_objects_identity_is_fixed() {
    let trial = pod(spec());
    trial.fails(&[replace("/apiVersion", json!("v2"))], "/apiVersion: a plugin cannot change it");
    trial.fails(&[replace("/kind", json!("Job"))], "/kind: a plugin cannot");
    for key in ["namespace", "uid", "resourceVersion", "deletionTimestamp"] {
        let path = format!("/metadata/{key}");
        trial.fails(&[add(&path, json!("x"))], &path);
        trial
            .clone()
            .with_metadata(json!({key: "x"}))
            .allowing(&[&path])
            .fails(&[remove(&path)], &path);
        trial.has_own_effect(&[add(&path, Value::Null)]);
    }
    let rename = [replace("/metadata/name", json!("q"))];
    trial.has_own_effect(&rename);
    trial.has_own_effect(&[add("/metadata/namespace", json!("team"))]);
    Trial { subresource: "binding", ..trial.clone() }.fails(&rename, "/metadata/name");
    trial.updating().fails(&rename, "/metadata/name");
}

#[test]
fn labels_and_annotations_must_be_valid() {
    let trial =
        widget(json!({})).with_metadata(json!({"labels": {"bad key": "!"}, "annotations": {}}));
    let set = |map: &str, key: &str, value: Value| {
        [add(&format!("/metadata/{map}"), json!({key: value}))]
    };
    let valid = |map, key: &str, value: Value| trial.run(&set(map, key, value).into()).is_ok();
    let (name, prefix) = ("n".repeat(63), "p".repeat(253));
    for key in ["a", "A_b.c-d", "example.com/a", &name, &format!("{prefix}/{name}")] {
        assert!(
            valid("labels", key, json!("")) && valid("annotations", key, json!("any text!")),
            "{key}"
        );
    }
    for key in [
        "",
        "-a",
        "a b",
        "a/b/c",
        "/a",
        "a/",
        "a..b/c",
        "é",
        &format!("{name}n"),
        &format!("{prefix}p/a"),
    ] {
        assert!(!valid("labels", key, json!("")) && !valid("annotations", key, json!("")), "{key}");
    }
    assert!(
        !valid("labels", "Example.com/a", json!(""))
            && valid("annotations", "Example.com/a", json!(""))
    );
    assert!(valid("labels", "a", json!(name)));
    for value in [json!(format!("{name}n")), json!("a/b"), json!("a-"), json!(1), json!({})] {
        assert!(!valid("labels", "a", value));
    }
    assert!(!valid("annotations", "a", json!(true)));
    assert!(valid("annotations", "a", json!("x".repeat(256 * 1024 - 1))));
    assert!(!valid("annotations", "a", json!("x".repeat(256 * 1024))));
    trial.fails(&[replace("/metadata/annotations", json!([]))], "it must be a map");
}

#[test]
fn every_workloads_pod_is_checked() {
    let template = json!({"metadata": {"labels": {}}, "spec": spec()});
    let workload = json!({"spec": {"template": template}});
    for (api_version, kind, mut object, at) in [
        ("v1", "Pod", template.clone(), ""),
        ("v1", "PodTemplate", json!({"template": template}), "/template"),
        ("v1", "ReplicationController", workload.clone(), "/spec/template"),
        ("apps/v1", "Deployment", workload.clone(), "/spec/template"),
        ("apps/v1", "ReplicaSet", workload.clone(), "/spec/template"),
        ("apps/v1", "DaemonSet", workload.clone(), "/spec/template"),
        ("apps/v1", "StatefulSet", workload.clone(), "/spec/template"),
        ("batch/v1", "Job", workload.clone(), "/spec/template"),
        (
            "batch/v1",
            "CronJob",
            json!({"spec": {"jobTemplate": workload}}),
            "/spec/jobTemplate/spec/template",
        ),
    ] {
        json_patch::merge(&mut object, &json!({"apiVersion": api_version, "kind": kind}));
        for (path, value, because) in [
            ("/metadata/labels/a", json!("no good"), "a label's value"),
            (
                "/spec/containers/-",
                json!({"name": "init", "image": "i"}),
                "another container has this name",
            ),
            ("/spec/initContainers/0/name", json!("app"), "another container has this name"),
            ("/spec/volumes/0", json!({"name": "v"}), "another volume has this name"),
            ("/spec/volumes/0/name", json!("w"), "volumeMounts/0/name: no volume has this name"),
            (
                "/spec/containers/0/volumeMounts/-",
                json!({"name": "v", "mountPath": "/v"}),
                "another mount has this path",
            ),
            (
                "/spec/initContainers/0/volumeMounts",
                json!([{"name": "w", "mountPath": "/w"}]),
                "no volume has this name",
            ),
            ("/spec/containers/0/resources/requests/memory", json!("1025Mi"), "above the limit"),
            ("/spec/containers/0/resources/limits/cpu", json!(0.1), "above the limit"),
            ("/spec/containers/0/resources/limits/cpu", json!("lots"), "must be a quantity"),
            ("/spec/volumes/0/emptyDir/sizeLimit", json!("1GB"), "must be a quantity"),
        ] {
            let ops = [add(&format!("{at}{path}"), value)];
            creating(object.clone()).fails(&ops, because);
            if !at.is_empty() {
                let mut custom = object.clone();
                custom["apiVersion"] = "example.com/v1".into();
                creating(custom).has_own_effect(&ops);
            }
        }
    }
}

#[test]
fn a_claim_template_is_a_volume() {
    let spec = json!({"template": {"spec": spec()}, "volumeClaimTemplates": [{"metadata": {"name": "data"}}]});
    let set = creating(json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "spec": spec}));
    let mount = json!({"name": "data", "mountPath": "/data"});
    set.has_own_effect(&[add("/spec/template/spec/containers/0/volumeMounts/-", mount)]);
}

#[test]
fn what_the_request_already_had_is_not_judged() {
    let container = json!({
        "name": "twin", "image": "i", "resources": {"requests": {"cpu": "2", "x": "?"}, "limits": {"cpu": "1"}},
        "volumeMounts": [{"name": "none", "mountPath": "/a"}, {"name": "none", "mountPath": "/a"}],
    });
    pod(json!({"containers": [container, container], "volumes": [{"name": "v"}, {"name": "v"}]}))
        .has_own_effect(&[
            replace("/spec/containers/0/image", json!("new")),
            add("/spec/containers/0/resources/requests/memory", json!("1Gi")),
            add("/spec/containers/0/volumeMounts/0/readOnly", json!(true)),
            add("/spec/containers/0/volumeMounts/-", json!({"name": "w", "mountPath": "/w"})),
            add("/spec/volumes/-", json!({"name": "w"})),
            add("/spec/containers/0", json!({"name": "new", "image": "i"})),
        ]);
}

#[test]
fn what_is_judged_is_the_object_with_its_removals_put_back() {
    let ops = [
        remove("/spec/containers/0/resources/limits"),
        replace("/spec/containers/0/resources/requests/cpu", json!("2")),
    ];
    pod(spec()).fails(&ops, "above the limit");
    pod(spec()).allowing(&["/spec/containers/*/resources"]).has_own_effect(&ops);
}

#[test]
fn quantities_compare_by_amount() {
    let amount = |value: Value| check::quantity::Quantity::of(document(&value).root());
    let rising = json!([
        ["-1", "-1000m"],
        ["0", 0, "0.0Ki", "+0e9"],
        ["1n", "1u", "1m", "1e-100"],
        ["0.2", "200m", 0.2, ".2", "2E-1"],
        ["1", "1.", " 1 ", "00000000000000000000001"],
        ["1.00000000000000000000001", "1001m"],
        ["1G", "1e9", 1_000_000_000],
        ["1Gi", "1024Mi", "1073741824"],
        ["1Ti", "1024Gi"],
        ["1E", "1e18"],
        ["1Ei"],
        ["99999999999999999999999Ei", "1e127"],
    ]);
    let mut last = None;
    for equals in rising.as_array().unwrap() {
        let amounts = Vec::from_iter(equals.as_array().unwrap().iter().cloned().map(amount));
        assert!(amounts[0] > last && amounts.iter().all(|each| *each == amounts[0]), "{equals}");
        last = amounts[0];
    }
    for text in
        ["", "Mi", "1GB", "1mi", "1K", "1 Gi", "1.1.1", "1e", "1e1.5", "--1", "0x1", "1e999999999"]
    {
        assert_eq!(amount(json!(text)), None, "{text}");
    }
}

#[test]
fn a_value_must_have_the_type_that_the_schema_gives() {
    let (custom, built_in) = (schemas::widget(), schemas::gadget());
    for (schema, key, good, bad) in [
        (&custom, "size", json!([5, 5.0, i64::MAX]), json!(["5", 5.5, 1e30, null, {}])),
        (&custom, "ratio", json!([5, 0.5]), json!(["5"])),
        (&custom, "on", json!([false, null]), json!(["true", 1])),
        (&custom, "note", json!(["", null]), json!([1, []])),
        (&custom, "port", json!([1, "http"]), json!([true, 1.5])),
        (&custom, "free", json!([1, null, {"a": [null]}]), json!([])),
        (&custom, "unknown", json!([1, null]), json!([])),
        (&custom, "weights", json!([{"a": 1}]), json!([{"a": "1"}, {"a": null}, []])),
        (&custom, "tags", json!([[], ["a"]]), json!([["a", 1], [null], "a"])),
        (&built_in, "small", json!([i32::MAX, null]), json!([5.0, 1_u64 << 31])),
        (&built_in, "big", json!([i64::MIN]), json!([u64::MAX])),
        (&built_in, "bytes", json!(["", "YQ==", "YQ\n=="]), json!(["YQ", "a b", 1])),
        (
            &built_in,
            "at",
            json!(["2024-02-29T01:02:03Z", "2024-02-29T01:02:03.5+01:00"]),
            json!(["", "2024-02-30T01:02:03Z", "2024-02-29 01:02:03Z", "2024-02-29T01:02Z"]),
        ),
        (&built_in, "amount", json!([1, "1Gi"]), json!(["1GB", true])),
        (&built_in, "port", json!([1, "http"]), json!([1.0, {}])),
        (
            &built_in,
            "parts",
            json!([[null, {"parts": [{"small": 1}]}]]),
            json!([[{"parts": [{"small": "1"}]}]]),
        ),
    ] {
        let (trial, path) =
            (Trial { schema: Some(schema), ..widget(json!({})) }, format!("/spec/{key}"));
        for value in good.as_array().unwrap() {
            trial.has_own_effect(&[add(&path, value.clone())]);
        }
        for value in bad.as_array().unwrap() {
            trial.fails(&[add(&path, value.clone())], ": the schema ");
            widget(json!({})).has_own_effect(&[add(&path, value.clone())]);
        }
    }
    let given = Trial {
        schema: Some(&custom),
        ..widget(json!({"size": "wrong", "tags": [1, null], "note": "n"}))
    };
    given.has_own_effect(&[add("/spec/tags/0", json!("a"))]);
    given.fails(&[copy("/spec/size", "/spec/ratio")], "/spec/ratio: the schema requires a number");
}

#[test]
fn a_frozen_field_is_compared_with_the_stored_object_and_not_the_request() {
    let mut trial = pod(spec()).updating();
    trial.old["spec"]["hostname"] = "stored".into();
    trial.object["spec"]["hostname"] = "asked".into();
    trial.has_own_effect(&[replace("/spec/containers/0/image", json!("new"))]);
    trial.has_own_effect(&[replace("/spec/hostname", json!("stored"))]);
    trial.fails(&[replace("/spec/hostname", json!("other"))], "/spec/hostname: it is frozen");
}

#[test]
fn a_stored_sidecar_can_be_injected_again_without_its_defaults() {
    let mut trial = pod(spec()).updating();
    let stored = json!({"name": "proxy", "image": "i", "imagePullPolicy": "Always", "resources": {}, "args": ["a"]});
    trial.old["spec"]["containers"].as_array_mut().unwrap().insert(0, stored);
    trial.has_own_effect(&[add(
        "/spec/containers/0",
        json!({"name": "proxy", "image": "new", "args": ["a"]}),
    )]);
    trial.fails(
        &[add("/spec/containers/0", json!({"name": "proxy", "image": "i"}))],
        "/0/args: it is frozen",
    );
    trial.fails(
        &[add("/spec/containers/-", json!({"name": "proxy", "image": "i", "args": ["a"]}))],
        "frozen",
    );
}

#[test]
fn an_empty_value_is_still_a_new_key_of_a_frozen_map() {
    for value in [json!(""), json!("TCP"), Value::Null] {
        pod(spec())
            .updating()
            .fails(&[add("/spec/nodeSelector", json!({"protocol": value}))], "frozen");
    }
}

#[test]
fn a_null_item_is_judged_like_any_new_item() {
    pod(spec())
        .fails(&[add("/spec/containers/-", Value::Null)], "/spec/containers/1: it cannot be null");
    pod(spec()).fails(&[add("/metadata/finalizers", json!([null]))], "a finalizer");
    let gated = pod(json!({"schedulingGates": [{"name": "g"}]})).updating();
    gated.fails(&[add("/spec/schedulingGates/-", Value::Null)], "/spec/schedulingGates/1");
}

#[test]
fn a_micro_time_has_exactly_six_decimals() {
    let schema = crate::schema::tests::gadget();
    let trial = Trial { schema: Some(&schema), ..widget(json!({})) };
    let at = |end: &str| [add("/spec/exactly", json!(format!("2026-01-02T03:04:05{end}")))];
    for end in [".000000Z", ".123456+01:00"] {
        trial.has_own_effect(&at(end));
    }
    for end in ["Z", ".123Z", ".123456789Z", ".123456"] {
        trial.fails(&at(end), "six decimals");
    }
}
