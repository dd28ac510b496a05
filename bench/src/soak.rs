//! Many mixed calls, to show that nothing is left unanswered and nothing accumulates.

use std::time::{Duration, Instant};

use anyhow::ensure;
use futures_util::future::try_join_all;

use crate::{
    client::{Call, Connection},
    load::CONNECTIONS,
    server::Server,
    site::Site,
    work::{self, config, webhook},
};

const STAGES: usize = 10;
/// The first stages fill the pool's warm slots and the allocator's caches.
const WARM_UP: usize = 2;
const LONGEST: Duration = Duration::from_secs(1800);

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = 1_000_000, value_parser = clap::value_parser!(u32).range(10_000..=100_000_000))]
    calls: u32,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (site, review) = (Site::new()?, work::recorded()?);
    let config = config([
        webhook("/mirror", [work::image_mirror(1)]),
        webhook("/scripted", [work::scripted("5s")]),
        webhook("/looping", [work::scripted("20ms")]),
    ]);
    let mirror = work::mirrored("/mirror", &review);
    let good = Call::review("/scripted", &review);
    let trapping = Call::review("/scripted", &work::with_fault(&review, "panic")).failing("trap");
    let looping = Call::review("/looping", &work::with_fault(&review, "loop")).failing("timeout");
    let pick = |index: usize| match index % 200 {
        0 => &looping,
        n if n % 10 == 1 => &trapping,
        n if n % 2 == 1 => &good,
        _ => &mirror,
    };
    let server = Server::wadmit(&site, &config, &[], &mirror).await?;
    let each = (args.calls as usize).div_ceil(STAGES * CONNECTIONS);
    let (started, mut samples) = (Instant::now(), Vec::new());
    println!("| Calls answered | Seconds | Resident MB | Open files |\n|--:|--:|--:|--:|");
    for stage in 1..=STAGES {
        try_join_all((0..CONNECTIONS).map(async |caller| {
            for batch in (0..each).step_by(500) {
                ensure!(started.elapsed() < LONGEST, "not done after {LONGEST:?}");
                let mut connection = Connection::open(&server).await?;
                for index in batch..each.min(batch + 500) {
                    connection.call(pick(caller * 13 + index)).await?;
                }
            }
            Ok(())
        }))
        .await?;
        // For the host to see that the connections have closed.
        tokio::time::sleep(Duration::from_millis(200)).await;
        let (resident, files) = (server.resident_mb()?, server.open_files()?);
        println!(
            "| {} | {} | {resident:.1} | {files} |",
            stage * each * CONNECTIONS,
            started.elapsed().as_secs()
        );
        samples.push((resident, files));
    }
    let ((resident, files), (last_resident, last_files)) =
        (samples[WARM_UP - 1], samples[STAGES - 1]);
    ensure!(
        last_resident <= resident * 1.1,
        "resident memory grew by more than a tenth after warming up"
    );
    ensure!(last_files <= files, "open files grew after warming up");
    println!("Every call got its right answer, and memory and open files stayed flat.");
    Ok(())
}
