//! Policies that are WASI commands.

use super::*;

#[test]
fn a_command_answers_on_standard_output_and_reads_host_calls_from_standard_input() {
    let plugin = |settings| {
        let keys = json!({"settings": settings, "lookups": ["nodes"], "limits": {"timeout": "8s"}});
        config([webhook("/p", [module("command", keys)])])
    };
    let site = Site::new(plugin(json!({"label": "zone"})));
    let case = |name, expect| {
        let object = merged(pod(name), json!({"spec": {"nodeName": name}}));
        json!({"name": name, "object": object, "expect": expect})
    };
    let cases = [
        case("n1", json!({"changes": {"/metadata/labels": {"zone": "n1"}}})),
        case("n2", json!({"verdict": "denied", "message": "Cannot find v1/Node named 'n2'"})),
        case("exit", json!({"verdict": "failed", "message": "exited with status 3"})),
        case("flood", json!({"verdict": "failed", "message": "answered with more than"})),
        case("long", json!({"verdict": "denied"})),
    ];
    let file = json!({"config": "config.yaml", "objects": [node("n1", "amd64")], "cases": cases});
    site.write("cases.json", file.to_string());
    site.wadmit(["test"]).run().ok().says("5 passed");
    site.wadmit(["inspect", "command.wasm"]).run().ok().says("WASI command (Kubewarden)");

    site.write_config(plugin(json!({})));
    site.wadmit(["check", "--config=config.yaml"]).run().exits(2).says("its settings: no label");
}
