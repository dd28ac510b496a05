//! The object's identity, labels, annotations and finalizers.

use super::place::{Checked, Place};
use crate::{
    guard::{finalizers::finalizers, view::View},
    json::{Kind, Node},
    names::{is_label_key, is_label_value},
    review::{Operation, Request},
};

/// Of all keys and values together.
const ANNOTATION_BYTES: usize = 256 * 1024;

const KEY_RULE: &str = "is an optional DNS name and `/`, then 1 to 63 letters, digits, `-`, `_` \
                        or `.` that start and end with a letter or digit";

pub(super) fn of_object(request: &Request, object: Place<'_>) -> Checked {
    fixed(object.get("apiVersion"))?;
    fixed(object.get("kind"))?;
    let metadata = object.get("metadata");
    if !metadata.is_changed() {
        return Ok(());
    }
    for key in ["uid", "resourceVersion", "deletionTimestamp"] {
        fixed(metadata.get(key))?;
    }
    // An object may come without its namespace, and spelling that out changes nothing.
    let namespace = metadata.get("namespace");
    if namespace.before.is_some() || namespace.text() != Some(request.namespace()) {
        fixed(namespace)?;
    }
    let updating = request.operation() == Operation::Update;
    // A Binding or an Eviction is created, but under the name that its URL has.
    if updating || !request.subresource().is_empty() {
        fixed(metadata.get("name"))?;
    }
    if updating {
        fixed(metadata.get("deletionGracePeriodSeconds"))?;
    }
    labels_and_annotations(metadata)?;
    new_finalizers(request, metadata)
}

fn fixed(field: Place<'_>) -> Checked {
    let unset = field.value.is_none_or(View::is_empty)
        && field.before.is_none_or(|before| View::Given(before).is_empty());
    field.require(unset || !field.is_changed(), "a plugin cannot change it")
}

pub(super) fn labels_and_annotations(metadata: Place<'_>) -> Checked {
    labels(metadata.get("labels"))?;
    let annotations = metadata.get("annotations");
    if !annotations.is_changed() {
        return Ok(());
    }
    string_map(annotations, |key, _, annotation| {
        let valid = is_label_key(&key.to_ascii_lowercase());
        annotation.require(valid, format_args!("an annotation's key {KEY_RULE}"))
    })?;
    let bytes = |map: Option<View<'_>>| -> usize {
        let entries = map.into_iter().flat_map(View::entries);
        entries.map(|(key, value)| key.len() + value.as_str().map_or(0, |text| text.len())).sum()
    };
    let now = bytes(annotations.value);
    let fits = now <= ANNOTATION_BYTES || now <= bytes(annotations.before.map(View::Given));
    annotations.require(fits, format_args!("annotations may total {ANNOTATION_BYTES} bytes"))
}

pub(super) fn labels(labels: Place<'_>) -> Checked {
    string_map(labels, |key, value, label| {
        label.require(is_label_key(key), format_args!("a label's key {KEY_RULE}"))?;
        label.require(
            is_label_value(value),
            "a label's value is up to 63 letters, digits, `-`, `_` or `.` that start and end \
             with a letter or digit",
        )
    })
}

fn string_map(map: Place<'_>, check: impl Fn(&str, &str, Place<'_>) -> Checked) -> Checked {
    let is_map = map.value.is_none_or(|map| !map.is_changed() || map.kind() == Kind::Map);
    map.require(is_map, "it must be a map")?;
    map.each_changed(|key, entry| match entry.value.map_or(Some("".into()), View::as_str) {
        Some(text) => check(key, &text, entry),
        None => entry.refuse("it must be a string"),
    })
}

fn new_finalizers(request: &Request, metadata: Place<'_>) -> Checked {
    let list = metadata.get("finalizers");
    if !list.is_changed() {
        return Ok(());
    }
    let old = request.old_object().and_then(|old| old.get("metadata"));
    let marked =
        |metadata: Node<'_>| metadata.get("deletionTimestamp").is_some_and(|at| !at.is_null());
    let deleting = metadata.before.into_iter().chain(old).any(marked);
    // Not the old object's: putting back a finalizer that is being removed strands the object.
    let had = metadata.before.map(finalizers).unwrap_or_default();
    for finalizer in list.items().filter(Place::is_changed) {
        let name = finalizer.text().unwrap_or_default();
        if !had.contains(&*name) {
            finalizer
                .require(!deleting, "an object that is being deleted takes no new finalizer")?;
            finalizer.require(is_label_key(&name), format_args!("a finalizer {KEY_RULE}"))?;
        }
    }
    Ok(())
}
