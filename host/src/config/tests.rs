use std::path::Path;

use super::*;

#[test]
fn the_least_config_gets_every_default() {
    let text = "webhooks:\n- path: /a\n  plugins:\n  - module: sub/m.wasm.gz\n";
    let config = Config::parse(text.as_bytes(), Path::new("/etc/c.yaml")).unwrap();
    assert_eq!(config.webhooks[0].plugins[0].name, "m");
    assert_eq!(config.locate("/webhooks/0/plugins/0/module"), "/etc/c.yaml:4");
}
