//! What a pod's containers request.

use crate::{Field, Quantity};

impl Field<'_> {
    /// For a container, how much of a resource it requests. Its limit is its default request.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let request = Test::create(json!({"resources": {"limits": {"cpu": 2}}})).request();
    /// assert_eq!(request.object().requested("cpu"), Some(2.into()));
    /// ```
    pub fn requested(self, resource: &str) -> Option<Quantity> {
        let amount = |key| self.get("resources").get(key).get(resource).quantity();
        amount("requests").or_else(|| amount("limits"))
    }

    /// For a pod or a workload, the most that the containers of a pod request at one time. Init
    /// containers run one by one, beside the native sidecars that have started before them.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let cpu = |amount| json!({"resources": {"requests": {"cpu": amount}}});
    /// let spec = json!({"initContainers": [cpu(4)], "containers": [cpu(2), cpu(3)]});
    /// let request = Test::create(json!({"kind": "Pod", "spec": spec})).request();
    /// assert_eq!(request.object().total_requested("cpu"), 5.into());
    /// ```
    pub fn total_requested(self, resource: &str) -> Quantity {
        let (mut running, mut peak) = (Quantity::default(), Quantity::default());
        let Some(spec) = self.pod_spec() else { return peak };
        let init = spec.get("initContainers").items();
        let init = init.map(|it| (it, it.get("restartPolicy").str() == Some("Always")));
        for (container, stays) in init.chain(spec.get("containers").items().map(|it| (it, true))) {
            let now = running + container.requested(resource).unwrap_or_default();
            peak = peak.max(now);
            if stays {
                running = now;
            }
        }
        peak
    }
}
