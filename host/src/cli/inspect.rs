//! `wadmit inspect`.

use std::path::PathBuf;

use anstream::println;
use anyhow::{Context, Result};
use clap::ValueEnum;
use serde_json::json;
use wadmit_core::yaml;
use wadmit_sandbox as sandbox;
use wadmit_sandbox::Inspection;

use super::{
    exit::Exit,
    terminal::{self, BAD, paint, printable, size},
};
use crate::manifest_files;

/// Show a module's ABI, imports, size and sha256, without running it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wadmit inspect target/plugins/team-label.wasm
  wadmit inspect -o json team-label.wasm.gz

Exits 1 if wadmit cannot run the module.")]
pub struct Args {
    /// A .wasm or .wasm.gz file
    module: PathBuf,
    /// How to print it
    #[arg(long, short, value_enum, default_value = "text", value_name = "FORMAT")]
    output: Output,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    Text,
    Json,
}

pub fn run(args: Args) -> Result<Exit> {
    let bytes = manifest_files::read_bytes(&args.module)?;
    let found = sandbox::inspect(&bytes).with_context(|| args.module.display().to_string())?;
    match args.output {
        Output::Text => show(&found),
        Output::Json => {
            let all = json!({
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
    if let Some(metadata) = &found.metadata {
        println!("metadata:");
        yaml::to_string(metadata).lines().for_each(|line| println!("  {line}"));
    }
}
