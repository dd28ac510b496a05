//! How a replica's work in its cluster is going: in the log, in `/status` and in metrics.

use std::collections::BTreeMap;

use prometheus_client::{
    metrics::{family::Family, gauge::Gauge},
    registry::Registry,
};
use serde::Serialize;
use tracing::{debug, error, info, warn};
use wadmit_core::config::Config;

use super::{events::Failure, options::Options, registration::Pending, replicas::Route};
use crate::kube::api::Error;

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub(super) replicas: Vec<Replica>,
    pub(super) registered: Vec<Route>,
    /// Why the registration is not yet what this replica's config asks for.
    pub(super) waiting: Vec<String>,
    /// By path, why the API server will not register it as the config has it.
    pub(super) refused: BTreeMap<String, String>,
    /// The paths that the cluster keeps in another form than the host wrote.
    pub(super) amended: Vec<String>,
    pub(super) break_glass: Option<String>,
    /// The last error of each job that is failing.
    pub(super) errors: BTreeMap<&'static str, String>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Replica {
    pub lease: String,
    pub ready: bool,
    /// The SHA-256 of its config file.
    pub config: String,
}

pub(super) const LEASES: &str = "leases";
pub(super) const CERTIFICATE: &str = "certificate";
pub(super) const REGISTRATION: &str = "registration";
pub(super) const LAST_GOOD_CONFIG: &str = "last_good_config";
pub(super) const LAST_GOOD_TEAMS: &str = "last_good_teams";

impl Status {
    /// Notes how one job went. A failure is logged when it starts and when it ends.
    pub(super) fn note<T>(&mut self, job: &'static str, outcome: Result<T, Error>) -> Option<T> {
        match &outcome {
            Ok(_) if self.errors.remove(job).is_some() => info!(job, "working again"),
            Ok(_) => {}
            Err(conflict @ Error::Conflict(_)) => debug!(job, "{conflict}"),
            Err(failure) => {
                let failure = failure.to_string();
                if self.errors.insert(job, failure.clone()).as_ref() != Some(&failure) {
                    error!(job, "{failure}");
                }
            }
        }
        outcome.ok()
    }

    /// Fails if any entry is refused.
    pub(super) fn set_pending(
        &mut self,
        Pending { waiting, refused }: Pending,
    ) -> Result<(), Error> {
        waiting.iter().filter(|why| !self.waiting.contains(why)).for_each(|why| info!("{why}"));
        (self.waiting, self.refused) = (waiting, refused);
        if self.refused.is_empty() { Ok(()) } else { Err(Error::Refused(self.refusals())) }
    }

    fn refusals(&self) -> String {
        Vec::from_iter(self.refused.iter().map(|(path, why)| format!("{path}: {why}"))).join("; ")
    }

    /// What is wrong with the registration as a whole, and not with some of its entries.
    pub(super) fn registration_error(&self) -> Option<&String> {
        self.errors.get(REGISTRATION).filter(|error| **error != self.refusals())
    }

    pub(super) fn set_amended(&mut self, amended: Vec<String>) {
        for path in amended.iter().filter(|path| !self.amended.contains(path)) {
            warn!(path, "the cluster has amended this webhook, and it is left so");
        }
        self.amended = amended;
    }

    pub fn failures(&self, config: &Config) -> Vec<Failure> {
        let failure = |team, message| Failure { reason: "RegistrationFailed", team, message };
        let refused = self.refused.iter().map(|(path, why)| {
            failure(config.team_of(path).map(|team| team.name.clone()), format!("{path}: {why}"))
        });
        refused.chain(self.registration_error().map(|error| failure(None, error.clone()))).collect()
    }

    pub(super) fn set_break_glass(&mut self, reason: Option<String>) {
        match (&self.break_glass, &reason) {
            (None, Some(reason)) => warn!(reason, "break-glass is in force: nothing is registered"),
            (Some(_), None) => info!("break-glass has been undone"),
            _ => {}
        }
        self.break_glass = reason;
    }
}

#[derive(Default)]
pub(super) struct Metrics {
    failing: Family<[(&'static str, &'static str); 1], Gauge>,
    replicas: Gauge,
    in_step: Gauge,
    break_glass: Gauge,
}

impl Metrics {
    pub fn new(registry: &mut Registry, options: &Options) -> Self {
        let metrics = Self::default();
        registry.register(
            "cluster_sync_failing",
            "1 while a job that needs the API server is failing",
            metrics.failing.clone(),
        );
        registry.register("replicas_live", "Replicas that hold a Lease", metrics.replicas.clone());
        let Some(publish) = &options.publish else { return metrics };
        registry.register(
            "break_glass",
            "1 while break-glass is in force",
            metrics.break_glass.clone(),
        );
        if publish.entries {
            registry.register(
                "registration_in_step",
                "1 while the registration is what this replica's config asks for",
                metrics.in_step.clone(),
            );
        }
        metrics
    }

    pub fn update(&self, status: &Status, in_step: bool) {
        for job in [LEASES, CERTIFICATE, REGISTRATION, LAST_GOOD_CONFIG, LAST_GOOD_TEAMS] {
            self.failing
                .get_or_create(&[("what", job)])
                .set(status.errors.contains_key(job).into());
        }
        self.replicas.set(status.replicas.len() as i64);
        self.in_step.set(in_step.into());
        self.break_glass.set(status.break_glass.is_some().into());
    }
}
