//! What `wadmit run` reads and prints.

use std::fs;

use serde_json::{Value, json};

use super::{allowing, answering, denying, labelling, objects, site, stream};
use crate::support::{Host, Site, config, merged, node, pod, repo, scripted, wat, webhook};

fn labelled(name: &str) -> Value {
    merged(pod(name), json!({"metadata": {"labels": {"team": "no"}}}))
}

#[test]
fn it_shows_the_verdict_warnings_and_a_diff() {
    let patch =
        json!([{"op": "replace", "path": "/spec/containers/0/image", "value": "m.io/nginx"}]);
    let answer = json!({"allowed": true, "patch": patch, "warnings": ["mirrored\u{1b}[2J"]});
    let site = site([webhook("/p", [answering(answer)])]);
    site.write("pod.json", pod("web").to_string());
    let expected = "\
CREATE Pod default/web (pod.json:1)
  /p: allowed, with changes
    parrot: warning: mirrored [2J
";
    let plain = site.wadmit(["run", "pod.json"]).env("NO_COLOR", "1").run().ok();
    assert!(plain.stdout.starts_with(expected), "{plain:?}");
    plain.says("\n    -    image: nginx:1.27\n    +    image: m.io/nginx\n\n1 object: 1 changed\n");
    let coloured = site.wadmit(["run", "pod.json"]).env("NO_COLOR", "").env("CLICOLOR_FORCE", "1");
    coloured.run().says("\u{1b}[32m+    image: m.io/nginx\u{1b}[0m");
}

#[test]
fn it_takes_files_as_people_have_them() {
    let site = labelling();
    let yaml = |name| wadmit_core::yaml::to_string(&pod(name));
    let helm = format!(
        "---\n# Source: chart/empty.yaml\n\n---\n# Source: chart/a.yaml\n{}---\n",
        yaml("a")
    );
    let powershell = format!("\u{feff}{}", yaml("b").replace('\n', "\r\n"));
    site.write("in/1.yaml", helm);
    site.write("in/2.yml", Vec::from_iter(powershell.encode_utf16().flat_map(u16::to_le_bytes)));
    site.write(
        "in/3/list.json",
        json!({"apiVersion": "v1", "kind": "List", "items": [pod("c"), pod("d")]}).to_string(),
    );
    site.write("in/README.md", "not YAML: [");
    let run = site.wadmit(["run", "-o", "object", "in", "-"]).stdin(stream([pod("e"), pod("f")]));
    assert_eq!(objects(&run.run().ok()), ["a", "b", "c", "d", "e", "f"].map(labelled));
}

#[test]
fn an_object_at_the_nesting_limit_passes_through() {
    let site = labelling();
    // The review, the request and the pod are three more levels.
    let deep = "[".repeat(997) + &"]".repeat(997);
    let text = format!("apiVersion: v1\nkind: Pod\nmetadata: {{name: a}}\nspec: {deep}");
    let output = site.wadmit(["run", "-o", "object", "-"]).stdin(text).run().ok();
    output.says(&format!("{}[]\n", "- ".repeat(996))).says("team: \"no\"");
}

#[test]
fn a_patch_may_reach_the_nesting_limit() {
    let deep = "[".repeat(997) + &"]".repeat(997);
    let output = patched("", &format!(r#"[{{"op":"add","path":"/deep","value":{deep}}}]"#));
    assert!(output.contains(&format!("{}[]\n", "- ".repeat(996))), "{output}");
}

#[test]
fn numbers_and_the_order_of_keys_survive_the_patch() {
    let numbers = "[9223372036854775807,-9223372036854775808,9007199254740993,\
        18446744073709551615,18446744073709551616,1.0,1e3,-0.0,0.1234567890123456789012345]";
    let output = patched(
        &format!(r#""gone":1,"given":{numbers},"b":2,"a":3"#),
        &format!(
            r#"[{{"op":"remove","path":"/spec/gone"}},{{"op":"add","path":"/spec/added","value":{numbers}}}]"#
        ),
    );
    // Input is read as kubectl reads it, and what 64 bits cannot hold becomes the nearest float.
    let expected = "  given:
  - 9223372036854775807
  - -9223372036854775808
  - 9007199254740993
  - 1.8446744073709552e+19
  - 1.8446744073709552e+19
  - 1
  - 1000
  - 0
  - 0.12345678901234568
  b: 2
  a: 3
  added:
  - 9223372036854775807
  - -9223372036854775808
  - 9007199254740993
  - 18446744073709551615
  - 1.8446744073709552e+19
  - 1.0
  - 1000.0
  - -0.0
  - 0.12345678901234568
";
    assert_eq!(output.split_once("spec:\n").unwrap().1, expected);
}

/// What `-o object` prints for an object with this spec, given a plugin that sends this very text.
fn patched(spec: &str, patch: &str) -> String {
    let answer = format!(r#"{{"allowed":true,"patch":{patch}}}"#);
    let module = wat(&format!(
        r#"(module
          (import "wadmit_v1" "respond" (func $respond (param i32 i32)))
          (memory (export "memory") 1) (data (i32.const 0) {answer:?})
          (func (export "wadmit_v1_admit") (call $respond (i32.const 0) (i32.const {}))))"#,
        answer.len()
    ));
    let plugin =
        json!({"module": "m.wasm", "allowRemove": ["/spec/gone"], "limits": {"timeout": "8s"}});
    let site = site([webhook("/p", [plugin])]);
    site.write("m.wasm", module);
    let object = format!(
        r#"{{"apiVersion":"v1","kind":"Pod","metadata":{{"name":"a"}},"spec":{{{spec}}}}}"#
    );
    site.wadmit(["run", "-o", "object", "-"]).stdin(object).run().ok().stdout
}

#[tokio::test]
async fn its_review_is_the_servers_reply_byte_for_byte() {
    let host = Host::at(labelling()).args(["--config", "wadmit.yaml"]).start().await;
    let folder = repo("host/tests/data/reviews");
    let mut expected = String::new();
    for file in wadmit::manifest_files::files(&folder).unwrap() {
        expected += &(host.post("/p", fs::read(file).unwrap()).await.text + "\n");
    }
    assert!(expected.contains("v1beta1") && expected.contains("JSONPatch"), "{expected}");
    let run = host.site.wadmit(["run", "--path", "/p", "-o", "review"]).arg(folder);
    assert_eq!(run.await.ok().stdout, expected);
}

#[test]
fn a_denied_object_exits_1_and_is_not_printed() {
    let selector = json!({"objectSelector": {"matchLabels": {"team": "no"}}});
    let site = site([merged(webhook("/p", [denying("not you")]), selector)]);
    let run = site.wadmit(["run", "-o", "object", "-"]).stdin(stream([labelled("a"), pod("b")]));
    let output = run.run().exits(1).says("/p: denied (403): not you");
    assert_eq!(objects(&output), [pod("b")]);
}

#[test]
fn a_failure_ends_as_it_would_in_a_cluster() {
    for (on_failure, policy, status, admitted) in [
        ("allow", "Fail", 0, 1),
        ("deny", "Ignore", 1, 0),
        ("error", "Ignore", 1, 1),
        ("error", "Fail", 1, 0),
    ] {
        let plugin =
            merged(answering(json!({"error": "no idea"})), json!({"onFailure": on_failure}));
        let site = site([merged(webhook("/p", [plugin]), json!({"failurePolicy": policy}))]);
        let output = site.wadmit(["run", "-o", "object", "-"]).stdin(stream([pod("a")])).run();
        let output =
            output.exits(status).says("failed (error): the plugin reported an error: no idea");
        assert_eq!(objects(&output).len(), admitted, "{on_failure} {policy}");
    }
}

#[test]
fn the_allow_remove_line_that_it_shows_permits_the_dropped_removal() {
    let patch = json!([{"op": "remove", "path": "/metadata/labels/a~1b, c"}]);
    let plugin =
        merged(answering(json!({"allowed": true, "patch": patch})), json!({"allowRemove": ["/x"]}));
    let object = merged(pod("web"), json!({"metadata": {"labels": {"a/b, c": "1", "d": "2"}}}));
    let run = |plugin: Value| {
        let site = site([webhook("/p", [plugin])]);
        site.wadmit(["run", "-o", "object", "-"]).stdin(object.to_string()).run().ok()
    };
    let dropped =
        run(plugin.clone()).says("the guard dropped the removal of /metadata/labels/a~1b, c");
    assert_eq!(objects(&dropped), std::slice::from_ref(&object));

    let line =
        dropped.stderr.lines().find_map(|line| line.split_once("give the plugin  ")).unwrap().1;
    let line = wadmit_core::yaml::parse(line.as_bytes()).unwrap().remove(0).value;
    assert_eq!(line["allowRemove"][0], "/x");
    assert_eq!(objects(&run(merged(plugin, line)))[0]["metadata"]["labels"], json!({"d": "2"}));
}

#[test]
fn a_shadow_plugin_says_what_it_would_do() {
    let site = site([webhook("/p", [merged(denying("never"), json!({"mode": "shadow"}))])]);
    let output = site.wadmit(["run", "-"]).stdin(stream([pod("a")])).run();
    output.ok().says("parrot (shadow): would deny: never").says("1 unchanged");
}

#[test]
fn lookups_are_answered_from_files() {
    let plugin = merged(
        scripted(json!({"lookupNode": true, "report": "log"})),
        json!({"lookups": ["nodes"]}),
    );
    let site = Site::new(config([webhook("/p", [plugin])]));
    site.write("cluster/node.json", node("n1", "arm64").to_string());
    let on = |name| merged(pod("web"), json!({"spec": {"nodeName": name}}));
    let run = site.wadmit(["run", "--config", "config.yaml", "--objects", "cluster", "-"]);
    let output = run.stdin(stream([on("n1"), on("gone")])).run().ok();
    output.says(r#""architecture":"arm64""#).says(r#"log info: {"error":"notFound""#);
}

#[test]
fn bad_input_exits_2_before_any_output_and_says_what_to_do() {
    let site = site([webhook("/mutate", [allowing()])]);
    site.write("pod.json", pod("a").to_string());
    site.write("values.yaml", "\nreplicas: 1");
    site.write("empty.yaml", "# nothing\n");
    site.write("reply.json", r#"{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}"#);
    site.write("unbuilt.yaml", config([webhook("/p", [json!({"module": "x.wasm"})])]).to_string());
    site.write("ruleless.yaml", "webhooks: [{path: /p, plugins: []}]");
    site.write("kind.yaml", "{apiVersion: v1, kind: pod}");
    site.write("label.yaml", "{apiVersion: v1, kind: Pod, metadata: {labels: {public: no}}}");
    for (args, why) in [
        ("kind.yaml", "kind.yaml:1: \"pod\" is not a kind"),
        ("label.yaml", "public in metadata.labels must be text"),
        (
            "pod.json values.yaml",
            "values.yaml:2:1: not a Kubernetes object: it has no `apiVersion`",
        ),
        ("pod.json gone.yaml", "gone.yaml: cannot be read"),
        ("empty.yaml", "there is no object in empty.yaml"),
        ("reply.json", "reply.json:1: not an AdmissionReview: `request` must be an object"),
        ("--path /mutat pod.json", "did you mean /mutate?"),
        ("--config unbuilt.yaml pod.json", "`wadmit build` makes it"),
        ("--config ruleless.yaml pod.json", "name one with --path"),
        ("--operation create --old pod.json pod.json", "a CREATE has no old object"),
    ] {
        let output =
            site.wadmit(["run", "-o", "object"]).args(args.split(' ')).run().exits(2).says(why);
        assert_eq!(output.stdout, "");
    }
}

#[test]
fn an_object_too_deep_for_a_review_passes_where_no_rule_covers_it() {
    let site = site([webhook("/p", [allowing()])]);
    let deep = "[".repeat(998) + &"]".repeat(998);
    site.write(
        "deep.yaml",
        format!("apiVersion: v1\nkind: Node\nmetadata: {{name: a}}\nspec: {deep}"),
    );
    site.wadmit(["run", "deep.yaml"]).run().ok().says("matched no webhook");
}
