//! What the pod already has, and what it cannot take.

use wadmit_sdk::testing::Outcome;

use super::*;

/// A pod with this spec, under settings that choose every pod.
fn inject(spec: Value, mut settings: Value) -> Test {
    settings["selector"] = json!({});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"note": "a b"}}, "spec": spec});
    Test::create(pod).namespace("team-a").settings(settings)
}

/// A container with these further keys.
fn with(name: &str, mut rest: Value) -> Value {
    rest["name"] = name.into();
    rest["image"] = "i".into();
    rest
}

fn variables(pairs: &[(&str, &str)]) -> Value {
    pairs.iter().map(|(name, value)| json!({"name": name, "value": value})).collect()
}

fn env_of(outcome: &Outcome) -> Value {
    outcome.object()["spec"]["containers"][0]["env"].take()
}

#[test]
fn a_variable_comes_before_those_that_refer_to_it_and_otherwise_last() {
    let own = [("POD", "p"), ("TEXT", "$$(LAST)"), ("URL", "$(ADDRESS)/x"), ("END", "e")];
    let spec = json!({"containers": [with("app", json!({"env": variables(&own)}))]});
    let added =
        [("HOST", "$(POD)"), ("LAST", "$(END)"), ("ADDRESS", "$(HOST):80"), ("Z", "$(LAST)")];
    let outcome = inject(spec, json!({"env": variables(&added)})).run(admit);
    assert_eq!(
        names(&env_of(&outcome)),
        ["POD", "TEXT", "HOST", "ADDRESS", "URL", "END", "LAST", "Z"]
    );
}

#[test]
fn injected_variables_are_ordered_by_their_references_or_a_warning_says_that_they_cannot_be() {
    let run = |own: &[_], added: &[_]| {
        let spec = json!({"containers": [with("app", json!({"env": variables(own)}))]});
        inject(spec, json!({"env": variables(added)})).run(admit)
    };
    let outcome = run(&[("X", "$(URL)")], &[("URL", "$(HOST)"), ("HOST", "h")]);
    assert_eq!((names(&env_of(&outcome)), outcome.warnings().len()), (vec!["HOST", "URL", "X"], 0));
    let outcome = run(&[("X", "$(URL)"), ("IP", "i")], &[("URL", "$(IP)")]);
    assert!(outcome.warnings()[0].contains("will not be expanded"));
}

#[test]
fn the_loss_of_a_guaranteed_class_is_told() {
    let fixed = json!({"resources": {"limits": {"cpu": 1, "memory": "1Gi"}}});
    for (sidecar, warnings) in [(fixed.clone(), 0), (json!({}), 1)] {
        let spec = json!({"containers": [with("app", fixed.clone())]});
        let outcome = inject(spec, json!({"containers": [with("agent", sidecar)]})).run(admit);
        assert_eq!((outcome.changed(), outcome.warnings().len()), (true, warnings));
    }
}

#[test]
fn a_value_from_env_from_is_kept_or_its_override_is_told() {
    let source = |kind, key: &str| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "s"}, "data": {key: "x"}});
    let test = |from: Value| {
        let spec = json!({"containers": [with("app", json!({"envFrom": from}))]});
        inject(spec, json!({"env": variables(&[("DB_HOST", "ours")])}))
    };
    let (map, secret) =
        (json!({"configMapRef": {"name": "s"}}), json!({"secretRef": {"name": "s"}}));
    let prefixed = |prefix| json!([{"prefix": prefix, "configMapRef": {"name": "s"}}]);
    for (test, is_added, warnings) in [
        (test(json!([map])).cluster([source("ConfigMap", "DB_HOST")]), false, 0),
        (test(json!([secret])).cluster([source("Secret", "DB_HOST")]), false, 0),
        (test(prefixed("DB_")).cluster([source("ConfigMap", "HOST")]), false, 0),
        (test(json!([secret, map])).cluster([source("ConfigMap", "DB_HOST")]), false, 0),
        (test(json!([map])).cluster([source("ConfigMap", "OTHER")]), true, 0),
        (test(prefixed("APP_")).miss("configmaps", Miss::NotGranted), true, 0),
        (test(json!([{"configMapRef": {"name": "s", "optional": true}}])), true, 0),
        (test(json!([map])), true, 1),
        (test(json!([secret])).miss("secrets", Miss::NotGranted), true, 1),
    ] {
        let outcome = test.run(admit);
        assert_eq!((outcome.changed(), outcome.warnings().len()), (is_added, warnings));
    }
}

#[test]
fn a_sidecar_is_fitted_into_the_pods_resources() {
    let cpu = |key: &str, amount| json!({key: {"cpu": amount}});
    let both = |request, limit| json!({"requests": {"cpu": request}, "limits": {"cpu": limit}});
    let pages = |amount| json!({"requests": {"hugepages-2Mi": amount}, "limits": {"hugepages-2Mi": amount}});
    for (budget, wanted, fitted) in [
        (cpu("requests", "1"), both("100m", "2"), both("100m", "2")),
        (cpu("requests", "500m"), cpu("requests", "100m"), cpu("requests", "50m")),
        (cpu("limits", "450m"), cpu("requests", "100m"), cpu("requests", "0")),
        (both("500m", "1"), cpu("limits", "2"), both("50m", "1")),
        (both("1", "1"), both("100m", "2"), both("100m", "1")),
        (json!({"limits": {"memory": "1Gi"}}), both("1", "2"), both("1", "2")),
        (pages("2Mi"), pages("4Mi"), pages("2Mi")),
    ] {
        let app = with("app", json!({"resources": cpu("requests", "450m")}));
        let settings = json!({"containers": [with("agent", json!({"resources": wanted}))]});
        let outcome =
            inject(json!({"containers": [app], "resources": budget}), settings).run(admit);
        let spec = &outcome.object()["spec"];
        assert_eq!([&spec["resources"], &spec["containers"][0]], [&budget, &app]);
        assert_eq!(spec["containers"][1]["resources"], fitted);
        assert_eq!(outcome.warnings().is_empty(), wanted == fitted, "{wanted}");
    }
}

#[test]
fn a_native_sidecar_shares_the_budget_with_the_init_containers_after_it() {
    let cpu = |amount| json!({"resources": {"requests": {"cpu": amount}}});
    let mut proxy = with("proxy", cpu(2));
    proxy["restartPolicy"] = "Always".into();
    let mut spec = cpu(4);
    spec["initContainers"] = json!([with("setup", cpu(3))]);
    spec["containers"] = json!([with("app", cpu(1))]);
    for (position, at, request) in [("first", 0, json!("1")), ("last", 1, json!(2))] {
        let settings = json!({"initContainers": [proxy], "initContainersPosition": position});
        let pod = inject(spec.clone(), settings).run(admit).object();
        assert_eq!(pod["spec"]["initContainers"][at]["resources"]["requests"]["cpu"], request);
    }
}

#[test]
fn the_pods_own_choices_and_paths_stay() {
    let app = json!({
        "volumeMounts": [{"name": "v", "mountPath": "/data/"}],
        "volumeDevices": [{"name": "disk", "devicePath": "/disk"}],
    });
    let spec = json!({"containers": [with("app", app)], "shareProcessNamespace": false});
    let mounts = ["/data", "/disk"].map(|path| json!({"name": "v", "mountPath": path}));
    let outcome =
        inject(spec, json!({"volumeMounts": mounts, "shareProcessNamespace": true})).run(admit);
    assert_eq!((outcome.patch(), outcome.warnings()), (json!([]), &[][..]));
}

#[test]
fn a_pod_that_cannot_take_the_injection_gets_none_of_it_and_a_warning() {
    let sidecar = |rest| json!({"containers": [with("agent", rest)]});
    let context = |context| sidecar(json!({"securityContext": context}));
    let port = |port| sidecar(json!({"ports": [port]}));
    let mount = |name| json!({"volumeMounts": [{"name": name, "mountPath": "/m"}]});
    let resize =
        json!({"resizePolicy": [{"resourceName": "cpu", "restartPolicy": "RestartContainer"}]});
    for (mut spec, mut settings, why) in [
        (
            json!({}),
            port(json!({"containerPort": 1, "hostPort": 53, "protocol": "UDP"})),
            "host port 53",
        ),
        (json!({"hostNetwork": true}), port(json!({"containerPort": 80})), "host port 80"),
        (
            json!({"hostNetwork": true}),
            port(json!({"containerPort": 1, "hostPort": 2})),
            "hostNetwork",
        ),
        (json!({}), sidecar(mount("absent")), "agent needs the volume absent"),
        (json!({}), mount("absent"), "app is to mount the volume absent"),
        (
            json!({"volumes": [{"name": "v", "secret": {}}]}),
            json!({"containers": [with("agent", mount("v"))], "volumes": [{"name": "v", "emptyDir": {}}]}),
            "another type of volume",
        ),
        (
            json!({}),
            json!({"volumeMounts": [{"name": "v", "mountPath": "/m", "mountPropagation": "Bidirectional"}]}),
            "not privileged",
        ),
        (
            json!({"terminationGracePeriodSeconds": 1}),
            sidecar(json!({"lifecycle": {"preStop": {"sleep": {"seconds": 5}}}})),
            "grace period",
        ),
        (json!({}), context(json!({"procMount": "Unmasked"})), "hostUsers"),
        (json!({}), mount("disk"), "as a block device"),
        (
            json!({}),
            sidecar(json!({"resources": {"claims": [{"name": "gpu"}]}})),
            "resource claim gpu",
        ),
        (json!({"os": {"name": "windows"}}), context(json!({"runAsUser": 1})), "a windows pod"),
        (json!({"os": {"name": "linux"}}), context(json!({"windowsOptions": {}})), "a linux pod"),
        (json!({}), context(json!({"windowsOptions": {"hostProcess": true}})), "hostProcess"),
        (
            json!({"securityContext": {"runAsNonRoot": true}}),
            context(json!({"runAsUser": 0})),
            "as root",
        ),
        (json!({"restartPolicy": "Never"}), sidecar(resize), "restarts on a resize"),
        (json!({}), json!({"labels": {"a": "${pod.annotations.note}"}}), "the label a"),
    ] {
        let app = json!({
            "ports": [{"containerPort": 80}, {"containerPort": 53, "hostPort": 53, "protocol": "UDP"}],
            "volumeDevices": [{"name": "disk", "devicePath": "/disk"}],
        });
        spec["containers"] = json!([with("app", app)]);
        settings["env"] = variables(&[("A", "1")]);
        let outcome = inject(spec, settings).run(admit);
        assert_eq!(outcome.patch(), json!([]), "{why}");
        assert!(
            matches!(outcome.warnings(), [only] if only.contains(why)),
            "{:?}",
            outcome.warnings()
        );
    }
}

#[test]
fn the_same_port_is_free_off_the_hosts_network_or_with_another_protocol() {
    for (on_host, protocol) in [(false, "TCP"), (true, "UDP")] {
        let app = with("app", json!({"ports": [{"containerPort": 80}]}));
        let agent = with("agent", json!({"ports": [{"containerPort": 80, "protocol": protocol}]}));
        let spec = json!({"hostNetwork": on_host, "containers": [app]});
        let pod = inject(spec, json!({"containers": [agent]})).run(admit).object();
        assert_eq!(names(&pod["spec"]["containers"]), ["app", "agent"]);
    }
}
