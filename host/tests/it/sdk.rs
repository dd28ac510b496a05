//! The parts of the SDK that exist only in WebAssembly: its exports, panic hook, heap and stack.

use serde_json::json;

use crate::support::{Output, Site, config, webhook};

/// Puts an object with this JSON as its `spec` through the guest.
fn run(spec: &str) -> Output {
    let limits = json!({"timeout": "8s", "memory": "8Mi"});
    let site =
        Site::new(config([webhook("/p", [json!({"module": "with-sdk.wasm", "limits": limits})])]));
    let object =
        format!(r#"{{"apiVersion":"a.io/v1","kind":"A","metadata":{{"name":"a"}},"spec":{spec}}}"#);
    site.write("object.json", object);
    site.wadmit(["run", "--config", "config.yaml", "--path", "/p", "object.json"]).run()
}

fn nested(levels: usize, task: &str) -> String {
    format!(r#"{{"task":"{task}",{}"a":1{}"#, r#""a":{"#.repeat(levels), "}".repeat(levels + 1))
}

#[test]
fn a_panic_and_an_error_reach_the_host_with_their_message_and_place() {
    run(r#"{"task":"x"}"#)
        .says("panicked at host/tests/guests/with-sdk/src/lib.rs:")
        .says("no task is called x");
    run("{}").says("there is no task (at host/tests/guests/with-sdk/src/lib.rs:");
}

#[test]
fn a_loop_that_allocates_far_more_than_its_limit_finishes() {
    run(r#"{"task":"churn"}"#).ok().says("result: 3982");
}

#[test]
fn deep_objects_do_not_overflow_the_small_stack() {
    run(&nested(990, "descend")).ok().says("bottom").says("copy");
    run(&nested(125, "decode")).ok().says("result: true");
    run(&nested(990, "decode")).says("cannot read /object/spec: recursion limit exceeded");
}

#[test]
fn an_unknown_setting_fails_the_load_by_name() {
    let plugin = json!({"module": "with-sdk.wasm", "settings": {"colour": "red"}});
    let site = Site::new(config([webhook("/p", [plugin])]));
    site.wadmit(["check", "--config", "config.yaml"]).run().refused("colour: unknown key");
}
