//! image-mirror's `checkUpstream`, with a real registry as the mirror.

use super::*;
use crate::support::{
    Site,
    registry_server::{Auth, DOCKER, OCI, PASSWORD, Registry, basic_header, pull_secret},
};

/// A config with rules in harbor-container-webhook's form, and these further lines for the plugin.
fn harbor_config(mirror: &str, grants: &[String]) -> String {
    let grants = grants.join("\n        ");
    format!(
        r#"version: 1
webhooks:
  - path: /p
    type: mutating
    failurePolicy: Fail
    rules: [{{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}}]
    plugins:
      - module: image-mirror.wasm
        limits: {{timeout: 8s}}
        {grants}
        settings:
          rules:
            - name: 'hub, where the mirror has it'
              matches:
                - '^docker.io'
              excludes:
                - '^docker.io/(library/)?alpine:.*$'
              replace: '{mirror}/hub'
              checkUpstream: true
              authSecretName: mirror-login
"#
    )
}

#[tokio::test]
async fn check_prints_the_grants_that_pasted_rules_still_need() {
    // Nothing is looked up here, but the address is still the test's own.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mirror = listener.local_addr().unwrap().to_string();
    let site = Site::new(harbor_config(&mirror, &[]));
    let check = || site.wadmit(["check", "--strict", "--config", "config.yaml"]);
    let printed = check().await.exits(2).stderr;
    let grants: Vec<String> = printed.split('`').skip(1).step_by(2).map(Into::into).collect();
    let registries = format!("registries: [{{host: {mirror:?}, authSecret: mirror-login}}]");
    assert!(
        grants.contains(&registries) && grants.contains(&"lookups: [nodes]".into()),
        "{printed}"
    );
    site.write_config(harbor_config(&mirror, &grants));
    check().await.exits(0);
}

#[tokio::test]
async fn only_what_the_mirror_holds_for_the_platform_is_mirrored_and_its_outage_blocks_no_pod() {
    let (cluster, registry) = (Cluster::shared().await, Registry::start(Auth::Token).await);
    let (ns, pool) = (cluster.namespace().await, Pool::create(cluster).await);
    registry.push("hub/library/multi:1", OCI, &["linux/amd64", "linux/arm64/v8"]).await;
    registry.push("hub/library/single:1", DOCKER, &["linux/amd64"]).await;
    registry.push("hub/library/alpine:1", DOCKER, &["linux/amd64"]).await;
    ns.create(&pull_secret("mirror-login", &registry.host, PASSWORD)).await.ok();
    let grant =
        merged(registry.grant(), json!({"authSecret": format!("{}/mirror-login", ns.name)}));
    let config = harbor_config(
        &registry.host,
        &["lookups: [nodes]".into(), format!("registries: [{grant}]")],
    );
    let host = Host::with(config)
        .kubeconfig(&cluster.kubeconfig())
        .args(["--log-level", "trace"])
        .start()
        .await;
    let _registered = ns.register(&host).await;

    let admit = async |node: &str, names: &[&str]| {
        let created = ns.create(&pod_with(names, json!({"nodeName": node}))).await.ok();
        assert_eq!(created.stderr, "", "a plugin that failed or timed out would be a warning");
        images(&created.json()).join(" ").replace(&registry.host, "MIRROR")
    };
    let all = ["multi:1", "single:1", "absent:1", "alpine:1"];
    assert_eq!(
        admit(&pool.arm, &all).await,
        "MIRROR/hub/library/multi:1 single:1 absent:1 alpine:1"
    );
    assert_eq!(
        admit(&pool.amd, &all).await,
        "MIRROR/hub/library/multi:1 MIRROR/hub/library/single:1 absent:1 alpine:1"
    );

    // Hanging, with more images than there is time to wait for one by one; then refusing.
    registry.process.signal("STOP");
    assert_eq!(admit(&pool.amd, &["a", "b", "c", "d"]).await, "a b c d");
    host.wait_for_log("the registry did not answer in time").await;
    registry.process.kill();
    assert_eq!(admit(&pool.amd, &["e", "multi:1"]).await, "e MIRROR/hub/library/multi:1");
    host.wait_for_log("registry lookups are failing").await;

    let shown = host.log_text() + &host.admin("/status").await.text;
    // Every JSON Web Token, and the Secret's own data, starts with the encoding of `{"`.
    for credential in [PASSWORD, &basic_header()[6..], "eyJ"] {
        assert!(!shown.contains(credential), "{credential} is shown");
    }
}
