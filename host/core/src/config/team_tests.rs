use std::path::Path;

use serde_json::{Value, json};

use super::*;
use crate::review::Request;

/// With these further entries, in flow style, in its only team.
fn config(ceiling: &str) -> Result<Config, Problems> {
    let team = format!("{{name: t, files: t/*.yaml, namespaces: [t, t-*], {ceiling}}}");
    let text = format!("modules: /m\nexempt: {{label: skip}}\nwebhooks: []\ninclude: [{team}]");
    Source::parse(text.as_bytes(), Path::new("/etc/c.yaml")).map(|source| source.config)
}

fn files(ceiling: &str, texts: &[&str], excess: Excess) -> Result<TeamSource, Problems> {
    let config = config(ceiling).unwrap();
    let files = (1..).zip(texts).map(|(n, text)| (format!("{n}.yaml"), (*text).to_owned()));
    TeamSource::parse(files.collect(), &config.include[0], &config, excess)
}

/// With these entries in the team's only webhook.
fn webhook(ceiling: &str, entries: &str, excess: Excess) -> Result<Webhook, Problems> {
    let plugins = if entries.starts_with("plugins") { "" } else { "plugins: []," };
    let text = format!("webhooks: [{{path: /p, {plugins} {entries}}}]");
    files(ceiling, &[&text], excess).map(|mut source| source.webhooks.remove(0))
}

fn plugin(entries: &str) -> String {
    format!("plugins: [{{module: m.wasm, {entries}}}]")
}

fn rule(groups: &str, resources: &str) -> String {
    let lists = format!("apiGroups: [{groups}], resources: [{resources}]");
    format!("rules: [{{apiVersions: [v1], operations: [CREATE], {lists}}}]")
}

/// Each rule as its groups, its resources and its scope.
fn rules(webhook: &Webhook) -> Value {
    webhook.rules.iter().map(|it| json!([it.api_groups, it.resources, it.scope])).collect()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, Problems>, part: &str) {
    let problems = result.expect_err(part);
    assert!(matches!(problems.lines(), [line] if line.contains(part)), "{part:?} in:\n{problems}");
}

#[test]
fn mistakes_in_an_include_are_named() {
    let parse = |text: String| Source::parse(text.as_bytes(), Path::new("c.yaml"));
    let team = "{name: t, files: t/*.yaml, namespaces: [t]}";
    for (from, to, why) in [
        (", namespaces: [t]", "", "`namespaces` is missing"),
        ("[t]", "[]", "must not be empty"),
        ("[t]", "['t.*']", "with * for any text"),
        ("name: t", "name: t/u", "lower-case letters"),
        ("t/*.yaml", "t/**/*.yaml", "in one folder"),
        ("t/*.yaml", "t/", "in one folder"),
        ("}", ", resources: }", "has no value"),
        ("}", ", resources: ['*']}", "is not a resource"),
        ("}", ", lookups: [{resource: pods, namespaces: [u]}]}", "u is not among the team's"),
        ("[t]", "['t-*'], lookups: [secrets]", "only by namespace"),
        ("}", "}, {name: t, files: u.yaml, namespaces: [u]}", "already named t"),
    ] {
        assert_refused(parse(format!("webhooks: []\ninclude: [{}]", team.replace(from, to))), why);
    }
    let with =
        |path| parse(format!("webhooks: [{{path: {path}, plugins: []}}]\ninclude: [{team}]"));
    assert_refused(with("/t/p"), "the paths under /t are team t's");
    with("/tt/p").unwrap();
}

#[test]
fn what_a_ceiling_does_not_give_is_refused_at_its_place() {
    let listed = "resources: [pods, deployments.apps, nodes]";
    let maps = "lookups: [{resource: configmaps, namespaces: [t], names: [a], fields: [/data/a]}]";
    let login = "registries: [{host: r.io, authSecret: pull}]";
    let lookup = |entries| plugin(&format!("lookups: [{{resource: configmaps, {entries}}}]"));
    let registry = |entries| plugin(&format!("registries: [{{host: r.io, {entries}}}]"));
    for (ceiling, entries, why) in [
        ("", rule("''", "pods, secrets"), "rules[0].resources[1]: secrets is outside"),
        ("", rule("apps, ''", "secrets"), "secrets is outside"),
        ("", rule("'*'", "secrets"), "is outside"),
        ("", rule("''", "'*'"), "this covers Secrets"),
        ("", rule("'*'", "'*/*'"), "this covers Secrets"),
        ("", rule("''", "namespaces"), "namespaces is outside"),
        ("", rule("''", "pods").replace("}]", ", scope: Cluster}]"), "scope: must be Namespaced"),
        (listed, rule("''", "nodes"), "nodes are in no namespace"),
        (listed, rule("''", "services"), "which is `resources: [pods, deployments.apps, nodes]`"),
        (listed, rule("''", "pods/exec"), "pods/exec is outside"),
        (listed, rule("''", "pods/*"), "pods/* is outside"),
        (listed, rule("apps", "'*'"), "*.apps is outside"),
        (listed, rule("'*'", "pods"), "pods.* is outside"),
        (listed, rule("'', x.io", "pods"), "apiGroups[1]: the ceiling of team t has none"),
        ("", "matchConditions: [{name: c, expression: 'true) || (true'}]".into(), "does not parse"),
        ("", "matchConditions: [{name: c, expression: reqest.dryRun}]".into(), "mean `request`"),
        ("", "failurePolicy: Fail".into(), "which is `failurePolicy: Ignore`"),
        ("", "exempt: {system: false}".into(), "exempt.system: a team cannot undo"),
        ("", "exempt: {label: other}".into(), "exempt.label: a team cannot undo"),
        ("", plugin("limits: {timeout: 2s}"), "limits.timeout: is above"),
        ("limits: {memory: 32Mi}", plugin("limits: {memory: 33Mi}"), "`memory: 32Mi`"),
        ("", plugin("lookups: [nodes]"), "has no nodes in its `lookups`"),
        ("lookups: [configmaps]", lookup("namespaces: [t, u]"), "u is not among the namespaces"),
        (maps, lookup("namespaces: [t-a]"), "only with `namespaces: [t], names: [a], fields:"),
        (maps, lookup("names: [a, b]"), "only with"),
        (maps, lookup("fields: [/data]"), "only with"),
        (maps, lookup("index: [/data/b]"), "only with"),
        ("", registry(""), "has no r.io in its `registries`"),
        (login, registry("authSecret: u/pull"), "has no such login"),
        (login, registry("authHosts: [x.io]"), "has no x.io for r.io"),
        (login, registry("authSecret: pull, caFile: ca.pem"), "only with the ceiling's `caFile`"),
        (login, registry("caFile: ../u/ca.pem"), "caFile: must be a file beside this one"),
        (login, registry("caFile: /etc/ca.pem"), "caFile: must be a file beside this one"),
        ("", "plugins: [{module: ../m.wasm}]".into(), "must be a file in the folder of modules"),
        ("", "plugins: [{module: /m/../m.wasm}]".into(), "must be a file in the folder of modules"),
        ("", "plugins: [{module: /mm/m.wasm}]".into(), "must be a file in the folder of modules"),
    ] {
        assert_refused(webhook(ceiling, &entries, Excess::Refuse), why);
    }
}

#[test]
fn rules_are_registered_for_no_more_than_the_ceiling() {
    let listed = "resources: [pods/*, deployments.apps, namespaces]";
    let [pods, deployments] =
        [json!([[""], ["pods"], "Namespaced"]), json!([["apps"], ["deployments"], "Namespaced"])];
    for (ceiling, rule, excess, want) in [
        ("", rule("apps", "'*'"), Excess::Refuse, json!([[["apps"], ["*"], "Namespaced"]])),
        (
            listed,
            rule("''", "pods/exec"),
            Excess::Refuse,
            json!([[[""], ["pods/exec"], "Namespaced"]]),
        ),
        (listed, rule("'', apps", "pods, deployments"), Excess::Refuse, json!([pods, deployments])),
        (
            listed,
            rule("''", "pods, namespaces"),
            Excess::Refuse,
            json!([pods, [[""], ["namespaces"], "Cluster"]]),
        ),
        (listed, rule("apps", "'*/*'"), Excess::Cut, json!([deployments])),
        ("", rule("''", "secrets, pods"), Excess::Cut, json!([pods])),
        (listed, rule("''", "services"), Excess::Cut, json!([])),
    ] {
        assert_eq!(rules(&webhook(ceiling, &rule, excess).unwrap()), want, "{rule}");
    }
}

#[test]
fn what_a_plugin_leaves_out_comes_from_the_ceiling() {
    let ceiling = "limits: {timeout: 100ms, memory: 1Gi}, lookups: [secrets, {resource: pods, fields: [/spec]}],
        registries: [{host: r.io, authSecret: pull, caFile: ca.pem}, {host: s.io, authSecret: pull}]";
    let entries = plugin(
        "lookups: [pods, {resource: secrets, namespaces: [t]}], registries: [r.io, {host: s.io, caFile: ./own.pem}]",
    );
    let plugin = webhook(ceiling, &entries, Excess::Refuse).unwrap().plugins.remove(0);
    assert_eq!((plugin.limits.timeout.as_millis(), plugin.limits.memory), (100, 64 << 20));
    assert_eq!(plugin.lookups[0].fields, ["/spec"]);
    let registries =
        plugin.registries.iter().map(|it| json!([it.ca_file, it.auth_secret.is_some()]));
    assert_eq!(
        Value::from_iter(registries),
        json!([["/etc/ca.pem", true], ["/etc/t/./own.pem", false]])
    );
}

#[test]
fn a_tighter_ceiling_cuts_a_webhook_that_is_being_served() {
    let wide =
        "failurePolicy: Fail, limits: {timeout: 9s}, lookups: [nodes, pods], registries: [r.io]";
    let entries = plugin(
        "limits: {timeout: 9s}, lookups: [nodes, {resource: pods, names: [a, b]}], registries: [r.io]",
    );
    let served = webhook(wide, &format!("{entries}, failurePolicy: Fail"), Excess::Refuse).unwrap();
    let mut tight = config("lookups: [{resource: pods, names: [b, c]}]").unwrap();
    let Webhook { failure_policy, plugins, .. } = tight.confined(&served);
    let Plugin { limits, lookups, registries, .. } = &plugins[0];
    assert_eq!(
        (failure_policy, *limits, registries.len()),
        (FailurePolicy::Ignore, Limits::default(), 0)
    );
    assert_eq!(
        Value::from_iter(lookups.iter().map(|it| json!([it.resource, it.names]))),
        json!([["pods", ["b"]]])
    );
    tight.include.clear();
    assert_eq!(tight.confined(&served).plugins, []);
}

#[test]
fn a_team_sees_only_its_resources_in_its_namespaces() {
    let covers = |ceiling, namespace: &str, group: &str, name: &str| {
        let (resource, subresource) = name.split_once('/').unwrap_or((name, ""));
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
            "uid": "1", "operation": "CREATE", "namespace": namespace, "subResource": subresource,
            "resource": {"group": group, "version": "v1", "resource": resource},
        }});
        config(ceiling).unwrap().include[0]
            .covers(&Request::parse(review.to_string().into()).unwrap())
    };
    let listed = "resources: [pods, deployments.apps/scale, namespaces, nodes]";
    for (ceiling, namespace, group, resource, want) in [
        ("", "t", "", "pods/exec", true),
        ("", "t-a", "x.io", "secrets", true),
        ("", "tt", "", "pods", false),
        ("", "", "x.io", "widgets", false),
        ("", "t", "", "secrets", false),
        ("", "t", "", "namespaces", false),
        (listed, "t", "", "pods", true),
        (listed, "t", "", "pods/exec", false),
        (listed, "t", "x.io", "pods", false),
        (listed, "t", "apps", "deployments/scale", true),
        (listed, "t", "apps", "deployments", false),
        (listed, "t-a", "", "namespaces", true),
        (listed, "u", "", "namespaces", false),
        (listed, "t", "", "nodes", false),
    ] {
        assert_eq!(covers(ceiling, namespace, group, resource), want, "{resource} in {namespace}");
    }
}

#[test]
fn a_teams_files_are_read_together_and_are_bounded() {
    let at = |path: &str| format!("webhooks:\n- path: {path}\n  plugins: []\n");
    let source = files("", &[&at("/b"), &at("/")], Excess::Refuse).unwrap();
    assert_eq!(Vec::from_iter(source.webhooks.iter().map(|it| &it.path)), ["/t/b", "/t"]);
    assert_eq!(source.locate("/t", "/plugins").unwrap(), "/etc/t/2.yaml:3");

    let many: Vec<_> = (0..65).map(|n| json!({"path": format!("/{n}"), "plugins": []})).collect();
    let names = Vec::from_iter((0..65).map(|n| format!("n{n}"))).join(", ");
    let conditions = (0..58).map(|n| json!({"name": format!("c{n}"), "expression": "true"}));
    let conditions = Value::from_iter(conditions);
    let conditional = (0..5)
        .map(|n| json!({"path": format!("/{n}"), "plugins": [], "matchConditions": conditions}));
    let repeated = |times| format!("webhooks: [&a {}{}]", "x".repeat(20_000), ", *a".repeat(times));
    for (second, why) in [
        (
            at("/b/"),
            "2.yaml:2:3: webhooks[0].path: /t/b is already served by the webhook at /etc/t/1.yaml:2",
        ),
        (at("/a") + "modules: /", "2.yaml:4:1: modules: unknown key"),
        (at("/a") + "include: []", "include: unknown key"),
        (at(&"/a".repeat(64)), "longer than 128"),
        (json!({"webhooks": many}).to_string(), "at most 64 webhooks"),
        (
            json!({"webhooks": Value::from_iter(conditional)}).to_string(),
            "at most 256 match conditions",
        ),
        (format!("{}  {}", at("/a"), rule(&names, &names)), "at most 4096 combinations"),
        (repeated(20), "at most 256 KiB"),
        (repeated(300), "expand to more than 4 MiB"),
    ] {
        assert_refused(files("", &[&at("/b"), &second], Excess::Refuse), why);
    }
}

#[test]
fn a_teams_grants_come_to_a_bounded_number_of_watches() {
    let granting = |count: usize| {
        let names = json!(Vec::from_iter((0..count).map(|n| format!("t-{n}"))));
        let grant = format!("lookups: [{{resource: pods, namespaces: {names}, names: {names}}}]");
        webhook("lookups: [pods]", &plugin(&grant), Excess::Refuse)
    };
    granting(16).unwrap();
    assert_refused(granting(17), "at most 256 watches");
}

#[test]
fn a_trusted_root_is_the_ceilings_alone() {
    let ceiling = "registries: [{host: r.io, trustedRoot: root.json}]";
    let granted =
        |grant: &str| webhook(ceiling, &plugin(&format!("registries: [{grant}]")), Excess::Refuse);
    for grant in ["r.io", "{host: r.io, caFile: own.pem}"] {
        let root = granted(grant).unwrap().plugins.remove(0).registries.remove(0).trusted_root;
        assert_eq!(root, Some("/etc/root.json".into()), "{grant}");
    }
    let refusal = granted("{host: r.io, trustedRoot: own.json}").unwrap_err().to_string();
    assert!(refusal.contains("trustedRoot: is set by the ceiling of team t"), "{refusal}");
}
