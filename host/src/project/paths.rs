//! Keeping this machine's paths out of a module, where panic messages would put them.

use std::path::Path;

use serde_json::Value;

/// rustc's flags for that. `metadata` is cargo's, and `version` is the output of `rustc -vV`.
///
/// Each package gets a name of its own, because its folder also depends on the registry's address
/// and on whether it is vendored. Where several prefixes match, rustc takes the last.
pub fn remapping(metadata: &Value, sysroot: &str, version: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let commit = version.lines().find_map(|line| line.strip_prefix("commit-hash: "));
    let root = text(&metadata["workspace_root"]);
    let mut prefixes = vec![
        (root.clone(), ".".to_owned()),
        (text(&metadata["target_directory"]), "/target".into()),
        // As the standard library names its files where their sources are not installed.
        (
            format!("{sysroot}/lib/rustlib/src/rust"),
            format!("/rustc/{}", commit.unwrap_or_default()),
        ),
    ];
    for package in metadata["packages"].as_array().into_iter().flatten() {
        let folder = text(&package["manifest_path"]).trim_end_matches("/Cargo.toml").to_owned();
        let name = format!("/{}-{}", text(&package["name"]), text(&package["version"]));
        match folder.strip_suffix(&name) {
            _ if package["source"].is_null() && Path::new(&folder).starts_with(&root) => {}
            // One flag for a whole registry, since any change of flags makes cargo build all anew.
            Some(registry) => prefixes.push((registry.into(), "/".into())),
            None => prefixes.push((folder, name)),
        }
    }
    prefixes.sort();
    prefixes.dedup();
    prefixes.iter().map(|(from, to)| format!("--remap-path-prefix={from}={to}")).collect()
}
