//! What a looping plugin costs everybody else.

use std::time::{Duration, Instant};

use anyhow::ensure;
use futures_util::future::try_join_all;
use serde_json::json;

use crate::{
    client::{Call, Connection},
    load,
    server::Server,
    site::Site,
    work::{self, config, webhook},
};

const LENGTH: Duration = Duration::from_secs(10);
const TARGET_MS: f64 = 50.0;

pub async fn run() -> anyhow::Result<()> {
    let (site, review) = (Site::new()?, work::recorded()?);
    let mut shadow = work::scripted("1s");
    shadow["mode"] = json!("shadow");
    shadow["settings"] = json!({"fault": "loop"});
    let mut slow = work::scripted("1s");
    slow["settings"] = json!({"spin": 5});
    let config = config([
        webhook("/looping", [work::scripted("1s")]),
        webhook("/mirror", [work::image_mirror(1)]),
        webhook("/slow", [slow]),
        webhook("/shadowed", [shadow, work::image_mirror(1)]),
    ]);
    let healthy = work::mirrored("/mirror", &review);
    let looping =
        Call::review("/looping", &work::with_fault(&review, "loop")).failing("timeout or overload");
    println!("| Meanwhile | Measured | Calls | p50 ms | p99 ms |\n|---|---|--:|--:|--:|");
    let loops = "64 callers loop on another path";
    for (meanwhile, callers, name, rate, call) in [
        ("Nothing", 0, "image-mirror", 200, &healthy),
        (loops, 64, "image-mirror", 200, &healthy),
        (loops, 64, "A plugin that takes 5 ms", 40, &Call::review("/slow", &review)),
        (
            "A shadow plugin loops on this path",
            0,
            "image-mirror",
            200,
            &work::mirrored("/shadowed", &review),
        ),
    ] {
        let server = Server::wadmit(&site, &config, &[], &healthy).await?;
        let started = Instant::now();
        let loops = try_join_all((0..callers).map(async |_| {
            let mut connection = Connection::open(&server).await?;
            while started.elapsed() < LENGTH {
                connection.call(&looping).await?;
            }
            anyhow::Ok(())
        }));
        let (probe, admin) = (Call::probe("/readyz"), vec![Connection::admin(&server).await?]);
        let (_, path, probes) = tokio::try_join!(
            loops,
            load::at_rate(&server, call, rate, LENGTH),
            load::paced(admin, &probe, 50, LENGTH)
        )?;
        for (measured, latency) in [(name, path), ("`/readyz`", probes)] {
            println!(
                "| {meanwhile} | {measured} | {} | {:.2} | {:.2} |",
                latency.calls, latency.p50_ms, latency.p99_ms
            );
            ensure!(latency.p99_ms < TARGET_MS, "p99 is not under {TARGET_MS} ms");
        }
    }
    Ok(())
}
