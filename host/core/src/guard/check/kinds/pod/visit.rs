//! Finding the containers and the volumes of a pod spec.

use std::borrow::Cow;

use crate::guard::check::place::Place;

/// Whether the object is a Pod, which gets more defaults and more rules than a template does.
pub fn in_pod(place: Place<'_>) -> bool {
    place.request().kind()[2] == "Pod"
}

/// All but the ephemeral ones.
pub fn lasting_containers(spec: Place<'_>) -> impl Iterator<Item = Place<'_>> {
    spec.get("containers").items().chain(spec.get("initContainers").items())
}

/// On their subresource the ephemeral containers are the request's, and `spec` is the stored one.
pub fn containers(spec: Place<'_>) -> impl Iterator<Item = Place<'_>> {
    let holder = match &*spec.request().subresource() {
        "ephemeralcontainers" => Place::root(spec.run).get("spec"),
        _ => spec,
    };
    lasting_containers(spec).chain(holder.get("ephemeralContainers").items())
}

pub fn is_sidecar(init_container: Place<'_>) -> bool {
    init_container.get("restartPolicy").text() == "Always"
}

pub fn is_true(flag: Place<'_>) -> bool {
    flag.bool() == Some(true)
}

/// A StatefulSet's claim templates become volumes, in place of any of the same name.
pub fn claim_template_names(place: Place<'_>) -> impl Iterator<Item = Cow<'_, str>> {
    let root = Place::root(place.run);
    let is_stateful = root.get("kind").text() == "StatefulSet";
    let claims = root.find("spec/volumeClaimTemplates").items().filter(move |_| is_stateful);
    claims.map(|claim| claim.find("metadata/name").text())
}
