//! `wadmit run --baseline`.

use serde_json::{Value, json};

use super::{adding, allowing, denying, site, stream};
use crate::support::{Output, config, merged, node, pod, webhook, workloads};

/// On a pod, a Deployment and a node, which no webhook gets.
fn compare(before: Value, after: Value) -> Output {
    let site = site([webhook("/p", [after])]);
    site.write("main.yaml", config([webhook("/renamed", [before])]).to_string());
    let input = stream([pod("a"), workloads("web")[0].clone(), node("n", "amd64")]);
    site.wadmit(["run", "--baseline", "main.yaml", "-"]).stdin(input).run()
}

#[test]
fn the_same_results_show_nothing_and_pass_even_if_they_are_denials() {
    for plugin in [denying("no"), adding("/spec/hostname", json!("h"))] {
        assert_eq!(
            compare(plugin.clone(), plugin).ok().stdout,
            "3 objects: 3 as in the baseline\n"
        );
    }
}

#[test]
fn another_verdict_or_value_is_shown_for_pods_and_for_their_workload() {
    let hostname = |name| adding("/spec/hostname", json!(name));
    let shadow = merged(denying("soon"), json!({"mode": "shadow"}));
    for (before, after, status, line) in [
        (allowing(), denying("new"), 1, "+  - \"denied: "),
        (denying("old"), allowing(), 0, "+  - allowed"),
        (hostname("a"), hostname("b"), 0, "+      hostname: b"),
        (allowing(), shadow, 0, "would deny (shadow): soon"),
    ] {
        let output = compare(before, after).exits(status).says("1 as in the baseline");
        assert_eq!(output.stdout.matches(line).count(), 2, "{output:?}");
        assert!(!output.stdout.contains("Node"), "{output:?}");
    }
}

#[test]
fn a_baseline_that_does_not_load_is_an_error_that_names_it() {
    compare(json!({"module": "gone.wasm"}), allowing()).exits(2).says("the baseline does not load");
}
