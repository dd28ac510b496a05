//! The two shapes of load: as fast as replies come, and at a fixed rate.

use std::time::{Duration, Instant};

use futures_util::future::try_join_all;

use crate::{
    client::{Call, Connection},
    server::Server,
};

pub const CONNECTIONS: usize = 16;

pub struct Throughput {
    pub cpu_us: f64,
    pub per_second: f64,
}

pub struct Latency {
    pub p50_ms: f64,
    pub p99_ms: f64,
    pub calls: usize,
}

/// Connections whose handshake and first call are over before anything is measured.
async fn warm(server: &Server, call: &Call) -> anyhow::Result<Vec<Connection>> {
    try_join_all((0..CONNECTIONS).map(async |_| {
        let mut connection = Connection::open(server).await?;
        connection.call(call).await.map(|()| connection)
    }))
    .await
}

pub async fn flat_out(
    server: &Server,
    call: &Call,
    length: Duration,
) -> anyhow::Result<Throughput> {
    let mut connections = warm(server, call).await?;
    let (cpu, started) = (server.cpu()?, Instant::now());
    let counts = try_join_all(connections.iter_mut().map(async |connection| {
        let mut count = 0.0;
        while started.elapsed() < length {
            connection.call(call).await?;
            count += 1.0;
        }
        anyhow::Ok(count)
    }));
    let calls: f64 = counts.await?.iter().sum();
    let per_second = calls / started.elapsed().as_secs_f64();
    Ok(Throughput { cpu_us: (server.cpu()? - cpu).as_secs_f64() * 1e6 / calls, per_second })
}

/// The CPU of each request, in µs, when they come one at a time. The server's own upkeep is in it.
pub async fn seldom(
    server: &Server,
    call: &Call,
    per_second: u32,
    length: Duration,
) -> anyhow::Result<f64> {
    let mut connection = Connection::open(server).await?;
    connection.call(call).await?;
    let cpu = server.cpu()?;
    let calls = paced(vec![connection], call, per_second, length).await?.calls;
    Ok((server.cpu()? - cpu).as_secs_f64() * 1e6 / calls as f64)
}

pub async fn at_rate(
    server: &Server,
    call: &Call,
    per_second: u32,
    length: Duration,
) -> anyhow::Result<Latency> {
    paced(warm(server, call).await?, call, per_second, length).await
}

/// A call that is late because the one before it was slow counts from when it was due, so a stall
/// shows in every call that it delays.
pub async fn paced(
    mut connections: Vec<Connection>,
    call: &Call,
    per_second: u32,
    length: Duration,
) -> anyhow::Result<Latency> {
    let (gap, stride, started) =
        (Duration::from_secs(1) / per_second, connections.len(), Instant::now());
    let times =
        try_join_all(connections.iter_mut().enumerate().map(async |(first, connection)| {
            let mut times = Vec::new();
            let offsets = (first as u32..).step_by(stride).map(|index| gap * index);
            for mut due in
                offsets.take_while(|offset| *offset < length).map(|offset| started + offset)
            {
                if due > Instant::now() {
                    tokio::time::sleep_until(due.into()).await;
                    // The timer's own lateness is not the server's.
                    due = Instant::now();
                }
                connection.call(call).await?;
                times.push(due.elapsed().as_secs_f64() * 1e3);
            }
            anyhow::Ok(times)
        }));
    let mut times = times.await?.concat();
    Ok(Latency {
        p50_ms: quantile(&mut times, 0.5),
        p99_ms: quantile(&mut times, 0.99),
        calls: times.len(),
    })
}

pub fn quantile(values: &mut [f64], quantile: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() as f64 * quantile) as usize).min(values.len() - 1)]
}
