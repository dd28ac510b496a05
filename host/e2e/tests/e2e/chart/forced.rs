//! Upgrades and rollbacks that replace each object whole.

use serde_json::{Value, json};

use super::idle_webhook;
use crate::support::{
    Cluster, Host, Release, config, eventually, guest, scripted,
    stamping::{metric_becomes, status_says},
    unique,
};

fn values() -> Value {
    let webhook = idle_webhook("/a", [scripted(json!({}))]);
    json!({"config": config([webhook]), "extraArgs": ["--settle-time=0s", "--sync-interval=500ms"]})
}

async fn forced(release: &Release<'_>, args: &[&str]) {
    let mut command = release.helm(args, values()).arg("--force");
    // Helm 4 replaces only when it is told not to apply.
    if release.helm(&["upgrade", "--help"], json!({})).await.stdout.contains("--server-side") {
        command = command.arg("--server-side=false");
    }
    command.await.ok();
}

async fn registration(release: &Release<'_>) -> Value {
    release.namespace.get(&format!("mutatingwebhookconfiguration/{}", release.name)).await
}

async fn registered(release: &Release<'_>) -> Value {
    eventually("the registration", async || {
        registration(release).await.get("webhooks").cloned().ok_or("empty")
    })
    .await
}

async fn glass_is_broken(release: &Release<'_>, host: &Host, reason: &str) {
    eventually("the mark", async || {
        let object = registration(release).await;
        assert_eq!(object["webhooks"], Value::Null);
        let mark = &object["metadata"]["annotations"]["wadmit.dev/break-glass"];
        mark.as_str().is_some_and(|mark| mark.ends_with(reason)).then_some(()).ok_or(object)
    })
    .await;
    status_says(host, "/cluster/breakGlass", "incident").await;
}

#[tokio::test]
async fn force_keeps_the_ca_and_break_glass_and_a_rollback_does_not_break_it_again() {
    let ns = Cluster::shared().await.namespace().await;
    let release = Release::install(&ns, &unique("wadmit"), values()).await;
    let name = &release.name;
    release.upload("scripted.wasm", &guest("scripted")).await;
    let start = async || release.replica("wadmit-0").await.start().await;
    let break_glass = |flag: &str| {
        crate::support::wadmit(["break-glass", name, flag, "--kubeconfig"])
            .arg(ns.cluster.kubeconfig())
    };
    let secret = async || ns.get(&format!("secret/{name}-tls")).await["data"].take();
    let upgrade = ["upgrade", name, "deploy/chart", "-f", "-"];

    // With no replica up, twice: revisions 2 and 3.
    let host = start().await;
    let (entries, certificate) = (registered(&release).await, secret().await);
    host.kill();
    let reason = "incident: \"4711\"\n{{ x }}";
    break_glass(&format!("--reason={reason}")).await.ok();
    for _ in 0..2 {
        forced(&release, &upgrade).await;
    }
    assert_eq!(secret().await, Value::Null, "Helm replaced nothing");
    let host = start().await;
    glass_is_broken(&release, &host, reason).await;
    assert_eq!(secret().await, certificate);

    break_glass("--undo").await.ok();
    assert_eq!(registered(&release).await, entries);

    // Revision 3 was made under break-glass, and says so.
    forced(&release, &upgrade).await;
    assert_eq!(registered(&release).await, entries);
    release.helm(&["rollback", name, "3"], json!({})).await.ok();
    host.kill();
    let host = start().await;
    metric_becomes(&host, "wadmit_registration_in_step", &[], 1.0).await;
    assert_eq!(registered(&release).await, entries);

    // Revision 1 knows nothing of it, so the replica's memory has to do.
    break_glass("--reason=incident 2").await.ok();
    glass_is_broken(&release, &host, "incident 2").await;
    forced(&release, &["rollback", name, "1"]).await;
    glass_is_broken(&release, &host, "incident 2").await;
    eventually("the Secret", async || (secret().await == certificate).then_some(()).ok_or("other"))
        .await;

    // An undo between the upgrade and the next replica counts.
    host.kill();
    forced(&release, &upgrade).await;
    break_glass("--undo").await.ok();
    let host = start().await;
    assert_eq!(registered(&release).await, entries);

    host.kill();
    release.uninstall().await;
    eventually("the backup's removal", async || {
        let left = ns.kubectl(["get", "secrets", "-o=name"]).await.ok().stdout;
        left.is_empty().then_some(()).ok_or(left)
    })
    .await;
}
