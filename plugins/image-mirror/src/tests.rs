use wadmit_sdk::testing::{self, Test, node};
use wadmit_sdk::{Value, json};

use super::*;

const MIRRORED: &str = "m.io/hub/library/nginx:latest";

fn pod(image: &str, mut spec: Value) -> Value {
    spec["containers"] = json!([{"name": "app", "image": image}]);
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "web-"}, "spec": spec})
}

/// Settings with one rule for Docker Hub, which also has the keys of `rule`.
fn hub(mut rule: Value) -> Value {
    rule["matches"] = json!([r"^docker\.io/"]);
    rule["replace"] = json!("m.io/hub");
    json!({ "rules": [rule] })
}

fn nginx(spec: Value, rule: Value) -> Test {
    Test::create(pod("nginx", spec)).settings(hub(rule))
}

fn mixed_nodes() -> [Value; 2] {
    [node("intel", "linux/amd64"), node("arm", "linux/arm64")]
}

fn image(test: &Test) -> Value {
    test.run(admit).object()["spec"]["containers"][0]["image"].clone()
}

#[test]
fn references_are_matched_in_their_normal_form() {
    let digest = format!("sha256:{}", "0".repeat(64));
    for (written, mirrored) in [
        ("nginx", MIRRORED),
        ("index.docker.io/nginx", MIRRORED),
        ("bitnami/redis:7", "m.io/hub/bitnami/redis:7"),
        ("nginx@D", "m.io/hub/library/nginx@D"),
        ("nginx:1.27@D", "m.io/hub/library/nginx:1.27@D"),
        ("quay.io/app", "quay.io/app"),
        ("localhost/app", "localhost/app"),
        ("Not An Image", "Not An Image"),
    ] {
        let test =
            Test::create(pod(&written.replace('D', &digest), json!({}))).settings(hub(json!({})));
        assert_eq!(image(&test), mirrored.replace('D', &digest));
    }
}

#[test]
fn all_three_container_lists_are_covered_without_a_lookup() {
    let list = |name| json!([{"name": name, "image": "nginx"}]);
    let outcome =
        nginx(json!({"initContainers": list("i"), "ephemeralContainers": list("e")}), json!({}))
            .run(admit);
    let op =
        |list| json!({"op": "replace", "path": format!("/spec/{list}/0/image"), "value": MIRRORED});
    assert_eq!(
        outcome.patch(),
        json!([op("containers"), op("ephemeralContainers"), op("initContainers")])
    );
    assert!(outcome.lookups().is_empty());
}

#[test]
fn only_what_a_node_pulls_is_rewritten() {
    let volume =
        |name, policy| json!({"name": name, "image": {"reference": "nginx", "pullPolicy": policy}});
    let spec = json!({
        "initContainers": [
            {"name": "preloaded", "image": "nginx", "imagePullPolicy": "Never"},
            {"name": "istio-proxy", "image": "auto"},
        ],
        "volumes": [{"name": "tmp", "emptyDir": {}}, volume("preloaded", "Never"), volume("model", "Always")],
    });
    let mut pod = pod("quay.io/app", spec);
    let patch = |pod: &Value| Test::create(pod).settings(hub(json!({}))).run(admit).patch();
    assert_eq!(
        patch(&pod),
        json!([{"op": "replace", "path": "/spec/volumes/2/image/reference", "value": MIRRORED}])
    );
    pod["metadata"]["annotations"] = json!({"kubernetes.io/config.mirror": "1f"});
    assert_eq!(patch(&pod), json!([]));
}

#[test]
fn an_update_of_a_workload_has_what_it_newly_pulls_rewritten() {
    let deployment = |policy, model| {
        let spec = json!({
            "containers": [{"name": "app", "image": "nginx", "imagePullPolicy": policy}],
            "volumes": [{"name": "model", "image": {"reference": model}}],
        });
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"template": {"spec": spec}}})
    };
    let old = deployment("Never", "model:1");
    let update = |new| Test::update(&old, new).settings(hub(json!({}))).run(admit).patch();
    let only = |path, image| json!([{"op": "replace", "path": format!("/spec/template/spec/{path}"), "value": image}]);
    assert_eq!(update(deployment("Always", "model:1")), only("containers/0/image", MIRRORED));
    assert_eq!(
        update(deployment("Never", "model:2")),
        only("volumes/0/image/reference", "m.io/hub/library/model:2")
    );
}

#[test]
fn the_first_rule_that_applies_wins() {
    let settings = json!({"rules": [
        {"name": "hub", "matches": ["^docker.io"], "excludes": ["^docker.io/(library/)?ubuntu:.*$"], "replace": "m.io/hub/", "checkUpstream": false},
        {"name": "all", "matches": [".*"], "excludes": null, "replace": "m.io/all", "authSecretName": ""},
    ]});
    for (written, mirrored) in [
        ("nginx", MIRRORED),
        ("ubuntu", "m.io/all/library/ubuntu:latest"),
        ("m.io/hub/app", "m.io/hub/app"),
        ("m.io/hubble/app", "m.io/all/hubble/app:latest"),
    ] {
        assert_eq!(image(&Test::create(pod(written, json!({}))).settings(&settings)), mirrored);
    }
}

#[test]
fn an_update_has_only_its_own_images_rewritten() {
    let old = pod("nginx", json!({}));
    let update = |new| Test::update(&old, new).settings(hub(json!({}))).run(admit).patch();
    assert_eq!(update(old.clone()), json!([]));
    assert_eq!(update(pod("nginx:2", json!({})))[0]["value"], "m.io/hub/library/nginx:2");
    assert_eq!(
        update(pod("nginx", json!({"ephemeralContainers": [{"name": "debug", "image": "nginx"}]}))),
        json!([{"op": "replace", "path": "/spec/ephemeralContainers/0/image", "value": MIRRORED}])
    );
}

#[test]
fn a_deletion_makes_no_patch_and_no_lookup() {
    let outcome = Test::delete(pod("nginx", json!({})))
        .settings(hub(json!({"checkUpstream": true})))
        .run(admit);
    assert_eq!((outcome.patch(), outcome.lookups()), (json!([]), &[][..]));
}

#[test]
fn a_rule_is_skipped_for_a_pod_that_may_run_on_a_platform_it_lacks() {
    let pinned = |names: &[&str]| {
        let term = |name| json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]});
        let terms: Value = names.iter().map(term).collect();
        json!({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}})
    };
    for (spec, expected) in [
        (json!({"nodeName": "intel"}), MIRRORED),
        (json!({"nodeName": "arm"}), "nginx"),
        (pinned(&["intel"]), MIRRORED),
        (pinned(&["arm"]), "nginx"),
        (pinned(&["intel", "arm"]), "nginx"),
        (json!({}), "nginx"),
        (json!({"nodeSelector": {"kubernetes.io/hostname": "intel"}}), MIRRORED),
        (json!({"nodeSelector": {"pool": "scaled-to-zero"}}), MIRRORED),
        (
            json!({"nodeSelector": {"pool": "scaled-to-zero", "kubernetes.io/arch": "arm64"}}),
            "nginx",
        ),
    ] {
        let test =
            nginx(spec.clone(), json!({"platforms": ["linux/amd64"]})).cluster(mixed_nodes());
        assert_eq!(image(&test), expected, "{spec}");
    }
}

#[test]
fn a_node_that_cannot_be_read_is_logged_and_never_denies() {
    for miss in [Miss::NotFound, Miss::NotGranted, Miss::Unavailable] {
        let test = nginx(json!({"nodeName": "gone"}), json!({"platforms": ["linux/amd64"]}))
            .miss("nodes", miss);
        assert_eq!(image(&test), MIRRORED);
        assert!(test.run(admit).logs(Level::Warn)[0].contains("web-"));
    }
}

#[test]
fn check_upstream_wants_the_image_for_the_pods_platforms() {
    let on_arm =
        nginx(json!({"nodeName": "arm"}), json!({"checkUpstream": true})).cluster(mixed_nodes());
    assert_eq!(
        image(&on_arm.clone().image(MIRRORED, &["linux/amd64", "linux/arm64/v8"])),
        MIRRORED
    );
    assert_eq!(image(&on_arm.clone().image(MIRRORED, &["linux/amd64", "linux/arm/v7"])), "nginx");
    assert_eq!(image(&on_arm), "nginx");
    assert_eq!(
        image(&on_arm.image(MIRRORED, &["linux/arm64"]).miss("m.io", Miss::Unavailable)),
        "nginx"
    );
}

#[test]
fn check_upstream_falls_back_on_the_rules_platforms_and_then_amd64() {
    let with = |rule, held| image(&nginx(json!({}), rule).image(MIRRORED, held));
    assert_eq!(with(json!({"checkUpstream": true}), &["linux/amd64"]), MIRRORED);
    assert_eq!(with(json!({"checkUpstream": true}), &["linux/arm64"]), "nginx");
    assert_eq!(
        with(
            json!({"checkUpstream": true, "platforms": ["linux/amd64", "linux/arm64"]}),
            &["linux/amd64"]
        ),
        "nginx"
    );
}

#[test]
fn a_skipped_rule_gives_way_to_the_next() {
    let rule =
        |replace, check| json!({"matches": ["nginx"], "replace": replace, "checkUpstream": check});
    let test = Test::create(pod("nginx", json!({})))
        .settings(json!({"rules": [rule("empty.io", true), rule("m.io/hub", false)]}));
    assert_eq!(image(&test), MIRRORED);
}

#[test]
fn only_rules_that_look_things_up_need_grants() {
    let needed = |rule| needs(&testing::settings(hub(rule)).unwrap());
    let nodes = Needs::default().lookup("nodes");
    assert_eq!(needed(json!({"authSecretName": "unused"})), Needs::default());
    assert_eq!(needed(json!({"platforms": ["linux/amd64"]})), nodes);
    assert_eq!(
        needed(json!({"checkUpstream": true, "authSecretName": "pull"})),
        nodes.registry("m.io", Some("pull"))
    );
}

#[test]
fn bad_settings_name_the_key() {
    for (rule, message) in [
        (
            json!({"matches": ["("], "replace": "m.io"}),
            "rules[0].matches[0]: `(` is not a regular expression",
        ),
        (json!({"matches": [], "replace": "m.io"}), "rules[0].matches: a rule needs"),
        (
            json!({"matches": ["a"], "replace": "https://m.io"}),
            "rules[0].replace: `https://m.io` is not a registry",
        ),
        (
            json!({"matches": ["a"], "replace": "m.io", "platforms": ["amd64"]}),
            "rules[0].platforms[0]: `amd64`",
        ),
        (
            json!({"matches": ["a"], "replace": "harbor/hub", "checkUpstream": null}),
            "rules[0].replace: `harbor/hub` is not a registry",
        ),
        (json!({"matches": ["a"]}), "rules[0]: missing field `replace`"),
        (json!({"match": ["a"]}), "rules[0].match: unknown field"),
    ] {
        let error = testing::settings::<Settings>(json!({ "rules": [rule] })).unwrap_err();
        assert!(error.starts_with(message), "{error}");
    }
}
