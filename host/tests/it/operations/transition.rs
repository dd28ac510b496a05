//! Whose plugins judge a request while the API server may be using either of two entries.

use std::sync::Arc;

use k8s_openapi::api::admissionregistration::v1::MutatingWebhook;
use serde_json::{Value, json};
use wadmit::{
    lookup::Lookups,
    webhook::{Runtime, Standing, Transition, Version},
};
use wadmit_core::{
    config::Webhook,
    matching::{OpenTests, exemptions},
    review::{Decision, Request},
};

use crate::support::{parrot::*, *};

const RBAC: &str = "authorizer.path('/').check('get').allowed()";

fn when(expressions: &[&str]) -> Value {
    let condition = |(n, it): (usize, &&str)| json!({"name": format!("c{n}"), "expression": it});
    json!({"matchConditions": Value::from_iter(expressions.iter().enumerate().map(condition))})
}

fn in_tier(tier: &str) -> Value {
    json!({"namespaceSelector": {"matchLabels": {"tier": tier}}})
}

fn with(keys: Value, plugin: Value) -> Value {
    merged(keys, json!({"plugins": [plugin]}))
}

fn entry(webhook: &Webhook) -> MutatingWebhook {
    MutatingWebhook {
        rules: Some(webhook.rules.clone()),
        namespace_selector: Some(exemptions::namespace_selector(webhook, None)),
        object_selector: webhook.object_selector.clone(),
        match_conditions: Some(exemptions::match_conditions(webhook)),
        ..MutatingWebhook::default()
    }
}

/// How a replica that has the `new` keys stands.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Waiting,
    Refused,
    Switched,
    /// It has just started, with no copy of the old config.
    Restarted,
}
use Stage::*;

/// The denial of a pod with the priority 3. No namespace's labels can be read.
async fn denial(runtime: &Runtime, old: &Value, new: &Value, stage: Stage) -> String {
    let hook = |name: &str, keys: &Value| {
        merged(webhook(&format!("/{name}"), [denying(name)]), keys.clone())
    };
    let site = site([hook("old", old), hook("new", new)]);
    let loaded =
        runtime.load(&wadmit::source::read(&site.path("wadmit.yaml")).unwrap(), None).await;
    let webhooks = Vec::from_iter(loaded.iter());
    let entries = [0, 1].map(|index| entry(&webhooks[index].config));
    let version = |(index, standing): (usize, _)| Version {
        tests: Arc::new(OpenTests::new(&entries[index], &entries.each_ref())),
        webhook: (index == 1 || stage != Restarted).then(|| webhooks[index].clone()),
        standing,
    };
    let order = match stage {
        Waiting | Restarted => [(0, Standing::Registered), (1, Standing::Wanted)],
        Refused => [(0, Standing::Registered), (1, Standing::Refused)],
        Switched => [(1, Standing::Registered), (0, Standing::Replaced)],
    };
    let served = webhooks[1];
    let transition = Transition { served: served.clone(), versions: order.map(version).into() };
    let review = Review::create(merged(pod("web"), json!({"spec": {"priority": 3}})));
    let request = Arc::new(Request::parse(review.0.to_string().into_bytes()).unwrap());
    match transition
        .admit(Default::default(), request, &served.memory.account(), served.deadline(None))
        .await
        .decision
    {
        Decision::Allow(_) => String::new(),
        Decision::Deny { message, .. } => message,
        Decision::Error(cause) => panic!("{cause}"),
    }
}

#[tokio::test]
async fn a_request_gets_the_plugins_of_a_config_whose_entry_matches_it() {
    let runtime = Runtime::new(Lookups::none(), Default::default()).unwrap();
    let (all, fail) = (json!({}), json!({"failurePolicy": "Fail"}));
    let secrets = json!({"rules": [rule("", "secrets", &["CREATE"])]});
    let no_rules = json!({"rules": null});
    let labelled = json!({"objectSelector": {"matchLabels": {"a": "b"}}});
    let exempt = json!({"exempt": {"users": ["alice"]}});
    let (urgent, calm) =
        (when(&["object.spec.priority + 1 > 3"]), when(&["object.spec.priority < 3"]));
    let erring = merged(answering(json!({"error": "oops"})), json!({"onFailure": "error"}));
    for (old, new, stage, expected) in [
        (&all, &urgent, Waiting, "old"),
        (&all, &urgent, Switched, "new"),
        (&all, &fail, Switched, "new"),
        // An API server that has not heard of the switch may have sent these.
        (&all, &calm, Switched, "old"),
        (&all, &secrets, Switched, "old"),
        (&all, &labelled, Switched, "old"),
        (&all, &exempt, Switched, "old"),
        (&all, &in_tier("gold"), Switched, "old"),
        (&all, &when(&[RBAC]), Switched, "old"),
        // A peer may have registered the new entry just now.
        (&secrets, &in_tier("gold"), Waiting, "new"),
        (&when(&[RBAC]), &all, Waiting, "new"),
        // What both entries test has passed.
        (&when(&[RBAC]), &when(&[RBAC, "request.name == 'web'"]), Switched, "new"),
        (&in_tier("gold"), &merged(in_tier("gold"), urgent.clone()), Switched, "new"),
        // Either may have sent it.
        (&in_tier("gold"), &in_tier("tin"), Waiting, "old"),
        (&in_tier("gold"), &with(in_tier("tin"), allowing()), Waiting, ""),
        (&in_tier("gold"), &with(in_tier("tin"), allowing()), Refused, "old"),
        (&all, &urgent, Restarted, "new"),
        (&all, &calm, Restarted, ""),
        (&all, &when(&[RBAC]), Restarted, ""),
        (&all, &merged(when(&[RBAC]), fail.clone()), Restarted, "new"),
        // What no entry has sent comes from a registration of the user's own.
        (&all, &no_rules, Waiting, "old"),
        (&all, &no_rules, Restarted, ""),
        (&secrets, &no_rules, Waiting, "new"),
        (&no_rules, &secrets, Waiting, "old"),
        // A failure is settled by its own config's `failurePolicy`.
        (&fail, &with(all.clone(), erring.clone()), Switched, ""),
        (&all, &with(fail.clone(), erring), Switched, "wadmit: plugin parrot failed (error)"),
    ] {
        let denial = denial(&runtime, old, new, stage).await;
        let is_expected = denial.starts_with(expected) && denial.is_empty() == expected.is_empty();
        assert!(is_expected, "{old} to {new}, {stage:?}: {denial:?}");
    }
}
