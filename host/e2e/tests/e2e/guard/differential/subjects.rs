//! The valid requests that are patched.

use serde_json::{Value, json};

use crate::{
    guard::{
        server::{Call, Server, data},
        subjects::{pod, widget, widget_crd},
        webhooks::Unguarded,
    },
    support::{crd, merged},
};

const GROUP: &str = "example.com";

/// The kinds for which the guard has no rules of their own.
const OTHER_KINDS: &str = "other-kinds";

pub struct Subject {
    /// Such as `Pod` or `Pod/resize`.
    pub kind: String,
    /// Such as `Pod/resize UPDATE web`.
    pub name: String,
    /// Whether the guard promises to know what Kubernetes refuses of this kind.
    pub is_covered: bool,
    pub call: Call,
    /// As a webhook gets it.
    pub review: String,
    /// The review's object.
    pub given: Value,
    /// The same without its managed fields, to make patches for.
    pub object: Value,
    /// What the API server answers if there is no patch, also without them.
    pub unpatched: Value,
}

/// Stores what the updates need, and leaves `webhook` registered.
pub async fn install(server: &Server, webhook: &Unguarded) -> Vec<Subject> {
    server.cluster.install_crd(&widget_crd(GROUP, "integer")).await;
    for (kind, schema) in data("definitions").as_object().unwrap() {
        let mut crd = crd(GROUP, kind);
        let version = &mut crd["spec"]["versions"][0];
        version["schema"]["openAPIV3Schema"] = schema.clone();
        if schema.pointer("/properties/status").is_some() {
            version["subresources"] = json!({"status": {}});
        }
        server.cluster.install_crd(&crd).await;
    }
    webhook.register(server).await;

    let mut objects = vec![(true, pod("full", json!({}))), (true, widget(GROUP, "full"))];
    for file in ["pods", "workloads", "network", "config", "custom", OTHER_KINDS] {
        let listed = data(file).as_array().unwrap().clone();
        objects.extend(listed.into_iter().map(|object| (file != OTHER_KINDS, object)));
    }
    let (minor, mut subjects) = (minor(server).await, Vec::new());
    for (is_covered, mut object) in objects {
        let test = object.as_object_mut().unwrap().shift_remove("test").unwrap_or_default();
        if test["since"].as_u64().is_some_and(|since| since > minor) {
            continue;
        }
        let name = object["metadata"]["name"].as_str().unwrap_or("generated");
        let subresource = test["subresource"].as_str().unwrap_or_default();
        let kind = format!("{}/{subresource}", object["kind"].as_str().unwrap());
        let kind = kind.trim_end_matches('/');
        for operation in ["CREATE", "UPDATE"] {
            let call = match operation {
                _ if test["only"].as_str().is_some_and(|only| only != operation) => continue,
                "CREATE" => Call::create(&object),
                _ => Call::update(&update(server, &object, &test).await, subresource),
            };
            let call = call.dry_run();
            let (review, unpatched) = webhook.observe(server, &call).await;
            let given = serde_json::from_str::<Value>(&review).unwrap()["request"]["object"].take();
            let unmanaged = |object| merged(object, json!({"metadata": {"managedFields": null}}));
            subjects.push(Subject {
                kind: kind.into(),
                name: format!("{kind} {operation} {name}"),
                object: unmanaged(given.clone()),
                unpatched: unmanaged(unpatched),
                is_covered,
                call,
                review,
                given,
            });
        }
    }
    subjects
}

pub async fn minor(server: &Server) -> u64 {
    let version = server.ok(&Call::get("/version")).await;
    version["gitVersion"].as_str().unwrap().split('.').nth(1).unwrap().parse().unwrap()
}

/// Stores `object` as `test` says, and gives the next version of it.
async fn update(server: &Server, object: &Value, test: &Value) -> Value {
    let name = format!("stored-{}", object["metadata"]["name"].as_str().unwrap_or("generated"));
    let object = merged(object.clone(), json!({"metadata": {"name": name}}));
    let mut stored = server.ok(&Call::create(&object)).await;
    if let Some(status) = test.get("status") {
        let written = merged(stored, json!({"status": status}));
        stored = server.ok(&Call::update(&written, "status")).await;
    }
    if let Some(before) = test.get("before") {
        let subresource = test["subresource"].as_str().unwrap();
        stored = server.ok(&Call::update(&merged(stored, before.clone()), subresource)).await;
    }
    // The server then tracks no managers for this object, which halves the cost of an update.
    let untracked = merged(stored, json!({"metadata": {"managedFields": [{}]}}));
    stored = server.ok(&Call::update(&untracked, "")).await;
    if test["deleted"] == true {
        let path = Call::update(&stored, "").path;
        server.ok(&Call { method: "DELETE", ..Call::get(&path) }).await;
        stored = server.ok(&Call::get(&path)).await;
    }
    let annotation = json!({"metadata": {"annotations": {"example.com/revision": "2"}}});
    merged(stored, test.get("change").cloned().unwrap_or(annotation))
}
