//! Teams' modules come from the config's `sources`.

use std::fs;

use super::*;
use crate::support::registry::{MockRegistry, digest};

/// Team `a` has the pulled module on `/p`, and a module from the folder on `/q`.
fn pulling(site: &Site, module: &str, edit: u8) {
    let webhooks = [webhook("/p", [json!({"module": module})]), webhook("/q", [denying("a1")])];
    site.write("teams/a/1.yaml", format!("# {edit}\n{}", file(webhooks)));
}

fn with_source(source: Value) -> Value {
    merged(including(["a", "b"].map(|name| team(name, json!({})))), json!({"sources": [source]}))
}

async fn runs(host: &Host, name: &str) {
    eventually(name, async || {
        let object = host.admit("/a/p", &Review::create(pod_in("a"))).await.object();
        let version = object["metadata"]["labels"]["version"].as_str().unwrap_or("nothing");
        if version == name { Ok(()) } else { Err(object) }
    })
    .await;
}

#[tokio::test]
async fn a_teams_tag_follows_its_own_file_and_stops_with_its_source() {
    let (registry, site) = (MockRegistry::start().await, two_teams());
    let module = registry.reference("a:1");
    registry.module("a:1", &stamping("labels", "v1"));
    site.write_config(with_source(registry.source()));
    pulling(&site, &module, 1);
    let host = Host::at(site).without_cache().start().await;
    status_says(&host, "/teams/a/state", "loaded").await;
    runs(&host, "v1").await;

    registry.module("a:1", &stamping("labels", "v2"));
    pulling(&host.site, &module, 2);
    runs(&host, "v2").await;
    pulling(&host.site, &module, 1);
    runs(&host, "v1").await;

    registry.set_down(true);
    pulling(&host.site, &registry.reference("a:2"), 3);
    status_says(&host, "/teams/a/error", "503").await;
    runs(&host, "v1").await;

    host.site.write_config(with_source(json!({"prefix": "r.example"})));
    status_says(&host, "/teams/a/error", "none of the config's `sources`").await;
    runs(&host, "nothing").await;
    assert_eq!(answer(&host, "/a/q", "a").await, "a1");
}

#[tokio::test]
async fn a_teams_stalled_download_holds_up_no_other_from_the_same_registry() {
    let (registry, store, site) =
        (MockRegistry::start().await, MockRegistry::start().await, two_teams());
    let large = json!({"mediaType": "application/wasm", "digest": digest("a"), "size": 64 << 20});
    registry.image("large:1", &[large]);
    registry.fail(
        &format!("large/blobs/{}", digest("a")),
        307,
        &format!("https://{}/v2/a", store.mock.host),
    );
    store.mock.held.send_replace(true);
    let cas = [&registry, &store].map(|it| fs::read(&it.ca_file).unwrap()).concat();
    let reach = json!({"caFile": site.write("cas.pem", cas), "authHosts": [store.mock.host]});
    site.write_config(with_source(merged(registry.source(), reach)));
    site.write(
        "teams/b/1.yaml",
        file([webhook("/p", [json!({"module": registry.reference("large:1")})])]),
    );
    let host = Host::at(site).without_cache().start_unready().await;
    eventually("the download", async || store.mock.methods().pop().ok_or("none")).await;

    registry.module("a:1", &stamping("labels", "v1"));
    pulling(&host.site, &registry.reference("a:1"), 1);
    status_says(&host, "/teams/a/paths", "/a/q").await;
    runs(&host, "v1").await;
    host.wait_until_ready().await;
    status_says(&host, "/teams/b/state", "loading").await;
}

#[tokio::test]
async fn pin_writes_into_the_teams_files_and_a_broken_team_stops_no_other() {
    let (registry, site) = (MockRegistry::start().await, two_teams());
    let (module, digest) =
        (registry.reference("a:1"), registry.module("a:1", &stamping("labels", "v1")));
    site.write_config(with_source(registry.source()));
    pulling(&site, &module, 1);
    let read = || fs::read_to_string(site.path("teams/a/1.yaml")).unwrap();
    let want = read().replace(&module, &format!("{module}@{digest}"));
    site.wadmit(["check", "--config=config.yaml"]).await.ok().says("teams/a/1.yaml:2: a tag can");

    site.write("teams/b/1.yaml", "webhoks: []");
    site.wadmit(["pin", "--config=config.yaml"]).await.ok().says("team b is not pinned");
    assert_eq!(read(), want);
}
