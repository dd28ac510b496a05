//! The settings, under Kueue's names, and the kinds that are jobs.

use serde::Deserialize;
use wadmit_sdk::{Selector, or_default};

/// The label that every namespace carries, with its name as the value.
pub const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";

/// Each API group's job kinds, and where they are suspended.
const BUILT_IN: [(&str, &[&str], &str); 7] = [
    ("batch", &["Job"], "spec.suspend"),
    ("jobset.x-k8s.io", &["JobSet"], "spec.suspend"),
    ("ray.io", &["RayJob", "RayCluster"], "spec.suspend"),
    ("workload.codeflare.dev", &["AppWrapper"], "spec.suspend"),
    ("trainer.kubeflow.org", &["TrainJob"], "spec.suspend"),
    ("sparkoperator.k8s.io", &["SparkApplication"], "spec.suspend"),
    (
        "kubeflow.org",
        &["PyTorchJob", "TFJob", "XGBoostJob", "PaddleJob", "JAXJob", "MPIJob"],
        "spec.runPolicy.suspend",
    ),
];

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    #[serde(deserialize_with = "or_default")]
    pub manage_jobs_without_queue_name: bool,
    pub managed_jobs_namespace_selector: Option<Selector>,
    #[serde(deserialize_with = "or_default")]
    kinds: Vec<Kind>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Kind {
    group: Group,
    kind: String,
    suspend_path: Path,
}

impl Settings {
    /// Where a kind is suspended, if it is a job.
    pub fn suspend_path(&self, group: &str, kind: &str) -> Option<&str> {
        let added = self.kinds.iter().find(|added| added.group.0 == group && added.kind == kind);
        let built_in = || BUILT_IN.iter().find(|known| known.0 == group && known.1.contains(&kind));
        added.map(|added| added.suspend_path.0.as_str()).or_else(|| built_in().map(|known| known.2))
    }

    /// Whether it takes more than a namespace's name to tell if it is managed.
    pub fn reads_namespaces(&self) -> bool {
        self.managed_jobs_namespace_selector
            .iter()
            .flat_map(Selector::keys)
            .any(|key| key != NAMESPACE_NAME)
    }
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Group(String);

impl TryFrom<String> for Group {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.contains('/') {
            Err(format!("`{text}` is not an API group: leave out the version"))
        } else {
            Ok(Self(text))
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Path(String);

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_key = |key: &str| {
            !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        if text.split('.').all(is_key) {
            Ok(Self(text))
        } else {
            Err(format!("`{text}` is not a path such as spec.suspend"))
        }
    }
}
