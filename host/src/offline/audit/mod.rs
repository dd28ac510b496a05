//! What a config would deny or change among the objects that a cluster already holds.

mod findings;
mod groups;
mod plan;
mod reports;

use std::sync::Arc;

use anyhow::{Context, Result};
pub use findings::{AuditReport, Finding};
pub use groups::Group;
pub use reports::Reports;
use serde_json::Value;
use wadmit_core::{kinds::group_of, review::Operation};

use super::{
    catalog::Catalog,
    registration::Registration,
    request::{RequestOverrides, SimulatedRequest},
    trace::AdmissionTrace,
    workload::{Workload, admit_descendants},
};
use crate::{kube::Inventory, lookup::Owners};

pub struct Audit<'a> {
    pub inventory: Inventory,
    pub registrations: Vec<Registration>,
    /// Those of a config to compare with.
    pub baseline: Option<Vec<Registration>>,
    /// Those that the plugins' lookups consult.
    pub owners: Owners,
    /// Only these namespaces, and so nothing cluster-scoped. Empty for the whole cluster.
    pub namespaces: &'a [String],
    /// Who is taken to send each object.
    pub sender: RequestOverrides,
    /// Told the resource, and how many of its objects have been read, after each page.
    pub progress: &'a dyn Fn(&str, usize),
}

impl Audit<'_> {
    pub async fn run(&self) -> Result<AuditReport> {
        let (mut report, mut baseline) = (AuditReport::default(), AuditReport::default());
        let all = self.registrations.iter().chain(self.baseline.iter().flatten());
        let rules = Vec::from_iter(all.flat_map(|it| it.matcher.rules()).cloned());
        let covered = plan::resources(&self.inventory, &rules, &mut report.unread).await;
        let covered = covered.context("cannot read the cluster")?;
        let workloads = plan::workloads(&rules, &covered);
        let resources =
            covered.iter().map(|it| (it, true)).chain(workloads.iter().map(|it| (it, false)));
        let mut catalog = Catalog::default();
        // Without the right to list them, selectors on their labels are reported as not evaluated.
        let all_namespaces = catalog.learn_namespaces(&self.inventory).await;
        if let Ok(all) = &all_namespaces
            && let Some(unknown) = self.namespaces.iter().find(|name| !all.contains(name))
        {
            anyhow::bail!("the cluster has no namespace {unknown}");
        }
        for (resource, is_covered) in
            resources.filter(|(it, _)| it.namespaced || self.namespaces.is_empty())
        {
            let group = group_of(&resource.api_version);
            catalog.add(group, &resource.kind, &resource.plural, resource.namespaced);
            let name = [&resource.plural, group].join(".").trim_end_matches('.').to_owned();
            let scopes: Vec<_> = match (self.namespaces, &all_namespaces) {
                // wadmit never lists Secrets across a cluster.
                ([], Ok(all)) if name == "secrets" => all.iter().map(Some).collect(),
                ([], Err(why)) if name == "secrets" => {
                    report.unread.push(format!("secrets, which are read by namespace: {why}"));
                    continue;
                }
                ([], _) => vec![None],
                (chosen, _) => chosen.iter().map(Some).collect(),
            };
            let mut count = 0;
            for namespace in scopes {
                let take = async |page: Vec<Value>| {
                    let before = count;
                    count += page.len();
                    for object in page {
                        let mut audited =
                            self.audit(&object, &self.registrations, &catalog, &mut report).await;
                        if let Some(others) = &self.baseline {
                            audited = audited
                                .and(self.audit(&object, others, &catalog, &mut baseline).await);
                        }
                        if let Err(error) = audited {
                            report.unread.push(format!("one of the {name}: {error:#}"));
                        }
                    }
                    if count > before {
                        (self.progress)(&name, count);
                    }
                };
                let listed =
                    self.inventory.each_page(resource, namespace.map(|it| &**it), take).await;
                let unread =
                    if is_covered { &mut report.unread } else { &mut report.unread_workloads };
                unread.extend(listed.err().map(|why| format!("{name}: {why}")));
            }
        }
        report.finish(&self.registrations);
        if let Some(registrations) = &self.baseline {
            baseline.finish(registrations);
            report.subtract(baseline);
        }
        Ok(report)
    }

    /// Sends the object as if it were new, then as an update to the webhooks that only see those.
    async fn audit(
        &self,
        object: &Value,
        registrations: &[Registration],
        catalog: &Catalog,
        report: &mut AuditReport,
    ) -> Result<()> {
        if !object["metadata"]["deletionTimestamp"].is_null() || reports::is_own(object) {
            return Ok(());
        }
        let mut waiting = Vec::from_iter(registrations);
        let (mut traces, mut made) = (Vec::new(), Vec::new());
        for operation in [Operation::Create, Operation::Update] {
            let given = RequestOverrides { operation: Some(operation), ..self.sender.clone() };
            let request = SimulatedRequest::new(object.clone(), &given, catalog)?;
            if operation == Operation::Create && makes_more(object) {
                made = admit_descendants(registrations.iter(), &request, &self.owners).await?;
            }
            let trace = AdmissionTrace::routed(waiting.iter().copied(), request).await?;
            waiting.retain(|it| trace.calls().all(|call| !Arc::ptr_eq(&call.webhook, &it.webhook)));
            let is_over = waiting.is_empty() || trace.is_refused();
            traces.push(trace);
            if is_over {
                break;
            }
        }
        report.add(object, &traces, &made)
    }
}

/// Not so for a Job that has ended. A ReplicaSet or Job of another workload is covered by that one.
fn makes_more(workload: &Value) -> bool {
    let mut conditions = workload["status"]["conditions"].as_array().into_iter().flatten();
    findings::controller_of(workload).and_then(Workload::of).is_none()
        && !conditions.any(|it| {
            it["status"] == "True" && (it["type"] == "Complete" || it["type"] == "Failed")
        })
}
