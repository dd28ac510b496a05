//! The images that a node pulls for a pod.

use crate::{Field, Operation, Request};

/// Istio fills in its proxy's image only while that reads exactly so.
const PLACEHOLDER: &str = "auto";

impl Request {
    /// The image references that this request would have a node pull: those of containers and of
    /// image volumes, in a pod or a pod template.
    ///
    /// It leaves out an image whose pull policy is `Never`, which is found by its name on the node,
    /// Istio's placeholder `auto`, and the mirror of a static pod. On UPDATE it also leaves out the
    /// images that were there before, since editing one restarts its container.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// let request = Test::create(json!({"kind": "Pod", "spec": {
    ///     "containers": [{"name": "app", "image": "app:1"}, {"name": "proxy", "image": "auto"}],
    ///     "volumes": [{"name": "model", "image": {"reference": "model:3"}}],
    /// }})).request();
    /// let images: Vec<_> = request.new_images().filter_map(Field::str).collect();
    /// assert_eq!(images, ["app:1", "model:3"]);
    /// ```
    pub fn new_images(&self) -> impl Iterator<Item = Field<'_>> {
        let operation = self.operation();
        let is_new = move |image: &Pulled| match operation {
            Operation::Create => true,
            Operation::Update => !pulled(self.old_object()).any(|old| old.is(image)),
            _ => false,
        };
        let images = pulled(self.object()).filter(is_new);
        images.filter(|_| !self.object().is_mirror_pod()).map(|image| image.reference)
    }
}

struct Pulled<'r> {
    /// A container or a volume.
    holder: Field<'r>,
    reference: Field<'r>,
}

impl Pulled<'_> {
    fn is(&self, other: &Self) -> bool {
        self.holder.get("name") == other.holder.get("name") && self.reference == other.reference
    }
}

fn pulled(object: Field<'_>) -> impl Iterator<Item = Pulled<'_>> {
    let of_containers = object.containers().filter_map(|holder| {
        let reference = holder.get("image");
        (reference.str()? != PLACEHOLDER && holder.get("imagePullPolicy").str() != Some("Never"))
            .then_some(Pulled { holder, reference })
    });
    // Few pods have an image volume, and one pass over the text costs less than a visit to each.
    let volumes = object.pod_spec().map(|spec| spec.get("volumes"));
    let volumes = volumes.filter(|all| all.json().is_some_and(|json| json.contains("reference")));
    let of_volumes = volumes.into_iter().flat_map(Field::items).filter_map(|holder| {
        let reference = holder.at("image.reference");
        (reference.exists() && holder.at("image.pullPolicy").str() != Some("Never"))
            .then_some(Pulled { holder, reference })
    });
    of_containers.chain(of_volumes)
}
