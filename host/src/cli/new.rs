//! `wadmit new`.

use std::path::PathBuf;

use anstream::println;

use super::exit::Exit;
use crate::project::{self, Language};

/// Make a project for a plugin, with a test, a case file and a config
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wadmit new team-label
  wadmit new --lang go plugins/team-label
  wadmit new --lang js team-label

The project holds its own copy of the SDK, in wadmit-sdk/, or of script.wasm.")]
pub struct Args {
    /// The folder to make. Its last part names the plugin
    name: PathBuf,
    /// The plugin's language
    #[arg(long, value_enum, default_value = "rust")]
    lang: Language,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    project::create(&args.name, args.lang)?;
    let (source, native_test) = match args.lang {
        Language::Rust => ("src/lib.rs", Some("cargo test")),
        Language::Go => ("main.go", Some("go test")),
        Language::Js => ("the .js file", None),
    };
    println!("Made {}. The plugin is {source}. From that folder:", args.name.display());
    if let Some(test) = native_test {
        println!("  {test:20} test it natively\n  wadmit build         compile it to WebAssembly");
    }
    println!("  wadmit test          run cases.yaml against the module");
    println!("  wadmit run pod.yaml  see what it does to a manifest");
    Ok(Exit::Fine)
}
