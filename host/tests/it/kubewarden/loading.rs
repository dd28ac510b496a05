//! What `check` and `inspect` say about a policy.

use super::*;

fn check(wasm: Vec<u8>, kind: &str, keys: Value) -> Output {
    let webhook = merged(webhook("/p", [module("p", keys)]), json!({"type": kind}));
    let site = Site::new(config([webhook]));
    site.write("p.wasm", wasm);
    site.wadmit(["check", "--config", "config.yaml"]).run()
}

#[test]
fn old_rego_builds_and_commands_that_are_no_policies_are_refused_by_name() {
    let memory = r#"(memory (export "memory") 1)"#;
    let rego = r#"(import "env" "memory" (memory 2)) (func (export "opa_eval_ctx_new"))"#;
    let command = format!(r#"{memory} (func (export "_start"))"#);
    let mode = |mode| metadata(json!({"executionMode": mode}));
    for (fields, name) in [
        (rego.into(), "Rego"),
        (mode("opa"), "Rego"),
        (mode("gatekeeper"), "Rego"),
        (command, "WASI command"),
        (mode("wasi"), "WASI command"),
    ] {
        check(wat(&format!("(module {fields})")), "validating", json!({})).exits(2).says(name);
    }
}

#[test]
fn settings_are_checked_at_load() {
    let refusing = |code: &str| {
        let guest = Wapc { validate_settings: code.into(), ..Wapc::validating("unreachable") };
        guest.text("invalid", json!({"valid": false, "message": "too big"})).build()
    };
    let says_invalid = refusing("(call $respond {invalid}) (i32.const 1)");
    check(says_invalid, "mutating", json!({})).exits(2).says("rejects its settings: too big");
    let quotes = refusing("(call $error {payload}) (i32.const 0)");
    for (settings, seen) in
        [(json!({"a": 1}), r#"settings: {"a":1}"#), (Value::Null, "settings: {}")]
    {
        check(quotes.clone(), "mutating", json!({"settings": settings})).exits(2).says(seen);
    }
    check(refusing("unreachable"), "mutating", json!({})).exits(2).says("(trap)");
}

#[test]
fn check_warns_of_what_the_metadata_asks_for_and_will_not_get() {
    let asking = |value| Wapc::validating("unreachable").with(&metadata(value)).build();
    let supported = asking(json!({
        "mutating": true,
        "contextAwareResources": [{"apiVersion": "networking.k8s.io/v1", "kind": "Ingress"}],
        "hostCapabilities": ["kubernetes/get_resource", "kubernetes/can_i", "oci/v1/manifest_digest", "oci/v2/*"],
    }));
    check(supported.clone(), "validating", json!({}))
        .ok()
        .says("add `lookups: [ingresses.networking.k8s.io]`")
        .says("asks for oci/v1/manifest_digest, oci/v2/verify; add `registries:")
        .says(
            "asks for kubernetes/can_i; add `lookups: [subjectaccessreviews.authorization.k8s.io]`",
        )
        .says("write `type: mutating`")
        .says("4 warnings");
    let lookups = ["ingresses.networking.k8s.io", "subjectaccessreviews.authorization.k8s.io"];
    let grants = json!({"lookups": lookups, "registries": ["r.io"]});
    check(supported, "mutating", grants).ok().says("0 warnings");

    let unsupported =
        asking(json!({"policyType": "raw", "hostCapabilities": ["crypto/*", "net/*"]}));
    check(unsupported, "mutating", json!({}))
        .ok()
        .says("asks for net/v1/dns_lookup_host, crypto/v1/is_certificate_trusted, which")
        .says("raw policy")
        .says("2 warnings");
}
