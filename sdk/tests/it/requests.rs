//! The shapes that requests come in.

use wadmit_sdk::testing::Test;
use wadmit_sdk::{NoSettings, Request, Result, allow, deny, json};

use crate::recorded;

fn label(request: &Request, _: &NoSettings) -> Result {
    request.object().labels().get("team").set("a")?;
    allow()
}

#[test]
fn a_deletion_shows_the_old_object_and_takes_no_patch() {
    let deletion = recorded("pod-delete");
    assert_eq!(deletion.request().object().label("app"), Some("j"));
    for test in [deletion.clone(), deletion.with("oldObject", ()), recorded("pod-exec-connect")] {
        assert_eq!(test.run(label).answer(), r#"{"allowed":true}"#);
    }
}

#[test]
fn a_generated_name_is_only_a_prefix() {
    let request = recorded("pod-create-generatename").request();
    assert_eq!((request.name(), request.name_or_prefix()), (None, "web-6878795fd4-"));
    assert_eq!(recorded("pod-delete").with("name", ()).request().name(), Some("j-bw9cc"));
}

#[test]
fn owners_are_looked_up_once_in_the_requests_namespace() {
    let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "j", "uid": "1", "controller": true});
    let test = Test::create(json!({"metadata": {"ownerReferences": [{"kind": "Other"}, owner]}}))
        .namespace("team-a");
    let job = |uid| {
        [json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j", "uid": uid}})]
    };
    let admit = |request: &Request, _: &NoSettings| {
        request.lookup().owner(request.object().controller().unwrap())?;
        assert_eq!(request.lookup().ancestors().count(), 1);
        allow()
    };
    let query =
        json!({"apiVersion": "batch/v1", "kind": "Job", "namespace": "team-a", "name": "j"});
    assert_eq!(test.clone().cluster(job("1")).run(admit).lookups(), [query]);
    assert!(
        test.cluster(job("2"))
            .run(admit)
            .error()
            .unwrap()
            .starts_with("notFound: Job j has been replaced")
    );
}

#[test]
fn the_pod_spec_of_every_workload_is_found() {
    let template = json!({"spec": {"containers": [{"name": "app"}]}});
    for test in [
        recorded("pod-create-generatename"),
        recorded("deployment-create"),
        recorded("job-create"),
        Test::create(
            json!({"kind": "CronJob", "spec": {"jobTemplate": {"spec": {"template": template}}}}),
        ),
        Test::create(json!({"kind": "PodTemplate", "template": template})),
    ] {
        assert_eq!(test.request().object().containers().count(), 1);
    }
    for name in
        ["pod-binding", "pod-eviction", "pod-exec-connect", "node-update", "custom-resource-create"]
    {
        assert_eq!(recorded(name).request().object().pod_spec(), None, "{name}");
    }
}

#[test]
fn containers_that_exist_already_are_not_offered_for_editing() {
    let changed = |test: Test| {
        let outcome = test.run(|request, _: &NoSettings| {
            for container in request.editable_containers() {
                container.get("env").item("A").get("value").set("1")?;
            }
            allow()
        });
        let ops = outcome.patch();
        ops.as_array()
            .unwrap()
            .iter()
            .map(|op| op["path"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(changed(recorded("pod-create-generatename")), ["/spec/containers/0/env/2"]);
    assert_eq!(changed(recorded("pod-ephemeralcontainers")), ["/spec/ephemeralContainers/0/env"]);
    assert_eq!(changed(recorded("pod-update-terminating-finalizer")), [""; 0]);
    let workload = |api_version, kind| json!({"apiVersion": api_version, "kind": kind, "spec": {"template": {"spec": {"containers": [{"name": "a"}]}}}});
    assert_eq!(
        changed(Test::update(workload("batch/v1", "Job"), workload("batch/v1", "Job"))).len(),
        0
    );
    assert_eq!(
        changed(Test::update(workload("apps/v1", "Deployment"), workload("apps/v1", "Deployment")))
            .len(),
        1
    );
}

#[test]
fn quantities_are_compared_by_value_and_not_respelled() {
    let immutable = |request: &Request, _: &NoSettings| {
        let (old, new) = (request.old_object().get("storage"), request.object().get("storage"));
        if old.quantity() == new.quantity() { allow() } else { deny("storage is immutable") }
    };
    let update = |old, new| {
        Test::update(json!({ "storage": old }), json!({ "storage": new })).run(immutable)
    };
    assert_eq!(update(json!("1Ti"), json!("1024Gi")).patch(), json!([]));
    assert_eq!(update(json!(0.2), json!("200m")).patch(), json!([]));
    assert!(update(json!("1"), json!("1Gi")).denial().is_some());
}

#[test]
fn a_denial_carries_warnings_and_annotations_but_no_edits() {
    let outcome = Test::create(json!({})).run(|request, settings: &NoSettings| {
        label(request, settings)?;
        request.warn("one");
        request.warn("\"two\"");
        request.audit("a", "1");
        request.audit("b", "2");
        request.audit("a", "3");
        deny("no\n")
    });
    let expected = r#"{"allowed":false,"code":403,"message":"no\n","warnings":["one","\"two\""],"auditAnnotations":{"b":"2","a":"3"}}"#;
    assert_eq!(outcome.answer(), expected);
}

#[test]
fn an_error_gives_the_line_of_its_question_mark() {
    let line = line!() + 2;
    let outcome = Test::create(json!({})).run(|_, _: &NoSettings| {
        "x".parse::<u8>()?;
        allow()
    });
    let start = format!("invalid digit found in string (at {}:{line}:", file!());
    assert!(outcome.error().unwrap().starts_with(&start), "{}", outcome.answer());
}

#[test]
fn every_unknown_key_is_named_without_the_author_asking() {
    #[derive(Debug, serde::Deserialize)]
    struct Rule {
        name: String,
    }
    #[derive(Debug, serde::Deserialize)]
    struct Settings {
        rules: Option<Vec<Rule>>,
    }
    let decode = wadmit_sdk::testing::settings::<Settings>;
    assert_eq!(decode(json!({"rules": [{"name": "a"}]})).unwrap().rules.unwrap()[0].name, "a");
    assert_eq!(
        decode(json!({"rule": 1, "rules": [{"name": "a"}, {"nmae": "b"}]})).unwrap_err(),
        "rule: unknown key; rules[1].nmae: unknown key; rules[1]: missing field `name`"
    );
}
