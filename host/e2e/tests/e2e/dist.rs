//! The release archive, away from the checkout. `make install-test` tries the slower ways in.

use serde_json::json;

use crate::support::{Cmd, Host, Review, Site, config, plugin, pod, repo, tool, webhook};

#[tokio::test]
async fn the_archive_checks_out_and_does_the_main_job_in_an_empty_folder() {
    plugin("image-mirror");
    let site = Site::empty();
    Cmd::new(repo("deploy/dist.sh")).arg(crate::support::binary()).arg(site.root()).run().ok();
    let unpack = "sha256sum -c SHA256SUMS && tar -xzf wadmit-*.tar.gz --strip-components=1 && sha256sum -c SHA256SUMS \
        && bash -n completions/wadmit.bash && test -s LICENSE";
    Cmd::new("bash")
        .args(["-c", unpack])
        .dir(site.root())
        .run()
        .ok()
        .says("plugins/sidecar-inject.wasm: OK");
    Cmd::new(tool("helm", "helm")).args(["lint", "deploy/chart"]).dir(site.root()).run().ok();
    assert_eq!(crate::support::docs::broken_links(site.root()), [""; 0]);

    let rules = json!([{"name": "hub", "matches": ["^docker.io/"], "replace": "m.io/hub"}]);
    let mirror = json!({"module": "plugins/image-mirror.wasm", "settings": {"rules": rules}});
    site.write("config.yaml", config([webhook("/p", [mirror])]).to_string());
    let binary = site.path("wadmit");
    let host = Host::at(site).binary(binary).start().await;
    let admitted = host.admit("/p", &Review::create(pod("web"))).await.object();
    assert_eq!(admitted["spec"]["containers"][0]["image"], "m.io/hub/library/nginx:1.27");
}
