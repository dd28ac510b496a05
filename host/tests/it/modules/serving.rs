//! A server whose modules are in a registry that moves its tags and goes away.

use super::*;
use crate::support::{Host, Review, eventually, stamping::metric_becomes};

async fn runs(host: &Host, name: &str) {
    eventually(name, async || {
        let object = host.admit("/p", &Review::create(pod("web"))).await.object();
        if object["metadata"]["labels"]["version"] == name { Ok(()) } else { Err(object) }
    })
    .await;
}

#[tokio::test]
async fn a_tag_keeps_its_digest_for_each_config_through_restarts_and_outages() {
    let (registry, folder) = (MockRegistry::start().await, Site::empty());
    let config = |edit: u8| {
        format!("# {edit}\n{}", config_of(&registry.source(), &registry.reference("a:1")))
    };
    let start =
        |edit| Host::with(config(edit)).env("WADMIT_CACHE_DIR", folder.path("cache")).start();
    registry.module("a:1", &version("v1"));
    let host = start(1).await;
    runs(&host, "v1").await;

    registry.module("a:1", &version("v2"));
    registry.mock.forget();
    runs(&start(1).await, "v1").await;
    assert_eq!(registry.mock.methods(), [""; 0], "a restart needs no registry");
    host.site.write_config(config(2));
    runs(&host, "v2").await;

    registry.set_down(true);
    let edited = start(3).await;
    runs(&edited, "v2").await;
    edited.wait_for_log("keeps its last digest").await;
    host.site.write_config(config(1));
    runs(&host, "v1").await;
}

#[tokio::test]
async fn a_command_resolves_a_tag_anew_and_warns_when_it_cannot() {
    let (registry, site) = (MockRegistry::start().await, Site::empty());
    let config = config_of(&registry.source(), &registry.reference("a:1"));
    for name in ["v1", "v2"] {
        registry.module("a:1", &version(name));
        run(&site, &config).await.ok().says(&format!("version: {name}"));
    }
    registry.set_down(true);
    run(&site, &config).await.ok().says("version: v2").says("keeps its last digest");
}

#[tokio::test]
async fn a_registry_that_is_silent_does_not_delay_the_return_of_another() {
    let (silent, other) = (MockRegistry::start().await, MockRegistry::start().await);
    other.module("a:1", &version("v1"));
    other.set_down(true);
    let mut config = config_of(&other.source(), &other.reference("a:1"));
    let host = Host::with(&config).without_cache().start().await;
    silent.mock.held.send_replace(true);
    config["sources"].as_array_mut().unwrap().push(silent.source());
    let waiting = webhook("/q", [json!({"module": silent.reference("b:1")})]);
    config["webhooks"].as_array_mut().unwrap().push(waiting);
    host.site.write_config(&config);
    status_says(&host, "/loading", "/q").await;
    other.set_down(false);
    runs(&host, "v1").await;
    assert!(!host.log_text().contains("did not answer in time"), "{}", host.log_text());
}

#[tokio::test]
async fn a_pull_that_hangs_or_fails_leaves_the_running_module_until_it_succeeds() {
    let registry = MockRegistry::start().await;
    let config =
        |tag: &str| config_of(&registry.source(), &registry.reference(&format!("a:{tag}")));
    let [v1, v2] = ["v1", "v2"].map(|name| registry.module(&format!("a:{name}"), &version(name)));
    let host = Host::with(config("v1")).without_cache().start().await;

    registry.set_down(true);
    registry.mock.held.send_replace(true);
    host.site.write_config(config("v2"));
    status_says(&host, "/loading", "/p").await;
    runs(&host, "v1").await;
    registry.mock.held.send_replace(false);
    metric_becomes(&host, "wadmit_reload_failing", &[("what", "modules")], 1.0).await;
    runs(&host, "v1").await;
    status_says(&host, "/webhooks/0/plugins/0/digest", &v1).await;

    registry.set_down(false);
    runs(&host, "v2").await;
    for (manifest, name) in [(v1, "v1"), (v2, "v2")] {
        let record = host.wait_for_log_where(|line| line["digest"] == manifest).await;
        assert_eq!(record["message"], "plugin mutated");
        assert_eq!(record["sha256"], digest(version(name))["sha256:".len()..]);
    }
    metric_becomes(&host, "wadmit_reload_failing", &[], 0.0).await;
}

#[tokio::test]
async fn a_module_that_cannot_be_pulled_does_not_keep_its_own_registry_from_starting() {
    let registry = MockRegistry::start().await;
    registry.module("a:1", &crate::support::wat(
        r#"(module (memory (export "memory") 1) (func (export "wadmit_v1_admit") unreachable))"#,
    ));
    registry.set_down(true);
    let mut config = config_of(
        &merged(registry.source(), json!({"runsIn": ["harbor"]})),
        &registry.reference("a:1"),
    );
    config["webhooks"][0]["failurePolicy"] = json!("Fail");
    let host = Host::with(config).without_cache().start().await;
    let allows = async |namespace: &str| {
        let mut review = Review::create(pod("registry"));
        review.0["request"]["namespace"] = namespace.into();
        host.admit("/p", &review).await.response()["allowed"] == true
    };
    assert_eq!((allows("harbor").await, allows("tenant").await), (true, false));

    registry.set_down(false);
    metric_becomes(&host, "wadmit_reload_failing", &[], 0.0).await;
    assert!(!allows("harbor").await, "once it has loaded, its failures count there too");
}
