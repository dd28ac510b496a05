//! An imagined request.

use serde_json::{Value, json};
use wadmit_core::config::Target;

#[derive(Clone, Debug)]
pub(super) enum Labels {
    Exactly(Value),
    /// The request stands for many, so some of them match whatever the selector is.
    Any,
    Unknown,
}

#[derive(Clone, Debug)]
pub(super) struct Probe {
    pub operation: &'static str,
    group: String,
    resource: String,
    subresource: String,
    kind: String,
    user: String,
    pub namespace: Option<String>,
    pub namespace_labels: Labels,
    pub labels: Labels,
    pub object: Value,
    pub old_object: Value,
}

impl Probe {
    /// `resource` is written as kubectl takes it: `leases.coordination.k8s.io`, `nodes/status`.
    pub fn new(user: &str, operation: &'static str, resource: &str, kind: &str) -> Self {
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let (resource, group) = resource.split_once('.').unwrap_or((resource, ""));
        let object = json!({"kind": kind, "metadata": {"name": "example"}});
        Self {
            operation,
            group: group.into(),
            resource: resource.into(),
            subresource: subresource.into(),
            kind: kind.into(),
            user: user.into(),
            namespace: None,
            // A namespace selector lets every cluster-scoped object through.
            namespace_labels: Labels::Any,
            labels: Labels::Exactly(json!({})),
            old_object: if operation == "CREATE" { Value::Null } else { object.clone() },
            object: if operation == "DELETE" { Value::Null } else { object },
        }
    }

    pub fn within(self, namespace: &str, namespace_labels: Labels) -> Self {
        let probe = Self { namespace: Some(namespace.into()), namespace_labels, ..self };
        probe.with(&json!({"metadata": {"namespace": namespace}}))
    }

    /// Merges these fields into the object, old and new. Labels among them count for selectors.
    pub fn with(mut self, fields: &Value) -> Self {
        for object in [&mut self.object, &mut self.old_object] {
            if !object.is_null() && fields.is_object() {
                json_patch::merge(object, fields);
            }
        }
        if let Some(labels) = fields.pointer("/metadata/labels") {
            self.labels = Labels::Exactly(labels.clone());
        }
        self
    }

    pub fn labelled(self, labels: Labels) -> Self {
        Self { labels, ..self }
    }

    /// Of the many that this stands for, the one that opted in to nothing.
    pub fn ordinary(mut self) -> Self {
        if matches!(self.labels, Labels::Any) {
            let node = json!({"kubernetes.io/os": "linux"});
            self.labels = Labels::Exactly(if self.kind == "Node" { node } else { json!({}) });
        }
        if self.namespace.is_some() && matches!(self.namespace_labels, Labels::Any) {
            self.namespace_labels = Labels::Exactly(json!({}));
        }
        self
    }

    pub fn target(&self) -> Target<'_> {
        let Self { group, resource, subresource, .. } = self;
        Target { group, version: None, resource, subresource, namespaced: self.namespace.is_some() }
    }

    /// The AdmissionRequest, without the fields that the API server would leave out.
    pub fn request(&self) -> Value {
        let kind = json!({"group": self.group, "version": "v1", "kind": self.kind});
        let resource = json!({"group": self.group, "version": "v1", "resource": self.resource});
        let mut request = json!({
            "operation": self.operation, "name": "example", "dryRun": false,
            "kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource,
            "userInfo": {"username": self.user, "groups": self.groups()},
        });
        if let Some(namespace) = &self.namespace {
            request["namespace"] = namespace.as_str().into();
        }
        if !self.subresource.is_empty() {
            request["subResource"] = self.subresource.as_str().into();
            request["requestSubResource"] = self.subresource.as_str().into();
        }
        request
    }

    fn groups(&self) -> Vec<String> {
        let mut groups = match self.user.split(':').collect::<Vec<_>>()[..] {
            ["system", "node", _] => vec!["system:nodes".into()],
            ["system", "bootstrap", _] => vec!["system:bootstrappers".into()],
            ["system", "serviceaccount", namespace, _] => {
                vec!["system:serviceaccounts".into(), format!("system:serviceaccounts:{namespace}")]
            }
            _ => Vec::new(),
        };
        groups.push("system:authenticated".into());
        groups
    }
}
