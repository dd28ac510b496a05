//! Recognising the updates that let a deletion finish.

use std::borrow::Cow;

use super::{tree::Set, view::View};
use crate::{
    json::Node,
    review::{Operation, Request},
};

/// Metadata that the API server or the client changes on any write.
const BOOKKEEPING: [&str; 5] =
    ["finalizers", "managedFields", "resourceVersion", "generation", "selfLink"];

/// Whether `request` does nothing but take finalizers off an object that is being deleted.
pub fn only_removes_finalizers(request: &Request) -> bool {
    let (Operation::Update, Some(new), Some(old)) =
        (request.operation(), request.object(), request.old_object())
    else {
        return false;
    };
    let (Some(new_meta), Some(old_meta)) = (new.get("metadata"), old.get("metadata")) else {
        return false;
    };
    if old_meta.get("deletionTimestamp").and_then(Node::non_null).is_none() {
        return false;
    }
    let mut holders = vec![(new_meta, old_meta, &BOOKKEEPING[..])];
    let mut apart = vec!["metadata"];
    // A Namespace has a second list of finalizers, which its own controller takes off.
    if request.kind() == ["", "v1", "Namespace"]
        && let (Some(new_spec), Some(old_spec)) = (new.get("spec"), old.get("spec"))
    {
        holders.push((new_spec, old_spec, &["finalizers"]));
        apart.push("spec");
    }

    let mut removes = false;
    for (new, old, apart) in holders {
        let [now, before] = [new, old].map(finalizers);
        if !now.is_subset(&before) || !same_apart_from(new, old, apart) {
            return false;
        }
        removes |= now.len() < before.len();
    }
    removes && same_apart_from(new, old, &apart)
}

/// The names under `holder`'s key `finalizers`.
pub(super) fn finalizers(holder: Node<'_>) -> Set<Cow<'_, str>> {
    holder.get("finalizers").into_iter().flat_map(Node::items).filter_map(Node::as_str).collect()
}

fn same_apart_from(a: Node<'_>, b: Node<'_>, apart: &[&str]) -> bool {
    let [a, b] = [a, b].map(|map| {
        let mut entries = View::Given(map).keyed();
        entries.retain(|key, value| !apart.contains(&&**key) && !value.is_null());
        entries
    });
    let same =
        |a: &View<'_>, b: &View<'_>| a.node().zip(b.node()).is_some_and(|(a, b)| a.same_as(b));
    a.len() == b.len() && a.iter().all(|(key, a)| b.get(&**key).is_some_and(|b| same(a, b)))
}
