//! The build settings of the bundled plugins, which an author's project gets too.

/// This repository's own manifest, which says once how plugins and the SDK are built.
const WORKSPACE: &str = include_str!("../../../Cargo.toml");

/// The flags that the bundled plugins are linked with.
pub const CARGO_CONFIG: &str = include_str!("../../../.cargo/config.toml");

/// The lines of the manifest's tables whose header starts with `prefix`, less comments and blanks.
pub fn tables(prefix: &str) -> impl Iterator<Item = &'static str> {
    let mut inside = false;
    WORKSPACE.lines().filter(move |line| {
        if line.starts_with('[') {
            inside = line.starts_with(prefix);
        }
        inside && !line.is_empty() && !line.starts_with('#')
    })
}

/// The settings of the bundled plugins' profile, each as `key = value`.
pub fn profile() -> impl Iterator<Item = &'static str> {
    tables("[profile.plugin]").skip(1).filter(|line| !line.starts_with("inherits"))
}
