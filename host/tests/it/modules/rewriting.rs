//! `pin` and `upload`, which edit a config that a person wrote.

use std::fs;

use super::*;

#[tokio::test]
async fn pin_writes_what_check_suggests_and_changes_no_other_byte() {
    let (site, registry) = (Site::empty(), MockRegistry::start().await);
    let (tagged, source) = (registry.reference("a:1"), registry.source());
    let config = |module: &str| {
        format!(
            "\u{feff}# Was {tagged} \u{e9}\r\nsources: [{source}]\r\nwebhooks:\r\n- path: /p\r\n  plugins:\r\n  \
             - {{settings: {{module: '{tagged}'}}, module: \"{module}\"}}\r\n  \
             - &shared\r\n    name: b\r\n    module:   # why\r\n      {module}\r\n\
             - {{path: /q, plugins: [*shared]}}"
        )
    };
    let encodings: [fn(String) -> Vec<u8>; 3] = [
        String::into_bytes,
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    let first = format!("{tagged}@{}", registry.module("a:1", &version("v1")));
    for encode in encodings {
        let file = site.write("wadmit.yaml", encode(config(&tagged)));
        site.wadmit(["check", "--strict"]).await.ok().says(&format!("`wadmit pin` writes {first}"));
        site.wadmit(["pin"]).await.ok().says(&first);
        assert_eq!(fs::read(file).unwrap(), encode(config(&first)));
    }

    let second = format!("{tagged}@{}", registry.module("a:1", &version("v2")));
    let file = site.write("wadmit.yaml", config(&first));
    site.wadmit(["pin"]).await.ok().says("nothing to pin");
    registry.set_down(true);
    site.wadmit(["pin", "--update"]).await.exits(2).says("503");
    assert_eq!(fs::read_to_string(&file).unwrap(), config(&first));
    registry.set_down(false);
    site.wadmit(["pin", "--update"]).await.ok();
    assert_eq!(fs::read_to_string(&file).unwrap(), config(&second));

    let shared = format!(
        "sources: [{source}]\nwebhooks: [{{path: /p, plugins: [{{module: &m '{tagged}', settings: *m}}]}}]"
    );
    site.write("wadmit.yaml", &shared);
    site.wadmit(["pin"]).await.exits(2).says("without changing something else");
    assert_eq!(fs::read_to_string(file).unwrap(), shared);
}

#[test]
fn an_upload_keeps_earlier_versions_so_an_earlier_config_runs_its_own_code() {
    let site = Site::empty();
    site.write("pod.yaml", pod("web").to_string());
    let plugin = json!({"module": "a.wasm", "sha256": "0".repeat(64), "limits": {"timeout": "8s"}});
    site.write(
        "wadmit.yaml",
        json!({"modules": "m", "webhooks": [webhook("/p", [plugin])]}).to_string(),
    );
    let upload = |file, name| {
        site.write(file, version(name));
        site.wadmit(["upload", file, "--folder=m", "--config=wadmit.yaml"]).run()
    };
    let first = upload("a.wasm", "v1").ok().stdout;
    assert_eq!(first, format!("a.{}.wasm.gz\n", digest(version("v1")).replace(':', "-")));
    fs::copy(site.path("wadmit.yaml"), site.path("earlier.yaml")).unwrap();
    let second = upload("a.wasm", "v2").ok().stdout;
    let run = |config| site.wadmit(["run", "--config", config, "pod.yaml"]).run();
    run("wadmit.yaml").ok().says("version: v2");
    run("earlier.yaml").ok().says("version: v1");

    upload("b.wasm", "v3").exits(2).says("no plugin in wadmit.yaml has `module: b.wasm`");
    fs::copy(site.path("m").join(second.trim()), site.path("m").join(first.trim())).unwrap();
    run("earlier.yaml").exits(2).says("but the config asks for");
}
