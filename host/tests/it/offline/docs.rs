//! The reference pages say what the program does.

use std::{fs, path::Path};

use serde_json::Value;
use wadmit_core::config::Source;

use crate::support::{fenced, repo, wadmit};

pub fn page(name: &str) -> String {
    fs::read_to_string(repo("docs").join(name)).unwrap()
}

/// Every key that a JSON Schema names.
fn keys(schema: &Value) -> Vec<&str> {
    let own = schema["properties"].as_object().into_iter().flatten().map(|(key, _)| &**key);
    own.chain(schema.as_object().into_iter().flatten().flat_map(|(_, inner)| keys(inner))).collect()
}

#[test]
fn the_committed_schema_is_current() {
    let stale = page("config.schema.json") != wadmit(["schema"]).run().ok().stdout;
    assert!(!stale, "run: wadmit schema > docs/config.schema.json");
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

#[test]
fn every_key_is_documented() {
    for (format, name) in [("config", "config.md"), ("cases", "commands.md")] {
        let (schema, page) = (wadmit(["schema", format]).run().ok().json(), page(name));
        // A selector's keys are Kubernetes' own.
        for key in keys(&schema).into_iter().filter(|key| *key != "values") {
            assert!(
                page.contains(&format!("`{key}`")) || page.contains(&format!("{key}:")),
                "{key} in {name}"
            );
        }
    }
}

#[test]
fn every_flag_is_documented() {
    let page = page("commands.md");
    for command in ["run", "test", "audit", "build", "inspect"] {
        let section = page.split("\n## ").find(|section| section.starts_with(command)).unwrap();
        let help = wadmit([command, "-h"]).run().ok().stdout;
        let flags = help.lines().filter_map(|line| line.get(6..)?.split(' ').next());
        let flags: Vec<_> =
            flags.filter(|flag| flag.starts_with("--") && *flag != "--help").collect();
        assert!(!flags.is_empty(), "{help}");
        for flag in flags {
            assert!(section.contains(&format!("`{flag}")), "{flag} of {command}");
        }
    }
}
