//! `wadmit new`.

use std::path::PathBuf;

use anstream::println;

use super::exit::Exit;
use crate::project;

/// Make a Rust project for a plugin, with a test, a case file and a config
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wadmit new team-label
  wadmit new plugins/team-label

The project holds its own copy of the SDK, in wadmit-sdk/.")]
pub struct Args {
    /// The folder to make. Its last part names the plugin
    name: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    project::create(&args.name)?;
    println!(
        "Made {}. The plugin is src/lib.rs. From that folder:
  cargo test           test it natively
  wadmit build         compile it to WebAssembly
  wadmit test          run cases.yaml against the module
  wadmit run pod.yaml  see what it does to a manifest",
        args.name.display()
    );
    Ok(Exit::Fine)
}
