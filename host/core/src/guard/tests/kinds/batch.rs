//! Jobs and CronJobs.

use crate::guard::tests::*;

fn spec(more: Value) -> Value {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "c", "image": "i"}]});
    let mut spec = json!({"template": {"metadata": {"labels": {"a": "b"}}, "spec": pod}});
    json_patch::merge(&mut spec, &more);
    spec
}

fn job<'s>(more: Value) -> Trial<'s> {
    creating(
        json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j"}, "spec": spec(more)}),
    )
}

fn indexed() -> Value {
    json!({"completionMode": "Indexed", "completions": 5, "parallelism": 2})
}

fn stored_job<'s>(more: Value) -> Trial<'s> {
    let mut trial = job(more).with_metadata(json!({"uid": "u"}));
    let labels = json!({"job-name": "j", "controller-uid": "u"});
    let selector = json!({"matchLabels": {"controller-uid": "u"}});
    let generated = json!({"selector": selector, "template": {"metadata": {"labels": labels}}});
    json_patch::merge(&mut trial.object["spec"], &generated);
    trial.updating()
}

fn cron_job<'s>(schedule: &str) -> Trial<'s> {
    let spec = json!({"schedule": schedule, "jobTemplate": {"spec": spec(json!({}))}});
    creating(
        json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "c"}, "spec": spec}),
    )
}

#[test]
fn kubernetes_generates_a_jobs_selector_and_labels() {
    job(json!({})).judges([
        ("/metadata/name", json!("j".repeat(63)), ""),
        ("/metadata/name", json!("j".repeat(64)), "exceed 63"),
        ("/spec/template/metadata/labels/job-name", json!("j"), ""),
        ("/spec/template/metadata/labels/job-name", json!("k"), "label job-name must be"),
        (
            "/spec/template/metadata/labels/controller-uid",
            json!("u"),
            "label controller-uid must be",
        ),
        ("/spec/selector", json!({"matchLabels": {"job-name": "j"}}), ""),
        ("/spec/selector", json!({"matchLabels": {"a": "b"}}), "only the labels that"),
        ("/spec/manualSelector", json!(true), "a manualSelector needs it"),
    ]);
    job(json!({"manualSelector": true, "selector": {}})).judges([
        ("/metadata/name", json!("j".repeat(64)), ""),
        ("/spec/selector/matchLabels", json!({"a": "b"}), ""),
        ("/spec/selector/matchLabels", json!({"job-name": "j"}), "selector must match"),
    ]);
}

#[test]
fn only_an_indexed_job_counts_by_index() {
    let success = |rule: Value| json!({"rules": [rule]});
    job(json!({})).judges([
        ("/spec/completionMode", json!("Indexed"), ""),
        ("/spec/completionMode", json!(""), "cannot be empty"),
        ("/spec/backoffLimitPerIndex", json!(1), "only an Indexed Job"),
        ("/spec/successPolicy", success(json!({"succeededCount": 1})), "only an Indexed Job"),
        ("/spec/template/spec/restartPolicy", json!("Always"), "OnFailure or Never"),
    ]);
    job(json!({"parallelism": 2})).judges([("/spec/completionMode", json!("Indexed"), "needs it")]);
    job(indexed()).judges([
        ("/metadata/name", json!("a.b"), "must make a DNS label"),
        ("/spec/parallelism", json!(100_001), "exceed 100000"),
        ("/spec/maxFailedIndexes", json!(1), "maxFailedIndexes needs it"),
        ("/spec/successPolicy", success(json!({})), "it needs succeededIndexes"),
        ("/spec/successPolicy", success(json!({"succeededCount": 6})), "number of indexes"),
    ]);
    for (indexes, because) in [
        ("0,2-3", ""),
        ("0-4", ""),
        ("1,3", "number of indexes"),
        ("2-5", "rising"),
        ("1-1", "rising"),
        ("0-2,2", "rising"),
        ("0,", "rising"),
    ] {
        let rule = json!({"succeededIndexes": indexes, "succeededCount": 3});
        job(indexed()).judges([("/spec/successPolicy", success(rule), because)]);
    }
}

#[test]
fn a_job_drops_gated_fields_that_a_cron_job_validates() {
    for (since, key, value, because) in
        [(31, "successPolicy", json!({}), "required"), (32, "managedBy", json!("me"), "a DNS name")]
    {
        for minor in 30..=34 {
            let (in_job, minor) = (if minor >= since { because } else { "" }, Some(minor));
            Trial { minor, ..job(indexed()) }.judges([(
                &format!("/spec/{key}"),
                value.clone(),
                in_job,
            )]);
            let path = format!("/spec/jobTemplate/spec/{key}");
            Trial { minor, ..cron_job("@daily") }.judges([(&path, value.clone(), because)]);
        }
    }
}

#[test]
fn a_failure_policy_fits_its_job() {
    const RULE: &str = "/spec/podFailurePolicy/rules/-";
    let on_exit = |action, name, values: &[i32]| json!({"action": action, "onExitCodes": {"containerName": name, "operator": "In", "values": values}});
    job(json!({"podFailurePolicy": {"rules": [on_exit("Count", "c", &[1])]}})).judges([
        (RULE, on_exit("FailJob", "c", &[-1, 2]), ""),
        (RULE, on_exit("FailJob", "c", &[2, 2]), "above the one before"),
        (RULE, on_exit("FailJob", "c", &[0]), "cannot take 0"),
        (RULE, on_exit("FailJob", "c", &Vec::from_iter(1..=256)), "at most 255"),
        (RULE, on_exit("FailIndex", "c", &[1]), "needs a backoffLimitPerIndex"),
        (RULE, json!({"action": "Ignore"}), "needs one of"),
        (RULE, json!({"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}), ""),
        ("/spec/template/spec/containers/0/name", json!("d"), "no container has this name"),
        ("/spec/template/spec/restartPolicy", json!("OnFailure"), "must be Never"),
        ("/spec/podReplacementPolicy", json!("TerminatingOrFailed"), "must be Failed"),
    ]);
}

#[test]
fn a_stored_job_changes_only_in_how_it_is_run() {
    const NODES: &str = "/spec/template/spec/nodeSelector";
    const RESOURCES: &str = "/spec/template/spec/containers/0/resources";
    stored_job(json!({"completions": 1, "parallelism": 1})).judges([
        ("/spec/parallelism", json!(2), ""),
        ("/spec/completionMode", json!("NonIndexed"), ""),
        ("/spec/completionMode", json!("Indexed"), "frozen"),
        ("/spec/completions", json!(2), "frozen"),
        ("/spec/managedBy", json!("example.com/me"), "frozen"),
        ("/spec/template/spec/containers/0/image", json!("new"), "frozen"),
        (NODES, json!({"a": "b"}), "frozen"),
    ]);
    stored_job(indexed()).judges([
        ("/spec/completions", json!(2), ""),
        ("/spec/completions", json!(3), "only to equal parallelism"),
    ]);

    let mut suspended = stored_job(json!({"suspend": true, "parallelism": 1}));
    suspended.judges([
        (NODES, json!({"a": "b"}), ""),
        ("/spec/template/metadata/labels/a", json!("c"), ""),
        ("/spec/template/metadata/labels/job-name", json!("k"), "label job-name must be"),
        ("/spec/template/spec/affinity", json!({"nodeAffinity": {}}), ""),
        ("/spec/template/spec/affinity", json!({"podAffinity": {}}), "frozen"),
        (RESOURCES, json!({"limits": {"cpu": 1}}), "frozen"),
    ]);
    suspended.old["status"] = json!({"startTime": "2026-01-02T03:04:05Z"});
    suspended.judges([(NODES, json!({"a": "b"}), "frozen")]);
    Trial { minor: Some(35), ..suspended }
        .judges([(NODES, json!({"a": "b"}), ""), (RESOURCES, json!({"limits": {"cpu": 1}}), "")]);
}

#[test]
fn a_cron_job_has_a_schedule_and_a_time_zone() {
    let trial = cron_job("@daily");
    for (key, because, texts) in [
        ("schedule", "", "*/5 0-23/2 1,15 JAN-mar ?|5/10 * * * sun|@hourly|@every 1h.5m|@every 0"),
        ("schedule", "cron", "* * * *|* * * * * *|60 * * * *|* * 0 * *|* * * * 7|2-1 * * * *"),
        ("schedule", "cron", "*/0 * * * *|* * L * *|@reboot|@every 1d|@every 5|@every 1..2s"),
        ("schedule", "belongs in timeZone", "TZ=UTC @daily|CRON_TZ=UTC * * * * *"),
        ("timeZone", "", "UTC|Etc/GMT+1|America/Argentina/La_Rioja|Japan|posix/Europe/Kyiv"),
        ("timeZone", "time zone", "utc|Local|PST|+01:00|Mars/Olympus|America/New York|Europe/"),
    ] {
        for text in texts.split('|') {
            trial.judges([(&format!("/spec/{key}"), json!(text), because)]);
        }
    }
    trial.judges([
        ("/metadata/name", json!("c".repeat(52)), ""),
        ("/metadata/name", json!("c".repeat(53)), "exceed 52"),
        ("/spec/timeZone", json!(""), "cannot be empty"),
        ("/spec/jobTemplate/metadata", json!({"labels": {"not checked": "!"}}), ""),
        ("/spec/jobTemplate/spec/selector", json!({}), "generates the selector"),
        ("/spec/jobTemplate/spec/completionMode", json!("Indexed"), "needs it"),
    ]);
    cron_job("TZ=UTC @daily").updating().judges([
        ("/spec/schedule", json!("TZ=UTC @hourly"), ""),
        ("/spec/timeZone", json!("UTC"), "belongs in timeZone"),
    ]);
}
