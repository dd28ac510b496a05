//! Lists of type `set` and `map`.

use super::defaulted::Defaulted;
use crate::{
    guard::tree::{Map, Set},
    schema::{ListType, Shape},
};

/// The indices of the items that repeat an earlier one, or its keys.
pub(super) fn repeats(list: Defaulted<'_>) -> Vec<usize> {
    let Some(shape) = list.shape.filter(|shape| shape.list_type() != ListType::Atomic) else {
        return Vec::new();
    };
    let mut seen = Set::default();
    let is_repeat = |(index, item): (usize, Defaulted<'_>)| {
        let is_set = shape.list_type() == ListType::Set;
        let identity = if is_set { item.digest() } else { item.identity(shape) };
        (!seen.insert(identity)).then_some(index)
    };
    list.items().enumerate().filter_map(is_repeat).collect()
}

/// If the stored object has a repeat anywhere, the API server checks no list of the new one.
pub(super) fn has_repeats(value: Defaulted<'_>) -> bool {
    value.shape.is_some_and(Shape::is_custom)
        && (!repeats(value).is_empty()
            || value.items().chain(value.entries().into_values()).any(has_repeats))
}

/// The items by their [identity](Defaulted::identity). Only those of a `map` have one.
pub(super) fn by_identity(list: Defaulted<'_>) -> Map<u64, Defaulted<'_>> {
    let mut items = Map::default();
    if let Some(shape) = list.shape.filter(|shape| shape.list_type() == ListType::Map) {
        list.items().for_each(|item| _ = items.entry(item.identity(shape)).or_insert(item));
    }
    items
}
