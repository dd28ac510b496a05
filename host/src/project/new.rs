//! The project that `wadmit new` makes.

use std::{fs, path::Path};

use anyhow::{Context, Result, bail};

use super::settings;
use crate::modules::bundled;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    Rust,
    Go,
    Js,
}

/// Each is a path in the project and its text.
type Files = &'static [(&'static str, &'static str)];

/// In these, `{{name}}` and `{{profile}}` are filled in.
const COMMON: Files = &[
    ("cases.yaml", include_str!("template/cases.yaml")),
    ("pod.yaml", include_str!("template/pod.yaml")),
];
const COMPILED: Files =
    &[(".gitignore", "/target\n"), ("wadmit.yaml", include_str!("template/wadmit.yaml.in"))];
const RUST: Files = &[
    (".cargo/config.toml", settings::CARGO_CONFIG),
    ("Cargo.toml", include_str!("template/rust/Cargo.toml.in")),
    ("src/lib.rs", include_str!("template/rust/lib.rs.in")),
];
const GO: Files = &[
    ("go.mod", include_str!("template/go/go.mod.in")),
    ("main.go", include_str!("template/go/main.go")),
    ("main_test.go", include_str!("template/go/main_test.go")),
];
const JS: Files = &[
    ("{{name}}.js", include_str!("template/js/main.js")),
    ("jsconfig.json", include_str!("template/js/jsconfig.json")),
    ("script.d.ts", include_str!("../../../plugins/script/script.d.ts")),
    ("wadmit.yaml", include_str!("template/js/wadmit.yaml")),
];

const RUST_SDK: Files = include!(concat!(env!("OUT_DIR"), "/rust-sdk.rs"));
const GO_SDK: Files = include!(concat!(env!("OUT_DIR"), "/go-sdk.rs"));
const SDK_MANIFEST: &str = include_str!("../../../sdk/Cargo.toml");

/// Crates that every plugin uses.
const TAKEN: [&str; 6] = ["alloc", "core", "proc-macro", "serde", "std", "wadmit-sdk"];

/// Makes a project in `folder`, which must be new or empty, and named for it.
pub fn create(folder: &Path, language: Language) -> Result<()> {
    let name = name(folder)?;
    if language == Language::Rust && TAKEN.contains(&&*name.replace('_', "-")) {
        bail!("{name} is the name of a crate that the plugin needs; try {name}-plugin");
    }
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
    let (templates, sdk) = match language {
        Language::Rust => ([COMMON, COMPILED, RUST].concat(), RUST_SDK),
        Language::Go => ([COMMON, COMPILED, GO].concat(), GO_SDK),
        Language::Js => ([COMMON, JS].concat(), &[][..]),
    };
    for (path, text) in templates {
        let fill = |text: &str| text.replace("{{name}}", &name).replace("{{profile}}", &profile);
        write(&fill(path), &fill(text))?;
    }
    for (path, text) in sdk {
        write(&format!("wadmit-sdk/{path}"), text)?;
    }
    match language {
        Language::Rust => write("wadmit-sdk/Cargo.toml", &sdk_manifest()),
        Language::Go => write("wadmit-sdk/LICENSE", include_str!("../../../sdk/LICENSE")),
        Language::Js => copy_engine(folder),
    }
}

fn copy_engine(folder: &Path) -> Result<()> {
    let Some(engine) = bundled("script.wasm") else {
        bail!(
            "made {}, but found no plugins/script.wasm beside or above the wadmit binary; copy \
             script.wasm into the project, from the release's archive or from target/plugins after \
             `make plugins`",
            folder.display(),
        );
    };
    let copied = fs::copy(&engine, folder.join("script.wasm"));
    copied.map(drop).with_context(|| format!("cannot copy {}", engine.display()))
}

/// The copy is a workspace of its own, with the values that its manifest inherits here.
fn sdk_manifest() -> String {
    let inherited = settings::tables("[workspace.").filter(|line| !line.contains("path ="));
    let inherited = inherited.collect::<Vec<_>>().join("\n");
    format!("{SDK_MANIFEST}\n{inherited}\n")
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
    Ok(name.into())
}
