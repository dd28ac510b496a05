//! The medians of all rounds, as a Markdown table.

use crate::load::{Latency, Throughput, quantile};

/// Calls a second for latency: well within what every server here can do.
pub const RATE: u32 = 500;

pub const FLOOR: &str = "axum and rustls";
pub const WADMIT: &str = "wadmit";
pub const WITHOUT_SCAN: &str = "wadmit --no-pagemap-scan";
pub const BASELINE: &str = "baseline";
pub const KUBEWARDEN: &str = "Kubewarden";

/// One kind of work on one server, with a measurement from each round.
pub struct Row {
    work: &'static str,
    pub server: &'static str,
    /// `None` for the recorded review as it is.
    pub size: Option<&'static str>,
    pub throughput: Vec<Throughput>,
    pub latency: Option<Latency>,
}

impl Row {
    pub fn new(work: &'static str, server: &'static str, size: Option<&'static str>) -> Self {
        Self { work, server, size, throughput: Vec::new(), latency: None }
    }

    pub fn title(&self) -> String {
        self.size.map_or(self.work.into(), |size| format!("{}, {size}", self.work))
    }

    fn median(&self, of: impl Fn(&Throughput) -> f64) -> f64 {
        quantile(&mut Vec::from_iter(self.throughput.iter().map(of)), 0.5)
    }

    pub fn cpu_us(&self) -> f64 {
        self.median(|round| round.cpu_us)
    }

    /// The median of each round's ratio to `floor`, with its 95% interval as a box plot's notch has it.
    fn ratio_to(&self, floor: &Self) -> String {
        let rounds = self.throughput.iter().zip(&floor.throughput);
        let mut ratios = Vec::from_iter(rounds.map(|(own, floor)| own.cpu_us / floor.cpu_us));
        let [low, median, high] = [0.25, 0.5, 0.75].map(|it| quantile(&mut ratios, it));
        format!("{median:.2} ± {:.2}", 1.57 * (high - low) / (ratios.len() as f64).sqrt())
    }
}

pub fn print(rows: &[Row]) {
    println!(
        "| Work | Server | CPU µs | To the floor | Requests/s | p50 ms at {RATE}/s | p99 ms |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|");
    for row in rows {
        let floor = rows.iter().find(|floor| floor.server == FLOOR && floor.size == row.size);
        let ratio = floor.filter(|_| row.server != FLOOR).map(|floor| row.ratio_to(floor));
        let latency = row.latency.as_ref().map(|it| format!("{:.2} | {:.2}", it.p50_ms, it.p99_ms));
        println!(
            "| {} | {} | {:.1} | {} | {:.0} | {} |",
            row.title(),
            row.server,
            row.cpu_us(),
            ratio.unwrap_or_default(),
            row.median(|round| round.per_second),
            latency.as_deref().unwrap_or("|"),
        );
    }
}
