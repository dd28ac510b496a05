//! An audit's findings as OpenReports, which Policy Reporter and others read.

use std::collections::BTreeMap;

use kube::{
    Api, ResourceExt,
    api::{
        ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams,
    },
};
use serde_json::{Value, json};
use wadmit_core::config::Mode;

use super::{findings::Finding, groups::Group};
use crate::{
    kube::api::{self, MANAGER},
    offline::manifest::text,
};

const GROUP: &str = "openreports.io";
const VERSION: &str = "v1alpha1";
/// Its value is the name of the audit that wrote the report.
const LABEL: &str = "wadmit.dev/audit";

/// Together these keep a report well under etcd's limit of 1.5 MiB.
const RESULTS: usize = 250;
const MESSAGE_BYTES: usize = 1024;
const REPORTS_A_NAMESPACE: usize = 4;
/// On a namespace's last report, how many results there was no room for.
const LEFT_OUT: &str = "wadmit.dev/results-left-out";

pub struct Reports<'a> {
    /// Tells this audit's reports from those of another config in the same cluster.
    name: &'a str,
    pub objects: Vec<Value>,
}

impl<'a> Reports<'a> {
    /// One for each namespace that has a finding, or several if it has many.
    pub fn of(findings: &[Finding], name: &'a str, now: jiff::Timestamp) -> Self {
        let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
        // Pods that would be changed on their way in are the policy at work.
        for group in Group::all(findings.iter().filter(|it| it.would_make.is_none() || it.is_bad()))
        {
            by_namespace.entry(&*group.first().namespace).or_default().push(result(&group, now));
        }
        let mut objects = Vec::new();
        for (namespace, mut results) in by_namespace {
            results.sort_by_key(|result| result["result"] == "warn");
            let left_out = results.len().saturating_sub(RESULTS * REPORTS_A_NAMESPACE);
            for (index, results) in (1..=REPORTS_A_NAMESPACE).zip(results.chunks(RESULTS)) {
                let labels = json!({"app.kubernetes.io/managed-by": MANAGER, LABEL: name});
                let mut metadata = json!({"name": format!("{name}-{index}"), "labels": labels});
                if index == REPORTS_A_NAMESPACE && left_out > 0 {
                    metadata["annotations"] = json!({LEFT_OUT: left_out.to_string()});
                }
                if !namespace.is_empty() {
                    metadata["namespace"] = namespace.into();
                }
                let count = |kind| (kind, results.iter().filter(|it| it["result"] == kind).count());
                objects.push(json!({
                    "apiVersion": format!("{GROUP}/{VERSION}"), "kind": kind(namespace),
                    "metadata": metadata, "source": MANAGER,
                    "summary": Value::from_iter(["pass", "fail", "warn", "error", "skip"].map(count)),
                    "results": results,
                }));
            }
        }
        Self { name, objects }
    }

    /// Returns what could not be written. One namespace's refusal does not hold up the others.
    pub async fn write(&self, client: &kube::Client) -> Vec<api::Error> {
        let (params, mut errors) = (PatchParams::apply(MANAGER).force(), Vec::new());
        for report in &self.objects {
            let (namespace, name) = identity(report);
            let (reports, patch) = (reports_in(client, namespace), Patch::Apply(report));
            let action = format!("write the {} {namespace}/{name}", kind(namespace));
            errors.extend(api::call(action, reports.patch(name, &params, &patch)).await.err());
        }
        errors
    }

    /// Deletes this audit's other reports, in these namespaces or, with none, everywhere.
    pub async fn prune(
        &self,
        client: &kube::Client,
        namespaces: &[String],
    ) -> Result<(), api::Error> {
        let scopes = match namespaces {
            [] => vec![reports_in(client, ""), Api::all_with(client.clone(), &resource("Report"))],
            chosen => chosen.iter().map(|namespace| reports_in(client, namespace)).collect(),
        };
        let own = ListParams::default().labels(&format!("{LABEL}={}", self.name));
        for scope in scopes {
            for report in api::call("list the reports".into(), scope.list_metadata(&own)).await? {
                let (namespace, name) = (report.namespace().unwrap_or_default(), report.name_any());
                if self.objects.iter().all(|it| identity(it) != (&namespace, &name)) {
                    let (reports, params) =
                        (reports_in(client, &namespace), DeleteParams::default());
                    let action = format!("delete the {} {namespace}/{name}", kind(&namespace));
                    api::call(action, reports.delete(&name, &params)).await?;
                }
            }
        }
        Ok(())
    }
}

/// Whether an audit wrote it. Under a wildcard rule, a report would otherwise keep itself alive.
pub(super) fn is_own(object: &Value) -> bool {
    text(object, "/apiVersion").starts_with(GROUP)
        && object["metadata"]["labels"][LABEL].is_string()
}

fn result(group: &Group, now: jiff::Timestamp) -> Value {
    let Finding { namespace, webhook, plugin, mode, result, .. } = group.first();
    let verdict = match *result {
        "failed" => "error",
        "denied" if *mode == Mode::Enforce => "fail",
        _ => "warn",
    };
    let mut message = format!("{result}: {}", group.detail()).replace(char::is_control, " ");
    message.truncate(message.floor_char_boundary(MESSAGE_BYTES));
    let mut resource = json!(group.owner());
    if !namespace.is_empty() {
        resource["namespace"] = namespace.as_str().into();
    }
    json!({
        "source": MANAGER, "policy": plugin, "rule": webhook, "result": verdict, "scored": true,
        "message": message, "resources": [resource], "properties": {"mode": mode},
        "timestamp": {"seconds": now.as_second(), "nanos": 0},
    })
}

fn identity(report: &Value) -> (&str, &str) {
    (text(report, "/metadata/namespace"), text(report, "/metadata/name"))
}

fn kind(namespace: &str) -> &'static str {
    if namespace.is_empty() { "ClusterReport" } else { "Report" }
}

fn resource(kind: &str) -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk(GROUP, VERSION, kind))
}

fn reports_in(client: &kube::Client, namespace: &str) -> Api<DynamicObject> {
    let (client, resource) = (client.clone(), resource(kind(namespace)));
    match namespace {
        "" => Api::all_with(client, &resource),
        _ => Api::namespaced_with(client, namespace, &resource),
    }
}
