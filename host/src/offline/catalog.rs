//! What the API server knows besides the request: resources and namespaces.

use std::collections::{BTreeMap, HashMap};

use k8s_openapi::api::admissionregistration::v1::RuleWithOperations;
use serde_json::Value;
use wadmit_core::{
    kinds::{group_of, is_built_in, is_cluster_scoped, plural},
    matching::Labels,
};

use super::manifest::text;
use crate::kube::{Inventory, Listable, Unlisted};

#[derive(Clone, Debug)]
pub struct ResourceInfo {
    pub plural: String,
    pub namespaced: bool,
    /// Worked out from the kind, for want of its CustomResourceDefinition.
    pub guessed: bool,
}

#[derive(Default)]
pub struct Catalog {
    /// By group and kind.
    resources: HashMap<(String, String), ResourceInfo>,
    namespace_labels: BTreeMap<String, Labels>,
    /// The rules of the webhooks at hand, which say what a Scale is likely to be for.
    pub rules: Vec<RuleWithOperations>,
}

impl Catalog {
    /// Takes note of a Namespace or a CustomResourceDefinition, and ignores any other object.
    pub fn learn(&mut self, object: &Value) {
        let text = |pointer| text(object, pointer);
        match (group_of(text("/apiVersion")), text("/kind")) {
            ("", "Namespace") => {
                self.namespace_labels.insert(text("/metadata/name").into(), Labels::of(object));
            }
            ("apiextensions.k8s.io", "CustomResourceDefinition") => {
                let (plural, scope) = (text("/spec/names/plural"), text("/spec/scope"));
                self.add(text("/spec/group"), text("/spec/names/kind"), plural, scope != "Cluster");
            }
            _ => {}
        }
    }

    /// Takes note of a cluster's namespaces, and returns their names.
    pub async fn learn_namespaces(&mut self, cluster: &Inventory) -> Result<Vec<String>, Unlisted> {
        let (api_version, kind, plural) = ("v1".into(), "Namespace".into(), "namespaces".into());
        let resource = Listable { api_version, kind, plural, namespaced: false };
        let learn =
            async |page: Vec<Value>| page.iter().for_each(|namespace| self.learn(namespace));
        cluster.each_page(&resource, None, learn).await?;
        Ok(self.namespace_labels.keys().cloned().collect())
    }

    pub fn add(&mut self, group: &str, kind: &str, plural: &str, namespaced: bool) {
        let resource = ResourceInfo { plural: plural.into(), namespaced, guessed: false };
        self.resources.insert((group.into(), kind.into()), resource);
    }

    pub fn resource(&self, group: &str, kind: &str) -> ResourceInfo {
        let known = self.resources.get(&(group.into(), kind.into())).cloned();
        known.unwrap_or_else(|| ResourceInfo {
            plural: plural(kind),
            namespaced: !is_cluster_scoped(group, kind),
            guessed: !is_built_in(group),
        })
    }

    pub fn labels_of(&self, namespace: &str) -> &Labels {
        self.namespace_labels.get(namespace).unwrap_or(&Labels::Unknown)
    }
}
