//! The requests that `wadmit run` makes up for manifests.

use serde_json::{Value, json};

use super::{adding, called, hook, logging, objects, site, stream};
use crate::support::{Review, crd, merged, node, pod, rule, webhook};

/// What a plugin is sent for `input`, with `old.json` holding `old`.
fn requests(args: &str, input: &[Value], old: &[Value]) -> Vec<Value> {
    let site = site([webhook("/p", [logging()])]);
    site.write("old.json", stream(old.to_vec()));
    let run = site.wadmit(["run", "--path", "/p", "-"]).args(args.split_whitespace());
    let output = run.stdin(stream(input.to_vec())).run().ok();
    let logged = output.stdout.lines().filter_map(|line| line.split_once("logger: log info: "));
    logged.map(|(_, request)| serde_json::from_str(request).unwrap()).collect()
}

#[test]
fn a_manifest_is_sent_as_the_api_server_sent_it() {
    for (name, args) in [
        ("deployment-create", ""),
        ("job-create", ""),
        ("pod-create-generatename", ""),
        ("pod-create-dryrun-nodename", "--dry-run"),
        ("node-update", "--old old.json"),
        ("pod-ephemeralcontainers", "--old old.json --subresource ephemeralcontainers"),
        ("pod-delete", "--operation delete"),
    ] {
        let real = Review::recorded(name).0["request"].take();
        let subject = if real["object"].is_null() { &real["oldObject"] } else { &real["object"] };
        let ours =
            requests(args, std::slice::from_ref(subject), &[real["oldObject"].clone()]).remove(0);
        for (key, value) in real.as_object().unwrap() {
            match &**key {
                "uid" | "userInfo" => {}
                "options" => assert_eq!(ours[key]["kind"], value["kind"], "{name}"),
                _ => assert_eq!(&ours[key], value, "{key} of {name}"),
            }
        }
        assert_eq!(ours.as_object().unwrap().len(), real.as_object().unwrap().len(), "{name}");
    }
}

#[test]
fn a_recorded_review_is_sent_as_it_is_but_for_the_flags_given() {
    let review = Review::recorded("pod-binding").0;
    let input = [review.clone(), review["request"].clone()];
    assert_eq!(requests("", &input, &[]), [review["request"].clone(), review["request"].clone()]);
    let user = json!({"username": "alice", "groups": ["dev", "system:authenticated"]});
    let mut expected = review["request"].clone();
    expected["userInfo"] = user;
    assert_eq!(requests("--user alice --group dev", &[review], &[]), [expected]);
}

#[test]
fn a_service_account_has_its_groups() {
    let request = requests("--user system:serviceaccount:ci:deployer", &[pod("a")], &[]).remove(0);
    let groups = ["system:serviceaccounts", "system:serviceaccounts:ci", "system:authenticated"];
    assert_eq!(request["userInfo"]["groups"], json!(groups));
}

#[test]
fn the_namespace_flag_is_for_objects_that_can_have_one() {
    let mut definition = crd("example.com", "Octopus");
    definition["spec"]["scope"] = "Cluster".into();
    definition["spec"]["names"]["plural"] = "octopi".into();
    let octopus =
        json!({"apiVersion": "example.com/v1", "kind": "Octopus", "metadata": {"name": "o"}});
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "own"}});
    let sent =
        requests("-n team-a", &[pod("a"), node("n", "amd64"), namespace, octopus, definition], &[]);
    let seen =
        sent.iter().map(|request| json!([request["resource"]["resource"], request["namespace"]]));
    let expected = json!([
        ["pods", "team-a"],
        ["nodes", null],
        ["namespaces", "own"],
        ["octopi", null],
        ["customresourcedefinitions", null],
    ]);
    assert_eq!(Value::from_iter(seen), expected);

    let elsewhere = merged(pod("a"), json!({"metadata": {"namespace": "b"}}));
    let site = site([webhook("/p", [logging()])]);
    let output = site.wadmit(["run", "-n", "a", "-"]).stdin(elsewhere.to_string()).run();
    output.exits(2).says("the object is in the namespace b, not a");
}

#[test]
fn old_objects_are_paired_by_name_and_the_rest_are_new() {
    let stored =
        json!({"namespace": "default", "uid": "1", "creationTimestamp": "2020-01-01T00:00:00Z"});
    let old = merged(pod("b"), json!({"metadata": stored}));
    let sent =
        requests("--old old.json", &[pod("a"), pod("b")], &[node("a", "amd64"), old.clone()]);
    let seen = sent.iter().map(|request| json!([request["operation"], request["oldObject"]]));
    assert_eq!(Value::from_iter(seen), json!([["CREATE", null], ["UPDATE", old]]));
}

#[test]
fn what_the_api_server_fills_in_is_sent_and_not_printed() {
    let when =
        |expression: &str| json!({"matchConditions": [{"name": "c", "expression": expression}]});
    let stored = "has(object.metadata.uid) && has(object.metadata.creationTimestamp) \
        && has(object.metadata.name) && object.metadata.name == request.name";
    let site = site([
        hook("/not-default", when("object.metadata.namespace != 'default'")),
        hook("/early", when(stored)),
        merged(hook("/late", when(stored)), json!({"type": "validating"})),
        merged(
            webhook("/label", [adding("/metadata/labels/team", json!("a"))]),
            json!({"rules": [rule("", "namespaces", &["CREATE"])]}),
        ),
    ]);
    let pod = merged(pod("a"), json!({"metadata": {"name": null, "generateName": "web-"}}));
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "n"}});
    let run = |args: &[&str]| {
        site.wadmit(["run", "-"])
            .args(args)
            .stdin(stream([pod.clone(), namespace.clone()]))
            .run()
            .ok()
    };
    assert_eq!(called(&run(&[])), ["/late", "/label"]);
    assert_eq!(called(&run(&["-n", "a"])), ["/not-default /late", "/label"]);
    let labelled = merged(namespace.clone(), json!({"metadata": {"labels": {"team": "a"}}}));
    assert_eq!(objects(&run(&["-o", "object"])), [pod.clone(), labelled]);
}

#[test]
fn a_subresources_own_kind_is_sent_as_the_api_server_sent_it() {
    for name in ["pod-binding", "pod-eviction", "pod-exec-connect"] {
        let real = Review::recorded(name).0["request"].take();
        let ours = requests("", std::slice::from_ref(&real["object"]), &[]).remove(0);
        for key in [
            "kind",
            "resource",
            "subResource",
            "requestKind",
            "requestResource",
            "operation",
            "object",
        ] {
            assert_eq!(ours[key], real[key], "{key} of {name}");
        }
    }
    let scaled = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "db"}, "spec": {"replicas": 3}});
    let sent = requests("--subresource scale", &[scaled], &[]).remove(0);
    assert_eq!(
        json!([
            sent["operation"],
            sent["resource"]["resource"],
            sent["kind"]["kind"],
            sent["object"]["spec"]
        ]),
        json!(["UPDATE", "statefulsets", "Scale", {"replicas": 3}])
    );
}

#[test]
fn a_kind_with_several_homes_goes_to_the_one_that_a_rule_names() {
    let of = |api_version, kind| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}});
    for (group, resource, object) in [
        ("", "pods/binding", of("v1", "Binding")),
        ("", "bindings", of("v1", "Binding")),
        ("", "pods/eviction", of("policy/v1", "Eviction")),
        ("apps", "statefulsets/scale", of("autoscaling/v1", "Scale")),
        ("example.com", "octopi/scale", of("autoscaling/v1", "Scale")),
    ] {
        let site = site([hook("/p", json!({"rules": [rule(group, resource, &["*"])]}))]);
        let output = site.wadmit(["run", "-"]).stdin(object.to_string()).run().ok();
        assert_eq!(called(&output), ["/p"], "{resource}");
    }
}
