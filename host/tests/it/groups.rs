//! A webhook whose plugins are joined by an expression.

use serde_json::{Value, json};

use crate::support::{parrot::*, stamping::*, *};

/// Of the members `yes`, `no`, `never` (which denies too), `broken` and `changer`, it has those that it calls.
fn group(path: &str, expression: &str, keys: Value) -> Value {
    let members = [
        ("yes", allowing()),
        ("no", denying("too \"big\"")),
        ("never", denying("too small")),
        ("broken", answering(json!({"error": "oops"}))),
        ("changer", adding("/spec/hostname", json!("h"))),
    ];
    let members = members.into_iter().filter(|(name, _)| expression.contains(&format!("{name}(")));
    let webhook = webhook(path, members.map(|(name, it)| merged(it, json!({"name": name}))));
    let group = merged(json!({"name": "g", "expression": expression, "message": "refused"}), keys);
    merged(webhook, json!({"type": "validating", "timeoutSeconds": 30, "group": group}))
}

async fn serve(webhooks: impl IntoIterator<Item = Value>) -> Host {
    Host::at(site(webhooks)).args(["--config", "wadmit.yaml"]).start().await
}

async fn admit(host: &Host, path: &str) -> Reply {
    host.admit(path, &Review::create(pod("web"))).await
}

#[tokio::test]
async fn a_group_gives_one_decision_with_its_message_and_its_members_causes() {
    let allows = group("/allows", "no() || yes() || never()", json!({}));
    let host = serve([allows, group("/denies", "no() || !yes() || never()", json!({}))]).await;
    assert!(admit(&host, "/allows").await.allowed());
    assert_eq!(
        admit(&host, "/denies").await.response()["status"],
        json!({"code": 403, "message": "refused", "details": {"causes": [
            {"field": "spec.policies.no", "message": "too \"big\""},
            {"field": "spec.policies.never", "message": "too small"},
        ]}})
    );
    let record = host.wait_for_log("plugin denied").await;
    assert_eq!(
        json!(["path", "plugin", "text", "members"].map(|key| &record[key])),
        json!(["/denies", "g", "refused", "no: denied, yes: allowed, never: denied"])
    );
    let metrics = host.metrics().await;
    assert_eq!(metrics.sum("wadmit_decisions_total", &[]), 2.0);
    assert_eq!(
        metrics.sum("wadmit_decisions_total", &[("plugin", "g"), ("decision", "denied")]),
        1.0
    );
    let calls = |name| metrics.sum("wadmit_plugin_duration_seconds_count", &[("plugin", name)]);
    assert_eq!(["no", "yes", "never"].map(calls), [2.0, 2.0, 1.0]);
}

#[tokio::test]
async fn a_members_failure_follows_on_failure_if_the_result_depends_on_it() {
    let on_failure = |path, expression, it| group(path, expression, json!({"onFailure": it}));
    let host = serve([
        on_failure("/deny", "!broken()", "deny"),
        on_failure("/allow", "!broken() || no()", "allow"),
        on_failure("/error", "broken() == no()", "error"),
        on_failure("/change", "!changer()", "deny"),
        on_failure("/true", "broken() || yes()", "deny"),
        on_failure("/false", "broken() && no()", "allow"),
    ])
    .await;
    let text = "wadmit: plugin g failed (error): it reported an error";
    let culprit = "the member that failed is broken";
    assert_eq!(admit(&host, "/deny").await.denial(), format!("{text}; {culprit}"));
    let skipped = admit(&host, "/allow").await;
    assert!(skipped.allowed());
    assert_eq!(skipped.warnings(), [format!("{text}; it was skipped; {culprit}")]);
    assert_eq!(admit(&host, "/error").await.status, 500);
    assert!(admit(&host, "/change").await.denial().contains("failed (bad_patch)"));
    assert!(admit(&host, "/true").await.allowed());
    assert_eq!(admit(&host, "/false").await.denial(), "refused");

    let kubelet = json!({"userInfo": {"username": "system:node:n1", "groups": ["system:nodes"]}});
    let registering = Review::create(node("n1", "amd64")).with(kubelet);
    let spared = host.admit("/deny", &registering).await;
    assert!(spared.allowed() && spared.warnings()[0].contains("the cluster needs this request"));
    let metrics = host.metrics().await;
    assert_eq!(metrics.sum("wadmit_waived_failures_total", &[]), 1.0);
    assert_eq!(metrics.sum("wadmit_failures_total", &[("path", "/deny")]), 2.0);
    assert_eq!(
        metrics.sum("wadmit_failures_total", &[("path", "/true"), ("plugin", "broken")]),
        1.0
    );
}

#[tokio::test]
async fn a_mode_is_the_whole_groups() {
    let overrides = ["enforce", "warn", "skip"]
        .map(|mode| json!({"namespaces": [mode], "mode": mode, "reason": "why"}));
    let keys = json!({"mode": "shadow", "overrides": overrides});
    let host = serve([group("/p", "no() || never()", keys)]).await;
    let warning = "wadmit: plugin g would deny this request: refused";
    for (namespace, allowed, warnings) in [
        ("enforce", false, &[][..]),
        ("warn", true, &[warning]),
        ("skip", true, &[]),
        ("other", true, &[]),
    ] {
        let reply = host.admit("/p", &Review::create(pod_in(namespace))).await;
        assert!(reply.allowed() == allowed && reply.warnings() == warnings, "{reply:?}");
    }
    metric_becomes(&host, "wadmit_shadow_verdicts_total", &[("verdict", "denied")], 1.0).await;
    let metrics = host.metrics().await;
    assert_eq!(metrics.sum("wadmit_skipped_total", &[]), 1.0);
    assert_eq!(metrics.sum("wadmit_plugin_duration_seconds_count", &[]), 6.0);
}

#[tokio::test]
async fn an_edit_waits_whole_for_a_member_that_does_not_load_but_a_laxer_mode_does_not() {
    let host = serve([group("/p", "no()", json!({"onFailure": "deny"}))]).await;
    let edit = |module: &str, mode: &str| {
        let mut edited =
            group("/p", "!yes() || never()", json!({"onFailure": "deny", "mode": mode}));
        edited["plugins"][0]["module"] = module.into();
        host.site.write("wadmit.yaml", config([edited]).to_string());
    };
    let cause_becomes = async |want: Value| {
        eventually("the cause", async || {
            let status = admit(&host, "/p").await.response()["status"].clone();
            if status["details"]["causes"][0]["field"] == want { Ok(()) } else { Err(status) }
        })
        .await
    };
    edit("absent.wasm", "enforce");
    host.wait_for_log("absent.wasm").await;
    cause_becomes(json!("spec.policies.no")).await;
    edit("absent.wasm", "warn");
    cause_becomes(Value::Null).await;
    let warning = "wadmit: plugin g would deny this request: refused";
    assert_eq!(admit(&host, "/p").await.warnings(), [warning]);
    edit("absent.wasm", "skip");
    status_says(&host, "/webhooks/0/plugins/0/mode", "skip").await;
    edit("parrot.wasm", "enforce");
    cause_becomes(json!("spec.policies.never")).await;
}

#[tokio::test]
async fn a_new_member_that_does_not_load_does_not_switch_off_a_group_that_fails_open() {
    let open = |expression| group("/p", expression, json!({"onFailure": "allow"}));
    let host = serve([open("no()")]).await;
    let mut edited = open("no() || yes()");
    edited["plugins"][0]["module"] = "absent.wasm".into();
    host.site.write("wadmit.yaml", config([edited]).to_string());
    status_says(&host, "/reload", "absent.wasm").await;
    assert_eq!(admit(&host, "/p").await.denial(), "refused");
    host.site.write("absent.wasm", parrot(""));
    status_says(&host, "/webhooks/0/plugins/0/name", "yes").await;
    assert!(admit(&host, "/p").await.allowed());
}

#[tokio::test]
async fn a_member_whose_new_settings_wait_keeps_the_grants_of_its_old_ones() {
    let mut edited = group("/p", "yes() && no() && never()", json!({}));
    let mut granted = edited.clone();
    for member in granted["plugins"].as_array_mut().unwrap() {
        member["registries"] = json!(["localhost"]);
    }
    let host = serve([granted]).await;
    edited["plugins"][0]["module"] = "absent.wasm".into();
    edited["plugins"][1]["settings"]["message"] = "other".into();
    host.site.write("wadmit.yaml", config([edited]).to_string());
    status_says(&host, "/reload", "absent.wasm").await;
    let status = host.admin("/status").await.json();
    let grants = |at: usize| status["webhooks"][0]["plugins"][at]["grants"].as_array().unwrap();
    assert_eq!([0, 1, 2].map(|at| grants(at).len()), [0, 1, 0]);
}

#[test]
fn check_names_each_mistake_with_its_place() {
    let check = |webhook| site([webhook]).wadmit(["check"]).run();
    for (expression, problem) in [
        ("yes() ||", "group.expression: at line 1 and column 9 of the expression: Syntax error"),
        (
            "yes() &&\n !yess()",
            "line 2 and column 3 of the expression: no member is named `yess`; did you mean `yes`?",
        ),
        ("yes() || yes", "column 10 of the expression: a member is called with parentheses: yes()"),
        ("yes() + 1", "column 7 of the expression: only calls such as a()"),
        ("yes(true)", "only calls such as a()"),
        ("true // yes()", "plugins[0]: the group's expression never calls yes()"),
        (" ", "is blank"),
    ] {
        check(group("/p", expression, json!({}))).exits(2).says(problem).says("1 problem");
    }
    let valid = || group("/p", "yes()", json!({}));
    check(merged(valid(), json!({"type": "mutating"}))).exits(2).says("write `type: validating`");
    for (key, value, problem) in [
        ("mode", "warn", "plugins[0].mode: is the same for a whole group; move it to `group`"),
        ("onFailure", "allow", "move it to `group`"),
        ("name", "y-es", "an expression cannot call y-es"),
        ("name", "g", "the group is already called g"),
    ] {
        let mut webhook = valid();
        webhook["plugins"][0][key] = value.into();
        check(webhook).exits(2).says(problem);
    }
    let open = json!({"overrides": [{"names": ["x"], "mode": "warn", "until": "2020-01-01"}]});
    let checked = check(group("/p", "yes() || no()", open)).ok().says("2 warnings");
    checked.says("plugin g on /p: this override relaxes").says("plugin g on /p: the warn override");
}

#[test]
fn a_version_1_group_keeps_its_meaning_in_run_and_test() {
    let site = site([]);
    let frozen = repo("host/tests/data/frozen/config-v1-group.yaml");
    site.write("wadmit.yaml", std::fs::read(frozen).unwrap());
    let run = |namespace| site.wadmit(["run", "-"]).stdin(stream([pod_in(namespace)])).run();
    run("lab").ok().says("either (warn): would deny: neither will do");
    let denied = run("shop").exits(1).says("denied (403): neither will do");
    denied.says("either: member strict: denied: too big").says("either: member lax: allowed");
    let expect = json!({"verdict": "denied", "message": "neither"});
    let cases = json!({"cases": [{"name": "a", "object": pod_in("lab"), "expect": expect}]});
    site.write("cases.json", cases.to_string());
    site.wadmit(["test"]).run().ok().says("1 passed");
}

#[test]
fn a_teams_members_are_held_to_its_ceiling() {
    let site = site([]);
    let team =
        json!({"name": "t", "files": "t.yaml", "namespaces": ["t"], "limits": {"timeout": "8s"}});
    site.write("wadmit.yaml", json!({"webhooks": [], "include": [team]}).to_string());
    let mut webhook = group("/p", "!yes()", json!({}));
    site.write("t.yaml", json!({"webhooks": [webhook]}).to_string());
    let run = |namespace| site.wadmit(["run", "-"]).stdin(stream([pod_in(namespace)])).run();
    run("t").exits(1).says("/t/p: denied (403): refused");
    run("other").ok();
    webhook["plugins"][0]["lookups"] = json!(["nodes"]);
    site.write("t.yaml", json!({"webhooks": [webhook]}).to_string());
    site.wadmit(["check"]).run().exits(2).says("the ceiling of team t has no nodes");
}
