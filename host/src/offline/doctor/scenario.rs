//! A simulated request that may stand for many, with what is known of its labels.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use wadmit_core::{
    matching::{Labels, Target},
    review::Operation,
};

use crate::offline::{
    catalog::ResourceInfo,
    request::{RequestOverrides, SimulatedRequest},
};

pub(super) const ADMINISTRATOR: &str = "administrator";
pub(super) const NO_LABELS: Labels = Labels::Known(BTreeMap::new());

#[derive(Clone)]
pub(super) struct Scenario {
    pub request: SimulatedRequest,
    pub namespace_labels: Labels,
    pub labels: Labels,
}

impl Scenario {
    /// `resource` is written as kubectl takes it: `leases.coordination.k8s.io`, `nodes/status`.
    pub fn new(user: &str, operation: Operation, resource: &str, kind: &str) -> Self {
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let subresource = (!subresource.is_empty()).then(|| subresource.into());
        let (plural, group) = resource.split_once('.').unwrap_or((resource, ""));
        let resource = ResourceInfo { plural: plural.into(), namespaced: false, guessed: false };
        let groups = match user.split(':').nth(1) {
            Some("node") => vec!["system:nodes".into()],
            Some("bootstrap") => vec!["system:bootstrappers".into()],
            _ if user == ADMINISTRATOR => vec!["system:masters".into()],
            _ => Vec::new(),
        };
        let (operation, user) = (Some(operation), Some(user.into()));
        let given = RequestOverrides { operation, user, groups, subresource, ..Default::default() };
        let object = json!({"kind": kind, "metadata": {"name": "example"}});
        let request = SimulatedRequest::create(object, group, "v1", &resource).with(&given);
        let mut request = request.expect("no old object or namespace is given to conflict");
        // Each client chooses its own options, so a condition on them stays undecided.
        json_patch::merge(request.fields_mut(), &json!({"options": null}));
        Self { request, namespace_labels: Labels::Any, labels: NO_LABELS }
    }

    pub fn within(mut self, namespace: &str, namespace_labels: Labels) -> Self {
        self.request.fields_mut()["namespace"] = namespace.into();
        Self { namespace_labels, ..self }.with(&json!({"metadata": {"namespace": namespace}}))
    }

    /// Merges these fields into the object, old and new. Labels among them count for selectors.
    pub fn with(mut self, fields: &Value) -> Self {
        for side in ["object", "oldObject"] {
            let object = &mut self.request.fields_mut()[side];
            if !object.is_null() && fields.is_object() {
                json_patch::merge(object, fields);
            }
        }
        if fields.pointer("/metadata/labels").is_some() {
            self.labels = Labels::of(fields);
        }
        self
    }

    pub fn labelled(self, labels: Labels) -> Self {
        Self { labels, ..self }
    }

    /// Of the many that this stands for, the one that opted in to nothing.
    pub fn ordinary(mut self) -> Self {
        if matches!(self.labels, Labels::Any) {
            let is_node = self.request.text("/kind/kind") == "Node";
            let os = is_node.then(|| ("kubernetes.io/os".into(), "linux".into()));
            self.labels = Labels::Known(os.into_iter().collect());
        }
        if self.target().namespaced && matches!(self.namespace_labels, Labels::Any) {
            self.namespace_labels = NO_LABELS;
        }
        self
    }

    /// As in a Namespace that was made with no labels, unless it was given.
    pub fn in_plain_namespace(mut self) -> Self {
        if matches!(self.namespace_labels, Labels::Unknown) {
            self.namespace_labels = NO_LABELS;
        }
        self
    }

    /// At any version.
    pub fn target(&self) -> Target<'_> {
        let [group, resource, subresource, namespace] =
            ["/resource/group", "/resource/resource", "/subResource", "/namespace"]
                .map(|at| self.request.text(at));
        Target { group, version: None, resource, subresource, namespaced: !namespace.is_empty() }
    }
}
