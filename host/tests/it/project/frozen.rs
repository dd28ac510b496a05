//! What users have written against a release, and every later release must accept.
//!
//! The files in `tests/data/frozen` and the values here may be added to, and never changed.

use std::{fs, path::PathBuf, time::Duration};

use serde_json::json;
use wadmit_core::config::{self, FailurePolicy, Mode, OnFailure, OnRemove, WebhookType};

use crate::support::{
    Host, Review, Site, node, pod, registry::MockRegistry, repo, stamping::status_says, wadmit, wat,
};

fn frozen(name: &str) -> PathBuf {
    repo("host/tests/data/frozen").join(name)
}

fn lines<const N: usize>(names: [&str; N]) -> String {
    names.map(|name| fs::read_to_string(frozen(name)).unwrap()).concat()
}

fn site() -> Site {
    let site = Site::empty();
    for name in ["config-v1.yaml", "cases-v1.yaml"] {
        site.write(name, fs::read(frozen(name)).unwrap());
    }
    site.write("modules/guest-v1.wasm", wat(&fs::read_to_string(frozen("guest-v1.wat")).unwrap()));
    site
}

fn policies(plugin: &config::Plugin) -> (&str, OnRemove, Mode, OnFailure, Duration, usize) {
    (
        &plugin.name,
        plugin.on_remove,
        plugin.mode,
        plugin.on_failure,
        plugin.limits.timeout,
        plugin.limits.memory,
    )
}

#[test]
fn a_version_1_config_keeps_its_meaning() {
    let config = wadmit::source::read(&frozen("config-v1.yaml")).unwrap().config;
    let (webhook, plugin) = (&config.webhooks[0], &config.webhooks[0].plugins[0]);
    assert_eq!(
        (webhook.failure_policy, webhook.timeout.as_secs(), webhook.check_finalizer_removal),
        (FailurePolicy::Fail, 30, true)
    );
    let exempt = &webhook.exempt;
    assert_eq!(
        json!([exempt.namespaces, exempt.users, exempt.groups, exempt.system, exempt.label]),
        json!([["monitoring", "ci"], ["on-call"], ["platform"], true, "example.com/no-admission"])
    );
    assert_eq!(
        json!([
            webhook.rules,
            webhook.namespace_selector,
            webhook.object_selector,
            webhook.match_conditions,
            webhook.match_policy,
            webhook.reinvocation_policy
        ]),
        json!([
            [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE", "UPDATE"], "scope": "Namespaced"}],
            {"matchLabels": {"tier": "tenant"}}, {"matchExpressions": [{"key": "skip", "operator": "DoesNotExist"}]},
            [{"name": "always", "expression": "true"}], "Exact", "IfNeeded",
        ]),
    );
    assert_eq!(
        policies(plugin),
        (
            "guest",
            OnRemove::Drop,
            Mode::Enforce,
            OnFailure::Error,
            Duration::from_secs(20),
            1 << 20
        )
    );
    let (lookup, registry) = (&plugin.lookups[1], &plugin.registries[1]);
    assert_eq!(
        json!([lookup.resource, lookup.group, lookup.namespaces, lookup.names]),
        json!(["rayjobs", "ray.io", ["a"], ["b"]])
    );
    let secret = registry.auth_secret.as_ref().unwrap();
    assert_eq!(
        json!([registry.host, secret.namespace, secret.name, registry.auth_hosts]),
        json!(["mirror.example.com:5000", "platform", "pull", ["auth.example.com"]])
    );
}

#[test]
fn a_version_1_config_keeps_its_defaults() {
    let config = wadmit::source::read(&frozen("config-v1-defaults.yaml")).unwrap().config;
    let [least, strict] = &config.webhooks[..] else { panic!("{config:?}") };
    assert_eq!(
        (
            least.kind,
            least.failure_policy,
            least.timeout.as_secs(),
            least.check_finalizer_removal,
            least.exempt.system
        ),
        (WebhookType::Mutating, FailurePolicy::Ignore, 10, false, true),
    );
    let (second, memory) = (Duration::from_secs(1), 64 << 20);
    assert_eq!(
        policies(&least.plugins[0]),
        ("least", OnRemove::Drop, Mode::Enforce, OnFailure::Allow, second, memory)
    );
    assert_eq!(least.plugins[0].module, frozen("least.wasm.gz"));
    let plugin = &strict.plugins[0];
    assert_eq!(
        policies(plugin),
        ("strict", OnRemove::Fail, Mode::Shadow, OnFailure::Deny, second, memory)
    );
    assert_eq!(
        (strict.kind, &plugin.registries[0].ca_file),
        (WebhookType::Validating, &Some(frozen("ca.pem")))
    );
    assert!(plugin.sha256.as_ref().unwrap().starts_with("9f86d081"));
}

#[test]
fn a_version_1_config_with_teams_keeps_its_meaning() {
    let config = wadmit::source::read(&frozen("config-v1-include.yaml")).unwrap().config;
    let ([search, least], [webhook]) = (&config.include[..], &config.webhooks[..]) else {
        panic!("{config:?}")
    };
    let ceiling = |it: &config::Team| {
        let limits = (it.limits.timeout.as_secs(), it.limits.memory >> 20);
        json!([it.namespaces.patterns(), it.resources, it.lookups.len(), it.failure_policy, limits])
    };
    assert_eq!(
        json!([ceiling(search), ceiling(least)]),
        json!([
            [
                ["search", "search-*"],
                ["pods", "deployments.apps", "pods/status"],
                2,
                "Fail",
                [2, 128]
            ],
            [["least"], [], 0, "Ignore", [1, 64]],
        ])
    );
    let plugin = &webhook.plugins[0];
    let (lookup, login) = (&plugin.lookups[0], plugin.registries[0].auth_secret.as_ref().unwrap());
    assert_eq!(
        json!([webhook.path, webhook.rules[0].scope, lookup.namespaces, lookup.names, login.name]),
        json!(["/search/label-pods", "Namespaced", ["search"], ["quota"], "pull"])
    );
    assert_eq!(plugin.module, frozen("label.wasm"));
}

#[test]
fn sources_and_versioned_modules_keep_their_meaning() {
    let config = wadmit::source::read(&frozen("config-v1-sources.yaml")).unwrap().config;
    let [a, b, c] = &config.webhooks[0].plugins[..] else { panic!("{config:?}") };
    let files = |plugin: &config::Plugin| Vec::from_iter(wadmit::modules::files(plugin));
    assert_eq!([&a.name, &b.name, &c.name], ["a", "b", "c"]);
    assert_eq!([files(a), files(b)].concat(), ["ca.pem", "cosign.pub", "root.json"].map(frozen));
    assert_eq!(c.sha256, Some("c".repeat(64)));
}

#[tokio::test]
async fn a_module_keeps_its_description_and_the_digest_that_it_is_pushed_under() {
    let (site, registry) = (Site::empty(), MockRegistry::start().await);
    site.write("a.wasm", wat(&fs::read_to_string(frozen("described-v1.wat")).unwrap()));
    let about = site.wadmit(["inspect", "--output=json", "a.wasm"]).await.ok().json();
    assert_eq!(
        json!(["name", "version", "description", "settingsSchema"].map(|key| &about[key])),
        json!(["described", "1.2.3", "Allows everything", {"type": "object"}])
    );
    let mut digests = String::new();
    for layout in ["cncf", "kubewarden", "oras"] {
        let push = site.wadmit(["push", "a.wasm", &registry.reference("a:1"), "--layout", layout]);
        let pushed = push.arg("--ca-file").arg(&registry.ca_file).await.ok().stdout;
        digests += &format!("{layout} {}", pushed.split_once('@').unwrap().1);
    }
    assert_eq!(digests, fs::read_to_string(frozen("described-v1-digests.txt")).unwrap());
}

#[test]
fn a_version_1_case_file_passes() {
    site().wadmit(["test", "cases-v1.yaml"]).run().ok().says("4 passed");
}

#[tokio::test]
async fn a_version_1_guest_is_served_with_the_same_routes_and_metrics() {
    let host = Host::at(site()).file("node.json", node("n1", "amd64").to_string());
    let host = host.args(["--config", "config-v1.yaml", "--objects", "node.json"]).start().await;
    let reply = host.admit("/mutate", &Review::create(pod("web"))).await;
    assert_eq!(
        reply.patch().unwrap(),
        json!([{"op": "add", "path": "/spec/hostname", "value": "h"}])
    );
    assert_eq!(
        (reply.warnings(), reply.response()["auditAnnotations"].take()),
        (vec!["hello".into()], json!({"a": "b", "wadmit.mutated.guest": "/spec/hostname"}))
    );
    assert_eq!(host.wait_for_log("plugin log").await["text"], "\"nginx:1.27\"");

    for route in ["/healthz", "/readyz", "/status"] {
        assert_eq!(host.admin(route).await.status, 200);
    }
    host.metrics().await.assert_exports(&lines(["metrics-v1.txt", "metrics-v1-records.txt"]));
}

#[tokio::test]
async fn a_team_has_the_same_metrics() {
    let team = json!({"name": "t", "files": "t.yaml", "namespaces": ["t"]});
    let site = Site::new(json!({"webhooks": [], "include": [team]}));
    site.write("t.yaml", "webhooks: [{path: /p, plugins: []}]");
    let host = Host::at(site).start().await;
    status_says(&host, "/teams/t/state", "loaded").await;
    host.metrics().await.assert_exports(&lines(["metrics-v1-teams.txt"]));
}

#[tokio::test]
async fn modes_and_the_process_have_the_same_metrics() {
    let site = Site::empty();
    site.write("parrot.wasm", wat(&lines(["guest-v1.wat"])));
    site.write_config(lines(["config-v1-modes.yaml"]));
    let host = Host::at(site).file("node.json", node("n1", "amd64").to_string());
    let host = host.args(["--objects", "node.json"]).start().await;
    host.metrics().await.assert_exports(&lines(["metrics-v1-more.txt"]));
}

#[test]
fn the_released_flags_are_all_there() {
    let files =
        ["flags-v1.txt", "flags-v1-records.txt", "flags-v1-modules.txt", "flags-v1-more.txt"];
    for line in lines(files).lines() {
        let (flags, command): (Vec<_>, Vec<_>) =
            line.split(' ').partition(|word| word.starts_with("--"));
        let help = wadmit(command).arg("--help").run().ok().stdout;
        for flag in flags {
            assert!(help.split_whitespace().any(|word| word == flag), "{line}: {flag}");
        }
    }
}

#[test]
fn grants_of_access_reviews_and_of_a_trusted_root_keep_their_meaning() {
    let config = wadmit::source::read(&frozen("config-v1-grants.yaml")).unwrap().config;
    let plugin = &config.webhooks[0].plugins[0];
    assert!(plugin.lookups[0].is_access_reviews() && plugin.lookups[0].namespaces == ["shop"]);
    assert!(wadmit::modules::files(plugin).any(|file| file == frozen("root.json")));
}

#[test]
fn pointers_and_a_teams_grants_keep_their_meaning() {
    let config = wadmit::source::read(&frozen("config-v1-pointers.yaml")).unwrap().config;
    let (plugin, team) = (&config.webhooks[0].plugins[0], &config.include[0]);
    assert_eq!(plugin.allow_invalid, ["/spec/containers/*/image"]);
    for grant in [&plugin.lookups[0], &team.lookups[0]] {
        assert_eq!(grant.fields, ["/spec/rules", "/metadata/labels"]);
        assert_eq!(grant.index, ["/spec/rules/*/host"]);
    }
    let registry = &team.registries[0];
    assert_eq!(registry.auth_hosts, ["auth.example.com"]);
    assert_eq!(registry.ca_file, Some(frozen("ca.pem")));
    assert_eq!(registry.trusted_root, Some(frozen("root.json")));
}
