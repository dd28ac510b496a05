//! The command line.

mod audit;
mod break_glass;
mod build;
mod cache;
mod check;
mod completions;
mod doctor;
mod exit;
mod import;
mod inspect;
mod logging;
mod manifests;
mod new;
mod pin;
mod registry;
mod run;
mod schema;
mod sender;
mod serve;
mod source;
mod terminal;
mod test;
mod upload;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use exit::Exit;
use wadmit_core::limits::THREAD_STACK_BYTES;

/// A Kubernetes admission webhook host for WebAssembly plugins.
#[derive(Parser)]
#[command(
    name = "wadmit",
    version,
    after_help = "Exit status: 0 fine; 1 a denial, finding or failed test; 2 bad usage or input."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Serve(Box<serve::Args>),
    Check(check::Args),
    Run(run::Args),
    Manifests(manifests::Args),
    Doctor(doctor::Args),
    Audit(audit::Args),
    New(new::Args),
    Build(build::Args),
    Test(test::Args),
    Inspect(inspect::Args),
    Upload(upload::Args),
    Push(registry::PushArgs),
    Pull(registry::PullArgs),
    Pin(pin::Args),
    Import(import::Args),
    Schema(schema::Args),
    Completions(completions::Args),
    BreakGlass(break_glass::Args),
}

impl Command {
    async fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Serve(args) => serve::run(*args).await,
            Self::Check(args) => check::run(args).await,
            Self::Run(args) => run::run(args).await,
            Self::Manifests(args) => manifests::run(args),
            Self::Doctor(args) => doctor::run(args).await,
            Self::Audit(args) => audit::run(args).await,
            Self::New(args) => new::run(args),
            Self::Build(args) => build::run(args),
            Self::Test(args) => test::run(args).await,
            Self::Inspect(args) => inspect::run(args).await,
            Self::Upload(args) => upload::run(args).await,
            Self::Push(args) => registry::push(args).await,
            Self::Pull(args) => registry::pull(args).await,
            Self::Pin(args) => pin::run(args).await,
            Self::Import(args) => import::run(args).await,
            Self::Schema(args) => schema::run(args),
            Self::Completions(args) => completions::run(args, Cli::command()),
            Self::BreakGlass(args) => break_glass::run(args).await,
        }
    }
}

pub fn main() -> ExitCode {
    let Cli { command } = Cli::parse();
    if let Command::Serve(args) = &command {
        crate::server::reserve_files();
        if let Err(error) = args.memory.start() {
            eprintln!("error: cannot start a thread: {error}");
            return ExitCode::from(2);
        }
    } else {
        logging::warn_of_modules();
    }
    // The main thread's stack is too small for objects at the nesting limit.
    let thread = std::thread::Builder::new().stack_size(THREAD_STACK_BYTES).spawn(|| run(command));
    match thread
        .map_err(Into::into)
        .and_then(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    {
        Ok(exit) => ExitCode::from(exit as u8),
        Err(error) => {
            eprintln!("error: {}", terminal::printable(&format!("{error:#}")));
            ExitCode::from(2)
        }
    }
}

fn run(command: Command) -> anyhow::Result<Exit> {
    crate::crypto::install();
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .thread_name("wadmit")
        .worker_threads(wadmit_memory::threads())
        .thread_stack_size(THREAD_STACK_BYTES)
        .enable_all()
        .build()?;
    let exit = runtime.block_on(command.run());
    // A compilation or a read from a dead volume must not keep the process alive.
    runtime.shutdown_background();
    exit
}
