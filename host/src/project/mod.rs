//! A plugin author's project: making one, and building it.

mod build;
mod go;
mod new;
mod paths;
mod settings;

pub use build::{Build, Written};
pub use new::{Language, create};

/// `None` if the code does not compile, as its compiler has said.
pub fn build(build: &Build<'_>) -> anyhow::Result<Option<Written>> {
    match go::root(build.project) {
        Some(root) => go::build(build, &root),
        // A script is compiled when it loads.
        None if build.project.join("jsconfig.json").is_file()
            && !build.project.join("Cargo.toml").exists() =>
        {
            Ok(Some(Vec::new()))
        }
        None => build::with_cargo(build),
    }
}
