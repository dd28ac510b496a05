//! `check`, `run` and `test`.

use super::*;

#[test]
fn check_names_the_mistakes_in_an_override() {
    for (wrong, problem) in [
        (json!({"mode": "skip"}), "overrides[0].mode: skip needs a `reason`"),
        (json!({"namespaces": ["a"]}), "`mode` is missing"),
        (json!({"mode": "warn", "namespaces": []}), "namespaces: must not be empty"),
        (json!({"mode": "warn", "namespaces": ["Team_*"]}), "is not a namespace's name"),
        (json!({"mode": "warn", "objectSelector": null}), "objectSelector: is empty"),
        (json!({"mode": "warn", "until": "2027-02-30"}), "is neither a date"),
        (json!({"mode": "warn", "until": "2027-03-01T09:00:00"}), "is neither a date"),
        (json!({"mode": "warn", "user": ["a"]}), "did you mean `users`?"),
    ] {
        let mut plugin = allowing();
        plugin["overrides"] = json!([wrong]);
        site([webhook("/p", [plugin])]).wadmit(["check"]).run().exits(2).says(problem);
    }
}

#[test]
fn check_warns_of_exceptions_that_end_or_that_any_tenant_can_claim() {
    let labelled = json!({"matchLabels": {"a": "b"}});
    let overrides = json!([
        {"namespaces": ["a"], "mode": "skip", "reason": "over", "until": in_days(-1)},
        {"namespaces": ["b"], "mode": "skip", "reason": "nearly", "until": in_days(3)},
        {"namespaces": ["c"], "names": ["x"], "mode": "skip", "reason": "fine", "until": in_days(90)},
        {"objectSelector": labelled, "mode": "shadow"},
        {"names": ["x"], "namespaces": ["*"], "mode": "warn"},
        {"objectSelector": labelled, "mode": "enforce"},
    ]);
    let site = site([webhook("/p", [policy("warn", overrides)])]);
    let output = site.wadmit(["check"]).run().ok().says("4 warnings");
    let output = output.says("skip override (over) ended at").says("(nearly) ends soon");
    assert_eq!(output.stderr.matches("any tenant can choose").count(), 2);
    site.wadmit(["check", "--strict"]).run().exits(1);
}

#[test]
fn run_shows_each_objects_mode_and_what_set_it() {
    let overrides = json!([by_tier("gold", "enforce"), by_tier("tin", "skip")]);
    let site = site([webhook("/p", [policy("warn", overrides)])]);
    let run = |objects: Vec<Value>| site.wadmit(["run", "-"]).stdin(stream(objects)).run();
    run(vec![namespace("a", "gold"), pod_in("a")]).exits(1).says("denied (403): no latest");
    let skipped = run(vec![namespace("a", "tin"), pod_in("a")]).ok();
    skipped.says("parrot (skip): overrides[1] sets the mode skip: tin");
    let unknown =
        run(vec![pod_in("a")]).ok().says("overrides[0] needs the labels of the namespace a");
    unknown.says("parrot (warn): would deny: no latest").says("1 unchanged; 1 warned of");
}

#[test]
fn a_case_tests_a_plugin_as_if_enforced_but_keeps_its_exceptions() {
    let denied = json!({"verdict": "denied", "message": "no latest"});
    let cases = json!({"objects": [namespace("legacy", "tin")], "cases": [
        {"name": "anywhere", "object": pod_in("a"), "expect": denied},
        {"name": "warned", "object": pod_in("trial"), "expect": denied},
        {"name": "exempt", "object": pod_in("legacy"), "expect": {"changes": {}}},
    ]});
    let overrides = json!([{"namespaces": ["trial"], "mode": "warn"}, by_tier("tin", "skip")]);
    for mode in ["shadow", "warn", "skip"] {
        let site = site([webhook("/p", [policy(mode, overrides.clone())])]);
        let file = site.write("cases.json", cases.to_string());
        site.wadmit(["test", "--update"]).run().ok().says("3 passed");
        assert_eq!(std::fs::read_to_string(file).unwrap(), cases.to_string());
    }
}

#[test]
fn a_version_1_config_with_overrides_keeps_its_meaning() {
    let site = site([]);
    site.write(
        "wadmit.yaml",
        std::fs::read(repo("host/tests/data/frozen/config-v1-modes.yaml")).unwrap(),
    );
    let run = |pod: Value| {
        let objects = stream([namespace("shop", "gold"), pod]);
        site.wadmit(["run", "--user=ci", "--group=builders", "-"]).stdin(objects).run()
    };
    run(pod_in("other")).ok().says("no-latest (warn): would deny").says("retired (skip): skipped");
    run(pod_in("legacy-1")).ok().says("overrides[1] sets the mode skip: moving to pinned tags");
    run(pod_in("shop")).exits(1).says("overrides[3] sets the mode enforce");
    let labelled = merged(pod_in("shop"), json!({"metadata": {"labels": {"app": "web"}}}));
    run(labelled).ok().says("overrides[2] sets the mode shadow");
}
