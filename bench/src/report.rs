//! The medians of all rounds, as Markdown tables.

use crate::load::{Latency, Throughput, quantile};

/// Calls a second for latency: well within what every server here can do.
pub const RATE: u32 = 500;

pub const FLOOR: &str = "axum and rustls";
pub const WADMIT: &str = "wadmit";
pub const WITH_SCAN: &str = "wadmit --pagemap-scan";
pub const KUBEWARDEN: &str = "Kubewarden";

/// One kind of work on one server, with a measurement from each round.
pub struct Row {
    work: String,
    pub server: &'static str,
    /// `None` for the recorded review as it is.
    pub size: Option<&'static str>,
    pub throughput: Vec<Throughput>,
    pub latency: Vec<Latency>,
}

#[derive(Default)]
pub struct Footprint {
    server: &'static str,
    pub start_ms: Vec<f64>,
    pub idle_mb: Vec<f64>,
    pub loaded_mb: Vec<f64>,
}

fn median<T>(rounds: &[T], of: impl Fn(&T) -> f64) -> Option<f64> {
    (!rounds.is_empty()).then(|| quantile(&mut rounds.iter().map(of).collect::<Vec<_>>(), 0.5))
}

impl Row {
    pub fn new(work: &str, server: &'static str, size: Option<&'static str>) -> Self {
        Self { work: work.into(), server, size, throughput: Vec::new(), latency: Vec::new() }
    }

    pub fn title(&self) -> String {
        self.size.map_or(self.work.clone(), |size| format!("{}, {size}", self.work))
    }

    pub fn cpu_us(&self) -> f64 {
        median(&self.throughput, |round| round.cpu_us).unwrap_or_default()
    }
}

impl Footprint {
    pub fn new(server: &'static str) -> Self {
        Self { server, ..Self::default() }
    }
}

fn cell(value: Option<f64>, decimals: usize) -> String {
    value.map(|value| format!("{value:.decimals$}")).unwrap_or_default()
}

pub fn print(rows: &[Row], footprints: &[Footprint]) {
    println!(
        "| Work | Server | CPU µs | To the floor | Requests/s | p50 ms at {RATE}/s | p99 ms |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|");
    for row in rows {
        let floor = rows.iter().find(|floor| floor.server == FLOOR && floor.size == row.size);
        let cells = [
            cell(Some(row.cpu_us()), 1),
            cell(floor.map(|floor| row.cpu_us() / floor.cpu_us()), 2),
            cell(median(&row.throughput, |round| round.per_second), 0),
            cell(median(&row.latency, |round| round.p50_ms), 2),
            cell(median(&row.latency, |round| round.p99_ms), 2),
        ];
        println!("| {} | {} | {} |", row.title(), row.server, cells.join(" | "));
    }
    println!(
        "\n| Server | Start to first reply, ms | Idle, MB | After load, MB |\n|---|--:|--:|--:|"
    );
    for Footprint { server, start_ms, idle_mb, loaded_mb } in
        footprints.iter().filter(|it| !it.start_ms.is_empty())
    {
        let cells =
            [start_ms, idle_mb, loaded_mb].map(|rounds| cell(median(rounds, |value| *value), 0));
        println!("| {server} | {} |", cells.join(" | "));
    }
}
