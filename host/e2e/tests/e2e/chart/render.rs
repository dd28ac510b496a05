//! What the values turn into.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{
    manifests::objects,
    support::{
        Cluster, Cmd, Release, Site, config, helm, merged, plugin, repo, scripted, unique, webhook,
    },
};

pub fn template(values: &Value) -> Cmd {
    helm(
        [
            "template",
            "wadmit",
            "deploy/chart",
            "-n",
            "default",
            "--kube-version",
            "1.34.0",
            "-f",
            "-",
        ],
        values,
    )
}

pub fn rendered(values: Value) -> Vec<Value> {
    objects(&template(&values).run().ok().stdout)
}

fn only<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    let found: Vec<_> = objects.iter().filter(|object| object["kind"] == kind).collect();
    assert_eq!(found.len(), 1, "{kind}");
    found[0]
}

fn pod_spec(values: Value) -> Value {
    only(&rendered(values), "Deployment")["spec"]["template"]["spec"].clone()
}

fn image_modules() -> Value {
    json!({"modules": {"image": "example.com/modules:1", "imageVolumeEnabled": true}})
}

fn every_option() -> Value {
    json!({
        "image": {"digest": format!("sha256:{}", "0".repeat(64)), "pullSecrets": ["1234"]},
        "configFiles": {"ca.crt": "a: b\n"}, "modules": {"persistentVolumeClaim": "shared"},
        "registration": {"managed": false}, "tls": {"existingSecret": "true", "clientCaConfigMap": "clients"},
        "listenAddress": "::", "port": 10250, "hostNetwork": true, "extraArgs": ["--x=a: #b"],
        "priorityClassName": "system-cluster-critical", "tolerations": [{"operator": "Exists"}],
        "podLabels": {"team": "on"}, "podAnnotations": {"note": "a\n---\nb"},
        "networkPolicy": {"enabled": true, "webhookFrom": [{"ipBlock": {"cidr": "10.0.0.0/28"}}]},
        "audit": {"schedule": "17 * * * *", "extraArgs": ["--user=a: #b"]},
        "dashboard": {"enabled": true}, "extraEnv": [{"name": "NO_PROXY", "value": "a: #b"}],
    })
}

#[test]
fn the_chart_lints_and_has_the_binarys_version() {
    helm(["lint", "--strict", "deploy/chart", "--kube-version", "1.34.0", "-f", "-"], &json!({}))
        .run()
        .ok();
    let image = format!("example.com/wadmit:{}", env!("CARGO_PKG_VERSION"));
    assert_eq!(pod_spec(json!({}))["containers"][0]["image"], image);
}

#[test]
fn released_values_keep_their_effect() {
    let frozen = |name| format!("host/tests/data/frozen/{name}");
    let defaults = helm(["show", "values", &frozen("chart-0.1.0.tgz")], &json!({})).run().ok();
    template(&json!({})).arg("--set=image.repository=a").stdin(defaults.stdout).run().ok();

    let values = std::fs::read_to_string(repo(&frozen("values-v1.yaml"))).unwrap();
    let manifests = template(&json!({})).stdin(&*values).run().ok().stdout;
    let manifests = Value::from(objects(&manifests)).to_string();
    let effects = Vec::from_iter(values.lines().filter_map(|line| line.split_once(" # ")));
    assert!(effects.len() > 30);
    for (value, effect) in effects {
        assert_eq!(
            manifests.contains(effect.trim_start_matches("no ")),
            !effect.starts_with("no "),
            "{value}"
        );
    }
}

#[tokio::test]
async fn the_api_server_accepts_every_option() {
    let cluster = Cluster::shared().await;
    for values in [every_option(), image_modules()] {
        let yaml = template(&values).await.ok().stdout;
        cluster
            .kubectl(["create", "--dry-run=server", "--validate=strict", "-f=-"])
            .stdin(yaml)
            .await
            .ok();
    }
}

#[tokio::test]
async fn an_image_volume_is_refused_where_the_api_server_would_drop_it() {
    let ns = Cluster::shared().await.namespace().await;
    let release = Release { namespace: &ns, name: unique("wadmit") };
    let values = json!({"modules": {"image": "example.com/modules:1"}});
    let install = ["install", &release.name, "deploy/chart", "-f", "-"];
    release.helm(&install, values.clone()).await.refused("modules.image needs Kubernetes 1.35");

    let yaml = template(&values).arg("--kube-version=v1.35.0-gke.1").await.ok().stdout;
    let deployment = only(&objects(&yaml), "Deployment").to_string();
    let stored = ns.cluster.apply(&deployment).arg("--dry-run=server").await.ok().stdout;
    assert!(deployment.contains("modules:1") && !stored.contains("modules:1"), "{stored}");
}

#[test]
fn the_cpu_request_is_what_the_sizing_advice_says() {
    let page = std::fs::read_to_string(repo("docs/performance.md")).unwrap();
    let requests = &pod_spec(json!({}))["containers"][0]["resources"]["requests"];
    let advice = format!("request `{}`", requests["cpu"].as_str().unwrap());
    assert!(page.contains(&advice), "docs/performance.md does not say: {advice}");
}

/// `kubectl drain` refuses a pod with one, unless it is given a further flag.
#[test]
fn only_a_config_with_sources_gets_an_empty_dir_unasked() {
    let sources = json!({"sources": [{"prefix": "r.example"}]});
    let text = "modules: /modules\nwebhooks: []\nsources: [{prefix: r.example}]";
    for (values, want) in [
        (json!({}), false),
        (json!({"cache": null, "podAnnotations": null}), false),
        (json!({"cache": {"enabled": true}}), true),
        (json!({"config": sources}), true),
        (json!({"configText": text}), true),
        (json!({"config": sources, "cache": {"enabled": false}}), false),
    ] {
        let pod = pod_spec(values.clone()).to_string();
        assert_eq!(["emptyDir", "--cache-dir"].map(|it| pod.contains(it)), [want; 2], "{values}");
    }
}

#[test]
fn options_reach_the_pod() {
    let all = rendered(every_option());
    assert!(all.iter().all(|object| !object["kind"].as_str().unwrap().contains("Webhook")
        && object["kind"] != "Secret"));
    assert_eq!(
        only(&all, "NetworkPolicy")["spec"]["ingress"][1]["from"],
        every_option()["networkPolicy"]["webhookFrom"]
    );
    let pod = &only(&all, "Deployment")["spec"]["template"];
    assert_eq!(pod["metadata"]["annotations"], every_option()["podAnnotations"]);
    for key in ["hostNetwork", "priorityClassName", "tolerations"] {
        assert_eq!(pod["spec"][key], every_option()[key]);
    }
    assert_eq!(pod["spec"]["volumes"][1]["persistentVolumeClaim"]["claimName"], "shared");
    let args = pod["spec"]["containers"][0]["args"].as_array().unwrap();
    for arg in ["--listen=[::]:10250", "--inject-ca=wadmit", "--tls-cert=/tls/tls.crt", "--x=a: #b"]
    {
        assert!(args.contains(&arg.into()), "{arg} in {args:?}");
    }
    let from_image = pod_spec(image_modules());
    assert_eq!(from_image["volumes"][1]["image"]["reference"], "example.com/modules:1");
}

#[test]
fn the_service_monitor_finds_the_admin_port_and_the_rules_are_the_files() {
    let all =
        rendered(json!({"serviceMonitor": {"enabled": true}, "prometheusRule": {"enabled": true}}));
    let (monitor, service) = (&only(&all, "ServiceMonitor")["spec"], only(&all, "Service"));
    let labels = &service["metadata"]["labels"];
    assert_eq!(merged(labels.clone(), monitor["selector"]["matchLabels"].clone()), *labels);
    assert_eq!(labels[monitor["jobLabel"].as_str().unwrap()], "wadmit");
    assert_eq!(monitor["endpoints"][0]["port"], service["spec"]["ports"][1]["name"]);
    assert_eq!(only(&all, "PrometheusRule")["spec"], super::monitoring::file("alerts.yaml"));
}

#[test]
fn bad_values_are_refused_by_name() {
    for (values, reason) in [
        (json!({"replicaCount": 3}), "replicaCount"),
        (json!({"port": 443}), "/port"),
        (json!({"image": {"repository": ""}}), "set image.repository"),
        (json!({"configFiles": {"big.wasm": "AGFzbQ"}}), "big.wasm"),
        (json!({"modules": {"image": "a", "configMaps": ["b"]}}), "set only one"),
        (json!({"configText": "a: ["}), "configText"),
        (
            json!({"configText": "webhooks: [{path: /p, plugins: [{module: m.wasm}]}]"}),
            "needs `modules: /modules`",
        ),
        (
            json!({"configText": "{modules: ./modules, webhooks: [{path: /p, plugins: [{module: m.wasm}]}]}"}),
            "needs `modules: /modules`",
        ),
    ] {
        template(&values).run().refused(reason);
    }
}

#[test]
fn the_roles_give_the_same_rights_as_wadmit_manifests() {
    let grants = json!({
        "lookups": ["nodes", "deployments.apps", {"resource": "rayjobs.ray.io", "namespaces": ["a", "b"], "names": ["x", "y"]},
            {"resource": "subjectaccessreviews.authorization.k8s.io", "namespaces": ["c"]}],
        "registries": ["a.io", {"host": "b.io", "authSecret": "own"}, {"host": "c.io", "authSecret": "a/other"}],
        "overrides": [{"mode": "warn", "namespaceSelector": {"matchLabels": {"a": "b"}}}],
    });
    let plugin = || [merged(scripted(json!({"n": u64::MAX})), grants.clone())];
    let config = config([webhook("/a", plugin()), webhook("/b", plugin())]);
    let config = merged(
        config,
        json!({"modules": ".", "sources": [{"prefix": "d.io", "authSecret": "pull"}]}),
    );
    let printed =
        Site::new(&config).wadmit(["manifests", "-c", "config.yaml", "-n", "default"]).run().ok();
    let expected = lookup_rights(&objects(&printed.stdout));
    assert_eq!(expected.len(), 3 * 10 + 1 + 4);

    assert_eq!(lookup_rights(&rendered(json!({"config": config}))), expected);
    let from_text = rendered(json!({"configText": config.to_string()}));
    assert_eq!(lookup_rights(&from_text), expected);
    let text = from_text.iter().find_map(|object| object["data"]["config.yaml"].as_str());
    assert_eq!(text.unwrap(), config.to_string());
}

#[test]
fn an_override_by_namespace_labels_gets_the_same_rights_on_a_group_as_on_a_plugin() {
    let overrides = json!({"overrides": [{"mode": "warn", "namespaceSelector": {}}]});
    let rights = |plugin, rest| {
        let config = config([merged(webhook("/a", [plugin]), rest)]);
        lookup_rights(&rendered(json!({"config": config})))
    };
    let plugin = json!({"name": "a", "module": "/plugins/script.wasm"});
    let on_plugin = rights(merged(plugin.clone(), overrides.clone()), json!({}));
    assert_eq!(on_plugin.len(), 3 + 1, "three verbs and a binding");
    let group = merged(json!({"expression": "a()"}), overrides);
    assert_eq!(rights(plugin, json!({"type": "validating", "group": group})), on_plugin);
}

/// One line for each binding, and for each verb on each name.
pub fn lookup_rights(objects: &[Value]) -> BTreeSet<String> {
    let mut rights = BTreeSet::new();
    for object in objects.iter().filter(|object| object["metadata"]["name"] == "wadmit-lookups") {
        let place = &object["metadata"]["namespace"];
        let Some(rules) = object["rules"].as_array() else {
            rights.insert(format!("{place} {} {}", object["roleRef"], object["subjects"]));
            continue;
        };
        for rule in rules {
            for name in rule["resourceNames"].as_array().unwrap_or(&vec![Value::Null]) {
                let right = |verb| {
                    format!("{place} {} {} {name} {verb}", rule["apiGroups"], rule["resources"])
                };
                rights.extend(rule["verbs"].as_array().unwrap().iter().map(right));
            }
        }
    }
    rights
}

#[test]
fn the_values_in_the_docs_give_a_config_that_loads() {
    let values = crate::support::blocks("docs/install.md", "yaml").remove(0);
    let all = objects(&template(&json!({})).stdin(values).run().ok().stdout);
    let config = all.iter().find_map(|object| object["data"]["config.yaml"].as_str()).unwrap();

    // The image's /plugins, beneath a folder of our own.
    let site = Site::new(config.replace(" /plugins/", " plugins/").replace(" /modules", " ."));
    site.write("plugins/image-mirror.wasm", plugin("image-mirror"));
    site.wadmit(["check", "--config", "config.yaml"]).run().ok().says("1 plugin");
}

#[test]
fn aks_is_told_to_leave_the_configurations_alone() {
    let site = Site::new(config([webhook("/a", [scripted(json!({}))])]));
    let printed = site.wadmit(["manifests", "-c", "config.yaml", "-n", "default"]).run().ok();
    for all in [rendered(json!({})), objects(&printed.stdout)] {
        for kind in ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"] {
            assert_eq!(
                only(&all, kind)["metadata"]["annotations"]["admissions.enforcer/disabled"],
                "true"
            );
        }
    }
}

#[test]
fn a_lone_replica_is_never_stopped_before_its_successor_is_up() {
    let all = rendered(json!({"replicas": 1, "hostNetwork": true}));
    assert_eq!(only(&all, "Deployment")["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"], 0);
}

#[test]
fn tracing_and_the_rate_of_records_reach_the_pod_only_when_they_are_set() {
    let container = |values| pod_spec(values)["containers"][0].take();
    let plain = container(json!({})).to_string();
    assert!(!["otlp", "OTEL", "records"].iter().any(|it| plain.contains(it)), "{plain}");

    let own = json!({"name": "OTEL_RESOURCE_ATTRIBUTES", "value": "a=b"});
    let set = container(json!({
        "maxDecisionRecords": 1_000_000, "extraEnv": [own],
        "tracing": {"endpoint": "http://[::1]:4318", "sampleRatio": 0},
    }));
    for arg in ["--max-decision-records=1000000", "--otlp-endpoint=http://[::1]:4318"] {
        assert!(set["args"].as_array().unwrap().contains(&arg.into()), "{set}");
    }
    let sampler = json!({"name": "OTEL_TRACES_SAMPLER", "value": "parentbased_traceidratio"});
    let ratio = json!({"name": "OTEL_TRACES_SAMPLER_ARG", "value": "0"});
    assert_eq!(set["env"].as_array().unwrap()[1..], [sampler, ratio, own]);
    let named = container(json!({"tracing": {"endpoint": "http://collector:4318"}}));
    assert_eq!(named["env"][1]["value"], "k8s.namespace.name=default,k8s.pod.name=$(POD_NAME)");
    template(&json!({"tracing": {"endpoint": "collector:4317"}})).run().refused("endpoint");
}

#[test]
fn extra_variables_follow_the_charts_own() {
    let env = &pod_spec(every_option())["containers"][0]["env"];
    assert_eq!((&env[0]["name"], &env[1]), (&json!("POD_NAME"), &every_option()["extraEnv"][0]));
}
