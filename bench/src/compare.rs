//! wadmit beside the floor and Kubewarden, in alternating rounds.

use std::{path::PathBuf, time::Duration};

use crate::{
    chart,
    client::Call,
    load,
    report::{self, Footprint, RATE, Row},
    server::Server,
    site::Site,
    work::{self, config, mirrored, webhook},
};

#[derive(clap::Args)]
pub struct Args {
    /// Kubewarden's policy-server binary, to measure too
    #[arg(long, value_name = "FILE")]
    policy_server: Option<PathBuf>,
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..=25))]
    rounds: u32,
    /// The length of each measurement
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u64).range(100..=30_000))]
    millis: u64,
    /// Measure only the rows whose name holds this text, and the floor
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
    let length = Duration::from_millis(args.millis);
    site.write("nodes.json", &work::nodes(5000))?;
    let all = config([
        webhook("/one", work::one_field(1)),
        webhook("/ten", work::one_field(10)),
        webhook("/mirror", [work::image_mirror(1)]),
        webhook("/rules", [work::image_mirror(200)]),
        webhook("/lookup", [work::node_lookup()]),
        webhook("/wapc", [work::wapc()]),
        webhook("/go", [work::go()]),
        webhook("/js", [work::javascript()]),
        webhook("/rego", [work::rego()]),
    ]);
    let floor = Server::floor(&site, &Call::review("/", &review)).await?;
    let probe = mirrored("/mirror", &review);
    let plain = Server::wadmit(&site, &all, &["--objects=nodes.json"], &probe).await?;
    let scanning =
        Server::wadmit(&site, &all, &["--objects=nodes.json", "--pagemap-scan"], &probe).await?;
    let hosts = [(report::WADMIT, &plain), (report::WITH_SCAN, &scanning)];
    let theirs = || mirrored("/validate/mirror", &review);
    let start_kubewarden = async || match &args.policy_server {
        Some(binary) => {
            Server::kubewarden(&site, binary, &work::policies(), &theirs()).await.map(Some)
        }
        None => Ok(None),
    };
    let kubewarden = start_kubewarden().await?;

    let mut cases = Vec::new();
    let mut add = |work: &str, size, (name, server), call| {
        cases.push(Case { server, call, row: Row::new(work, name, size) })
    };
    add("Floor", None, (report::FLOOR, &floor), Call::review("/", &review));
    for host in hosts {
        add("Read one field", None, host, Call::review("/one", &review));
        add("The same and a node lookup", None, host, Call::review("/lookup", &review));
        add("image-mirror", None, host, mirrored("/mirror", &review));
        add("image-mirror, 200 rules", None, host, mirrored("/rules", &review));
        add("Ten plugins, one field each", None, host, Call::review("/ten", &review));
        add("waPC policy", None, host, mirrored("/wapc", &review));
        add("Go plugin", None, host, mirrored("/go", &review));
        add("JavaScript", None, host, mirrored("/js", &review));
        add("Rego validation", None, host, Call::review("/rego", &review));
    }
    kubewarden
        .iter()
        .for_each(|server| add("waPC policy", None, (report::KUBEWARDEN, server), theirs()));
    for (size, bytes) in [("40 KB", 40_000), ("400 KB", 400_000), ("4 MB", 4_000_000)] {
        let review = work::grown(&review, bytes);
        add("Floor", Some(size), (report::FLOOR, &floor), Call::review("/", &review));
        hosts
            .into_iter()
            .for_each(|host| add("image-mirror", Some(size), host, mirrored("/mirror", &review)));
    }
    let wanted = |row: &Row| {
        args.only.as_ref().is_none_or(|only| row.title().contains(only) || row.title() == "Floor")
    };
    cases.retain(|case| wanted(&case.row));

    let mut footprints =
        [report::WADMIT, report::WITH_SCAN, report::KUBEWARDEN].map(Footprint::new);
    for round in 1..=args.rounds {
        eprintln!("round {round} of {}", args.rounds);
        for Case { server, call, row } in &mut cases {
            row.throughput.push(load::flat_out(server, call, length).await?);
            if row.size.is_none() && args.only.is_none() {
                row.latency.push(load::at_rate(server, call, RATE, length).await?);
            }
        }
        if args.only.as_ref().is_some_and(|only| only != "memory") {
            continue;
        }
        let others = ["/queue", "/nodes", "/sidecar"].map(|path| Call::review(path, &review));
        let calls: Vec<_> = [&probe].into_iter().chain(&others).collect();
        for (footprint, flags) in footprints.iter_mut().zip([&[][..], &["--pagemap-scan"]]) {
            weigh(
                footprint,
                Server::wadmit(&site, &work::bundled(), flags, &probe).await?,
                &calls,
                length,
            )
            .await?;
        }
        if let Some(server) = start_kubewarden().await? {
            weigh(&mut footprints[2], server, &[&theirs()], length).await?;
        }
    }
    let rows: Vec<_> = cases.into_iter().map(|case| case.row).collect();
    report::print(&rows, &footprints);
    args.chart.iter().try_for_each(|file| std::fs::write(file, chart::draw(&rows)))?;
    Ok(())
}

/// Measures a server that has just started: at rest, and after `calls` have shared `length`.
async fn weigh(
    footprint: &mut Footprint,
    server: Server,
    calls: &[&Call],
    length: Duration,
) -> anyhow::Result<()> {
    footprint.start_ms.push(server.start_time.as_secs_f64() * 1e3);
    tokio::time::sleep(length).await;
    footprint.idle_mb.push(server.resident_mb()?);
    for call in calls {
        load::flat_out(&server, call, length / calls.len() as u32).await?;
    }
    footprint.loaded_mb.push(server.resident_mb()?);
    Ok(())
}
