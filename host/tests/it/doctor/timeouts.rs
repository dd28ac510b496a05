//! `Ignore` timeouts that add up, in `doctor` and in `check`.

use serde_json::{Value, json};

use super::{assert_finds, configuration, doctor};
use crate::support::{Site, config, merged, rule, scripted, wadmit, webhook};

const NOTE: &str = "note timeouts-add-up";

/// An `Ignore` webhook on the creation of pods with the default timeout of 10 s, and these changes.
fn hook(kind: &str, changes: Value) -> Value {
    let defaults = json!({"failurePolicy": "Ignore", "rules": [rule("", "pods", &["CREATE"])]});
    let kind = format!("{kind}WebhookConfiguration");
    merged(configuration(merged(defaults, changes)), json!({"kind": kind}))
}

fn mutating(changes: Value) -> Value {
    hook("Mutating", changes)
}

#[test]
fn mutating_webhooks_add_up_and_validating_ones_count_once() {
    let plain = |count| vec![mutating(json!({})); count];
    let validating = |count| vec![hook("Validating", json!({})); count];
    let reinvoked = mutating(json!({"reinvocationPolicy": "IfNeeded"}));
    let seconds = |seconds| vec![mutating(json!({"timeoutSeconds": seconds}))];
    for (hooks, total) in [
        (plain(3), None),
        ([plain(3), seconds(3)].concat(), None),
        ([plain(3), seconds(4)].concat(), Some(34)),
        ([plain(2), validating(9)].concat(), None),
        ([plain(3), validating(9)].concat(), Some(40)),
        ([plain(2), vec![reinvoked]].concat(), Some(40)),
        ([plain(3), vec![mutating(json!({"failurePolicy": "Fail"}))]].concat(), None),
    ] {
        let output = doctor(hooks);
        assert_eq!(output.stdout.matches(NOTE).count(), total.iter().count(), "{output:?}");
        total.map(|total| output.says(&format!("add up to {total} s")));
    }
    assert_finds(plain(40), &[NOTE]).says("and 32 more").says("narrow their rules");
}

#[test]
fn only_webhooks_that_can_match_one_request_add_up() {
    let on = |group, resource, operation| json!({"rules": [rule(group, resource, &[operation])]});
    let term = |operator, values: &[&str]| json!({"matchExpressions": [{"key": "team", "operator": operator, "values": values}]});
    let within = |operator, values| json!({"namespaceSelector": term(operator, values)});
    let labelled = |operator, values| json!({"objectSelector": term(operator, values)});
    let on_volumes = |changes| merged(changes, on("", "persistentvolumes", "CREATE"));
    let exactly = |version| {
        let rule = merged(rule("", "pods", &["CREATE"]), json!({"apiVersions": [version]}));
        json!({"matchPolicy": "Exact", "rules": [rule]})
    };
    for (first, second, overlap) in [
        (json!({}), on("", "pods", "DELETE"), false),
        (json!({}), on("", "pods/binding", "CREATE"), false),
        (json!({}), on("apps", "*", "CREATE"), false),
        (on("*", "deployments", "*"), on("apps", "*", "CREATE"), true),
        (on("", "pods/exec", "CONNECT"), on("", "pods/exec", "CONNECT"), false),
        (exactly("v1"), exactly("v2"), false),
        (exactly("v1"), json!({}), true),
        (within("In", &["a"]), within("In", &["b"]), false),
        (within("In", &["a", "b"]), within("NotIn", &["a"]), true),
        (within("Exists", &[]), within("NotIn", &["a"]), true),
        (labelled("Exists", &[]), labelled("DoesNotExist", &[]), false),
        (labelled("In", &["a"]), within("In", &["b"]), true),
        // A namespaceSelector passes everything that has no namespace.
        (on_volumes(within("In", &["a"])), on_volumes(within("In", &["b"])), true),
    ] {
        let hooks = [&first, &second, &first, &second].map(|changes| mutating(changes.clone()));
        assert_eq!(doctor(hooks).ok().stdout.contains(NOTE), overlap, "{first} {second}");
    }
}

#[test]
fn check_and_doctor_give_a_fix_that_works_and_still_pass_under_strict() {
    let paths = |keys: Value| {
        let plugin = merged(scripted(json!({})), json!({"limits": {"timeout": "1s"}}));
        config((0..4).map(|n| merged(webhook(&format!("/p{n}"), [plugin.clone()]), keys.clone())))
    };
    let site = Site::new(paths(json!({})));
    site.write("ca.crt", crate::support::Authority::generate().pem());
    let outputs = || {
        let manifests = ["manifests", "-c", "config.yaml", "-n", "wadmit", "--ca-bundle", "ca.crt"];
        let manifests = site.wadmit(manifests).run().ok().stdout;
        let check = site.wadmit(["check", "--strict", "-c", "config.yaml"]);
        [check, wadmit(["doctor", "--strict", "-"]).stdin(manifests)].map(|it| it.run().ok())
    };
    for output in outputs() {
        output.says("CREATE of pods").says("add up to 40 s").says("set timeoutSeconds: 7 or less");
    }
    site.write_config(paths(json!({"timeoutSeconds": 7})));
    for output in outputs() {
        assert!(!format!("{output:?}").contains("add up"), "{output:?}");
    }
}
