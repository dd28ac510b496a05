//! Plausible plugin bugs, and valid patches that look like them, as real writes.

use serde_json::{Value, json};

use super::{
    oracle::applied,
    server::{Call, Server},
    webhooks::{Guarded, Route},
};
use crate::support::*;

/// Whether `stored` has each value that `wanted` has, but for the server's counters, and an empty
/// value that takes a default.
fn contains(stored: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Object(map) => map.iter().all(|(key, it)| {
            matches!(&**key, "resourceVersion" | "generation") || contains(&stored[key], it)
        }),
        Value::Array(items) => {
            let stored = stored.as_array().map_or(&[][..], Vec::as_slice);
            items.iter().all(|item| stored.iter().any(|it| contains(it, item)))
        }
        _ => wanted == "" || wanted == stored,
    }
}

#[tokio::test]
async fn no_plausible_plugin_bug_gets_a_request_rejected() {
    let file = std::fs::read(repo("host/tests/data/refusal-cases.json")).unwrap();
    let data: Value = serde_json::from_slice(&file).unwrap();
    let server = Server::start().await;
    server.cluster.install_crd(&data["crd"]).await;
    let wadmit = Guarded::start(&server, &["v1", "apps/v1", "batch/v1", "example.com/v1"]).await;
    wadmit.register(&server, Route::Guarded).await;

    let mut wrong = Vec::new();
    for (index, case) in data["cases"].as_array().unwrap().iter().enumerate() {
        let name = json!({"metadata": {"name": format!("case-{index}")}});
        let mut object = merged(case["object"].clone(), name);
        let mut call = Call::create(&object);
        assert_eq!(case["collection"], call.path);
        if case["operation"] == "UPDATE" {
            let change =
                json!({"metadata": {"annotations": {"revision": "2"}, "managedFields": null}});
            object = merged(server.ok(&call).await, change);
            call = Call::update(&object, "");
        }
        let response = Route::Guarded.send(&server, &call, &case["patch"].to_string()).await;
        let is_right = match case["want"].as_str().unwrap() {
            "skipped" => {
                response.warnings.contains("failed (") && contains(&response.body, &object)
            }
            "applied" => {
                let wanted = applied(&object, case["patch"].as_array().unwrap()).unwrap();
                !response.warnings.contains("wadmit") && contains(&response.body, &wanted)
            }
            "admitted" => response.warnings.contains("wadmit"),
            other => panic!("a case cannot want {other}"),
        };
        if !(response.is_admitted() && is_right) {
            wrong.push(format!("{} was not {}: {response:?}", case["name"], case["want"]));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
