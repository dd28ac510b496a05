//! What a waPC guest may do during a call.

use super::*;

/// A host that serves each guest at `/NAME`, and denies when it fails.
async fn serve(guests: &[(&str, Wapc)]) -> Host {
    let webhooks = guests.iter().map(|(name, _)| {
        webhook(&format!("/{name}"), [module(name, json!({"onFailure": "deny"}))])
    });
    let add = |host: HostBuilder, (name, guest): &(&str, Wapc)| {
        host.file(&format!("{name}.wasm"), guest.build())
    };
    guests.iter().fold(Host::with(config(webhooks)), add).start().await
}

/// Makes a host call, and accepts once it has logged any error from it.
fn calling(namespace: &str, operation: &str, payload: &str) -> Wapc {
    let code = "(if (i32.eqz (call $host {binding} {namespace} {operation} {input})) (then
                  (call $host_error (i32.const 32768))
                  (call $log (i32.const 32768) (call $host_error_len))))
                (call $respond {accept}) (i32.const 1)";
    let guest = Wapc::validating(code).text("binding", "kubewarden").text("input", payload);
    guest.text("namespace", namespace).text("operation", operation)
}

#[tokio::test]
async fn what_is_no_answer_is_a_failure_of_its_own_kind() {
    let outside = "(call $respond (i32.const 131070) (i32.const 9)) (i32.const 1)";
    let guests = [
        ("silent", Wapc::validating("(i32.const 1)")),
        ("not-json", Wapc::answering("{")),
        ("no-verdict", Wapc::answering(json!({"allowed": true}))),
        ("list", Wapc::answering(json!({"accepted": true, "mutated_object": []}))),
        ("renames", Wapc::answering(json!({"accepted": true, "mutated_object": {"kind": "Job"}}))),
        ("returns-zero", Wapc::validating("(call $respond {accept}) (i32.const 0)")),
        ("outside", Wapc::validating(outside)),
        ("exits", Wapc::validating("(call $exit (i32.const 0)) (i32.const 1)")),
    ];
    let causes = ["bad_answer"; 4].into_iter().chain(["bad_patch", "error", "trap", "trap"]);
    let host = serve(&guests).await;
    for ((name, _), cause) in guests.iter().zip(causes) {
        let denial = host.admit(&format!("/{name}"), &Review::create(pod("p"))).await.denial();
        assert!(denial.contains(&format!("failed ({cause})")), "{name}: {denial}");
    }
}

#[tokio::test]
async fn a_denial_carries_its_code_and_notes_and_no_mutation() {
    let denial = json!({
        "accepted": false, "message": "no", "code": 418, "mutated_object": 7,
        "warnings": ["w"], "audit_annotations": {"k": "v"},
    });
    let host = serve(&[("deny", Wapc::answering(denial))]).await;
    let reply = host.admit("/deny", &Review::create(pod("p"))).await;
    assert_eq!((reply.denial(), reply.warnings()), ("no".into(), vec!["w".into()]));
    assert_eq!(reply.response()["status"]["code"], 418);
    assert_eq!(reply.response()["auditAnnotations"], json!({"k": "v"}));
}

#[tokio::test]
async fn a_mutation_of_a_delete_is_a_failure() {
    let guest = Wapc::answering(json!({"accepted": true, "mutated_object": pod("p")}));
    let host = serve(&[("same", guest)]).await;
    assert_eq!(host.admit("/same", &Review::create(pod("p"))).await.patch(), None);
    assert!(host.admit("/same", &Review::delete(pod("p"))).await.denial().contains("bad_patch"));
}

#[tokio::test]
async fn a_kind_that_the_request_lacked_is_not_added() {
    let labelled = merged(pod("p"), json!({"metadata": {"labels": {"a": "b"}}}));
    let guest = Wapc::answering(json!({"accepted": true, "mutated_object": labelled}));
    let bare = Review::create(pod("p")).with(json!({"object": {"apiVersion": null, "kind": null}}));
    let patch = serve(&[("typed", guest)]).await.admit("/typed", &bare).await.patch();
    assert_eq!(
        patch,
        Some(json!([{"op": "add", "path": "/metadata/labels", "value": {"a": "b"}}]))
    );
}

#[test]
fn zeros_and_times_that_go_types_do_not_write_back_stay_as_they_are() {
    let stored = json!({"namespace": "n", "uid": "1", "creationTimestamp": "2025-01-01T00:00:00Z"});
    let object =
        |rest| merged(json!({"apiVersion": "a.io/v1", "kind": "A", "metadata": stored}), rest);
    let given = object(json!({
        "metadata": {"name": "a", "deletionTimestamp": "2026-01-01T00:00:05Z"},
        "spec": {
            "size": 0, "allowed": 0, "paused": false, "items": [{"id": 1, "on": false}],
            "times": ["2026-01-01T00:00:05.123456+01:00"], "moved": "2026-01-01T00:00:05Z",
        },
    }));
    let returned = object(json!({
        "metadata": {"name": "a", "deletionTimestamp": "2026-01-01T00:00:05.000Z"},
        "spec": {
            "items": [{"id": 1}], "times": ["2026-01-01T00:00:05.123+01:00"],
            "moved": "2026-01-01T00:00:05.001Z", "copied": "2026-01-01T00:00:05.000Z",
        },
    }));
    let plugin = module("go", json!({"onRemove": "fail", "allowRemove": ["/spec/allowed"]}));
    let site = Site::new(config([webhook("/p", [plugin])]));
    let answer = json!({"accepted": true, "mutated_object": returned});
    site.write("go.wasm", Wapc::answering(answer).build());
    let changes = json!({
        "/spec/allowed": null,
        "/spec/moved": "2026-01-01T00:00:05.001Z", "/spec/copied": "2026-01-01T00:00:05.000Z",
    });
    let case =
        json!({"name": "n", "object": given, "oldObject": given, "expect": {"changes": changes}});
    site.write("cases.json", json!({"config": "config.yaml", "cases": [case]}).to_string());
    site.wadmit(["test"]).run().ok().says("1 passed");
}

#[tokio::test]
async fn every_call_starts_from_what_start_and_wapc_init_left() {
    // Accepts only if `_start` and then `wapc_init` have run once, and nothing else has.
    let code = "(if (i32.ne (global.get $state) (i32.const 6)) (then unreachable))
                (global.set $state (i32.const 0)) (call $respond {accept}) (i32.const 1)";
    let guest = Wapc::validating(code).with(
        r#"(global $state (mut i32) (i32.const 1))
        (func (export "_start")
          (global.set $state (i32.add (global.get $state) (i32.const 1))) (call $exit (i32.const 0)))
        (func (export "wapc_init") (global.set $state (i32.mul (global.get $state) (i32.const 3))))"#,
    );
    let host = serve(&[("tinygo", guest)]).await;
    for _ in 0..2 {
        assert!(host.admit("/tinygo", &Review::create(pod("p"))).await.allowed());
    }
}

#[tokio::test]
async fn an_error_that_quotes_the_request_is_logged_without_it() {
    let code = "(i32.store8 (i32.add {payload}) (i32.const 33))
                (call $error (i32.const 65536) (i32.add (local.get $length) (i32.const 1))) (i32.const 0)";
    let host = serve(&[("quotes", Wapc::validating(code))]).await;
    host.admit("/quotes", &Review::create(pod("p"))).await.denial();
    host.wait_for_log("(left out)!").await;
    assert!(!host.log_text().contains("nginx"));
}

#[test]
fn field_masks_apply_before_the_limit_on_an_answer() {
    let map = merged(
        config_map("m", json!({})),
        json!({"data": {"a.b": "c", "fill": "x".repeat(4 << 20)}}),
    );
    let calls = ["get_resource", "list_resources_all"].into_iter();
    let calls = calls.flat_map(|call| [(call, "data.fill"), (call, "data.a.b")]);
    let site = Site::empty();
    let plugins = calls.enumerate().map(|(index, (call, mask))| {
        let payload = json!({
            "api_version": "v1", "kind": "ConfigMap", "namespace": "default", "name": "m", "field_masks": [mask],
        });
        let guest = calling("kubernetes", call, &payload.to_string());
        site.write(&format!("p{index}.wasm"), guest.build());
        module(&format!("p{index}"), json!({"lookups": ["configmaps"]}))
    });
    site.write_config(config([webhook("/p", plugins)]));
    site.write("objects.json", map.to_string());
    site.write("pod.json", pod("p").to_string());
    let run = ["run", "--config", "config.yaml", "--objects", "objects.json", "pod.json"];
    let output = site.wadmit(run).run().ok();
    let text = output.stdout + &output.stderr;
    assert_eq!(text.matches("tooLarge").count(), 2, "only the masks that keep the filling: {text}");
}

#[tokio::test]
async fn an_unsupported_call_is_an_error_for_the_guest_and_is_logged_once() {
    let host = serve(&[
        ("dns", calling("net", "v1/dns_lookup_host", "{}")),
        ("made-up", calling("made", "up", "")),
        ("garbled", calling("kubernetes", "get_resource", r#"{"kind":"Pod"}"#)),
    ])
    .await;
    for path in ["/dns", "/dns", "/made-up", "/made-up", "/garbled"] {
        assert!(host.admit(path, &Review::create(pod("p"))).await.allowed());
    }
    host.wait_for_log("the host call net/v1/dns_lookup_host is not supported by wadmit").await;
    host.wait_for_log("the host call made/up is not supported by wadmit").await;
    host.wait_for_log("bad payload: missing field `api_version`").await;
    let calls: Vec<_> = host.logs().iter().filter_map(|line| line.get("call").cloned()).collect();
    assert_eq!(calls, ["net/v1/dns_lookup_host", "an unknown call"]);
}

#[tokio::test]
async fn a_teams_host_calls_stay_within_its_namespaces() {
    let get = |namespace| json!({"api_version": "v1", "kind": "Pod", "namespace": namespace, "name": "a"});
    let team = json!({"name": "t", "files": "t.yaml", "namespaces": ["t-*"], "lookups": ["pods"], "limits": {"timeout": "8s"}});
    let plugins = ["own", "other"].map(|name| module(name, json!({"lookups": ["pods"]})));
    let host = Host::with(json!({"webhooks": [], "include": [team]}))
        .file("t.yaml", json!({"webhooks": [webhook("/p", plugins)]}).to_string())
        .file("own.wasm", calling("kubernetes", "get_resource", &get("t-a").to_string()).build())
        .file("other.wasm", calling("kubernetes", "get_resource", &get("u").to_string()).build())
        .file("pods.json", parrot::stream(["t-a", "u"].map(parrot::pod_in)));
    let host = host.args(["--objects", "pods.json"]).start().await;
    assert!(host.admit("/t/p", &Review::create(parrot::pod_in("t-a"))).await.allowed());
    let metrics = host.metrics().await;
    for (plugin, result) in [("own", "found"), ("other", "notGranted")] {
        let labels = [("plugin", plugin), ("result", result)];
        assert_eq!(metrics.sum("wadmit_lookups_total", &labels), 1.0, "{plugin}");
    }
}
