//! The replicas behind one Service, known to each other through a Lease each.

mod liveness;
mod report;

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use k8s_openapi::{api::coordination::v1::Lease, apimachinery::pkg::apis::meta::v1::MicroTime};
use kube::{
    Api, Client, ResourceExt,
    api::{DeleteParams, ListParams, Patch, PatchParams, Preconditions},
};
use liveness::{Liveness, Observation};
pub(super) use report::ReplicaReport;
pub use report::{Route, Want};
use serde_json::json;
use tracing::{debug, info};

use super::options::Options;
use crate::kube::api::{self, Error};

const SERVICE_LABEL: &str = "wadmit.dev/service";
const REPORT: &str = "wadmit.dev/report";

/// Every live replica's report by the name of its Lease, this one's included.
pub(super) type Reports = BTreeMap<String, ReplicaReport>;

pub(super) struct Replicas {
    api: Api<Lease>,
    service: String,
    id: String,
    name: String,
    duration: Duration,
    published: Option<(ReplicaReport, Instant)>,
    liveness: Liveness,
}

impl Replicas {
    pub fn new(client: &Client, options: &Options) -> Self {
        let Options { service, replica_id: id, .. } = options;
        // A pod's name usually starts with the Service's already.
        let prefix = format!("{service}-");
        Self {
            api: Api::namespaced(client.clone(), &options.namespace),
            service: service.clone(),
            id: id.clone(),
            name: format!("{prefix}{}", id.strip_prefix(&prefix).unwrap_or(id)),
            duration: options.timings.lease_duration,
            published: None,
            liveness: Liveness::default(),
        }
    }

    /// Renews the Lease if the report has changed or a third of its duration has passed.
    pub async fn publish(&mut self, report: &ReplicaReport) -> Result<(), Error> {
        let is_fresh = |(last, at): &(ReplicaReport, Instant)| {
            last == report && at.elapsed() < self.duration / 3
        };
        if self.published.as_ref().is_some_and(is_fresh) {
            return Ok(());
        }
        self.published = None;
        let lease = Patch::Apply(json!({
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {
                "name": self.name,
                "labels": {SERVICE_LABEL: self.service},
                "annotations": {REPORT: json!(report).to_string()},
            },
            "spec": {
                "holderIdentity": self.id,
                "leaseDurationSeconds": self.duration.as_secs_f64().ceil() as i32,
                "renewTime": MicroTime(Timestamp::now()),
            },
        }));
        let (params, started) = (PatchParams::apply(api::MANAGER).force(), Instant::now());
        let renew = self.api.patch(&self.name, &params, &lease);
        api::call(format!("renew Lease {}", self.name), renew).await?;
        self.published = Some((report.clone(), started));
        Ok(())
    }

    /// For the middle of a round, which can outlast the Lease when the API server is slow. A
    /// failure leaves nothing published, so the next round tries again and reports it.
    pub async fn keep_alive(&mut self) {
        if let Some((report, _)) = self.published.clone() {
            _ = self.publish(&report).await;
        }
    }

    /// Lists the live replicas, and deletes the Leases of the dead.
    pub async fn list(&mut self) -> Result<Reports, Error> {
        let params = ListParams::default().labels(&format!("{SERVICE_LABEL}={}", self.service));
        let leases = api::call("list Leases".into(), self.api.list(&params)).await?.items;
        let observations: Vec<_> = leases.iter().map(|lease| self.observation(lease)).collect();
        let expired = self.liveness.observe(Instant::now(), &observations);
        let mut reports = Reports::new();
        for (lease, Observation { name, version, .. }) in leases.iter().zip(&observations) {
            if *name != self.name && expired.contains(name) {
                info!(lease = name, "a replica has stopped renewing its Lease");
                // The precondition fails if it has renewed after all, and then it still counts.
                match self.delete(name, Some(version)).await {
                    Err(Error::Conflict(_)) => {}
                    _ => continue,
                }
            }
            reports.insert((*name).to_owned(), report_in(lease));
        }
        // Acting on what the peers cannot see would start a fight.
        if reports.get(&self.name) != self.published.as_ref().map(|(report, _)| report) {
            self.published = None;
            return Err(Error::Failed(format!(
                "Lease {} was changed or deleted by someone else: is --replica-id unique?",
                self.name
            )));
        }
        Ok(reports)
    }

    pub fn lost_contact(&mut self) {
        self.liveness.lost_contact();
    }

    /// Spares the peers the wait for this replica's Lease to run out.
    pub async fn leave(&self) {
        if let Err(error) = self.delete(&self.name, None).await {
            debug!("{error}");
        }
    }

    async fn delete(&self, name: &str, version: Option<&str>) -> Result<(), Error> {
        let preconditions = Preconditions { resource_version: version.map(Into::into), uid: None };
        let params = DeleteParams::default().preconditions(preconditions);
        api::call(format!("delete Lease {name}"), self.api.delete(name, &params)).await.map(drop)
    }

    fn observation<'a>(&self, lease: &'a Lease) -> Observation<'a> {
        let seconds = lease.spec.as_ref().and_then(|spec| spec.lease_duration_seconds);
        Observation {
            name: lease.metadata.name.as_deref().unwrap_or_default(),
            version: lease.metadata.resource_version.as_deref().unwrap_or_default(),
            duration: seconds
                .map_or(self.duration, |s| Duration::from_secs(s.unsigned_abs().into())),
        }
    }
}

/// One that cannot be read serves nothing, which holds every addition back.
pub(super) fn report_in(lease: &Lease) -> ReplicaReport {
    let report = lease.annotations().get(REPORT).map(|text| serde_json::from_str(text));
    report.and_then(Result::ok).unwrap_or_default()
}

#[test]
fn a_lease_of_the_first_release_is_read_whole_and_its_fields_are_still_written() {
    let text = include_str!("../../../tests/data/frozen/lease-v1.json");
    let lease: Lease = serde_json::from_str(text).unwrap();
    assert_eq!(lease.labels()[SERVICE_LABEL], "wadmit");
    let released: BTreeMap<String, serde_json::Value> =
        serde_json::from_str(&lease.annotations()[REPORT]).unwrap();
    assert_eq!(released.len(), 8);
    let written = json!(report_in(&lease));
    for (field, value) in &released {
        assert_eq!(&written[field], value, "{field}");
    }
}
