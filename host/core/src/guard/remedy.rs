//! Which `allowRemove` would let a change work, when keeping a field is what makes it invalid.

use std::borrow::Cow;

use super::tree::Set;
use crate::json::{Kind, Node, pointer};

/// Each try guards the patch once more, so they are bounded in number and in the bytes they read.
const TRIES: usize = 8;
const TRIED_BYTES: usize = 256 << 10;

/// More would not fit in a warning.
const POINTERS: usize = 32;

/// Pointers that cover as few of the `dropped` removals as could be found, for which `works` holds.
/// Offering all of them would have the plugin strip every field that its types do not know.
pub(super) fn allow_remove(
    object: Node<'_>,
    patch_bytes: usize,
    dropped: &[String],
    violation: &str,
    works: impl Fn(&[String]) -> bool,
) -> Option<Vec<String>> {
    // Each step into the object can take a pass over a map.
    let examined = dropped.iter().take(1 + 64 * TRIED_BYTES / object.raw().len().max(1024));
    let mut seen = Set::default();
    let mut pointers: Vec<_> = examined.map(|path| generalized(object, path)).collect();
    pointers.retain(|pointer| seen.insert(pointer.clone()));
    // Those nearest to the violation come first, as the likeliest to be needed.
    let shared = |pointer: &str| {
        let pairs = pointer.split('/').zip(violation.split('/'));
        pairs.take_while(|(ours, theirs)| *ours == "*" || ours == theirs).count()
    };
    pointers.sort_by_cached_key(|pointer| std::cmp::Reverse(shared(pointer)));
    pointers.truncate(POINTERS);
    if !works(&pointers) {
        return None;
    }
    let tries = TRIES.min(TRIED_BYTES / (object.raw().len() + patch_bytes));
    if pointers.len() > tries && tries > 0 && works(&pointers[..tries]) {
        pointers.truncate(tries);
    }
    for index in (0..pointers.len()).rev().take(tries) {
        let without = [&pointers[..index], &pointers[index + 1..]].concat();
        if !without.is_empty() && works(&without) {
            pointers = without;
        }
    }
    Some(pointers)
}

/// `path` with `*` for each index into a list. A map's key may be a number too.
fn generalized(object: Node<'_>, path: &str) -> String {
    let (mut here, mut out) = (Some(object), String::new());
    for segment in pointer::segments(path).into_iter().flatten() {
        let is_list = here.is_some_and(|node| node.kind() == Kind::List);
        here = here.and_then(|node| match is_list {
            true => node.items().nth(pointer::index(&segment)?),
            false => node.get(&segment),
        });
        pointer::push(&mut out, &if is_list { Cow::Borrowed("*") } else { segment });
    }
    out
}
