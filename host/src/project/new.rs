//! The project that `wadmit new` makes.

use std::{fs, path::Path};

use anyhow::{Context, Result, bail};

use super::settings;

/// Each is a path in the project and its text, in which `{{name}}` and `{{profile}}` are filled in.
const TEMPLATES: [(&str, &str); 7] = [
    (".cargo/config.toml", settings::CARGO_CONFIG),
    (".gitignore", "/target\n"),
    ("Cargo.toml", include_str!("template/Cargo.toml.in")),
    ("src/lib.rs", include_str!("template/lib.rs.in")),
    ("wadmit.yaml", include_str!("template/wadmit.yaml.in")),
    ("cases.yaml", include_str!("template/cases.yaml")),
    ("pod.yaml", include_str!("template/pod.yaml")),
];

const SDK_SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sdk.rs"));
const SDK_MANIFEST: &str = include_str!("../../../sdk/Cargo.toml");

/// Crates that every plugin uses.
const TAKEN: [&str; 6] = ["alloc", "core", "proc-macro", "serde", "std", "wadmit-sdk"];

/// Makes a project in `folder`, which must be new or empty, and named for it.
pub fn create(folder: &Path) -> Result<()> {
    let name = name(folder)?;
    if folder.is_file() || fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        bail!("{} exists already; choose another name", folder.display());
    }
    let write = |path: &str, text: &str| {
        let file = folder.join(path);
        let written =
            fs::create_dir_all(file.with_file_name("")).and_then(|()| fs::write(&file, text));
        written.with_context(|| format!("cannot write {}", file.display()))
    };
    let profile = settings::profile().collect::<Vec<_>>().join("\n");
    for (path, text) in TEMPLATES {
        write(path, &text.replace("{{name}}", &name).replace("{{profile}}", &profile))?;
    }
    for (path, text) in SDK_SOURCES {
        write(&format!("wadmit-sdk/{path}"), text)?;
    }
    // The copy is a workspace of its own, with the values that its manifest inherits here.
    let inherited = settings::tables("[workspace.").filter(|line| !line.contains("path ="));
    let inherited = inherited.collect::<Vec<_>>().join("\n");
    write("wadmit-sdk/Cargo.toml", &format!("{SDK_MANIFEST}\n{inherited}\n"))
}

fn name(folder: &Path) -> Result<String> {
    let whole = std::path::absolute(folder).context("the name is empty")?;
    let name = whole.file_name().unwrap_or_default().to_string_lossy();
    let is_valid = name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_'));
    if !is_valid {
        bail!(
            "{name:?} cannot name a plugin; use lower-case letters, digits and `-`, as in team-label"
        );
    }
    if TAKEN.contains(&&*name.replace('_', "-")) {
        bail!("{name} is the name of a crate that the plugin needs; try {name}-plugin");
    }
    Ok(name.into())
}
