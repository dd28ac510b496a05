//! Who would fill in a webhook's caBundle once its files are applied.

use serde_json::Value;
use wadmit_core::names::{is_dns_label, is_subdomain};

use super::{
    entry::WebhookEntry,
    snapshot::{Snapshot, items},
};
use crate::offline::manifest::text;

pub(super) enum CaSource {
    /// An injector or the project itself.
    Runtime,
    /// An annotation asks for injection from something that does not exist. Holds that as a fact.
    Dangling(String),
    /// The same, where the files hold the webhook's pods and the source may be made elsewhere.
    Absent(String),
    Nobody,
}

pub(super) fn of(hook: &WebhookEntry, snapshot: &Snapshot) -> CaSource {
    let source = |(key, value): (&String, &String)| match key.rsplit('/').next()? {
        "inject-ca-from" => Some(injected_from("Certificate", key, value, hook, snapshot)),
        "inject-ca-from-secret" => Some(injected_from("Secret", key, value, hook, snapshot)),
        "inject-apiserver-ca" | "inject-ca" | "inject-cabundle" if value == "true" => {
            Some(CaSource::Runtime)
        }
        _ => None,
    };
    let best = hook
        .annotations
        .iter()
        .filter_map(source)
        .min_by_key(|it| !matches!(it, CaSource::Runtime));
    match best {
        None | Some(CaSource::Absent(_)) if may_write_its_own(hook, snapshot) => CaSource::Runtime,
        best => best.unwrap_or(CaSource::Nobody),
    }
}

/// cert-manager's annotations hold `NAMESPACE/NAME`.
fn injected_from(
    kind: &str,
    key: &str,
    value: &str,
    hook: &WebhookEntry,
    snapshot: &Snapshot,
) -> CaSource {
    let fact = |lack| format!("the annotation {key} names {value:?}, which {lack}");
    let is_valid = |(namespace, name): &(&str, &str)| is_dns_label(namespace) && is_subdomain(name);
    let Some((namespace, name)) = value.split_once('/').filter(is_valid) else {
        return CaSource::Dangling(fact("does not exist"));
    };
    let is_issued = kind == "Secret" && snapshot.certificate_for(namespace, name).is_some();
    if snapshot.live || is_issued || snapshot.named(kind, namespace, name).is_some() {
        return CaSource::Runtime;
    }
    let own = hook.service.iter().map(|service| service.namespace.as_str());
    let has_others = own.chain([namespace]).any(|it| !snapshot.all("Certificate", it).is_empty());
    if kind == "Certificate" && has_others {
        CaSource::Dangling(fact("does not exist"))
    } else if hook.service.as_ref().and_then(|it| snapshot.workload_behind(it)).is_some() {
        CaSource::Absent(fact("is not in the files"))
    } else {
        CaSource::Runtime
    }
}

/// Whether a role lets an account beside the webhook write its configuration. A role that the files
/// bind to nobody counts too, since they may be only a part of the project.
fn may_write_its_own(hook: &WebhookEntry, snapshot: &Snapshot) -> bool {
    let is_bound = |role: &str, if_unbound: bool| {
        let mut bindings = snapshot.all("ClusterRoleBinding", "");
        bindings.retain(|binding| binding["roleRef"]["name"] == role);
        let is_beside = |subject: &Value| {
            let namespaces = subject["namespace"].as_str().zip(hook.service.as_ref());
            namespaces.is_none_or(|(namespace, service)| namespace == service.namespace)
        };
        bindings.is_empty() && if_unbound
            || bindings.iter().flat_map(|binding| items(&binding["subjects"])).any(is_beside)
    };
    let resource = format!("{}s", hook.id.kind.to_lowercase());
    let allows = |rule: &Value| {
        let has = |key: &str, wanted: &str| items(&rule[key]).any(|it| it == wanted || it == "*");
        has("apiGroups", "admissionregistration.k8s.io")
            && has("resources", &resource)
            && (has("verbs", "update") || has("verbs", "patch"))
            && (items(&rule["resourceNames"]).count() == 0
                || has("resourceNames", &hook.id.configuration))
    };
    is_bound("cluster-admin", false)
        || snapshot.all("ClusterRole", "").into_iter().any(|role| {
            items(&role["rules"]).any(allows) && is_bound(text(role, "/metadata/name"), true)
        })
}
