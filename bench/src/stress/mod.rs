//! Every kind of overload at once, under a memory cap that the kernel enforces.

mod loads;

use std::{
    collections::BTreeMap,
    fs,
    net::TcpListener,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use futures_util::future::try_join_all;
use loads::{Load, SECONDS_A_TAG, SETTINGS};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    client::{Call, Connection, RIGHT},
    server::Server,
    site::{Site, repo},
    work,
};

/// Between one caller's calls, so that calls that are refused at once do not take all the CPU.
const GREEDY_PAUSE: Duration = Duration::from_millis(500);
const HEALTHY_PAUSE: Duration = Duration::from_millis(50);
/// A healthy caller opens a new connection after this many calls.
const CALLS_A_CONNECTION: usize = 10;
const LONGEST_RELOAD: Duration = Duration::from_secs(90);

/// Under `target`, where configs look for modules.
const RELOADED: &str = "bench/reloaded.wasm";

#[derive(clap::Args)]
pub struct Args {
    /// The memory caps to run under, in MiB
    #[arg(long, value_delimiter = ',', default_value = "256,1024")]
    caps: Vec<u64>,
    /// How long the loads run under each cap
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u64).range(10..=1800))]
    seconds: u64,
}

/// How one load's calls ended.
#[derive(Default)]
struct Tally {
    outcomes: BTreeMap<&'static str, usize>,
    slowest: Duration,
}

/// One run under one cap.
struct Run<'a> {
    site: &'a Site,
    server: &'a Server,
    review: &'a Value,
    registry: &'a str,
    started: Instant,
    length: Duration,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    wadmit::reserve_files();
    let (site, review) = (Site::new()?, work::recorded()?);
    // The kernel completes its connections, and nothing ever answers them.
    let silent = TcpListener::bind("127.0.0.1:0")?;
    let registry = silent.local_addr()?.to_string();
    let nodes = Vec::from_iter(work::nodes(5000));
    site.write("nodes.json", &json!({"apiVersion": "v1", "kind": "List", "items": nodes}))?;
    let mut loads = vec![loads::healthy(&review)];
    loads.extend(loads::greedy(&review, &registry, args.seconds));
    for cap in args.caps {
        write_module(0)?;
        let config = loads::config(&registry, RELOADED, 0);
        let server = Server::capped(
            &site,
            &config,
            &["--objects=nodes.json"],
            cap << 20,
            &loads[0].calls[0][0],
        )
        .await?;
        println!("\nUnder a cap of {cap} MiB, at rest: {:.0} MiB.\n", server.mib("VmRSS")?);
        let (started, length) = (Instant::now(), Duration::from_secs(args.seconds));
        let run = Run {
            site: &site,
            server: &server,
            review: &review,
            registry: &registry,
            started,
            length,
        };
        let outcome = run.all(&loads).await;
        ensure!(!server.container()?.was_killed_for_memory(), "the kernel killed it for memory");
        outcome?;
        run.check_memory(cap).await?;
    }
    println!("\nEvery healthy call got its right answer, and the host stayed under each cap.");
    Ok(())
}

/// `image-mirror` with a custom section, so that each generation has to be compiled anew.
fn write_module(generation: usize) -> anyhow::Result<()> {
    let mut module = fs::read(repo("target/plugins/image-mirror.wasm"))?;
    module.extend([0, 3, 1, b'g', generation as u8]);
    let path = repo("target").join(RELOADED);
    fs::write(path.with_extension("new"), module)?;
    Ok(fs::rename(path.with_extension("new"), path)?)
}

impl Run<'_> {
    fn is_over(&self) -> bool {
        self.started.elapsed() >= self.length
    }

    async fn all(&self, loads: &[Load]) -> anyhow::Result<()> {
        let calls = try_join_all(loads.iter().map(async |load| {
            let callers = (0..load.callers).map(|caller| self.caller(load, caller));
            try_join_all(callers).await.context(load.name)
        }));
        let (tallies, reloads) = tokio::try_join!(calls, self.reloads())?;
        println!("| Load | Callers | Right | Otherwise | Slowest, s |\n|---|--:|--:|---|--:|");
        for (load, tallies) in loads.iter().zip(tallies) {
            let mut outcomes = BTreeMap::<_, usize>::new();
            for (outcome, count) in tallies.iter().flat_map(|tally| &tally.outcomes) {
                *outcomes.entry(*outcome).or_default() += count;
            }
            let right = outcomes.remove(RIGHT).unwrap_or(0);
            let others =
                Vec::from_iter(outcomes.iter().map(|(how, count)| format!("{count} {how}")));
            let slowest = tallies.iter().map(|tally| tally.slowest).max().unwrap_or_default();
            let (name, callers, others) = (load.name, load.callers, others.join(", "));
            println!("| {name} | {callers} | {right} | {others} | {:.2} |", slowest.as_secs_f64());
        }
        let slowest = reloads.iter().max().context("no reload was made")?.as_secs_f64();
        println!(
            "| A new module with {SETTINGS} settings | 1 | {} | | {slowest:.2} |",
            reloads.len()
        );
        Ok(())
    }

    async fn caller(&self, load: &Load, caller: usize) -> anyhow::Result<Tally> {
        let (calls, healthy) = (&load.calls[caller % load.calls.len()], load.tolerated.is_empty());
        let pause = if healthy { HEALTHY_PAUSE } else { GREEDY_PAUSE };
        let (mut tally, mut connection) = (Tally::default(), None);
        sleep(pause.mul_f64(caller as f64 / load.callers as f64)).await;
        for index in (1_usize..).take_while(|_| !self.is_over()) {
            let call =
                &calls[(self.started.elapsed().as_secs() / SECONDS_A_TAG) as usize % calls.len()];
            let sent = Instant::now();
            let outcome = Connection::send(&mut connection, self.server, call).await?;
            ensure!(outcome == RIGHT || load.tolerated.contains(&outcome), "a call got: {outcome}");
            *tally.outcomes.entry(outcome).or_default() += 1;
            tally.slowest = tally.slowest.max(sent.elapsed());
            connection.take_if(|_| healthy && index.is_multiple_of(CALLS_A_CONNECTION));
            sleep(pause).await;
        }
        Ok(tally)
    }

    /// Replaces a module and all its settings, again and again. Gives how long each took to be served.
    async fn reloads(&self) -> anyhow::Result<Vec<Duration>> {
        let mut times = Vec::new();
        sleep(Duration::from_secs(3)).await;
        for generation in (1..).take_while(|_| !self.is_over()) {
            write_module(generation)?;
            self.site
                .write(&self.server.config, &loads::config(self.registry, RELOADED, generation))?;
            let written = Instant::now();
            for index in [0, SETTINGS / 2, SETTINGS - 1] {
                let [old, new] = [generation - 1, generation].map(|generation| {
                    let image = format!("{}/app:1.2.3", loads::mirror(index, generation));
                    Call::review(&format!("/settings-{index}"), self.review).giving_image(&image)
                });
                loop {
                    let mut connection = Connection::open(self.server).await?;
                    if connection.call(&new).await.is_ok() {
                        break;
                    }
                    connection.recheck(&old).context("neither the old settings nor the new")?;
                    ensure!(written.elapsed() < LONGEST_RELOAD, "a reload was never served");
                    sleep(Duration::from_millis(200)).await;
                }
            }
            times.push(written.elapsed());
            sleep(Duration::from_secs(2)).await;
        }
        Ok(times)
    }

    async fn check_memory(&self, cap: u64) -> anyhow::Result<()> {
        let mut admin = Connection::admin(self.server).await?;
        let metrics = admin.get("/metrics").await?;
        let limit = format!("wadmit_memory_limit_bytes {}\n", cap << 20);
        ensure!(metrics.contains(&limit), "the host did not take its limit from the cgroup");
        let resident = self.server.mib("VmHWM")?;
        let charged = self.server.container()?.peak_bytes()? as f64 / f64::from(1 << 20);
        println!("\nPeak: {resident:.0} MiB resident, and {charged:.0} MiB charged to the cgroup.");
        ensure!(resident.max(charged) < cap as f64, "the host reached its cap");
        Ok(())
    }
}
