//! The reference pages say what the program does.

use std::path::Path;

use wadmit_core::config::Source;

use crate::support::{docs::page, fenced, wadmit};

#[test]
fn the_committed_schema_is_current() {
    for of in ["config", "team"] {
        let stale = page(&format!("{of}.schema.json")) != wadmit(["schema", of]).run().ok().stdout;
        assert!(!stale, "run: wadmit schema {of} > docs/{of}.schema.json");
    }
}

#[test]
fn the_example_configs_load() {
    let page = page("config.md");
    let examples = fenced(&page).filter(|(info, _)| *info == "yaml");
    let loaded = examples
        .map(|(_, text)| Source::parse(text.as_bytes(), Path::new("config.md")).unwrap().config);
    assert_eq!(
        loaded.map(|config| config.webhooks[0].plugins[0].lookups.len()).collect::<Vec<_>>(),
        [0, 2]
    );
}
