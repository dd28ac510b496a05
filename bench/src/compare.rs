//! wadmit beside the floor and Kubewarden, in alternating rounds.

use std::{path::PathBuf, time::Duration};

use futures_util::{StreamExt, TryStreamExt, stream};

use crate::{
    chart,
    client::Call,
    control_plane::ControlPlane,
    load,
    report::{self, RATE, Row},
    server::Server,
    site::Site,
    suite::{self, Work},
    work::{self, config, mirrored},
};

/// Many short rounds, since a shared machine's speed drifts from second to second.
const ROUND: Duration = Duration::from_millis(150);
const LATENCY_RUN: Duration = Duration::from_secs(2);
const LOW_RATE: u32 = 10;
const LOW_RATE_RUN: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Args {
    /// Kubewarden's policy-server binary, to measure too
    #[arg(long, value_name = "FILE")]
    policy_server: Option<PathBuf>,
    /// Another wadmit binary, to measure too with the plugins in Rust
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    #[arg(long, default_value_t = 25, value_parser = clap::value_parser!(u32).range(1..=200))]
    rounds: u32,
    /// Measure only CPU at full speed, for the floor and the rows whose name holds this text
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// Where to draw the chart
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
}

struct Case<'a> {
    server: &'a Server,
    call: Call,
    row: Row,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (site, review) = (Site::new()?, work::recorded()?);
    let cluster = ControlPlane::start(&site, "").await?;
    let create = async |node| cluster.create("/api/v1/nodes", &node).await.map(drop);
    stream::iter(work::nodes(work::NODES))
        .map(create)
        .buffer_unordered(16)
        .try_collect::<()>()
        .await?;

    let works = suite::all();
    let in_rust = &works[..6];
    let serving = |works: &[Work]| config(works.iter().map(|work| work.webhook.clone()));
    let (probe, plain) = (mirrored("/mirror", &review), Call::review("/", &review));
    let floor = Server::floor(&site, &plain).await?;
    let mut hosts = Vec::new();
    for (name, flags) in [
        (report::WADMIT, &[&*cluster.flag][..]),
        (report::WITHOUT_SCAN, &[&cluster.flag, "--no-pagemap-scan"]),
    ] {
        let server = Server::wadmit(&site, &serving(&works), flags, &probe).await?;
        hosts.push((name, server, &works[..]));
    }
    if let Some(binary) = &args.baseline {
        let (command, config) = (site.command(binary.canonicalize()?), serving(in_rust));
        let server = Server::serve(&site, command, &config, &[&cluster.flag], &probe).await?;
        hosts.push((report::BASELINE, server, in_rust));
    }
    let theirs = || mirrored("/validate/mirror", &review);
    let kubewarden = match &args.policy_server {
        Some(it) => Some(Server::kubewarden(&site, it, &work::policies(), &theirs()).await?),
        None => None,
    };

    let mut cases = Vec::new();
    let mut add = |work, size, name, server, call| {
        cases.push(Case { server, call, row: Row::new(work, name, size) })
    };
    add("Floor", None, report::FLOOR, &floor, Call::review("/", &review));
    for (name, server, works) in &hosts {
        works.iter().for_each(|work| add(work.name, None, name, server, work.call(&review)));
    }
    kubewarden.iter().for_each(|it| add("waPC policy", None, report::KUBEWARDEN, it, theirs()));
    for (size, bytes) in [("40 KB", 40_000), ("400 KB", 400_000), ("4 MB", 4_000_000)] {
        let review = work::grown(&review, bytes);
        add("Floor", Some(size), report::FLOOR, &floor, Call::review("/", &review));
        add("image-mirror", Some(size), report::WADMIT, &hosts[0].1, mirrored("/mirror", &review));
    }
    if let Some(only) = &args.only {
        let is_wanted = |row: &Row| row.title() == "Floor" || row.title().contains(only);
        cases.retain(|case| is_wanted(&case.row));
    }

    for round in 1..=args.rounds {
        eprintln!("round {round} of {}", args.rounds);
        for Case { server, call, row } in &mut cases {
            row.throughput.push(load::flat_out(server, call, ROUND).await?);
        }
    }
    for Case { server, call, row } in &mut cases {
        if row.size.is_none() && args.only.is_none() {
            row.latency = Some(load::at_rate(server, call, RATE, LATENCY_RUN).await?);
        }
    }
    let rows = Vec::from_iter(cases.into_iter().map(|case| case.row));
    report::print(&rows);
    args.chart.iter().try_for_each(|file| std::fs::write(file, chart::draw(&rows)))?;
    if args.only.is_none() {
        let (floor, host) = tokio::try_join!(
            load::seldom(&floor, &plain, LOW_RATE, LOW_RATE_RUN),
            load::seldom(&hosts[0].1, &probe, LOW_RATE, LOW_RATE_RUN),
        )?;
        println!(
            "\nAt {LOW_RATE} requests a second, the floor takes {floor:.0} µs and image-mirror \
             {host:.0} µs, which is {:.1} times as much.",
            host / floor
        );
    }
    Ok(())
}
