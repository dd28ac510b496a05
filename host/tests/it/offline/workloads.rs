//! `wadmit run` on workloads, and on folders as people keep them.

use serde_json::{Value, json};

use super::{adding, answering, denying, objects, site, stream};
use crate::support::{merged, module, plugin, pod, rule, webhook, workloads};

#[test]
fn the_pods_of_every_workload_are_judged_and_only_strict_fails_for_them() {
    let site = site([webhook("/p", [denying("no pods")])]);
    let run = || site.wadmit(["run", "-"]).stdin(stream(workloads("web")));
    let output = run().run().ok();
    let denial = "its controller would CREATE Pod default/web-";
    assert_eq!(output.stdout.matches(denial).count(), 7, "{output:?}");
    output.says("7 objects: 7 unchanged; the pods of 7 workloads would be denied");
    run().arg("--strict").run().exits(1);
    run().args(["--strict", "--operation", "DELETE"]).run().ok().says("7 matched no webhook");
    assert_eq!(objects(&run().args(["-o", "object"]).run().ok()), workloads("web"));
    assert_eq!(run().args(["-o", "review"]).run().ok().stdout, "");
}

#[test]
fn pods_are_made_from_the_workload_as_it_was_admitted() {
    let on_deployments = |plugin| {
        merged(
            webhook("/d", [plugin]),
            json!({"rules": [rule("apps", "deployments", &["CREATE"])]}),
        )
    };
    let chosen = json!({"objectSelector": {"matchLabels": {"team": "a"}}});
    let on_pods = merged(webhook("/p", [adding("/spec/hostname", json!("h"))]), chosen);
    let run = |first: Value| {
        let site = site([on_deployments(first), on_pods.clone()]);
        site.wadmit(["run", "--strict", "-"]).stdin(workloads("web")[0].to_string()).run()
    };
    run(adding("/spec/template/metadata/labels/team", json!("a")))
        .ok()
        .says("+  hostname: h")
        .says("1 changed; the pods of 1 workload would be changed");
    assert!(!run(denying("no")).exits(1).stdout.contains("its controller"));
}

#[test]
fn a_pod_finds_the_owners_that_it_would_have_within_its_grants() {
    let settings = json!({"ancestor": {"group": "apps", "kind": "Deployment"}, "labels": {"of": "${owner.name}"}});
    let inject = |lookups| {
        webhook("/p", [module("sidecar-inject", json!({"settings": settings, "lookups": lookups}))])
    };
    let site = site([
        inject(json!(["replicasets.apps"])),
        merged(inject(json!([])), json!({"path": "/ungranted"})),
    ]);
    site.write("sidecar-inject.wasm", plugin("sidecar-inject"));
    let output = site.wadmit(["run", "--strict", "-"]).stdin(workloads("web")[0].to_string()).run();
    output.ok().says("+    of: web").says("end here: notGranted");
}

#[test]
fn strict_fails_for_a_failure_and_a_warned_verdict_but_not_for_a_shadow_one() {
    let in_mode = |mode| merged(denying("no"), json!({"mode": mode}));
    for (plugin, status) in
        [(answering(json!({})), 1), (in_mode("warn"), 1), (in_mode("shadow"), 0)]
    {
        let site = site([webhook("/p", [plugin])]);
        for object in [pod("a"), workloads("web")[0].clone()] {
            site.wadmit(["run", "-"]).stdin(object.to_string()).run().ok();
            site.wadmit(["run", "--strict", "-"]).stdin(object.to_string()).run().exits(status);
        }
    }
}

#[test]
fn a_workload_of_the_wrong_shape_is_no_crash() {
    let site = site([webhook("/p", [denying("no")])]);
    let shapes = [
        json!(1),
        json!({"template": []}),
        json!({"template": {"metadata": 1, "spec": {"volumes": 1}}, "selector": 1}),
    ];
    let input = shapes.iter().flat_map(|spec| {
        workloads("web").into_iter().map(|mut workload| {
            workload["spec"] = spec.clone();
            workload
        })
    });
    site.wadmit(["run", "-"]).stdin(stream(input)).run().ok().says("21 objects");
}

#[test]
fn a_folders_other_files_are_named_and_passed_over() {
    let site = site([webhook("/p", [adding("/spec/hostname", json!("h"))])]);
    site.write("app/pod.json", pod("a").to_string());
    let others = [
        ("app/kustomization.yaml", "resources: [pod.json]"),
        ("app/component.yaml", "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component"),
        ("app/patch.yaml", "- {op: remove, path: /spec}"),
        ("app/Chart.yaml", "apiVersion: v2\nname: app"),
        ("app/values.yaml", "replicas: 2"),
        ("app/templates/pod.yaml", "{{- if .Values.on }}\nkind: Pod\n{{- end }}"),
        ("app/tsconfig.json", "{ // not JSON\n\"a\": [}"),
    ];
    for (name, text) in others {
        site.write(name, text);
    }
    let output = site.wadmit(["run", "--strict", "app"]).run().ok().says("1 object: 1 changed");
    for (name, _) in others {
        assert!(output.stderr.contains(&format!("{name}: passed over")), "{output:?}");
    }
    site.wadmit(["run", "app/pod.json", "app/kustomization.yaml"]).run().ok().says("passed over");
    site.wadmit(["run", "--objects", "app", "app/pod.json"]).run().ok().says("passed over");

    // A manifest with a mistake is still an error.
    let quoting = "kind: ConfigMap
data: {a: \"{{ b }}\"";
    site.write("plain/bad.yaml", quoting);
    site.wadmit(["run", "plain"]).run().exits(2).says("plain/bad.yaml:");
    site.write(
        "both.yaml",
        format!(
            "{}
---
{}",
            others[1].1,
            pod("a")
        ),
    );
    site.wadmit(["run", "both.yaml"]).run().ok().says("1 changed");
    for (text, error) in
        [("kind: Pod\nmetadata: {}", "no `apiVersion`"), ("kind: Pod\nspec: [", "app/bad.yaml:")]
    {
        site.write("app/bad.yaml", text);
        site.wadmit(["run", "app"]).run().exits(2).says(error);
    }
}
