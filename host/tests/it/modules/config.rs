//! `sources`, and what a module's name means.

use std::path::Path;

use wadmit_core::config::{Plugin, Source};

use super::*;

fn plugin(sources: Value, plugin: Value) -> Result<Plugin, String> {
    let text = json!({"sources": sources, "webhooks": [webhook("/p", [plugin])]}).to_string();
    let source =
        Source::parse(text.as_bytes(), Path::new("c.yaml")).map_err(|it| it.to_string())?;
    Ok(source.config.webhooks[0].plugins[0].clone())
}

#[test]
fn a_module_belongs_to_the_longest_prefix_of_whole_segments_however_it_is_spelled() {
    let prefixes =
        ["r.example/team", "oci://R.example/team/strict/", "docker.io", "docker.io/library"];
    let sources = Value::from_iter(prefixes.map(|prefix| json!({"prefix": prefix})));
    for (module, want) in [
        ("r.example/team/a:1", Some("r.example/team/")),
        ("r.example/team:1", Some("r.example/team/")),
        ("r.example:443/team/strict/a", Some("r.example/team/strict/")),
        ("index.docker.io/a", Some("docker.io/library/")),
        ("r.example/teams/a", None),
        ("r.example:5000/team/a", None),
        ("docker.io.other.example/a", None),
    ] {
        match (plugin(sources.clone(), json!({"module": format!("oci://{module}")})), want) {
            (Ok(plugin), Some(want)) => assert_eq!(plugin.pull.unwrap().source.prefix, want),
            (Err(why), None) => assert!(why.contains("none of the config's `sources`"), "{why}"),
            (other, _) => panic!("{module}: {other:?}"),
        }
    }
}

#[test]
fn a_source_that_could_be_misread_is_refused() {
    for (source, why) in [
        (json!({"verify": {}}), "give either `key`"),
        (json!({"verify": null}), "give either `key`"),
        (json!({"verify": {"identity": "a"}}), "give either `key`"),
        (json!({"verify": {"key": "k", "identity": "a", "issuer": "b"}}), "give either `key`"),
        (json!({"verify": {"identity": "*@example.com", "issuer": "b"}}), "a * only at its end"),
        (json!({"verify": {"identity": "*", "issuer": "b"}}), "a * only at its end"),
        (json!({"prefix": "r.example/*"}), "with no tag or wildcard"),
        (json!({"prefix": "https://r.example/"}), "is not a host with an optional path"),
        (json!({"authHosts": ["a.*.example"]}), "or *.example.com"),
    ] {
        let mut whole = json!({"prefix": "r.example", "authHosts": ["*.cdn.example"]});
        whole.as_object_mut().unwrap().extend(source.as_object().unwrap().clone());
        let problem = plugin(json!([whole]), json!({"module": "a.wasm"})).unwrap_err();
        assert!(problem.contains(why), "{problem}");
    }
}

#[test]
fn a_plugin_keeps_its_name_from_version_to_version() {
    let (hex, host) = ("a".repeat(64), "registry.harbor.svc.cluster.local:5000");
    let sources = json!([{"prefix": host}]);
    let pulled =
        plugin(sources, json!({"module": format!("oci://{host}/t/label:v2@sha256:{hex}")}))
            .unwrap();
    assert_eq!(
        (&*pulled.name, &*pulled.pull.unwrap().source.runs_in),
        ("label", &["harbor".to_owned()][..])
    );

    let module = format!("label.sha256-{hex}.wasm.gz");
    let uploaded = plugin(json!([]), json!({"module": module})).unwrap();
    assert_eq!((&*uploaded.name, uploaded.sha256), ("label", Some(hex)));
    let other = plugin(json!([]), json!({"module": module, "sha256": "b".repeat(64)})).unwrap_err();
    assert!(other.contains("is not the digest in the module's name"), "{other}");
}

#[test]
fn inspect_shows_what_the_sdk_has_a_module_say_about_itself() {
    let site = Site::empty();
    site.write("a.wasm", crate::support::guest("with-sdk"));
    let shown = site.wadmit(["inspect", "a.wasm"]).run().ok();
    shown
        .says("name:    with-sdk\nversion: 0.2.0\nabout:   A test guest")
        .says("settings schema:\n  type: object");
    let json = site.wadmit(["inspect", "-ojson", "a.wasm"]).run().ok().json();
    assert_eq!(
        (&json["name"], &json["settingsSchema"]["maxProperties"]),
        (&json!("with-sdk"), &json!(0))
    );
}
