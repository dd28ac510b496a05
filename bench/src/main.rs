//! Measures the real `wadmit` binary on loopback. `docs/performance.md` gives the method.

mod cache;
mod chart;
mod client;
mod compare;
mod container;
mod control_plane;
mod floor;
mod footprint;
mod isolation;
mod load;
mod loading;
mod pods;
mod report;
mod server;
mod site;
mod soak;
mod stress;
mod suite;
mod train;
mod work;

use clap::Parser;

#[derive(Parser)]
enum Command {
    /// CPU, throughput and latency, beside a floor server and Kubewarden
    Compare(compare::Args),
    /// Start-up time and resident memory with the bundled plugins
    Footprint(footprint::Args),
    /// The time of a pod's creation with no webhook, with wadmit and with a CEL policy
    Pods,
    /// The latency of a healthy path and the probes while 64 callers loop on another path
    Isolation,
    /// The CPU to start 100 settings of one module, beside that of one; fails past three times
    Loading,
    /// The CPU to load a large module from the cache, beside compiling it; fails past a tenth
    Cache,
    /// A million good, trapping and looping calls; fails if one goes wrong or memory or files grow
    Soak(soak::Args),
    /// Every kind of overload at once under a memory cap; fails if a healthy call goes wrong or the
    /// cap is reached. Needs Docker
    Stress(stress::Args),
    /// Every kind of work once, for an instrumented wadmit to record; `deploy/local/pgo.sh` runs it
    Train,
    /// The floor server, which `compare` starts
    #[command(hide = true)]
    Floor { port: u16 },
}

fn main() -> anyhow::Result<()> {
    // The load comes from one thread, which leaves the other cores to the server.
    let driver = || tokio::runtime::Builder::new_current_thread().enable_all().build();
    match Command::parse() {
        Command::Compare(args) => driver()?.block_on(compare::run(args)),
        Command::Footprint(args) => driver()?.block_on(footprint::run(args)),
        Command::Pods => driver()?.block_on(pods::run()),
        Command::Isolation => driver()?.block_on(isolation::run()),
        Command::Loading => driver()?.block_on(loading::run()),
        Command::Cache => driver()?.block_on(cache::run()),
        Command::Soak(args) => driver()?.block_on(soak::run(args)),
        Command::Stress(args) => driver()?.block_on(stress::run(args)),
        Command::Train => driver()?.block_on(train::run()),
        Command::Floor { port } => tokio::runtime::Runtime::new()?.block_on(floor::serve(port)),
    }
}
