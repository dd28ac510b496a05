//! `wadmit inspect`.

use std::path::PathBuf;

use anstream::println;
use anyhow::{Context, Result};
use clap::ValueEnum;
use serde_json::json;
use wadmit_core::{oci, yaml};
use wadmit_sandbox as sandbox;
use wadmit_sandbox::{About, Inspection};

use super::{
    exit::Exit,
    registry,
    terminal::{self, BAD, paint, printable, size},
};
use crate::manifest_files;

/// Show a module's name, version, settings, ABI, imports, size and sha256, without running it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wadmit inspect target/plugins/team-label.wasm
  wadmit inspect -o json oci://registry.example.com/policies/team-label:v2

Exits 1 if wadmit cannot run the module.")]
pub struct Args {
    /// A .wasm or .wasm.gz file, or oci://HOST/REPOSITORY:TAG
    module: PathBuf,
    #[command(flatten)]
    registry: registry::Access,
    /// How to print it
    #[arg(long, short, value_enum, default_value = "text", value_name = "FORMAT")]
    output: Output,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    Text,
    Json,
}

pub async fn run(args: Args) -> Result<Exit> {
    let bytes = match args.module.to_str().filter(|it| it.starts_with(oci::SCHEME)) {
        Some(reference) => args.registry.download(reference.parse()?).await?.0,
        None => manifest_files::read_bytes(&args.module)?,
    };
    let found = sandbox::inspect(&bytes).with_context(|| args.module.display().to_string())?;
    match args.output {
        Output::Text => show(&found),
        Output::Json => {
            let About { name, version, description, settings_schema } = &found.about;
            let all = json!({
                "name": name, "version": version, "description": description, "settingsSchema": settings_schema,
                "abi": found.abi.as_ref().ok(), "problem": found.abi.as_ref().err().map(ToString::to_string),
                "sha256": found.sha256, "fileBytes": found.file_bytes, "moduleBytes": found.module_bytes,
                "imports": found.imports, "exports": found.exports, "metadata": found.metadata,
            });
            terminal::emit(&format!("{all:#}\n"))?;
        }
    }
    Ok(if found.abi.is_ok() { Exit::Fine } else { Exit::Finding })
}

fn show(found: &Inspection) {
    let About { name, version, description, settings_schema } = &found.about;
    for (heading, text) in [("name:", name), ("version:", version), ("about:", description)] {
        text.iter().for_each(|text| println!("{heading:8} {}", printable(text)));
    }
    match &found.abi {
        Ok(abi) => println!("abi:     {abi}"),
        Err(why) => println!("abi:     {}", paint(BAD, &format!("none that wadmit runs: {why}"))),
    }
    let unpacked = (found.file_bytes != found.module_bytes).then(|| size(found.module_bytes));
    let unpacked = unpacked.map(|size| format!(" gzipped, {size} unpacked")).unwrap_or_default();
    println!("size:    {}{unpacked}", size(found.file_bytes));
    println!("sha256:  {}", found.sha256);
    for (heading, names) in [("imports", &found.imports), ("exports", &found.exports)] {
        println!("{heading}:{}", if names.is_empty() { " none" } else { "" });
        names.iter().for_each(|name| println!("  {}", printable(name)));
    }
    for (heading, value) in [("settings schema", settings_schema), ("metadata", &found.metadata)] {
        if let Some(value) = value {
            println!("{heading}:");
            yaml::to_string(value).lines().for_each(|line| println!("  {}", printable(line)));
        }
    }
}
