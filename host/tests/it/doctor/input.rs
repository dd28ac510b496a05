use std::fs;

use serde_json::json;

use super::{assert_finds, configuration, doctor};
use crate::support::{Site, merged, pod, repo, rule, wadmit};

#[test]
fn input_that_cannot_be_judged_is_an_error_and_never_a_pass() {
    wadmit(["doctor"]).run().exits(2).says("--kubeconfig");
    wadmit(["doctor", "absent.yaml"]).run().exits(2).says("absent.yaml");
    wadmit(["doctor", "-"]).stdin("a: [").run().exits(2).says("standard input:");
    let empty = merged(configuration(json!({})), json!({"webhooks": []}));
    doctor([empty]).exits(2).says("hold no webhooks");
    doctor([pod("web")]).exits(2).says("found no MutatingWebhookConfiguration");
    doctor([configuration(json!({"rules": [{"resources": "pods"}]}))])
        .exits(2)
        .says("rules[0].resources");
    doctor([configuration(json!({"clientConfig": null}))])
        .exits(2)
        .says("neither a service nor a url");
    let selector =
        json!({"objectSelector": {"matchExpressions": [{"key": "a", "operator": "Like"}]}});
    doctor([configuration(selector)]).exits(2).says("invalid label selector");
}

#[test]
fn a_folder_of_files_saved_on_windows_is_read() {
    let text = fs::read_to_string(repo("host/tests/data/doctor/node-webhook.yaml")).unwrap();
    let site = Site::empty();
    site.write("deep/webhook.YML", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    site.wadmit(["doctor", "."]).run().exits(1).says("DANGER node-lockout");
}

#[test]
fn the_default_failure_policy_depends_on_the_version() {
    let nodes = configuration(json!({"rules": [rule("", "nodes", &["CREATE"])]}));
    assert_finds([nodes.clone()], &["DANGER node-lockout"]);
    assert_finds(
        [merged(nodes, json!({"apiVersion": "admissionregistration.k8s.io/v1beta1"}))],
        &[],
    );
}

#[test]
fn a_name_cannot_forge_a_finding() {
    let forged = json!({"name": "a\nDANGER forged: \u{1b}[2J", "clientConfig": {"caBundle": ""}});
    assert!(
        !assert_finds([configuration(forged)], &["DANGER ca-bundle"]).stdout.contains('\u{1b}')
    );
}

#[test]
fn the_example_in_the_docs_is_what_it_prints() {
    let output = wadmit(["doctor", "node-webhook.yaml"]).dir(repo("host/tests/data/doctor")).run();
    let first_finding = output.stdout.split("\n\n").next().unwrap();
    assert!(
        fs::read_to_string(repo("docs/doctor.md")).unwrap().contains(first_finding),
        "{first_finding}"
    );
}
