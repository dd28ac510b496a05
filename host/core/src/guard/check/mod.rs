//! Finding what Kubernetes would refuse. It would reject the whole request for it, even under
//! `failurePolicy: Ignore`.
//!
//! Only what the plugin changed is judged: the rest is for the API server to judge.

mod frozen;
mod metadata;
mod place;
mod pod;
pub(super) mod quantity;
mod types;
mod unchanged;

use place::{Checked, Place};

use super::view::View;
use crate::{
    json::Node,
    review::{Operation, Request},
    schema::Schema,
};

/// `merged` is the object after the plugin, and differs from `given`.
pub(super) fn acceptable(
    request: &Request,
    given: Node<'_>,
    merged: View<'_>,
    schema: Option<&Schema>,
) -> Checked {
    let object = Place { value: Some(merged), before: Some(given), from: None };
    metadata::of_object(request, object)?;
    if let Some(schema) = schema {
        types::check(object, schema.root())?;
    }

    let api_version = given.text("apiVersion").unwrap_or_default();
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    let kind = given.text("kind").unwrap_or_default();
    let subresource = request.subresource();
    // There the API server discards any change to the spec.
    if subresource == "status" {
        return Ok(());
    }
    pod::check(object, group, &kind)?;
    match request.old_object().filter(|_| request.operation() == Operation::Update) {
        Some(old) => frozen::check(object, old, group, &kind, &subresource),
        None => Ok(()),
    }
}
