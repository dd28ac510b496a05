use std::{path::Path, time::Duration};

use wadmit_core::config::{Config, FailurePolicy, Mode, OnFailure, OnRemove, WebhookType};

use super::*;

fn import(text: &str) -> Result<Imported, ImportError> {
    kubewarden(&[Source { file: "in.yaml".into(), bytes: text.into() }], "kubewarden")
}

fn loaded(text: &str) -> (Config, Imported) {
    let imported = import(text).unwrap();
    (
        wadmit_core::config::Source::parse(imported.config.as_bytes(), Path::new("wadmit.yaml"))
            .unwrap()
            .config,
        imported,
    )
}

/// With rules and a module, and then these lines of its spec.
fn manifest(kind: &str, metadata: &str, spec: &str) -> String {
    let module = if kind.ends_with("Group") { "" } else { "module: ghcr.io/acme/p:v1" };
    format!(
        "---\napiVersion: policies.kubewarden.io/v1\nkind: {kind}\nmetadata: {{{metadata}}}\nspec:\n  \
         rules: [{{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE]}}]\n  \
         {module}\n  {}\n",
        spec.replace('\n', "\n  ")
    )
}

fn cluster_wide(name: &str, spec: &str) -> String {
    manifest("ClusterAdmissionPolicy", &format!("name: {name}"), spec)
}

fn group(expression: &str) -> String {
    let members = "{a: {module: 'ghcr.io/other/a:1'}, b: {module: 'https://b.example/b.wasm'}}";
    let spec = format!("policies: {members}\nmessage: m\nexpression: {expression:?}");
    manifest("ClusterAdmissionPolicyGroup", "name: g", &spec)
}

#[track_caller]
fn assert_warns(imported: &Imported, label: &str, text: &str) {
    let says = |warning: &String| {
        warning.split_once(": ").is_some_and(|(labels, said)| {
            labels.split(", ").any(|each| each == label) && said.contains(text)
        })
    };
    assert!(imported.warnings.iter().any(says), "{label}: {text}\n{:#?}", imported.warnings);
}

#[test]
fn a_policy_stays_fail_closed_whatever_its_failure_policy() {
    let text = cluster_wide("a", "") + &cluster_wide("b", "failurePolicy: Ignore");
    let (config, imported) = loaded(&text);
    let policies: Vec<_> = config.webhooks.iter().map(|webhook| webhook.failure_policy).collect();
    assert_eq!(policies, [FailurePolicy::Fail, FailurePolicy::Ignore]);
    for webhook in &config.webhooks {
        assert_eq!(webhook.kind, WebhookType::Validating);
        assert_eq!(webhook.plugins[0].on_failure, OnFailure::Deny);
    }
    assert_warns(&imported, "b", "onFailure: allow");
}

#[test]
fn a_mutator_fails_rather_than_have_a_removal_dropped() {
    for text in
        [cluster_wide("m", "mutating: true"), "m: {module: x, allowedToMutate: true}".into()]
    {
        let (config, imported) = loaded(&text);
        assert_eq!(config.webhooks[0].kind, WebhookType::Mutating);
        assert_eq!(config.webhooks[0].plugins[0].on_remove, OnRemove::Fail);
        assert_warns(&imported, "m", "allowRemove");
    }
}

#[test]
fn monitor_becomes_shadow_only_under_the_key_that_kubewarden_reads() {
    let mode = |text: &str| loaded(text).0.webhooks[0].plugins[0].mode;
    assert_eq!(mode(&cluster_wide("p", "mode: monitor")), Mode::Shadow);
    assert_eq!(mode("p: {module: x, policyMode: monitor}"), Mode::Shadow);
    assert_eq!(mode("p: {module: x, mode: monitor}"), Mode::Enforce);
    assert_warns(&loaded("p: {module: x, mode: monitor}").1, "p", "`mode` is not carried over");
}

#[test]
fn the_registration_is_kept() {
    let spec = "namespaceSelector: {matchLabels: {env: prod}}\nobjectSelector: {matchLabels: {a: b}}\n\
                matchConditions: [{name: c, expression: \"request.name != 'x'\"}]\nmatchPolicy: Exact\n\
                timeoutSeconds: 20\ntimeoutEvalSeconds: 7\nmessage: Ask us\nsideEffects: None";
    let (config, imported) = loaded(&cluster_wide("p", spec));
    let webhook = &config.webhooks[0];
    assert_eq!(webhook.path, "/validate/clusterwide-p");
    assert_eq!(json!(webhook.rules[0].resources), json!(["pods"]));
    assert_eq!(json!(webhook.namespace_selector), json!({"matchLabels": {"env": "prod"}}));
    assert_eq!(json!(webhook.object_selector), json!({"matchLabels": {"a": "b"}}));
    assert_eq!(webhook.match_conditions[0].expression, "request.name != 'x'");
    assert_eq!(webhook.match_policy.as_deref(), Some("Exact"));
    assert_eq!(
        [webhook.timeout, webhook.plugins[0].limits.timeout],
        [20, 7].map(Duration::from_secs)
    );
    assert_eq!(
        (&webhook.exempt.namespaces[..], webhook.exempt.system),
        (&["kubewarden".into()][..], false)
    );
    for text in ["\"Ask us\" is not carried over", "matchLabels", "background audit"] {
        assert_warns(&imported, "p", text);
    }
}

#[test]
fn a_namespaced_policy_stays_in_its_namespace_and_gains_no_lookups() {
    let spec = "contextAwareResources: [{apiVersion: v1, kind: Pod}]";
    let (config, imported) = loaded(&manifest("AdmissionPolicy", "name: p, namespace: team", spec));
    let webhook = &config.webhooks[0];
    assert_eq!(webhook.path, "/validate/namespaced-team-p");
    let selector = json!({"matchLabels": {"kubernetes.io/metadata.name": "team"}});
    assert_eq!(json!(webhook.namespace_selector), selector);
    assert_eq!(webhook.rules[0].scope.as_deref(), Some("Namespaced"));
    assert!(webhook.plugins[0].lookups.is_empty());
    assert_warns(&imported, "team/p", "`contextAwareResources` is not carried over");
}

#[test]
fn mutators_keep_the_order_in_which_kubernetes_called_them() {
    let text = manifest("AdmissionPolicy", "name: a", "")
        + &cluster_wide("z", "")
        + &cluster_wide("b", "");
    let (config, imported) = loaded(&text);
    let names: Vec<_> = config.webhooks.iter().map(|webhook| &webhook.plugins[0].name).collect();
    assert_eq!(names, ["b", "z", "a"]);
    assert_warns(&imported, "a", "taken to be in `default`");
}

#[test]
fn resources_become_lookups_except_secrets() {
    let kinds = [
        ("v1", "Node"),
        ("v1", "Secret"),
        ("networking.k8s.io/v1", "NetworkPolicy"),
        ("networking.k8s.io/v1beta1", "NetworkPolicy"),
        ("acme.io/v1", "Ingress"),
    ];
    let kinds = kinds.map(|(api_version, kind)| json!({"apiVersion": api_version, "kind": kind}));
    let imported =
        import(&cluster_wide("p", &format!("contextAwareResources: {}", json!(kinds)))).unwrap();
    let config = yaml::parse(imported.config.as_bytes()).unwrap().remove(0).value;
    let want = json!(["nodes", "networkpolicies.networking.k8s.io", "ingresses.acme.io"]);
    assert_eq!(config["webhooks"][0]["plugins"][0]["lookups"], want);
    for text in ["Secrets are not granted", "a Node now has only", "ingresses.acme.io"] {
        assert_warns(&imported, "p", text);
    }
}

#[test]
fn host_capabilities_bound_the_lookups_and_the_rest_are_reported() {
    for (capabilities, lookups, warning) in [
        ("[]", 0, "neither get nor list"),
        ("[net/*]", 0, "not supported: net/v1/dns_lookup_host"),
        ("[oci/v2/verify]", 0, "registries: [HOST]"),
        ("[kubernetes/get_resource]", 1, "more than its hostCapabilities"),
        ("[kubernetes/can_i]", 1, "neither get nor list"),
        ("['*']", 1, "can_i needs `lookups: [subjectaccessreviews.authorization.k8s.io]`"),
        ("[kubernetes/*, oci/v1/oci_manifest]", 2, "registries: [HOST]"),
    ] {
        let resources = "contextAwareResources: [{apiVersion: v1, kind: Pod}]";
        let (config, imported) =
            loaded(&format!("p: {{module: x, {resources}, hostCapabilities: {capabilities}}}"));
        let grants = &config.webhooks[0].plugins[0].lookups;
        assert_eq!(grants.len(), lookups, "{capabilities}");
        let may_review = capabilities.contains("can_i") || capabilities.contains("kubernetes/*");
        assert_eq!(grants.iter().any(|it| it.is_access_reviews()), may_review, "{capabilities}");
        assert_warns(&imported, "p", warning);
    }
}

#[test]
fn a_reference_is_kept_and_any_other_url_gets_a_file_and_a_command_that_is_safe_to_paste() {
    let (config, imported) = loaded(
        "a: {module: 'registry://ghcr.io/acme/p:v1'}\nb: {module: 'ghcr.io/acme/p:v1'}\n\
         c: {module: 'https://one.example/policy.wasm'}\nd: {module: \"https://two.example/policy.wasm?a='$b\"}\n\
         e: {module: 'file:///my%20policies/e.wasm'}",
    );
    let files: Vec<_> = config.webhooks.iter().map(|webhook| &webhook.plugins[0].module).collect();
    let want = [
        "oci://ghcr.io/acme/p:v1",
        "oci://ghcr.io/acme/p:v1",
        "./policy.wasm",
        "./policy-2.wasm",
        "/my policies/e.wasm",
    ];
    assert_eq!(files, want.map(Path::new));
    assert_eq!(Vec::from_iter(config.sources.iter().map(|it| &it.prefix)), ["ghcr.io/acme/"]);
    assert_eq!(
        imported.downloads,
        [
            "kwctl pull --output-path policy.wasm 'https://one.example/policy.wasm'",
            r"kwctl pull --output-path policy-2.wasm 'https://two.example/policy.wasm?a='\''$b'",
        ]
    );
}

#[test]
fn settings_mean_what_they_meant_to_whoever_read_the_file() {
    let settings = |text: &str| loaded(text).0.webhooks[0].plugins[0].settings.clone();
    let written = "settings: {country: no, n1: 9007199254740993, s: '1', yes1: true}";
    let want = |no| json!({"country": no, "n1": 9007199254740993u64, "s": "1", "yes1": true});
    assert_eq!(settings(&format!("\u{feff}p: {{module: x, {written}}}\r\n")), want(json!("no")));
    assert_eq!(settings(&cluster_wide("p", written)), want(json!(false)));
    assert_eq!(settings("p: {module: x, settings: null}"), json!({}));
}

#[test]
fn names_that_kubernetes_refuses_in_a_path_get_another_path() {
    let (config, imported) =
        loaded("My_Policy: {module: x}\nmy-policy: {module: x}\nkind: {module: x}");
    let paths: Vec<_> = config.webhooks.iter().map(|webhook| &webhook.path).collect();
    assert_eq!(paths, ["/validate/my-policy", "/validate/kind", "/validate/my-policy-2"]);
    assert_warns(&imported, "My_Policy", "its path is /validate/my-policy,");
    assert_warns(&imported, "kind", "has no rules");
}

#[test]
fn a_group_keeps_its_expression_its_message_and_the_members_that_it_calls() {
    for text in ["a() || b()", "!(b() && a( ))\n&& b()", "(a() && b()) == false"] {
        let (config, _) = loaded(&(group(text) + "  mode: monitor\n"));
        let (webhook, group) = (&config.webhooks[0], config.webhooks[0].group.as_ref().unwrap());
        assert_eq!((&*webhook.path, webhook.plugins.len()), ("/validate/clusterwide-group-g", 2));
        let expression = wadmit_core::matching::GroupExpression::parse(text, &["a", "b"]).unwrap();
        assert_eq!((&group.expression, group.message.as_deref()), (&expression, Some("m")));
        assert_eq!((group.mode.as_str(), group.on_failure), ("shadow", OnFailure::Deny));
    }
    let listed =
        "g: {policies: [{name: a, module: x}, {name: b, module: x}], expression: a() || b()}";
    assert_eq!(loaded(listed).0.webhooks[0].plugins[1].name, "b");
    assert_warns(&loaded(&group("a()")).1, "g", "b is not carried over");
    let (config, _) = loaded(&group("a()").replace("name: g", "name: a"));
    assert_eq!(config.webhooks[0].group.as_ref().unwrap().name, "a-group");
}

#[test]
fn a_group_with_a_wrong_expression_is_left_out_whole() {
    for expression in ["a() ||", "a() + 1", "c()"] {
        let (config, imported) = loaded(&(group(expression) + &cluster_wide("p", "")));
        let kept = (config.webhooks.len(), config.sources.len(), imported.downloads.len());
        assert_eq!(kept, (1, 1, 0), "{expression}");
        let reason = &imported.left_out[0];
        assert!(reason.starts_with("in.yaml:2: g: `expression`: at line 1 and column"), "{reason}");
    }
}

#[test]
fn a_policy_that_would_not_load_is_left_out_with_the_reason() {
    let (config, imported) = loaded(&cluster_wide("p", "").replace("[pods]", "[Pods]"));
    assert!(config.webhooks.is_empty());
    assert!(
        imported.left_out[0].contains("p: rules[0].resources[0]: \"Pods\""),
        "{:?}",
        imported.left_out
    );
}

#[test]
fn other_objects_are_reported() {
    let server =
        "apiVersion: policies.kubewarden.io/v1\nkind: PolicyServer\nmetadata: {name: default}\n";
    let (_, imported) = loaded(&(server.to_owned() + &cluster_wide("p", "")));
    assert_warns(&imported, "PolicyServer default", "not a policy");
}

#[test]
fn policies_are_found_inside_a_config_map() {
    let map = |name, data| {
        let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data});
        format!("---\n{map}\n")
    };
    let manifests = cluster_wide("a", "") + &cluster_wide("b", "");
    let text = map("defaults", json!({"all.yaml": manifests, "notes": "not: [yaml"}))
        + &map("server", json!({"policies.yml": r#"{"c": {"module": "x"}}"#}))
        + &map("other", json!({"a": "b"}));
    let (config, imported) = loaded(&text);
    let names: Vec<_> = config.webhooks.iter().map(|webhook| &webhook.plugins[0].name).collect();
    assert_eq!(names, ["c", "a", "b"]);
    let about_maps = imported.warnings.iter().filter(|warning| warning.contains("ConfigMap"));
    assert_eq!(
        Vec::from_iter(about_maps),
        ["ConfigMap other: not carried over: it holds no policy"]
    );

    let broken = map("m", json!({"p.yaml": cluster_wide("p", "mode: 1")}));
    let error = import(&broken).err().unwrap().to_string();
    assert!(error.starts_with("in.yaml:2: p.yaml:2: p: `mode`"), "{error}");
}

#[test]
fn only_a_policy_that_may_cover_kube_system_is_said_to() {
    let by_name = |operator| {
        let key = "kubernetes.io/metadata.name";
        format!(
            "namespaceSelector: {{matchExpressions: [{{key: {key}, operator: {operator}, values: [kube-system]}}]}}"
        )
    };
    let spared = cluster_wide("not-in", &by_name("NotIn"))
        + &manifest("AdmissionPolicy", "name: a, namespace: team", "")
        + &cluster_wide("nodes", "").replace("[pods]", "[nodes], scope: Cluster");
    let about = |text: &str| {
        let warnings = loaded(text).1.warnings.into_iter().filter(|it| it.contains("kube-system"));
        Vec::from_iter(warnings.map(|it| it.split_once(": ").unwrap().0.to_owned()))
    };
    assert_eq!(about(&spared), [""; 0]);
    let covering = cluster_wide("all", "")
        + &cluster_wide("in", &by_name("In"))
        + &cluster_wide("labelled", "namespaceSelector: {matchLabels: {a: b}}");
    assert_eq!(about(&(spared + &covering)), ["all, in, labelled"]);
}

#[test]
fn bad_input_names_its_place_and_cause() {
    for (text, cause) in [
        ("", "found no policies"),
        ("a: [", "in.yaml:"),
        ("a: {module: x}\nb: {settings: {}}", "in.yaml:2: b: it has no `module`"),
        ("a: {module: x, policyMode: audit}", "`policyMode`: unknown variant `audit`"),
        ("a: {module: x, allowedToMutate: yes}", "`allowedToMutate`: invalid type"),
        ("a: {module: x, settings: [1]}", "`settings`: invalid type"),
        (&manifest("AdmissionPolicy", "", ""), "has no `metadata.name`"),
    ] {
        let error = import(text).err().unwrap().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}
