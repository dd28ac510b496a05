//! A plugin author's Rust project: making one, and building it.

mod build;
mod new;

pub use build::{Build, build};
pub use new::create;

/// This repository's own manifest, which says once how plugins and the SDK are built.
const WORKSPACE: &str = include_str!("../../../Cargo.toml");

/// The flags that the bundled plugins are linked with.
const CARGO_CONFIG: &str = include_str!("../../../.cargo/config.toml");

/// The lines of the manifest's tables whose header starts with `prefix`, less comments and blanks.
fn tables(prefix: &str) -> impl Iterator<Item = &'static str> {
    let mut inside = false;
    WORKSPACE.lines().filter(move |line| {
        if line.starts_with('[') {
            inside = line.starts_with(prefix);
        }
        inside && !line.is_empty() && !line.starts_with('#')
    })
}

/// The settings of the bundled plugins' profile, each as `key = value`.
fn profile() -> impl Iterator<Item = &'static str> {
    tables("[profile.plugin]").skip(1).filter(|line| !line.starts_with("inherits"))
}
