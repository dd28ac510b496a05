//! Teams' files under their ceilings, with no cluster.

mod ceiling;
mod commands;
mod loading;
mod pulled;

use serde_json::{Value, json};

use crate::support::{
    Host, Review, Site, eventually, merged,
    parrot::{denying, parrot, pod_in},
    stamping::*,
    webhook,
};

/// Its files are in `teams/NAME`, and its namespaces are `NAME` and `NAME-*`.
fn team(name: &str, ceiling: Value) -> Value {
    let (files, namespaces) = (format!("teams/{name}/*.yaml"), [name, &format!("{name}-*")]);
    let limits = json!({"timeout": "8s"});
    merged(
        json!({"name": name, "files": files, "namespaces": namespaces, "limits": limits}),
        ceiling,
    )
}

/// The config's own webhook on `/own` denies with `own`.
fn including(teams: impl IntoIterator<Item = Value>) -> Value {
    json!({"webhooks": [webhook("/own", [denying("own")])], "include": Value::from_iter(teams)})
}

fn file(webhooks: impl IntoIterator<Item = Value>) -> String {
    json!({"webhooks": Value::from_iter(webhooks)}).to_string()
}

/// A file whose `/p` denies with `message`.
fn saying(message: &str) -> String {
    file([webhook("/p", [denying(message)])])
}

/// Teams `a` and `b`, which say `a1` and `b1`.
fn two_teams() -> Site {
    let site = Site::new(including(["a", "b"].map(|name| team(name, json!({})))));
    site.write("parrot.wasm", parrot(""));
    site.write("teams/a/1.yaml", saying("a1"));
    site.write("teams/b/1.yaml", saying("b1"));
    site
}

/// For a pod in `namespace`: the denial's message, `allowed`, or the HTTP status.
async fn answer(host: &Host, path: &str, namespace: &str) -> String {
    let reply = host.admit(path, &Review::create(pod_in(namespace))).await;
    match reply.status {
        200 if reply.allowed() => "allowed".into(),
        200 => reply.denial(),
        status => status.to_string(),
    }
}

async fn answer_becomes(host: &Host, path: &str, namespace: &str, want: &str) {
    eventually(&format!("{want} at {path} in {namespace}"), async || {
        let answer = answer(host, path, namespace).await;
        if answer == want { Ok(()) } else { Err(answer) }
    })
    .await;
}
