//! `wadmit test`.

use std::fs;

use serde_json::{Value, json};

use super::{adding, allowing, site};
use crate::support::{Site, config, merged, node, pod, rule, scripted, webhook, with_script};

/// Its one plugin adds a label, unless a case gives it another answer as its settings.
fn labelling() -> Site {
    let site = site([webhook("/p", [adding("/metadata/labels", json!({"team": "a"}))])]);
    site.write("pod.json", pod("web").to_string());
    site
}

fn write_cases(site: &Site, file: &str, cases: Value) {
    let filled = cases
        .as_array()
        .unwrap()
        .iter()
        .map(|case| merged(json!({"object": "pod.json"}), case.clone()));
    site.write(file, json!({"cases": Value::from_iter(filled)}).to_string());
}

fn removing() -> Value {
    json!({"allowed": true, "patch": [{"op": "remove", "path": "/spec/containers/0/image"}]})
}

#[test]
fn cases_that_expect_what_happens_pass() {
    let site = labelling();
    let labelled = merged(pod("web"), json!({"metadata": {"labels": {"team": "a"}}}));
    site.write("labelled.json", labelled.to_string());
    write_cases(
        &site,
        "cases.json",
        json!([
            {"name": "changes", "expect": {"changes": {"/metadata/labels/team": "a"}, "warnings": []}},
            {"name": "object", "expect": {"object": labelled}},
            {"name": "file", "expect": {"object": "labelled.json"}},
            {"name": "unchanged", "object": labelled, "expect": {"changes": {}}},
        ]),
    );
    write_cases(
        &site,
        "more.cases.yaml",
        json!([
            {"name": "denied", "settings": {"allowed": false, "message": "not you", "warnings": ["last time"]},
             "expect": {"verdict": "denied", "message": "you", "warnings": ["last"]}},
            {"name": "failed", "operation": "DELETE", "expect": {"verdict": "failed", "message": "bad_patch"}},
            {"name": "dropped", "settings": removing(), "expect": {"dropped": ["/spec/containers/0/image"]}},
        ]),
    );
    site.wadmit(["test"]).run().ok().says("7 cases: 7 passed, 0 failed");
    site.wadmit(["test", "--filter", "change"]).run().ok().says("2 cases: 2 passed");
}

#[test]
fn a_webhook_whose_rules_match_none_of_its_cases_is_warned_of() {
    let warns = |group, operations: [&str; 2]| {
        let keys = json!({"rules": [rule(group, "pods", &["CREATE"])]});
        let site = site([merged(webhook("/p", [allowing()]), keys)]);
        site.write("pod.json", pod("web").to_string());
        let cases = operations.map(|it| json!({"name": it, "operation": it}));
        write_cases(&site, "cases.yaml", json!(cases));
        site.wadmit(["test"]).run().ok().stderr.contains("the rules of /p match none of its cases")
    };
    assert!(warns("apps", ["CREATE", "DELETE"]) && warns("", ["UPDATE", "DELETE"]));
    assert!(!warns("", ["CREATE", "DELETE"]));
}

#[test]
fn an_update_is_suggested_only_where_it_would_help() {
    let suggests = |case| {
        let site = labelling();
        write_cases(&site, "cases.yaml", json!([case]));
        site.wadmit(["test"]).run().exits(1).stdout.contains("--update")
    };
    assert!(suggests(json!({"name": "outdated", "expect": {"changes": {}}})));
    assert!(!suggests(json!({"name": "bad patch", "operation": "DELETE"})));
}

#[test]
fn each_way_of_being_wrong_fails_and_reaches_the_junit_report() {
    let site = labelling();
    let append =
        json!({"allowed": true, "patch": [{"op": "add", "path": "/spec/x/-", "value": 1}]});
    let once = json!({"allowed": true, "patch": [{"op": "test", "path": "/metadata", "value": {"name": "web", "namespace": "default"}}, {"op": "add", "path": "/metadata/x", "value": 1}]});
    let wrong = [
        (
            json!({"expect": {"changes": {"/metadata/labels/team": "b"}}}),
            "-    team: b\n    +    team: a",
        ),
        (json!({"expect": {"changes": {}}}), "+  labels:"),
        (json!({"expect": {"object": "pod.json"}}), "the object differs"),
        (json!({"expect": {"changes": {"/spec/containers/5": 1}}}), "has no place for"),
        (json!({"expect": {"verdict": "denied"}}), "expected denied, but it was allowed"),
        (
            json!({"expect": {"warnings": ["w"]}}),
            r#"expected the warnings ["w"], but they were []"#,
        ),
        (
            json!({"settings": {"allowed": false, "message": "<a>"}, "expect": {"verdict": "denied", "message": "b"}}),
            r#"with "b", but it was "<a>""#,
        ),
        (json!({"settings": {"error": "oops"}}), "expected allowed, but it was failed: error"),
        (json!({"settings": removing()}), "the guard dropped the removal of"),
        (
            json!({"settings": append, "object": merged(pod("a"), json!({"spec": {"x": []}}))}),
            "its own output, and then it changes again",
        ),
        (json!({"settings": once}), "its own output, and then it is failed"),
    ];
    let named = wrong
        .iter()
        .zip(0..)
        .map(|((case, _), n)| merged(case.clone(), json!({"name": format!("case {n}")})));
    write_cases(&site, "cases.yaml", named.chain([json!({"name": "a & \u{1}b"})]).collect());
    let output = site.wadmit(["test", "--junit", "out/junit.xml"]).run().exits(1);
    let output = output.says("12 cases: 1 passed, 11 failed");
    for (account, (_, why)) in output.stdout.split("FAILED").skip(1).zip(&wrong) {
        assert!(account.contains(why), "{why:?} in {account}");
    }
    let xml = fs::read_to_string(site.path("out/junit.xml")).unwrap();
    assert_eq!(xml.matches("<failure message=").count(), 11, "{xml}");
    for part in [r#"tests="12""#, r#"failures="11""#, r#"name="a &amp; b""#, "&lt;a&gt;"] {
        assert!(xml.contains(part), "{part} in {xml}");
    }
}

#[test]
fn lookups_and_images_are_those_of_the_file_and_the_case_alone() {
    let grants = json!({"lookups": ["nodes"], "registries": ["m.example"]});
    let site = Site::new(config([webhook("/p", [merged(scripted(json!({})), grants)])]));
    site.write("node.json", node("n", "amd64").to_string());
    let queries = json!([{"platforms": ""}, {"image": "m.example/a:1"}]);
    let object = with_script(pod("web"), json!({"lookups": queries}));
    let cases = json!({"config": "config.yaml", "objects": ["node.json"], "cases": [
        {"name": "own", "object": object, "objects": [node("m", "arm64")],
         "images": {"m.example/a:1": {"platforms": ["linux/s390x"]}},
         "expect": {"warnings": [r#"["linux/amd64","linux/arm64"]"#, "linux/s390x"]}},
        {"name": "shared", "object": object, "expect": {"warnings": [r#"["linux/amd64"]"#, "notFound"]}},
    ]});
    site.write("cases.json", cases.to_string());
    site.wadmit(["test"]).run().ok().says("2 passed");
}

#[test]
fn update_rewrites_the_expectations_and_nothing_else() {
    let site = labelling();
    let text = |first: &str, second: &str, third: &str| {
        let text = format!(
            "# Ours.
cases:
- name: none yet   # a remark
  object: 'pod.json'
{first}
# About the next.
- expect:
{second}  name: stale
  object: pod.json
  settings: {{allowed: false, message: 'no', warnings: [w]}}
- name: right
  object: pod.json
  expect: {{changes: {{/metadata/labels/team: a}}}}  # stays
- name: whole
  object: pod.json
  expect: {{object: want.yaml}}
- name: last
  object: pod.json
  expect:{third}
"
        );
        text.replace('\n', "\r\n")
    };
    let file = site.write(
        "cases.yaml",
        text("", "    changes: {}\n\n    warnings: []\n", " {verdict: denied}"),
    );
    site.write("want.yaml", pod("other").to_string());
    site.wadmit(["test"]).run().exits(1).says("3 failed");
    site.wadmit(["test", "--update"])
        .run()
        .ok()
        .says("updated  stale\n  ok  right\n  updated  whole");

    let changes = "    changes:\n      /metadata/labels:\n        team: a";
    let denied = "    verdict: denied\n    message: \"no\"\n    warnings:\n    - w\n";
    let expected = text(
        &format!("  expect:\n{changes}\n"),
        denied,
        &format!("\n    verdict: allowed\n{changes}"),
    );
    assert_eq!(fs::read_to_string(&file).unwrap(), expected);
    site.wadmit(["test"]).run().ok();
    assert!(!site.wadmit(["test", "--update"]).run().ok().stdout.contains("updated"));
}

#[test]
fn update_neither_blesses_a_crash_nor_damages_a_file() {
    let site = labelling();
    site.write(
        "cases.yaml",
        "cases:\n- name: a\n  object: pod.json\n  expect: {object: ./pod.json}\n",
    );
    site.wadmit(["test", "--update"]).run().ok();
    site.wadmit(["test"]).run().ok();
    assert_eq!(fs::read_to_string(site.path("pod.json")).unwrap(), pod("web").to_string());

    for (text, status, why) in [
        ("cases:\n- name: a\n  object: pod.json\n  settings: {error: oops}\n", 1, "it was failed"),
        ("cases: [{name: a, object: pod.json}]\n", 2, "so it is untouched"),
    ] {
        let file = site.write("cases.yaml", text);
        site.wadmit(["test", "--update"]).run().exits(status).says(why);
        assert_eq!(fs::read_to_string(file).unwrap(), text);
    }

    // JSON on one line, with a case further to the right than a format's width can say.
    let case = json!({"name": "a", "object": "pod.json"});
    site.write("cases.json", " ".repeat(70_000) + &json!({"cases": [case]}).to_string());
    site.wadmit(["test", "--update", "cases.json"]).run().ok();
    assert!(fs::read_to_string(site.path("cases.json")).unwrap().contains("expect"));
}

#[test]
fn a_bad_case_file_exits_2_and_never_passes() {
    let site = site([webhook("/a", [allowing()]), webhook("/b", [])]);
    site.wadmit(["test"]).run().exits(2).says("there is no cases.yaml");
    let case = "cases:\n- name: a\n  object: {apiVersion: v1, kind: Pod}\n";
    for (text, why) in [
        ("cases: []".into(), "1:1: cases: must not be empty"),
        (
            format!("{case}  expects: {{}}"),
            "4:3: cases[0].expects: unknown key; did you mean `expect`?",
        ),
        (format!("{case}  expect: {{message: x}}"), "add `verdict: denied`"),
        (format!("{case}  expect: {{changes: {{a.b: 1}}}}"), "must be a JSON pointer"),
        (format!("{case}  objects: [gone.yaml]"), "gone.yaml: cannot be read"),
        (format!("{case}  path: /b\n  settings: {{}}"), "exactly one plugin"),
        (format!("{case}config: gone.yaml"), "name the config to test with `config:`"),
        (case.into(), "cases.yaml:2: the config has 2 webhooks; give this case a `path`"),
    ] {
        site.write("cases.yaml", text);
        site.wadmit(["test"]).run().exits(2).says(why);
    }
    site.wadmit(["test", "--filter", "typo"]).run().exits(2).says("no case has");
}

#[test]
fn update_keeps_comments_and_what_other_cases_read() {
    let site = labelling();
    let case = |result| {
        format!(
            "cases:\n- name: a\n  object: pod.json\n  expect:\n    # Why.\n    object: {result}\n"
        )
    };
    let files = [("a.cases.yaml", case("input.json")), ("b.cases.yaml", case("found/pod.json"))];
    let paths = files.map(|(name, text)| site.write(name, text));
    site.write("c.cases.yaml", "objects: [found]\ncases:\n- name: c\n  object: input.json\n");
    let inputs =
        ["input.json", "found/pod.json"].map(|name| site.write(name, pod("web").to_string()));
    site.wadmit(["test", "--update"]).run().ok();
    for (input, cases) in inputs.iter().zip(paths) {
        assert_eq!(fs::read_to_string(input).unwrap(), pod("web").to_string());
        assert!(fs::read_to_string(cases).unwrap().contains("  expect:\n    # Why.\n    changes:"));
    }
}
