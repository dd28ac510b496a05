//! Subresources that have a kind of their own.

use k8s_openapi::api::admissionregistration::v1::RuleWithOperations;
use serde_json::{Value, json};
use wadmit_core::{kinds::group_of, matching::Target, review::Operation};

use super::manifest::text;

pub(super) struct Subresource {
    api_version: &'static str,
    kind: &'static str,
    pub name: &'static str,
    pub operation: Operation,
    /// The group and resource of each built-in parent, the likeliest first.
    parents: &'static [(&'static str, &'static str)],
}

const PODS: &[(&str, &str)] = &[("", "pods")];
const SCALABLE: &[(&str, &str)] = &[
    ("apps", "deployments"),
    ("apps", "statefulsets"),
    ("apps", "replicasets"),
    ("", "replicationcontrollers"),
];

#[rustfmt::skip]
const SUBRESOURCES: [Subresource; 7] = [
    Subresource { api_version: "v1", kind: "Binding", name: "binding", operation: Operation::Create, parents: PODS },
    Subresource { api_version: "policy/v1", kind: "Eviction", name: "eviction", operation: Operation::Create, parents: PODS },
    Subresource { api_version: "autoscaling/v1", kind: "Scale", name: "scale", operation: Operation::Update, parents: SCALABLE },
    Subresource { api_version: "authentication.k8s.io/v1", kind: "TokenRequest", name: "token", operation: Operation::Create, parents: &[("", "serviceaccounts")] },
    Subresource { api_version: "v1", kind: "PodExecOptions", name: "exec", operation: Operation::Connect, parents: PODS },
    Subresource { api_version: "v1", kind: "PodAttachOptions", name: "attach", operation: Operation::Connect, parents: PODS },
    Subresource { api_version: "v1", kind: "PodPortForwardOptions", name: "portforward", operation: Operation::Connect, parents: PODS },
];

impl Subresource {
    /// The one that an object of this kind is sent to.
    pub fn of(object: &Value) -> Option<&'static Self> {
        let group = group_of(text(object, "/apiVersion"));
        SUBRESOURCES
            .iter()
            .find(|it| object["kind"] == it.kind && group_of(it.api_version) == group)
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        SUBRESOURCES.iter().find(|it| it.name == name)
    }

    /// The request's `resource` and `subResource`. A Scale does not say what it scales, and a Binding
    /// can also be sent to `bindings`, so the first that the rules cover is taken.
    pub fn place(&self, rules: &[RuleWithOperations]) -> (Value, &'static str) {
        let built_in =
            self.parents.iter().map(|&(group, resource)| (group, "v1", resource, self.name));
        let custom = rules.iter().filter(|_| self.kind == "Scale").filter_map(|rule| {
            let resource =
                rule.resources.iter().flatten().find_map(|it| it.strip_suffix("/scale"))?;
            let (group, version) =
                (rule.api_groups.as_ref()?.first()?, rule.api_versions.as_ref()?.first()?);
            Some((
                &**group,
                if version == "*" { "v1" } else { version.as_str() },
                resource,
                self.name,
            ))
        });
        let legacy = (self.kind == "Binding").then_some(("", "v1", "bindings", ""));
        let places = Vec::from_iter(built_in.chain(custom).chain(legacy));
        let is_covered = |&&(group, _, resource, subresource): &&(&str, &str, &str, &str)| {
            Target { group, version: None, resource, subresource, namespaced: true }
                .is_covered_by(rules, self.operation.as_str())
        };
        let (group, version, resource, name) =
            *places.iter().find(is_covered).unwrap_or(&places[0]);
        (json!({"group": group, "version": version, "resource": resource}), name)
    }

    /// What is sent for this subresource of `parent`.
    pub fn object_for(&self, parent: &Value) -> Value {
        let mut object = json!({"apiVersion": self.api_version, "kind": self.kind});
        let (metadata, spec) = (&parent["metadata"], &parent["spec"]);
        if self.operation != Operation::Connect {
            let metadata =
                json!({"metadata": {"name": metadata["name"], "namespace": metadata["namespace"]}});
            json_patch::merge(&mut object, &metadata);
        }
        let rest = match self.kind {
            "Binding" => json!({"target": {"kind": "Node", "name": spec["nodeName"]}}),
            "Scale" => {
                json!({"spec": {"replicas": Some(spec["replicas"].as_u64().unwrap_or(1)).filter(|n| *n > 0)}})
            }
            _ => json!({}),
        };
        json_patch::merge(&mut object, &rest);
        object
    }
}
