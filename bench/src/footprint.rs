//! How long a server takes to start, and the memory that it then holds.

use std::{path::PathBuf, time::Duration};

use crate::{
    client::Call,
    load::{self, quantile},
    server::Server,
    site::Site,
    work::{self, mirrored},
};

const ROUNDS: usize = 5;
const LOAD: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// Kubewarden's policy-server binary, to measure too
    #[arg(long, value_name = "FILE")]
    policy_server: Option<PathBuf>,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (site, review) = (Site::new()?, work::recorded()?);
    let mut calls = vec![mirrored("/mirror", &review)];
    calls.extend(["/queue", "/nodes", "/sidecar"].map(|path| Call::review(path, &review)));
    let start = async |flags| Server::wadmit(&site, &work::bundled(), flags, &calls[0]).await;
    println!("| Server | Start until ready, ms | Idle, MB | After load, MB |\n|---|--:|--:|--:|");
    measure("wadmit", &calls, async || start(&[]).await).await?;
    let cached = async || start(&["--cache-dir=bundled-cache"]).await;
    cached().await?;
    measure("wadmit with a filled cache", &calls, cached).await?;
    if let Some(binary) = &args.policy_server {
        let calls = [mirrored("/validate/mirror", &review)];
        let start = async || Server::kubewarden(&site, binary, &work::policies(), &calls[0]).await;
        measure("Kubewarden", &calls, start).await?;
    }
    Ok(())
}

/// Prints the medians for a server that has just started: at rest, and after `calls`.
async fn measure(
    name: &str,
    calls: &[Call],
    start: impl AsyncFn() -> anyhow::Result<Server>,
) -> anyhow::Result<()> {
    let [mut start_ms, mut idle, mut loaded] = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        let server = start().await?;
        start_ms.push(server.start_time.as_secs_f64() * 1e3);
        tokio::time::sleep(LOAD).await;
        idle.push(server.resident_mb()?);
        for call in calls {
            load::flat_out(&server, call, LOAD / calls.len() as u32).await?;
        }
        loaded.push(server.resident_mb()?);
    }
    let cells = [start_ms, idle, loaded].map(|mut it| format!("{:.0}", quantile(&mut it, 0.5)));
    println!("| {name} | {} |", cells.join(" | "));
    Ok(())
}
