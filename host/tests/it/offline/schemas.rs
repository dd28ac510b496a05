//! The schemas of CRDs in files.

use serde_json::{Value, json};

use super::{adding, site, stream};
use crate::support::{Host, Review, Site, config, crd, merged, rule, scripted, webhook};

fn definition() -> Value {
    let size = json!({"type": "integer", "maximum": 9, "x-kubernetes-validations": [{"rule": "self >= oldSelf"}]});
    let mut definition = crd("example.com", "Widget");
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] =
        json!({"spec": {"type": "object", "properties": {"size": size}}});
    definition
}

fn widget() -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}, "spec": {"size": 5}})
}

fn resizing(size: u32) -> Site {
    let rules = json!({"rules": [rule("example.com", "widgets", &["CREATE", "UPDATE"])]});
    let site = site([merged(webhook("/w", [adding("/spec/size", size.into())]), rules)]);
    site.write("crd.json", definition().to_string());
    site.write("widget.json", widget().to_string());
    site
}

#[test]
fn run_applies_the_crds_in_its_objects_and_its_input() {
    let (site, refusal) = (resizing(10), "/spec/size: the schema requires at most 9");
    site.wadmit(["run", "widget.json"]).run().ok().says("1 changed");
    site.wadmit(["run", "widget.json", "--objects", "crd.json"]).run().ok().says(refusal);
    site.wadmit(["run", "-"]).stdin(stream([widget(), definition()])).run().ok().says(refusal);
}

#[test]
fn test_applies_the_crds_in_a_cases_objects() {
    let site = resizing(4);
    let changed = json!({"changes": {"/spec/size": 4}});
    let failed = json!({"verdict": "failed", "message": "the schema requires self >= oldSelf"});
    let update =
        json!({"object": "widget.json", "oldObject": "widget.json", "operation": "UPDATE"});
    let cases = json!([
        {"name": "created", "object": "widget.json", "objects": ["crd.json"], "expect": changed},
        merged(update.clone(), json!({"name": "shrunk", "objects": ["crd.json"], "expect": failed})),
        merged(update, json!({"name": "no schema", "expect": changed})),
    ]);
    site.write("cases.json", json!({"cases": cases}).to_string());
    site.wadmit(["test"]).run().ok().says("3 cases: 3 passed");
}

#[tokio::test]
async fn serve_applies_the_crds_in_its_objects() {
    let plugin = scripted(json!({"patch": [{"op": "add", "path": "/spec/size", "value": 10}]}));
    let host = Host::with(config([webhook("/w", [plugin])]))
        .file("crd.json", definition().to_string())
        .args(["--objects", "crd.json"])
        .start()
        .await;
    assert_eq!(host.admit("/w", &Review::create(widget())).await.patch(), None);
    host.wait_for_log("/spec/size: the schema requires at most 9").await;
}
