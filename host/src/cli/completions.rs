//! `wadmit completions`.

use clap_complete::Shell;

use super::{exit::Exit, terminal};

/// Print a script that completes wadmit's commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  source <(wadmit completions bash)
  wadmit completions zsh > ~/.zfunc/_wadmit
  wadmit completions fish > ~/.config/fish/completions/wadmit.fish")]
pub struct Args {
    /// Which shell
    shell: Shell,
}

pub fn run(args: Args, mut command: clap::Command) -> anyhow::Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "wadmit", &mut script);
    terminal::emit(&String::from_utf8(script)?).map(|()| Exit::Fine)
}
