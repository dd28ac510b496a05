//! The run that a profile-guided build learns from.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    client::Call,
    control_plane::ControlPlane,
    load,
    server::Server,
    site::Site,
    suite,
    work::{self, mirrored},
};

/// Long enough for requests to outweigh the compiling of modules.
const EACH: Duration = Duration::from_secs(5);

/// Beside a pod's creation, since code that never runs here is optimised for size.
const OTHER_REVIEWS: [&str; 4] =
    ["custom-resource-create", "deployment-create", "job-create", "node-update"];

pub async fn run() -> anyhow::Result<()> {
    let (site, review) = (Site::new()?, work::recorded()?);
    let cluster = ControlPlane::start(&site, "").await?;
    for node in work::nodes(work::NODES).step_by(100) {
        cluster.create("/api/v1/nodes", &node).await?;
    }
    let (works, mut config) = (suite::all(), work::bundled());
    let mut webhooks = Vec::from_iter(works.iter().map(|work| work.webhook.clone()));
    let bundled = config["webhooks"].as_array().into_iter().flatten();
    webhooks.extend(bundled.filter(|it| it["path"] != "/mirror").cloned());
    webhooks.push(work::webhook("/script", [work::scripted("1s")]));
    config["webhooks"] = webhooks.into();

    let mut calls = Vec::from_iter(works.iter().map(|work| work.call(&review)));
    calls.push(mirrored("/mirror", &work::grown(&review, 40_000)));
    calls.extend(["/queue", "/sidecar"].map(|path| Call::review(path, &review)));
    for name in OTHER_REVIEWS {
        calls.push(annotated(&work::recorded_as(name)?));
    }

    let flags = [&cluster.flag, "--shutdown-delay=0s"];
    let server = Server::wadmit(&site, &config, &flags, &mirrored("/mirror", &review)).await?;
    for call in &calls {
        load::flat_out(&server, call, EACH).await?;
    }
    server.stop()
}

fn annotated(review: &Value) -> Call {
    let patch = json!([{"op": "add", "path": "/metadata/annotations/team", "value": "web"}]);
    Call::review("/script", &work::with_script(review, json!({"patch": patch})))
        .giving(|object| object["metadata"]["annotations"]["team"] = "web".into())
}
