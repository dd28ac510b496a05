//! What many settings of one module cost, at start and for each request.

use anyhow::ensure;
use futures_util::future::try_join_all;
use serde_json::json;

use crate::{
    client::Connection,
    load::{CONNECTIONS, quantile},
    server::Server,
    site::Site,
    work::{self, config, webhook},
};

const ROUNDS: usize = 5;
const CALLS: usize = 2_000;

/// How many times the CPU of one settings a hundred may take to start.
const TARGET: f64 = 3.0;

pub async fn run() -> anyhow::Result<()> {
    let site = Site::new()?;
    let mut rounds = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        rounds[0].push(measure(&site, 1).await?);
        rounds[1].push(measure(&site, 100).await?);
    }
    println!(
        "| Settings of image-mirror | CPU to start, s | Resident after calls, MB | CPU per request, µs |"
    );
    println!("|--:|--:|--:|--:|");
    let [one, hundred] = [(1, &rounds[0]), (100, &rounds[1])].map(|(count, rounds)| {
        let [start, resident, request] = [0, 1, 2].map(|column| {
            quantile(&mut Vec::from_iter(rounds.iter().map(|round| round[column])), 0.5)
        });
        println!("| {count} | {start:.2} | {resident:.0} | {request:.0} |");
        start
    });
    ensure!(hundred <= TARGET * one, "100 settings take over {TARGET} times the CPU of one");
    Ok(())
}

/// Each connection calls the paths in turn, which is the worst case for the pool's warm slots.
async fn measure(site: &Site, paths: usize) -> anyhow::Result<[f64; 3]> {
    let review = work::recorded()?;
    let webhooks = (0..paths).map(|index| {
        let mut plugin = work::image_mirror(2);
        plugin["settings"]["rules"][0]["replace"] = json!(format!("mirror.example.com/{index}"));
        webhook(&format!("/{index}"), [plugin])
    });
    let calls =
        Vec::from_iter((0..paths).map(|index| work::mirrored(&format!("/{index}"), &review)));
    let server = Server::wadmit(site, &config(webhooks), &[], &calls[0]).await?;
    let start = server.cpu()?;
    try_join_all((0..CONNECTIONS).map(async |index| {
        let mut connection = Connection::open(&server).await?;
        for call in calls.iter().cycle().skip(index * paths / CONNECTIONS).take(CALLS) {
            connection.call(call).await?;
        }
        anyhow::Ok(())
    }))
    .await?;
    let request = (server.cpu()? - start).as_secs_f64() * 1e6 / (CONNECTIONS * CALLS) as f64;
    Ok([start.as_secs_f64(), server.resident_mb()?, request])
}
