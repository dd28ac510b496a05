//! What an UPDATE may change in a PersistentVolumeClaim.

use std::borrow::Cow;

use super::data_source::DataSource;
use crate::guard::{
    check::{
        place::Place,
        quantity::Quantity,
        unchanged::{self, FROZEN, Old},
    },
    view::View,
};

/// It is older than `storageClassName`, and wins over it.
const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

pub fn check(claim: Place<'_>) {
    let Some(stored) = claim.stored().map(View::Given) else { return };
    let spec = claim.get("spec");
    storage_class(claim, stored);
    DataSource::kept(spec).check_unchanged();
    unchanged::fields(spec, spec.stored(), |key, field, old| match key {
        "volumeName" if old.is_none_or(|old| View::Given(old).is_empty()) => {}
        "volumeName" | "accessModes" | "selector" => unchanged::check(field, old),
        "volumeMode" => {
            let was_block = old.and_then(|old| old.as_str()).is_some_and(|mode| mode == "Block");
            field.require((field.text() == "Block") == was_block, FROZEN);
        }
        "volumeAttributesClassName" if field.minor() >= 34 => attributes_class(field, stored),
        "resources" => resources(field, old, stored),
        _ => {}
    });
}

fn is_bound(stored: View<'_>) -> bool {
    stored.find("status/phase").and_then(View::as_str).is_some_and(|phase| phase == "Bound")
}

/// The stored claim's annotation and field.
fn stored_classes(stored: View<'_>) -> [Option<Cow<'_, str>>; 2] {
    [("metadata/annotations", CLASS_ANNOTATION), ("spec", "storageClassName")]
        .map(|(map, key)| stored.find(map)?.text(key))
}

/// A claim without a class may get one, and a class may move from the annotation to the field.
fn storage_class<'a>(claim: Place<'a>, stored: View<'a>) {
    let annotation = claim.find("metadata/annotations").get(CLASS_ANNOTATION);
    let field = claim.find("spec/storageClassName");
    let [old_annotation, old_class] = stored_classes(stored);
    let class = field.value.and_then(View::as_str);
    let is_first = old_class.is_none() && (old_annotation.is_none() || class == old_annotation);
    field.require(is_first || class == old_class, FROZEN);
    let has_moved = is_first && !annotation.is_set();
    annotation
        .require(has_moved || annotation.text() == old_annotation.unwrap_or_default(), FROZEN);
}

fn attributes_class(class: Place<'_>, stored: View<'_>) {
    let old = class.stored().and_then(|old| old.as_str());
    if class.value.and_then(View::as_str) != old {
        class.require(is_bound(stored), "it can change only while the claim is bound");
        let is_applied = stored.find("status/currentVolumeAttributesClassName").is_some();
        class.require(!(is_applied && class.is_blank()), "an applied class cannot be taken away");
    }
}

fn resources<'a>(resources: Place<'a>, old: Old<'a>, stored: View<'a>) {
    unchanged::fields(resources, old, |key, amounts, old| match key {
        "requests" => unchanged::fields(amounts, old, |key, amount, old| match key {
            "storage" => resize(amount, old.and_then(Quantity::of), stored),
            _ => unchanged::check(amount, old),
        }),
        "limits" => unchanged::check(amounts, old),
        _ => {}
    });
}

/// Whether a class allows expansion is not in the claim, and so is not checked.
fn resize(storage: Place<'_>, old: Option<Quantity>, stored: View<'_>) {
    let Some((new, old)) = storage.quantity().zip(old).filter(|(new, old)| new != old) else {
        return;
    };
    storage.require(is_bound(stored), "it can change only while the claim is bound");
    if new > old {
        let [annotation, class] = stored_classes(stored);
        let has_class = annotation.or(class).is_some_and(|class| !class.is_empty());
        storage.require(has_class, "a claim with no storage class cannot grow");
    } else if storage.minor() >= 32 || stored.find("status/allocatedResources").is_some() {
        // A request may be lowered to recover from an expansion that failed.
        let capacity =
            stored.find("status/capacity/storage").and_then(|it| Quantity::of(it.node()?));
        storage.require(Some(new) > capacity, "it must stay above the volume's capacity");
    } else {
        storage.refuse("it cannot be lowered");
    }
}
