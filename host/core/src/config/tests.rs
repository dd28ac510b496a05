use std::{path::Path, time::Duration};

use serde_json::json;

use super::*;

fn source(text: &str) -> Result<Source, Problems> {
    Source::parse(text.as_bytes(), Path::new("/etc/c.yaml"))
}

fn parse(text: &str) -> Result<Config, Problems> {
    source(text).map(|source| source.config)
}

/// With these entries, in flow style, in its only webhook.
fn webhook(entries: &str) -> Result<Webhook, Problems> {
    let config = parse(&format!("webhooks: [{{path: /p, plugins: [], {entries}}}]"))?;
    Ok(config.webhooks[0].clone())
}

fn plugin(entries: &str) -> Result<Plugin, Problems> {
    let config =
        parse(&format!("webhooks: [{{path: /p, plugins: [{{module: m.wasm, {entries}}}]}}]"))?;
    Ok(config.webhooks[0].plugins[0].clone())
}

#[track_caller]
fn assert_only_problem<T: std::fmt::Debug>(result: Result<T, Problems>, part: &str) {
    let problems = result.expect_err(part);
    assert!(matches!(problems.lines(), [line] if line.contains(part)), "{part:?} in:\n{problems}");
}

#[test]
fn the_least_config_gets_every_default() {
    let config =
        source("webhooks:\n- path: /a\n  plugins:\n  - module: sub/m.v2.wasm.gz\n").unwrap();
    let webhook = &config.config.webhooks[0];
    assert_eq!(
        (webhook.kind, webhook.failure_policy),
        (WebhookType::Mutating, FailurePolicy::Ignore)
    );
    assert_eq!(
        (webhook.timeout, webhook.check_finalizer_removal),
        (Duration::from_secs(10), false)
    );
    let expected = Plugin {
        pull: None,
        name: "m.v2".into(),
        module: "/etc/sub/m.v2.wasm.gz".into(),
        sha256: None,
        settings: json!({}),
        settings_files: Default::default(),
        lookups: vec![],
        registries: vec![],
        allow_remove: vec![],
        allow_invalid: vec![],
        on_remove: OnRemove::Drop,
        mode: Mode::Enforce,
        overrides: vec![],
        on_failure: OnFailure::Allow,
        limits: Limits { timeout: Duration::from_secs(1), memory: 64 << 20 },
        team: None,
    };
    assert_eq!(webhook.plugins, [expected]);
    assert_eq!(config.locate("/webhooks/0/plugins/0/module"), "/etc/c.yaml:4");
    assert_eq!(config.locate("/webhooks/0/plugins/0/settings"), "/etc/c.yaml:4");
}

#[test]
fn the_defaults_that_editors_show_are_the_real_ones() {
    let defaults = |of: &serde_json::Value| {
        let keys = of["properties"].as_object().unwrap().iter();
        let entries = keys.filter_map(|(key, of)| Some(format!("{key}: {}", of.get("default")?)));
        entries.collect::<Vec<_>>().join(", ")
    };
    let of_webhook = &SCHEMA["properties"]["webhooks"]["items"];
    let of_plugin = &of_webhook["properties"]["plugins"]["items"];
    let limits = defaults(&of_plugin["properties"]["limits"]);
    assert_eq!(plugin(&format!("{}, limits: {{{limits}}}", defaults(of_plugin))), plugin(""));
    let exempt = defaults(&of_webhook["properties"]["exempt"]);
    let entries = format!("{}, exempt: {{{exempt}}}", defaults(of_webhook));
    let spelt_out =
        Webhook { match_policy: None, reinvocation_policy: None, ..webhook(&entries).unwrap() };
    assert_eq!(spelt_out, webhook("").unwrap());
}

#[test]
fn a_webhook_that_fails_closed_has_plugins_that_do_too() {
    let plugins = "[{module: a.wasm}, {module: b.wasm, onFailure: allow}, {module: c.wasm, onFailure: error}]";
    let config =
        parse(&format!("webhooks: [{{path: /p, failurePolicy: Fail, plugins: {plugins}}}]"));
    let policies: Vec<_> =
        config.unwrap().webhooks[0].plugins.iter().map(|p| p.on_failure).collect();
    assert_eq!(policies, [OnFailure::Deny, OnFailure::Allow, OnFailure::Error]);
}

#[test]
fn a_webhook_adds_to_the_exemptions_of_the_config() {
    let text = "exempt: {namespaces: [a], label: x, system: no}
webhooks: [{path: /p, plugins: [], exempt: {namespaces: [a, b], users: [u], label: z}}]";
    let expected = Exempt {
        namespaces: vec!["a".into(), "b".into()],
        users: vec!["u".into()],
        groups: vec![],
        system: false,
        label: Some("z".into()),
    };
    assert_eq!(parse(text).unwrap().webhooks[0].exempt, expected);
}

#[test]
fn every_problem_is_reported_at_once_with_its_place() {
    let text = "\
version: 2
webhooks:
  - path: /Mutate_Pods
    failurepolicy: Fail
    timeoutSeconds: 31
    plugins:
      - modul: a.wasm
        mode: shadwo
      - module: b.wasm
        lookups: nodes
        lookups: [secrets]
      - module: old/b.wasm.gz
    settings: {}
";
    let expected = [
        "1:1: version: must be 1, not 2",
        "3:5: webhooks[0].path: Kubernetes takes only lower-case letters",
        "4:5: webhooks[0].failurepolicy: unknown key; did you mean `failurePolicy`?",
        "5:5: webhooks[0].timeoutSeconds: must be from 1 to 30",
        "7:9: webhooks[0].plugins[0].modul: unknown key; did you mean `module`?",
        "8:9: webhooks[0].plugins[0].mode: must be enforce or warn or shadow or skip, not shadwo; did you mean `shadow`?",
        "11:9: webhooks[0].plugins[1].lookups: this key is already on line 10",
        "11:19: webhooks[0].plugins[1].lookups[0]: Secrets are granted only by namespace",
        "12:9: webhooks[0].plugins[2]: the plugin on line 9 is already called b",
        "13:5: webhooks[0].settings: unknown key here, though `plugin` has it: check the indentation",
    ];
    let problems = parse(text).unwrap_err();
    assert_eq!(problems.lines().len(), expected.len(), "{problems}");
    for (line, start) in problems.lines().iter().zip(expected) {
        assert!(line.starts_with(&format!("/etc/c.yaml:{start}")), "{line}");
    }
}

#[test]
fn json_problems_have_places_too() {
    let text = "{\n\t\"webhooks\": [\n\t\t{\"path\": \"/a\", \"plugins\": [], \"typ\": 1}\n\t]\n}";
    assert_only_problem(
        parse(text),
        "c.yaml:3:34: webhooks[0].typ: unknown key; did you mean `type`?",
    );
}

#[test]
fn a_file_cut_short_is_never_an_empty_config() {
    assert_eq!(parse("webhooks: []").unwrap().webhooks, []);
    let yaml = "# ours\nversion: 1\nwebhooks:\n  - path: /p\n    plugins:\n      - module: m.wasm";
    for whole in [yaml, r#"{"webhooks":[{"path":"/p","plugins":[{"module":"m.wasm"}]}]}"#] {
        parse(whole).unwrap();
        for end in 0..whole.len() {
            assert!(parse(&whole[..end]).is_err(), "{:?}", &whole[..end]);
        }
    }
    assert_only_problem(parse("# nothing\n---\n"), "the file is empty");
    assert_only_problem(parse("webhooks: []\n\0\0\0"), "2:1: a zero byte");
    assert_only_problem(parse("webhooks: []\n---\nwebhooks: []"), "3:1: a second document");
}

#[test]
fn paths_are_those_that_a_service_reference_takes() {
    let paths = |paths: &[&str]| {
        let hooks: Vec<_> = paths.iter().map(|path| json!({"path": path, "plugins": []})).collect();
        parse(&json!({"webhooks": hooks}).to_string())
    };
    let good = paths(&["/", "/a/b.c-d/"]).unwrap();
    assert_eq!([&good.webhooks[0].path, &good.webhooks[1].path], ["/", "/a/b.c-d"]);
    for bad in ["/A", "/a_b", "/a//b", "//", "/a?b", "/-a", "/a/../b"] {
        assert_only_problem(paths(&[bad]), "Kubernetes takes only");
    }
    assert_only_problem(paths(&["a"]), "must start with a slash");
    assert_only_problem(paths(&["/a", "/a/"]), "/a is already served");
}

#[test]
fn amounts_are_read_as_people_write_them() {
    let limits =
        |entry: String| plugin(&format!("limits: {{{entry}}}")).map(|plugin| plugin.limits);
    for (text, millis) in [
        ("250ms", 250),
        ("1.5s", 1500),
        (".5s", 500),
        ("2 s", 2000),
        ("1s500ms", 1500),
        ("0.5m", 30_000),
    ] {
        assert_eq!(
            limits(format!("timeout: {text}")).unwrap().timeout.as_millis(),
            millis,
            "{text}"
        );
    }
    let mi = 1 << 20;
    for (text, bytes) in [
        ("32Mi", 32 * mi),
        ("32 MiB", 32 * mi),
        ("0.5Gi", 512 * mi),
        ("1Gi", 1024 * mi),
        ("32M", 32_000_000),
        ("32MB", 32_000_000),
        ("1e8", 100_000_000),
        ("1048576", mi),
    ] {
        assert_eq!(limits(format!("memory: {text}")).unwrap().memory, bytes, "{text}");
    }
    for (entry, why) in [
        ("timeout: 5", "needs a unit: 5s or 5ms"),
        ("timeout: 0s", "from 1ms to 30s"),
        ("timeout: 31s", "from 1ms to 30s"),
        ("timeout: soon", "not a duration"),
        ("memory: 64m", "write 64Mi"),
        ("memory: 64", "64 is 64 bytes"),
        ("memory: 1025Mi", "from 64Ki to 1024Mi"),
        ("memory: -1Mi", "from 64Ki"),
        ("memory: lots", "not an amount"),
    ] {
        assert_only_problem(limits(entry.into()), why);
    }
}

#[test]
fn a_grants_fields_and_index_must_be_pointers_that_can_be_cached() {
    for (grant, why) in [
        ("{resource: pods, fields: [spec.x]}", "fields[0]: \"spec.x\" is not a JSON pointer"),
        ("{resource: pods, fields: ['']}", "is not a JSON pointer to a field"),
        ("{resource: pods, fields: []}", "must not be empty"),
        ("{resource: pods, fields: null}", "fields: "),
        ("{resource: pods, fields: [/metadata/managedFields]}", "is never cached"),
        (
            "{resource: pods, fields: [/a/0/b], index: [/a/*/b]}",
            "index[0]: \"/a/*/b\" is not among",
        ),
        ("{resource: nodes, index: [/spec/podCIDR]}", "add it to `fields`"),
        ("nodes, {resource: nodes, fields: [/spec]}", "with and without `fields`"),
    ] {
        assert_only_problem(plugin(&format!("lookups: [{grant}]")), why);
    }
    plugin("lookups: [{resource: pods, fields: [/a], index: [/a/*/b, /metadata/name]}]").unwrap();
}

#[test]
fn grants_have_a_short_and_a_long_form() {
    let plugin = plugin(
        "lookups: [rayjobs.ray.io, {resource: secrets, namespaces: [a], names: [b]}],
         registries: ['Harbor.IO:5000', {host: '[::1]:80', authSecret: ns/pull, caFile: ca.pem, authHosts: [auth.io]}]",
    )
    .unwrap();
    let [rayjobs, secrets] = &plugin.lookups[..] else { panic!("{plugin:?}") };
    assert_eq!([&rayjobs.resource, &rayjobs.group], ["rayjobs", "ray.io"]);
    assert_eq!([&secrets.namespaces[..], &secrets.names[..]], [["a"], ["b"]]);
    assert_eq!(plugin.registries[0].host, "harbor.io:5000");
    let expected = RegistryGrant {
        host: "[::1]:80".into(),
        auth_secret: Some(SecretName { namespace: Some("ns".into()), name: "pull".into() }),
        ca_file: Some("/etc/ca.pem".into()),
        trusted_root: None,
        auth_hosts: vec!["auth.io".into()],
        ca_folder: None,
    };
    assert_eq!(plugin.registries[1], expected);
}

#[test]
fn plugin_mistakes_are_named() {
    for (entries, why) in [
        ("lookups: [Nodes]", "lower-case plural"),
        ("lookups: ['*']", "not a resource"),
        ("lookups: nodes", "must be a list; write [nodes]"),
        ("lookups: [{resource: secrets, names: [a]}]", "only by namespace"),
        ("lookups: [{resource: secrets, namespaces: []}]", "must not be empty"),
        ("lookups: [{resource: secrets, namespaces: null}]", "has no value"),
        ("lookups: [{resource: pods, namespaces: ['*']}]", "no wildcards"),
        ("registries: ['https://a.io']", "no scheme"),
        ("registries: [a.io/hub]", "no scheme, path"),
        ("registries: [a.io, A.io]", "already granted"),
        ("registries: [{host: a.io, authSecret: a/b/c}]", "namespace/name"),
        ("allowRemove: [spec.volumes]", "not a JSON pointer"),
        ("sha256: abc", "64 hex digits"),
        ("name: no", "YAML reads this as false; put quotes around it"),
        ("\u{a0}mode: shadow", "has a no-break space"),
        ("allow_remove: []", "did you mean `allowRemove`?"),
    ] {
        assert_only_problem(plugin(entries), why);
    }
    let digest = plugin(&format!("sha256: 'sha256:{}'", "AB".repeat(32))).unwrap().sha256;
    assert_eq!(digest, Some("ab".repeat(32)));
}

#[test]
fn webhook_mistakes_are_named() {
    let rule = |key: &str, value| {
        let mut rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]});
        rule[key] = value;
        format!("rules: [{rule}]")
    };
    for (entries, why) in [
        (rule("operations", json!(["create"])), "did you mean `CREATE`?"),
        (rule("operations", json!(["*", "CREATE"])), "wants it alone"),
        (rule("apiGroups", json!(["core"])), "the core group is written \"\""),
        (rule("apiGroups", json!(["apps/v1"])), "versions go in apiVersions"),
        (rule("apiVersions", json!([])), "must not be empty"),
        (rule("resources", json!(["Pod"])), "lower-case plural"),
        (rule("resources", json!(["pods/*", "pods/exec"])), "already covers"),
        (rule("resources", json!(["pods", "*"])), "already covers"),
        ("objectSelector: {app: web}".into(), "the keys here are matchLabels, matchExpressions"),
        ("objectSelector: {matchLabels: {a: true}}".into(), "put quotes around it"),
        ("objectSelector: {matchLabels: {a b: c}}".into(), "at most 63 letters"),
        (
            "objectSelector: {matchExpressions: [{key: a, operator: In}]}".into(),
            "at least one value",
        ),
        (
            "namespaceSelector: {matchExpressions: [{key: a, operator: Exists, values: [b]}]}"
                .into(),
            "takes no values",
        ),
        (
            "matchConditions: [{name: a, expression: x}, {name: a, expression: z}]".into(),
            "already named a",
        ),
        ("matchConditions: [{name: wadmit.dev/a, expression: x}]".into(), "are kept for"),
        ("matchConditions: [{name: a}]".into(), "`expression` is missing"),
        ("type: validating, reinvocationPolicy: IfNeeded".into(), "only a mutating webhook"),
        ("timeout: 5".into(), "did you mean `timeoutSeconds`?"),
    ] {
        assert_only_problem(webhook(&entries), why);
    }
    webhook(&rule("resources", json!(["*", "pods/exec", "*/status"]))).unwrap();
}

#[test]
fn a_rejected_value_causes_no_second_problem() {
    let expression = |entries| format!("objectSelector: {{matchExpressions: [{{{entries}}}]}}");
    for (entries, why) in [
        (expression("key: a, operator: Exist"), "did you mean `Exists`?"),
        (expression("key: a"), "`operator` is missing"),
        (expression("key: a, operator: In, values: b"), "write [b]"),
        (expression("key: a, operator: In, values: [b c]"), "not a label's value"),
        ("rules: [pods]".into(), "must be a map"),
        (
            "rules: [{apiGroups: [''], apiVersions: [v1], operations: ['*'], resources: ['*', Pods]}]"
                .into(),
            "lower-case plural",
        ),
    ] {
        assert_only_problem(webhook(&entries), why);
    }
    for two in ["[{plugins: []}, {plugins: []}]", "[{path: /p, plugins: [a.wasm, {module: b}]}]"] {
        assert_eq!(parse(&format!("webhooks: {two}")).unwrap_err().lines().len(), 2, "{two}");
    }
}

#[test]
fn a_key_with_no_value_is_absent_except_in_settings() {
    assert_eq!(plugin("name: , mode: , onFailure: , limits: {memory: }, settings: "), plugin(""));
    assert_eq!(webhook("type: , rules: , timeoutSeconds: , exempt: {system: }"), webhook(""));
    assert_eq!(
        plugin("settings: {a: , b: [~]}").unwrap().settings,
        json!({"a": null, "b": [null]})
    );
}
