//! Teams' files and roles, from the values and the how-to.

use serde_json::{Value, json};

use super::{
    idle_webhook,
    render::{lookup_rights, rendered, template},
};
use crate::{
    manifests::objects,
    support::{
        Cluster, Release, Site, blocks, eventually, parrot::*, stamping::status_says, unique,
    },
};

#[test]
fn the_roles_follow_the_ceilings_as_those_of_wadmit_manifests_do() {
    let lookups = json!([
        "nodes", "configmaps", "secrets", "deployments.apps", "rayjobs.ray.io", "storageclasses.storage.k8s.io",
        "ingresses.networking.k8s.io", "ingressclasses.networking.k8s.io", "roles.rbac.authorization.k8s.io",
        "clusterroles.rbac.authorization.k8s.io", {"resource": "widgets.x.io", "namespaces": ["a"], "names": ["w"]},
    ]);
    let registries = json!(["a.io", {"host": "b.io", "authSecret": "pull"}]);
    for (namespaces, maps) in [(["a", "b"], r#""b""#), (["a", "b-*"], "null")] {
        let team = json!({"name": "t", "files": "t/*.yaml", "namespaces": namespaces, "lookups": lookups, "registries": registries});
        let config = json!({"version": 1, "modules": ".", "webhooks": [], "include": [team]});
        let printed = Site::new(&config)
            .wadmit(["manifests", "-c", "config.yaml", "-n", "default"])
            .run()
            .ok();
        let rights = lookup_rights(&objects(&printed.stdout));
        assert!(
            rights.contains(&format!(r#"{maps} [""] ["configmaps"] null "list""#)),
            "{rights:#?}"
        );
        assert!(rights.contains(r#"null [""] ["namespaces"] null "watch""#), "{rights:#?}");
        assert!(!rights.iter().any(|right| right.starts_with(r#"null [""] ["secrets"]"#)));
        assert_eq!(lookup_rights(&rendered(json!({"config": config}))), rights);
    }
    template(&json!({"teamFiles": {"typo": {"a.yaml": ""}}}))
        .run()
        .refused("teamFiles.typo needs a team");
    let team =
        |name| json!({"name": name, "files": format!("teams/{name}.yaml"), "namespaces": [name]});
    template(&json!({"config": {"include": [team("a"), team("b")]}}))
        .run()
        .refused("give each a folder of its own");
}

#[test]
fn the_how_tos_ceiling_takes_its_teams_file() {
    let [values, file] = &blocks("docs/teams.md", "yaml")[..2] else { unreachable!() };
    let all = rendered(wadmit_core::yaml::parse(values.as_bytes()).unwrap().remove(0).value);
    let config = all.iter().find_map(|object| object["data"]["config.yaml"].as_str()).unwrap();
    let site = Site::new(config.replace(" /modules", " ."));
    site.write("teams/search/pods.yaml", file);
    site.write("search-labels.wasm", parrot(""));
    site.wadmit(["check", "--strict", "--config", "config.yaml"]).run().ok().says("1 plugin");
}

#[tokio::test]
async fn a_teams_files_come_from_the_values_or_its_own_config_map_and_need_no_further_rights() {
    let ns = Cluster::shared().await.namespace().await;
    let file = |path| json!({"webhooks": [idle_webhook(path, [allowing()])]}).to_string();
    let team = |name| json!({"name": name, "files": format!("teams/{name}/*.yaml"), "namespaces": [ns.name], "limits": {"timeout": "8s"}});
    let values = |path| -> Value {
        let config = json!({"include": [team("a"), team("b")]});
        json!({"config": config, "teamFiles": {"a": {"1.yaml": file(path)}}, "extraArgs": ["--settle-time=0s"]})
    };
    let release = Release::install(&ns, &unique("wadmit"), values("/one")).await;
    release.upload_parrot().await;
    let (host, name) = (release.replica("wadmit-0").await.start().await, &release.name);
    let has = async |what: String, text: &str| {
        eventually(&format!("{text} in {what}"), async || {
            let found = ns.get(&what).await;
            if found.to_string().contains(text) { Ok(()) } else { Err(found) }
        })
        .await;
    };
    has("events".into(), "team b has no file").await;

    let pod = release.pod_spec().await;
    release.upgrade(values("/two")).await;
    assert_eq!(release.pod_spec().await, pod);
    let own = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": format!("{name}-team-b")}, "data": {"1.yaml": file("/own")}});
    ns.apply(own).await.ok();
    release.sync_volumes(&host.site).await;
    for (team, path) in [("a", "/two"), ("b", "/own")] {
        status_says(&host, "/cluster/registered", &format!("/{team}{path}")).await;
        has(format!("configmap/{name}-last-good-{team}"), path).await;
    }
    host.kill();
    release.uninstall().await;
}
