//! `wadmit schema`.

use clap::ValueEnum;
use serde_json::Value;
use wadmit_core::config;

use super::{exit::Exit, terminal};
use crate::offline::cases;

/// Print a JSON Schema, for an editor to check and complete a file with
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wadmit schema > config.schema.json
  wadmit schema team > team.schema.json
  wadmit schema cases > cases.schema.json

Then start the file with:  # yaml-language-server: $schema=config.schema.json")]
pub struct Args {
    /// Which kind of file
    #[arg(value_enum, default_value = "config")]
    of: File,
}

#[derive(Clone, Copy, ValueEnum)]
enum File {
    Config,
    Team,
    Cases,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let schema = match args.of {
        File::Config => &*config::SCHEMA,
        File::Team => &*config::TEAM_SCHEMA,
        File::Cases => &*cases::SCHEMA,
    };
    let mut schema = schema.clone();
    remove_formats(&mut schema);
    terminal::emit(&format!("{schema:#}\n")).map(|()| Exit::Fine)
}

/// The formats name wadmit's own checks, and strict validators refuse a format that they lack.
fn remove_formats(schema: &mut Value) {
    if let Value::Object(keywords) = schema {
        keywords
            .retain(|key, value| key != "propertyNames" && !(key == "format" && value.is_string()));
        keywords.values_mut().for_each(remove_formats);
    }
}
