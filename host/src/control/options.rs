//! What a replica is asked to do in its cluster, and how long each wait is.

use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Options {
    pub namespace: String,
    pub service: String,
    pub port: u16,
    /// Unique among the replicas behind the Service.
    pub replica_id: String,
    pub cert_secret: Option<String>,
    pub publish: Option<Publish>,
    pub last_good_config: Option<String>,
    pub timings: Timings,
}

/// The two webhook configurations that the host writes to.
#[derive(Clone, Debug)]
pub struct Publish {
    pub name: String,
    /// False if it writes only their `caBundle`.
    pub entries: bool,
}

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Timings {
    /// How often to read the cluster
    #[arg(long, default_value = "2s", value_name = "DURATION", value_parser = duration)]
    pub sync_interval: Duration,
    /// How long a silent replica still counts as live
    #[arg(long, default_value = "15s", value_name = "DURATION", value_parser = duration)]
    pub lease_duration: Duration,
    /// How long a new endpoint or caBundle takes to reach every API server
    #[arg(long, default_value = "10s", value_name = "DURATION", value_parser = duration)]
    pub settle_time: Duration,
    /// The longest that a starting replica stays unready for its lookup caches and schemas
    #[arg(long, default_value = "2m", value_name = "DURATION", value_parser = duration)]
    pub cache_wait: Duration,
    /// How long an unregistered path is still answered
    #[arg(long, default_value = "30s", value_name = "DURATION", value_parser = duration)]
    pub path_grace: Duration,
    /// How far one replica's config can be behind another's
    #[arg(long, default_value = "150s", value_name = "DURATION", value_parser = duration)]
    pub config_lag: Duration,
    /// How long both CAs are published before a switch, and again after it
    #[arg(long, default_value = "5m", value_name = "DURATION", value_parser = duration)]
    pub ca_overlap: Duration,
    /// The life of the CA and certificate made for --cert-secret
    #[arg(long, default_value = "365d", value_name = "DURATION", value_parser = duration)]
    pub cert_validity: Duration,
}

fn duration(text: &str) -> anyhow::Result<Duration> {
    let duration = wadmit_core::config::duration(text).map_err(anyhow::Error::msg)?;
    let century = Duration::from_secs(100 * 366 * 86_400);
    anyhow::ensure!(duration <= century, "expected at most 100 years");
    Ok(duration)
}

impl Options {
    /// The name that the API server checks the certificate against.
    pub fn host(&self) -> String {
        format!("{}.{}.svc", self.service, self.namespace)
    }
}
