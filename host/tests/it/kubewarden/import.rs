//! `wadmit import kubewarden`, from the command line.

use super::*;

#[test]
fn the_documented_policy_imports_as_shown_and_stays_fail_closed() {
    let [manifest, shown] = &crate::support::blocks("docs/kubewarden.md", "yaml")[..] else {
        panic!("a manifest and its config")
    };
    let site = Site::empty();
    let imported = site.wadmit(["import", "kubewarden", "-"]).stdin(manifest.clone()).run().ok();
    assert_eq!(imported.stdout, *shown);
    let imported = imported.says("kwctl pull --output-path team-v1.2.0.wasm 'registry://");

    site.write("wadmit.yaml", imported.stdout);
    site.write("team-v1.2.0.wasm", Wapc::validating("unreachable").build());
    site.write("pod.yaml", pod("p").to_string());
    site.wadmit(["check", "--config", "wadmit.yaml", "--strict"]).run().ok();
    let run = site.wadmit(["run", "--config", "wadmit.yaml", "pod.yaml"]).run();
    run.exits(1).says("denied").says("(trap)");
}

#[test]
fn a_policy_that_is_left_out_exits_1_and_bad_input_2() {
    let site = Site::empty();
    let either = "g: {policies: {a: {module: x}}, expression: a() || true, message: m}";
    site.write("policies.yml", format!("p: {{module: x}}\n{either}\n"));
    let import = |file| site.wadmit(["import", "kubewarden", file]).run();
    import("policies.yml").exits(1).says("path: /validate/p").says("left out: policies.yml:2: g:");
    assert_eq!(import("absent.yml").exits(2).says("absent.yml: cannot be read").stdout, "");
}
