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

/// The flags of the same names say what each is for.
#[derive(Clone, Copy, Debug)]
pub struct Timings {
    pub sync_interval: Duration,
    pub lease_duration: Duration,
    pub settle_time: Duration,
    pub config_lag: Duration,
    pub ca_overlap: Duration,
    pub cert_validity: Duration,
}

impl Options {
    /// The name that the API server checks the certificate against.
    pub fn host(&self) -> String {
        format!("{}.{}.svc", self.service, self.namespace)
    }
}
