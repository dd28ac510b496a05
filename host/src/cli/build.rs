//! `wadmit build`.

use std::{ffi::OsString, path::PathBuf};

use anstream::println;

use super::{exit::Exit, terminal::size};
use crate::project::{self, Build};

/// Compile a Rust or Go plugin to a module
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wadmit build
  wadmit build --gzip --out chart/modules
  wadmit build plugins/team-label -- --locked

Exits 1 if the code does not compile.")]
pub struct Args {
    /// The project's folder
    #[arg(default_value = ".", value_name = "FOLDER")]
    project: PathBuf,
    /// Also write NAME.wasm.gz, which suits a ConfigMap
    #[arg(long)]
    gzip: bool,
    /// Where to put NAME.wasm [default: the project's target/plugins]
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// Passed on to `cargo build` or `go build`
    #[arg(last = true, value_name = "COMPILER_ARGS")]
    compiler_args: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let Args { project, gzip, out, compiler_args } = &args;
    let build = Build { project, out: out.as_deref(), gzip: *gzip, compiler_args };
    let Some(written) = project::build(&build)? else { return Ok(Exit::Finding) };
    if written.is_empty() {
        println!("A script needs no build. Try it with `wadmit test`.");
    }
    let here = std::env::current_dir().unwrap_or_default();
    for (file, bytes) in written {
        println!("{}  {}", file.strip_prefix(&here).unwrap_or(&file).display(), size(bytes));
    }
    Ok(Exit::Fine)
}
