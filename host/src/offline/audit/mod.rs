//! What a config would deny or change among the objects that a cluster already holds.

mod findings;
mod plan;

use std::sync::Arc;

use anyhow::{Context, Result};
pub use findings::{AuditReport, Finding};
use serde_json::Value;
use wadmit_core::{kinds::group_of, review::Operation};

use super::{
    catalog::Catalog,
    registration::Registration,
    request::{RequestOverrides, SimulatedRequest},
    trace::AdmissionTrace,
};
use crate::kube::Inventory;

pub struct Audit<'a> {
    pub inventory: Inventory,
    pub registrations: Vec<Registration>,
    /// Only these namespaces, and so nothing cluster-scoped. Empty for the whole cluster.
    pub namespaces: &'a [String],
    /// Who is taken to send each object.
    pub sender: RequestOverrides,
    /// Told the resource, and how many of its objects have been read, after each page.
    pub progress: &'a dyn Fn(&str, usize),
}

impl Audit<'_> {
    pub async fn run(&self) -> Result<AuditReport> {
        let mut report = AuditReport::default();
        let resources =
            plan::resources(&self.inventory, &self.registrations, &mut report.unread).await;
        let resources = resources.context("cannot read the cluster")?;
        let mut catalog = Catalog::default();
        // Without the right to list them, selectors on their labels are reported as not evaluated.
        let all_namespaces = catalog.learn_namespaces(&self.inventory).await;
        if let Ok(all) = &all_namespaces
            && let Some(unknown) = self.namespaces.iter().find(|name| !all.contains(name))
        {
            anyhow::bail!("the cluster has no namespace {unknown}");
        }
        for resource in resources.iter().filter(|it| it.namespaced || self.namespaces.is_empty()) {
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
                        if let Err(error) = self.audit_object(object, &catalog, &mut report).await {
                            report.unread.push(format!("one of the {name}: {error:#}"));
                        }
                    }
                    if count > before {
                        (self.progress)(&name, count);
                    }
                };
                let listed =
                    self.inventory.each_page(resource, namespace.map(|it| &**it), take).await;
                report.unread.extend(listed.err().map(|why| format!("{name}: {why}")));
            }
        }
        report.finish(&self.registrations);
        Ok(report)
    }

    /// Sends the object as if it were new, then as an update to the webhooks that only see those.
    async fn audit_object(
        &self,
        object: Value,
        catalog: &Catalog,
        report: &mut AuditReport,
    ) -> Result<()> {
        if !object["metadata"]["deletionTimestamp"].is_null() {
            return Ok(());
        }
        let mut waiting = Vec::from_iter(&self.registrations);
        let mut traces = Vec::new();
        for operation in [Operation::Create, Operation::Update] {
            let given = RequestOverrides { operation: Some(operation), ..self.sender.clone() };
            let request = SimulatedRequest::new(object.clone(), &given, catalog)?;
            let trace = AdmissionTrace::routed(waiting.iter().copied(), request).await?;
            waiting.retain(|it| trace.calls().all(|call| !Arc::ptr_eq(&call.webhook, &it.webhook)));
            let is_over = waiting.is_empty() || trace.is_refused();
            traces.push(trace);
            if is_over {
                break;
            }
        }
        report.add(&traces)
    }
}
