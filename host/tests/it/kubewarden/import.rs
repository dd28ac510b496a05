//! `wadmit import kubewarden`, from the command line.

use super::*;
use crate::support::registry::MockRegistry;

#[tokio::test]
async fn the_documented_policy_imports_as_shown_and_stays_fail_closed() {
    let [manifest, shown, ..] = &crate::support::blocks("docs/kubewarden.md", "yaml")[..] else {
        panic!("a manifest and its config")
    };
    let site = Site::empty();
    let imported = site.wadmit(["import", "kubewarden", "-"]).stdin(manifest.clone()).run().ok();
    assert_eq!(imported.stdout, *shown);

    let registry = MockRegistry::start().await;
    site.write("team.wasm", Wapc::validating("unreachable").build());
    let reference = format!("oci://{}/policies/team:v1.2.0", registry.mock.host);
    let push = site.wadmit(["push", "--layout=kubewarden", "team.wasm", &reference, "--ca-file"]);
    push.arg(&registry.ca_file).await.ok();
    let trusted = format!("policies/\n  caFile: {}\n", registry.ca_file.display());
    let config = shown.replace("registry.example.com", &registry.mock.host);
    site.write("wadmit.yaml", config.replace("policies/\n", &trusted));
    site.write("pod.yaml", pod("p").to_string());
    site.wadmit(["check", "--config", "wadmit.yaml", "--strict"]).await.ok();
    let run = site.wadmit(["run", "--config", "wadmit.yaml", "pod.yaml"]).await;
    run.exits(1).says("denied").says("(trap)");
}

#[test]
fn a_policy_that_is_left_out_exits_1_and_bad_input_2() {
    let site = Site::empty();
    let wrong = "g: {policies: {a: {module: x}}, expression: a() || b(), message: m}";
    site.write("policies.yml", format!("p: {{module: x}}\n{wrong}\n"));
    let import = |file| site.wadmit(["import", "kubewarden", file]).run();
    import("policies.yml").exits(1).says("path: /validate/p").says("left out: policies.yml:2: g:");
    assert_eq!(import("absent.yml").exits(2).says("absent.yml: cannot be read").stdout, "");
}
