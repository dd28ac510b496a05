//! What Kubernetes objects have in common, and the pods inside them.

use super::Field;

/// An owner reference.
///
/// ```
/// # use wadmit_sdk::{*, testing::Test};
/// # let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "j", "controller": true});
/// # let request = Test::create(json!({"metadata": {"ownerReferences": [owner]}})).request();
/// let owner: Owner = request.object().controller().unwrap();
/// assert_eq!((owner.kind, owner.name), ("Job", "j"));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner<'r> {
    /// Such as `batch/v1`.
    pub api_version: &'r str,
    /// Such as `Job`.
    pub kind: &'r str,
    /// The owner's name, in the namespace of what it owns.
    pub name: &'r str,
    /// Tells the owner from a later object of the same name.
    pub uid: Option<&'r str>,
}

impl<'r> Owner<'r> {
    /// The API group, which is empty for core kinds.
    ///
    /// ```
    /// let owner = wadmit_sdk::Owner { api_version: "batch/v1", kind: "Job", name: "j", uid: None };
    /// assert_eq!(owner.group(), "batch");
    /// ```
    pub fn group(&self) -> &'r str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }
}

/// For a field that holds a whole object, or a pod template.
impl<'r> Field<'r> {
    /// `metadata.labels`.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({})).request();
    /// request.object().labels().get("example.com/team").set("a")?;
    /// # assert_eq!(request.object().label("example.com/team"), Some("a"));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn labels(self) -> Self {
        self.get("metadata").get("labels")
    }

    /// `metadata.annotations`.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({})).request();
    /// request.object().annotations().get("example.com/role").set("db")?;
    /// # assert_eq!(request.object().annotation("example.com/role"), Some("db"));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn annotations(self) -> Self {
        self.get("metadata").get("annotations")
    }

    /// One label's value.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"metadata": {"labels": {"app": "web"}}})).request();
    /// assert_eq!(request.object().label("app"), Some("web"));
    /// ```
    pub fn label(self, key: &str) -> Option<&'r str> {
        self.labels().get(key).str()
    }

    /// One annotation's value.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({})).request();
    /// assert_eq!(request.object().annotation("example.com/role"), None);
    /// ```
    pub fn annotation(self, key: &str) -> Option<&'r str> {
        self.annotations().get(key).str()
    }

    /// Whether the object only waits for its finalizers.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}})).request();
    /// assert!(request.object().is_being_deleted());
    /// ```
    pub fn is_being_deleted(self) -> bool {
        self.at("metadata.deletionTimestamp").exists()
    }

    /// Whether the object only mirrors a static pod. The kubelet runs that from its file, whatever
    /// the mirror says.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"metadata": {"annotations": {"kubernetes.io/config.mirror": "1f"}}})).request();
    /// assert!(request.object().is_mirror_pod());
    /// ```
    pub fn is_mirror_pod(self) -> bool {
        self.annotation("kubernetes.io/config.mirror").is_some()
    }

    /// The owner that manages the object.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({})).request();
    /// let is_bare = request.object().controller().is_none();
    /// # assert!(is_bare);
    /// ```
    pub fn controller(self) -> Option<Owner<'r>> {
        let mut owners = self.at("metadata.ownerReferences").items();
        let owner = owners.find(|owner| owner.get("controller").bool() == Some(true))?;
        let text = |key| owner.get(key).str();
        Some(Owner {
            api_version: text("apiVersion")?,
            kind: text("kind")?,
            name: text("name")?,
            uid: text("uid"),
        })
    }

    /// The `metadata` and `spec` of the pods that the object stands for: a Pod itself, or the
    /// template of a workload, a CronJob, a PodTemplate or a custom kind built the same way.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"kind": "Job", "spec": {"template": {"spec": {"containers": []}}}})).request();
    /// if let Some(pod) = request.object().pod_template() {
    ///     pod.labels().get("team").set("a")?;
    /// }
    /// assert!(request.object().at("spec.template.metadata.labels.team").exists());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn pod_template(self) -> Option<Self> {
        if self.get("kind").str() == Some("Pod") {
            return Some(self);
        }
        let templates = ["spec.template", "spec.jobTemplate.spec.template", "template"];
        templates
            .into_iter()
            .map(|path| self.at(path))
            .find(|pod| pod.at("spec.containers").exists())
    }

    /// The `spec` of [`pod_template`](Self::pod_template).
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"kind": "ConfigMap"})).request();
    /// assert_eq!(request.object().pod_spec(), None);
    /// ```
    pub fn pod_spec(self) -> Option<Self> {
        self.pod_template().map(|pod| pod.get("spec"))
    }

    /// The init, ordinary and ephemeral containers of [`pod_spec`](Self::pod_spec), in that order.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let spec = json!({"containers": [{"name": "app"}], "initContainers": [{"name": "setup"}]});
    /// let request = Test::create(json!({"kind": "Pod", "spec": spec})).request();
    /// let names: Vec<_> = request.object().containers().filter_map(|c| c.get("name").str()).collect();
    /// assert_eq!(names, ["setup", "app"]);
    /// ```
    pub fn containers(self) -> impl Iterator<Item = Self> {
        let lists = ["initContainers", "containers", "ephemeralContainers"];
        self.pod_spec()
            .into_iter()
            .flat_map(move |spec| lists.into_iter().flat_map(move |list| spec.get(list).items()))
    }

    /// The container with this name, from any of the three lists.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"kind": "Pod", "spec": {"containers": [{"name": "app"}]}})).request();
    /// assert!(request.object().container("app").is_some());
    /// ```
    pub fn container(self, name: &str) -> Option<Self> {
        self.containers().find(|container| container.get("name").str() == Some(name))
    }

    /// Whether the object is of the kind that a `k8s-openapi` type stands for.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({"apiVersion": "v1", "kind": "Pod"})).request();
    /// assert!(request.object().is::<k8s_openapi::api::core::v1::Pod>());
    /// ```
    #[cfg(feature = "k8s-openapi")]
    pub fn is<K: k8s_openapi::Resource>(self) -> bool {
        self.get("kind").str() == Some(K::KIND)
            && self.get("apiVersion").str() == Some(K::API_VERSION)
    }
}
